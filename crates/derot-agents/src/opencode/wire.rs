//! OpenCode's objects, cut down to the fields that derot uses.

use derot_session::event::Usage;
use derot_text::time::Millis;
use serde::Deserialize;
use serde_json::Value;

use crate::json::lenient;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    #[serde(rename = "parentID", deserialize_with = "lenient")]
    pub parent: Option<String>,
    #[serde(rename = "projectID", deserialize_with = "lenient")]
    pub project: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub directory: String,
    #[serde(deserialize_with = "lenient")]
    pub title: String,
    #[serde(deserialize_with = "lenient")]
    pub revert: Option<Revert>,
    #[serde(deserialize_with = "lenient")]
    pub time: Time,
}

impl Session {
    /// `None` for any other JSON.
    pub fn parse(text: &str) -> Option<Self> {
        let session: Self = serde_json::from_str(text).ok()?;
        // People who publish a session may blank out its id.
        let placed = session.project.is_some() && !session.directory.is_empty();
        (session.id.starts_with("ses_") || (placed && !session.id.is_empty())).then_some(session)
    }
}

/// The first thing that the user undid. OpenCode deletes from there on at the next prompt.
#[derive(Clone, Deserialize)]
pub struct Revert {
    #[serde(rename = "messageID")]
    pub message: String,
    #[serde(rename = "partID")]
    pub part: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    #[serde(deserialize_with = "lenient")]
    pub id: String,
    pub role: String,
    #[serde(deserialize_with = "lenient")]
    pub time: Time,
    #[serde(rename = "modelID", deserialize_with = "lenient")]
    pub model: Option<String>,
    #[serde(rename = "providerID", deserialize_with = "lenient")]
    pub provider: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub path: Folders,
    /// On a user's message this is an object of diffs, which reads as `false`.
    #[serde(deserialize_with = "lenient")]
    pub summary: bool,
    #[serde(deserialize_with = "lenient")]
    pub tokens: Tokens,
    #[serde(deserialize_with = "lenient")]
    pub finish: Option<String>,
    pub error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Folders {
    pub cwd: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    #[serde(deserialize_with = "lenient")]
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub text: String,
    #[serde(deserialize_with = "lenient")]
    pub synthetic: bool,
    /// Shown to the user and kept from the model.
    #[serde(deserialize_with = "lenient")]
    pub ignored: bool,
    #[serde(deserialize_with = "lenient")]
    pub time: Time,
    #[serde(deserialize_with = "lenient")]
    pub tokens: Tokens,
    #[serde(deserialize_with = "lenient")]
    pub auto: Option<bool>,
    #[serde(deserialize_with = "lenient")]
    pub command: Option<String>,
    pub tool: String,
    #[serde(rename = "callID", deserialize_with = "lenient")]
    pub call: String,
    pub state: ToolState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolState {
    pub status: String,
    pub input: Value,
    #[serde(deserialize_with = "lenient")]
    pub output: String,
    #[serde(deserialize_with = "lenient")]
    pub error: String,
    #[serde(deserialize_with = "lenient")]
    pub metadata: ToolMetadata,
    #[serde(deserialize_with = "lenient")]
    pub time: Time,
}

/// Plugins put what they like here, so a field of the wrong type must not fail the others.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolMetadata {
    #[serde(deserialize_with = "lenient")]
    pub exit: Option<i64>,
    #[serde(deserialize_with = "lenient")]
    pub interrupted: bool,
    /// The options chosen for each question.
    #[serde(deserialize_with = "lenient")]
    pub answers: Vec<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Time {
    #[serde(alias = "created")]
    pub start: Option<Millis>,
    #[serde(alias = "completed", alias = "updated")]
    pub end: Option<Millis>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    total: Option<u64>,
    /// Leaves out cached tokens. Signed because some providers' arithmetic takes it below zero.
    input: i64,
    output: i64,
    reasoning: i64,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: i64,
    write: i64,
}

impl Tokens {
    /// `None` for the zeros that stand in until the provider reports.
    pub fn usage(&self) -> Option<Usage> {
        let sum = |counts: &[i64]| {
            counts.iter().fold(0_i64, |sum, n| sum.saturating_add(*n)).max(0).unsigned_abs()
        };
        let prompt = sum(&[self.input, self.cache.read, self.cache.write]);
        // Whether `output` includes `reasoning` depends on the version; the total settles it.
        let output = match self.total.and_then(|total| total.checked_sub(prompt)) {
            Some(rest) if rest >= sum(&[self.output]) => rest,
            _ => sum(&[self.output, self.reasoning]),
        };
        (prompt > 0).then_some(Usage { prompt, output })
    }
}
