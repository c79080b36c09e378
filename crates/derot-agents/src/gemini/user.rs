//! Tells the person's words from all else that Gemini CLI sends in the user's role.

use derot_session::event::Kind;
use derot_text::marks::SIGNATURE;
use derot_text::text::between;

use super::wire::{self, Record};

pub const SESSION_CONTEXT: &str = "session context";

const HARNESS_OPENINGS: &[(&str, &str)] = &[
    ("<session_context>", SESSION_CONTEXT),
    ("This is the Gemini CLI. We are setting up the context", SESSION_CONTEXT),
    ("Here is the user's editor context", "editor context"),
    ("Here is a summary of changes in the user's editor context", "editor context"),
    // The reason for which a stop hook sent the agent back.
    (SIGNATURE, "hook"),
    ("System: ", "system note"),
    ("[System", "system note"),
];

/// What a message says, and the size of the machine's text that came with it.
pub fn read(message: &Record<'_>) -> Vec<Kind> {
    let parts = wire::parts(message.content);
    let has_results = parts.iter().any(|part| part.function_response.is_some());
    let bare_image = !parts.is_empty() && parts.iter().all(|part| part.text.is_none());
    let sent = wire::text(parts);
    let injected = |label: &str, bytes: usize| {
        (bytes > 0).then(|| Kind::Injected { label: label.to_owned(), bytes: bytes as u64 })
    };
    if let Some(hint) = hint(&sent) {
        return vec![Kind::Prompt(hint.to_owned())];
    }
    if has_results {
        return injected("system note", sent.len()).into_iter().collect();
    }
    if let Some(summary) = snapshot(&sent) {
        return vec![Kind::Summary(summary.to_owned())];
    }
    if let Some(shell) = shell(&sent) {
        return vec![shell];
    }
    let shown = wire::text(wire::parts(message.display_content));
    let typed = typed(if shown.is_empty() { &sent } else { &shown });
    if let Some(label) = harness(&typed) {
        return injected(label, sent.len()).into_iter().collect();
    }
    let label = if sent.contains("<hook_context>") { "hook" } else { "referenced files" };
    let ours = ours(&sent);
    let known = typed.len() + ours.iter().map(String::len).sum::<usize>();
    let added = injected(label, sent.trim().len().saturating_sub(known));
    // A custom command is shown as it was typed, and sent as what it expands to.
    let said = match slash(&typed).filter(|_| !sent.contains(&typed)) {
        Some(command) => Some(command),
        None => (bare_image || !typed.is_empty()).then_some(Kind::Prompt(typed)),
    };
    said.into_iter().chain(added).chain(ours.into_iter().map(Kind::Ours)).collect()
}

/// The client joins all hooks' context, and escapes its angle brackets.
fn ours(sent: &str) -> Vec<String> {
    let contexts = sent.split("<hook_context>").skip(1).filter_map(|c| c.split("</hook_").next());
    let signed = contexts.filter_map(|context| Some(&context[context.find(SIGNATURE)?..]));
    signed.map(|text| text.replace("&lt;", "<").replace("&gt;", ">")).collect()
}

/// The person's words in the prompt that a hook is given, if it has any.
pub fn of_prompt(prompt: &str) -> Option<String> {
    let typed = hint(prompt).map_or_else(|| typed(prompt), str::to_owned);
    (harness(&typed).is_none() && shell(&typed).is_none()).then_some(typed)
}

/// The project that the session's first message names.
pub fn workspace(message: &Record<'_>) -> Option<String> {
    let text = wire::text(wire::parts(message.content));
    let listed = between(&text, "**Workspace Directories:**\n  - ", "\n");
    listed.or_else(|| between(&text, "working in the directory: ", "\n")).map(str::to_owned)
}

fn typed(text: &str) -> String {
    let marks = ["--- Content from referenced files ---", "--- Content from referenced resources"];
    let end = marks.iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
    let mut pieces = text[..end].split("<hook_context>");
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    typed.extend(pieces.map(|piece| piece.split_once("</hook_context>").map_or(piece, |p| p.1)));
    typed.trim().to_owned()
}

fn harness(text: &str) -> Option<&'static str> {
    // The client's own nudge. A person who types the same says as little.
    if text == "Please continue." || text.contains("You have one final chance to complete the task")
    {
        return Some("system note");
    }
    HARNESS_OPENINGS.iter().find(|(opening, _)| text.starts_with(opening)).map(|(_, label)| *label)
}

/// What the person typed while the agent was working.
fn hint(text: &str) -> Option<&str> {
    let steers = text.starts_with("User steering update:") || text.starts_with("User hints:");
    between(text, "<user_input>", "</user_input>").filter(|_| steers)
}

/// The model may think aloud before the summary, in a scratchpad, or fence it.
fn snapshot(text: &str) -> Option<&str> {
    let (before, rest) = text.split_once("<state_snapshot>")?;
    let (summary, after) = rest.rsplit_once("</state_snapshot>").unwrap_or((rest, ""));
    let before = before.trim();
    let alone = before.is_empty() || before.starts_with(['<', '`']);
    let closes = after.trim().trim_matches('`').is_empty() && summary.contains("<overall_goal>");
    (alone || closes).then_some(summary.trim())
}

fn shell(text: &str) -> Option<Kind> {
    let rest = text.strip_prefix("I ran the following shell command:\n```sh\n")?;
    let (command, output) =
        rest.split_once("\n```\n\nThis produced the following result:\n```\n")?;
    let output = output.strip_suffix("\n```").unwrap_or(output);
    Some(Kind::UserShell { command: command.to_owned(), output: output.to_owned() })
}

fn slash(text: &str) -> Option<Kind> {
    let rest = text.strip_prefix('/')?;
    let (name, args) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    (!name.contains('/'))
        .then(|| Kind::Slash { name: name.to_owned(), args: args.trim().to_owned() })
}
