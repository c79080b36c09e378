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
    /// The session's pins, which are quoted if no hook takes them over. The project's own rules are
    /// read afresh.
    pub pins: Vec<String>,
    /// The user's sentences that read like rules, oldest first.
    pub rules: Vec<(String, Dated)>,
}

/// The day on which something was first said, as in `2025-03-01`, if the brief gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dated(pub Option<String>);

impl Dated {
    /// From derot's lead to a quotation, however that is worded.
    fn from_lead(lead: &str) -> Self {
        let mut numbers = lead.split(|c: char| !c.is_ascii_digit() && c != '-');
        Self(numbers.find(|it| it.split('-').map(str::len).eq([4, 2, 2])).map(str::to_owned))
    }
}

impl Carried {
    /// The goal is the first line under Goal, whoever wrote it. The brief's stamp says what the
    /// other lines are.
    pub fn from_brief(brief: &str) -> Self {
        let labels = &Stamp::of_brief(brief).unwrap_or_default().labels;
        // A packed file may have the same headings, and must not pass for the user.
        let brief = brief.rsplit_once(&format!("\n{PACK_END}\n")).map_or(brief, |(_, rest)| rest);
        let lines_under = |heading: &'static str| {
            let lines = brief.lines().skip_while(move |line| *line != heading).skip(1);
            lines.map_while(|line| line.strip_prefix("> "))
        };
        let split = |line: &str| {
            let (label, words) = labels.split(line);
            (label.map(|label| label.role), text::excerpt(&words, MAX_CHARS))
        };
        let mut goal = lines_under(GOAL)
            .map(split)
            .filter(|(role, _)| !matches!(role, Some(Role::Remark | Role::Overflow)));
        let (mut pins, mut rules) = (Vec::new(), Vec::new());
        for line in lines_under(RULES) {
            match split(line) {
                (Some(Role::Pin), words) if pins.len() < MAX_RULES => pins.push(words),
                (Some(Role::Rule), words) if rules.len() < 2 * MAX_RULES => {
                    let lead = line.split('"').next().unwrap_or_default();
                    let inner = words.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                    rules.push((inner.unwrap_or(&words).to_owned(), Dated::from_lead(lead)));
                }
                _ => {}
            }
        }
        Self {
            goal: goal.next().map(|(role, words)| match role {
                Some(Role::Plan) => format!("the plan {words}"),
                _ => words,
            }),
            request: goal.find(|(role, _)| *role == Some(Role::LatestRequest)).map(|line| line.1),
            pins,
            rules,
        }
    }
}
