//! Tells the person's words from all else that Codex sends in the user's role.
//!
//! A prompt is logged twice: as a message to the model, and as an event. Only the event proves that
//! a person wrote it, so messages are judged by their text only until the log has shown such an
//! event.

use derot_session::event::{Kind, Meta, Plan};
use derot_text::hash;
use derot_text::text::{self, between};
use derot_text::words::among;
use serde::{Deserialize, Serialize};

use crate::jsonl::Out;

/// The plan waits in the cursor for its answer, so its size has a limit.
const PLAN_CHARS: usize = 8_000;

/// An event this many lines after a message can still be that message's event.
const MAX_GAP: u64 = 2;

/// Tags that are the harness's even in a prompt event.
const HARNESS_TAGS: &str = "codex_delegation codex_internal_context environment_context \
    goal_context heartbeat hook_prompt skill subagent_notification turn_aborted user_action \
    user_instructions user_shell_command";

const HARNESS_OPENINGS: &[(&str, &str)] = &[
    ("# AGENTS.md instructions", "AGENTS.md"),
    ("Another language model started to solve this problem", "summary"),
    ("The following is the Codex agent history", "approval review"),
    ("Warning: apply_patch was requested via", "warning"),
    ("Warning: The maximum number of unified exec processes", "warning"),
    ("Warning: Your account was flagged", "warning"),
];

const REVIEW_OPENINGS: &[&str] = &["Review the code changes ", "Review the current code changes "];

/// What the interfaces send, with the plan after it, when the user accepts one.
const PLAN_OPENINGS: &[&str] =
    &["PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below"];

#[derive(Default, Serialize, Deserialize)]
pub struct User {
    has_events: bool,
    /// The fingerprint of a prompt that was taken from a message, and whose event may follow.
    echo: Option<u64>,
    /// The line of the latest message that waits for its event. The prompt is cited at that line.
    unconfirmed: Option<u64>,
    /// The line at which the latest prompt was cited.
    pub line: u64,
    pub reviewing: bool,
    /// The proposed plan, masked, and its line.
    plan: Option<(String, u64)>,
}

impl User {
    /// A message in the user's role. True if it was a prompt.
    pub fn message(&mut self, parts: Vec<String>, out: &mut Out<'_>) -> bool {
        let mut typed = Vec::new();
        let bare_image = parts.is_empty();
        for part in parts {
            match tag(&part).or_else(|| self.harness(&part)) {
                Some("image") => out.emit(Kind::Image),
                Some("/image") => {}
                Some(label) => machine(label, &part, out),
                None => typed.push(part),
            }
        }
        if typed.is_empty() && !bare_image {
            return false;
        } else if self.has_events {
            self.unconfirmed = Some(out.line());
            return false;
        }
        let text = typed.join("\n");
        self.echo = Some(fingerprint(&text));
        self.prompt(&text, out.line(), out);
        true
    }

    /// A prompt event. True if it was a prompt, and a new one.
    pub fn event(&mut self, text: &str, out: &mut Out<'_>) -> bool {
        self.has_events = true;
        let new = self.echo.take() != Some(fingerprint(text)) && self.harness(text).is_none();
        let message = self.unconfirmed.take().filter(|line| line + MAX_GAP >= out.line());
        if new {
            self.prompt(text, message.unwrap_or(out.line()), out);
        }
        new
    }

    pub fn propose(&mut self, plan: &str, line: u64) {
        self.plan = Some((text::keep(plan, PLAN_CHARS), line));
    }

    /// Forgets a plan that was proposed on a rewound branch.
    pub fn rewind(&mut self, first: u64) {
        self.plan.take_if(|(_, line)| *line >= first);
    }

    fn prompt(&mut self, text: &str, line: u64, out: &mut Out<'_>) {
        self.line = line;
        let text = request(text, out).trim();
        if PLAN_OPENINGS.iter().any(|opening| text.starts_with(opening))
            && let Some((_, plan)) = text.split_once('\n')
        {
            self.plan = None;
            return out.emit_at(
                line,
                Kind::PlanAccepted(Plan { text: plan.trim().to_owned(), path: None }),
            );
        }
        out.emit_at(line, Kind::Prompt(text.to_owned()));
        let accepts = text.trim_end_matches('.').eq_ignore_ascii_case("implement the plan");
        if let Some((text, line)) = self.plan.take_if(|_| accepts) {
            out.emit_at(line, Kind::PlanAccepted(Plan { text, path: None }));
        }
    }

    fn harness<'a>(&self, text: &'a str) -> Option<&'a str> {
        let opens = |opening: &str| text.trim_start().starts_with(opening);
        if self.reviewing && REVIEW_OPENINGS.iter().any(|opening| opens(opening)) {
            return Some("review");
        }
        let by_opening = || HARNESS_OPENINGS.iter().find(|(opening, _)| opens(opening));
        tag(text).filter(|tag| among(tag, HARNESS_TAGS)).or_else(|| Some(by_opening()?.1))
    }
}

/// The person's words in a prompt, if it has any.
pub fn typed(prompt: &str) -> Option<String> {
    let request = split_request(prompt).map_or(prompt, |(_, request)| request).trim();
    let is_plan = PLAN_OPENINGS.iter().any(|opening| request.starts_with(opening));
    (!is_plan && User::default().harness(prompt).is_none()).then(|| request.to_owned())
}

/// Text in the developer's role, where rules, skills and hooks' context go.
pub fn developer(text: &str, out: &mut Out<'_>) {
    if out.wants_extensions()
        && let Some((_, listing)) = text.split_once("### Available skills")
    {
        let listing = listing.split("\n#").next().unwrap_or_default();
        out.emit_all(crate::extensions::skills(listing, |_, entry| entry.contains("/.system/")));
    }
    out.emit(Kind::injected(tag(text).unwrap_or("developer message"), text));
}

/// The folder that an environment note names.
pub fn cwd(text: &str) -> Option<String> {
    let note = text.trim_start().strip_prefix("<environment_context>")?;
    between(note, "<cwd>", "</cwd>")
        .or_else(|| between(note, "Current working directory: ", "\n"))
        .map(str::to_owned)
}

fn machine(label: &str, text: &str, out: &mut Out<'_>) {
    if label == "user_shell_command"
        && let Some(command) = between(text, "<command>", "</command>")
    {
        let output = between(text, "\nOutput:\n", "</result>").unwrap_or_default();
        return out
            .emit(Kind::UserShell { command: command.to_owned(), output: output.to_owned() });
    }
    if text.starts_with("<codex_internal_context source=\"user_goal\">")
        && let Some(goal) = between(text, "User set the goal: ", "\n")
        && let Ok(args) = serde_json::from_str(goal)
    {
        return out.emit(Kind::Slash { name: "goal".to_owned(), args });
    }
    if label == "skill" && out.wants_extensions() {
        out.facts([between(text, "<name>", "</name>").map(|it| Meta::UsedSkill(it.to_owned()))]);
    }
    if label == "subagent_notification" {
        let agent = ["\"agent_path\":\"", "\"agent_id\":\""]
            .iter()
            .find_map(|key| between(text, key, "\""));
        out.emit_all(agent.map(|agent| Kind::JobEnded { job: agent.to_owned(), exit: None }));
    }
    out.facts([cwd(text).map(Meta::Cwd)]);
    out.emit(Kind::injected(label, text));
}

fn request<'a>(text: &'a str, out: &mut Out<'_>) -> &'a str {
    let Some((context, request)) = split_request(text) else { return text };
    out.emit(Kind::injected("editor context", context));
    request
}

/// Editors put open tabs, selections and attachments before the request, under headings.
fn split_request(text: &str) -> Option<(&str, &str)> {
    let marks = ["## My request for Codex:", "## My request:"];
    let wrapped = text.trim_start().starts_with(['#', '<']);
    marks.iter().filter(|_| wrapped).find_map(|mark| text.rsplit_once(mark))
}

fn tag(text: &str) -> Option<&str> {
    let rest = text::head(text.trim_start().strip_prefix('<')?, 48);
    let name = &rest[..rest.find([' ', '>'])?];
    let plain = |c: char| c.is_ascii_lowercase() || matches!(c, '_' | '-' | '/');
    (!name.is_empty() && name.chars().all(plain)).then_some(name)
}

/// Leaves out spacing: the two copies of a prompt join its parts differently.
fn fingerprint(text: &str) -> u64 {
    hash::of(text.split_whitespace().collect::<String>())
}
