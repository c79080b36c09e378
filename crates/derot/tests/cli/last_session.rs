//! Which session `resume`, `handoff` and the start hint take when none is named.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use derot_agents::Transcript;
use serde_json::json;

use crate::hooks::Chat;
use crate::sandbox::{PASS, Sandbox, fail, has, lacks, put, section};

const GOAL: &str = "Fix the total.";
const PIN: &str = "Keep prices in cents.";
const ERROR: &str = "assert 4 == 3";

type Script = fn(&mut Transcript) -> &mut Transcript;

fn ago(minutes: u64) -> SystemTime {
    SystemTime::now() - Duration::from_secs(60 * minutes)
}

fn touch(path: &Path, minutes_ago: u64) {
    std::fs::File::options()
        .append(true)
        .open(path)
        .unwrap()
        .set_modified(ago(minutes_ago))
        .unwrap();
}

/// Saves a session that took place so many minutes ago.
fn play(sandbox: &Sandbox, id: &str, minutes_ago: u64, script: Script) -> Transcript {
    let mut log = sandbox.session(id);
    log.time = ago(minutes_ago).duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
    log.pace = 1;
    touch(&sandbox.save(script(&mut log)), minutes_ago);
    log
}

fn work(log: &mut Transcript) -> &mut Transcript {
    log.user(&format!("{GOAL}\npin: {PIN}")).edit("cart.py", "a", "b");
    log.shell("pytest", 1, &fail("test_total", ERROR))
}

fn other_work(log: &mut Transcript) -> &mut Transcript {
    log.user("Add the tax.").edit("tax.py", "a", "b")
}

fn question(log: &mut Transcript) -> &mut Transcript {
    log.user("What time is it?").reply("Noon.")
}

fn look(log: &mut Transcript, files: usize) -> &mut Transcript {
    (0..files).fold(log, |log, n| log.read(&format!("{n}.py"), "x = 1"))
}

fn ask_for_brief(log: &mut Transcript) -> &mut Transcript {
    let call = json!({"type": "tool_use", "id": "asking", "name": "Bash",
        "input": {"command": "derot resume"}});
    log.record(json!({"type": "assistant", "message": {"id": "asks", "content": [call]}}))
}

fn call_from(sandbox: &mut Sandbox, id: &str) {
    sandbox.vars = vec![("CLAUDE_CODE_SESSION_ID", id.to_owned())];
}

#[track_caller]
fn gives_the_work(sandbox: &Sandbox, args: &[&str]) {
    let brief = sandbox.run(args).ok();
    has(section(&brief, "Goal"), &[GOAL]);
    has(section(&brief, "Rules"), &[PIN]);
    has(&brief, &[ERROR]);
}

#[test]
fn a_fresh_caller_gets_the_session_before_it() {
    let callers: [Script; 5] = [
        |log| log.user("<command-name>/clear</command-name>"),
        |log| log.user("Continue."),
        |log| ask_for_brief(log.user("Pick up where we left off.")),
        |log| ask_for_brief(look(log.user("Where were we?\npin: Use tabs."), 12)),
        |log| log.user("Go on with the cart.").shell("pytest", 1, &fail("test_tax", "no tax")),
    ];
    for caller in callers {
        let mut sandbox = Sandbox::new();
        play(&sandbox, "old", 30, other_work);
        play(&sandbox, "work", 20, work);
        play(&sandbox, "new", 0, caller);
        call_from(&mut sandbox, "new");
        gives_the_work(&sandbox, &["resume"]);
    }
}

#[test]
fn trivial_sessions_hide_nothing_however_many_there_are() {
    let trivial: [Script; 7] = [
        question,
        |log| log.user("Hello").reply("Hello.").user("Which model are you?").reply("Some."),
        |log| look(log.user("What does the cart do?"), 4).reply("It adds."),
        |log| log.user("Do the docs build?").shell("pytest docs", 0, PASS),
        |log| log.user("Try a snippet.").write("/tmp/try.py", "print(1)"),
        |log| log.user("[derot] Review a change.").shell("pytest", 1, &fail("test_tax", "no tax")),
        |log| {
            log.user("Carry on with the cart.").shell("derot resume", 0, "derot brief: notes");
            log.shell("pytest", 1, &fail("test_tax", "no tax"))
        },
    ];
    let sandbox = Sandbox::new();
    play(&sandbox, "work", 20, work);
    for (n, script) in trivial.into_iter().enumerate() {
        play(&sandbox, &format!("aside{n}"), 19 - n as u64, script);
        gives_the_work(&sandbox, &["resume"]);
    }
    gives_the_work(&sandbox, &["handoff", "--stdout"]);
    has(&sandbox.run(&["resume"]).err, &["from claude work", "little work: claude aside6"]);
    for command in [&["resume", "aside0"][..], &["handoff", "aside0", "--stdout"]] {
        has(section(&sandbox.run(command).ok(), "Goal"), &["What time is it?"]);
    }
}

#[test]
fn work_need_not_be_an_edit() {
    let kinds: [Script; 5] = [
        |log| look(log.user("Find the leak."), 12),
        |log| log.user("Find the leak.").shell("pytest", 1, &fail("test_leak", "grew")),
        |log| look(log.user("Find the leak.\npin: Use tabs."), 1),
        |log| (0..4).fold(log.user("Find the leak."), |log, _| question(log)),
        |log| log.user("Find the leak.").shell("git commit -am Fix", 0, "[main 1a2b3c4] Fix"),
    ];
    for kind in kinds {
        let sandbox = Sandbox::new();
        play(&sandbox, "old", 30, work);
        play(&sandbox, "later", 20, kind);
        has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Find the leak."]);
    }
}

#[test]
fn a_subagent_s_edits_are_its_parent_s_work() {
    let sandbox = Sandbox::new();
    play(&sandbox, "old", 30, work);
    let parent = play(&sandbox, "parent", 20, |log| {
        log.user("Delegate the tax.").tool("Agent", json!({"prompt": "Tax"}), Ok("Done."))
    });
    let path = sandbox.save(&parent).with_extension("").join("subagents/agent-a1.jsonl");
    put(&path, other_work(&mut sandbox.session("parent")).text());
    has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Delegate the tax."]);
}

#[test]
fn work_is_found_behind_a_large_paste_and_a_large_paste_is_no_work() {
    let sandbox = Sandbox::new();
    play(&sandbox, "old", 30, other_work);
    play(&sandbox, "work", 20, |log| work(log.read("big.txt", &"word ".repeat(300_000))));
    play(&sandbox, "aside", 10, |log| question(log).read("big.txt", &"word ".repeat(300_000)));
    gives_the_work(&sandbox, &["resume"]);
}

#[test]
fn closing_an_idle_session_does_not_make_it_the_last() {
    let sandbox = Sandbox::new();
    let idle = play(&sandbox, "idle", 300, other_work);
    play(&sandbox, "work", 20, work);
    sandbox.save(&idle);
    gives_the_work(&sandbox, &["resume"]);
}

#[test]
fn a_caller_is_resumed_only_once_it_has_done_work() {
    let mut sandbox = Sandbox::new();
    call_from(&mut sandbox, "new");
    play(&sandbox, "new", 0, |log| ask_for_brief(log.user("Where were we?")));
    has(&sandbox.run(&["resume"]).refused(), &["nothing to resume", "no earlier session"]);
    play(&sandbox, "small", 30, |log| look(log.user("Explain the tax."), 2));
    play(&sandbox, "aside", 20, question);
    has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Explain the tax."]);
    play(&sandbox, "old", 10, other_work);
    play(&sandbox, "new", 0, work);
    gives_the_work(&sandbox, &["resume"]);
}

#[test]
fn a_handoff_is_of_the_caller_unless_it_has_nothing_to_hand_off() {
    let mut sandbox = Sandbox::new();
    call_from(&mut sandbox, "new");
    play(&sandbox, "work", 20, work);
    play(&sandbox, "new", 0, |log| look(log.user("Write a handoff."), 2));
    gives_the_work(&sandbox, &["handoff", "--stdout"]);
    has(&sandbox.run(&["handoff"]).err, &["from claude work", "little work: claude new"]);
    play(&sandbox, "new", 0, |log| log.user("We take Redis.").reply("Good.").user("Hand off."));
    has(&sandbox.run(&["handoff", "--stdout"]).ok(), &["We take Redis."]);
}

#[test]
fn a_saved_note_gives_way_to_later_work_without_hooks_too() {
    let sandbox = Sandbox::new();
    play(&sandbox, "first", 60, other_work);
    sandbox.run(&["handoff"]).ok();
    touch(&sandbox.project.join(".derot/local/handoff.md"), 50);
    play(&sandbox, "aside", 30, question);
    let run = sandbox.run(&["resume"]);
    assert_eq!(run.err, "");
    has(section(&run.ok(), "Goal"), &["Add the tax."]);

    // This one began before the note, so the user chose between the two.
    touch(&sandbox.save(&play(&sandbox, "beside", 70, work)), 25);
    let run = sandbox.run(&["resume"]);
    has(&run.err, &["`derot resume beside`"]);
    has(section(&run.ok(), "Goal"), &["Add the tax."]);

    play(&sandbox, "work", 20, work);
    gives_the_work(&sandbox, &["resume"]);
    has(&Chat::new(&sandbox, "new").start("startup").context, &["claude session work"]);
    play(&sandbox, "first", 10, other_work);
    has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Add the tax."]);
}

#[test]
fn after_a_clear_the_hint_and_resume_keep_to_that_terminal() {
    let mut sandbox = Sandbox::new();
    let mut old = Chat::new(&sandbox, "work");
    work(&mut old);
    old.end("clear");
    let mut aside = Chat::new(&sandbox, "aside");
    aside.start("clear");
    question(&mut aside);
    aside.end("clear");
    play(&sandbox, "elsewhere", 0, other_work);
    let mut new = Chat::new(&sandbox, "new");
    has(&new.start("clear").context, &["claude session work", "`derot resume work`"]);
    sandbox.save(ask_for_brief(new.user("Carry on.")));
    call_from(&mut sandbox, "new");
    gives_the_work(&sandbox, &["resume"]);
    gives_the_work(&sandbox, &["resume", "work"]);
}

#[test]
fn the_hint_names_work_of_the_last_day_that_no_hook_saw() {
    let sandbox = Sandbox::new();
    let start = |id| Chat::new(&sandbox, id).start("startup").context;
    play(&sandbox, "aside", 5, question);
    play(&sandbox, "old", 25 * 60, other_work);
    lacks(&start("a"), &["resume"]);
    play(&sandbox, "work", 20, work);
    has(&start("b"), &["claude session work, 20 min old", "`derot resume work`"]);
}

#[test]
fn a_trivial_session_does_not_hide_one_whose_log_is_gone() {
    let sandbox = Sandbox::new();
    let (mut old, mut aside) = (Chat::new(&sandbox, "work"), Chat::new(&sandbox, "aside"));
    work(&mut old);
    old.end("other");
    std::fs::remove_file(sandbox.save(&old)).unwrap();
    question(&mut aside);
    aside.end("other");
    gives_the_work(&sandbox, &["resume"]);
    let hint = Chat::new(&sandbox, "new").start("startup").context;
    has(&hint, &["claude session work", "`derot resume`"]);
}

#[test]
fn a_brief_that_the_agent_fetches_to_carry_on_passes_on_the_goal_and_pins() {
    for (prompt, command, is_carried) in [
        ("Continue.", "derot resume", true),
        ("Pick up where we left off.", "cd . && derot resume work 2>&1", true),
        ("Add the tax.", "derot resume", false),
        ("Continue.", "cat brief.txt; derot resume", false),
    ] {
        let sandbox = Sandbox::new();
        put(&sandbox.home.join(".config/derot/config.toml"), "[hooks]\ncarry_on = false\n");
        let mut old = Chat::new(&sandbox, "work");
        work(&mut old);
        old.end("clear");
        let fetched = sandbox.run(&["resume"]);
        let mut new = Chat::new(&sandbox, "new");
        new.prompt(prompt);
        new.run(command, 0, &(fetched.err + &fetched.out));
        new.change("tax.py", "a = 1", "a = 2");
        let restored = new.compact("Work.").context;
        assert_eq!(restored.contains(&format!("\n- {PIN}")), is_carried, "{command}: {restored}");
        let brief = sandbox.run(&["resume"]).ok();
        has(&brief, &["session new of claude"]);
        for text in [GOAL, PIN] {
            assert_eq!(brief.contains(text), is_carried, "{prompt} {command}: {brief}");
        }
    }
}

#[test]
fn another_agent_s_session_is_named_and_resumed() {
    let mut sandbox = Sandbox::new();
    let rollout = |id: &str, minutes_ago, prompt: &str, calls| {
        let said = json!({"type": "message", "role": "user",
            "content": [{"type": "input_text", "text": prompt}]});
        let mut records = vec![
            json!({"type": "session_meta", "payload": {"id": id, "cwd": sandbox.project}}),
            json!({"type": "response_item", "payload": said}),
            json!({"type": "event_msg", "payload": {"type": "user_message", "message": prompt}}),
        ];
        for n in 0..calls {
            let call = json!({"type": "function_call", "name": "exec_command",
                "call_id": format!("c{n}"), "arguments": r#"{"cmd": "ls"}"#});
            let result =
                json!({"type": "function_call_output", "call_id": format!("c{n}"), "output": "a"});
            records
                .extend([call, result].map(|it| json!({"type": "response_item", "payload": it})));
        }
        let path = sandbox.home.join(format!(".codex/sessions/2026/01/01/rollout-{id}.jsonl"));
        put(&path, records.iter().map(|record| format!("{record}\n")).collect::<String>());
        touch(&path, minutes_ago);
    };
    rollout("stale", 25 * 60, "Find the typo.", 12);
    lacks(&Chat::new(&sandbox, "a").start("startup").context, &["resume"]);
    rollout("survey", 20, "Find the leak.", 12);
    rollout("new", 0, "Where were we?", 12);
    // With no id in the environment, the caller is that agent's newest session.
    for var in [("CODEX_THREAD_ID", "new"), ("CODEX_SANDBOX", "seatbelt")] {
        sandbox.vars = vec![(var.0, var.1.to_owned())];
        has(section(&sandbox.run(&["resume"]).ok(), "Goal"), &["Find the leak."]);
    }
    sandbox.vars.clear();
    has(&Chat::new(&sandbox, "b").start("startup").context, &["codex session new"]);
}
