//! How a session's first prompts have gone, for as long as they may bring in earlier work.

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
}
