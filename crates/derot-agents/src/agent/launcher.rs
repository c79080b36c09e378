//! An agent that derot can start, and what its output tells when nobody is at the terminal.

use std::time::Duration;

use derot_text::words::Words;
use derot_text::{marks, text};
use serde_json::Value;

use super::Agent;

const MAX_DENIED: usize = 20;
const RATE_LIMITED: &str = "rate limit*|rate_limit*|ratelimit*|usage limit*|too many requests|\
    overloaded*|quota|resource_exhausted|resource exhausted|hit your limit|limit reached|429|529";

pub trait Launcher: Agent {
    /// How to start an interactive session with `prompt` as its first message.
    fn interactive(&self, prompt: &str) -> Launch;

    /// One session on the prompt in its standard input, under the user's own permissions. `extra`
    /// are arguments that the user passed.
    fn headless(&self, extra: &[String]) -> Launch;

    /// Arguments that would let it edit files and run commands. derot suggests them, and never adds
    /// them itself.
    fn permissive_args(&self) -> &'static str;

    /// Takes in one line of its output, and says whether it was this agent's.
    fn parse_output(&self, record: &Value, reported: &mut AgentOutput) -> bool;

    /// What it was denied, where only its exit code or its standard error tells.
    fn refusal(&self, _code: i32, _errors: &str) -> Option<&'static str> {
        None
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub program: &'static str,
    pub args: Vec<String>,
}

/// What a headless session's output has told so far. Its text is not masked yet.
#[derive(Default)]
pub struct AgentOutput {
    /// Whose output it is, once a line has shown that.
    pub agent: Option<&'static dyn Launcher>,
    pub session: Option<String>,
    pub reply: String,
    /// The API error that it ended on.
    pub error: Option<String>,
    /// Calls that its permissions kept it from.
    pub denied: Vec<String>,
    /// The ids of calls that derot's guards denied.
    pub(crate) guarded: Vec<String>,
    /// The host stopped it for going round in circles.
    pub looped: bool,
}

impl AgentOutput {
    /// Records a call that the agent's permissions denied. A denial by one of derot's guards is not
    /// one: wider permissions would not help.
    pub fn deny(&mut self, what: &str, why: &str) {
        let what = text::excerpt(what, 80);
        let has_room = self.denied.len() < MAX_DENIED && !self.denied.contains(&what);
        if has_room && !why.contains(marks::SIGNATURE) {
            self.denied.push(what);
        }
    }
}

pub fn is_rate_limit(error: &str) -> bool {
    Words::new(text::head(error, 2_000)).has(RATE_LIMITED)
}

/// The wait in "try again in 20s" or "retry after 3 minutes".
pub fn retry_after(error: &str) -> Option<Duration> {
    let lower = text::head(error, 2_000).to_lowercase();
    let leads = ["again in", "retry in", "retry after", "retry-after:", "resets in", "reset after"];
    let rest = leads.iter().find_map(|lead| lower.split_once(lead))?.1.trim_start();
    let (number, unit) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
    let scale = match unit.trim_start() {
        unit if unit.starts_with("ms") => 0.001,
        unit if unit.starts_with('m') => 60.0,
        unit if unit.starts_with('h') => 3_600.0,
        unit if unit.starts_with('d') => 86_400.0,
        _ => 1.0,
    };
    Duration::try_from_secs_f64(number.trim_end_matches('.').parse::<f64>().ok()? * scale).ok()
}

pub(crate) fn launch(
    program: &'static str,
    before: &[&str],
    extra: &[String],
    after: &[&str],
) -> Launch {
    let own = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    Launch { program, args: [own(before), extra.to_vec(), own(after)].concat() }
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `Bash touch a`: a tool, with the first of these arguments that it has.
pub(crate) fn call(tool: &Value, input: &Value) -> String {
    let keys = ["command", "file_path", "filePath", "path"];
    let argument = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    format!("{} {argument}", string(tool))
}
