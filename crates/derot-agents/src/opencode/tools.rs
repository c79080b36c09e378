//! What OpenCode's tools do, and how their calls ended.

use derot_session::event::{
    Action, Answer, Call, Change, FileEdit, Hunk, Plan, Status, ToolResult,
};
use derot_text::marks::SIGNATURE;
use derot_text::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::Part;
use crate::json::{self, string};
use crate::patch;
use crate::tools::set_todos;

pub fn call(part: &Part, plan: &Draft) -> Call {
    let (tool, input) = (&part.tool, &part.state.input);
    let action = action(tool, input, plan).unwrap_or(Action::Other);
    Call::new(
        part.call.clone(),
        tool,
        action,
        json::fingerprint(tool, input),
        input.to_string().len(),
    )
}

/// `None` while the call runs.
pub fn result(part: Part) -> Option<ToolResult> {
    let Part { call: id, tool, state, .. } = part;
    let mut result = ToolResult { id, ..ToolResult::default() };
    match state.status.as_str() {
        "completed" => result.output = state.output,
        "error" => {
            (result.status, result.reason) = match state.metadata.interrupted {
                true => (Status::Interrupted, None),
                false => cause(&state.error),
            };
            return Some(ToolResult { output: state.error, ..result });
        }
        _ => return None,
    }
    match tool.as_str() {
        "bash" | "shell" => command_ended(&mut result, state.metadata.exit),
        "question" => result.answers = answers(&state.input, &state.metadata.answers),
        "task" => task_ended(&mut result),
        // Stands in for a call of an unknown tool, or one with malformed arguments.
        "invalid" => result.status = Status::Failed,
        _ => {}
    }
    Some(result)
}

/// The plan file written last, masked. The call that offers a plan does not say what it is.
#[derive(Default, Serialize, Deserialize)]
pub struct Draft {
    path: Option<String>,
    text: String,
}

impl Draft {
    pub fn follow(&mut self, action: &Action) {
        const KEPT: usize = 4_000;
        let Action::Edit(edits) = action else { return };
        for edit in edits {
            if !edit.path.ends_with(".md") || edit.path.rsplit(['/', '\\']).nth(1) != Some("plans")
            {
                continue;
            }
            let path = Some(text::keep(&edit.path, KEPT));
            if self.path != path {
                *self = Self { path, text: String::new() };
            }
            match &edit.change {
                Change::Write(content) => self.text = text::keep(content, KEPT),
                Change::Replace(hunks) => {
                    for hunk in hunks.iter().filter(|hunk| !hunk.old.trim().is_empty()) {
                        let edited = self.text.replacen(hunk.old.trim(), hunk.new.trim(), 1);
                        self.text = text::keep(&edited, KEPT);
                    }
                }
                Change::Delete | Change::Opaque => self.text.clear(),
            }
        }
    }
}

/// A subagent's report: `<task id="…" state="…">`, then its words in another tag.
pub struct Task<'a> {
    pub id: &'a str,
    pub state: &'a str,
}

impl<'a> Task<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (id, rest) = text.strip_prefix("<task id=\"")?.split_once('"')?;
        Some(Self { id, state: rest.strip_prefix(" state=\"")?.split_once('"')?.0 })
    }
}

fn action(tool: &str, input: &Value, plan: &Draft) -> Option<Action> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| string(input, key));
    let edit = |change| Some(Action::Edit(vec![FileEdit { path: first(&["filePath"])?, change }]));
    Some(match tool {
        "bash" | "shell" => {
            Action::Shell { command: first(&["command"])?, cwd: first(&["workdir"]) }
        }
        "read" => Action::Read { path: first(&["filePath"])? },
        "grep" | "glob" | "list" | "lsp" | "webfetch" | "websearch" | "codesearch" => {
            let query = first(&["pattern", "query", "url", "path", "filePath"]);
            Action::Search { query: query.unwrap_or_default() }
        }
        "edit" => edit(replacements(std::slice::from_ref(input)))?,
        "multiedit" => edit(input["edits"].as_array().map_or(Change::Opaque, |e| replacements(e)))?,
        "write" => edit(first(&["content"]).map_or(Change::Opaque, Change::Write))?,
        "apply_patch" | "patch" => Action::Edit(patch::parse(input["patchText"].as_str()?, None)),
        "todowrite" => set_todos(&input["todos"], "content")?,
        "task" => Action::Delegate { task: first(&["description", "prompt"]).unwrap_or_default() },
        "question" => Action::Ask,
        "plan_exit" => {
            Action::ProposePlan(Plan { text: plan.text.clone(), path: plan.path.clone() })
        }
        // The calls in a batch are parts of their own.
        "batch" | "invalid" | "plan_enter" | "skill" | "todoread" => Action::Bookkeeping,
        _ => Action::Other,
    })
}

fn replacements(edits: &[Value]) -> Change {
    let hunk =
        |edit| Some(Hunk { old: string(edit, "oldString")?, new: string(edit, "newString")? });
    match edits.iter().map(hunk).collect::<Option<Vec<_>>>() {
        // Replacing nothing is how this tool creates a file.
        Some(mut hunks) if hunks.len() == 1 && hunks[0].old.is_empty() => {
            Change::Write(hunks.remove(0).new)
        }
        Some(hunks) => Change::Replace(hunks),
        None => Change::Opaque,
    }
}

/// Why a call ended in an error, and what the user said about it.
fn cause(error: &str) -> (Status, Option<String>) {
    let error = error.strip_prefix("Error: ").unwrap_or(error);
    let starts = |openings: &[&str]| openings.iter().any(|opening| error.starts_with(opening));
    if starts(&["The user rejected permission", "The user dismissed this question"]) {
        let feedback =
            error.split_once("with the following feedback:").map(|(_, said)| said.trim());
        (Status::Rejected, feedback.filter(|said| !said.is_empty()).map(str::to_owned))
    } else if starts(&["The user has specified a rule", SIGNATURE]) {
        (Status::Denied, None)
    } else if starts(&["Tool execution aborted"]) || error == "Cancelled" {
        (Status::Interrupted, None)
    } else {
        (Status::Failed, None)
    }
}

/// A command is "completed" however it ended. Without an exit code, a trailer says why.
fn command_ended(result: &mut ToolResult, exit: Option<i64>) {
    // Windows codes are unsigned, and mean the same with their bits read as signed.
    result.exit = exit.map(|code| code as i32);
    let mut output = result.output.as_str();
    if let Some(rest) = output.strip_prefix("...output truncated...\n\nFull output saved to: ") {
        output = rest.split_once("\n\n").map_or(output, |(_, kept)| kept);
    }
    let trailer = ["shell_metadata", "bash_metadata", "metadata"].iter().find_map(|tag| {
        output.strip_suffix(&format!("\n</{tag}>"))?.rsplit_once(&format!("\n\n<{tag}>\n"))
    });
    let (printed, note) = trailer.unwrap_or((output, ""));
    let printed = if printed == "(no output)" { "" } else { printed };
    let (status, output) = if note.contains("User aborted the command") {
        (Status::Interrupted, printed.to_owned())
    } else if note.contains("terminated command after exceeding timeout") {
        (Status::Failed, format!("{printed}\n{note}"))
    } else if exit.is_some_and(|code| code != 0) {
        (Status::Failed, printed.to_owned())
    } else {
        (Status::Ok, printed.to_owned())
    };
    (result.status, result.output) = (status, output);
}

fn task_ended(result: &mut ToolResult) {
    match Task::parse(&result.output) {
        Some(Task { id, state: "running" }) => {
            (result.status, result.handle) = (Status::Running, Some(id.to_owned()));
        }
        Some(Task { state: "error", .. }) => result.status = Status::Failed,
        _ => {}
    }
    let report = ["task_result", "task_error"].iter().find_map(|tag| {
        let (_, rest) = result.output.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim().to_owned())
    });
    if let Some(report) = report {
        result.output = report;
    }
}

fn answers(input: &Value, chosen: &[Vec<String>]) -> Vec<Answer> {
    let answer = |(asked, chosen): (&Value, &Vec<String>)| {
        Some(Answer { question: string(asked, "question")?, answer: chosen.join(", ") })
    };
    let pairs = json::list(&input["questions"]).zip(chosen);
    pairs.filter(|(_, chosen)| !chosen.is_empty()).filter_map(answer).collect()
}
