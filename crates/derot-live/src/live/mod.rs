//! When a running session is spoken to. Each part is a small memory of what was said, and a
//! decision that keeps it from being said twice. The memories are stored, so fields are only added.

mod compactions;
mod faults;
mod gate;
mod levels;
mod reminders;

pub use compactions::Compactions;
pub use faults::{Fault, Faults};
pub use gate::{Gate, SentBack};
pub use levels::{Levels, Notice};
pub use reminders::Reminders;
