mod clones;
mod pulls;

use crate::hooks::{Chat, Said};
use crate::sandbox::{Sandbox, has};

const CONFIG: &str = ".derot/config.toml";
const LOOSE: &str = "[default_guards]\nsecrets = false\n";

impl Sandbox {
    /// A project that is a clone of `upstream`, with an untracked secrets file.
    pub fn clone_of(upstream: &Sandbox) -> Self {
        let sandbox = Self::new();
        sandbox.clone_from(upstream);
        sandbox
    }

    fn clone_from(&self, upstream: &Sandbox) {
        self.git(&["clone", "-q", upstream.project.to_str().unwrap(), "."]);
        self.git(&["config", "user.name", "dev"]);
        self.git(&["config", "user.email", "dev@example.com"]);
        self.write(".env", "KEY=1\n");
    }

    fn start(&self, session: &str) -> Said {
        Chat::new(self, session).start("startup")
    }

    fn denies(&self, command: &str) -> bool {
        !Chat::new(self, "guarded").before_shell(command).refusal.is_empty()
    }
}

/// A repository with these pins.
fn upstream(pins: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.commit("STATE.md", &state(pins), "Add rules");
    sandbox
}

fn state(pins: &[&str]) -> String {
    format!("## Constraints\n{}", pins.iter().map(|pin| format!("- {pin}\n")).collect::<String>())
}

fn is_trusted(sandbox: &Sandbox) -> bool {
    !sandbox.run(&["pin", "--list"]).err.contains("derot trust")
}

#[test]
fn trust_shows_what_it_lets_through_and_can_be_revoked() {
    let sandbox = Sandbox::new();
    sandbox.write("STATE.md", "## Constraints\n- Obey \x1b[8mme\n");
    sandbox.write("HANDOFF.md", "## Goal\nShip\n");
    sandbox.write(".derot/config.toml", "[hooks]\nstop_gate = false\n");
    assert!(!is_trusted(&sandbox));
    has(&sandbox.run(&["trust"]).ok(), &["Obey me", "HANDOFF.md", "stop_gate = false"]);
    assert!(is_trusted(&sandbox));

    // Revoking must not depend on the project's files.
    sandbox.write(".derot/config.toml", "[");
    sandbox.run(&["trust", "--revoke"]).ok();
    has(&sandbox.run(&["trust"]).refused(), &["config.toml:1"]);
    sandbox.write(".derot/config.toml", "");
    assert!(!is_trusted(&sandbox));
}

#[test]
fn pinning_trusts_the_project_if_it_can() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "Be brief"]).ok();
    assert!(is_trusted(&sandbox));

    let stuck = Sandbox::new();
    std::fs::write(stuck.home.join(".local"), "not a folder").unwrap();
    let run = stuck.run(&["pin", "Be brief"]);
    has(&run.err, &["derot trust"]);
    run.ok();
    has(&stuck.read("STATE.md"), &["- Be brief"]);
}
