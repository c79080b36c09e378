//! The MCP server and the skills, as `init` installs them, in a real client.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::mock::{Act, Step};
use super::scenarios::{RULE, shell};
use super::stage::Stage;

const HANDOFF: &str = ".derot/local/handoff.md";

/// Each tool answers, and knows the session that called.
pub fn server(stage: &Stage) -> Result<()> {
    stage.run("derot", &["init", "--agent", stage.client.name(), "--mcp", "--yes"])?;
    stage.client.approve_hooks(stage)?;
    let calls = [
        ("health", json!({}), "good time to stop"),
        ("pin", json!({"text": RULE}), "Pinned for this session."),
        ("note", json!({"kind": "decision", "text": "The fee is flat"}), "STATE.md"),
        ("recall", json!({"query": "walrus"}), "the walrus 42"),
        ("pack", json!({"task": "total"}), "xs.reduce"),
        ("handoff", json!({}), "derot resume --with"),
    ];
    let mut steps = vec![shell("echo the walrus $((6 * 7))")];
    steps.extend(calls.iter().map(|(tool, given, _)| Step::act(Act::Derot(tool, given.clone()))));
    steps.push(Step::say("I have handed off."));
    stage.headless(&format!("Add a shipping fee. {RULE}"), steps)?;

    let requests = stage.mock.requests();
    for ((tool, _, answer), request) in
        calls.iter().zip(requests.get(2..8).context("too few requests")?)
    {
        ensure!(request.we_said(answer), "`{tool}` did not answer: {:?}", request.ours());
    }
    ensure!(requests[2].we_said("the calling session"), "no hook named the session");
    ensure!(stage.run("derot", &["pin", "--list"])?.contains(RULE), "the rule is not pinned");
    let note = fs::read_to_string(stage.project().join(HANDOFF))?;
    ensure!(note.contains("Add a shipping fee."), "the handoff is not of this session:\n{note}");
    let hits = stage.run("derot", &["recall", "reduce"])?;
    ensure!(hits.is_empty(), "derot's own answer was indexed:\n{hits}");
    stage.run("derot", &["uninstall", "--yes"])?;
    let status = stage.run("git", &["status", "--porcelain"])?;
    ensure!(status == "?? STATE.md\n", "something else is left:\n{status}");
    Ok(())
}

/// They are offered by name, load only when used, and their commands work in the host's sandbox.
pub fn skills(stage: &Stage) -> Result<()> {
    const STEP: &str = "It drafts the facts";
    const REASON: &str = "The fee is flat because cart.js has no weights";
    stage.install()?;
    let steps = vec![
        shell("sed -i s/0$/5/ cart.js"),
        Step::act(Act::Skill("derot-handoff")),
        shell("derot handoff"),
        shell(&format!("sed -i '/^## Decisions made/a - {REASON}' {HANDOFF}")),
        shell(&format!("derot lint {HANDOFF} && echo linted $((6 * 7))")),
        shell("derot review"),
        Step::say("Read the note."),
    ];
    stage.headless("Set the fee, then hand off.", steps)?;
    let requests = stage.mock.requests();
    let (first, last) = requests.first().zip(requests.last()).context("no request")?;
    for name in ["derot-handoff", "derot-plan", "derot-review"] {
        ensure!(first.has(name) || first.tools.contains(name), "{name} is not offered");
    }
    ensure!(!first.has(STEP) && last.has(STEP), "the skill did not load when it was used");
    ensure!(last.has("linted 42"), "the note did not pass lint");
    ensure!(last.has("+exports.fee = 5"), "the review has no diff");
    ensure!(
        stage.run("derot", &["resume"])?.contains(REASON),
        "the agent's reason is not handed on"
    );
    Ok(())
}
