//! How some of a handoff's lines begin. The brief finds them by these words.

pub const NOTHING: &str = "None recorded.";
pub const PLAN: &str = "Latest accepted plan: ";
pub const LATEST_REQUEST: &str = "Latest request";
pub const CARRIED_REQUEST: &str = "The latest request before this session";
pub const PINNED: &str = "Pinned: ";
pub const USER_SAID: &str = "The user said";
pub const STILL_FAILING: &str = "Still failing";
pub const USER_REPORTED: &str = "The user reported";
/// The lines that state a current error.
pub const ERRORS: [&str; 2] = [STILL_FAILING, USER_REPORTED];
