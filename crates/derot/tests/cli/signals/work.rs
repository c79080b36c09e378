//! The signals that go by files and calls.

use derot_agents::Transcript;
use serde_json::json;

use super::{QUIET, Steps, fires};

#[test]
fn scope_drift() {
    fn stray(log: &mut Transcript) -> &mut Transcript {
        log.user("Only touch src/cart/.")
            .write("src/cart/sum.py", "a = 1")
            .write("web/login.ts", "let a = 1")
    }
    let signal = "scope-drift";
    assert_eq!(fires(signal, stray), [true]);
    assert_eq!(fires(signal, |log| stray(log).user("Fine.")), [false]);
    assert_eq!(
        fires(signal, |log| log.user("Only touch src/cart/.").write("tests/test_sum.py", "a = 1")),
        QUIET
    );
    let planned = |plan: &str| {
        fires(signal, |log| {
            log.user(&format!("Implement the following plan:\n\n{plan}"));
            ["a", "b", "c"]
                .iter()
                .fold(log, |log, name| log.write(&format!("web/{name}.ts"), "let a = 1"))
        })
    };
    assert_eq!(planned("Change `src/cart/sum.py`."), [true]);
    assert_eq!(planned("Show the prices/taxes on the page."), QUIET);
}

#[test]
fn stale_read() {
    fn switched(log: &mut Transcript) -> &mut Transcript {
        log.read("cart.py", "rate = 1").shell("git switch tax", 0, "Switched to branch 'tax'")
    }
    fn misses(log: &mut Transcript) -> &mut Transcript {
        let input = json!({"file_path": format!("{}/cart.py", log.cwd), "old_string": "rate = 1", "new_string": "rate = 2"});
        log.tool("Edit", input, Err("String to replace not found in file."))
    }
    let signal = "stale-read";
    assert_eq!(fires(signal, |log| misses(switched(log))), [true]);
    assert_eq!(fires(signal, |log| misses(switched(log)).read("cart.py", "rate = 5")), [false]);
    assert_eq!(fires(signal, |log| switched(log).write("cart.py", "rate = 2")), [true]);
    assert_eq!(
        fires(signal, |log| switched(log).read("cart.py", "rate = 5").write("cart.py", "rate = 2")),
        QUIET
    );
    assert_eq!(fires(signal, |log| misses(log.read("cart.py", "rate = 7"))), QUIET);
}

#[test]
fn format_collapse() {
    fn garbles(log: &mut Transcript, times: u32) -> &mut Transcript {
        let error =
            Err("<tool_use_error>InputValidationError: command is missing</tool_use_error>");
        (0..times).fold(log, |log, n| log.tool("Bash", json!({"cmd": n}), error))
    }
    let signal = "format-collapse";
    assert_eq!(fires(signal, |log| garbles(log, 3)), [true]);
    assert_eq!(fires(signal, |log| garbles(log, 3).looks(1)), [false]);
    assert_eq!(fires(signal, |log| garbles(garbles(log, 2).looks(1), 2)), QUIET);
    assert_eq!(
        fires(signal, |log| (0..3).fold(log, |log, _| log.shell("./parse", 1, "Invalid JSON"))),
        QUIET
    );
    assert_eq!(super::faults(|log| garbles(log, 3)), [signal]);
}

#[test]
fn compaction_thrash() {
    fn thrash(log: &mut Transcript) -> &mut Transcript {
        (0..3).fold(log, |log, _| log.read("cart.py", "a").read("tax.py", "b").compacts())
    }
    let signal = "compaction-thrash";
    assert_eq!(fires(signal, thrash), [true]);
    assert_eq!(fires(signal, |log| thrash(log).set(1, 2)), [false]);
    assert_eq!(fires(signal, |log| (0..3).fold(log, |log, n| log.set(n, n + 1).compacts())), QUIET);
    assert_eq!(fires(signal, |log| (0..3).fold(log, |log, _| log.looks(6).compacts())), QUIET);
}

#[test]
fn mixed_phases() {
    let signal = "mixed-phases";
    assert_eq!(fires(signal, |log| log.looks(30).grows(60_000).set(1, 2)), [true]);
    assert_eq!(fires(signal, |log| log.looks(30).grows(60_000).set(1, 2).compacts()), [false]);
    assert_eq!(fires(signal, |log| log.looks(5).grows(60_000).set(1, 2)), QUIET);
    assert_eq!(fires(signal, |log| log.looks(30).set(1, 2)), QUIET);
}
