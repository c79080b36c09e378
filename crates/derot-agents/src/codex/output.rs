//! Reads how a call went from the text that the model got back: the log has no error flag.

use derot_session::event::{Status, ToolResult};
use derot_text::text;
use serde::Deserialize;

pub const PATCH_FAILED: &str = "apply_patch verification failed";

/// The result of a command or a patch, if the text has one of the forms that state it.
pub fn of_process(text: &mut String) -> Option<ToolResult> {
    let mut result = if text.starts_with('{') { from_json(text)? } else { from_header(text)? };
    if result.exit.is_some_and(|exit| exit != 0) {
        result.status = Status::Failed;
    } else if result.exit.is_none() && result.handle.is_some() {
        result.status = Status::Running;
    }
    result.handle.take_if(|_| result.exit.is_some());
    Some(result)
}

/// The result of any call.
pub fn of_call(mut text: String, is_process: bool) -> ToolResult {
    let has_header = !text.starts_with('{');
    if let Some(result) = (is_process || has_header).then(|| of_process(&mut text)).flatten() {
        return result;
    }
    ToolResult { status: status(&text), output: text, ..ToolResult::default() }
}

/// Judges a message of the host's own by its first line, since a tool's output may quote one.
pub fn status(message: &str) -> Status {
    const DENIALS: &[&str] = &[
        "Command blocked by ",
        "Tool call blocked by ",
        "This action was rejected",
        "approval policy is ",
        "automatic approval review denied",
        "failed in sandbox",
        "patch rejected",
        "rejected by configuration",
    ];
    const ERRORS: &[&str] = &[
        PATCH_FAILED,
        "err: ",
        "execution error",
        "failed to ",
        "tool call error",
        "unable to ",
        "unsupported call",
        "unsupported custom tool call",
    ];
    let message = match message.split_once('\n') {
        Some((first, rest)) if first.starts_with("Wall time") => rest,
        _ => message,
    };
    let line = message.lines().next().unwrap_or_default();
    let opens = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
    // As in "write_stdin failed: …" and "exec_command failed for `…`: …".
    let tool_failed = text::head(line, 80).split_once(' ').is_some_and(|(tool, rest)| {
        !tool.starts_with(['{', '['])
            && (rest.starts_with("failed: ") || rest.starts_with("failed for "))
    });
    let cause = |causes: &[&str]| {
        (tool_failed || opens(ERRORS) || line.starts_with('`'))
            && causes.iter().any(|cause| message.contains(cause))
    };
    if line == "aborted" || opens(&["aborted by user", "user cancelled MCP tool call"]) {
        Status::Interrupted
    } else if opens(&[
        "rejected by user",
        "exec command rejected by user",
        "patch rejected by user",
    ]) || opens(&["user rejected MCP tool call"])
        || cause(&["rejected by user"])
    {
        Status::Rejected
    } else if opens(DENIALS)
        || cause(&["SandboxDenied", "Sandbox(Denied", "Rejected(", "` rejected: "])
    {
        Status::Denied
    } else if tool_failed || opens(ERRORS) {
        Status::Failed
    } else {
        Status::Ok
    }
}

/// The oldest form, and the one that scripts get.
fn from_json(text: &str) -> Option<ToolResult> {
    #[derive(Deserialize)]
    struct Process {
        output: String,
        exit_code: Option<i32>,
        session_id: Option<u64>,
        metadata: Option<Metadata>,
    }
    #[derive(Deserialize)]
    struct Metadata {
        exit_code: Option<i32>,
    }
    let process: Process = serde_json::from_str(text).ok()?;
    let exit = process.exit_code.or(process.metadata.and_then(|metadata| metadata.exit_code));
    let handle = process.session_id.map(|id| id.to_string());
    let output = process.output;
    (exit.is_some() || handle.is_some()).then(|| ToolResult {
        exit,
        handle,
        output,
        ..ToolResult::default()
    })
}

/// Takes the text only if it has a header.
fn from_header(text: &mut String) -> Option<ToolResult> {
    const OTHER_LINES: [&str; 4] =
        ["Chunk ID: ", "Wall time", "Original token count: ", "Total output lines: "];
    let mut result = ToolResult::default();
    // The command is repeated first in some versions, and may span lines.
    let mut rest = match text.starts_with("Command: ") {
        true => &text[text.find("\nChunk ID: ").or_else(|| text.find("\nWall time"))? + 1..],
        false => text.as_str(),
    };
    loop {
        let (line, tail) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = tail;
        let exit = line.strip_prefix("Process exited with code ");
        if let Some(code) = exit.or_else(|| line.strip_prefix("Exit code: ")) {
            // Windows codes may be printed unsigned.
            result.exit = Some(code.trim().parse::<i64>().ok()? as i32);
        } else if let Some(job) = line.strip_prefix("Process running with session ID ") {
            result.handle = Some(job.trim().parse::<u64>().ok()?.to_string());
        } else if line == "Output:" {
            break;
        } else if !OTHER_LINES.iter().any(|other| line.starts_with(other)) {
            return None;
        }
    }
    for notice in ["Warning: truncated output (", "Total output lines: "] {
        if rest.starts_with(notice) {
            rest = rest.split_once('\n').map_or("", |(_, tail)| tail.trim_start_matches('\n'));
        }
    }
    text.drain(..text.len() - rest.len());
    result.output = std::mem::take(text);
    Some(result)
}
