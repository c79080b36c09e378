//! `kill -9` at seeded points of a run. Nothing that was ever seen may be lost, and no finished task
//! may be taken again.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{BUILD, signal};
use crate::sandbox::{Sandbox, has};

const TASKS: [&str; 4] = ["a", "b", "c", "d"];
/// Builds in two steps, goes wrong at its first try at `b`, and tells on a task that is done already.
const AGENT: &str = r#"
git log main --format=%B | grep -qx "Derot-Task: $DEROT_TASK" && echo $DEROT_TASK >> ~/repeats
echo half > $DEROT_TASK.txt; mkdir -p parts; echo x > parts/$DEROT_TASK
[ $DEROT_TASK$DEROT_ATTEMPT = b1 ] && echo wrong > wrong.txt && exit
echo built > $DEROT_TASK.txt"#;

/// What has been seen to be there.
#[derive(Default)]
struct Seen {
    commits: String,
    progress: String,
    done: Vec<String>,
    saved: String,
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.commit("progress.md", "# Progress\n\nA line of the user's.\n", "Keep notes");
    sandbox.run(&["pin", "Never edit db/."]).ok();
    for id in TASKS {
        sandbox.add(id, if id == "d" { &["--after", "a,b"] } else { &[] });
    }
    sandbox
}

impl Seen {
    fn check(&mut self, sandbox: &Sandbox) {
        let done = sandbox.board().into_iter().filter(|task| task["status"] == "done");
        let now = Self {
            done: done.map(|task| task["id"].as_str().unwrap().to_owned()).collect(),
            commits: sandbox.git(&["log", "--reverse", "--format=%H", "main"]),
            progress: sandbox.read("progress.md"),
            saved: sandbox.git(&["for-each-ref", "refs/derot"]),
        };
        assert!(now.commits.starts_with(&self.commits), "a commit was lost");
        assert!(now.progress.starts_with(&self.progress), "a note was lost:\n{}", now.progress);
        assert!(self.done.iter().all(|id| now.done.contains(id)), "a finished task was lost");
        assert!(self.saved.lines().all(|saved| now.saved.contains(saved)), "an attempt was lost");
        for id in &now.done {
            let built = sandbox.command("git").args(["show", &format!("main:{id}.txt")]).output();
            assert!(
                built.unwrap().stdout == b"built\n",
                "{id} is done without its work:\n{}\n{}",
                sandbox.in_home("said"),
                sandbox.git(&["log", "--all", "--graph", "--stat", "--format=%h %d %s"])
            );
        }
        assert_eq!(sandbox.board().len(), TASKS.len());
        has(&sandbox.read("STATE.md"), &["Never edit db/."]);
        *self = now;
    }
}

/// Stops the process and all below it, and then kills them at once, as a power cut would.
fn kill_all(pid: u32) {
    let mut family = vec![pid.to_string()];
    for index in 0.. {
        let Some(pid) = family.get(index).cloned() else { break };
        signal("STOP", &pid);
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten()
        {
            let children =
                std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            family.extend(children.split_whitespace().map(str::to_owned));
        }
    }
    signal("KILL", &family.join(" "));
}

fn survive(kills: u32, mut seed: u64, flags: &[&str]) {
    let (timed, start) = (shop(), Instant::now());
    timed.work(AGENT, flags).ok();
    // Kills fall anywhere in a run, however fast this machine is.
    let length = start.elapsed().as_micros() as u64;
    let mut killed = 0;
    while killed < kills {
        let (sandbox, mut seen) = (shop(), Seen::default());
        let agent = sandbox.agent(AGENT);
        let args = [&["run", "--yes", "--agent-cmd", &agent], flags].concat();
        loop {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let said = sandbox.home.join("said");
            let said = std::fs::File::options().create(true).append(true).open(said).unwrap();
            let mut command = sandbox.derot(&args);
            let mut run = command
                .stdin(Stdio::null())
                .stdout(said.try_clone().unwrap())
                .stderr(said)
                .spawn()
                .unwrap();
            if killed < kills {
                std::thread::sleep(Duration::from_micros((seed >> 33) % (length / 2)));
                if seed >> 31 & 1 == 0 { kill_all(run.id()) } else { run.kill().unwrap() }
            }
            let code = run.wait().unwrap().code();
            seen.check(&sandbox);
            match code {
                None => killed += 1,
                Some(0) => break,
                Some(_) => panic!("seed {seed}: {}", sandbox.in_home("said")),
            }
        }
        assert_eq!(
            (seen.done.join(" "), sandbox.in_home("repeats")),
            (TASKS.join(" "), String::new())
        );
        for id in TASKS {
            assert_eq!(
                seen.progress.matches(&format!("Done: Build {id} ")).count(),
                1,
                "{}",
                seen.progress
            );
        }
        assert_eq!(sandbox.dirt(), "");
        sandbox.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn a_kill_between_the_sealed_copy_and_the_task_file_keeps_the_task_done() {
    let sandbox = Sandbox::with_git();
    sandbox.add("a", &[]);
    let record = format!(".git/derot/{:08x}/run.json", derot_text::hash::of("") as u32);
    let hook =
        format!("#!/bin/sh\nrm $0; kill -9 $(grep -o 'pid.:[0-9]*' {record} | cut -d: -f2)\n");
    sandbox.write(".git/hooks/post-commit", hook);
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(sandbox.project.join(".git/hooks/post-commit"), mode).unwrap();
    assert_eq!(sandbox.start_work(BUILD, &[]).wait().unwrap().code(), None);
    // The next write that the run would have made.
    let mut run = sandbox.settings(&record);
    run["tasks"][0] = format!("{}\n", sandbox.git(&["show", "HEAD:.derot/tasks.toml"])).into();
    sandbox.write(&record, run.to_string());
    assert_eq!(sandbox.statuses(), "a=done");

    sandbox.work(BUILD, &[]).ok();
    assert_eq!((sandbox.statuses(), sandbox.calls()), ("a=done".into(), "a".into()));
    has(&sandbox.read(".derot/tasks.toml"), &["\"done\""]);
}

#[test]
fn a_rebase_that_a_kill_left_beyond_aborting_is_not_taken_for_a_merge() {
    let sandbox = Sandbox::with_git();
    ["a", "b"].iter().for_each(|id| sandbox.add(id, &[]));
    // The second task's rebase has left its branch, and has written its file but not the index.
    let hook = format!(
        "#!/bin/sh\n[ -d $(git rev-parse --git-path rebase-merge) ] || exit 0\nrm $0\n\
         for id in a b; do [ -e $id.txt ] || echo built > $id.txt; done\n\
         kill -9 $(grep -o 'pid.:[0-9]*' {}/.git/derot/*/run.json | cut -d: -f2) $PPID\n",
        sandbox.project.display()
    );
    sandbox.write(".git/hooks/post-checkout", hook);
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(sandbox.project.join(".git/hooks/post-checkout"), mode).unwrap();
    // Both start before either is merged.
    let agent = format!("until [ $(wc -l < ~/calls) -ge 2 ]; do sleep 0.05; done\n{BUILD}");
    assert_eq!(sandbox.start_work(&agent, &["--jobs", "2"]).wait().unwrap().code(), None);

    sandbox.work(&agent, &["--jobs", "2"]).ok();
    assert_eq!(sandbox.statuses(), "a=done b=done");
    has(&sandbox.git(&["ls-tree", "--name-only", "main"]), &["a.txt", "b.txt"]);
}

#[test]
fn a_hundred_kills_lose_nothing() {
    survive(100, 1, &[]);
}

#[test]
fn nor_do_thirty_with_tasks_side_by_side() {
    survive(30, 2, &["--jobs", "2"]);
}
