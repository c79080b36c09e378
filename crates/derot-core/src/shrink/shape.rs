//! What a line looks like with its names and numbers taken out. Nothing here knows any one tool.

use super::field;
use crate::hash;

/// Stand in a shape for a field that states an outcome. No line holds control characters.
pub const FAILS: char = '\u{1}';
pub const PASSES: char = '\u{2}';

/// Hashes of a line at three levels of detail.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keys {
    /// Its first plain word, and the statuses that it states.
    pub family: u64,
    /// Its plain words, punctuation and statuses.
    pub shape: u64,
    /// All but its bare numbers, times and hashes.
    pub identity: u64,
}

/// Fills `shape` with the line's plain words and punctuation.
pub fn read(line: &str, shape: &mut String) -> Keys {
    shape.clear();
    let (bytes, mut keys, mut at) = (line.as_bytes(), Keys::default(), 0);
    let is_inner =
        |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'/' | b'-' | b'\\' | b'@');
    let (mut last, mut is_quoted) = (' ', false);
    let (mut statuses, mut has_failed) = (0, None);
    while at < bytes.len() {
        if !bytes[at].is_ascii_alphanumeric() && bytes[at] != b'_' {
            let c = line[at..].chars().next().unwrap_or(' ');
            at += c.len_utf8();
            is_quoted =
                matches!(c, '\'' | '"' | '`' | '‘') && !last.is_alphanumeric() && last != '*';
            let c = if c.is_whitespace() { ' ' } else { c };
            // A rule of any length is one rule.
            if std::mem::replace(&mut last, c) != c {
                shape.push(c);
            }
            continue;
        }
        let length = bytes[at..].iter().take_while(|b| is_inner(b)).count();
        let word = line[at..at + length].trim_end_matches(['.', '-']);
        if let Some(field) = field::at(&line[..at], word, &line[at + word.len()..]) {
            statuses = hash::chain(statuses, field.status);
            has_failed = has_failed.max(field.has_failed);
        }
        at += word.len();
        let is_name = is_quoted && line[at..].starts_with(['\'', '"', '`', '’']);
        let kind = word
            .rsplit('.')
            .next()
            .filter(|end| end.ends_with("Error") || end.ends_with("Exception"));
        match kind {
            Some(kind) => shape.push_str(kind),
            None if word == "0" => shape.push('0'),
            None if !is_name && word.bytes().all(|b| b.is_ascii_alphabetic()) => {
                shape.push_str(word);
                keys.family = if keys.family == 0 { hash::of(word) } else { keys.family };
            }
            None => shape.push('*'),
        }
        let is_hash = word.len() >= 8 && word.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
        if !word.starts_with(|c: char| c.is_ascii_digit()) && !is_hash {
            keys.identity = hash::chain(keys.identity, word);
        }
        last = if shape.ends_with('*') { '*' } else { 'a' };
    }
    shape.extend(has_failed.map(|has_failed| if has_failed { FAILS } else { PASSES }));
    Keys { shape: hash::of(shape.trim()) ^ statuses, family: keys.family ^ statuses, ..keys }
}

/// Whether it names a line of a file: `a.rs:12`, `a.ts(1,2)`, `"a.py", line 3`, `a.cs:line 4`.
pub fn has_place(line: &str) -> bool {
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    line.match_indices('.').any(|(at, _)| {
        let rest = line[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let leads = [":", "(", ":[", ":line ", "\", line ", " line ", " on line ", ", line "];
        rest.len() + at + 1 < line.len()
            && leads.iter().any(|lead| rest.strip_prefix(lead).is_some_and(is_number))
    })
}
