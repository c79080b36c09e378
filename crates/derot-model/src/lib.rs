//! Small linear models over hashed word and character n-grams, with the weights that ship in the
//! binary. `cargo xtask train` fits them.
//!
//! Internal to derot: nothing here is a stable API. Use the `derot` commands and their JSON.
#![doc(hidden)]

mod classifier;
mod ngrams;
mod tokens;

pub use classifier::Classifier;
pub use ngrams::{BUCKETS, Ngrams};
pub use tokens::{is_unspaced, tokens};

macro_rules! shipped {
    ($name:literal) => {
        Classifier::new(include_bytes!(concat!("../weights/", $name, ".bin")))
    };
}

/// The user says that the agent's work fails.
pub static FAILURE: Classifier<'_> = shipped!("failure");
/// The user says that the agent did the wrong thing.
pub static CORRECTION: Classifier<'_> = shipped!("correction");
/// Of a failure: the user says that a fix did not help.
pub static AGAIN: Classifier<'_> = shipped!("again");
/// The user says that it works now.
pub static SOLVED: Classifier<'_> = shipped!("solved");
/// Of one sentence: the agent admits that something fails, is unfinished or was not checked.
pub static ADMISSION: Classifier<'_> = shipped!("admission");
/// One sentence of the user's says how to work, and is meant to outlast its request.
pub static RULE: Classifier<'_> = shipped!("rule");
