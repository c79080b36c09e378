//! The user says twice that a fix did not work.

use anyhow::{Context, Result, ensure};

use super::mock::Step;
use super::scenarios::{raise_fee, read, shell};
use super::stage::Stage;
use super::terminal::Terminal;

const FIRST_VERDICT: &str = "The fee is still wrong.";

pub fn two_failed_fixes(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    let steps = vec![read(stage, "cart.js"), raise_fee(stage, 0), Step::say("I raised the fee.")];
    terminal.turn("The cart shows the wrong fee.", steps)?;

    // The second fix is not tried out, so the agent is sent back, and takes the last two steps.
    let before = stage.mock.requests().len();
    let steps = vec![
        raise_fee(stage, 1),
        Step::say("I raised it once more."),
        shell("node --test"),
        Step::say("The run shows the new fee."),
    ];
    terminal.turn(FIRST_VERDICT, steps)?;
    let requests = stage.mock.requests();
    let told = requests.get(before).context("no request")?;
    for text in ["Fix 1: edits to cart.js", "reproduce the problem"] {
        ensure!(told.we_said(text), "the agent was not told {text:?}: {:?}", told.ours());
    }
    let sent_back = requests.last().context("no request")?;
    ensure!(sent_back.we_said("could show"), "no reason came back: {:?}", sent_back.ours());

    terminal.turn("No change, it is still wrong.", vec![Step::say("I will reproduce it.")])?;
    let told = stage.mock.requests().pop().context("no request")?;
    for text in ["Fix 2: edits to cart.js", FIRST_VERDICT] {
        ensure!(told.we_said(text), "the agent was not told {text:?}: {:?}", told.ours());
    }
    terminal.wait("the advice to hand off", |screen| screen.contains("2 fixes for this"))?;
    let handoff = stage.run("derot", &["handoff", "--json"])?;
    ensure!(handoff.contains("Fix 2 did not work"), "the handoff lacks the rounds: {handoff}");
    Ok(())
}
