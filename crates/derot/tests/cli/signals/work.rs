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
    assert_eq!(planned("Change `web/page.ts`."), QUIET);
    assert_eq!(planned("Show the prices/taxes on the page."), QUIET);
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
fn mixed_phases() {
    fn studies(log: &mut Transcript) -> &mut Transcript {
        log.looks(30).grows(60_000)
    }
    fn builds(log: &mut Transcript) -> &mut Transcript {
        log.reply("Here is the plan.").user("Build it.").set(1, 2)
    }
    let signal = "mixed-phases";
    assert_eq!(fires(signal, |log| builds(studies(log))), [true]);
    assert_eq!(fires(signal, |log| builds(studies(log)).compacts()), [false]);
    assert_eq!(fires(signal, |log| studies(log).set(1, 2)), QUIET);
    assert_eq!(fires(signal, |log| builds(log.looks(5).grows(60_000))), QUIET);
    assert_eq!(fires(signal, |log| builds(log.looks(30))), QUIET);
    let page = |n: u32| format!("docs/{n}.md");
    assert_eq!(
        fires(signal, |log| builds(
            (0..4).fold(studies(log), |log, n| log.write(&page(n), "Text"))
        )),
        QUIET
    );
}

/// What `lost-in-compaction` finds when `steps` are followed by a summary that names only `kept`.
fn lost(kept: &str, steps: impl FnOnce(&mut Transcript) -> &mut Transcript) -> Vec<bool> {
    fires("lost-in-compaction", |log| {
        let message =
            json!({"role": "user", "content": format!("Summary: we are at work. {kept}")});
        let summary = json!({"type": "user", "isCompactSummary": true, "message": message});
        steps(log).looks(1).compacts().record(summary)
    })
}

#[test]
fn a_summary_need_name_only_the_work_in_flight() {
    assert_eq!(lost("", |log| log.set(1, 2)), [true]);
    assert_eq!(lost("", |log| log.fails().user("Fix that.")), [true]);
    assert_eq!(lost("cart.py", |log| log.set(1, 2)), QUIET);
    assert_eq!(
        lost("", |log| log.set(1, 2).fails().user("Now the docs.").looks(1).user("And more.")),
        QUIET
    );
    fn wide(log: &mut Transcript) -> &mut Transcript {
        ["a.py", "b.py", "c.py", "d.py"].iter().fold(log, |log, path| log.write(path, "n = 1"))
    }
    assert_eq!(lost("b.py, c.py and d.py", wide), QUIET);
    assert_eq!(lost("a.py, b.py and c.py", wide), [true]);
}

#[test]
fn a_write_that_failed_is_not_lost_in_a_compaction() {
    const WRITE: &str = "cat > lib/tax.py <<E\nvat = 2\nE\n";
    for (command, exit, output) in [
        (
            &*format!("{WRITE}echo done"),
            0,
            "bash: line 1: lib/tax.py: No such file or directory\ndone",
        ),
        (&format!("{WRITE}python lib/tax.py"), 2, "(eval):1: permission denied: lib/tax.py"),
        (
            "sed -i 's/1/2/' lib/tax.py; git diff",
            0,
            "sed: can't read lib/tax.py: No such file or directory",
        ),
        (
            "python3 -c \"open('lib/tax.py', 'w').write('vat = 2')\"",
            1,
            "FileNotFoundError: [Errno 2] No such file or directory: 'lib/tax.py'",
        ),
    ] {
        assert_eq!(lost("", |log| log.shell(command, exit, output)), QUIET, "{command}");
    }
    let refusal = "<tool_use_error>File has not been read yet.</tool_use_error>";
    for result in [Err(refusal), Ok(refusal)] {
        let input = |log: &Transcript| json!({"file_path": format!("{}/tax.py", log.cwd), "content": "vat = 2"});
        assert_eq!(lost("", |log| log.tool("Write", input(log), result)), QUIET);
    }
    // Here the write went through, and another step complains of the same file.
    for (command, exit, output) in [
        (format!("cat lib/tax.py; {WRITE}"), 0, "cat: lib/tax.py: No such file or directory"),
        (format!("{WRITE}lib/tax.py"), 126, "bash: lib/tax.py: Permission denied"),
    ] {
        assert_eq!(lost("", |log| log.shell(&command, exit, output)), [true], "{command}");
    }
}
