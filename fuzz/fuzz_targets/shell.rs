//! A command line and its output, with a NUL between them. Without one, the input is tried as each.
#![no_main]

use derot_core::{checks, shell};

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
    let script = shell::understand(command, &["./verify".to_owned()]);
    assert!(script.steps.len() <= shell::MAX_STEPS);
    for exit in [None, Some(0), Some(1)] {
        for run in checks::read(&script, output, exit).runs {
            assert!(run.step < script.steps.len());
            assert!(run.outcome != checks::Outcome::Failed || !run.failures.is_empty());
        }
    }
}
