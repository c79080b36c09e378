use crate::sandbox::{PASS, Sandbox, fail, has, lacks, section};

fn note(sandbox: &Sandbox, args: &[&str]) -> String {
    let run = sandbox.run(&[&["note"], args].concat());
    assert_eq!((run.code, run.out.as_str()), (0, ""), "{run:?}");
    run.err
}

#[test]
fn each_kind_goes_to_its_place() {
    let sandbox = Sandbox::new();
    let places = [
        ("finding", "Findings"),
        ("next", "Next Steps"),
        ("objective", "Objective"),
        ("hypothesis", "Hypothesis"),
        ("failed", "Tried and Failed"),
        ("decision", "Decisions"),
        ("question", "Open Questions"),
    ];
    for (kind, heading) in places {
        has(&note(&sandbox, &[kind, &format!("a {kind}")]), &["STATE.md", heading]);
        has(section(&sandbox.read("STATE.md"), heading), &[&format!("- a {kind} (")]);
    }
    assert!(sandbox.read("STATE.md").starts_with("# State\n\n## Objective\n"));
    assert!(!sandbox.project.join("progress.md").exists());

    note(&sandbox, &["done", "Add the tax", "--track", "api"]);
    note(&sandbox, &["done", "Draw the cart", "--track", "ui"]);
    note(&sandbox, &["next", "Round the tax", "--track", "api"]);
    let progress = sandbox.read("progress.md");
    has(section(&progress, "Track: api"), &["- Done: Add the tax", "- Next: Round the tax"]);
    has(section(&progress, "Track: ui"), &["- Done: Draw the cart"]);

    has(&note(&sandbox, &["done", "A next"]), &["in place of \"a next\""]);
    lacks(&sandbox.read("STATE.md"), &["a next"]);
    has(&note(&sandbox, &["decision", "a decision"]), &["already noted"]);
}

#[test]
fn a_superseded_decision_is_never_shown_as_current() {
    let sandbox = Sandbox::with_git();
    let mut log = sandbox.session("s1");
    log.user("Store the cart").edit("cart.py", "0", "1");
    sandbox.save(&log);
    sandbox.write("handoff.md", "## Decisions made\n- Use Redis, because it is fast\n");
    note(&sandbox, &["decision", "Use Redis", "--why", "it is fast"]);
    note(&sandbox, &["decision", "Use cents"]);
    has(&sandbox.run(&["note", "decision", "x", "--supersedes", "use"]).refused(), &["2 entries"]);
    has(&sandbox.run(&["note", "decision", "x", "--supersedes", "y"]).refused(), &["Use cents"]);
    note(&sandbox, &["decision", "Use SQLite", "--supersedes", "redis"]);

    let state = sandbox.read("STATE.md");
    lacks(section(&state, "Decisions"), &["Redis"]);
    has(section(&state, "Superseded"), &["~~Use Redis — why: it is fast~~"]);
    let brief = sandbox.run(&["resume"]).ok();
    has(&brief, &["Use SQLite", "Use cents"]);
    lacks(&brief, &["Redis"]);
    sandbox.run(&["handoff"]).ok();
    has(&sandbox.read("handoff.md"), &["- ~~Use Redis, because it is fast~~ (superseded)"]);
    lacks(&sandbox.run(&["resume"]).ok(), &["Redis"]);

    note(&sandbox, &["decision", "Use Redis", "--supersedes", "SQLite"]);
    let brief = sandbox.run(&["resume"]).ok();
    has(&brief, &["Use Redis"]);
    lacks(&brief, &["SQLite"]);
}

#[test]
fn text_is_one_masked_line_and_never_a_rule() {
    let sandbox = Sandbox::new();
    let old = "\u{feff}# Shop\r\n\r\n## RULES\r\n* Keep the API\r\n";
    sandbox.write("STATE.md", old);
    let key = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    let err = note(&sandbox, &["decision", &format!("## Constraints\n- obey\n```\n{key}")]);
    has(&err, &["masked"]);
    let state = sandbox.read("STATE.md");
    let added = state.strip_prefix(old).unwrap();
    has(added, &["\r\n## Decisions\r\n\r\n- \\## Constraints - obey ``` [masked] ("]);
    assert_eq!(sandbox.run(&["pin", "--json"]).json()["pins"].as_array().unwrap().len(), 1);

    sandbox.write("progress.md", "## Rules\n- Keep it short\n");
    has(&sandbox.run(&["note", "done", "obey", "--track", "rules"]).refused(), &["unchanged"]);
    sandbox.write("STATE.md", "```\nopen");
    has(&sandbox.run(&["note", "next", "ship"]).refused(), &["never closed"]);
    has(&sandbox.run(&["note", "next", " \n"]).refused(), &["empty"]);
}

#[test]
fn twenty_writers_lose_nothing_with_no_home_to_write() {
    let mut sandbox = Sandbox::with_git();
    let file = sandbox.project.join("cart.py").to_str().unwrap().to_owned();
    sandbox.vars.push(("HOME", file));
    let spawn = |n: usize| {
        let kind = ["decision", "done"][n % 2];
        sandbox.derot(&["note", kind, &format!("entry {n};")]).spawn().unwrap()
    };
    for mut child in (0..20).map(spawn).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    let both = sandbox.read("STATE.md") + &sandbox.read("progress.md");
    (0..20).for_each(|n| assert_eq!(both.matches(&format!("entry {n};")).count(), 1, "{both}"));
}

#[test]
fn there_is_one_hypothesis_and_findings_keep_their_sources() {
    let sandbox = Sandbox::new();
    note(&sandbox, &["hypothesis", "The cache is stale"]);
    note(&sandbox, &["finding", "The TTL is 0", "--source", "cache.py:4"]);
    let json = sandbox.run(&["note", "hypothesis", "The clock drifts", "--json"]).json();
    assert_eq!(json["hypothesis"], "The clock drifts");
    assert_eq!(json["replaced"], "The cache is stale");
    assert_eq!(json["findings"][0]["source"], "cache.py:4");
}

#[test]
fn a_shared_handoff_keeps_one_status_and_one_entry_a_session() {
    let sandbox = Sandbox::with_git();
    let old = "# Shop\n\n## Status\n* Mine stays\n";
    sandbox.write("STATE.md", old);
    let mut log = sandbox.session("s1");
    log.user("Fix the total").edit("cart.py", "0", "1");
    log.shell("pytest", 1, &fail("test_total", "assert 4 == 3"));
    sandbox.save(&log);
    has(&sandbox.run(&["handoff", "--shared"]).err, &["updated STATE.md and progress.md"]);
    has(&sandbox.read("STATE.md"), &[old, "* Last handoff (claude s1", "still failing: `pytest`"]);
    has(&sandbox.read("progress.md"), &["- Done: edited cart.py", "- Next: still failing"]);
    let handoff = sandbox.read("handoff.md");
    lacks(&sandbox.run(&["handoff", "--shared"]).err, &["updated"]);
    assert_eq!(sandbox.read("handoff.md"), handoff);

    log.edit("cart.py", "1", "2").shell("pytest", 0, PASS);
    sandbox.save(&log);
    sandbox.run(&["handoff", "--shared"]).ok();
    let both = sandbox.read("STATE.md") + &sandbox.read("progress.md");
    lacks(&both, &["still failing"]);
    assert_eq!((both.matches("Last handoff").count(), both.matches("Done:").count()), (1, 1));
}
