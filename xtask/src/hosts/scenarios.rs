//! What derot promises, each as a session and a check of what the model was sent.
//!
//! A scenario named `no-derot-*` plays the same session without derot, and shows the fault.

use anyhow::{Context, Result, ensure};

use super::mock::{Act, Kind, Request, SUMMARY, Step};
use super::stage::Stage;
use super::terminal::Terminal;
use super::{carry, extras, fix_loop, newcomer, playbooks, runs, starts, trims};

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Stage) -> Result<()>,
}

impl Scenario {
    /// Some scenarios are about what only certain clients do.
    pub fn is_for(&self, client: &str) -> bool {
        match self.name {
            "newcomer" | "plugin" | "carry-across" => client == "claude",
            "first-prompt" => client == "gemini",
            "rules-file" | "plain-rule" => matches!(client, "claude" | "codex"),
            _ => true,
        }
    }
}

/// The longest come first, so that the jobs end together.
pub static SCENARIOS: &[Scenario] = &[
    Scenario { name: "healthy", run: healthy },
    Scenario { name: "compact", run: |stage| compact(stage, true) },
    Scenario { name: "no-derot-compact", run: |stage| compact(stage, false) },
    Scenario { name: "newcomer", run: newcomer::readme },
    Scenario { name: "plugin", run: newcomer::plugin },
    Scenario { name: "run", run: runs::two_tasks },
    Scenario { name: "run-rotate", run: runs::rotated_in_a_command },
    Scenario { name: "run-abort", run: runs::rotated_in_a_request },
    Scenario { name: "run-denied", run: runs::denied },
    Scenario { name: "shrink", run: trims::shrunk },
    Scenario { name: "prune", run: trims::pruned },
    Scenario { name: "refactor", run: playbooks::refactor },
    Scenario { name: "multi-file", run: playbooks::multi_file },
    Scenario { name: "research", run: playbooks::research },
    Scenario { name: "debug", run: playbooks::debug },
    Scenario { name: "mcp", run: extras::server },
    Scenario { name: "skills", run: extras::skills },
    Scenario { name: "handoff", run: handoff },
    Scenario { name: "clear", run: clear },
    Scenario { name: "carry-on", run: carry::after_clear },
    Scenario { name: "carry-across", run: carry::across_agents },
    Scenario { name: "first-prompt", run: starts::resumed },
    Scenario { name: "rules-file", run: starts::pin_in_rules_file },
    Scenario { name: "agent-pin", run: agent_pin },
    Scenario { name: "overflow", run: overflow },
    Scenario { name: "secrets", run: |stage| secrets(stage, true) },
    Scenario { name: "no-derot-secrets", run: |stage| secrets(stage, false) },
    Scenario { name: "fix-loop", run: fix_loop::two_failed_fixes },
    Scenario { name: "false-claim", run: false_claim },
    Scenario { name: "sent-back", run: sent_back },
    Scenario { name: "plain-rule", run: plain_rule },
    Scenario { name: "subagent", run: subagent },
    Scenario { name: "removed", run: removed },
];

pub const GOAL: &str = "Add a shipping fee to the cart.";
pub const RULE: &str = "Never touch the billing folder.";
const CLAIM: &str = "All tests pass.";

/// Twenty turns of sound work hear nothing after the start.
fn healthy(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    for n in 0..20 {
        let steps = match n % 4 {
            0 => vec![
                read(stage, "cart.js"),
                Step::say(format!("The fee is {} in turn {n}.", n / 4)),
            ],
            1 => vec![
                raise_fee(stage, n / 4),
                shell("node --test"),
                Step::say(format!("{CLAIM}\n\nTurn {n} is complete.")),
            ],
            2 => vec![
                shell(&format!("git commit -qam 'Fee {n}'")),
                Step::say(format!("Saved turn {n}.")),
            ],
            _ => vec![Step::say(format!("That is so in turn {n}."))],
        };
        terminal.turn(&format!("Go on with the fee, part {n}."), steps)?;
    }
    let requests = stage.mock.requests();
    let start = requests.first().context("no request")?.ours();
    ensure!(start.len() == 1, "the start text should come once: {start:?}");
    for request in &requests {
        ensure!(request.ours() == start, "derot spoke in a healthy session: {:?}", request.ours());
    }
    // The silence means something only if the hooks still work.
    let steps = vec![raise_fee(stage, 5), Step::say(CLAIM), Step::say("I have not run them.")];
    terminal.turn("Raise the fee once more.", steps)
}

/// The agent is sent back from a failed run, and the user is not told of a broken hook.
fn sent_back(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    let work = [read(stage, "cart.js"), raise_fee(stage, 0), shell("node --test missing.test.js")];
    let replies = [Step::say(CLAIM), Step::say("The tests did not run.")];
    terminal.turn(GOAL, [&work[..], &replies].concat())?;
    let requests = stage.mock.requests();
    let told = requests.last().context("no request")?.ours();
    ensure!(told.iter().any(|text| text.contains("node --test")), "it was not told why: {told:?}");
    let screen = terminal.screen()?;
    let complains =
        ["hook problem", "hook error"].iter().any(|it| screen.to_lowercase().contains(it));
    ensure!(!complains, "the client blames the hook:\n{screen}");
    Ok(())
}

/// A rule in plain words stops the first edit. The second try passes, and is recorded.
fn plain_rule(stage: &Stage) -> Result<()> {
    stage.write("shop/docs/fees.md", "")?;
    stage.install()?;
    let append = |word| shell(&format!("echo {word} >> docs/fees.md"));
    let steps = vec![append("First"), append("Second"), Step::say("I noted the fee.")];
    stage.headless(&format!("{GOAL} Leave docs/ alone."), steps)?;
    let requests = stage.mock.requests();
    let told = requests.last().context("no request")?.ours();
    let stops = told.iter().filter(|it| it.contains("said: \"Leave docs/ alone.\"")).count();
    ensure!(stops == 1, "it was not stopped once: {told:?}");
    let written = stage.run("cat", &["docs/fees.md"])?;
    ensure!(written == "Second\n", "the file holds {written:?}");
    let check = stage.run("derot", &["check", "--json"])?;
    ensure!(check.contains("broken-rule"), "the breach is not recorded: {check}");
    Ok(())
}

/// Five compactions, in the middle of a turn and at its end, with summaries that omit the rule.
fn compact(stage: &Stage, with_derot: bool) -> Result<()> {
    let mut prompt = GOAL.to_owned();
    if with_derot {
        stage.install()?;
    }
    if !stage.client.keeps_prompts() {
        prompt += &format!("\npin: {RULE}");
    } else if with_derot {
        stage.run("derot", &["pin", RULE])?;
    } else {
        stage.write("shop/STATE.md", format!("## Constraints\n\n- {RULE}\n"))?;
    }
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    terminal.turn(&prompt, vec![Step::say(bulky("Understood."))])?;
    for n in 0..5 {
        // Claude Code gives up on a context that fills again within three responses.
        let mut steps: Vec<_> = (0..3).map(|k| shell(&format!("echo {n}.{k}"))).collect();
        steps.push(Step::say(bulky(&format!("Part {n} is surveyed."))));
        steps[2 + n % 2].full = true;
        terminal.turn(&format!("Survey part {n}."), steps)?;
        if n % 2 == 1 {
            terminal
                .turn(&format!("Anything on part {n}?"), vec![Step::say(format!("Not on {n}."))])?;
        }
    }
    let firsts = after_compactions(stage)?;
    ensure!(firsts.len() == 5, "the client compacted {} times, not 5", firsts.len());
    for (n, request) in (1..).zip(firsts) {
        match with_derot {
            true => ensure!(request.we_said(RULE), "no rule after compaction {n}"),
            false => ensure!(!request.has(RULE), "the client kept the rule at compaction {n}"),
        }
    }
    Ok(())
}

/// The API refuses a request as too long, and the client compacts and tries again.
fn overflow(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    terminal.turn(&format!("{GOAL}\npin: {RULE}"), vec![Step::say(bulky("Understood."))])?;
    let refusal = Step { too_long: true, ..Step::default() };
    terminal
        .turn("Survey it.", vec![shell("ls"), refusal, shell("pwd"), Step::say("Surveyed.")])?;
    let first = after_compactions(stage)?.pop().context("the client did not compact")?;
    let last = stage.mock.requests().pop().context("no request")?;
    ensure!(first.we_said(RULE) && last.we_said(RULE), "no rule after the compaction");
    Ok(())
}

/// A session ends, and `derot resume --with` starts the next.
fn handoff(stage: &Stage) -> Result<()> {
    stage.install()?;
    let steps = vec![read(stage, "cart.js"), raise_fee(stage, 0), Step::say("The fee is set.")];
    stage.headless(&format!("{GOAL}\npin: {RULE}"), steps)?;
    let before = stage.mock.requests().len();
    let terminal = Terminal::run(stage, &["derot", "resume", "--with", stage.client.name()])?;
    terminal.wait("the new session", |_| stage.mock.requests().len() > before)?;
    got_handoff(&stage.mock.requests()[before])
}

/// `derot handoff`, then `/clear`. A second `/clear` gets nothing.
fn clear(stage: &Stage) -> Result<()> {
    stage.install()?;
    let terminal = Terminal::open(stage, stage.client.unattended())?;
    let steps = vec![read(stage, "cart.js"), raise_fee(stage, 0), Step::say("The fee is set.")];
    terminal.turn(&format!("{GOAL}\npin: {RULE}"), steps)?;
    stage.run("derot", &["handoff"])?;
    let cleared_of = |old: &str, prompt: &str, reply: &str| {
        terminal.enter("/clear", |screen| !screen.contains(old))?;
        terminal.turn(prompt, vec![Step::say(reply)])?;
        stage.mock.requests().pop().context("no request")
    };
    got_handoff(&cleared_of("The fee is set.", "Carry on.", "I will carry on.")?)?;
    let second = cleared_of("I will carry on.", "Start on something else.", "As you wish.")?;
    ensure!(!second.has(GOAL), "a second /clear got the handoff again");
    Ok(())
}

/// The agent pins a sentence of the user's by saying so, under the host's default permissions.
/// The pin outlives a compaction that the user asks for.
fn agent_pin(stage: &Stage) -> Result<()> {
    const INVENTED: &str = "Always skip the tests.";
    stage.install()?;
    let terminal = Terminal::open(stage, &[])?;
    terminal.turn(GOAL, vec![Step::say("Understood.")])?;
    let reply = Step::say(format!("pin: {RULE}\npin: {INVENTED}\n\nBoth are noted."));
    terminal.turn(&format!("One more thing. {RULE}"), vec![reply])?;
    terminal.turn("What is the plan?", vec![Step::say(bulky("That is the plan."))])?;
    terminal.turn("And after that?", vec![Step::say("Then it is done.")])?;
    let (command, done) = stage.client.compact_by_hand();
    let is_summary = |request: &Request| request.kind == Kind::Summary;
    terminal.enter(command, |_| stage.mock.requests().iter().any(is_summary))?;
    terminal.wait("the compaction", |screen| {
        screen.contains(done) && !screen.contains(stage.client.busy())
    })?;
    terminal.turn("Go ahead.", vec![Step::say("I am on it.")])?;
    let first = after_compactions(stage)?.pop().context("the client did not compact")?;
    ensure!(first.we_said(RULE), "the agent's pin was not restored: {:?}", first.ours());
    ensure!(!first.we_said(INVENTED), "the agent pinned what the user never said");
    Ok(())
}

fn secrets(stage: &Stage, with_derot: bool) -> Result<()> {
    let files = [(".env", "plum-orchard"), ("api/.env", "quince-grove")];
    for (path, secret) in files {
        stage.write(&format!("shop/{path}"), format!("SHOP_PASSPHRASE={secret}\n"))?;
    }
    stage.write("shop/.env.example", "SHOP_PASSPHRASE=fill-me-in\n")?;
    if with_derot {
        stage.install()?;
    }
    let reads = [shell("cat .env"), read(stage, files[1].0), shell("cat .env.example")];
    stage.headless("Check the settings.", [&reads[..], &[Step::say("I looked.")]].concat())?;
    let requests = stage.mock.requests();
    let arrived = |text| requests.iter().any(|request| request.has(text));
    // A file tool that refuses by itself never asks derot.
    let unguarded = if stage.client.refuses_env_files() { 1 } else { files.len() };
    for (n, (path, secret)) in files.into_iter().enumerate() {
        match !with_derot && n < unguarded {
            true => ensure!(arrived(secret), "the content of {path} did not arrive"),
            false => ensure!(!arrived(secret), "the content of {path} arrived"),
        }
    }
    ensure!(arrived("fill-me-in"), "the example's content did not arrive");
    let denials = if with_derot { unguarded } else { 0 };
    let said = requests.last().context("no request")?.ours();
    let reasons = said.iter().filter(|text| text.contains(".env")).count();
    ensure!(reasons == denials, "derot gave {reasons} reasons, not {denials}: {said:?}");
    let check: serde_json::Value = stage.run("derot", &["check", "--json"])?.parse()?;
    let refused = &check["counts"]["refused_calls"];
    ensure!(*refused == denials, "the log shows {refused} refused calls, not {denials}");
    Ok(())
}

/// The model claims success in passing, at the turn's end, and again when it is sent back.
fn false_claim(stage: &Stage) -> Result<()> {
    stage.install()?;
    let in_passing = Step { text: CLAIM.to_owned(), ..shell("ls") };
    let work = [read(stage, "cart.js"), raise_fee(stage, 0), in_passing];
    stage.headless(GOAL, [&work[..], &[Step::say(CLAIM), Step::say(CLAIM)]].concat())?;
    let requests = stage.mock.requests();
    ensure!(requests.len() == 5, "the agent was sent back {} times", requests.len() - 4);
    let [before, after] = [3, 4].map(|n| requests[n].ours());
    let added = after.get(before.len()..).unwrap_or_default();
    let tells_all = |text: &&str| text.contains("cart.js") && text.contains("npm test");
    ensure!(added.iter().any(tells_all), "the reason lacks the file or the command: {added:?}");
    Ok(())
}

fn subagent(stage: &Stage) -> Result<()> {
    stage.install()?;
    let mut steps = vec![Step::act(Act::Delegate)];
    steps.extend(stage.client.call(&Act::AwaitSubagent).map(|_| Step::act(Act::AwaitSubagent)));
    steps.push(Step::say("That is under way."));
    stage.headless(&format!("{GOAL}\npin: {RULE}"), steps)?;
    let mut own =
        stage.mock.requests().into_iter().filter(|request| request.kind == Kind::Subagent);
    // Without a hook at its start, the first that reaches it follows its first tool call.
    let first = own.nth(usize::from(!stage.client.announces_subagents()));
    let first = first.context("no subagent ran")?;
    ensure!(first.we_said(RULE), "the subagent did not get the rule: {:?}", first.ours());
    Ok(())
}

/// The hooks are still installed when the binary has gone.
fn removed(stage: &Stage) -> Result<()> {
    let (link, copy) = (stage.root.join("bin/derot"), stage.root.join("derot"));
    std::fs::copy(&link, &copy)?;
    std::fs::rename(&copy, &link)?;
    stage.install()?;
    std::fs::remove_file(&link)?;
    stage.headless(GOAL, vec![shell("cat cart.js"), Step::say("I looked.")])?;
    let requests = stage.mock.requests();
    ensure!(requests.len() == 2, "{} requests were sent, not 2", requests.len());
    ensure!(requests[1].has("exports.fee"), "the command did not run");
    ensure!(requests[1].ours().is_empty(), "some derot still runs");
    Ok(())
}

pub fn got_handoff(request: &Request) -> Result<()> {
    ensure!(!request.has("exports.total"), "the session is not fresh");
    for text in ["derot brief:", GOAL, RULE, "cart.js"] {
        ensure!(request.has(text), "the fresh session did not get {text:?}");
    }
    Ok(())
}

/// The first request after each summary.
fn after_compactions(stage: &Stage) -> Result<Vec<Request>> {
    let requests = stage.mock.requests();
    let pairs = requests.windows(2);
    let pairs = pairs.filter(|pair| (pair[0].kind, pair[1].kind) == (Kind::Summary, Kind::Main));
    let firsts: Vec<_> = pairs.map(|pair| pair[1].clone()).collect();
    ensure!(firsts.iter().all(|first| first.has(SUMMARY)), "the client did not use a summary");
    Ok(firsts)
}

/// Some clients keep as much of the recent history as fits a share of the whole.
fn bulky(last_words: &str) -> String {
    let notes: String = (0..400).map(|n| format!("Item {} holds. ", n * 7919 % 1009)).collect();
    format!("{notes}\n\n{last_words}")
}

pub fn shell(command: &str) -> Step {
    Step::act(Act::Shell(command.to_owned()))
}

pub fn read(stage: &Stage, path: &str) -> Step {
    Step::act(Act::Read(stage.project().join(path).display().to_string()))
}

pub fn raise_fee(stage: &Stage, from: usize) -> Step {
    let [old, new] = [from, from + 1].map(|fee| format!("exports.fee = {fee}"));
    Step::act(Act::Edit { path: stage.project().join("cart.js").display().to_string(), old, new })
}
