//! Carries out the playbook that is on. It only ever speaks: nothing here blocks a call or a stop.

use derot_live::hook::{Tool, Trigger};
use derot_live::playbook::{Play, Playbook, Step};
use derot_live::voice::{Occasion, playbook as say};
use derot_session::event::ToolResult;
use derot_text::text::count;
use derot_text::{hash, secret_files};

use super::Scene;
use super::guard::with_attempt;
use super::live::Live;
use crate::notebook::{self, Inquiry};
use crate::trim;

impl Scene<'_> {
    /// Even the user's own choice writes nothing in a stranger's project.
    pub fn playbook(&self) -> Option<Playbook> {
        self.config().playbook.on.filter(|_| self.trust.has_record())
    }

    /// Tells this session or subagent from the others, in a file's name.
    pub fn tag(&self) -> String {
        format!(
            "{:08x}",
            hash::of(self.hook.subagent.as_ref().unwrap_or(&self.hook.session)) as u32
        )
    }

    /// Notes are about the work, and no part of it.
    pub fn without_notes(&self, mut paths: Vec<String>) -> Vec<String> {
        let own = if paths.is_empty() { Vec::new() } else { self.notes().own_files() };
        paths.retain(|path| !own.contains(path) && !path.starts_with(".derot/"));
        paths
    }

    fn inquiry(&self) -> Inquiry {
        self.journal.kept(notebook::inquiry(&self.trusted_notes())).unwrap_or_default()
    }

    fn sources(&self) -> Vec<String> {
        self.inquiry().findings.into_iter().filter_map(|finding| finding.source).collect()
    }

    fn keep_error(&self, whose: &str, text: &str) -> Option<String> {
        let name = format!("error-{}-{whose}.txt", self.tag());
        self.journal.kept(self.notes().keep_local(&name, text))
    }
}

impl Live<'_> {
    /// It comes last in a hook, so that the pins have the first claim on the room.
    pub fn play(&mut self) {
        let (scene, book) = (self.scene, self.scene.playbook());
        if book.is_none() && self.memory.play.is_none() {
            return;
        }
        let is_heard = match scene.hook.trigger {
            Trigger::Start(_) => !scene.agent.capabilities().defers_start_text,
            Trigger::SubagentStart | Trigger::Prompt(_) => true,
            Trigger::BeforeTool(_) => self.channels.context > 0,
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
        match (&scene.hook.trigger, book) {
            (Trigger::Start(_) | Trigger::Prompt(_), Playbook::Refactor) => {
                play.refactor.resume(scene.app.now);
            }
            (Trigger::Prompt(Some(words)), Playbook::Debug)
                if self.is_main() && !derot_text::marks::is_ours(words) =>
            {
                play.debug.prompt(words, |text| scene.keep_error("reported", text));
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
    pub fn reopen_playbook(&mut self) {
        self.memory.play.iter_mut().for_each(|play| play.opened = false);
    }

    fn opening(&self, book: Playbook, play: &Play) -> String {
        let (scene, settings) = (self.scene, &self.scene.config().playbook);
        let derot = trim::program(&scene.app.env);
        match book {
            Playbook::Refactor => say::refactor(settings),
            Playbook::MultiFile => {
                let log = play.changes.folder.as_deref().map(super::changes::log_path);
                say::multi_file(&play.changes, log.as_deref(), settings)
            }
            Playbook::Research => {
                say::research(&play.research, &play.research.uncited(&scene.sources()), &derot)
            }
            Playbook::Debug => {
                say::debug(&play.debug, scene.inquiry().hypothesis.as_deref(), settings, &derot)
            }
        }
    }

    fn step(&mut self, play: &mut Play, tool: &Tool, result: &ToolResult) {
        let (scene, checks) = (self.scene, self.scene.config().setup().checks);
        let Some(mut step) = with_attempt(scene, tool, |it| Step::of(it, result, &checks)) else {
            return;
        };
        step.edited = scene.without_notes(step.edited);
        match play.book {
            Some(Playbook::Refactor) => self.refactor(play, &step),
            Some(Playbook::Research) => self.research(play, step),
            Some(Playbook::Debug) => self.debug(play, &step, &result.output),
            Some(Playbook::MultiFile) | None => {}
        }
    }

    fn refactor(&mut self, play: &mut Play, step: &Step) {
        let settings = &self.scene.config().playbook;
        let overdue = play.refactor.overdue(step, settings, self.scene.app.now);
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
        let (scene, research) = (self.scene, &mut play.research);
        let home = scene.app.env.path("HOME").unwrap_or_default();
        let is_document = |name: &&String| {
            let path =
                name.strip_prefix("~/").map_or(scene.project().root.join(name), |it| home.join(it));
            name.contains("://") || path.is_file() && !secret_files::is_listed(name)
        };
        let read = scene.without_notes(step.read);
        let new: Vec<_> =
            read.iter().filter(is_document).filter_map(|it| research.read(it)).collect();
        if new.is_empty() {
            return;
        }
        let uncited = research.uncited(&scene.sources());
        let (read, earlier): (Vec<_>, Vec<_>) =
            uncited.into_iter().partition(|it| new.contains(it));
        if !read.is_empty() {
            self.tell_agent(say::document(&read, &earlier, &trim::program(&scene.app.env)));
        }
        if self.is_main() && research.is_full(&scene.config().playbook) {
            self.tell_user(&format!(
                "{} read in this session. `derot lint` checks the findings, and `derot handoff` \
                 carries them to a new session",
                count(research.count(), "document")
            ));
        }
    }

    fn debug(&mut self, play: &mut Play, step: &Step, output: &str) {
        let (scene, hunt) = (self.scene, &mut play.debug);
        let due = hunt
            .step(step, output, &scene.config().playbook, |text| scene.keep_error("seen", text));
        let derot = || trim::program(&scene.app.env);
        self.tell_agent(due.caught.then(|| say::caught(&derot())));
        if due.restate {
            self.tell_agent(say::restated(hunt, scene.inquiry().hypothesis.as_deref(), &derot()));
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
