//! The documents that a session has read.

use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::Settings;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Research {
    documents: Latest<String, 400>,
    suggested: bool,
}

impl Research {
    /// Its name, masked, if it had not been read before.
    pub fn read(&mut self, document: &str) -> Option<String> {
        let name = text::excerpt(document, 200);
        (!self.documents.contains(&name)).then(|| self.documents.push(name.clone()))?;
        Some(name)
    }

    pub fn count(&self) -> u64 {
        self.documents.total()
    }

    /// Those that none of the findings' sources names, newest first.
    pub fn uncited(&self, sources: &[String]) -> Vec<String> {
        let is_cited = |name: &String| sources.iter().any(|source| cites(source, name));
        self.documents.iter().rev().filter(|name| !is_cited(name)).cloned().collect()
    }

    /// True once.
    pub fn is_full(&mut self, settings: &Settings) -> bool {
        self.count() >= settings.max_documents.into()
            && !std::mem::replace(&mut self.suggested, true)
    }
}

/// A source may add a line or an anchor, or give the whole path.
fn cites(source: &str, name: &str) -> bool {
    let is_edge = |c: char| c.is_whitespace() || "`<>()[],;".contains(c);
    source.match_indices(name).any(|(at, _)| {
        source[..at].chars().next_back().is_none_or(|c| is_edge(c) || c == '/')
            && source[at + name.len()..]
                .chars()
                .next()
                .is_none_or(|c| is_edge(c) || ":#".contains(c))
    })
}
