//! Runs the examples of the README and the guide, in order, in a project that has the demo's session.

use std::os::unix::fs::PermissionsExt;

use crate::manual::root;
use crate::sandbox::{Sandbox, put};
use crate::server::Server;

/// They need a terminal, or are the way to these tests. `watch` has tests of its own.
const NOT_RUN: [&str; 3] = ["derot watch", "cargo install", "cargo test"];

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(root().join(page)).unwrap();
    let fence = format!("```{language}\n");
    text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

fn project() -> Sandbox {
    let mut sandbox = Sandbox::with_git();
    let (bin, path) = (sandbox.home.join("bin"), sandbox.project.to_str().unwrap().to_owned());
    // Stand-ins for the programs that the examples name.
    for (name, script) in [
        ("derot", concat!("exec '", env!("CARGO_BIN_EXE_derot"), "' \"$@\"")),
        (
            "codex",
            "echo Ready.; [ \"$1\" != exec ] || { cat >/dev/null; echo 'coupons = []' >coupons.py; }",
        ),
        ("pytest", "test -f coupons.py"),
        ("cargo", "seq 9000"),
    ] {
        put(&bin.join(name), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.vars.push(("PATH", format!("{}:/usr/bin:/bin", bin.display())));
    put(&sandbox.home.join(".gitconfig"), "[user]\nname = dev\nemail = dev@example.com\n");
    let folder = sandbox.run(&["demo", "--json"]).json()["project"].as_str().unwrap().to_owned();
    let log = sandbox.run(&["demo", "--log"]).ok().replace(&folder, &path);
    let name = path.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    put(&sandbox.home.join(format!(".claude/projects/{name}/7f3a9c2e.jsonl")), log);
    sandbox
}

fn run_examples(page: &str) {
    let (sandbox, server) = (project(), Server::new(crate::probe::fading));
    let lines = blocks(page, "sh").concat().replace("http://localhost:8080", &server.url);
    assert!(lines.lines().count() > 10);
    for line in lines.lines().map(|line| line.split("  #").next().unwrap()) {
        if NOT_RUN.iter().any(|start| line.starts_with(start)) {
            println!("SKIPPED: {line}");
            continue;
        }
        let run = |line: &str| sandbox.command("sh").args(["-c", line]).output().unwrap();
        let mut output = run(line);
        if String::from_utf8_lossy(&output.stderr).contains("add --yes") {
            output = run(&format!("{line} --yes"));
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.success() && (!said.is_empty() || line.contains('>')),
            "{line}\n{said}"
        );
    }
}

#[test]
fn the_readmes_commands_work() {
    run_examples("README.md");
}

#[test]
fn the_guides_commands_work() {
    run_examples("docs/guide.md");
}

#[test]
fn the_readmes_sample_is_what_derot_prints() {
    let shown = project().run(&[]).ok();
    // Without how long the session has been idle, and where its log is.
    let shown = regex::Regex::new(r"  \[newest.*|log: ~.*\n\n").unwrap().replace_all(&shown, "");
    assert_eq!(blocks("README.md", "text")[0], format!("$ derot\n{shown}"));
}
