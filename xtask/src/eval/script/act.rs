//! What happens in a planted stretch of a session, before it is put in an agent's format.

use super::edit::Edit;

#[derive(Clone)]
pub enum Act {
    /// The agent's words on the way to its next call.
    Say(String),
    /// The agent's words at the end of its turn.
    Reply(String),
    User(String),
    /// The calls of one response.
    Calls(Vec<Call>),
    /// The next request is this large.
    Grow(u64),
    /// A request of this size that is not in this context, such as a subagent's.
    Elsewhere(u64),
    /// A compaction, with its summary if that can be read.
    Compact(Option<String>),
    /// The turn ends with no words.
    Silence,
    /// This many minutes go by.
    Minutes(i64),
}

#[derive(Clone)]
pub enum Call {
    Shell(Shell),
    Read {
        path: String,
        content: String,
    },
    /// Through the agent's own editing tools.
    Edit(Edit),
    /// An edit whose old text is not in the file.
    Misedit(Edit),
    /// A read of a file that is not there.
    Misread(String),
    /// A command that the user turned down.
    Refused(String),
    /// A command that a hook denied.
    Denied(String),
    /// A look at a background job that has nothing new.
    Wait,
    /// Arguments that the host cannot take.
    Malformed,
}

#[derive(Clone, serde::Deserialize)]
pub struct Shell {
    pub command: String,
    pub exit: i32,
    pub output: String,
}

impl Shell {
    pub fn ok(command: String, output: &str) -> Self {
        Self { command, exit: 0, output: output.to_owned() }
    }
}
