//! Tells the person's words from all else that arrives in the user's role.

use derot_session::event::{Kind, Plan};
use derot_text::text::between;

/// Blocks that the client or an editor adds around what was typed.
const WRAPPERS: &[&str] = &[
    "system-reminder",
    "system_instruction",
    "system-instruction",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
];

const MACHINE: &[(&str, &str)] = &[
    ("<task-notification>", "task notification"),
    ("<bash-notification>", "task notification"),
    ("<agent-notification>", "task notification"),
    ("{\"task_id\"", "task notification"),
    ("<teammate-message", "message from another agent"),
    ("<local-command-", "command output"),
    ("<bash-stdout>", "command output"),
    ("<bash-stderr>", "command output"),
    ("Caveat: The messages below", "command output"),
    ("Unknown skill:", "command output"),
    ("Unknown slash command:", "command output"),
    ("<post-tool-use-hook>", "hook"),
    ("<session-start-hook>", "hook"),
    ("Stop hook feedback:", "hook"),
    ("Base directory for this skill:", "skill"),
    ("[Image: source:", "image"),
    ("[Image: original", "image"),
];

const SUMMARY: &str = "This session is being continued from a previous conversation";
const PLAN: &str = "Implement the following plan:";
const AFTER_PLAN: &str = "If you need specific details from before exiting plan mode";

/// `human` is false when the record's own flags say that a machine wrote it.
pub fn classify(text: &str, human: bool) -> Kind {
    let injected =
        |label: &str| Kind::Injected { label: label.to_owned(), bytes: text.len() as u64 };
    let typed = unwrap(text);
    if let Some((_, label)) = MACHINE.iter().find(|(start, _)| typed.starts_with(start)) {
        return injected(label);
    }
    if typed.starts_with("[Request interrupted by user") {
        return Kind::Interrupted;
    }
    if typed.starts_with(SUMMARY) {
        return Kind::Summary(typed);
    }
    if !human || (typed.is_empty() && !text.is_empty()) {
        return injected("instructions");
    }
    if typed.starts_with("<command-")
        && let Some(name) = tag(&typed, "command-name")
    {
        let args = tag(&typed, "command-args").unwrap_or_default().to_owned();
        return Kind::Slash { name: name.trim_start_matches('/').to_owned(), args };
    }
    if let Some(plan) = typed.strip_prefix(PLAN) {
        let text = plan.split(AFTER_PLAN).next().unwrap_or(plan).trim().to_owned();
        return Kind::PlanAccepted(Plan { text, path: None });
    }
    match tag(&typed, "user-memory-input") {
        Some(memory) if typed.starts_with('<') => Kind::Prompt(memory.to_owned()),
        _ => Kind::Prompt(typed),
    }
}

/// The session whose context was cleared for this plan. The host names its log after the plan.
pub fn planned_in(text: &str) -> Option<String> {
    let (_, after) = text.trim_start().strip_prefix(PLAN)?.rsplit_once(AFTER_PLAN)?;
    let id = after.split_once(".jsonl")?.0.rsplit(['/', '\\']).next()?;
    let is_id = !id.is_empty() && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    is_id.then(|| id.to_owned())
}

/// The end of a background job, if this text announces one.
pub fn job_ended(text: &str) -> Option<Kind> {
    let text = Some(text.trim_start()).filter(|t| t.starts_with('<'))?;
    let job = tag(text, "task-id").or_else(|| tag(text, "shell-id"))?.to_owned();
    tag(text, "status").filter(|status| *status != "running")?;
    let after = tag(text, "summary").and_then(|summary| summary.rsplit_once("exit code "));
    let exit = after.and_then(|(_, code)| code.trim_end_matches([')', '.']).parse().ok());
    Some(Kind::JobEnded { job, exit })
}

/// What stands between `<name>` and `</name>`.
pub fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    between(text, &format!("<{name}>"), &format!("</{name}>"))
}

fn unwrap(text: &str) -> String {
    let mut text = text.to_owned();
    if text.contains("</") {
        for name in WRAPPERS {
            let (open, close) = (format!("<{name}>"), format!("</{name}>"));
            let (mut kept, mut rest) = (String::new(), text.as_str());
            while let Some((before, inside)) = rest.split_once(&open)
                && let Some((_, after)) = inside.split_once(&close)
            {
                kept.push_str(before);
                rest = after;
            }
            text = kept + rest;
        }
    }
    text.trim().to_owned()
}
