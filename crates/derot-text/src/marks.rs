//! The fixed words by which derot knows its own texts when a log shows them again.

/// Starts every text, so that a model knows its source and no reader takes it for the user's.
pub const SIGNATURE: &str = "[derot]";
/// How the texts begin whose arrival is looked for in the log.
pub const START: &str = "[derot] Session start.";
pub const RESTORED: &str = "[derot] Kept across compaction";

/// Whether a prompt is derot's text, and so not the user's words.
pub fn is_ours(prompt: &str) -> bool {
    prompt.trim_start().starts_with(SIGNATURE) || is_brief(prompt)
}

/// Follows the signature on the last line of shrunk output.
pub const SHOWN: &str = "Shown: ";
/// Follows the signature where derot hands back a note or saved output.
pub const QUOTED: &str = "Quoted ";
/// Starts a handoff's first paragraph, and still marks it when its stamp has been deleted.
pub const HANDOFF: &str = "Written by derot";
/// Starts derot's one entry in a state note, which has no stamp.
pub const STATUS: &str = "Last handoff (";
/// Ends each line that derot wrote in a progress note, which has no stamp.
pub const FROM_LOG: &str = " (from the log)";

/// The last line of a pack in Markdown.
pub const PACK_END: &str = "End of derot pack.";
/// Starts every brief.
pub const BRIEF: &str = "derot brief:";

/// Whether a prompt is a brief, and so not the user's words.
pub fn is_brief(prompt: &str) -> bool {
    prompt.trim_start_matches(['"', ' ', '\n']).starts_with(BRIEF)
}

/// Whether a text of derot's holds a brief.
pub fn holds_brief(text: &str) -> bool {
    text.lines().take(4).any(is_brief)
}
