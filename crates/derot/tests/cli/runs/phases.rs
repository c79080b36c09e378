use super::BUILD;
use crate::sandbox::{Sandbox, has, lacks, put};

const PLAN: &str = "## In scope\n- a\n## Out of scope\n- b\n## Behaviour\nIt builds.\n## Error cases\nNone.\n\
    ## Open questions\n- Which colour?\n## Evidence\n- A picture in `shot.png`\n- `grep -q built a.txt` passes\n";

fn agent(sandbox: &Sandbox, implement: &str, review: &str) -> String {
    put(&sandbox.home.join("plan.md"), PLAN);
    format!(
        "echo $DEROT_PHASE >> ~/phases\ncase $DEROT_PHASE in\nresearch|threats) echo stray > stray.txt; echo 'Notes on cart.py.';;\n\
         plan) cat ~/plan.md;;\nimplement) {BUILD}; echo 'Trust me, it is perfect.'; {implement};;\nreview) {review};;\nesac"
    )
}

fn phases(sandbox: &Sandbox) -> String {
    sandbox.in_home("phases").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plan_waits_for_approval_and_its_evidence_is_looked_for() {
    let sandbox = Sandbox::with_git();
    sandbox.run(&["pin", "Never edit db/."]).ok();
    sandbox.add("a", &["--workflow", "full"]);
    let script = agent(&sandbox, "[ $N = 5 ] && touch shot.png; true", "echo 'VERDICT: pass'");
    has(&sandbox.run(&["task", "approve", "a"]).refused(), &["no plan"]);
    for _ in 0..2 {
        assert_eq!(sandbox.account(&script, &[])["reason"], "approval");
    }
    assert_eq!(
        (phases(&sandbox), sandbox.statuses()),
        ("research plan".into(), "a=blocked".into())
    );
    has(&sandbox.prompt(2), &["> Notes on cart.py.", "only plan it"]);

    sandbox.write(".derot/local/runs/a/plan.md", PLAN.replace("Which colour?", "None; use green."));
    sandbox.run(&["task", "approve", "a"]).ok();
    sandbox.work(&script, &[]).ok();
    assert_eq!(phases(&sandbox), "research plan implement review implement review");
    has(&sandbox.prompt(3), &["use green"]);
    lacks(&sandbox.prompt(3), &["Notes on cart.py"]);
    has(
        &sandbox.prompt(4),
        &["+built", "Never edit db/.", "a: Build a", "Missing: A picture", "Found: `grep"],
    );
    lacks(&sandbox.prompt(4), &["Trust me", "Notes on cart.py", "derot brief"]);
    has(&sandbox.prompt(5), &["review-gaps", "there is no shot.png"]);
    assert!(!sandbox.exists("stray.txt") && sandbox.board()[0]["verified"] == true);
}

#[test]
fn a_reviewer_with_gaps_or_no_verdict_lets_nothing_through() {
    for (review, reason) in [
        ("echo 'GAP: a.txt lacks a header'; echo 'VERDICT: gaps'", "review-gaps"),
        ("echo Looks done.", "bad-reply"),
    ] {
        let sandbox = Sandbox::with_git();
        sandbox.write(".derot/config.toml", "[workflows]\nsafe = [\"threats\", \"implement\", \"review\"]\n[phases]\nthreats = \"List the threats.\"\n");
        sandbox.add("a", &[]);
        let account = sandbox.account(
            &agent(&sandbox, "true", review),
            &["--workflow", "safe", "--max-attempts", "2"],
        );
        has(account["tasks"][0]["why"].as_str().unwrap(), &[reason]);
        has(&sandbox.prompt(1), &["List the threats."]);
        assert_eq!((sandbox.statuses(), sandbox.dirt()), ("a=blocked".into(), String::new()));
    }
}

#[test]
fn a_thin_plan_is_sent_back_and_approval_can_be_waived() {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &["--workflow", "full"]);
    let script = agent(&sandbox, "touch shot.png", "echo 'VERDICT: pass'");
    let script =
        script.replace("cat ~/plan.md", "[ $N = 2 ] && head -4 ~/plan.md || cat ~/plan.md");
    sandbox.work(&script, &["--no-approval"]).ok();
    assert_eq!(phases(&sandbox), "research plan plan implement review");
    has(&sandbox.prompt(3), &["does not state: Behaviour, Error cases, Open questions, Evidence"]);
}

#[test]
fn a_bad_workflow_is_named_before_anything_runs() {
    let sandbox = Sandbox::with_git();
    sandbox.write(".derot/config.toml", "[workflows]\nodd = [\"implement\", \"plan\"]\n");
    sandbox.add("a", &[]);
    has(&sandbox.work(BUILD, &["--workflow", "odd"]).refused(), &["must end with `implement`"]);
    has(&sandbox.work(BUILD, &["--workflow", "none"]).refused(), &["there are direct, full, odd"]);
}
