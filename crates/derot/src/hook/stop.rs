//! The end of a turn: the agent's pins, the stop gate, and a notice that has waited for a rest.

use std::path::Path;

use derot_live::hook::Stop;
use derot_session::event::{Event, Kind, Origin, Place, Sink};
use derot_text::text;

use super::live::Live;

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

impl Live<'_> {
    pub fn stop(&mut self, stop: &Stop) {
        self.memory.delegating = None;
        if !self.is_main() {
            return;
        }
        let scene = self.scene;
        let is_on = scene.config().hooks.stop_gate;
        let session = &mut self.followed.session;
        if is_on && self.followed.whole && !stop.continued && !stop.waiting {
            let usual = || {
                let named = scene.config().checks.first().map(|check| text::excerpt(check, 200));
                Some(text::code(named.as_deref().or_else(|| usual_tests(&scene.project().root))?))
            };
            let settings = session.settings(&scene.app, scene.config());
            if let Some(sent) =
                self.memory.gate.judge(&session.analysis, &settings, stop.reply.as_deref(), usual)
            {
                self.memory.faults.told("unproven-claim", &session.analysis.ledger);
                self.answer.refusal = Some(sent.text);
            }
        }
        // The log may not have the reply yet.
        let said = stop.reply.iter().filter(|reply| !reply.trim().is_empty());
        for kind in said.flat_map(|reply| [Kind::Reply(reply.clone()), Kind::TurnEnded]) {
            let place = Place { time: Some(scene.app.now), ..Place::default() };
            session.analysis.event(Event { place, origin: Origin::Own, kind });
        }
        self.take_in_pins();
        self.read_inbox();
        if self.answer.refusal.is_none() {
            self.watch_size(false);
        }
    }
}

fn usual_tests(root: &Path) -> Option<&'static str> {
    USUAL_TESTS.iter().find(|(file, _)| root.join(file).exists()).map(|(_, command)| *command)
}
