//! All that hooks say to a model. Each text is capped, factual and signed, and claims no priority
//! over the user.

/// Starts every text, so that a model knows its source and no reader takes it for the user's.
pub const SIGNATURE: &str = "[derot]";
