//! The end of a turn: the stop gate, the agent's pins, and a notice that has waited for a rest.

use derot_session::event::{Event, Kind, Origin, Place, Sink};
use derot_session::guard::Entry;
use derot_text::text;

use super::{Engine, Reason};
use crate::hook::Stop;
use crate::memory::SentBack;

/// A file at a project's root, and the command that usually runs such a project's tests.
const USUAL_TESTS: &[(&str, &str)] = &[
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pnpm-lock.yaml", "pnpm test"),
    ("yarn.lock", "yarn test"),
    ("bun.lock", "bun run test"),
    ("package.json", "npm test"),
    ("pytest.ini", "pytest"),
    ("conftest.py", "pytest"),
    ("pyproject.toml", "pytest"),
    ("pom.xml", "mvn test"),
    ("gradlew", "./gradlew test"),
    (".rspec", "bundle exec rspec"),
];

impl Engine<'_> {
    pub(super) fn stop(&mut self, stop: &Stop) {
        self.memory.delegating = None;
        if !self.is_main() {
            return self.why("stop gate", "a subagent is never sent back");
        }
        match self.judge_stop(stop) {
            Ok(SentBack { signal, fact, text }) => {
                self.memory.faults.told(signal, self.ledger());
                self.answer.refusal = Some(text);
                self.reasons.push(Reason::SentBack(fact));
            }
            Err(why) => self.why("stop gate", why),
        }
        // The reply may hold a pin, and the log may not have it yet.
        if let Some(reply) = stop.reply.as_ref().filter(|reply| !reply.trim().is_empty()) {
            let mut session = self.session().clone();
            for kind in [Kind::Reply(reply.clone()), Kind::TurnEnded] {
                let place = Place { time: Some(self.input.now), ..Place::default() };
                session.analysis.event(Event { place, origin: Origin::Own, kind });
            }
            self.ahead.get_or_init(|| session);
        }
        self.answer_pin_lines();
        self.read_pin_requests();
        if self.answer.refusal.is_none() {
            self.watch_size(false);
        }
    }

    fn judge_stop(&mut self, stop: &Stop) -> Result<SentBack, &'static str> {
        let (config, session, disk) = (self.config, self.session(), self.world.disk());
        if !config.hooks.stop_gate {
            return Err("it is turned off");
        } else if !session.whole {
            return Err("the log is not fully read");
        } else if stop.continued {
            return Err("a hook has sent the agent back in this turn");
        }
        let usual = || {
            let exists = |file: &str| disk.entry(&format!("{}/{file}", config.root)) == Entry::File;
            let found = || Some(USUAL_TESTS.iter().find(|(file, _)| exists(file))?.1);
            let named = config.checks.first().map(|check| text::excerpt(check, 200));
            Some(text::code(named.as_deref().or_else(found)?))
        };
        self.memory.gate.judge(&session.analysis, &session.settings, stop, usual)
    }
}
