//! mini-swe-agent's commands and results, which it writes as text.

use derot_session::event::{Status, ToolResult};
use derot_text::text;
use serde_json::Value;

const FENCES: [&str; 2] = ["```mswea_bash_command", "```bash"];
const COMPLAINTS: [&str; 3] =
    ["Please always provide EXACTLY ONE", "Tool call error", "Format error"];
const TYPED: [&str; 2] = ["Interrupted by user: ", "The user added a new task: "];

/// What a message in the user's role is.
pub enum Observation<'a> {
    Result(Box<ToolResult>),
    Malformed,
    Typed(&'a str),
}

impl<'a> Observation<'a> {
    pub fn of(id: &str, words: &'a str, message: &Value) -> Self {
        let result = |status, output: &str| {
            let (id, output) = (id.to_owned(), output.to_owned());
            Self::Result(Box::new(ToolResult { id, status, output, ..ToolResult::default() }))
        };
        if let Some(result) = tagged(id, words) {
            Self::Result(Box::new(result))
        } else if message["extra"]["interrupt_type"] == "FormatError"
            || COMPLAINTS.iter().any(|it| words.starts_with(it))
        {
            Self::Malformed
        } else if let Some(typed) = TYPED.iter().find_map(|lead| words.strip_prefix(lead)) {
            Self::Typed(typed)
        } else if words.starts_with("Command") && text::head(words, 80).contains("not executed") {
            result(Status::Rejected, words)
        } else if words.starts_with("The last command") && words.contains("timed out") {
            result(Status::Failed, "error: the command timed out")
        } else {
            result(Status::Ok, words)
        }
    }
}

/// A reply's words, and the command after them.
pub fn split(reply: &str) -> (&str, Option<&str>) {
    let parts = FENCES.iter().find_map(|fence| reply.split_once(fence));
    let said = parts.map_or(reply, |(said, _)| said).trim_start().trim_start_matches("THOUGHT:");
    (said, parts.and_then(|(_, rest)| rest.split_once("\n```")).map(|(command, _)| command.trim()))
}

/// `<returncode>1</returncode>`, then the output or its two ends.
pub fn tagged(id: &str, words: &str) -> Option<ToolResult> {
    let (code, rest) =
        words.trim_start().strip_prefix("<returncode>")?.split_once("</returncode>")?;
    let within = |tag: &str| {
        let (_, inner) = rest.split_once(&format!("<{tag}>"))?;
        Some(inner.rsplit_once(&format!("</{tag}>"))?.0.trim_matches('\n'))
    };
    let output = match within("output_head").zip(within("output_tail")) {
        Some((head, tail)) => format!("{head}\n…\n{tail}"),
        None => within("output").unwrap_or(rest).to_owned(),
    };
    let exit = code.trim().parse().ok();
    let status = if exit == Some(0) { Status::Ok } else { Status::Failed };
    Some(ToolResult { id: id.to_owned(), status, exit, output, ..ToolResult::default() })
}
