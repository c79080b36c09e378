//! What a session takes over from the brief that it was started on.

use derot_shell::shell::{Script, Step};
use derot_text::label::Role;
use derot_text::marks::{PACK_END, holds_brief};
use derot_text::text;
use serde::{Deserialize, Serialize};

use crate::stamp::Stamp;

const MAX_CHARS: usize = 1_400;
const MAX_RULES: usize = 12;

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
pub fn source(brief: &str) -> Option<(String, String)> {
    let Stamp { agent, session, .. } = Stamp::of_brief(brief)?;
    (!session.is_empty()).then_some((agent, session))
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
    /// The goal is the first line under Goal, whoever wrote it. The brief's stamp says what the
    /// other lines are.
    pub fn from_brief(brief: &str) -> Self {
        let labels = &Stamp::of_brief(brief).unwrap_or_default().labels;
        // A packed file may have the same headings, and must not pass for the user.
        let brief = brief.rsplit_once(&format!("\n{PACK_END}\n")).map_or(brief, |(_, rest)| rest);
        let under = |heading: &'static str| {
            let lines = brief.lines().skip_while(move |line| *line != heading).skip(1);
            lines.map_while(|line| line.strip_prefix("> ")).map(|line| {
                let (label, words) = labels.split(line);
                (label.map(|label| label.role), text::excerpt(&words, MAX_CHARS))
            })
        };
        let mut goal =
            under(GOAL).filter(|(role, _)| !matches!(role, Some(Role::Remark | Role::Overflow)));
        let rules = under(RULES).filter_map(|(role, words)| match role? {
            Role::Pin => Some(format!("\"{words}\"")),
            Role::Rule => Some(words),
            _ => None,
        });
        Self {
            goal: goal.next().map(|(role, words)| match role {
                Some(Role::Plan) => format!("the plan {words}"),
                _ => words,
            }),
            request: goal.find(|(role, _)| *role == Some(Role::LatestRequest)).map(|line| line.1),
            rules: rules.take(MAX_RULES).collect(),
        }
    }
}
