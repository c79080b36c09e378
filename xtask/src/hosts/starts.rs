//! What a session gets at its start.

use anyhow::{Context, Result, ensure};

use super::mock::{Request, Step};
use super::scenarios::{GOAL, RULE};
use super::stage::Stage;

/// Each prompt of a headless session outlives every later resume, and so do the pins.
pub fn resumed(stage: &Stage) -> Result<()> {
    const LATER_RULE: &str = "Keep prices in cents.";
    stage.install()?;
    stage.run("derot", &["pin", RULE])?;
    stage.headless(GOAL, vec![Step::say("Understood.")])?;
    stage.run("derot", &["pin", LATER_RULE])?;
    for prompt in ["Make it a flat fee.", "What did I ask for?"] {
        stage.headless_with(&["--resume", "latest"], prompt, vec![Step::say("Noted.")])?;
    }
    let request = last_request(stage)?;
    for prompt in [GOAL, "Make it a flat fee."] {
        ensure!(request.has(prompt), "the resumed session lost {prompt:?}");
    }
    for rule in [RULE, LATER_RULE] {
        let times = request.ours().iter().filter(|text| text.contains(rule)).count();
        ensure!(times == 1, "{rule:?} is in the request {times} times");
    }
    Ok(())
}

/// Claude Code skips `AGENTS.md` beside a `CLAUDE.local.md`, and Codex cuts it at 32 KiB.
pub fn pin_in_rules_file(stage: &Stage) -> Result<()> {
    const NEIGHBOUR: &str = "Name things after birds.";
    let filler = "- Write clearly.\n".repeat(2_500);
    stage.write("shop/AGENTS.md", format!("{filler}- {RULE}\n- {NEIGHBOUR}\n"))?;
    stage.write("shop/CLAUDE.local.md", "- Be brief.\n")?;
    stage.install()?;
    stage.run("derot", &["pin", RULE])?;
    stage.headless(GOAL, vec![Step::say("Understood.")])?;
    let request = last_request(stage)?;
    ensure!(!request.has(NEIGHBOUR), "the client loaded the whole file, so this shows nothing");
    ensure!(request.we_said(RULE), "the pin is not in the request");
    Ok(())
}

fn last_request(stage: &Stage) -> Result<Request> {
    stage.mock.requests().pop().context("no request")
}
