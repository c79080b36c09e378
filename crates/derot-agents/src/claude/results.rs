//! Tool results. The client gives no exit code or kind of error, so both are read from the text.

use derot_session::event::{Answer, Status, ToolResult};
use derot_text::marks::SIGNATURE;
use derot_text::{hash, text};
use serde_json::Value;

use super::user::tag;
use super::wire::{Block, Content, Json, member, part};
use crate::json::{list, string};

const REJECTED: &[&str] =
    &["The user doesn't want to", "User rejected", "The agent proposed a plan that was rejected"];
const INTERRUPTED: &[&str] = &[
    "[Request interrupted by user",
    "[Tool use was interrupted",
    "Interrupted by user",
    "<tool_use_error>Sibling tool call errored",
    "<tool_use_error>Cancelled: parallel tool call",
];
const DENIED: &[&str] = &[
    SIGNATURE,
    "PreToolUse:",
    "Hook PreToolUse:",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "<tool_use_error>Blocked:",
];
const ANSWERED: &[&str] = &["User has answered", "Your questions have", "The user answered"];
const REASON: &str = "the user said:\n";

/// `details` is the record's `toolUseResult`; `was_write` asks for the replaced content from it.
pub fn result(block: Block<'_>, details: Json<'_>, denial: &str, was_write: bool) -> ToolResult {
    let id = block.tool_use_id.to_string();
    let mut result = ToolResult { id, output: output(block.content), ..ToolResult::default() };
    // Some logs leave the flag out.
    if block.is_error || result.output.starts_with("<tool_use_error>") {
        failed(&mut result, denial);
    } else if was_write {
        result.replaced = part(member(details, "originalFile"));
    } else {
        succeeded(&mut result, details);
    }
    result
}

fn output(content: Json<'_>) -> String {
    let blocks = Content::parse(content).unwrap_or_default().0;
    let mut texts = blocks.into_iter().map(|block| match block.source {
        "" => block.text.into_owned(),
        // Two screenshots must not read as the same result.
        source => format!("[image {:x}]", hash::of(source)),
    });
    let first = texts.next().unwrap_or_default();
    texts.fold(first, |all, next| all + "\n" + &next)
}

pub fn failed(result: &mut ToolResult, denial: &str) {
    let output = &result.output;
    let starts = |starts: &[&str]| starts.iter().any(|start| output.starts_with(start));
    let cut_off = text::tail(output, 400).contains("[Request interrupted by user")
        || text::head(output, 200).contains("This command was cut off");
    result.status = if denial == "user-rejected" || starts(REJECTED) {
        Status::Rejected
    } else if !denial.is_empty() || starts(DENIED) {
        Status::Denied
    } else if cut_off || starts(INTERRUPTED) {
        Status::Interrupted
    } else {
        Status::Failed
    };
    if let Some((_, reason)) = output.split_once(REASON).filter(|_| result.status.is_refusal()) {
        // The client writes this reason itself, around the answers given so far.
        if reason.starts_with("The user wants to clarify") {
            result.answers = partial_answers(reason);
        } else {
            let typed = reason.split("\n\nNote: The user's next message").next();
            result.reason = typed.map(|reason| reason.trim().to_owned());
        }
    }
    if let Some(rest) = output.strip_prefix("Exit code ") {
        let (code, rest) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Ok(code) = code.trim().parse() {
            (result.exit, result.output) = (Some(code), rest.to_owned());
        }
    } else if let Some(message) = tag(output, "tool_use_error") {
        result.output = message.to_owned();
    } else if result.status == Status::Failed && !output.starts_with("Command timed out") {
        // Older versions log a failed command's output without its code.
        result.exit = Some(1);
    }
}

pub fn succeeded(result: &mut ToolResult, details: Json<'_>) {
    let output = &result.output;
    let head = text::head(output, 300);
    let word_after = |label: &str| {
        let word = head.split_once(label)?.1.split_whitespace().next()?;
        Some(word.trim_end_matches(['.', ')', ',']).to_owned())
    };
    let line_after = |label: &str| Some(head.split_once(label)?.1.lines().next()?.trim().into());
    if head.starts_with("Command ") && head.contains("background") {
        result.handle = part::<Option<String>>(member(details, "backgroundTaskId"))
            .or_else(|| word_after("ID: "));
        if result.handle.is_some() {
            (result.status, result.output) = (Status::Running, String::new());
            result.is_detached = true;
        }
    } else if head.starts_with("Async agent launched") {
        (result.status, result.handle) = (Status::Running, word_after("agentId: "));
    } else if head.starts_with("<retrieval_status>") || head.starts_with("<status>") {
        if tag(head, "status").is_none_or(|status| status == "running") {
            result.status = Status::Running;
        }
        result.exit = tag(head, "exit_code").and_then(|code| code.parse().ok());
        let parts = ["output", "stdout", "stderr"].iter().filter_map(|name| tag(output, name));
        result.output = parts.collect::<Vec<_>>().join("\n");
    } else if head.starts_with("Task #") {
        result.handle = word_after("Task #");
    } else if head.starts_with("User has approved") {
        result.handle = line_after("saved to: ");
    } else if ANSWERED.iter().any(|start| head.starts_with(start)) {
        result.answers = Some(answers(details))
            .filter(|answers| !answers.is_empty())
            .unwrap_or_else(|| quoted_answers(output));
    } else {
        result.exit = Some(0);
    }
}

/// Joins an MCP tool's result to its questions. Servers word it freely, but most number the answers.
pub fn answer(result: &mut ToolResult, questions: Vec<String>) {
    if result.status != Status::Ok || !result.answers.is_empty() || questions.is_empty() {
        return;
    }
    let numbered = |(number, question): (usize, &String)| {
        let lead = format!("{number}. ");
        let answer = result.output.lines().find_map(|line| line.strip_prefix(&lead))?;
        Some(Answer { question: question.clone(), answer: answer.to_owned() })
    };
    let whole = || vec![Answer { question: questions.join(" "), answer: result.output.clone() }];
    result.answers =
        (1..).zip(&questions).map(numbered).collect::<Option<_>>().unwrap_or_else(whole);
}

/// In the order asked, which the map of answers does not keep.
fn answers(details: Json<'_>) -> Vec<Answer> {
    let [questions, answers] =
        ["questions", "answers"].map(|name| part::<Value>(member(details, name)));
    let answer = |asked: &Value| {
        let question = string(asked, "question")?;
        Some(Answer { answer: string(&answers, &question)?, question })
    };
    list(&questions).filter_map(answer).collect()
}

/// `…: "Which?"="This", "And?"="That". You can now…`
fn quoted_answers(output: &str) -> Vec<Answer> {
    let pair = |pair: &str| {
        let (question, rest) = pair.split_once("\"=\"")?;
        let answer = rest.rsplit_once("\". ").map_or(rest.trim_end_matches('"'), |(a, _)| a);
        Some(Answer { question: question.to_owned(), answer: answer.to_owned() })
    };
    let pairs = output.split_once('"').map_or("", |(_, pairs)| pairs);
    pairs.split("\", \"").filter_map(pair).collect()
}

fn partial_answers(reason: &str) -> Vec<Answer> {
    let pair = |(asked, next): (&str, &str)| {
        Some(Answer {
            question: asked.trim().strip_prefix("- ")?.trim_matches('"').to_owned(),
            answer: next.trim().strip_prefix("Answer: ")?.to_owned(),
        })
    };
    reason.lines().zip(reason.lines().skip(1)).filter_map(pair).collect()
}
