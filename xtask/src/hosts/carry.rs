//! A new session carries on the last one, with no derot command after `init`.

use anyhow::{Context, Result, ensure};

use super::clients::CLIENTS;
use super::mock::{Act, Step};
use super::scenarios::{GOAL, RULE, read, shell};
use super::stage::Stage;
use super::terminal::Terminal;

const FAILS: &str = "The test still fails.";

/// A new session in the same terminal. Codex and OpenCode do not end the old one.
pub fn after_clear(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    terminal.turn(&format!("{GOAL} {RULE}"), break_the_total(stage))?;
    terminal.enter("/clear", |screen| !screen.contains(FAILS))?;
    stage.mock.expect("continue", vec![Step::say("I have caught up.")]);
    // The line is looked for at once, since OpenCode shows it only for a few seconds.
    terminal.enter("continue", |screen| screen.contains("derot: carrying on"))?;
    terminal.wait("the reply", |screen| {
        screen.contains("I have caught up.") && !screen.contains(stage.client.busy())
    })?;
    caught_up(stage)
}

/// The work is done in Codex, and goes on in this client.
pub fn across_agents(stage: &Stage) -> Result<()> {
    let other = CLIENTS.iter().find(|client| client.name() == "codex").context("no such client")?;
    let first = stage.beside(*other)?;
    first.install()?;
    stage.install()?;
    first.headless(&format!("{GOAL} {RULE}"), break_the_total(stage))?;
    stage.headless("Where were we?", vec![Step::say("I have caught up.")])?;
    caught_up(stage)
}

fn break_the_total(stage: &Stage) -> Vec<Step> {
    let total = |from| format!("exports.total = (xs) => xs.reduce((sum, x) => sum + x, {from})");
    let path = stage.project().join("cart.js").display().to_string();
    let edit = Step::act(Act::Edit { path, old: total(0), new: total(5) });
    vec![read(stage, "cart.js"), edit, shell("node --test"), Step::say(FAILS)]
}

fn caught_up(stage: &Stage) -> Result<()> {
    let request = stage.mock.requests().pop().context("no request")?;
    ensure!(!request.has("fail 1"), "the session is not fresh: it has the test's output");
    for text in [GOAL, RULE, "Still failing", "`node --test`"] {
        ensure!(request.we_said(text), "derot did not give {text:?}: {:?}", request.ours());
    }
    // The next handoff has these only if derot finds its brief in the new session's log.
    let check: serde_json::Value = stage.run("derot", &["check", "--json"])?.parse()?;
    let id = check["session"].as_str().context("no session")?;
    let next = stage.run("derot", &["handoff", id, "--stdout"])?;
    ensure!(!next.contains(FAILS), "the newest session is the old one");
    ensure!(next.contains(GOAL) && next.contains(RULE), "the new session passes on only:\n{next}");
    Ok(())
}
