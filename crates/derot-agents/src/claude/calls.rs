//! Claude Code's tools, as actions.

use derot_session::event::{Action, Call, Change, FileEdit, Hunk, Plan};
use derot_text::text;
use serde_json::Value;

use super::wire::{Block, part};
use crate::json::{fingerprint, list, string};
use crate::tools::{set_todos, todo_status};

pub fn call(block: &Block<'_>) -> Call {
    let mut input: Value = part(block.input);
    // First, since `action` takes the long texts out of the input.
    let fingerprint = fingerprint(&block.name, &input);
    let action = action(&block.name, &mut input).unwrap_or(Action::Other);
    Call::new(block.id.to_string(), &block.name, action, fingerprint, block.input.len())
}

/// The masked questions that an MCP server's `AskUserQuestion` puts. Its result does not repeat them.
pub fn mcp_questions(block: &Block<'_>) -> Option<Vec<String>> {
    let input: Value = block.name.ends_with("__AskUserQuestion").then(|| part(block.input))?;
    let asked = list(&input["questions"]).chain([&input]).filter_map(|it| string(it, "question"));
    Some(asked.take(8).map(|question| text::excerpt(&question, 240)).collect())
}

fn action(tool: &str, input: &mut Value) -> Option<Action> {
    let first = |input: &Value, keys: &[&str]| keys.iter().find_map(|key| string(input, key));
    let path = first(input, &["file_path", "notebook_path"]);
    let edit = |change: Change| Some(Action::Edit(vec![FileEdit { path: path.clone()?, change }]));
    Some(match tool {
        "Bash" => Action::Shell { command: take(input, "command")?, cwd: None },
        "Read" | "NotebookRead" => Action::Read { path: path? },
        "Grep" | "Glob" | "LS" | "LSP" | "WebSearch" | "WebFetch" => Action::Search {
            query: first(input, &["pattern", "query", "url", "path"]).unwrap_or_default(),
        },
        "Edit" => edit(hunk(input).map_or(Change::Opaque, |hunk| Change::Replace(vec![hunk])))?,
        "MultiEdit" => {
            let edits = input.get_mut("edits")?.as_array_mut()?;
            edit(Change::Replace(edits.iter_mut().filter_map(hunk).collect()))?
        }
        "Write" => edit(take(input, "content").map_or(Change::Opaque, Change::Write))?,
        "NotebookEdit" => edit(Change::Opaque)?,
        "TodoWrite" => set_todos(input.get("todos")?, "content")?,
        "TaskCreate" => Action::AddTodo {
            text: first(input, &["subject", "description"])?,
            description: string(input, "description"),
        },
        "TaskUpdate" => Action::UpdateTodo {
            id: input.get("taskId")?.to_string().trim_matches('"').to_owned(),
            text: string(input, "subject"),
            description: string(input, "description"),
            status: todo_status(input),
        },
        "ExitPlanMode" | "exit_plan_mode" => Action::ProposePlan(Plan {
            text: take(input, "plan").unwrap_or_default(),
            path: string(input, "planFilePath"),
        }),
        _ if tool.ends_with("AskUserQuestion") => Action::Ask,
        "Task" | "Agent" | "SendMessage" => Action::Delegate {
            task: first(input, &["description", "summary", "prompt"]).unwrap_or_default(),
        },
        "TaskOutput" | "BashOutput" | "AgentOutputTool" | "Monitor" | "Sleep" => {
            Action::Wait { job: first(input, &["task_id", "bash_id", "agentId"]) }
        }
        "TaskList" | "TaskGet" | "TaskStop" | "TodoRead" | "ToolSearch" | "EnterPlanMode"
        | "KillShell" | "KillBash" | "ScheduleWakeup" => Action::Bookkeeping,
        _ => Action::Other,
    })
}

fn hunk(edit: &mut Value) -> Option<Hunk> {
    Some(Hunk { old: take(edit, "old_string")?, new: take(edit, "new_string")? })
}

fn take(input: &mut Value, key: &str) -> Option<String> {
    match input.get_mut(key)?.take() {
        Value::String(text) => Some(text),
        _ => None,
    }
}
