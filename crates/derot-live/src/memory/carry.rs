//! How a session's first prompts have gone, for as long as they may bring in earlier work.

use derot_rules::PlainRule;
use derot_text::time::Millis;
use derot_views::carry::Opening;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Carry {
    /// How many have been judged, and when the first was.
    pub prompts: u8,
    pub since: Option<Millis>,
    pub opening: Opening,
    /// The session whose brief this one was given, in whatever way.
    pub from: Option<String>,
    /// That session's plain rules, as they stood at the latest prompt. While `from` is unknown they
    /// are those of the session that was just cleared, and stop nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<PlainRule>,
}
