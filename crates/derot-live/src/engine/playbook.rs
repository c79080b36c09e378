//! Carries out the playbook that is on. It only ever speaks: nothing here blocks a call or a stop.

use std::path::Path;

use derot_session::event::ToolResult;
use derot_text::text::count;
use derot_text::{hash, marks, secret_files};

use super::Engine;
use super::changes::log_path;
use crate::effect::{Effect, local_path};
use crate::hook::{Tool, Trigger};
use crate::playbook::{Play, Playbook, Step};
use crate::voice::{Occasion, playbook as say};

impl Engine<'_> {
    /// A playbook writes files, so none is on in a project that the user has not trusted.
    pub(super) fn playbook(&self) -> Option<Playbook> {
        self.config.playbook.on.filter(|_| self.config.is_trusted)
    }

    /// It comes last in a hook, so that the pins have the first claim on the room.
    pub(super) fn play(&mut self) {
        let book = self.playbook();
        let is_heard = match self.hook.trigger {
            _ if book.is_none() && self.memory.play.is_none() => return,
            Trigger::Start(_) => !self.input.host.defers_start_text,
            Trigger::SubagentStart | Trigger::Prompt(_) => true,
            Trigger::BeforeTool(_) => self.input.channels.context > 0,
            // What is said now would reach a subagent, and be remembered as the parent's.
            Trigger::AfterTool(..) => self.memory.delegating.is_none(),
            _ => return,
        };
        let mut play = self.memory.play.take().unwrap_or_default();
        if play.book != book {
            self.tell_agent(play.book.filter(|_| play.opened).map(say::closed));
            play = Box::new(Play { book, ..Play::default() });
        }
        let Some(book) = book else { return };
        if is_heard && !play.opened {
            let text = self.opening(book, &play);
            // What does not fit waits for the next hook.
            play.opened = text.len() <= self.room();
            self.tell_agent(text);
        }
        match (&self.hook.trigger, book) {
            (Trigger::Start(_) | Trigger::Prompt(_), Playbook::Refactor) => {
                play.refactor.resume(self.input.now)
            }
            (Trigger::Prompt(Some(words)), Playbook::Debug)
                if self.is_main() && !marks::is_ours(words) =>
            {
                play.debug.prompt(words, |text| self.keep_error("reported", text));
            }
            (Trigger::BeforeTool(tool), Playbook::MultiFile) => {
                self.before_change(&mut play.changes, tool)
            }
            (Trigger::AfterTool(tool, result), Playbook::MultiFile)
                if !result.status.is_refusal() =>
            {
                self.after_change(&mut play.changes, tool);
            }
            (Trigger::AfterTool(tool, result), _) if is_heard => self.step(&mut play, tool, result),
            _ => {}
        }
        self.memory.play = Some(play);
    }

    /// The model's context has lost the opening text, or never got it.
    pub(super) fn reopen_playbook(&mut self) {
        self.memory.play.iter_mut().for_each(|play| play.opened = false);
    }

    /// Tells this session or subagent from the others, in a file's name.
    pub(super) fn tag(&self) -> String {
        format!("{:08x}", hash::of(self.hook.acting()) as u32)
    }

    pub(super) fn snapshot_name(&self, kind: &str, of: &str) -> String {
        format!("{kind}-{}-{:016x}.json", self.tag(), hash::of(of))
    }

    /// Notes are about the work, and no part of it.
    pub(super) fn without_notes(&self, mut paths: Vec<String>) -> Vec<String> {
        let own = if paths.is_empty() { Vec::new() } else { self.world.own_files() };
        paths.retain(|path| !own.contains(path) && !path.starts_with(".derot/"));
        paths
    }

    /// The documents that the state note's findings cite.
    fn cited(&self) -> Vec<String> {
        self.world.inquiry().findings.into_iter().filter_map(|finding| finding.source).collect()
    }

    /// Returns the file's path.
    fn keep_error(&mut self, whose: &str, text: &str) -> Option<String> {
        let name = format!("error-{}-{whose}.txt", self.tag());
        let path = local_path(&name);
        self.perform(Effect::WriteLocal { name, text: text.to_owned() }).ok().and(Some(path))
    }

    fn opening(&self, book: Playbook, play: &Play) -> String {
        let (settings, derot) = (&self.config.playbook, self.world.program());
        match book {
            Playbook::Refactor => say::refactor(settings),
            Playbook::MultiFile => {
                let log = play.changes.folder.as_deref().map(log_path);
                say::multi_file(&play.changes, log.as_deref(), settings)
            }
            Playbook::Research => {
                say::research(&play.research, &play.research.uncited(&self.cited()), &derot)
            }
            Playbook::Debug => say::debug(
                &play.debug,
                self.world.inquiry().hypothesis.as_deref(),
                settings,
                &derot,
            ),
        }
    }

    fn step(&mut self, play: &mut Play, tool: &Tool, result: &ToolResult) {
        let checks = &self.ledger().setup.checks;
        let Some(mut step) = self.with_attempt(tool, |it| Step::of(it, result, checks)) else {
            return;
        };
        step.edited = self.without_notes(step.edited);
        match play.book {
            Some(Playbook::Refactor) => self.refactor(play, &step),
            Some(Playbook::Research) => self.research(play, step),
            Some(Playbook::Debug) => self.debug(play, &step, &result.output),
            Some(Playbook::MultiFile) | None => {}
        }
    }

    fn refactor(&mut self, play: &mut Play, step: &Step) {
        let settings = &self.config.playbook;
        let overdue = play.refactor.overdue(step, settings, self.input.now);
        self.tell_agent(overdue.map(|(edits, spent)| say::unchecked(edits, spent)));
        if play.refactor.confirms(step, settings) {
            let rules = self.standing();
            if self.rules().in_force().is_empty() {
                self.tell_user("the refactor playbook has no pins to confirm; see `derot pin`");
            }
            self.tell_rules(Occasion::Confirm, &rules);
        }
    }

    fn research(&mut self, play: &mut Play, step: Step) {
        let (config, research) = (self.config, &mut play.research);
        let is_document = |name: &&String| {
            let at_home = name.strip_prefix("~/").zip(config.home);
            let (path, folder) = at_home.unwrap_or((name, &config.root));
            let is_file = || self.world.size(&Path::new(folder).join(path)).is_some();
            name.contains("://") || is_file() && !secret_files::is_listed(name)
        };
        let read = self.without_notes(step.read);
        let new: Vec<_> =
            read.iter().filter(is_document).filter_map(|it| research.read(it)).collect();
        if new.is_empty() {
            return;
        }
        let uncited = research.uncited(&self.cited());
        let (read, earlier): (Vec<_>, Vec<_>) =
            uncited.into_iter().partition(|it| new.contains(it));
        if !read.is_empty() {
            self.tell_agent(say::document(&read, &earlier, &self.world.program()));
        }
        if self.is_main() && research.is_full(&config.playbook) {
            self.tell_user(&format!(
                "{} read in this session. `derot lint` checks the findings, and `derot handoff` \
                 carries them to a new session",
                count(research.count(), "document")
            ));
        }
    }

    fn debug(&mut self, play: &mut Play, step: &Step, output: &str) {
        let (world, hunt) = (self.world, &mut play.debug);
        let due =
            hunt.step(step, output, &self.config.playbook, |text| self.keep_error("seen", text));
        self.tell_agent(due.caught.then(|| say::caught(&world.program())));
        if due.restate {
            self.tell_agent(say::restated(
                hunt,
                world.inquiry().hypothesis.as_deref(),
                &world.program(),
            ));
        }
        if due.reset && self.is_main() {
            self.tell_user(&format!(
                "{} of debugging, and no fix has been seen to pass. Consider a reset: \
                 `derot handoff` carries what was tried to a new session",
                count(hunt.steps, "step")
            ));
        }
    }
}
