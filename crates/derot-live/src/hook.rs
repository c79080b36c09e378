//! What a host tells a hook, and what a hook can answer, in no host's own terms.

use std::path::PathBuf;

use derot_session::event::{Call, ToolResult};
use derot_session::window::ModelLimits;

#[derive(Debug, Clone)]
pub struct Hook {
    /// The host's own name for the event.
    pub name: String,
    /// The session that a person talks to, also when one of its subagents is acting.
    pub session: String,
    pub subagent: Option<String>,
    /// The log that the payload names. It may not exist, or be that of a subagent's parent.
    pub transcript: Option<PathBuf>,
    /// Where its commands run.
    pub cwd: PathBuf,
    /// Where the session was started, if the host says.
    pub project: Option<PathBuf>,
    /// At a prompt that hands over a plan: the session that made it.
    pub planned_in: Option<String>,
    pub model: Option<String>,
    /// What the payload says of the model's window.
    pub limits: ModelLimits,
    pub trigger: Trigger,
    /// After a tool: what the host makes of its output.
    pub shown: Shown,
}

impl Hook {
    /// A hook with nothing but its event.
    pub fn new(session: String, cwd: PathBuf, trigger: Trigger) -> Self {
        let (name, limits, shown) = Default::default();
        let (subagent, transcript, project, planned_in, model) = Default::default();
        Self {
            name,
            session,
            subagent,
            transcript,
            cwd,
            project,
            planned_in,
            model,
            limits,
            trigger,
            shown,
        }
    }

    /// The id of whichever is acting: the subagent, or else the session.
    pub fn acting(&self) -> &str {
        self.subagent.as_ref().unwrap_or(&self.session)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Shown {
    /// `Answer::output` can take its place, with no sign of an error.
    pub is_replaceable: bool,
    /// The hook was given only a part of it.
    pub is_cut: bool,
    /// The file in which the host has all of it.
    pub whole: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub enum Trigger {
    Start(Start),
    /// What a person typed, without the harness's wrapping; `None` if a machine wrote it.
    Prompt(Option<String>),
    BeforeTool(Tool),
    /// The result's id is the call's. Both are empty where the host gives none.
    AfterTool(Tool, ToolResult),
    /// A compaction is really about to happen.
    BeforeCompaction,
    SubagentStart,
    Stop(Stop),
    Interrupt,
    /// The turn ended on an API error, such as a rate limit.
    TurnFailed,
    End {
        cleared: bool,
    },
    /// A request is about to be sent with these messages, as JSON in OpenAI's form. `Answer::output`
    /// is then an object of the results to replace, by call id.
    Request(String),
    /// The status line is being drawn, at this context size.
    Status(Option<u64>),
}

impl Trigger {
    /// Whether it fires many times in a turn, so that its hook must take almost no time.
    pub fn is_frequent(&self) -> bool {
        matches!(self, Self::BeforeTool(_) | Self::AfterTool(..) | Self::Status(_))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    New,
    Resumed,
    Forked,
    Cleared,
    Compacted,
}

#[derive(Debug, Clone)]
pub struct Tool {
    /// As the log's reader will give it, with the same id and fingerprint.
    pub call: Call,
    /// Each string among the arguments with the key that holds it, for a `Search` or an `Other`.
    pub arguments: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default)]
pub struct Stop {
    /// The last reply, which may be empty; `None` where the payload does not tell it.
    pub reply: Option<String>,
    /// A stop hook has already sent the agent back in this turn.
    pub continued: bool,
    /// Jobs or subagents are still running.
    pub waiting: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Channels {
    /// How many bytes of `Answer::context` reach the model whole; 0 for none.
    pub context: usize,
    pub user: bool,
    pub pause: bool,
}

/// Hosts drop the parts that a hook has no channel for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    /// For the model; before a compaction, for the summariser.
    pub context: Option<String>,
    /// For the user alone.
    pub user: Option<String>,
    /// Denies the call or, at a stop, sends the agent back, with this reason.
    pub refusal: Option<String>,
    /// Ends the turn, with this reason for the user.
    pub pause: Option<String>,
    /// Takes the place of a tool's output.
    pub output: Option<String>,
    /// Asks a host that can to send `Trigger::Request`.
    pub wants_requests: bool,
}

/// How hosts differ in what derot must do for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capabilities {
    /// A `Start::Compacted` hook follows each compaction. If not, only the log tells of one.
    pub announces_compaction: bool,
    /// A session that the user leaves for a new one gets an `End` hook.
    pub announces_clear: bool,
    /// The user's prompts outlive a compaction.
    pub keeps_prompts: bool,
    /// Subagents have a start hook and an id. If not, their calls pass for the parent's.
    pub names_subagents: bool,
    /// Text for the model cannot be given at a session's start, and waits for the next prompt.
    pub defers_start_text: bool,
}

/// A host that needs no special care.
impl Default for Capabilities {
    fn default() -> Self {
        Self {
            announces_compaction: true,
            announces_clear: true,
            keeps_prompts: false,
            names_subagents: true,
            defers_start_text: false,
        }
    }
}
