//! Before and after each tool call. Most calls have nothing to hear, and must find that out fast.

use derot_live::hook::Tool;
use derot_live::playbook::Playbook;
use derot_live::voice::{self, Occasion};
use derot_notes::constraints;
use derot_session::event::Action;
use derot_session::guard::{self, Glob};
use derot_session::ledger::context::BYTES_PER_TOKEN;
use derot_store::notes::Kind;
use derot_text::paths;

use super::Scene;
use super::live::Live;
use super::memory::Delegating;

/// Hosts show no more of a file than about this in one read.
const MAX_READ: u64 = 25_000;

/// Whether a call that is about to run needs the session's state at all.
pub fn matters(scene: &Scene<'_>, tool: &Tool) -> bool {
    let heard = scene.agent.channels(&scene.hook).context > 0;
    hides_subagent(scene, tool)
        || (scene.playbook() == Some(Playbook::MultiFile)
            && !super::changes::written(scene, tool).is_empty())
        || (heard && (read_size(scene, tool).is_some() || !scopes(scene, tool).is_empty()))
}

impl Live<'_> {
    pub fn before_tool(&mut self, tool: &Tool) {
        let scene = self.scene;
        if hides_subagent(scene, tool) {
            self.memory.delegating = Some(Delegating::Untold);
        }
        if self.room() == 0 {
            return;
        }
        self.load_scoped_rules(tool);
        if let Some((size, used)) = read_size(scene, tool).zip(self.ledger().size()) {
            let window = self.followed.session.window(&scene.app, scene.config());
            if self.is_main() && self.memory.levels.hint(used.tokens, size, &window) {
                self.tell_agent(voice::large_read(size, used, window.budget));
            }
        }
    }

    pub fn after_tool(&mut self, tool: &Tool, output: &str) {
        match self.memory.delegating {
            Some(_) if hides_subagent(self.scene, tool) => self.memory.delegating = None,
            Some(Delegating::Untold) => {
                self.memory.delegating = Some(Delegating::Told);
                return self.brief_subagent();
            }
            Some(Delegating::Told) => return,
            None => {}
        }
        if self.room() == 0 {
            return;
        }
        if self.channels.user {
            self.take_in_pins();
            self.read_inbox();
        }
        self.take_over_pins(tool, output);
        self.keep_up(false);
        self.load_scoped_rules(tool);
        self.restate_rules();
        self.watch_faults();
        self.watch_size(true);
    }

    fn load_scoped_rules(&mut self, tool: &Tool) {
        let scopes = scopes(self.scene, tool);
        if scopes.is_empty() {
            return;
        }
        let mut rules = self.rules().in_force();
        rules.retain(|rule| {
            rule.path.as_ref().is_some_and(|path| scopes.contains(path))
                && !self.memory.reminders.knows(rule)
        });
        self.mark_told(&rules);
        self.tell_rules(Occasion::Touched, &rules);
    }
}

fn hides_subagent(scene: &Scene<'_>, tool: &Tool) -> bool {
    matches!(tool.call.action, Action::Delegate { .. })
        && !scene.agent.capabilities().names_subagents
}

/// The globs of the project's pins that this call's files match.
fn scopes(scene: &Scene<'_>, tool: &Tool) -> Vec<String> {
    let note = scene.trust.has_record().then(|| scene.notes().shared(Kind::State).ok()?).flatten();
    let has_scopes = note.is_some_and(|note| constraints::may_have_scopes(&note.text));
    if !has_scopes && !scene.trust.has_scoped_pins() {
        return Vec::new();
    }
    let touched = super::guard::with_attempt(scene, tool, guard::touched);
    let globs = scene.trusted_notes().pins().in_force.into_iter().filter_map(|rule| rule.path);
    globs.filter(|glob| touched.iter().any(|path| Glob::new(glob).matches(path))).collect()
}

/// The tokens that a read would add, if the user asked for hints.
fn read_size(scene: &Scene<'_>, tool: &Tool) -> Option<u64> {
    scene.config().hooks.read_hint.then_some(())?;
    let path = match &tool.call.action {
        Action::Read { path } => path,
        Action::Shell { command, .. } => command.trim().strip_prefix("cat ")?,
        _ => return None,
    };
    let file = std::fs::metadata(paths::resolve(&scene.hook.cwd.to_string_lossy(), path)).ok()?;
    Some(((file.len() as f64 / BYTES_PER_TOKEN) as u64).min(MAX_READ))
}
