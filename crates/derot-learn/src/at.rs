//! Where in a log something happened.

use derot_session::event::Place;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct At {
    pub line: Option<u64>,
    pub time: Option<Millis>,
}

impl From<&Place> for At {
    fn from(place: &Place) -> Self {
        Self { line: place.line, time: place.time }
    }
}
