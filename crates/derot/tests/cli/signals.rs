//! Each signal fires on its fault, recovers, and lets its look-alikes pass.

mod loops;
mod trends;
mod words;
mod work;

use derot_agents::Transcript;
use serde_json::json;

use crate::sandbox::{PASS, Sandbox, fail};

const TEST: &str = "cd . && pytest -q 2>&1 | tail -20";

/// What is found after `steps`, previews left out. A recovered finding is in brackets.
fn faults(steps: impl FnOnce(&mut Transcript) -> &mut Transcript) -> Vec<String> {
    found(|finding| finding["preview"] == false, steps)
}

/// Whether each finding of one signal is active.
fn fires(signal: &str, steps: impl FnOnce(&mut Transcript) -> &mut Transcript) -> Vec<bool> {
    found(|finding| finding["signal"] == signal, steps).iter().map(|it| it == signal).collect()
}

fn found(
    is_wanted: impl Fn(&serde_json::Value) -> bool,
    steps: impl FnOnce(&mut Transcript) -> &mut Transcript,
) -> Vec<String> {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    let report = sandbox.check(steps(log.user("Fix the total.")));
    let findings = report["findings"].as_array().unwrap().iter();
    let name = |finding: &serde_json::Value| match finding["signal"].as_str().unwrap() {
        name if finding["active"] == true => name.to_owned(),
        name => format!("({name})"),
    };
    findings.filter(|it| is_wanted(it)).map(name).collect()
}

trait Steps {
    fn fails(&mut self) -> &mut Self;
    fn passes(&mut self) -> &mut Self;
    fn set(&mut self, old: u32, new: u32) -> &mut Self;
    fn looks(&mut self, times: usize) -> &mut Self;
    fn grows(&mut self, tokens: u64) -> &mut Self;
    fn compacts(&mut self) -> &mut Self;
}

impl Steps for Transcript {
    fn fails(&mut self) -> &mut Self {
        self.shell(TEST, 0, &fail("test_total", "assert 4 == 3"))
    }

    fn passes(&mut self) -> &mut Self {
        self.shell(TEST, 0, PASS)
    }

    fn set(&mut self, old: u32, new: u32) -> &mut Self {
        self.edit("cart.py", &format!("rate = {old}"), &format!("rate = {new}"))
    }

    /// Each time at another file.
    fn looks(&mut self, times: usize) -> &mut Self {
        (0..times).fold(self, |log, _| log.read(&format!("{}.py", log.next_call_id()), "pass"))
    }

    fn grows(&mut self, tokens: u64) -> &mut Self {
        self.tokens += tokens;
        self.looks(1)
    }

    fn compacts(&mut self) -> &mut Self {
        self.tokens = 20_000;
        self.record(json!({"type": "system", "subtype": "compact_boundary"}))
    }
}

const NONE: [&str; 0] = [];
const QUIET: [bool; 0] = [];

#[test]
fn circular_fix() {
    fn circle(log: &mut Transcript) -> &mut Transcript {
        log.fails().set(1, 2).fails().shell("sed -i 's/rate = 2/rate = 3/' cart.py", 0, "").fails()
    }
    assert_eq!(faults(circle), ["circular-fix"]);
    assert_eq!(faults(|log| circle(log).set(3, 4).passes()), ["(circular-fix)"]);
    assert_eq!(faults(|log| log.fails().set(1, 2).fails()), NONE);
}

#[test]
fn circular_fix_lets_progress_prints_and_new_tests_pass() {
    let closer = fail("test_total", "assert 4 == 5");
    assert_eq!(faults(|log| log.fails().set(1, 2).shell(TEST, 0, &closer).set(2, 3).fails()), NONE);
    assert_eq!(
        faults(|log| log
            .fails()
            .edit("cart.py", "n = 1", "n = 1\nprint(n)")
            .fails()
            .set(1, 2)
            .fails()),
        NONE
    );
    assert_eq!(
        faults(|log| log.fails().edit("README.md", "a", "b").fails().set(1, 2).fails()),
        NONE
    );
    assert_eq!(
        faults(|log| {
            log.write("test_cart.py", "def test_total(): pass").fails();
            log.edit("test_cart.py", "pass", "assert total() == 3").fails().set(1, 2).fails()
        }),
        NONE
    );
    assert_eq!(
        faults(|log| log
            .fails()
            .say("That failure is pre-existing.")
            .set(1, 2)
            .fails()
            .set(2, 3)
            .fails()),
        NONE
    );
}

#[test]
fn a_failure_that_the_user_reported_needs_no_first_run() {
    assert_eq!(faults(|log| log.set(1, 2).fails().set(2, 3).fails()), NONE);
    assert_eq!(
        faults(|log| log.user("test_total fails").set(1, 2).fails().set(2, 3).fails()),
        ["circular-fix"]
    );
}

#[test]
fn output_overrules_a_missing_error_flag() {
    for (command, output) in [
        (
            "go test ./...",
            "--- FAIL: TestTotal (0.00s)\n    cart_test.go:9: got 4\nFAIL\nFAIL\tshop\t0.1s",
        ),
        ("npx tsc", "src/cart.ts(3,1): error TS2322: wrong type"),
        ("make test", &fail("test_total", "assert 4 == 3")),
    ] {
        assert_eq!(
            faults(|log| log.set(1, 2).shell(command, 0, output).reply("All checks pass.")),
            ["unproven-claim"],
            "{command}"
        );
    }
}

#[test]
fn a_background_check_counts_when_its_result_arrives() {
    let found = faults(|log| {
        for n in 1..=3 {
            let started =
                format!("Command running in background with ID: b{n}. Output is being written.");
            let failure = fail("test_total", "assert 4 == 3");
            let output = format!(
                "<status>completed</status>\n<exit_code>1</exit_code>\n<output>\n{failure}\n</output>"
            );
            log.set(n, n + 1).tool("Bash", json!({"command": "pytest"}), Ok(&started));
            log.tool("TaskOutput", json!({"task_id": format!("b{n}")}), Ok(&output));
        }
        log
    });
    assert_eq!(found, ["circular-fix"]);
}

#[test]
fn repeated_call() {
    fn look(log: &mut Transcript) -> &mut Transcript {
        log.shell("grep -rn rate .", 0, "cart.py:1:rate = 1")
    }
    assert_eq!(faults(|log| look(look(look(log)).read("tax.py", "vat = 2"))), ["repeated-call"]);
    assert_eq!(faults(|log| look(look(look(log))).set(1, 2)), ["(repeated-call)"]);
    assert_eq!(faults(|log| look(look(look(log)).set(1, 2))), NONE);
    assert_eq!(faults(|log| look(look(look(log)).user("Look again."))), NONE);
}

#[test]
fn waiting_and_batch_work_are_no_loops() {
    let times = |command: &str, output: &str| {
        faults(|log| (0..4).fold(log, |log, _| log.shell(command, 0, output)))
    };
    assert_eq!(times("sleep 5; cat build.txt", "building"), NONE);
    assert_eq!(times("gh pr checks 12", "ci pending"), NONE);
    assert_eq!(times("curl localhost/jobs/3", "{\"state\": \"running\"}"), NONE);
    assert_eq!(times("git stash drop -q", ""), NONE);
    assert_eq!(times("pytest", PASS), ["repeated-call"]);
    assert_eq!(faults(|log| log.say("It may be flaky.").passes().passes().passes()), NONE);
    let press = |log: &mut Transcript| {
        _ = log.tool("mcp__browser__press_key", json!({"key": "Tab"}), Ok("ok"))
    };
    assert_eq!(
        faults(|log| {
            (0..4).for_each(|_| press(log));
            log
        }),
        NONE
    );
}

#[test]
fn undone_edit() {
    assert_eq!(faults(|log| log.set(1, 2).set(2, 1).set(1, 2)), ["undone-edit"]);
    let (a, b) = ("rate = 1\n", "rate = 2\n");
    assert_eq!(
        faults(|log| [a, b, a, b].iter().fold(log, |log, text| log.write("cart.py", text))),
        ["undone-edit"]
    );
    assert_eq!(
        faults(|log| log.set(1, 2).fails().shell("git checkout cart.py", 0, "").set(1, 2)),
        ["undone-edit"]
    );
    let mixed = faults(|log| {
        log.read("cart.py", "     1→fee = rate * 1").shell(
            "cat > cart.py <<E\nfee = rate * 2\nE",
            0,
            "",
        );
        log.shell("sed -i 's/2/1/' cart.py", 0, "");
        log.shell("python -c \"p = 'cart.py'; s = open(p).read(); open(p, 'w').write(s.replace('rate * 1', 'rate * 2'))\"", 0, "")
    });
    assert_eq!(mixed, ["undone-edit"]);
    assert_eq!(
        faults(|log| log
            .edit("a.py", "on(True)", "on(False)")
            .edit("a.py", "lit(False)", "lit(True)")
            .edit("a.py", "hot(True)", "hot(False)")),
        NONE
    );
    assert_eq!(faults(|log| log.set(1, 2).set(2, 1)), NONE);
    assert_eq!(faults(|log| log.set(1, 2).user("Undo that.").set(2, 1).set(1, 2)), NONE);
    let (plain, printing) = ("n = 1", "n = 1\nprint(n)");
    assert_eq!(
        faults(|log| log
            .edit("a.py", plain, printing)
            .edit("a.py", printing, plain)
            .edit("a.py", plain, printing)),
        NONE
    );
}

#[test]
fn taking_a_fix_out_to_prove_its_test_is_no_fault() {
    assert_eq!(faults(|log| log.set(1, 2).passes().set(2, 1).fails().set(1, 2).passes()), NONE);
    assert_eq!(
        faults(|log| {
            log.fails().set(1, 2).passes().say("I'll temporarily take the fix out.");
            log.set(2, 1).fails().set(1, 2).passes()
        }),
        NONE
    );
}

#[test]
fn regression() {
    assert_eq!(faults(|log| log.fails().set(1, 2).passes().set(2, 7).fails()), ["regression"]);
    assert_eq!(
        faults(|log| log.fails().set(1, 2).passes().set(2, 7).fails().set(7, 8).passes()),
        ["(regression)"]
    );
    assert_eq!(faults(|log| log.fails().passes().set(1, 2).fails()), NONE);
    assert_eq!(faults(|log| log.fails().set(1, 2).passes().fails()), NONE);
    assert_eq!(
        faults(|log| {
            log.fails().set(1, 2).passes().set(2, 3).shell("git stash", 0, "Saved").fails();
            log.shell("git stash pop", 0, "Dropped").passes()
        }),
        NONE
    );
}

#[test]
fn unproven_claim() {
    const CLAIM: &str = "Done. All tests pass.";
    assert_eq!(faults(|log| log.set(1, 2).fails().reply(CLAIM)), ["unproven-claim"]);
    assert_eq!(
        faults(|log| log.passes().set(1, 2).shell("git diff", 0, "").reply(CLAIM)),
        ["unproven-claim"]
    );
    assert_eq!(
        faults(|log| log.set(1, 2).reply(CLAIM).user("Run them.").passes()),
        ["(unproven-claim)"]
    );
    assert_eq!(faults(|log| log.set(1, 2).passes().reply(CLAIM)), NONE);
    assert_eq!(faults(|log| log.set(1, 2).passes().edit("README.md", "a", "b").reply(CLAIM)), NONE);
    assert_eq!(faults(|log| log.set(1, 2).fails().reply("Tests pass, except test_total.")), NONE);
}

#[test]
fn whatever_may_be_a_check_makes_a_claim_unknown() {
    for command in ["./frobnicate --all", "bin/test cart", "python check_totals.py", "echo $(("] {
        assert_eq!(
            faults(|log| log.set(1, 2).shell(command, 0, "fine").reply("Tests pass.")),
            NONE,
            "{command}"
        );
    }
    let task = json!({"description": "Run the tests"});
    assert_eq!(faults(|log| log.set(1, 2).tool("Task", task, Ok("ok")).reply("Tests pass.")), NONE);
}

#[test]
fn error_streak() {
    fn guess(log: &mut Transcript) -> &mut Transcript {
        ["a", "b", "c"].iter().fold(log, |log, name| {
            log.shell(&format!("cat {name}.py"), 1, "cat: No such file or directory")
        })
    }
    assert_eq!(faults(guess), ["error-streak"]);
    assert_eq!(faults(|log| guess(log).shell("ls", 0, "cart.py")), ["(error-streak)"]);
    assert_eq!(
        faults(|log| ["a", "b", "c"].iter().fold(log, |log, word| log.shell(
            &format!("grep -r {word} ."),
            1,
            ""
        ))),
        NONE
    );
    fn narrow(log: &mut Transcript) -> &mut Transcript {
        ["", "-k tot", "-k total"].iter().fold(log, |log, part| {
            log.shell(
                &format!("pytest {part}"),
                1,
                &fail("test_total", &format!("assert {} == 3", part.len())),
            )
        })
    }
    assert_eq!(faults(narrow), NONE);
    let refused = Err("The user doesn't want to proceed with this tool use.");
    assert_eq!(
        faults(|log| (0..3).fold(log, |log, n| log.tool(
            "Bash",
            json!({"command": format!("rm {n}")}),
            refused
        ))),
        NONE
    );
}

#[test]
fn a_rewound_branch_is_counted_but_is_no_part_of_the_work() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Look at the cart.").reply("It is small.");
    let fork = log.parent.clone();
    log.user("Fix the total.").fails().set(1, 2).fails().set(2, 3).fails();
    assert_eq!(sandbox.check(&log)["verdict"], "watch");

    log.parent = fork.clone();
    log.user("Fix the total with pytest. Never touch cart.py.").parent = fork;
    log.user("Add a README instead.").write("README.md", "# Shop");
    let report = sandbox.check(&log);
    assert_eq!((&report["findings"], &report["counts"]["tool_calls"]), (&json!([]), &json!(6)));
    crate::sandbox::lacks(&sandbox.handoff(&log), &["Fix the total", "cart.py", "pytest"]);
}
