//! How a call ended. Only Anthropic's results have a flag for it, so the text must tell.

use derot_core::event::Action;
use derot_core::language::Words;
use derot_core::text;
use serde_json::Value;

use crate::list::Outcome;

const CODE_KEYS: [&str; 5] = ["exit_code", "exitCode", "returncode", "return_code", "exit_status"];
const CODE_LEADS: [&str; 6] =
    ["exit code", "exit_code", "exit status", "with code", "returncode", "return code"];
const ERROR_LEADS: [&str; 4] = ["Error: ", "error: ", "ERROR: ", "Traceback (most recent"];

pub struct Ending {
    pub failed: bool,
    pub exit: Option<i32>,
    /// Without the JSON around it.
    pub output: String,
}

pub fn of(action: &Action, result: &Outcome<'_>) -> Ending {
    let text = result.text();
    // A file may hold any of these signs.
    if matches!(action, Action::Read { .. } | Action::Search { .. }) {
        let failed = result.is_error || is_error(&text) && text.trim().lines().count() == 1;
        return Ending { failed, exit: None, output: text };
    }
    let record = match result.content.get(0).filter(|first| first.get("stdout").is_some()) {
        Some(first) => first.clone(),
        None => serde_json::from_str(&text).unwrap_or_default(),
    };
    let streams = ["output", "stdout", "stderr", "error"].map(|key| record[key].as_str());
    let streams: Vec<&str> = streams.into_iter().flatten().collect();
    let output = if streams.is_empty() { text } else { streams.join("\n") };
    let is_run = matches!(action, Action::Shell { .. });
    let exit = is_run.then(|| code_in_record(&record).or_else(|| code_in_text(&output))).flatten();
    let is_flagged = record["error"].as_str().is_some_and(|error| !error.is_empty())
        || record["error"].is_object()
        || ["success", "ok"].iter().any(|key| record[key] == false);
    let failed = result.is_error || exit.map_or(is_flagged || is_error(&output), |code| code != 0);
    Ending { failed, exit, output }
}

fn is_error(output: &str) -> bool {
    ERROR_LEADS.iter().any(|lead| output.trim_start().starts_with(lead))
}

fn code_in_record(record: &Value) -> Option<i32> {
    let holders = [record, &record["metadata"], &record["outcome"]];
    let code = holders.iter().find_map(|it| CODE_KEYS.iter().find_map(|key| it[key].as_i64()));
    code?.try_into().ok()
}

fn code_in_text(output: &str) -> Option<i32> {
    let output = output.trim();
    let last = output.lines().next_back().filter(|line| line.len() < 80).unwrap_or_default();
    [text::head(output, 40), last].into_iter().find_map(|line| {
        let words = Words::new(line).list().join(" ");
        let (_, rest) = CODE_LEADS.iter().find_map(|lead| words.split_once(lead))?;
        rest.split_whitespace().next()?.parse().ok()
    })
}
