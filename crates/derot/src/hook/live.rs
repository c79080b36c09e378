//! One hook's dealings with its session: takes the lock, follows the log, gathers what there is to
//! say, and remembers having said it.

use std::time::Duration;

use derot_live::hook::{Answer, Channels, Start, Trigger};
use derot_live::voice::{self, Occasion};
use derot_session::ledger::Ledger;
use derot_session::pins::Rule;
use derot_store::record::Record;

use super::Scene;
use super::follow::{self, Followed, Need};
use super::memory::{Memory, Owed};
use crate::session::rules::Rules;

pub struct Live<'a> {
    pub scene: &'a Scene<'a>,
    pub channels: Channels,
    pub record: Option<Record>,
    pub memory: Memory,
    pub followed: Followed,
    pub answer: Answer,
    /// Read when first needed.
    rules: Option<Rules>,
    need: Need,
    is_locked: bool,
}

impl<'a> Live<'a> {
    pub fn answer(scene: &'a Scene<'a>) -> Answer {
        let (hook, journal) = (&scene.hook, scene.journal);
        let per_tool = matches!(hook.trigger, Trigger::BeforeTool(_) | Trigger::AfterTool(..));
        if let Trigger::BeforeTool(tool) = &hook.trigger {
            if let Some(state) = scene.state().filter(|_| tool.call.is_ours()) {
                state.note_asking(scene.agent.name(), scene.project(), &hook.session);
            }
            if !super::tools::matters(scene, tool) {
                return Answer::default();
            }
        }
        if let Some(state) = scene.state().filter(|_| !per_tool) {
            state.note_fired(scene.agent.name(), scene.project(), &hook.session);
        }
        let subagent = hook.subagent.as_deref();
        let record = scene.state().map(|state| state.record(scene.agent.name(), &hook.session));
        let patience = Duration::from_millis(match scene.playbook() {
            // A playbook counts payloads, and no later call makes up for one that was skipped.
            Some(_) => 2_000,
            None if per_tool => 40,
            None => 250,
        });
        let lock = record.as_ref().and_then(|record| journal.kept(record.lock(subagent, patience)));
        match lock {
            // The next call catches up.
            Some(None) if per_tool => return Answer::default(),
            Some(None) => journal.note("another hook held the session's lock for too long"),
            _ => {}
        }
        let lock = lock.flatten();
        let known =
            record.as_ref().and_then(|record| journal.kept(record.memory::<Memory>(subagent)));
        let known = known.flatten().unwrap_or_default();
        let need = match known.delegating {
            _ if !per_tool => Need::Whole,
            Some(_) => Need::LogOnly,
            None => Need::Latest,
        };
        let mut live = Self {
            scene,
            channels: scene.agent.channels(hook),
            record,
            memory: known.clone(),
            followed: follow::follow(scene, need, lock.is_some()),
            answer: Answer::default(),
            rules: None,
            need,
            is_locked: lock.is_some(),
        };
        live.react();
        live.play();
        live.report_problems();
        live.memory.started.get_or_insert(scene.app.now);
        let errors = live.rules.iter().flat_map(|rules| rules.errors.iter().chain(&rules.flaw));
        errors.for_each(|error| journal.note(error));

        let record = live.record.as_ref().filter(|_| lock.is_some());
        let remembered = live.memory == known
            || record.and_then(|to| journal.kept(to.remember(subagent, &live.memory))).is_some();
        let answer = std::mem::take(&mut live.answer);
        // The process is about to end, and freeing the ledger takes as long as reading it.
        std::mem::forget(live);
        // What cannot be remembered would be said at every call.
        match hook.trigger {
            Trigger::Start(_) | Trigger::SubagentStart | Trigger::BeforeCompaction => answer,
            _ if remembered => answer,
            _ => Answer::default(),
        }
    }

    fn react(&mut self) {
        match &self.scene.hook.trigger {
            Trigger::Start(Start::Compacted) => self.compacted(),
            Trigger::Start(how) if self.scene.agent.capabilities().defers_start_text => {
                // A session that is resumed before its first prompt still has text waiting.
                self.answer.context = self.memory.held.take();
                self.start(*how);
                self.memory.held = self.answer.context.take();
            }
            Trigger::Start(how) => self.start(*how),
            Trigger::SubagentStart => self.brief_subagent(),
            Trigger::Prompt(words) => self.prompt(words.as_deref()),
            Trigger::BeforeTool(tool) => self.before_tool(tool),
            Trigger::AfterTool(tool, result) => self.after_tool(tool, &result.output),
            Trigger::BeforeCompaction => self.before_compaction(),
            Trigger::Stop(stop) => self.stop(stop),
            Trigger::Interrupt => self.memory.gate.interrupt(),
            Trigger::TurnFailed => drop(self.save_handoff(false)),
            Trigger::End { cleared } => self.end(*cleared),
            Trigger::Status(_) | Trigger::Request(_) => {}
        }
    }

    fn prompt(&mut self, words: Option<&str>) {
        let held = self.memory.held.take();
        // Text that is only being sent now cannot be overdue, so it is not looked for in the log yet.
        let just_sent = self.memory.owed.take_if(|_| held.is_some());
        self.tell_agent(held);
        self.take_in_pins();
        if let Some(words) = words.filter(|_| self.is_main()) {
            self.memory.gate.prompt();
            self.memory.delegating = None;
            self.hear_user(words);
        }
        self.keep_up(true);
        if let Some(owed) = just_sent {
            self.memory.owed = Some(Owed { prompted: true, ..owed });
        }
        self.update_rules();
        self.watch_size(false);
    }

    /// Loads the whole ledger, for the rare hook on a tool's behalf that needs it.
    pub fn widen(&mut self) {
        if std::mem::replace(&mut self.need, Need::Whole) != Need::Whole {
            self.followed = follow::follow(self.scene, Need::Whole, self.is_locked);
        }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.followed.session.analysis.ledger
    }

    /// Whether a person is at the other end, and not another agent.
    pub fn is_main(&self) -> bool {
        self.scene.hook.subagent.is_none()
    }

    pub fn rules(&mut self) -> &mut Rules {
        self.rules_and_rest().0
    }

    pub fn rules_and_rest(&mut self) -> (&mut Rules, Option<&Record>, &Followed) {
        let record = self.record.as_ref();
        let load = || Rules::load(Some(&self.scene.trusted_notes()), record);
        (self.rules.get_or_insert_with(load), record, &self.followed)
    }

    /// How many more bytes would reach the model.
    pub fn room(&self) -> usize {
        let used = self.answer.context.as_ref().map_or(0, |text| text.len() + 1);
        self.channels.context.saturating_sub(used)
    }

    pub fn tell_agent(&mut self, text: impl Into<Option<String>>) {
        let text = text.into().filter(|text| text.len() <= self.room());
        append(&mut self.answer.context, text);
    }

    /// What `write` makes of the most characters that fit: some take several bytes.
    pub fn fitted(&self, write: impl Fn(usize) -> Option<String>) -> Option<String> {
        let sizes = std::iter::successors(Some(self.room()), |chars| Some(chars * 4 / 5));
        sizes.take(10).map_while(write).find(|text| text.len() <= self.room())
    }

    pub fn tell_rules(&mut self, occasion: Occasion, rules: &[Rule]) {
        self.tell_agent(self.fitted(|room| voice::rules(occasion, rules, room)));
        self.report_left_out(rules);
    }

    pub fn tell_user(&mut self, text: &str) {
        append(&mut self.answer.user, Some(format!("derot: {text}")));
    }
}

fn append(lines: &mut Option<String>, line: Option<String>) {
    match (lines.as_mut(), line) {
        (Some(lines), Some(line)) => lines.extend(["\n", &line]),
        (None, line) => *lines = line,
        _ => {}
    }
}
