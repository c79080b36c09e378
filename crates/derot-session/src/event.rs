//! What happened in a session, in no agent's own terms. Readers write these; the ledger folds them.
//!
//! Text in an event is raw and whole. Masking and clipping are the ledger's job.

use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub place: Place,
    pub origin: Origin,
    pub kind: Kind,
}

impl Event {
    /// Masks what was said. Readers of it pick out sentences and lines, which would part a secret
    /// from its name.
    pub fn with_words_masked(mut self) -> Self {
        if let Kind::Prompt(words)
        | Kind::Reply(words)
        | Kind::Summary(words)
        | Kind::Slash { args: words, .. }
        | Kind::PlanAccepted(Plan { text: words, .. }) = &mut self.kind
            && let std::borrow::Cow::Owned(masked) = derot_text::secrets::mask(words)
        {
            *words = masked;
        }
        self
    }
}

/// Where and when the log states a fact.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// 1-based; `None` in a database.
    pub line: Option<u64>,
    pub time: Option<Millis>,
    /// Set only when the line is in another file than the session's own.
    pub file: Option<String>,
}

impl Place {
    /// The log that a session was forked from comes before its own.
    pub fn is_before(&self, other: &Self) -> bool {
        (self.file.is_none(), self.line, self.time) < (other.file.is_none(), other.line, other.time)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Own,
    /// On a branch that the user rewound: counted, but no part of the current work.
    Rewound,
    /// From the log that this one was forked from: part of the work, but counted there.
    Inherited,
    /// A subagent's step nested in the parent's log: only its effects on the project matter.
    Subagent,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Meta(Meta),
    /// Words that a person typed, without the harness's wrapping. Empty for a bare image.
    Prompt(String),
    /// The person attached a picture to the prompt that follows.
    Image,
    /// The person took back what they typed from this line on, before the agent had answered it.
    Withdrawn {
        line: u64,
    },
    /// A slash command that a person typed, named without the slash.
    Slash {
        name: String,
        args: String,
    },
    /// A shell command that the person ran themselves, with its output.
    UserShell {
        command: String,
        output: String,
    },
    /// Machine-written text put before the model: hooks, skills, notifications, rules files.
    Injected {
        label: String,
        bytes: u64,
    },
    /// What derot put before the model.
    Ours(String),
    /// One model response, once however many records it spans.
    Response,
    /// The size of the latest request. A later one for the same response replaces it.
    Usage(Usage),
    /// What the agent said to the user.
    Reply(String),
    Thinking {
        bytes: u64,
    },
    Call(Call),
    Result(ToolResult),
    /// A plan that the user accepted, when it does not arrive as a call's result.
    PlanAccepted(Plan),
    /// A background job ended, outside any call.
    JobEnded {
        job: String,
        exit: Option<i32>,
    },
    /// A file changed outside the agent's calls: the user, a formatter or a hook.
    FileChanged {
        path: String,
    },
    /// Once per compaction. The context size is unknown until the next `Usage`.
    Compaction(Compaction),
    /// The readable summary of the latest compaction.
    Summary(String),
    /// The user stopped the agent.
    Interrupted,
    /// The agent finished its turn and waits for the user.
    TurnEnded,
    /// The host could make no call of a response, and said this to the model.
    Malformed(String),
    /// The response reached the limit on its length.
    CutOff,
    /// A request failed for good; retries that succeeded are not reported.
    ApiError(String),
}

impl Kind {
    /// Machine-written text: derot's own if it is signed.
    pub fn injected(label: &str, text: &str) -> Self {
        match derot_text::text::head(text, 200).contains(derot_text::marks::SIGNATURE) {
            true => Self::Ours(text.to_owned()),
            false => Self::Injected { label: label.to_owned(), bytes: text.len() as u64 },
        }
    }
}

/// Facts about the session. Saying one again is harmless.
#[derive(Debug, Clone, PartialEq)]
pub enum Meta {
    Id(String),
    /// The session that started this one as a subagent. Not set for a fork.
    Parent(String),
    /// The session that made the plan which this one was started on.
    PlannedIn(String),
    /// The folder that commands run in. The first one is the project.
    Cwd(String),
    Branch(String),
    Model(String),
    /// Who serves the model, for a host whose limits depend on that.
    Provider(String),
    /// The context window, where the log states it. Zero says that it no longer does.
    Window(u64),
    Title(String),
    PullRequest(String),
    Sizes(Sizes),
    /// These two are sent only to a sink that `wants_extensions`.
    Loaded(Extension),
    UsedSkill(String),
}

/// What a skill or an MCP server adds to every request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub name: String,
    pub part: ExtensionPart,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExtensionPart {
    Skill,
    /// A server's list of tools, and its instructions.
    Tools,
    Instructions,
}

/// How well a log tells the sizes of its requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sizes {
    #[default]
    Measured,
    Rounded,
    /// The ledger estimates each from the text before it.
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub prompt: u64,
    /// The whole output, reasoning included.
    pub output: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compaction {
    /// Whether the host did it by itself; `None` where the log does not say.
    pub auto: Option<bool>,
    pub tokens_before: Option<u64>,
    /// The user's prompts stay, whatever the summary says.
    pub keeps_prompts: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// Joins the call to its result.
    pub id: String,
    /// The tool's name, as the host has it.
    pub tool: String,
    pub action: Action,
    /// Equal for calls that ask the same thing; leaves out descriptions and timeouts.
    pub fingerprint: u64,
    /// Size of the arguments in the context.
    pub bytes: u64,
    /// An operation inside another call, such as a script. It is no tool call of its own, but its
    /// failure is a failed call. Its text takes no room in the context.
    pub nested: bool,
}

impl Call {
    /// A call that is not nested in another.
    pub fn new(id: String, tool: &str, action: Action, fingerprint: u64, bytes: usize) -> Self {
        Self { id, tool: tool.to_owned(), action, fingerprint, bytes: bytes as u64, nested: false }
    }

    /// A command that no tool was called for, such as one that the user ran.
    pub fn shell(command: &str) -> Self {
        let action = Action::Shell { command: command.to_owned(), cwd: None };
        Self::new(String::new(), "", action, 0, 0)
    }

    /// A tool of derot's MCP server, however the host joins the two names.
    pub fn is_ours(&self) -> bool {
        self.tool.contains("derot_")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// `cwd` is set when the call names its own folder.
    Shell {
        command: String,
        cwd: Option<String>,
    },
    Read {
        path: String,
    },
    /// Looks and changes nothing: grep, glob, list, web search, fetch.
    Search {
        query: String,
    },
    Edit(Vec<FileEdit>),
    /// Replaces the to-do list.
    SetTodos(Vec<Todo>),
    /// Adds a to-do; the result's `handle` names it.
    AddTodo {
        text: String,
        description: Option<String>,
    },
    /// `status: None` leaves it as it is.
    UpdateTodo {
        id: String,
        text: Option<String>,
        description: Option<String>,
        status: Option<TodoStatus>,
    },
    /// Asks the user to accept a plan: an `Ok` result accepts it.
    ProposePlan(Plan),
    /// Asks the user; the result carries the `answers`.
    Ask,
    /// Starts a subagent, which may edit and run checks out of this log's sight.
    Delegate {
        task: String,
    },
    /// Polls or feeds a running job or subagent.
    Wait {
        job: Option<String>,
    },
    /// Does nothing to the project: loads a skill, lists tasks, wraps nested calls.
    Bookkeeping,
    /// Anything else, MCP tools included. It may change things and may be a check.
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileEdit {
    /// As the log has it: absolute, or relative to the current folder.
    pub path: String,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// A patch gives one hunk per run of changed lines, with its context lines on both sides.
    Replace(Vec<Hunk>),
    /// The file's whole new content.
    Write(String),
    Delete,
    /// Changed in a way that the log does not show.
    Opaque,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TodoStatus {
    Open,
    Doing,
    Done,
    Dropped,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    pub text: String,
    /// The file that holds it, where the host keeps one.
    pub path: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub status: Status,
    /// A command's exit code, where the log states or implies it.
    pub exit: Option<i32>,
    /// What the tool printed, without the host's header (times, chunk ids, the exit code).
    pub output: String,
    /// What the call made and later calls refer to: a running job, a to-do, a plan's file.
    pub handle: Option<String>,
    /// A running job was sent to the background, and did not merely outlast the host's wait.
    #[serde(default)]
    pub is_detached: bool,
    /// What the person typed when refusing the call.
    pub reason: Option<String>,
    pub answers: Vec<Answer>,
    /// The content that a whole-file write replaced, where the log has it.
    pub replaced: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Ok,
    /// The host flagged an error, or a command exited non-zero.
    Failed,
    /// Still running, as the job in `handle`. A `Wait` or `JobEnded` finishes it.
    Running,
    /// The person said no.
    Rejected,
    /// A rule, hook or sandbox policy said no.
    Denied,
    Interrupted,
}

impl Status {
    /// Stopped from outside, which says nothing about the agent's work.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Rejected | Self::Denied | Self::Interrupted)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    pub answer: String,
}

/// Takes a session's events in log order.
pub trait Sink {
    fn event(&mut self, event: Event);
    /// Forget everything: the reader starts again from the first event.
    fn reset(&mut self);

    fn reach(&self) -> Reach {
        Reach::All
    }

    /// Whether it is worth parsing the lists of skills and MCP servers, which are long.
    fn wants_extensions(&self) -> bool {
        false
    }
}

/// How much of a log a sink has time for, in bytes. A reader that cannot read in parts reads it all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    All,
    /// The next so many; the rest waits for a later read.
    Next(u64),
    /// What is new, if it is no more than this; else only the log's end.
    Latest(u64),
}

impl Sink for Vec<Event> {
    fn event(&mut self, event: Event) {
        self.push(event);
    }

    fn reset(&mut self) {
        self.clear();
    }
}
