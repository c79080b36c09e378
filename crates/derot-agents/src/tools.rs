//! Calls of agents whose tools are told by their names and arguments.

use derot_session::event::{
    Action, Call, Change, FileEdit, Plan, Status, Todo, TodoStatus, ToolResult,
};
use derot_session::guess;
use serde_json::Value;

use crate::json::{fingerprint, list, string};
use crate::patch;

/// `input` may be JSON within a string, as OpenAI has it.
pub fn call(id: String, tool: &str, input: &Value) -> Call {
    let parsed = input.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let input = parsed.as_ref().unwrap_or(input);
    let action = known(tool, input).unwrap_or_else(|| guess::action(tool, input));
    Call::new(id, tool, action, fingerprint(tool, input), input.to_string().len())
}

/// `has_flag` is the API's own mark of an error.
pub fn result(id: String, action: &Action, text: String, has_flag: bool) -> ToolResult {
    let guess::Ending { failed, exit, output } = guess::ending(action, text, has_flag);
    // With no code at all, the ledger would take a failed command for one that never started.
    let exit = exit.or((failed && matches!(action, Action::Shell { .. })).then_some(1));
    let status = if failed { Status::Failed } else { Status::Ok };
    ToolResult { id, status, exit, output, ..ToolResult::default() }
}

/// The text of a string, or of a list of blocks.
pub fn text(content: &Value) -> String {
    let blocks = list(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

fn known(tool: &str, input: &Value) -> Option<Action> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| string(input, key));
    Some(match &*tool.to_lowercase().replace('_', "") {
        "applypatch" => {
            let text = input.as_str().map(str::to_owned).or_else(|| first(&["input", "patch"]))?;
            Action::Edit(patch::parse(&text, None))
        }
        "delete" | "deletefile" => Action::Edit(vec![FileEdit {
            path: first(&["path", "target_file"])?,
            change: Change::Delete,
        }]),
        "rg" | "ls" => Action::Search { query: first(&["pattern", "path"]).unwrap_or_default() },
        "todowrite" if input["merge"] != true => set_todos(&input["todos"], "content")?,
        "exitplanmode" | "createplan" => {
            Action::ProposePlan(Plan { text: first(&["plan", "summary"])?, path: None })
        }
        "askuser" | "askquestion" | "askuserquestion" => Action::Ask,
        "task" | "agent" | "subagent" => {
            Action::Delegate { task: first(&["description", "prompt"])? }
        }
        "readbash" | "writebash" | "readpowershell" | "readagent" => {
            Action::Wait { job: first(&["shellId"]) }
        }
        "todowrite" | "updatetodo" | "reportintent" | "skill" | "stopbash" | "listbash"
        | "storememory" => Action::Bookkeeping,
        _ => return None,
    })
}

/// Sets the to-do list to a JSON list, whose items have their text under `key`.
pub fn set_todos(list: &Value, key: &str) -> Option<Action> {
    let todo = |item: &Value| {
        let status = todo_status(item).unwrap_or(TodoStatus::Open);
        Some(Todo { text: string(item, key)?, status })
    };
    Some(Action::SetTodos(list.as_array()?.iter().filter_map(todo).collect()))
}

pub fn todo_status(item: &Value) -> Option<TodoStatus> {
    Some(match item["status"].as_str()? {
        "in_progress" => TodoStatus::Doing,
        "completed" | "closed" => TodoStatus::Done,
        "cancelled" | "deleted" => TodoStatus::Dropped,
        _ => TodoStatus::Open,
    })
}
