//! `missing-commit`: a hash that is given as a commit, and that git does not have.

use std::collections::BTreeSet;

use derot_notes::Topic;
use derot_text::words::{Words, among};

use super::mentions::{Form, Mention, is_hex};
use super::{Commit, Finding, Note, World};

const COMMIT: &str = "commit commits committed sha head merged landed pushed reverted git_commit";
const ELSEWHERE: &str = "upstream|their|another repo*|other repo*|wrong repo*|submodule|example|eg|local|squashed|rebased";
const OTHER_HASHES: &str = "session id uuid digest checksum sha256 md5 image container key token \
    run job task agent tx address color colour build trace";
/// More missing commits than this are one finding.
const LISTED: usize = 3;

pub fn missing(note: &Note<'_>, world: &dyn World) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let named = note.mentions.iter().filter(|it| is_commit(it) && seen.insert(&it.text));
    let gone: Vec<&Mention> =
        named.filter(|it| world.commit(&it.text) == Commit::Missing).collect();
    // One squash explains them all.
    let listed = if gone.len() > LISTED { 1 } else { gone.len() };
    let finding = |mention: &&Mention| {
        let mut message = format!("this repository has no commit {}", mention.text);
        if listed < gone.len() {
            message += &format!(", nor {} others that the note names", gone.len() - 1);
        }
        Finding::error("missing-commit", mention.span.clone(), message)
            .help("a rebase or a squash gives a commit a new hash; see `git log --oneline`")
    };
    gone[..listed].iter().map(finding).collect()
}

pub fn is_commit(mention: &Mention) -> bool {
    let hash = mention.text.as_str();
    if !is_hex(hash) || !matches!(mention.form, Form::Word | Form::Code) {
        return false;
    }
    let is_mixed = hash.contains(char::is_alphabetic) && hash.contains(char::is_numeric);
    let is_cited = mention.follows("in at as see", 1)
        || !mention.before.trim_end().ends_with(char::is_alphanumeric);
    let is_usual = hash.len() <= 12 || hash.len() == 40;
    let is_done = mention.topic == Some(Topic::Done) || mention.before.contains("Done:");
    let precedes = Words::new(&mention.after).list().iter().take(3).any(|it| among(it, COMMIT));
    let is_named = mention.follows(COMMIT, 6) || precedes || mention.is_under("commits|commit log");
    let is_likely = is_mixed && is_usual && !mention.follows(OTHER_HASHES, 2);
    !mention.is_near(ELSEWHERE)
        && (mention.in_english || !mention.is_near("repo*"))
        && (mention.follows("commit", 1) || is_likely && (is_named || is_done && is_cited))
}
