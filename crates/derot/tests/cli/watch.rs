//! `derot watch`, in a private tmux.

use std::io::Write;
use std::time::{Duration, Instant};

use crate::machine::DEROT;
use crate::sandbox::{Sandbox, fail, has, lacks};

struct Tmux<'a>(&'a Sandbox);

impl Tmux<'_> {
    fn run(&self, args: &[&str]) -> std::io::Result<String> {
        let mut command = self.0.command("tmux");
        let output = command
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.0.home.join("tmux"))
            .args(args)
            .output()?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    #[track_caller]
    fn after(&self, args: &[&str], awaited: &str) -> String {
        self.run(args).unwrap();
        let start = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]).unwrap();
            if screen.contains(awaited) {
                return screen;
            }
            assert!(start.elapsed().as_secs() < 150, "no {awaited:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]).ok();
    }
}

#[test]
fn it_follows_sessions_as_they_grow_shows_tasks_and_hands_off() {
    let sandbox = Sandbox::with_git();
    let (tmux, wait) = (Tmux(&sandbox), &["has-session"]);
    if tmux.run(&["-V"]).is_err() {
        // Past the harness's capture, so that it is seen.
        return std::io::stderr()
            .write_all(b"SKIPPED: the test of `derot watch` needs tmux\n")
            .unwrap();
    }
    sandbox.run(&["task", "add", "Add coupon codes", "--verify", "true"]).ok();
    let script = format!("'{DEROT}' watch; echo ended with $?; cat");
    tmux.after(&["new-session", "-d", "-x", "80", "-y", "24", &script], "Waiting for one");

    let mut log = sandbox.session("aaaa1111");
    sandbox.save(log.user("Fix the \u{1b}[2Jtotal.").edit("cart.py", "rate = 1", "rate = 2"));
    has(&tmux.after(wait, "healthy"), &["/200k"]);
    let status =
        r#"{"session_id": "aaaa1111", "context_window": {"context_window_size": 1000000}}"#;
    sandbox.pipe(&["statusline"], status.as_bytes()).ok();
    tmux.after(wait, "/1M");
    sandbox.save(
        log.shell("pytest", 1, &fail("test_total", "assert 4 == 3")).reply("All tests pass."),
    );
    let screen = tmux.after(wait, "unproven-claim:");
    has(&screen, &["aaaa1111", "Fix the total.", "line 5: ", "h write handoff"]);
    lacks(&screen, &["coupon"]);
    has(&screen, &["aaaa1111 shop", "watch (fault)", "pushback: none seen in 1 prompt"]);
    sandbox.save(log.user("No, I didn't ask you to touch the rate. Put it back.").reply("Sorry."));
    has(&tmux.after(wait, "correction: \"No, I didn't"), &["1 of 2 "]);
    tmux.after(&["send-keys", "t"], "Add coupon codes");
    has(
        &tmux.after(&["resize-window", "-x", "160", "-y", "40"], "unproven-claim:"),
        &["Add coupon codes"],
    );

    sandbox.save(sandbox.session("bbbb2222").user("Write the docs.").reply("Which ones?"));
    tmux.after(wait, "bbbb2222");
    tmux.after(&["send-keys", "j", "h"], "wrote .derot/local/handoff.md");
    has(&sandbox.read(".derot/local/handoff.md"), &["Write the docs."]);
    tmux.after(
        &[
            "resize-window",
            "-x",
            "5",
            "-y",
            "2",
            ";",
            "resize-window",
            "-x",
            "80",
            "-y",
            "24",
            ";",
            "send-keys",
            "q",
        ],
        "ended with 0",
    );
}

#[test]
fn it_needs_a_terminal() {
    has(&Sandbox::new().run(&["watch"]).refused(), &["needs a terminal", "derot sessions"]);
}
