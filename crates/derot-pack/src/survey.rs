//! One pass over every file, which keeps what ranking needs and none of the text.

use std::path::Path;

use derot_text::paths::{self, Nature};
use derot_text::words::among;
use rayon::prelude::*;

use crate::files::{Content, Entry, Skip};
use crate::names::Names;
use crate::query::{Hit, Query};
use crate::{Skipped, outline};

const MADE_FOLDERS: &str =
    "vendor vendored third_party third-party node_modules dist __snapshots__";
const MADE_ENDS: &str =
    ".lock -lock.json -lock.yaml go.sum .min.js .min.css .map .snap .svg .pb.go _pb2.py";
const RECORDS: &str = "changelog changes history news release-notes authors thanks license copying";
const EXTRA_FOLDERS: &str = "example examples bench benches benchmark benchmarks samples";
const TEST_FOLDERS: &str = "test tests testing testdata fixtures";

pub struct File {
    pub entry: Entry,
    pub role: Role,
    pub bytes: usize,
    pub words: usize,
    pub hits: Vec<Hit>,
    pub names: Names,
    /// Not all of it could be decoded.
    pub is_damaged: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    Test,
    Docs,
    /// Config, data, examples, and code in a language that is not known.
    Other,
    /// Generated, vendored, or a record such as a change log.
    Bulk,
}

pub fn survey(root: &Path, entries: &[Entry], query: &Query) -> (Vec<File>, Vec<Skipped>) {
    let look = |entry: &Entry| -> Option<Result<File, Skip>> {
        Some(entry.read(root)?.map(|content| File::new(entry, content, query)))
    };
    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    for (entry, seen) in entries.iter().zip(entries.par_iter().map(look).collect::<Vec<_>>()) {
        match seen {
            Some(Ok(file)) => files.push(file),
            Some(Err(why)) => skipped.push(Skipped { path: entry.path.clone(), why }),
            None => {}
        }
    }
    skipped.sort_by_key(|skipped| skipped.why);
    (files, skipped)
}

impl File {
    fn new(entry: &Entry, content: Content, query: &Query) -> Self {
        let (text, is_damaged) = (&*content.text, content.is_damaged);
        let nature = paths::nature(&entry.path);
        let role = role(&entry.path, nature, text);
        let (hits, words) = if query.terms.is_empty() { (Vec::new(), 0) } else { query.hits(text) };
        let is_code =
            matches!(nature, Nature::Source | Nature::Test) || outline::knows(&entry.path);
        let names = match is_code && role != Role::Bulk {
            true => Names::of(text),
            false => Names::default(),
        };
        Self { entry: entry.clone(), role, bytes: text.len(), words, hits, names, is_damaged }
    }

    pub fn path(&self) -> &str {
        &self.entry.path
    }
}

/// Whether a file is generated or vendored.
pub fn is_generated(path: &str, text: &str) -> bool {
    let start = derot_text::text::head(text, 400);
    path.rsplit('/').skip(1).any(|folder| among(folder, MADE_FOLDERS))
        || MADE_ENDS.split(' ').any(|end| path.ends_with(end))
        || start.contains("@generated")
        || start.contains("DO NOT EDIT")
}

fn role(path: &str, nature: Nature, text: &str) -> Role {
    let in_folder = |list: &str| path.rsplit('/').skip(1).any(|folder| among(folder, list));
    let name = paths::file_name(path).to_ascii_lowercase();
    let is_record = matches!(nature, Nature::Docs | Nature::Data)
        && (among(name.split('.').next().unwrap_or(&name), RECORDS) || in_folder("changelog"));

    if is_record || is_generated(path, text) {
        return Role::Bulk;
    }
    let is_top_test = among(path.split('/').next().unwrap_or(path), TEST_FOLDERS);
    match nature {
        Nature::Docs => Role::Docs,
        Nature::Test => Role::Test,
        _ if is_top_test => Role::Test,
        _ if in_folder(EXTRA_FOLDERS) && !in_folder("java kotlin") => Role::Other,
        Nature::Source => Role::Source,
        Nature::Data | Nature::Scratch if outline::knows(path) => Role::Source,
        Nature::Data | Nature::Scratch => Role::Other,
    }
}
