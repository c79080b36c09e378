//! `derot run` with a real client.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::mock::{Act, Step};
use super::scenarios::{RULE, raise_fee, read, shell};
use super::stage::Stage;

/// Two tasks, two fresh sessions, two commits. The hooks are on, and see a healthy session.
pub fn two_tasks(stage: &Stage) -> Result<()> {
    stage.install()?;
    for (id, title, fee) in [("fee", "Charge a fee", 1), ("more", "Raise the fee", 2)] {
        add(stage, id, title, fee)?;
        let steps = [
            read(stage, "cart.js"),
            raise_fee(stage, fee - 1),
            shell("node --test"),
            Step::say(format!("It is {fee} now.")),
        ];
        stage.mock.expect(&format!("{id}: {title}"), steps.to_vec());
    }
    let account = run(stage, stage.client.unattended())?;
    ensure!(account["reason"] == "done" && account["sessions"] == 2, "{account:#}");
    let log = stage.run("git", &["log", "--format=%s"])?
        + &stage.run("git", &["status", "--porcelain"])?;
    ensure!(log == "Raise the fee\nCharge a fee\nStart\n", "git shows: {log}");
    let requests = stage.mock.requests();
    let second =
        requests.iter().find(|it| it.has("more: Raise the fee")).context("no second session")?;
    ensure!(
        second.has("Done: Charge a fee") && !second.has("It is 1 now."),
        "the second session is not fresh"
    );
    ensure!(requests.len() == 8, "{} requests were sent, not 8", requests.len());
    Ok(())
}

pub fn rotated_in_a_command(stage: &Stage) -> Result<()> {
    // Codex returns from a long command, and would go on to the next step.
    let waits = (0..6).map(|n| ["sleep 601", "sleep 602"][n % 2]);
    rotated(stage, ["ls"].into_iter().chain(waits).map(|command| full(shell(command))))
}

pub fn rotated_in_a_request(stage: &Stage) -> Result<()> {
    // A read is quick, so the next request is most often open before derot sees the size.
    rotated(stage, [full(read(stage, "package.json")), Step { stalls: true, ..Step::default() }])
}

fn full(step: Step) -> Step {
    Step { tokens: Some(58_000), ..step }
}

/// A fix fails, the context passes 95% of a small window, and the session is ended in `waits`.
fn rotated(stage: &Stage, waits: impl IntoIterator<Item = Step>) -> Result<()> {
    const WRONG: &str = "exports.fee = Math.trunc(0.5)";
    stage.write("shop/.derot/config.toml", "[thresholds]\nusable_window = \"60k\"\n")?;
    stage.write("shop/fee.test.js", "require('node:test')('fee', () => require('node:assert').equal(require('./cart').fee, 1))\n")?;
    stage.run("sh", &["-c", "git add . && git commit -qm Test"])?;
    stage.run("derot", &["pin", RULE])?;
    stage
        .run("derot", &["task", "add", "Charge a fee", "--id", "fee", "--verify", "node --test"])?;
    let path = stage.project().join("cart.js").display().to_string();
    let edit = |old: &str, new: &str| {
        Step::act(Act::Edit { path: path.clone(), old: old.into(), new: new.into() })
    };
    let first = [
        shell("printf seen-%s 42"),
        read(stage, "cart.js"),
        shell("node --test"),
        edit("exports.fee = 0", WRONG),
        shell("node --test"),
    ];
    stage.mock.expect("fee: Charge a fee", first.into_iter().chain(waits).collect());
    let second =
        vec![read(stage, "cart.js"), edit(WRONG, "exports.fee = 1"), Step::say("The fee is set.")];
    stage.mock.expect("An earlier session began this", second);

    let account = run(stage, stage.client.unattended())?;
    ensure!(account["reason"] == "done" && account["sessions"] == 2, "{account:#}");
    let requests = stage.mock.requests();
    let successor = requests
        .iter()
        .find(|it| it.has("An earlier session began this"))
        .context("no successor")?;
    ensure!(requests.iter().any(|it| it.has("seen-42")), "the first session saw no output");
    ensure!(!successor.has("seen-42"), "the successor is not fresh");
    for text in [RULE, "Still failing", "Tried in vain", "Math.trunc(0.5)"] {
        ensure!(successor.has(text), "the successor did not get {text:?}");
    }
    let is_sleep = |entry: &std::fs::DirEntry| {
        std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line.starts_with(b"sleep\0"))
    };
    ensure!(
        !std::fs::read_dir("/proc")?.flatten().any(|entry| is_sleep(&entry)),
        "the first session's command still runs"
    );
    Ok(())
}

/// Under the host's default permissions, the edit is refused, and the run says so.
pub fn denied(stage: &Stage) -> Result<()> {
    add(stage, "fee", "Charge a fee", 1)?;
    stage.client.restrict(stage)?;
    stage.mock.expect(
        "fee: Charge a fee",
        vec![read(stage, "cart.js"), raise_fee(stage, 0), Step::say("It is done.")],
    );
    let account = run(stage, &[])?;
    ensure!(account["reason"] == "denied" && account["sessions"] == 1, "{account:#}");
    ensure!(account["tasks"][0]["status"] == "todo", "{account:#}");
    Ok(())
}

fn add(stage: &Stage, id: &str, title: &str, fee: usize) -> Result<String> {
    let check = format!("node -e \"process.exit(require('./cart').fee >= {fee} ? 0 : 1)\"");
    stage.run("derot", &["task", "add", title, "--id", id, "--verify", &check])
}

fn run(stage: &Stage, flags: &[&str]) -> Result<Value> {
    let mut command = stage.command("derot");
    command.args([
        "run",
        "--yes",
        "--json",
        "--max-time",
        "180s",
        "--max-attempts",
        "1",
        "--agent",
        stage.client.name(),
        "--",
    ]);
    let output = command.args(flags).output()?;
    std::fs::write(stage.root.join("run.log"), &output.stderr)?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}
