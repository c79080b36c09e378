//! `derot recall`, and `show` on its hits.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::sandbox::{Sandbox, fail, has, lacks, put};

fn hits(s: &Sandbox, query: &str) -> Vec<Value> {
    s.run(&["recall", "--json", query]).json()["hits"].as_array().unwrap().clone()
}

fn index(s: &Sandbox) -> PathBuf {
    fs::read_dir(s.home.join(".cache/derot/recall-4")).unwrap().next().unwrap().unwrap().path()
}

fn index_holds(s: &Sandbox, word: &str) -> bool {
    String::from_utf8_lossy(&fs::read(index(s)).unwrap()).contains(word)
}

#[track_caller]
fn assert_indexed(s: &Sandbox, once_each: &[&str], never: &str) {
    for word in once_each {
        assert_eq!(hits(s, word).len(), 1, "{word}");
    }
    assert!(!index_holds(s, never));
}

#[test]
fn words_that_lie_far_apart_are_no_full_match() {
    let s = Sandbox::with_git();
    s.save(s.session("aaaa1111").read("a.go", "// no such task\n// a file or a directory"));
    assert_eq!(hits(&s, "no such file or directory")[0]["partial"], true);
    assert_eq!(hits(&s, "directory file")[0]["partial"], false);
}

#[test]
fn an_error_leads_to_where_it_was_seen_and_to_the_edit_that_ended_it() {
    let s = Sandbox::with_git();
    let (mut log, red) = (s.session("aaaa1111"), fail("test_total", "assert 107 == 108"));
    log.user("fix the cart")
        .shell("pytest", 1, &red)
        .edit("cart.py", "rate = 7", "rate = 9")
        .shell("pytest", 1, &red);
    log.edit("tax.py", "int(x)", "round(x)")
        .shell("pytest", 0, "3 passed in 0.1s")
        .reply("It said assert 107 == 108.");
    log.shell("node app.js", 1, "Error: Cannot find module 'left-pad'").shell(
        "npm install left-pad",
        0,
        "added 1 package",
    );
    s.save(log.shell("node app.js", 0, "ok"));

    let text = s.run(&["recall", "assert 107 == 108"]).ok();
    has(
        &text,
        &["failed command · claude aaaa1111 line", "$ pytest", "gone in `pytest`", "edited tax.py"],
    );
    lacks(&text, &["edited cart.py"]);
    has(&s.run(&["show", &text[..12]]).ok(), &["$ pytest", "test_total"]);
    has(&s.run(&["recall", "Cannot", "find", "module"]).ok(), &["ran `npm install left-pad`"]);
    assert_eq!(hits(&s, "test_total assert 99 == 100")[0]["failed"], true);
}

#[test]
fn a_failure_that_never_passed_has_no_fix() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.shell("pytest | tail", 0, &fail("test_total", "assert 1 == 2")).edit("a.py", "a", "b");
    s.save(log.shell("pytest | tail", 0, ""));
    assert_eq!(hits(&s, "assert 1 == 2")[0]["fix"], Value::Null);
}

#[test]
fn notes_and_saved_output_are_found_and_a_replaced_decision_says_so() {
    let s = Sandbox::with_git();
    s.run(&["note", "decision", "Store carts in Redis"]).ok();
    assert_eq!(hits(&s, "carts")[0]["kind"], "decision");
    assert_eq!(hits(&s, "why did we put the cart in redis")[0]["partial"], true);
    assert!(hits(&s, "what is in the zebra store at night").is_empty());
    s.run(&["note", "decision", "Store carts in Postgres", "--supersedes", "Redis"]).ok();
    let found = hits(&s, "store carts");
    assert!(found[0]["text"].as_str().unwrap().contains("Postgres"));
    assert_eq!(found[1]["kind"], "superseded");

    let output: String = (1..=3000).map(|n| format!("step {n} of shard{n}\n")).collect();
    s.pipe(&["shrink"], output.as_bytes()).ok();
    let hit = &hits(&s, "shard2345")[0];
    assert_eq!(hit["line"], 2345);
    assert_eq!(
        s.run(&["show", hit["id"].as_str().unwrap(), "--lines", "2345"]).ok(),
        "step 2345 of shard2345\n"
    );
}

#[test]
fn a_growing_log_is_indexed_once_and_a_deleted_one_is_dropped() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.user("the walrus comes first").shell("make", 2, "error: no rule for narwhal");
    for _ in 0..12 {
        log.shell("cat big", 0, &"padding ".repeat(12_000));
    }
    s.save(&log);
    assert_eq!(hits(&s, "narwhal")[0]["fix"], Value::Null);
    let path = s.save(log.edit("Makefile", "a:", "b:").shell("make", 0, "built"));
    assert_eq!(hits(&s, "no rule for narwhal")[0]["fix"]["steps"], 1);
    assert_eq!(hits(&s, "walrus").len(), 1);
    put(&path, s.session("aaaa1111").user("only a seal").text());
    assert_eq!((hits(&s, "walrus").len(), hits(&s, "seal").len()), (0, 1));
    fs::remove_file(path).unwrap();
    assert!(hits(&s, "seal").is_empty());
}

#[test]
fn secrets_our_own_text_and_other_projects_stay_out() {
    let s = Sandbox::with_git();
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let mut log = s.session("aaaa1111");
    log.user("[derot] restored: okapi").shell("derot recall okapi", 0, "okapi was here");
    log.shell("printenv", 0, &format!("GITHUB_TOKEN={token}\n[derot] mind the okapi"));
    s.save(&log);
    let other =
        derot_agents::Transcript::new("bbbb2222", "/elsewhere").user("okapi").text().to_owned();
    put(&s.home.join(".claude/projects/-elsewhere/bbbb2222.jsonl"), other);
    assert!(hits(&s, "okapi").is_empty());
    has(&s.run(&["recall", "GITHUB_TOKEN"]).ok(), &["[masked]"]);
    assert!(
        index_holds(&s, "printenv") && !index_holds(&s, &token[4..]) && !index_holds(&s, "okapi")
    );
}

#[test]
fn a_forgotten_session_leaves_no_word_and_does_not_come_back() {
    let s = Sandbox::with_git();
    let path = s.save(s.session("aaaa1111").user("the quetzal plan"));
    s.save(s.session("bbbb2222").user("the other plan"));
    assert_eq!(hits(&s, "plan").len(), 2);
    s.run(&["recall", "--forget", "aaaa"]).ok();
    assert!(path.exists() && !index_holds(&s, "quetzal"));
    fs::write(index(&s), "no database, and long enough to be read as the header of one".repeat(9))
        .unwrap();
    assert_eq!(hits(&s, "plan").len(), 1);
    has(&s.run(&["recall", "--forget", "cccc"]).refused(), &["cccc"]);
}

#[test]
fn any_text_is_a_query_and_the_budget_holds() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    for n in 0..20 {
        log.user(&format!("NEAR(a b) AND \"größe\" 日本語 --force {n} {}", "word ".repeat(60)));
    }
    s.save(&log);
    for query in
        ["", "\"", "*", "a:b", "(", "^", "\u{1b}[31m", "-", "½ ⅷ \u{345}", &"x y ".repeat(9_000)]
    {
        hits(&s, query);
    }
    for query in ["NEAR(a b)", "AND", "\"Größe", "日本語", "--force"] {
        assert_eq!(hits(&s, query).len(), 5, "{query}");
    }
    let text = s.run(&["recall", "word", "--limit", "20", "--budget", "300"]).ok();
    assert!((300..=1_200).contains(&text.len()), "{text}");
}

#[test]
fn work_on_a_line_that_mentions_derot_is_kept() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    let shrunk = "[derot] It failed.\nFAILED t.py::test_a - assert ibex\n[derot] Shown: 1 of 900 lines. okapi";
    log.shell("derot shrink -- pytest", 1, shrunk).shell("make 2>&1 | derot shrink", 0, "lemur");
    log.shell("git commit -m 'Set up (derot init); derot works'", 1, "error: tapir");
    let hit = "0123456789ab  prompt · claude bbbb2222\n  okapi\n";
    log.shell("derot recall x; make", 2, &format!("{hit}error: gecko"));
    log.shell("./app", 0, "<b>a</b>[derot] is a tool\n[derot] okapi\n- okapi\n\nheron");
    s.save(log.edit("a.py", "a", "b").shell("pytest", 0, "3 passed in 0.1s"));
    assert_indexed(&s, &["ibex", "lemur", "tapir", "gecko", "heron"], "okapi");
    assert_eq!(hits(&s, "assert ibex")[0]["fix"]["gone_in"], "`pytest`");
}

#[test]
fn a_pasted_brief_and_derot_behind_wrappers_stay_out() {
    let s = Sandbox::with_git();
    s.write("handoff.md", "## Goal\n- Feed the okapi\n");
    let brief = s.run(&["resume"]).ok();
    let cut_short = brief.split("Before you build").next().unwrap();
    has(cut_short, &["okapi"]);
    fs::remove_file(s.project.join("handoff.md")).unwrap();
    let mut log = s.session("aaaa1111");
    log.user(&format!("Mind the ibex.\n{brief}")).user(&format!("{brief}\nMind the lemur."));
    log.user(&format!("{cut_short}Mind the tapir."));
    for line in [
        "timeout 20 derot recall x",
        "npx derot show 0123 | head",
        "bash -lc 'derot recall x'",
        "cat .derot/local/handoff.md",
        "cd .derot/local && tail handoff.md",
        "grep -rh x .derot/local",
    ] {
        log.shell(line, 0, "okapi");
    }
    s.save(&log);
    assert_indexed(&s, &["ibex", "lemur", "tapir"], "okapi");
}

#[test]
fn the_content_of_secrets_files_stays_out_however_it_was_seen() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.read(".env", "HOST=okapi").read("infra/prod.tfvars", "host = okapi");
    log.write("secrets.yaml", "host: okapi").edit(".env.local", "A=1", "A=okapi");
    log.shell("cd infra && head prod.tfvars", 0, "host = okapi");
    log.shell("node a.js", 1, "Error: no host").shell(
        "echo HOST=okapi >> .env && node a.js",
        0,
        "",
    );
    log.shell("grep -rn HOST .", 0, "./.env:1:HOST=okapi\n./a.js:3:HOST + ibex");
    log.shell(
        "git diff",
        0,
        "diff --git a/.env b/.env\n+A=okapi\ndiff --git a/a.js b/a.js\n+lemur",
    );
    s.save(log.read(".env.example", "HOST=tapir"));
    assert_indexed(&s, &["ibex", "lemur", "tapir"], "okapi");
}

#[test]
fn a_fix_belongs_to_its_own_error() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    let both =
        format!("FAILED t.py::test_tax - assert 1 == 2\n{}", fail("test_total", "assert 7 == 8"));
    log.shell("pytest", 1, &both.replace("1 failed", "2 failed")).edit("tax.py", "a", "b");
    log.shell("pytest", 1, &fail("test_total", "assert 7 == 8"));
    log.shell("node app.js", 1, "Error: Cannot find module 'pad'");
    s.save(log.shell("npm install pad && node app.js", 0, "ok"));
    assert_eq!(hits(&s, "assert 1 == 2")[0]["fix"]["steps"], 1);
    assert!(hits(&s, "assert 7 == 8").iter().all(|hit| hit["fix"].is_null()));
    assert_eq!(hits(&s, "test_total assert 5 == 6")[0]["partial"], true);
    has(&s.run(&["recall", "Cannot find module"]).ok(), &["ran `npm install pad && node app.js`"]);
}

#[test]
fn a_decision_is_found_among_many_matches_and_its_old_copy_is_marked() {
    let s = Sandbox::with_git();
    s.run(&["note", "decision", "Keep the carts of guests and members alike in Redis"]).ok();
    s.write("progress.md", "# Progress\n\n## Walrus migration\n\n- Moved 3 tables\n");
    assert_eq!(hits(&s, "walrus")[0]["text"], "Moved 3 tables");
    let mut log = s.session("aaaa1111");
    log.read("STATE.md", &s.read("STATE.md"));
    for n in 0..1_600 {
        log.reply(&format!("carts {n}"));
    }
    s.save(&log);
    assert_eq!(hits(&s, "carts")[0]["kind"], "decision");
    s.run(&["note", "decision", "Use Postgres", "--supersedes", "Redis"]).ok();
    let kinds: Vec<_> = hits(&s, "members alike").iter().map(|hit| hit["kind"].clone()).collect();
    assert_eq!(kinds, ["superseded", "superseded"]);
}

#[test]
fn worktrees_share_their_history() {
    let mut s = Sandbox::with_git();
    let other = s.project.with_file_name("shop-b");
    s.git(&["worktree", "add", "-q", other.to_str().unwrap()]);
    s.save(s.session("aaaa1111").user("the ibex plan"));
    assert_eq!(hits(&s, "plan").len(), 1);
    s.project = other;
    s.save(s.session("bbbb2222").user("the lemur plan"));
    assert_eq!(hits(&s, "plan").len(), 2);
    assert_eq!(fs::read_dir(index(&s).parent().unwrap()).unwrap().count(), 1);
}
