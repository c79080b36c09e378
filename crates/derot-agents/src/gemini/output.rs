//! Reads how a call went. A command that fails is logged as a success, with its code in the text.

use derot_session::event::{Answer, Status, ToolResult};
use derot_text::text::between;
use serde_json::Value;

use super::wire::{self, ToolCall};
use crate::json::string;
use crate::prefix::Fields;

/// `None` while the call has not ended.
pub fn result(id: &str, call: &ToolCall<'_>) -> Option<ToolResult> {
    let logged = call.status.word();
    let ended = matches!(logged, "success" | "error" | "cancelled");
    if !ended && call.result.json().is_empty() {
        return None;
    }
    let (text, is_error) = text(call);
    let status = match logged {
        "cancelled" if text.contains("User denied") || text.contains("did not allow") => {
            Status::Rejected
        }
        "cancelled" => Status::Interrupted,
        _ if logged != "error" && !is_error => Status::Ok,
        _ if is_denial(&text) => Status::Denied,
        _ => Status::Failed,
    };
    Some(of_text(id, call, &text, status))
}

/// `status` is as the host has it, which the text may overrule.
pub fn of_text(id: &str, call: &ToolCall<'_>, text: &str, status: Status) -> ToolResult {
    let output = unwrap(text);
    let mut result = ToolResult { id: id.to_owned(), status, ..ToolResult::default() };
    result.output = match call.name.word() {
        "run_shell_command" => shell(output, &mut result),
        tool => {
            other(tool, call, output, &mut result);
            output
        }
    }
    .to_owned();
    result
}

/// What the model was told, and whether as an error.
fn text(call: &ToolCall<'_>) -> (String, bool) {
    let parts = wire::parts(call.result);
    // After old outputs were masked, a result also holds those of the calls beside it.
    let responses = || parts.iter().filter_map(|part| part.function_response.as_ref());
    let own = responses().find(|response| response.id.json() == call.id.json());
    match own.or_else(|| responses().next()).map(|own| &own.response) {
        Some(response) if response.error.json().is_empty() => {
            (response.output.unwrapped().into_owned(), false)
        }
        Some(response) => (response.error.unwrapped().into_owned(), true),
        None => (wire::text(parts), false),
    }
}

fn is_denial(error: &str) -> bool {
    let line = error.lines().next().unwrap_or_default();
    line.starts_with("Tool execution blocked")
        || (line.starts_with("Tool execution ") && line.contains("denied by policy"))
}

/// Drops what the host puts around a tool's output.
fn unwrap(mut text: &str) -> &str {
    if text.starts_with("Output too large.") {
        text = text.split_once('\n').map_or(text, |(_, rest)| rest);
    }
    if let Some(inner) = text.strip_prefix("<untrusted_context>\n") {
        return inner.rsplit_once("\n</untrusted_context>").map_or(inner, |(inner, _)| inner);
    }
    match text.ends_with("</hook_context>") {
        true => text.rsplit_once("\n\n<hook_context>").map_or(text, |(output, _)| output),
        false => text,
    }
}

fn shell<'a>(text: &'a str, result: &mut ToolResult) -> &'a str {
    let opens = |opening| text.starts_with(opening);
    if opens("Command was cancelled by user") {
        result.status = Status::Interrupted;
    } else if opens("Command was automatically cancelled") {
        result.status = Status::Failed;
    } else if opens("Command moved to background") || opens("Command is running in background") {
        let pid = text.split_once("PID: ").map_or("", |(_, rest)| rest);
        result.handle = pid.split(|c: char| !c.is_ascii_digit()).next().map(str::to_owned);
        (result.status, result.is_detached) = (Status::Running, true);
    }
    // The fields after the output, last first. Newer versions leave out those that say nothing.
    let mut rest = text.trim_end();
    let mut field = |name: &str| {
        let (before, last) = rest.rsplit_once('\n').unwrap_or(("", rest));
        let value = last.strip_prefix(name)?;
        rest = before;
        Some(value)
    };
    let group = field("Process Group PGID: ");
    field("Background PIDs: ");
    let signal = field("Signal: ").filter(|signal| !matches!(*signal, "0" | "(none)"));
    let code = field("Exit Code: ");
    rest = rest.strip_suffix("\nError: (none)").unwrap_or(rest);
    let after =
        |mark| rest.split_once(mark).filter(|_| opens("Command: ")).map(|(_, output)| output);
    let output =
        rest.strip_prefix("Output: ").or_else(|| after("\nOutput: ").or(after("\nStdout: ")));
    if output.is_none() && group.is_none() && code.is_none() {
        // A hook, a summary or a mask took the place of the output, and of the code with it.
        return text;
    }
    result.exit = match code {
        Some(code) => code.trim().parse::<i64>().ok().map(|code| code as i32),
        None => (signal.is_none() && result.status == Status::Ok).then_some(0),
    };
    if result.status == Status::Ok && (signal.is_some() || result.exit.is_some_and(|e| e != 0)) {
        result.status = Status::Failed;
    }
    Some(output.unwrap_or(rest)).filter(|output| *output != "(empty)").unwrap_or_default()
}

fn other(tool: &str, call: &ToolCall<'_>, output: &str, result: &mut ToolResult) {
    let owned = |open, close| between(output, open, close).map(str::to_owned);
    match tool {
        "write_file" => {
            let shown = Fields::of(call.result_display.json());
            let is_new = shown.get("isNewFile") == Some(true);
            result.replaced =
                shown.get("originalContent").filter(|old: &String| !is_new && !old.is_empty());
        }
        "tracker_create_task" => result.handle = owned("Created task ", ":"),
        "ask_user" if output.starts_with("User dismissed") => result.status = Status::Rejected,
        "ask_user" => result.answers = answers(call, output).unwrap_or_default(),
        "exit_plan_mode"
            if output.starts_with("Plan rejected") || output.starts_with("User cancelled") =>
        {
            result.status = Status::Rejected;
            result.reason = owned("User feedback: ", "\n\nThe plan is stored at");
        }
        "exit_plan_mode" => {
            result.handle = owned("plan is stored at: ", "\n");
            // A plan that cannot be shown is also logged as a success.
            if result.status == Status::Ok && call.result_display.word().starts_with("Error") {
                result.status = Status::Failed;
            }
        }
        _ => {}
    }
}

/// Answers are keyed by their question's index.
fn answers(call: &ToolCall<'_>, output: &str) -> Option<Vec<Answer>> {
    let (args, given): (Value, Value) = (call.args.get()?, serde_json::from_str(output).ok()?);
    let answer = |(index, question): (usize, &Value)| {
        let answer = string(&given["answers"], &index.to_string())?;
        Some(Answer { question: string(question, "question")?, answer })
    };
    Some(args["questions"].as_array()?.iter().enumerate().filter_map(answer).collect())
}
