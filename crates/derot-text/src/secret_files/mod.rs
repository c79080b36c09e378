//! Which files hold secrets. The default guard, `pack`, `recall` and `run` all ask here.
//!
//! A name on the list (`names`) makes a file a secrets file, unless it is committed and has no
//! secret in it. Git is asked only about a file on the list, so that hooks stay fast.

mod names;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crate::disk::{Disk, Entry};
use crate::words::among;
use crate::{paths, secrets};
use names::{Listing, listing};

/// A listed file that is longer than this is not examined, and counts as a secrets file.
const MAX_BYTES: usize = 1 << 20;
/// Enough of a file to see that it starts a private key.
const FIRST_LINE_BYTES: usize = 128;
/// The passwords that local databases come with, which many committed settings files repeat.
const STOCK_LOGINS: &str = "admin dev development guest local minioadmin mongo mysql pass \
    password postgres redis root secret test testing user";

/// Whether the file at this absolute path is a secrets file now. One that cannot be read is
/// judged by its name, since it may be in a container or about to be made.
pub fn holds_secrets(path: &str, disk: &dyn Disk) -> bool {
    let Some(listing) = listing(path) else { return false };
    if listing == Listing::Bare {
        return disk.head(path, FIRST_LINE_BYTES).is_some_and(|start| starts_private_key(&start));
    }
    let Some(text) = disk.head(path, MAX_BYTES) else {
        return match disk.entry(path) {
            // A Python environment is often a folder named `.env`.
            Entry::Folder => false,
            Entry::File => listing != Listing::Maybe,
            // Test data is nearly always committed, so only a file that is there can be untracked.
            Entry::Missing | Entry::Unknown => listing != Listing::Maybe && !is_test_data(path),
        };
    };
    if let Some(is_private) = judge_pem(listing, &text) {
        return is_private;
    } else if has_secret(listing, &text) {
        return true;
    }
    match disk.committed(path) {
        // `git diff` shows the committed version too.
        Some(committed) => has_secret(listing, &committed) || adds_token(&text, &committed),
        None if listing == Listing::Maybe => adds_token(&text, ""),
        // Most `.envrc` files only name a tool chain.
        None => paths::file_name(path) != ".envrc" || text.contains('='),
    }
}

/// Whether a file of this name may be a secrets file. This is for code that cannot look at the file.
pub fn is_listed(path: &str) -> bool {
    listing(path).is_some_and(|listing| listing != Listing::Bare)
}

/// Whether a version of a file from git's history is a secrets file.
pub fn version_holds_secrets(path: &str, text: &str) -> bool {
    match listing(path) {
        None => false,
        Some(Listing::Bare) => starts_private_key(text),
        Some(listing) => judge_pem(listing, text).unwrap_or_else(|| has_secret(listing, text)),
    }
}

/// Whether a text has a long random word, whatever name it stands under. Masking lets such a word
/// through, since in most files it is a hash or an id.
pub fn has_token(text: &str) -> bool {
    tokens(text).next().is_some()
}

fn has_secret(listing: Listing, text: &str) -> bool {
    let values = || text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let is_binary = text.contains(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace());
    let is_real = |span: std::ops::Range<usize>| {
        !text.get(span).is_some_and(|value| among(&value.to_ascii_lowercase(), STOCK_LOGINS))
    };
    text.len() >= MAX_BYTES
        || is_binary
        || listing == Listing::Store && values().next().is_some()
        || listing == Listing::Key && has_token(text)
        // A file such as `secrets/db_password` is nothing but its value.
        || values().count() == 1 && values().all(|it| is_bare_value(it) && has_token(it))
        || secrets::overwrite(text).1.into_iter().any(is_real)
}

/// Whether the PEM blocks of a key or certificate file are private. `None` if it has no blocks.
fn judge_pem(listing: Listing, text: &str) -> Option<bool> {
    let mut blocks = text.lines().filter(|line| line.starts_with("-----BEGIN ")).peekable();
    let is_pem = matches!(listing, Listing::Key | Listing::Maybe) && blocks.peek().is_some();
    is_pem.then(|| blocks.any(starts_private_key))
}

fn starts_private_key(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY")
}

fn is_bare_value(line: &str) -> bool {
    !line.trim_end_matches('=').contains(['=', ':', ' '])
}

/// What was committed has been shared on purpose. Nobody has vouched for what was added since.
fn adds_token(text: &str, committed: &str) -> bool {
    let shared: HashSet<&str> = tokens(committed).collect();
    tokens(text).any(|token| !shared.contains(token))
}

/// The long words that change between letters and digits, or between cases, more than names do.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_change = |rest: &[u8]| match rest {
        // A capital before two small letters starts a word, as in `camelCase`.
        [_, b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => false,
        [b'a'..=b'z', b'A'..=b'Z', ..] => true,
        [b'0'..=b'9', next, ..] => next.is_ascii_alphabetic(),
        [letter, b'0'..=b'9', ..] => letter.is_ascii_alphabetic(),
        _ => false,
    };
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/_-".contains(c)).filter(move |word| {
        let changes = || (0..word.len()).filter(|at| is_change(&word.as_bytes()[*at..])).count();
        word.len() >= 16 && changes() * 5 >= word.len()
    })
}

fn is_test_data(path: &str) -> bool {
    path.split('/').any(|folder| among(folder, "testdata fixtures __fixtures__"))
}
