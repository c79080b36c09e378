//! What each of Gemini CLI's tools does, from its name and arguments.

use derot_session::event::{Action, Call, Change, FileEdit, Hunk, Plan};
use serde_json::Value;

use super::wire::ToolCall;
use crate::json::{fingerprint, string};
use crate::tools::{set_todos, todo_status};

pub fn call(id: String, logged: &ToolCall<'_>) -> Call {
    let tool = logged.name.word();
    let mut args: Value = logged.args.get().unwrap_or_default();
    let action = action(tool, &args).unwrap_or(Action::Other);
    if let Some(args) = args.as_object_mut() {
        args.retain(|key, _| !matches!(key.as_str(), "instruction" | "wait_for_previous"));
    }
    // Measured in compact form, since a document indents its arguments.
    let bytes = logged.args.json().lines().map(|line| line.trim().len()).sum();
    Call::new(id, tool, action, fingerprint(tool, &args), bytes)
}

fn action(tool: &str, args: &Value) -> Option<Action> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| string(args, key));
    let path = || first(&["file_path", "absolute_path", "path"]);
    let edit = |change| Some(Action::Edit(vec![FileEdit { path: path()?, change }]));
    Some(match tool {
        "run_shell_command" => Action::Shell {
            command: first(&["command"])?,
            cwd: first(&["dir_path", "directory"]).filter(|dir| !dir.is_empty()),
        },
        "read_file" => Action::Read { path: path()? },
        "write_file" => edit(first(&["content"]).map_or(Change::Opaque, Change::Write))?,
        "replace" => edit(match (first(&["old_string"]), first(&["new_string"])) {
            (Some(old), Some(new)) if old.is_empty() => Change::Write(new),
            (Some(old), Some(new)) => Change::Replace(vec![Hunk { old, new }]),
            _ => Change::Opaque,
        })?,
        "get_internal_docs"
        | "glob"
        | "google_web_search"
        | "grep_search"
        | "list_directory"
        | "read_many_files"
        | "read_mcp_resource"
        | "search_file_content"
        | "web_fetch" => {
            let query = first(&["pattern", "query", "prompt", "url", "uri", "dir_path", "path"]);
            let listed = || args.get("include").or(args.get("paths")).map(Value::to_string);
            Action::Search { query: query.or_else(listed).unwrap_or_default() }
        }
        "write_todos" => set_todos(&args["todos"], "description")?,
        "tracker_create_task" => {
            Action::AddTodo { text: first(&["title"])?, description: first(&["description"]) }
        }
        "tracker_update_task" => Action::UpdateTodo {
            id: first(&["id"])?,
            text: first(&["title"]),
            description: first(&["description"]),
            status: todo_status(args),
        },
        "exit_plan_mode" => Action::ProposePlan(Plan {
            text: first(&["plan"]).unwrap_or_default(),
            path: first(&["plan_path", "plan_filename"]),
        }),
        "ask_user" => Action::Ask,
        "invoke_agent" | "delegate_to_agent" | "generalist" | "codebase_investigator" => {
            let task = first(&["prompt", "objective", "request", "task"]);
            Action::Delegate { task: task.unwrap_or_default() }
        }
        "read_background_output" => {
            Action::Wait { job: args["pid"].as_u64().map(|pid| pid.to_string()) }
        }
        "activate_skill"
        | "cli_help"
        | "complete_task"
        | "enter_plan_mode"
        | "list_background_processes"
        | "list_mcp_resources"
        | "save_memory"
        | "update_topic" => Action::Bookkeeping,
        _ if tool.starts_with("tracker_") => Action::Bookkeeping,
        _ => Action::Other,
    })
}
