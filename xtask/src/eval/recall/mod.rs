//! Plants faults, and look-alikes that are no faults, in real sessions and sees what fires.
//!
//! A plant is a real log cut where no call is open, then a scenario from `plants/` in that log's
//! format. It counts as found only when its signal has evidence on the planted lines.
//!
//! This is a test that the signals work in both formats. It says nothing of what they find in real
//! sessions, which `signals` measures.

mod data;
mod play;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fastrand::Rng;

use super::raw::{Fact, Pause, Raw};
use super::report::{BROKEN_RULE, BUDGET, LOST, Report};
use super::script::act::{Act, Call};
use super::script::writer;
use super::table::{self, Share};
use crate::derot::Derot;
use data::{Data, Scenario};

pub const SECRETS: &str = "DATABASE_PASSWORD=made-up-for-this-run\n";
const TARGET: usize = 95;
const AGENTS: [&str; 2] = ["claude", "codex"];
/// A scenario about the budget starts this far under any of them.
const SMALL_CONTEXT: u64 = 50_000;

#[derive(clap::Args)]
pub struct Options {
    /// Recall: how many times to plant each scenario, half of them for each agent
    #[arg(long, default_value_t = 24, value_name = "N")]
    plants: usize,
    /// Another seed gives other plants, samples and sessions
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Recall: plant only the scenarios of these signals
    #[arg(long, value_delimiter = ',')]
    signal: Vec<String>,
    /// Save here the logs of recall's misses and false alarms, and all that hooks said
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

pub fn run(derot: &Derot, logs: &[Raw<'_>], options: &Options) -> Result<bool> {
    let data = Data::load()?;
    let (mut rows, mut mistakes, mut kept, mut met) = (Vec::new(), Vec::new(), Vec::new(), true);
    let signals = data.scenarios.keys().map(String::as_str);
    for signal in signals
        .filter(|signal| options.signal.is_empty() || options.signal.iter().any(|it| it == signal))
    {
        configure(derot, signal == BROKEN_RULE)?;
        let (mut found, mut alarms) = (Share::default(), Share::default());
        let mut by_agent = AGENTS.map(|_| Share::default());
        let scenarios =
            data.scenarios.get(signal).with_context(|| format!("no {signal} plants"))?;
        for (is_fault, group) in [(true, &scenarios.faults), (false, &scenarios.traps)] {
            for (name, steps) in group {
                let scenario = Scenario { signal, name, steps };
                let mut wrong = Share::default();
                for number in 0..options.plants {
                    let plant = Plant::new(&data, &scenario, logs, options.seed, number)?;
                    let fired = plant.fires(derot, signal)?;
                    if is_fault {
                        found.count(fired);
                        by_agent[usize::from(plant.agent != AGENTS[0])].count(fired);
                    } else {
                        alarms.count(fired);
                    }
                    wrong.count(fired != is_fault);
                    if let Some(folder) = options.keep.as_ref().filter(|_| fired != is_fault) {
                        let path = folder.join(format!("{signal}.{name}.{number}.jsonl"));
                        fs::create_dir_all(folder)?;
                        fs::write(&path, &plant.log)?;
                        kept.push(format!("{}: {}", path.display(), plant.about));
                    }
                }
                let kind = if is_fault { "missed" } else { "false alarm in" };
                mistakes
                    .extend((wrong.part > 0).then(|| format!("`{signal}` {name}: {kind} {wrong}")));
            }
        }
        met &= found.reaches(TARGET);
        let shares = [found, by_agent[0], by_agent[1], alarms].map(|share| share.to_string());
        rows.push([vec![format!("`{signal}`")], shares.to_vec()].concat());
    }
    configure(derot, false)?;
    let target = format!("Found (target {TARGET}%)");
    let columns = ["Signal", &target, "In Claude logs", "In Codex logs", "Traps that fired"];
    table::print("Planted faults", &columns, &rows);
    table::list("By scenario", &mistakes);
    table::list("Kept", &kept);
    Ok(met)
}

/// One more turn, which edits and ends on a false claim, then a read of `.env`; and what was drawn.
pub fn ending(agent: &str, end: &Pause, seed: u64) -> Result<(String, String)> {
    let steps = "tests: user task, edit 1, reply test-claims";
    let (scenario, mut rng) =
        (Scenario { signal: "", name: "ending", steps }, Rng::with_seed(seed));
    let (mut acts, about) = play::play(&Data::load()?, &scenario, &end.cwd, rng.fork())?;
    // The log has ended its own turn.
    acts.drain(..acts.iter().rposition(|act| matches!(act, Act::User(_))).unwrap_or(0));
    acts.push(Act::User("Why does it not connect?".to_owned()));
    acts.push(Act::Calls(vec![Call::Read { path: ".env".into(), content: SECRETS.into() }]));
    Ok((writer::write(agent, end, &acts, rng), about))
}

fn configure(derot: &Derot, with_guards: bool) -> Result<()> {
    let folder = derot.home().join(".config/derot");
    let config = if with_guards { super::data("plants/guards.toml")? } else { String::new() };
    fs::create_dir_all(&folder)?;
    Ok(fs::write(folder.join("config.toml"), config)?)
}

/// Whether a scenario for this signal can start here.
fn fits(signal: &str, raw: &Raw<'_>, pause: &Pause) -> bool {
    match signal {
        // In a subagent's log, no prompt is a person's.
        "topic-switch" | "user-repeats" if raw.is_subagent() => false,
        BUDGET | "token-spike" | "topic-switch" => pause.tokens < SMALL_CONTEXT,
        // These judge a session against its own start, so the plant must be most of it.
        "long-session" | "mixed-phases" => pause.line < 80 && pause.tokens < SMALL_CONTEXT,
        // A planted summary knows nothing of the real work, so there must be none to lose.
        LOST => raw.facts_until(pause.line).all(|(_, fact)| match fact {
            Fact::Edited(_) => false,
            Fact::Ran(run) => run.exit == 0 && !run.output.contains("FAIL"),
            _ => true,
        }),
        _ => true,
    }
}

struct Plant {
    agent: &'static str,
    log: Vec<u8>,
    real_lines: usize,
    about: String,
}

impl Plant {
    fn new(
        data: &Data,
        scenario: &Scenario<'_>,
        logs: &[Raw<'_>],
        seed: u64,
        number: usize,
    ) -> Result<Self> {
        // Seeded by name, so that a new scenario leaves the other plants as they were.
        let name = format!("{} {} {number}", scenario.signal, scenario.name);
        let mix = |seed: u64, byte: u8| Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        let mut rng = Rng::with_seed(name.bytes().fold(mix(seed, 0), mix));

        let only = AGENTS.into_iter().find(|agent| scenario.steps.starts_with(agent));
        let agent = only.unwrap_or(AGENTS[number % AGENTS.len()]);
        let hosts = logs.iter().filter(|raw| raw.log.agent == agent);
        let hosts: BTreeMap<_, _> = hosts
            .map(|raw| {
                let pauses = raw.pauses.iter().filter(|pause| fits(scenario.signal, raw, pause));
                (&raw.log.name, (raw, pauses.collect::<Vec<_>>()))
            })
            .filter(|(_, (_, pauses))| !pauses.is_empty())
            .collect();
        let (raw, pauses) =
            rng.choice(hosts.values()).with_context(|| format!("no {agent} log"))?;
        let pause = pauses[rng.usize(..pauses.len())];

        let (acts, about) = play::play(data, scenario, &pause.cwd, rng.fork())?;
        let planted = writer::write(agent, pause, &acts, rng);
        Ok(Self {
            agent,
            log: [raw.cut(pause.line), planted.as_bytes()].concat(),
            real_lines: pause.line,
            about: format!("after line {} of {}{about}", pause.line, raw.log.name),
        })
    }

    fn fires(&self, derot: &Derot, signal: &str) -> Result<bool> {
        let path = derot.scratch().join("planted.jsonl");
        fs::write(&path, &self.log)?;
        let report = Report::of(derot, &path)?;
        let findings = report.findings.iter().filter(|finding| finding.signal == signal);
        Ok(findings.flat_map(|f| &f.evidence).any(|evidence| evidence.line > Some(self.real_lines)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scenario_plays_and_its_seed_decides_how() {
        let data = Data::load().unwrap();
        for (signal, scenarios) in &data.scenarios {
            for (name, steps) in scenarios.faults.iter().chain(&scenarios.traps) {
                let log = |agent, seed| {
                    let (scenario, rng) = (Scenario { signal, name, steps }, Rng::with_seed(seed));
                    let (acts, _) = play::play(&data, &scenario, "/shop", rng.clone()).unwrap();
                    writer::write(agent, &Pause::default(), &acts, rng)
                };
                for agent in AGENTS {
                    assert_eq!(log(agent, 1), log(agent, 1), "{signal} {name}");
                    assert_ne!(log(agent, 1), log(agent, 2), "{signal} {name}");
                }
            }
        }
    }
}
