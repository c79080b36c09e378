//! Splits sessions, notes and saved output into searchable passages, and ranks them for a query.

mod fixes;
pub mod key;
mod ours;
pub mod pieces;
pub mod query;
pub mod rank;
pub mod session;
pub mod terms;
mod withheld;
pub mod words;
pub mod written;

use derot_session::event::Place;
use derot_text::{secrets, text};

pub use fixes::Fix;

/// The kinds of passage.
pub const KINDS: [&str; 12] = [
    "prompt",
    "reply",
    "plan",
    "summary",
    "command",
    "read",
    "edit",
    "tool",
    "decision",
    "note",
    "superseded",
    "output",
];

/// Of a longer text, the start and the end are kept.
const LONGEST: usize = 400_000;

/// One thing that was said, run or written. Its text is plain and masked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    /// Part of `recall`'s JSON.
    pub kind: &'static str,
    pub place: Place,
    /// The command, file or heading that the text belongs to.
    pub title: String,
    pub text: String,
    /// The call that it is the result of, by which a later fix names it.
    pub call: Option<String>,
    pub failed: bool,
}

impl Passage {
    fn new(kind: &'static str, place: Place, title: &str, body: &str) -> Self {
        Self { kind, place, title: clean(title), text: clean(body), call: None, failed: false }
    }
}

fn clean(raw: &str) -> String {
    let plain = text::plain(raw);
    let theirs = ours::strip(&plain);
    // Masked before it is cut, since half a secret is not recognised.
    let masked = secrets::mask(theirs.trim_end());
    match masked.len() > LONGEST {
        true => {
            format!("{}\n…\n{}", text::head(&masked, LONGEST / 2), text::tail(&masked, LONGEST / 2))
        }
        false => masked.into_owned(),
    }
}
