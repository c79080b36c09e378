//! The sessions that `recall` must never index again. Unlike the index, this cannot be made again.

use std::path::PathBuf;

use derot_text::hash;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::state::{self, State};
use crate::write::Keep;

#[derive(Serialize, Deserialize)]
struct Forgotten {
    agent: String,
    session: String,
}

impl State {
    pub fn forget(&self, agent: &str, session: &str) -> Result<(), Error> {
        let entry = Forgotten { agent: agent.to_owned(), session: session.to_owned() };
        state::save(&self.forgotten(agent, session), &entry, Keep::Private)
    }

    pub fn has_forgotten(&self, agent: &str, session: &str) -> bool {
        self.forgotten(agent, session).exists()
    }

    fn forgotten(&self, agent: &str, session: &str) -> PathBuf {
        self.dir().join("forgotten").join(format!("{agent}-{:016x}.json", hash::of(session)))
    }
}
