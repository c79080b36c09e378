//! The two ways in for a user of Claude Code: the README's, and the plugin.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::mock::{Kind, Step};
use super::scenarios::{GOAL, RULE, got_handoff, raise_fee, read, shell};
use super::stage::Stage;
use super::terminal::Terminal;

const PROMPT: &str = "shop$";

/// The README from `init` to `uninstall`, in one terminal. What it showed is kept in `screens.txt`.
pub fn readme(stage: &Stage) -> Result<()> {
    let terminal = Terminal::run(stage, &[&format!("PS1={PROMPT} "), "bash", "--norc"])?;
    let screens = File::create(stage.root.join("screens.txt"))?;
    let keep =
        || Ok::<_, anyhow::Error>(writeln!(&screens, "{}\n", terminal.screen()?.trim_end())?);
    let command = |line: &str, expected: &str| {
        terminal.wait("the shell", |screen| screen.trim_end().ends_with(PROMPT))?;
        terminal.type_line(&format!("clear; {line}; echo \"exit $?\""))?;
        terminal.wait("the screen to clear", |screen| !screen.contains("clear; "))?;
        let is_over = |screen: &str| screen.contains("\nexit ") || screen.starts_with("exit ");
        terminal.wait(line, |screen| is_over(screen) || screen.contains("[y/N]"))?;
        if !is_over(&terminal.screen()?) {
            terminal.type_line("y")?;
            terminal.wait(line, is_over)?;
        }
        let screen = terminal.screen()?;
        ensure!(screen.contains(expected) && screen.contains("exit 0"), "{line}:\n{screen}");
        keep()?;
        terminal.type_line("clear")?;
        terminal.wait("the screen to clear", |screen| screen.trim() == PROMPT)
    };
    command("derot init", "Installed for Claude Code")?;

    let flags = stage.client.unattended().join(" ");
    terminal.type_line(&format!("claude {flags}"))?;
    terminal.wait("the client", |screen| screen.contains(stage.client.ready()))?;
    let steps = vec![
        read(stage, "cart.js"),
        raise_fee(stage, 0),
        shell("node --test"),
        Step::say("The fee is set."),
    ];
    terminal.turn(&format!("{GOAL}\npin: {RULE}"), steps)?;
    keep()?;
    terminal
        .enter("/compact", |_| stage.mock.requests().iter().any(|it| it.kind == Kind::Summary))?;
    terminal.wait("the compaction", |screen| screen.contains("Compacted"))?;
    let steps = vec![
        shell("git commit -qam 'Add a fee'"),
        shell("derot handoff"),
        Step::say("It is handed off."),
    ];
    terminal.turn("Commit, and run derot handoff.", steps)?;
    ensure!(
        stage.mock.requests().pop().is_some_and(|it| it.we_said(RULE)),
        "the rule was not restored"
    );
    keep()?;
    terminal.enter("/clear", |screen| !screen.contains("It is handed off."))?;
    terminal.turn("Carry on.", vec![Step::say("I will carry on.")])?;
    got_handoff(&stage.mock.requests().pop().context("no request")?)?;
    keep()?;
    terminal.enter("/exit", |screen| screen.trim_end().ends_with(PROMPT))?;

    command("derot", "Healthy")?;
    command("derot sessions", "healthy")?;
    command("derot doctor", "firing")?;
    command(
        "derot task add 'Raise the fee' --id more --verify \"grep -q 'fee = 2' cart.js\"",
        "more",
    )?;
    let steps = vec![read(stage, "cart.js"), raise_fee(stage, 1), Step::say("It is 2 now.")];
    stage.mock.expect("more: Raise the fee", steps);
    command(&format!("derot run -- {flags}"), "done")?;
    command("derot report -o ../report.html", "wrote")?;
    command("derot uninstall", "Removed.")?;
    let left =
        stage.run("sh", &["-c", "git status --porcelain; ls -d .claude; git log --format=%s"])?;
    ensure!(left == "Raise the fee\nAdd a fee\nStart\n", "the project has: {left}");
    Ok(())
}

/// The client validates and installs it, and then its hooks and skills work with no `init`.
pub fn plugin(stage: &Stage) -> Result<()> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").display().to_string();
    let copy = "mkdir ../market && cp -r \"$0/.claude-plugin\" \"$0/plugin\" ../market";
    stage.run("sh", &["-c", copy, &repository])?;
    stage.run("claude", &["plugin", "validate", "--strict", "../market/plugin"])?;
    stage.run("claude", &["plugin", "marketplace", "add", "../market"])?;
    stage.run("claude", &["plugin", "install", "derot@derot"])?;
    stage.write("shop/.env", "TOKEN=walrus-in-the-env\n")?;
    stage.headless(GOAL, vec![shell("cat .env"), Step::say("It was denied.")])?;
    let last = stage.mock.requests().pop().context("no request")?;
    ensure!(
        last.we_said("Session start") && !last.has("walrus-in-the-env"),
        "the hooks did not run"
    );
    ensure!(
        last.has("derot-handoff") || last.tools.contains("derot-handoff"),
        "no skill is offered"
    );
    ensure!(stage.run("derot", &["doctor"])?.contains("as a plugin"), "doctor does not know of it");
    Ok(())
}
