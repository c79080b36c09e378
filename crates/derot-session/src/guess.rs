//! What a tool that derot does not know did, going by its name, its arguments and its result.

use derot_text::text;
use derot_text::words::Words;
use serde_json::Value;

use crate::event::{Action, Change, FileEdit, Hunk};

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

pub fn action(tool: &str, input: &Value) -> Action {
    let get = |keys: &str| keys.split(' ').find_map(|key| input[key].as_str()).map(str::to_owned);
    let verb = get("command").filter(|command| !command.contains(' ')).unwrap_or_default();
    let name = format!("{tool} {verb}").to_lowercase();
    let named = |words: &str| words.split(' ').any(|word| name.contains(word));
    let argv = input["command"]
        .as_array()
        .map(|words| words.iter().filter_map(Value::as_str).collect::<Vec<_>>());
    let listed = input["commands"][0].as_str().map(str::to_owned);
    let line = argv.map(|words| match words[..] {
        [_, "-c" | "-lc", line] => line.to_owned(),
        _ => words.join(" "),
    });
    let old_and_new = get("old_string old_str oldString old_text old")
        .zip(get("new_string new_str newString new_text new"));
    let edit = |path, change| Action::Edit(vec![FileEdit { path, change }]);
    match (
        get("file_path filePath path filename file target_file"),
        old_and_new,
        get("content file_text contents text"),
    ) {
        (Some(path), Some((old, new)), _) => edit(path, Change::Replace(vec![Hunk { old, new }])),
        (Some(path), _, Some(text)) if named("write create save") => {
            edit(path, Change::Write(text))
        }
        (Some(path), ..) if named("read view open cat") => Action::Read { path },
        _ if named("grep search glob find list fetch") => {
            Action::Search { query: get("pattern query").unwrap_or_default() }
        }
        (Some(path), ..) if named("edit write patch insert append replace") => {
            edit(path, Change::Opaque)
        }
        _ => get("command cmd")
            .or(line)
            .or(listed)
            .map_or(Action::Other, |command| Action::Shell { command, cwd: None }),
    }
}

/// `has_flag` is for an API that marks an error; most leave it to the text.
pub fn ending(action: &Action, text: String, has_flag: bool) -> Ending {
    // Do not look for signs of an error in what a read or a search returned: a file may contain any
    // of them.
    if matches!(action, Action::Read { .. } | Action::Search { .. }) {
        let failed = has_flag || is_error(&text) && text.trim().lines().count() == 1;
        return Ending { failed, exit: None, output: text };
    }
    let record: Value = serde_json::from_str(&text).unwrap_or_default();
    let streams = ["output", "output_head", "output_tail", "stdout", "stderr", "error"]
        .map(|key| record[key].as_str());
    let streams: Vec<&str> = streams.into_iter().flatten().collect();
    let output = if streams.is_empty() { text } else { streams.join("\n") };
    let is_run = matches!(action, Action::Shell { .. });
    let exit = is_run.then(|| code_in_record(&record).or_else(|| code_in_text(&output))).flatten();
    let is_flagged = record["error"].as_str().is_some_and(|error| !error.is_empty())
        || record["error"].is_object()
        || ["success", "ok"].iter().any(|key| record[key] == false);
    let failed = has_flag || exit.map_or(is_flagged || is_error(&output), |code| code != 0);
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
