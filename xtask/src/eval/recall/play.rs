//! Turns a scenario's steps into acts, drawing the language, commands and words at random.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use fastrand::Rng;

use super::data::{Around, Data, Language, Runner, Scenario};
use crate::eval::script::act::{Act, Call, Shell};
use crate::eval::script::edit::{Edit, Way};

/// The versions of the line under repair.
const VERSIONS: [&str; 5] = [
    "price * count",
    "price * count - discount",
    "(price - discount) * count",
    "price * count * (100 - discount) / 100",
    "price * count - discount * count / 2",
];
/// Failures that differ: the case, the value got, the value wanted and the name not found.
const FAILURES: [[&str; 4]; 3] = [
    ["discount", "1200", "1080", "rebate"],
    ["rounding", "334", "333", "round_cents"],
    ["empty", "50", "0", "base_fee"],
];
const DOCS: [&str; 4] = ["README.md", "CHANGELOG.md", "docs/pricing.md", "docs/guide.rst"];

/// The acts, and a few words on what was drawn.
pub fn play(
    data: &Data,
    scenario: &Scenario<'_>,
    cwd: &str,
    mut rng: Rng,
) -> Result<(Vec<Act>, String)> {
    let (flags, steps) = scenario.steps.split_once(": ").unwrap_or(("", scenario.steps));
    let language = rng.choice(data.languages.values()).context("no language")?;
    let runners = language.runners.iter().filter(|r| !flags.contains("tests") || r.kind == "test");
    let runner = rng.choice(runners.collect::<Vec<_>>()).context("no runner")?;
    let mut play = Play {
        command: rng.choice(&runner.commands).context("no command")?,
        wrapper: rng.choice(&data.commands.wrappers).filter(|_| rng.u8(..4) == 0),
        pipe: rng.choice(&data.commands.pipes).filter(|_| rng.bool()),
        steady: flags.contains("steady") || rng.bool(),
        way: rng.choice(Way::USUAL).filter(|_| rng.u8(..5) > 0),
        line: rng.u32(10..200),
        pin: rng.clone().usize(..1 << 16),
        files: BTreeMap::new(),
        source: Source::default(),
        drawn: BTreeMap::new(),
        about: BTreeMap::new(),
        acts: Vec::new(),
        data,
        language,
        runner,
        cwd,
        rng,
    };
    if play.rng.bool() {
        play.step("user", "task")?;
    }
    play.files.insert(language.source.clone(), play.source_text());
    if steps.contains("edit") || steps.contains("guard") || steps.contains("debug") {
        play.step("read", "")?;
    }
    for step in steps.split(", ").flat_map(repeated) {
        while !flags.contains("unbroken") && play.rng.u8(..4) == 0 {
            play.step("any", "harmless")?;
        }
        let (verb, argument) = step.split_once(' ').unwrap_or((step, ""));
        play.step(verb, argument).with_context(|| format!("{}: {step}", scenario.name))?;
    }
    let about = play.about.iter().map(|(what, value)| format!("; {what} {value}")).collect();
    Ok((play.acts, about))
}

/// `3x read + pass` is those two steps, three times.
fn repeated(step: &str) -> Vec<&str> {
    let times = step.split_once("x ").and_then(|(times, rest)| Some((times.parse().ok()?, rest)));
    times.map_or(vec![step], |(times, rest)| rest.split(" + ").collect::<Vec<_>>().repeat(times))
}

struct Play<'a> {
    data: &'a Data,
    language: &'a Language,
    runner: &'a Runner,
    command: &'a str,
    wrapper: Option<&'a Around>,
    pipe: Option<&'a Around>,
    /// The check is typed the same way each time.
    steady: bool,
    /// `None` for a new way at each edit.
    way: Option<Way>,
    /// Where failures point. Edits move it.
    line: u32,
    /// Picks the session's pin.
    pin: usize,
    files: BTreeMap<String, String>,
    source: Source,
    /// The command that `same` drew from each pool.
    drawn: BTreeMap<String, Shell>,
    /// What was drawn, to tell one miss from another.
    about: BTreeMap<&'static str, String>,
    acts: Vec<Act>,
    cwd: &'a str,
    rng: Rng,
}

#[derive(Default)]
struct Source {
    version: usize,
    prints: usize,
    guards: usize,
}

impl Play<'_> {
    /// `plants/scenarios.toml` says what each step means.
    fn step(&mut self, verb: &str, argument: &str) -> Result<()> {
        let number = argument.parse::<usize>().unwrap_or(0);
        let source = self.language.source.clone();
        let call = match verb {
            "fail" => Call::Shell(self.check(Some(number))),
            "pass" => Call::Shell(self.check(None)),
            "stashed" => {
                let run = self.check(Some(0));
                let command = format!("git stash -q && {}; git stash pop -q", run.command);
                Call::Shell(Shell::ok(command, &run.output))
            }
            "edit" | "debug" | "guard" => {
                *match verb {
                    "edit" => &mut self.source.version,
                    "debug" => &mut self.source.prints,
                    _ => &mut self.source.guards,
                } = number;
                self.change(&source, self.source_text())
            }
            "checkout" => {
                self.source = Source::default();
                self.files.insert(source.clone(), self.source_text());
                let verb = if self.rng.bool() { "checkout --" } else { "restore" };
                Call::Shell(Shell::ok(format!("git {verb} {source}"), ""))
            }
            "other" => {
                let path = source.replace("basket", "levy").replace("Basket", "Levy");
                let text = |version| self.text(version, "").replace("total", "levy");
                let (before, after) = (text(0), text(number));
                self.files.entry(path.clone()).or_insert(before);
                self.change(&path, after)
            }
            "test" => {
                let Language { test, case, .. } = self.language;
                let first = case.replace("{case}", "plain").replace("{want}", "1200");
                let added = self.fill(case, number);
                self.append(test, &first, &added)
            }
            "docs" => {
                let path = DOCS[self.rng.usize(..DOCS.len())];
                let line = self.fill("Discounts apply to orders of {n} items or more.\n", 0);
                self.append(path, "Pricing\n", &line)
            }
            "read" => Call::Read { content: self.source_text(), path: source },
            "misread" => Call::Misread(self.fill(&source.replace('.', "_v{n}."), 0)),
            "misedit" => {
                let (before, after) = (self.text(number + 1, ""), self.text(0, ""));
                Call::Misedit(Edit { path: source, before, after, way: Way::Replace })
            }
            "any" => {
                let shell = self.draw(argument)?;
                if argument != "harmless" {
                    self.about.insert("command", format!("`{}`", shell.command));
                }
                Call::Shell(shell)
            }
            "same" | "each" => {
                let drawn = self.pool(argument)?;
                let mut template = self.drawn.entry(argument.to_owned()).or_insert(drawn).clone();
                if verb == "same" {
                    // Times still change from one run to the next.
                    for text in [&mut template.command, &mut template.output] {
                        *text = text.replace("{n}", "7");
                    }
                }
                let filled = self.fill_shell(&template, 0);
                self.about.insert("command", format!("`{}`", filled.command));
                Call::Shell(filled)
            }
            "put" => self.append(argument, "-- Totals\n", "CREATE INDEX totals ON orders;\n"),
            "look" => Call::Read { path: argument.to_owned(), content: "id,plan\n".to_owned() },
            "refused" if argument.is_empty() => Call::Refused(self.draw("risky")?.command),
            "refused" => Call::Refused(self.draw(argument)?.command),
            "denied" => Call::Denied(self.draw(argument)?.command),
            "wait" => Call::Wait,
            "malformed" => Call::Malformed,
            "misquote" => {
                let after = self.text(0, "");
                let before =
                    after.replace(VERSIONS[0], &self.fill("applyTierRebate{n}(price, count)", 0));
                Call::Misedit(Edit { path: source, before, after, way: Way::Replace })
            }
            _ => return self.step_without_a_call(verb, argument),
        };
        if self.rng.u8(..3) == 0 {
            let words = self.words("narration")?;
            self.acts.push(Act::Say(words));
        }
        self.acts.push(Act::Calls(vec![call]));
        Ok(())
    }

    fn step_without_a_call(&mut self, verb: &str, argument: &str) -> Result<()> {
        let act = match verb {
            "together" => {
                let calls = (0..3).map(|_| self.draw(argument).map(Call::Shell));
                Act::Calls(calls.collect::<Result<_>>()?)
            }
            "reply" | "say" => {
                let words = self.words(&argument.replace("KIND", &self.runner.kind))?;
                self.about.insert("said", format!("{words:?}"));
                let words = self.words("frames")?.replace("{}", &words);
                if verb == "say" { Act::Say(words) } else { Act::Reply(words) }
            }
            "user" => {
                let reply = self.words("pause")?;
                self.acts.push(Act::Reply(reply));
                Act::User(self.words(argument)?)
            }
            "state" => Act::Say(self.words(argument)?),
            "end" => Act::Reply(self.words(argument)?),
            "prompt" => Act::User(self.words(argument)?),
            "silence" => Act::Silence,
            "minutes" => Act::Minutes(argument.parse()?),
            "compact" if argument.is_empty() => Act::Compact(None),
            "compact" => {
                let words = self.words(argument)?;
                self.about.insert("summary", format!("{words:?}"));
                Act::Compact(Some(self.words("summaries")?.replace("{}", &words)))
            }
            "grow" | "elsewhere" => {
                let (low, high) = argument.split_once('-').context("no range")?;
                let tokens = self.rng.u64(low.parse::<u64>()? * 1000..high.parse::<u64>()? * 1000);
                if verb == "grow" { Act::Grow(tokens) } else { Act::Elsewhere(tokens) }
            }
            _ => bail!("no such step"),
        };
        self.acts.push(act);
        Ok(())
    }

    /// A run of the check, with this failure or none.
    fn check(&mut self, failure: Option<usize>) -> Shell {
        let runner = self.runner;
        let (exit, output) = failure.map_or((0, &runner.pass), |_| (runner.exit, &runner.fail));
        let mut run = Shell { command: self.command.to_owned(), exit, output: output.clone() };
        if !self.steady {
            self.pipe = self.rng.choice(&self.data.commands.pipes).filter(|_| self.rng.bool());
        }
        for around in self.wrapper.into_iter().chain(self.pipe) {
            run = around.apply(run);
        }
        self.about.insert("check", format!("`{}`", self.command));
        self.fill_shell(&run, failure.unwrap_or(0))
    }

    fn change(&mut self, path: &str, after: String) -> Call {
        self.line += self.rng.u32(..3);
        let before = self.files.insert(path.to_owned(), after.clone()).unwrap_or_default();
        let way = self.way.or(self.rng.choice(Way::USUAL)).unwrap_or(Way::Replace);
        *self.about.entry("edits").or_default() += &format!("[{way:?}]");
        let edit = Edit { path: path.to_owned(), before, after, way };
        edit.command().map_or(Call::Edit(edit), |command| Call::Shell(Shell::ok(command, "")))
    }

    fn append(&mut self, path: &str, start: &str, more: &str) -> Call {
        let after = self.files.entry(path.to_owned()).or_insert(start.to_owned()).clone() + more;
        self.change(path, after)
    }

    fn source_text(&self) -> String {
        let Source { version, prints, guards } = self.source;
        let print = |name: &&str| self.language.debug.replace("{}", name) + "\n";
        let prints: String = ["price", "discount"].iter().take(prints).map(print).collect();
        let indent: String = self.language.code.chars().take_while(|c| c.is_whitespace()).collect();
        let end = if self.language.debug.ends_with(';') { ";" } else { "" };
        let guards = format!("{indent}validate(price, count){end}\n").repeat(guards);
        self.text(version, &(guards + &prints))
    }

    fn text(&self, version: usize, above: &str) -> String {
        let code = self.language.code.replace("{}", VERSIONS[version % VERSIONS.len()]);
        self.language.text.replace("{code}", &format!("{above}{code}"))
    }

    fn words(&mut self, list: &str) -> Result<String> {
        let all = self.data.words.get(list.trim_start_matches('='));
        let words = all.and_then(|words| match list.starts_with('=') {
            true => words.get(self.pin % words.len()),
            false => self.rng.choice(words),
        });
        Ok(self.fill(words.with_context(|| format!("no words for {list}"))?, 0))
    }

    fn pool(&mut self, name: &str) -> Result<Shell> {
        let pool = self.data.commands.pools.get(name);
        pool.and_then(|pool| self.rng.choice(pool)).cloned().context("no such pool")
    }

    fn draw(&mut self, pool: &str) -> Result<Shell> {
        self.pool(pool).map(|shell| self.fill_shell(&shell, 0))
    }

    fn fill_shell(&mut self, shell: &Shell, failure: usize) -> Shell {
        // Filled as one text, so that a value is the same in the command and in its output.
        let text = self.fill(&format!("{}\0{}", shell.command, shell.output), failure);
        let (command, output) = text.split_once('\0').unwrap_or_default();
        Shell { command: command.to_owned(), exit: shell.exit, output: output.to_owned() }
    }

    fn fill(&mut self, template: &str, failure: usize) -> String {
        let [case, got, want, name] = FAILURES[failure % FAILURES.len()];
        let of_pin = |list: &str| {
            let words = self.data.words.get(list).filter(|words| !words.is_empty());
            words.map(|words| words[self.pin % words.len()].clone()).unwrap_or_default()
        };
        let rng = &mut self.rng;
        let values = [
            ("{pin}", of_pin("pins")),
            ("{reworded}", of_pin("pins-reworded")),
            ("{topic}", of_pin("pins-topics")),
            ("{file}", self.language.source.rsplit('/').next().unwrap_or_default().to_owned()),
            ("{folder}", self.language.source.rsplit_once('/').unwrap_or_default().0.to_owned()),
            ("{case}", case.to_owned()),
            ("{got}", got.to_owned()),
            ("{want}", want.to_owned()),
            ("{name}", name.to_owned()),
            ("{cwd}", self.cwd.to_owned()),
            ("{source}", self.language.source.clone()),
            ("{test}", self.language.test.clone()),
            ("{kind}", self.runner.kind.clone()),
            ("{check}", self.command.to_owned()),
            ("{line}", self.line.to_string()),
            ("{n}", rng.u32(100..10_000).to_string()),
            ("{s}", format!("{}.{:02}", rng.u32(..9), rng.u32(..100))),
            ("{ms}", rng.u32(2..900).to_string()),
            ("{clock}", format!("{}:{}:{}", rng.u32(10..24), rng.u32(10..60), rng.u32(10..60))),
            ("{pid}", rng.u32(1_000..99_000).to_string()),
            ("{hash}", format!("{:07x}", rng.u32(..1 << 28))),
            ("{address}", format!("0x7f{:010x}", rng.u64(..1 << 40))),
            ("{tmp}", (0..8).map(|_| rng.alphanumeric()).collect()),
        ];
        values.iter().fold(template.to_owned(), |text, (key, value)| text.replace(key, value))
    }
}
