//! The engine in a world of plain values: no file, no clock and no process.

mod effects;
mod fix_loops;
mod guards;
mod pins;
mod plain;
mod speaking;
mod trimming;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use derot_session::event::{
    Action, Call, Change, Compaction, Event, FileEdit, Hunk, Kind, Meta, Origin, Place, Sink,
    Status, ToolResult, Usage,
};
use derot_session::guard::{Own, Policy};
use derot_session::settings::Settings;
use derot_session::window::Limits;
use derot_text::hash;

use super::{Decision, Input, Reason, drive};
use crate::config::{Config, HookConfig};
use crate::effect::Effect;
use crate::hook::{Answer, Capabilities, Channels, Hook, Start, Stop, Tool, Trigger};
use crate::memory::Memory;
use crate::rules::Rules;
use crate::world::{Files, Followed, Need, World};

type Mutation = fn(&mut Chat);

const PASS: &str = "===== 3 passed in 0.10s =====";

fn failure(test: &str) -> String {
    format!("FAILED tests/{test}.py::{test} - assert 4 == 3\n===== 1 failed in 0.10s =====")
}

/// A session, the host that runs it, and all that its hooks have stored.
#[derive(Clone)]
struct Chat {
    session: Followed,
    memory: Memory,
    rules: Rules,
    plain_rules: Vec<derot_rules::PlainRule>,
    files: Files,
    snapshots: BTreeMap<String, String>,
    told: Vec<String>,
    hooks: HookConfig,
    policy: Policy,
    host: Capabilities,
    /// Which effects fail.
    fails: fn(&Effect) -> bool,
    is_busy: bool,
    /// How often the engine has asked for the memory or the log.
    reads: Cell<u32>,
    /// How often it has asked for the files, and how far their times move on each time.
    scans: Cell<u64>,
    churn: u64,
    tokens: u64,
    line: u64,
}

impl World for Chat {
    fn memory(&self, _: Duration) -> (Memory, bool) {
        self.reads.update(|n| n + 1);
        (self.memory.clone(), self.is_busy)
    }

    fn session(&self, _: Need) -> &Followed {
        self.reads.update(|n| n + 1);
        &self.session
    }

    fn settings(&self) -> Settings {
        self.session.settings.clone()
    }

    fn rules(&self) -> Rules {
        self.rules.clone()
    }

    fn plain_rules(&self) -> &[derot_rules::PlainRule] {
        &self.plain_rules
    }

    fn pin_scopes(&self) -> Vec<String> {
        self.rules.project.iter().filter_map(|rule| rule.path.clone()).collect()
    }

    fn files(&self, _: &[&str]) -> Files {
        self.scans.update(|n| n + 1);
        assert!(self.scans.get() < 20, "the hook is decided again and again");
        let mut files = self.files.clone();
        files.by_path.values_mut().for_each(|file| file.written += self.scans.get() * self.churn);
        files
    }

    fn snapshot(&self, name: &str) -> Option<String> {
        self.snapshots.get(name).cloned()
    }

    fn was_told(&self, fact: &str) -> bool {
        self.told.iter().any(|told| told == fact)
    }
}

impl Chat {
    fn new() -> Self {
        let limits = Limits { window: Some(200_000), ..Limits::default() };
        let mut chat = Self {
            session: Followed { limits, complete: true, whole: true, ..Followed::default() },
            memory: Memory::default(),
            rules: Rules::default(),
            plain_rules: Vec::new(),
            files: Files::default(),
            snapshots: BTreeMap::new(),
            told: Vec::new(),
            hooks: HookConfig::default(),
            policy: Policy::default(),
            host: Capabilities::default(),
            fails: |_| false,
            is_busy: false,
            reads: Cell::new(0),
            scans: Cell::new(0),
            churn: 0,
            tokens: 20_000,
            line: 0,
        };
        chat.log(Kind::Meta(Meta::Cwd("/shop".into())));
        chat
    }

    fn now(&self) -> i64 {
        1_800_000_000_000 + self.line as i64 * 1_000
    }

    fn log(&mut self, kind: Kind) {
        self.line += 1;
        let place = Place { line: Some(self.line), time: Some(self.now()), file: None };
        self.session.analysis.event(Event { place, origin: Origin::Own, kind });
    }

    fn fire(&mut self, trigger: Trigger) -> Decision {
        let config = Config {
            hooks: self.hooks,
            policy: &self.policy,
            own: Own::default(),
            playbook: Default::default(),
            checks: &[],
            root: "/shop".into(),
            home: None,
            is_trusted: true,
        };
        let mut hook = Hook::new("s1".into(), "/shop".into(), trigger);
        hook.shown.is_replaceable = true;
        let channels = Channels { context: 8_000, user: true, pause: true };
        let input = Input {
            hook: &hook,
            agent: "host",
            host: self.host,
            channels,
            config: &config,
            now: self.now(),
        };
        let mut done = Vec::new();
        let decision = drive(&input, self, |effect| {
            assert!(!done.contains(effect), "{effect:?} was carried out twice");
            done.push(effect.clone());
            if (self.fails)(effect) { Err("the disk is full".into()) } else { Ok(None) }
        });
        let fails = self.fails;
        for effect in done.into_iter().filter(|effect| !fails(effect)) {
            match effect {
                Effect::Remember(memory) => self.memory = *memory,
                Effect::StorePin(pin) => _ = derot_session::pins::merge(&mut self.rules.pins, &pin),
                Effect::StorePlainRules(rules) => self.plain_rules = rules,
                Effect::MarkTold(facts) => self.told.extend(facts),
                Effect::KeepSnapshot { name, json } => _ = self.snapshots.insert(name, json),
                Effect::RemoveSnapshot(name) => _ = self.snapshots.remove(&name),
                _ => {}
            }
        }
        decision
    }

    fn prompt(&mut self, words: &str) -> Answer {
        let answer = self.fire(Trigger::Prompt(Some(words.into()))).answer;
        self.log(Kind::Prompt(words.into()));
        answer
    }

    fn respond(&mut self) {
        self.log(Kind::Response);
        self.log(Kind::Usage(Usage { prompt: self.tokens, output: 10 }));
    }

    fn tool(&self, action: Action) -> Tool {
        let (id, fingerprint) = (format!("call-{}", self.line), hash::of(format!("{action:?}")));
        let call = Call { id, tool: "tool".into(), action, fingerprint, bytes: 50, nested: false };
        Tool { call, arguments: Vec::new() }
    }

    fn before(&mut self, action: Action) -> Decision {
        self.fire(Trigger::BeforeTool(self.tool(action)))
    }

    /// Logs a call with its result, and fires the hook after it.
    fn call(&mut self, action: Action, exit: i32, output: &str) -> Decision {
        let tool = self.tool(action);
        let status = if exit == 0 { Status::Ok } else { Status::Failed };
        let result = ToolResult {
            id: tool.call.id.clone(),
            status,
            exit: Some(exit),
            output: output.into(),
            ..ToolResult::default()
        };
        self.respond();
        self.log(Kind::Call(tool.call.clone()));
        self.log(Kind::Result(result.clone()));
        self.fire(Trigger::AfterTool(tool, result))
    }

    fn edit(&mut self, path: &str, old: u32, new: u32) -> Decision {
        let hunk = Hunk { old: format!("total = {old}"), new: format!("total = {new}") };
        let edit = FileEdit { path: path.into(), change: Change::Replace(vec![hunk]) };
        self.call(Action::Edit(vec![edit]), 0, "")
    }

    fn stop(&mut self, reply: &str) -> Decision {
        self.respond();
        let decision =
            self.fire(Trigger::Stop(Stop { reply: Some(reply.into()), ..Stop::default() }));
        self.log(Kind::Reply(reply.into()));
        self.log(Kind::TurnEnded);
        decision
    }

    fn compact(&mut self) -> Decision {
        self.log(Kind::Compaction(Compaction {
            auto: Some(true),
            tokens_before: None,
            keeps_prompts: false,
        }));
        self.fire(Trigger::Start(Start::Compacted))
    }
}

fn shell(command: &str) -> Action {
    Action::Shell { command: command.into(), cwd: None }
}

#[track_caller]
fn has(text: &Option<String>, part: &str) {
    assert!(text.as_ref().is_some_and(|text| text.contains(part)), "no {part:?} in {text:?}");
}

/// Asserts that a hook was silent, and that this part of the engine said why.
#[track_caller]
fn silent(decision: &Decision, part: &str, why: &str) {
    assert_eq!(decision.answer, Answer::default());
    let is_it =
        |it: &Reason| matches!(it, Reason::Other(of, words) if *of == part && words.contains(why));
    assert!(decision.reasons.iter().any(is_it), "{:?}", decision.reasons);
}
