//! A command line and its output, with a NUL between them. Without one, the input is tried as each.
#![no_main]

use derot_session::event::{Action, Call};
use derot_session::guard::{self, Attempt, Guard, NoDisk, Own, Policy};
use derot_shell::{checks, shell};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match text.split_once('\0') {
        Some((command, output)) => run(command, output),
        None => {
            run(&text, "");
            run("make lint && cargo test 2>&1 | tail -40; git commit -am Done", &text);
        }
    }
});

fn run(command: &str, output: &str) {
    judge(command, output);
    let script = shell::understand(command, &["./verify".to_owned()]);
    assert!(script.steps.len() <= shell::MAX_STEPS);
    for exit in [None, Some(0), Some(1)] {
        for run in checks::read(&script, output, exit).runs {
            assert!(run.step < script.steps.len());
            assert!(run.outcome != checks::Outcome::Failed || !run.failures.is_empty());
        }
    }
}

/// The output stands in for a guard's pattern.
fn judge(command: &str, pattern: &str) {
    let list = ["db/**", "git push", pattern].map(str::to_owned).to_vec();
    let denies = Guard {
        deny_read: list.clone(),
        deny_write: list.clone(),
        deny_command: vec![pattern.to_owned()],
        ..Guard::default()
    };
    let waits = Guard { before: list, require: Some("cargo test".to_owned()), ..Guard::default() };
    let _ = denies.check();
    let policy = Policy { guards: vec![denies, waits], ..Policy::default() };
    let action = Action::Shell { command: command.to_owned(), cwd: None };
    let (id, tool) = (String::new(), String::new());
    let call = Call { id, tool, action, fingerprint: 0, bytes: 0, nested: false };
    let attempt = Attempt { call: &call, arguments: &[], cwd: "/a/b", root: "/a", home: None };
    guard::touched(&attempt);
    let ruling = policy.judge(&attempt, &Own::default(), &NoDisk);
    let unmet = ruling.conditions.iter().filter_map(|open| open.unmet(&Default::default()));
    assert!(unmet.chain(ruling.denial.clone()).all(|denial| denial.text().chars().count() < 1200));
}
