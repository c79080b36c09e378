//! Replays each repository's sessions in order through the real hook: a start, and then every command
//! whose output may hold an error. Nobody runs `derot learn`.
//!
//! `known-error-lines.tsv` has a verdict on each line that is spoken. What should have been spoken is
//! found without derot's idea of an error: any line of trouble that commands print in two sessions is
//! listed in `recurring-errors.tsv` by its hash, with the first session that got past it or `-`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use derot_session::event::{Action, Kind, Origin, Status};
use derot_text::{hash, text};
use regex::Regex;
use serde_json::json;

use super::{HALVES, Options, Stage, repositories};
use crate::derot::Derot;
use crate::eval::hooks::stage::{self, Heard};
use crate::eval::rows;
use crate::eval::table::{self, Share};
use crate::train::data::Session;

const APT_AT_LEAST: usize = 90;
const SPOKEN_AT_LEAST: usize = 50;
const TROUBLE: &str = "(?i)error|fatal|not found|no such|no module|no match|cannot |could not|unable to|\
    denied|not permitted|unknown |invalid|illegal|missing|deprecated|refused|unrecognized|unexpected";
/// A command that exits 0 with more output than this is not listed as having failed.
const SHORT: usize = 500;

struct Ran {
    line: u64,
    command: String,
    output: String,
    has_failed: bool,
}

/// Where a line of trouble first shows in a session: its place in the history, and the command's.
type Sighting = (usize, usize);

pub fn run(derot: &Derot, folder: &Path, options: &Options) -> Result<bool> {
    let (verdicts, known) =
        (rows::<3>("known-error-lines.tsv")?, rows::<3>("recurring-errors.tsv")?);
    let trouble = Regex::new(TROUBLE)?;
    let (mut apt, mut spoken) = ([Share::default(); 2], [Share::default(); 2]);
    let (mut new_lines, mut new_errors, mut missed) = (Vec::new(), Vec::new(), Vec::new());
    for repository in repositories(folder, options)? {
        let (half, stage) = (usize::from(repository.half == HALVES[1]), Stage::new(derot)?);
        let (mut history, mut said) = (Vec::new(), BTreeSet::new());
        for (place, session) in repository.sessions.iter().enumerate() {
            let commands = commands(session)?;
            for (index, line) in replay(derot, &stage, session, &commands, &trouble)? {
                let ran = &commands[index];
                let is_it =
                    |row: &&[String; 3]| row[0] == session.number && row[1] == ran.line.to_string();
                match verdicts.iter().find(is_it) {
                    Some(row) => apt[half].count(row[2] == "apt"),
                    None => new_lines.push(format!(
                        "{}:{} {}\n  {line}",
                        session.number,
                        ran.line,
                        story(&commands[index..], true)
                    )),
                }
                said.insert((place, index));
            }
            stage.add(session)?;
            history.push(commands);
        }
        let mut due = BTreeSet::new();
        for (line, sightings) in recurring(&history, &trouble) {
            let id = hash::id(hash::of(&line));
            let number = |place: usize| &repository.sessions[place].number;
            let Some(row) = known.iter().find(|row| row[0] == repository.name && row[1] == id)
            else {
                let stories = sightings.iter().take(2).map(|(place, index)| {
                    format!("\n  {} {}", number(*place), story(&history[*place][*index..], false))
                });
                // A star marks where a line was spoken.
                let places = sightings.iter().map(|at| {
                    let star = if said.contains(at) { "*" } else { "" };
                    format!("{}:{}{star}", number(at.0), history[at.0][at.1].line)
                });
                let (name, places) = (&repository.name, Vec::from_iter(places).join(" "));
                new_errors.push(format!(
                    "{name} {id} at {places}: {}{}",
                    text::shorten(&line, 130),
                    stories.collect::<String>()
                ));
                continue;
            };
            let fixed = repository.sessions.iter().position(|it| it.number == row[2]);
            due.extend(
                sightings.into_iter().filter(|(place, _)| fixed.is_some_and(|it| it < *place)),
            );
        }
        for (place, index) in due {
            spoken[half].count(said.contains(&(place, index)));
            let name =
                || format!("{}:{}", repository.sessions[place].number, history[place][index].line);
            missed.extend((!said.contains(&(place, index))).then(name));
        }
    }
    let totals =
        [0, 1].map(|at| vec![HALVES[at].to_owned(), apt[at].to_string(), spoken[at].to_string()]);
    let columns =
        ["Half", "Lines that are apt", "Errors that recur with a known fix, and get a line"];
    table::print("Known errors, model-labelled", &columns, &totals);
    println!("No line at: {}\n", missed.join(" "));
    table::list("Lines that are not labelled", &new_lines);
    table::list("Recurring errors that are not labelled", &new_errors);
    let is_met = |at: usize| apt[at].reaches(APT_AT_LEAST) && spoken[at].reaches(SPOKEN_AT_LEAST);
    Ok(new_lines.is_empty() && new_errors.is_empty() && is_met(0) && is_met(1))
}

/// The agent's own commands that ended, in order.
fn commands(session: &Session) -> Result<Vec<Ran>> {
    let (mut waiting, mut all) = (HashMap::new(), Vec::new());
    for event in session.events()?.into_iter().filter(|it| it.origin == Origin::Own) {
        match event.kind {
            Kind::Call(call) => {
                if let Action::Shell { command, .. } = call.action {
                    waiting.insert(call.id, command);
                }
            }
            Kind::Result(result) if matches!(result.status, Status::Ok | Status::Failed) => {
                let (line, has_failed) =
                    (event.place.line.unwrap_or(0), result.status == Status::Failed);
                let command = waiting.remove(&result.id);
                all.extend(command.map(|command| Ran {
                    line,
                    command,
                    output: result.output,
                    has_failed,
                }));
            }
            _ => {}
        }
    }
    Ok(all)
}

/// The lines on known errors, each with its command's index.
fn replay(
    derot: &Derot,
    stage: &Stage,
    session: &Session,
    commands: &[Ran],
    trouble: &Regex,
) -> Result<Vec<(usize, String)>> {
    let call = |event: &str, mut payload: serde_json::Value| -> Result<Heard> {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!(format!("replay-{}", session.number));
        payload["cwd"] = json!(stage.project);
        let output = stage::call(derot, &session.agent, &stage.home, &stage.project, &payload)?;
        Ok(Heard::new(&payload, 0, &output.stdout))
    };
    call("SessionStart", json!({"source": "startup"}))?;
    let mut said = Vec::new();
    for (index, ran) in commands.iter().enumerate() {
        if !ran.has_failed && !trouble.is_match(&ran.output) {
            continue;
        }
        let mut payload = json!({"tool_name": "Bash", "tool_input": {"command": ran.command}});
        payload["tool_use_id"] = json!(format!("call-{index}"));
        let (event, key, value) = match (session.agent.as_str(), ran.has_failed) {
            // Codex gives its hooks no exit code.
            ("codex", _) => ("PostToolUse", "tool_response", json!(ran.output)),
            (_, true) => {
                ("PostToolUseFailure", "error", json!(format!("Exit code 1\n{}", ran.output)))
            }
            (_, false) => {
                ("PostToolUse", "tool_response", json!({"stdout": ran.output, "stderr": ""}))
            }
        };
        payload[key] = value;
        let heard = call(event, payload)?.context;
        said.extend(
            heard.lines().find(|it| it.contains("Known error")).map(|it| (index, it.to_owned())),
        );
    }
    Ok(said)
}

/// Each line of trouble, without its digits, that commands printed in two sessions or more.
fn recurring(history: &[Vec<Ran>], trouble: &Regex) -> BTreeMap<String, Vec<Sighting>> {
    let mut all: BTreeMap<String, Vec<Sighting>> = BTreeMap::new();
    for (place, commands) in history.iter().enumerate() {
        for (index, ran) in
            commands.iter().enumerate().filter(|(_, it)| it.has_failed || it.output.len() < SHORT)
        {
            let plain = text::plain(&ran.output);
            let lines =
                plain.lines().map(str::trim).filter(|it| it.len() > 14 && trouble.is_match(it));
            for line in lines.take(3) {
                let sightings =
                    all.entry(line.replace(|c: char| c.is_ascii_digit(), "")).or_default();
                if sightings.last().is_none_or(|(last, _)| *last != place) {
                    sightings.push((place, index));
                }
            }
        }
    }
    all.retain(|_, sightings| sightings.len() > 1);
    all
}

/// A command and those that followed it, for whoever gives the verdict.
fn story(commands: &[Ran], with_output: bool) -> String {
    let told = |ran: &Ran| {
        let command = ran
            .command
            .strip_prefix("cd ")
            .and_then(|it| it.split_once("&& "))
            .map_or(&*ran.command, |it| it.1);
        format!("{}{}", if ran.has_failed { "✗ " } else { "" }, text::excerpt(command, 75))
    };
    let output = commands.first().filter(|_| with_output).map(|it| text::excerpt(&it.output, 170));
    let all = Vec::from_iter(commands.iter().take(3).map(told)).join(" → ");
    all + &output.map(|it| format!("\n  printed: {it}")).unwrap_or_default()
}
