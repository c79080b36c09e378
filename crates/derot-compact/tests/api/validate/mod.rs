//! What the providers' APIs refuse, written from their docs and SDKs. It shares no code with the
//! compactor, so that a mistake in one is not repeated in the other.

mod anthropic;
mod openai;

use serde_json::Value;

pub use anthropic::sign;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    Chat,
    Responses,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    /// Every call has a result: in the next message, or for Responses anywhere later.
    CallHasResult,
    /// Every result has a call, unless the provider has stored the call.
    ResultHasCall,
    /// A message's results come before its other blocks.
    ResultsFirst,
    /// No message and no text block is empty.
    NotEmpty,
    /// Nothing before a thinking block has changed since it was made.
    ThinkingPrefix,
    /// The thinking blocks that are sent back are an unbroken run.
    ThinkingRun,
    /// With manual thinking, the latest turn that calls tools begins with its thinking.
    ManualThinking,
    /// A system message follows the user's, or a server tool's result.
    SystemFollowsUser,
    /// A system message is last, or the assistant's comes next.
    SystemPrecedesAssistant,
    /// While a server tool or its code is waiting, the user's message holds nothing but results.
    OnlyResultsWhilePaused,
    /// A server tool's result, and a call that its code makes, come after the server tool's call.
    ServerCallKept,
    /// A result has the type of content that its tool must give.
    ResultType,
    /// A deferred tool is called only after a search has loaded it.
    ToolLoaded,
    /// A signed compaction block is the very first block.
    CompactionFirst,
    /// A citation's index names a document in the request.
    CitedDocument,
    /// Content parts have the types of their own API.
    PartType,
    /// A reasoning item and the items that came with it are sent together, in order.
    ReasoningKept,
    /// A program's calls and output come after the program.
    ProgramKept,
    /// An approval follows its request, and the approved call follows the approval.
    ApprovalKept,
    /// A compaction trigger is the last item.
    TriggerLast,
}

pub fn check(api: Api, request: &Value) -> Result<(), Rule> {
    match api {
        Api::Anthropic => anthropic::check(request),
        Api::Chat => openai::check_chat(request),
        Api::Responses => openai::check_responses(request),
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn require(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}

/// Removes a value from a list, and says whether it was there.
fn take(open: &mut Vec<&Value>, id: &Value) -> bool {
    open.iter().position(|it| *it == id).map(|at| open.remove(at)).is_some()
}

fn is_deferred(request: &Value, name: &Value) -> bool {
    list(&request["tools"]).iter().any(|it| it["name"] == *name && it["defer_loading"] == true)
}
