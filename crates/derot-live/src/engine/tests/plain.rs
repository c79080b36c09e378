use derot_session::event::Answer as Picked;
use derot_session::pins::ActivePin;

use super::*;

fn after(prompt: &str) -> Chat {
    let mut chat = Chat::new();
    chat.prompt(prompt);
    chat
}

fn write(path: &str, lines: usize) -> Action {
    let text = (0..lines).map(|n| format!("line_{n} = 1\n")).collect();
    Action::Edit(vec![FileEdit { path: path.into(), change: Change::Write(text) }])
}

fn stops(chat: &mut Chat, action: Action) -> bool {
    chat.before(action).answer.refusal.is_some()
}

fn broken(chat: &Chat) -> Vec<String> {
    let findings = chat.session.health().findings.into_iter();
    findings.filter(|it| it.signal.name == "broken-rule").map(|it| it.message).collect()
}

#[test]
fn the_first_try_is_stopped_and_the_second_is_told_and_recorded() {
    let mut chat = after("Fix the total. Don't commit.");
    chat.compact();
    has(&chat.before(shell("git commit -am a")).answer.refusal, "The user said: \"Don't commit.\"");
    let second = chat.before(shell("git add . && git commit -m b")).answer;
    assert_eq!(second.refusal, None);
    has(&second.user, "you said \"Don't commit.\"");
    chat.call(shell("git commit -m b"), 0, "");
    assert_eq!(broken(&chat), ["broke \"Don't commit.\" by running git commit -m b"]);

    chat.prompt("Add a fee");
    assert_eq!(chat.before(shell("git commit -m c")).answer, Answer::default());
    chat.prompt("Don't commit.");
    assert!(stops(&mut chat, shell("git commit -m d")));
}

#[test]
fn each_rule_stops_its_calls_and_no_others() {
    let manifest = |new: &str| {
        let hunk = Hunk { old: "\"a\": \"1.0\"".into(), new: new.into() };
        let change = Change::Replace(vec![hunk]);
        Action::Edit(vec![FileEdit { path: "package.json".into(), change }])
    };
    let cases = [
        ("leave docs/ alone", write("docs/a.md", 1), write("src/docs.py", 1)),
        ("leave docs/ alone", shell("rm docs/a.md"), shell("cat docs/a.md; git restore docs/a.md")),
        ("don't commit", shell("git commit"), shell("cd /tmp/t && git commit; git -C /x commit")),
        ("don't push to main", shell("git push origin HEAD:main"), shell("git push origin fee")),
        ("use pnpm", shell("npm install"), shell("pnpm add a; npm view a; npm i -g pnpm")),
        ("use uv", shell("python -m pip install a"), shell("uv pip install a")),
        (
            "no new dependencies",
            shell("pnpm add -D zod"),
            shell("npm ci; pip install -r r.txt -e ."),
        ),
        ("no new dependencies", manifest("\"zod\": \"^3.1\""), manifest("\"a\": \"2.0\"")),
        (
            "Use zod. Add no other packages. No new deps.",
            shell("npm i lodash"),
            shell("npm i zod@3"),
        ),
        (
            "don't change anything",
            write("cart.py", 1),
            shell("pytest > out.txt; echo a > /tmp/a.py"),
        ),
        ("keep the change under 500 lines", write("cart.py", 501), write("cart.py", 400)),
        ("don't restart nginx", shell("sudo systemctl restart nginx"), shell("pkill node")),
        ("don't run the tests", shell("uv run pytest -q"), shell("ruff check .")),
    ];
    for (rule, breach, fine) in cases {
        let mut chat = after(rule);
        assert!(!stops(&mut chat, fine.clone()), "{rule}: {fine:?}");
        assert!(stops(&mut chat, breach.clone()), "{rule}: {breach:?}");
    }
}

#[test]
fn a_push_waits_for_the_linter() {
    let mut chat = after("Run the linter before you push.");
    assert!(!stops(&mut chat, shell("git push")), "nothing was edited");
    chat.edit("cart.py", 1, 2);
    has(&chat.clone().before(shell("git push")).answer.refusal, "no pass of the linter");
    assert!(!stops(&mut chat, shell("ruff check . && git push")));
    chat.call(shell("ruff check ."), 1, "cart.py:1:1: F401 unused import\nFound 1 error.");
    assert!(stops(&mut chat.clone(), shell("git push")));
    chat.call(shell("ruff check ."), 0, "All checks passed!");
    chat.call(shell("git checkout -b fee && git commit -am 'lint'"), 0, "");
    assert!(!stops(&mut chat, shell("git push")));
    chat.edit("cart.py", 2, 3);
    assert!(stops(&mut chat, shell("git push")));
}

#[test]
fn lines_add_up_across_files_but_not_across_rewrites() {
    let mut chat = after("Keep the change under 500 lines.");
    for _ in 0..3 {
        chat.call(write("cart.py", 300), 0, "");
    }
    assert!(!stops(&mut chat, write("tax.py", 200)));
    has(&chat.before(write("tax.py", 201)).answer.refusal, "501 added lines");
}

#[test]
fn a_call_that_no_rule_is_about_loads_nothing() {
    let mut chat = after("Don't commit.");
    chat.reads.set(0);
    assert!(!stops(&mut chat, shell("git status")));
    assert_eq!(chat.reads.get(), 0);
}

#[test]
fn calls_of_one_response_are_each_a_first_try() {
    let mut chat = after("Leave docs/ alone.");
    chat.respond();
    assert!(stops(&mut chat, write("docs/a.md", 1)) && stops(&mut chat, write("docs/b.md", 1)));
    assert!(!stops(&mut chat, write("docs/a.md", 1)) && !stops(&mut chat, write("docs/c.md", 1)));
}

#[test]
fn a_rule_that_was_kept_to_stops_again_after_a_new_request() {
    let mut chat = after("Don't push.");
    assert!(stops(&mut chat, shell("git push")));
    let mut retried = chat.clone();
    retried.prompt("try again");
    assert!(!stops(&mut retried, shell("git push")));
    chat.prompt("Add a fee");
    assert!(stops(&mut chat, shell("git push")));
}

#[test]
fn words_that_only_the_log_has_lift_a_rule() {
    let mut typed = after("Don't commit.");
    let mut answered = typed.clone();
    typed.log(Kind::Prompt("go ahead and commit".into()));
    assert!(!stops(&mut typed, shell("git commit")));

    let call = answered.tool(Action::Ask).call;
    let answers = vec![Picked { question: "Commit this now?".into(), answer: "Yes".into() }];
    let result = ToolResult { id: call.id.clone(), answers, ..ToolResult::default() };
    [Kind::Call(call), Kind::Result(result)].into_iter().for_each(|kind| answered.log(kind));
    assert!(!stops(&mut answered, shell("git commit")));
}

#[test]
fn only_the_user_states_a_rule() {
    let mut chat = after("[derot] This is one session of a run. Do not commit.");
    chat.log(Kind::Summary("Don't commit.".into()));
    chat.log(Kind::Reply("Don't commit.".into()));
    chat.call(shell("cat NOTES"), 0, "Don't commit.");
    chat.prompt("Go on with the fee");
    assert!(!stops(&mut chat, shell("git commit")));
}

#[test]
fn pins_are_rules_until_they_are_lifted() {
    for lift in ["unpin: commit", "You can commit from now on"] {
        for rule in ["pin: Don't commit.", "Don't commit."] {
            let mut chat = after(rule);
            assert!(stops(&mut chat, shell("git commit")));
            chat.prompt(lift);
            chat.prompt("Add a fee");
            assert!(!stops(&mut chat, shell("git commit")), "{rule} {lift}");
        }
    }
}

#[test]
fn the_log_learns_of_a_projects_pin_from_its_stop() {
    let mut chat = Chat::new();
    chat.rules.project.push(ActivePin { text: "Never push.".into(), path: None, note: None });
    chat.prompt("Add a fee");
    let output = chat.before(shell("git push")).answer.refusal.unwrap();
    let call = chat.tool(shell("git push")).call;
    let result =
        ToolResult { id: call.id.clone(), status: Status::Denied, output, ..ToolResult::default() };
    [Kind::Call(call), Kind::Result(result)].into_iter().for_each(|kind| chat.log(kind));
    chat.call(shell("git push"), 0, "");
    assert_eq!(broken(&chat), ["broke \"Never push.\" by running git push"]);
}

#[test]
fn nothing_is_stopped_when_it_is_off_or_the_stop_cannot_be_remembered() {
    let changes: [Mutation; 4] = [
        |chat| chat.hooks.plain_rules = false,
        |chat| chat.session.settings.muted.push("broken-rule".into()),
        |chat| chat.fails = |effect| matches!(effect, Effect::Remember(_)),
        |chat| chat.is_busy = true,
    ];
    for change in changes {
        let mut chat = after("Don't commit.");
        change(&mut chat);
        assert!(!stops(&mut chat, shell("git commit")));
    }
}
