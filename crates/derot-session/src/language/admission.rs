//! Whether a reply owns up to something: a failure, unfinished work, or a check that was not run.

use derot_shell::checks::Failure;

/// The reply admits that something fails, is unfinished or was not checked.
pub fn admits(reply: &str) -> bool {
    super::claims::admits_doubt(reply)
}

/// The same, for a reply that follows these failures.
pub fn admits_to<'a>(reply: &str, _failures: impl IntoIterator<Item = &'a Failure>) -> bool {
    admits(reply)
}
