//! What a run finds after a kill.

use super::{BUILD, until};
use crate::sandbox::{Sandbox, has, lacks};

/// A run that was killed after its agent had made `half.txt`.
fn killed() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    let mut run = sandbox.start_work("echo half > half.txt; echo $$ > ~/pid; sleep 600", &[]);
    until(|| sandbox.in_home("pid").ends_with('\n'));
    let beat = sandbox.project.join(record("heartbeat"));
    let time = derot_store::project::changed;
    until(|| time(&beat) > time(&sandbox.home.join("pid")));
    run.kill().unwrap();
    run.wait().unwrap();
    sandbox
}

fn record(name: &str) -> String {
    format!(".git/derot/{:08x}/{name}", derot_text::hash::of("") as u32)
}

#[test]
fn a_file_that_the_user_made_since_is_neither_committed_nor_lost() {
    let commit = "git add -A; git -c user.name=x -c user.email=x@example.com commit -qm All";
    for script in [
        BUILD.to_owned(),
        format!("{BUILD}; {commit}"),
        format!("[ $N = 2 ] && echo wrong > a.txt && exit; {BUILD}"),
        format!("rm -r mine; {BUILD}"),
        format!("echo more >> mine/plans.txt; {BUILD}"),
    ] {
        let sandbox = killed();
        sandbox.write("mine/plans.txt", "my plans\n");
        let run = sandbox.work(&script, &[]);
        has(&run.err, &["may be yours", "mine/plans.txt"]);
        has(&sandbox.prompt(2), &["will not be committed", "mine/plans.txt"]);
        let history = sandbox.git(&["log", "--all", "-m", "-p"]);
        has(&history, &["+half"]);
        lacks(&history, &["my plans", "plans.txt"]);
        assert_eq!(
            (run.code, sandbox.read("mine/plans.txt")),
            (0, "my plans\n".into()),
            "{script}"
        );
        assert_eq!(sandbox.dirt(), "?? mine/");
    }
}

#[test]
fn an_edit_to_a_tracked_file_waits_for_the_user() {
    let sandbox = killed();
    sandbox.write("cart.py", "total = 1\n");
    sandbox.write("new.txt", "new");
    for _ in 0..2 {
        has(&sandbox.work(BUILD, &[]).refused(), &["changes to cart.py", "--adopt"]);
    }
    sandbox.work(BUILD, &["--adopt"]).ok();
    assert_eq!(
        (sandbox.git(&["show", "HEAD:cart.py"]), sandbox.dirt()),
        ("total = 1".into(), String::new())
    );
}

#[test]
fn a_half_written_file_of_derots_blocks_nothing() {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    for path in [".derot-a1B2c3", ".derot/.derot-Xy12Zq", ".derot-backup"] {
        sandbox.write(path, "half");
    }
    sandbox.work(BUILD, &[]).ok();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? .derot-backup");
    assert_eq!(sandbox.read(".derot/local/rescued/.derot-a1B2c3"), "half");
}

#[test]
fn nor_does_an_empty_or_torn_record() {
    for (name, content) in
        [("run.json", ""), ("litter.json", "\0\0\0"), ("tasks/a.json", "{\"vers")]
    {
        let sandbox = Sandbox::with_git();
        sandbox.add("a", &[]);
        sandbox.write(&record(name), content);
        assert_eq!(sandbox.statuses(), "a=todo");
        let run = sandbox.work(BUILD, &[]);
        has(&run.err, &[name, "was empty or cut short"]);
        assert_eq!((run.code, sandbox.statuses()), (0, "a=done".into()));
    }
}
