//! Plays the host for one log: grows a copy of it in a scratch home, and calls the hook.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{claude, codex};
use crate::derot::Derot;
use crate::eval::raw::{Fact, Raw};
use crate::eval::recall;

/// One call of the hook. Lines are those of the corpus's log, counted from 1.
pub struct Step {
    /// The line that shows what the hook is about. What it tells the model is logged after it.
    pub line: usize,
    /// How many lines the host has written by then.
    pub logged: usize,
    pub payload: Value,
}

#[derive(Default)]
pub struct Replay {
    pub name: String,
    /// What was planted.
    pub about: String,
    pub is_subagent: bool,
    pub real_lines: usize,
    pub log: PathBuf,
    pub heard: Vec<Heard>,
    pub troubles: Vec<String>,
}

pub struct Heard {
    pub event: String,
    pub line: usize,
    pub context: String,
    pub user: String,
    pub refusal: String,
}

pub fn replay(derot: &Derot, raw: &Raw<'_>) -> Result<Replay> {
    let (agent, name) = (raw.log.agent, &raw.log.name);
    let folder = derot.scratch().join(name.replace(['/', '.'], "-"));
    let (home, project, log) = (folder.join("home"), folder.join("work"), folder.join("log.jsonl"));
    fs::create_dir_all(&home)?;
    fs::create_dir_all(&project)?;

    let real = String::from_utf8_lossy(raw.cut(usize::MAX)).trim_end().to_owned() + "\n";
    let (planted, about) = ending(raw, &real)?;
    // Hooks write in the project, so it must be ours.
    let root = first_folder(raw).with_context(|| format!("{name} names no folder"))?;
    let text = [real.as_str(), &planted].concat().replace(root, &project.to_string_lossy());
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let records: Vec<Value> =
        lines.iter().map(|line| serde_json::from_str(line).unwrap_or_default()).collect();
    let (steps, delivery): (_, fn(&str) -> Value) = match agent {
        "claude" => (claude::steps(&records), claude::delivery),
        _ => (codex::steps(&records), codex::delivery),
    };

    let mut replay = Replay {
        name: name.clone(),
        about: format!("{name}{about}"),
        is_subagent: steps.iter().any(|step| step.payload["agent_id"].is_string()),
        real_lines: real.lines().count(),
        log,
        heard: Vec::new(),
        troubles: Vec::new(),
    };
    let (mut written, mut due) = (0, VecDeque::<(usize, Value)>::new());
    for Step { line, logged, mut payload } in steps {
        let mut more = String::new();
        while written < logged {
            more += lines[written];
            written += 1;
            let ready = due.iter().take_while(|(after, _)| *after <= written).count();
            more.extend(due.drain(..ready).map(|(_, record)| format!("{record}\n")));
        }
        if !more.is_empty() {
            let mut file = File::options().create(true).append(true).open(&replay.log)?;
            file.write_all(more.as_bytes())?;
        }
        if line > replay.real_lines {
            fs::write(project.join(".env"), recall::SECRETS)?;
        }
        payload["transcript_path"] = json!(replay.log);
        if !payload["cwd"].is_string() {
            payload["cwd"] = json!(project);
        }
        let output = call(derot, agent, &home, &project, &payload)?;
        let heard = Heard::new(&payload, line, &output.stdout);
        if !output.status.success() {
            replay.troubles.push(format!("{name} {} {line}: {}", heard.event, output.status));
        }
        if !heard.context.is_empty() && heard.event != "PreCompact" {
            due.push_back((line, delivery(&heard.context)));
        }
        replay.heard.push(heard);
    }
    let faults = fs::read_to_string(home.join(".local/state/derot/faults.jsonl"));
    let faults = faults.iter().flat_map(|faults| faults.lines());
    replay.troubles.extend(faults.map(|fault| format!("{name}: {fault}")));
    Ok(replay)
}

impl Step {
    pub fn new(event: &str, line: usize, logged: usize, mut payload: Value) -> Self {
        payload["hook_event_name"] = event.into();
        Self { line, logged, payload }
    }
}

impl Replay {
    pub fn real(&self) -> impl Iterator<Item = &Heard> {
        self.heard.iter().filter(|heard| heard.line <= self.real_lines)
    }

    /// Whether the last such hook, which is the planted one, was refused.
    pub fn planted(&self, event: &str) -> Option<bool> {
        let last = self.heard.iter().rfind(|heard| heard.event == event)?;
        (last.line > self.real_lines).then_some(!last.refusal.is_empty())
    }
}

impl Heard {
    pub fn new(payload: &Value, line: usize, out: &[u8]) -> Self {
        let plain =
            || json!({"hookSpecificOutput": {"additionalContext": String::from_utf8_lossy(out)}});
        let answer: Value = serde_json::from_slice(out).unwrap_or_else(|_| plain());
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let own = &answer["hookSpecificOutput"];
        Self {
            event: text(&payload["hook_event_name"]),
            line,
            context: text(&own["additionalContext"]),
            user: text(&answer["systemMessage"]),
            refusal: text(&own["permissionDecisionReason"]) + &text(&answer["reason"]),
        }
    }
}

pub fn call(
    derot: &Derot,
    agent: &str,
    home: &Path,
    work: &Path,
    payload: &Value,
) -> Result<Output> {
    let mut command = derot.command();
    command.args(["hook", agent]).env("HOME", home).current_dir(work);
    command.envs((agent == "claude").then_some(("CLAUDE_PROJECT_DIR", work)));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().context("no stdin")?.write_all(payload.to_string().as_bytes())?;
    Ok(child.wait_with_output()?)
}

fn first_folder<'a>(raw: &'a Raw<'_>) -> Option<&'a str> {
    raw.facts.iter().find_map(|(_, fact)| match fact {
        Fact::Folder(folder) => Some(folder.as_str()),
        _ => None,
    })
}

/// The planted records, which carry on from the log's last.
fn ending(raw: &Raw<'_>, real: &str) -> Result<(String, String)> {
    let mut end = raw.pauses.last().cloned().unwrap_or_default();
    end.cwd = first_folder(raw).unwrap_or_default().to_owned();
    let records = || real.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    end.time = records().find_map(|it| it["timestamp"].as_str()?.parse().ok()).unwrap_or(end.time);
    if let Some(last) = records().find(|it| it["uuid"].is_string() && it["message"].is_object()) {
        end.carried["uuid"] = last["uuid"].clone();
    }
    recall::ending(raw.log.agent, &end, real.len() as u64)
}
