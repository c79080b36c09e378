//! What a session gets at its start, and what it can ask for.

use anyhow::{Context, Result, ensure};

use super::mock::{Act, Request, Step};
use super::scenarios::{GOAL, RULE, read, shell};
use super::stage::Stage;
use super::terminal::Terminal;

/// `/clear` with no handoff. The start text names the earlier session, and `derot resume` gives it.
pub fn after_clear(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    terminal.turn(&format!("{GOAL}\npin: {RULE}"), break_the_total(stage))?;
    let id = newest_session(stage)?;
    terminal.enter("/clear", |screen| !screen.contains("The total is off."))?;
    terminal.turn("Pick up where we left off.", catch_up(stage))?;
    caught_up(stage, &id)
}

/// The same in a new process, with a trivial session in between.
pub fn after_aside(stage: &Stage) -> Result<()> {
    stage.install()?;
    stage.headless(&format!("{GOAL}\npin: {RULE}"), break_the_total(stage))?;
    let id = newest_session(stage)?;
    stage.headless("What is in here?", vec![shell("ls"), Step::say("A shop.")])?;
    stage.headless("Pick up where we left off.", catch_up(stage))?;
    caught_up(stage, &id)
}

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

fn break_the_total(stage: &Stage) -> Vec<Step> {
    let total = |from| format!("exports.total = (xs) => xs.reduce((sum, x) => sum + x, {from})");
    let path = stage.project().join("cart.js").display().to_string();
    let edit = Step::act(Act::Edit { path, old: total(0), new: total(5) });
    vec![read(stage, "cart.js"), edit, shell("node --test"), Step::say("The total is off.")]
}

fn catch_up(stage: &Stage) -> Vec<Step> {
    vec![read(stage, "package.json"), shell("derot resume"), Step::say("I have caught up.")]
}

fn caught_up(stage: &Stage, id: &str) -> Result<()> {
    let requests = stage.mock.requests();
    let [.., before, after] = &requests[..] else { anyhow::bail!("too few requests") };
    let hint = format!("`derot resume {id}`");
    ensure!(before.we_said(&hint), "the start text lacks {hint}");
    for text in [GOAL, RULE, "Still failing", "`node --test` failed"] {
        ensure!(!before.has(text), "the session is not fresh: it has {text:?}");
        ensure!(after.has(text), "`derot resume` did not give {text:?}");
    }
    let next = stage.run("derot", &["handoff", &newest_session(stage)?, "--stdout"])?;
    ensure!(next.contains(GOAL) && next.contains(RULE), "the new session passes on only:\n{next}");
    Ok(())
}

fn newest_session(stage: &Stage) -> Result<String> {
    let check: serde_json::Value = stage.run("derot", &["check", "--json"])?.parse()?;
    Ok(check["session"].as_str().context("no session")?.to_owned())
}

fn last_request(stage: &Stage) -> Result<Request> {
    stage.mock.requests().pop().context("no request")
}
