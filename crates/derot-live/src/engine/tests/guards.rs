use derot_session::guard::Guard;

use super::*;
use crate::world::FileStamp;

fn guarded() -> Chat {
    let mut chat = Chat::new();
    let guard = Guard {
        reason: "Never edit db/.".into(),
        deny_write: vec!["db/**".into()],
        ..Guard::default()
    };
    chat.policy.guards.push(guard);
    write(&mut chat, "db/schema.sql", 1, 1);
    chat
}

fn write(chat: &mut Chat, path: &str, written: u64, content: u64) {
    chat.files.by_path.insert(path.into(), FileStamp { written, content: Some(content) });
}

/// The answer after a command during which `change` happened.
fn around(chat: &mut Chat, command: &str, change: impl FnOnce(&mut Chat)) -> Answer {
    assert_eq!(chat.before(shell(command)).answer, Answer::default());
    change(chat);
    let answer = chat.call(shell(command), 0, "").answer;
    assert!(chat.snapshots.is_empty());
    answer
}

#[test]
fn a_call_is_judged_without_the_memory_or_the_log() {
    let mut chat = guarded();
    chat.is_busy = true;
    let denied = chat.before(shell("rm db/schema.sql"));
    has(&denied.answer.refusal, "Never edit db/.");
    assert_eq!(denied.effects, []);
    silent(&chat.before(shell("cat db/schema.sql")), "guards", "none forbids");
    assert_eq!(chat.reads.get(), 0);
}

#[test]
fn a_required_check_is_looked_up_only_in_a_fully_read_log() {
    let mut chat = Chat::new();
    chat.policy.guards.push(Guard {
        before: vec!["git push".into()],
        require: Some("pytest".into()),
        ..Guard::default()
    });
    chat.edit("cart.py", 0, 1);
    has(&chat.before(shell("git push")).answer.refusal, "`pytest`");
    chat.session.whole = false;
    silent(&chat.before(shell("git push")), "guards", "cannot be checked");
    chat.session.whole = true;
    chat.call(shell("pytest"), 0, PASS);
    assert_eq!(chat.before(shell("git push")).answer.refusal, None);
}

#[test]
fn a_protected_file_that_a_script_changes_adds_or_removes_is_reported() {
    let changes: [(&str, Mutation); 3] = [
        ("db/schema.sql", |chat| write(chat, "db/schema.sql", 2, 2)),
        ("db/new.sql", |chat| write(chat, "db/new.sql", 2, 2)),
        ("db/schema.sql", |chat| chat.files.by_path.clear()),
    ];
    for (path, change) in changes {
        let mut chat = guarded();
        // It must not depend on the session's lock.
        chat.is_busy = true;
        let answer = around(&mut chat, "python migrate.py", change);
        has(&answer.context, path);
        has(&answer.context, "Never edit db/.");
        has(&answer.user, &format!("`{path}` changed while `python migrate.py` ran"));
    }
}

#[test]
fn a_new_branch_is_no_excuse_unless_it_starts_elsewhere() {
    let change = |chat: &mut Chat| write(chat, "db/schema.sql", 2, 2);
    has(&around(&mut guarded(), "git checkout -b q && ./gen", change).user, "changed");
    assert_eq!(around(&mut guarded(), "git checkout -b q origin/q && ./gen", change).user, None);
}

#[test]
fn the_same_command_is_reported_once() {
    let mut chat = guarded();
    has(&around(&mut chat, "make", |chat| write(chat, "db/schema.sql", 2, 2)).user, "changed");
    assert_eq!(around(&mut chat, "make", |chat| write(chat, "db/schema.sql", 3, 3)).user, None);
    has(&around(&mut chat, "./other", |chat| write(chat, "db/schema.sql", 4, 4)).user, "changed");
}

#[test]
fn harmless_changes_are_not_reported() {
    let cases: [(&str, Mutation); 5] = [
        ("make", |chat| write(chat, "db/schema.sql", 2, 1)),
        ("pytest", |chat| write(chat, "db/__pycache__/a.pyc", 2, 2)),
        ("git pull", |chat| write(chat, "db/schema.sql", 2, 2)),
        ("sleep 60; ls db", |chat| write(chat, "db/schema.sql", 2, 2)),
        ("make", |chat| chat.files = Files { is_partial: true, ..Files::default() }),
    ];
    for (command, change) in cases {
        assert_eq!(around(&mut guarded(), command, change), Answer::default(), "{command}");
    }
    let mut chat = guarded();
    around(&mut chat, "make", |_| {});
    // The user's own edit, between two commands.
    write(&mut chat, "db/schema.sql", 2, 2);
    assert_eq!(around(&mut chat, "make", |_| {}), Answer::default());
}

#[test]
fn a_snapshot_that_cannot_be_kept_ends_the_hook_although_the_files_keep_changing() {
    let mut chat = guarded();
    chat.churn = 1;
    chat.fails = |_| true;
    silent(&chat.before(shell("make")), "guards", "none forbids");
}
