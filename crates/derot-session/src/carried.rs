//! What a session takes over from the brief that it was started on.

use derot_shell::shell::{Script, Step};
use derot_text::marks::{PACK_END, holds_brief, is_brief};
use derot_text::text;
use derot_text::words::unbulleted;
use serde::{Deserialize, Serialize};

use crate::leads::{CARRIED_REQUEST, LATEST_REQUEST, PINNED, PLAN, USER_SAID};

pub const CARRIES_ON: &str = "It carries on session ";
pub const RULES: &str = "## Rules";
pub const GOAL: &str = "## Goal";

/// Whether this is the output of a command line that does nothing but print a brief. Any other
/// command's output could pass itself off as one.
pub fn is_printed_by(script: &Script, output: &str) -> bool {
    let resumes = |step: &Step| step.derot.as_deref() == Some("resume");
    let mut steps = script.steps.iter().filter(|step| !step.text.starts_with("cd ")).peekable();
    steps.peek().is_some() && steps.all(resumes) && holds_brief(output)
}

/// The agent and session that a brief says it carries on. Its pins are taken from that session's
/// own record, never from the brief.
pub fn source(brief: &str) -> Option<(&str, &str)> {
    let first = brief.trim_start().lines().take(4).find(|line| is_brief(line))?;
    let (id, agent) = first.split_once(CARRIES_ON)?.1.split_once(" of ")?;
    Some((agent.split('.').next()?, id))
}

/// What a brief passes on to the next handoff, so that it outlives a chain of sessions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    pub goal: Option<String>,
    pub request: Option<String>,
    /// Quotations of the user. The project's own rules are read afresh.
    pub rules: Vec<String>,
}

impl Carried {
    pub fn from_brief(brief: &str) -> Self {
        // A packed file may have the same headings, and must not pass for the user.
        let brief = brief.rsplit_once(&format!("\n{PACK_END}\n")).map_or(brief, |(_, rest)| rest);
        let under = |heading: &'static str| {
            let lines = brief.lines().skip_while(move |line| *line != heading).skip(1);
            lines.map_while(|line| line.strip_prefix("> ")).map(unbulleted)
        };
        // A label's line numbers point into another log.
        let bare = |line: &str| {
            let labelled = line.split_once("): ").filter(|(label, _)| label.len() < 100);
            text::excerpt(labelled.map_or(line, |(_, words)| words), 1_400)
        };
        let plan = |line: &str| {
            Some(format!("the plan {}", line.strip_prefix(PLAN)?.split(", in full at").next()?))
        };
        Self {
            goal: under(GOAL).next().map(|line| bare(plan(line).as_deref().unwrap_or(line))),
            request: under(GOAL)
                .skip(1)
                .find(|line| line.starts_with(LATEST_REQUEST) || line.starts_with(CARRIED_REQUEST))
                .map(bare),
            rules: under(RULES)
                .filter_map(|line| match line.strip_prefix(PINNED) {
                    Some(pin) => Some(format!("\"{}\"", text::excerpt(pin, 1_400))),
                    None => line.starts_with(USER_SAID).then(|| bare(line)),
                })
                .take(12)
                .collect(),
        }
    }
}
