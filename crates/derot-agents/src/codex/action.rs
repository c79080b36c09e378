//! What each of Codex's tools does, from its name and arguments.

use std::borrow::Cow;

use derot_session::event::{Action, Call, Change, FileEdit};
use derot_text::hash;
use serde_json::{Value, json};

use crate::json::{fingerprint, string};
use crate::patch;
use crate::tools::set_todos;

pub fn call(id: String, tool: &str, input: &Value, bytes: usize) -> Call {
    let action = action(tool, input);
    let fingerprint = match &action {
        // How a command is run (terminal, login shell, permissions) is no part of what it asks.
        Action::Shell { command, cwd } => fingerprint("shell", &json!([command, cwd])),
        _ => fingerprint(tool, input),
    };
    Call::new(id, tool, action, fingerprint, bytes)
}

pub fn nested(id: String, tool: &str, input: &Value) -> Call {
    Call { nested: true, ..call(id, tool, input, 0) }
}

pub fn nested_edit(id: String, edits: Vec<FileEdit>) -> Call {
    let fingerprint = edits.iter().fold(0, |seed, edit| {
        let seed = hash::chain(seed, &edit.path);
        match &edit.change {
            Change::Replace(hunks) => hunks
                .iter()
                .fold(seed, |seed, hunk| hash::chain(hash::chain(seed, &hunk.old), &hunk.new)),
            Change::Write(content) => hash::chain(seed, content),
            Change::Delete | Change::Opaque => seed,
        }
    });
    Call { nested: true, ..Call::new(id, "apply_patch", Action::Edit(edits), fingerprint, 0) }
}

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "exec_command" | "shell" | "shell_command" | "local_shell" | "container.exec")
}

/// The job that stands for a script which is still running.
pub fn cell(id: &str) -> String {
    format!("cell {id}")
}

fn action(tool: &str, input: &Value) -> Action {
    let first = |keys: &[&str]| keys.iter().find_map(|key| string(input, key));
    let name = |key: &str| match input.get(key)? {
        Value::Number(number) => Some(number.to_string()),
        other => other.as_str().map(str::to_owned),
    };
    match tool {
        _ if is_shell(tool) => shell(input).unwrap_or(Action::Other),
        "apply_patch" => {
            let text = input.as_str().or_else(|| input["input"].as_str());
            Action::Edit(patch::parse(text.or(input["patch"].as_str()).unwrap_or_default(), None))
        }
        "write_stdin" => Action::Wait { job: name("session_id") },
        "wait" => Action::Wait { job: name("cell_id").map(|id| cell(&id)) },
        "wait_agent" | "sleep" => Action::Wait { job: None },
        "update_plan" => set_todos(&input["plan"], "step").unwrap_or(Action::Bookkeeping),
        "request_user_input" => Action::Ask,
        "spawn_agent" | "send_input" | "followup_task" | "assign_task" | "spawn_agents_on_csv" => {
            let task = first(&["message", "instruction"]).filter(|task| !is_encrypted(task));
            Action::Delegate { task: task.or_else(|| first(&["task_name"])).unwrap_or_default() }
        }
        "read_file" | "view_image" => {
            first(&["file_path", "path"]).map_or(Action::Other, |path| Action::Read { path })
        }
        "grep_files" | "list_dir" | "read_mcp_resource" | "web_search" | "web.run" => {
            let query = first(&["pattern", "dir_path", "uri", "query", "url"]);
            Action::Search { query: query.unwrap_or_default() }
        }
        "exec"
        | "close_agent"
        | "create_goal"
        | "get_goal"
        | "interrupt_agent"
        | "list_agents"
        | "list_mcp_resource_templates"
        | "list_mcp_resources"
        | "request_permissions"
        | "resume_agent"
        | "send_message"
        | "tool_search"
        | "tool_suggest"
        | "update_goal" => Action::Bookkeeping,
        _ => Action::Other,
    }
}

/// With OpenAI's models, messages between agents are Fernet tokens.
pub fn is_encrypted(text: &str) -> bool {
    text.starts_with("gAAAA") && !text.contains(' ')
}

fn shell(input: &Value) -> Option<Action> {
    let command = match input.get("cmd").or_else(|| input.get("command"))? {
        Value::Array(argv) => script(&argv.iter().filter_map(Value::as_str).collect::<Vec<_>>()),
        other => other.as_str()?.to_owned(),
    };
    let cwd = string(input, "workdir").or_else(|| string(input, "working_directory"));
    let cwd = cwd.filter(|cwd| !cwd.is_empty());
    Some(match patch::in_command(&command, cwd.as_deref()).filter(|patch| patch.alone) {
        Some(patch) => Action::Edit(patch.edits),
        None => Action::Shell { command, cwd },
    })
}

/// The command line that an argument list stands for.
fn script(argv: &[&str]) -> String {
    let is_shell = |program: &str| {
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe");
        matches!(name, "bash" | "cmd" | "dash" | "fish" | "powershell" | "pwsh" | "sh" | "zsh")
    };
    match argv {
        [program, .., "-c" | "-lc" | "-ic" | "-lic" | "-Command" | "/c", script]
            if is_shell(program) =>
        {
            (*script).to_owned()
        }
        ["apply_patch" | "applypatch", patch] => format!("apply_patch {patch}"),
        _ => argv.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    }
}

fn quoted(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
