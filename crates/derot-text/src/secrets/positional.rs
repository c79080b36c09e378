//! Secrets that have no name at all, such as the arguments of a call or a command.

use std::ops::Range;

use super::literal::{self, QUOTES};
use super::named::{is_in_name, skip};
use super::names::ATTRIBUTES;
use super::value;
use super::words::{List, randomness, words};
use crate::slice::tail;

/// One of these is in the name of every function that takes a login.
pub const HINTS: &[&str] = &[
    "login",
    "log_in",
    "signin",
    "sign_in",
    "connect",
    "auth",
    "credential",
    "hmac",
    "bind",
    "pdo(",
    ".sign(",
    "mysqli(",
    "sequelize(",
    ".begin(",
];

/// `login("ann", "…")`: the strings among the arguments that look like a password. `name` is the
/// function's.
pub fn arguments(text: &str, name: Range<usize>, spans: &mut Vec<Range<usize>>) {
    const CALLEES: List = List::new(
        "auth authenticate authentication begin bind connect connection credential credentials hmac in \
        login mysqli pdo sequelize sign signin",
    );
    let Some(mut rest) = text[name.end..].strip_prefix('(') else { return };
    if !words(&text[name]).any(|word| CALLEES.has(word)) {
        return;
    }
    for index in 0..6 {
        rest = skip(rest, char::is_whitespace);
        let start = text.len() - rest.len();
        rest = match literal::string_at(text, start) {
            Some(string) => {
                let value = &text[string.span.clone()];
                // The user, the host and the database may hold digits too, but not such symbols.
                let is_address = value.contains(['.', '/', ':', '_', '-', '='])
                    && !value.contains(['!', '#', '^', '*'])
                    && randomness(value) < 5;
                let is_secret = match index {
                    0 => value::is_generated(value) && !is_address,
                    _ => value.len() >= 7 && value::is_credential(value) && !is_address,
                };
                spans.extend(is_secret.then_some(string.span));
                &text[string.end..]
            }
            None => skip(rest, |c| is_in_name(c) || ".$".contains(c)),
        };
        let Some(next) = rest.strip_prefix(',') else { return };
        rest = next;
    }
}

/// After one of these, a random word is public or is plain data.
const OPEN_DATA: List = List::new(
    "accept base challenge cid cursor data encoded etag expected integrity iv md nonce publishable \
    salt sig signature site sum verification",
);

/// The lengths that keys are issued in. Longer runs are encoded data, and shorter ones are ids.
const LENGTHS: Range<usize> = 24..65;

/// Long random words with letters in both cases. Hashes and ids are nearly always hex, have
/// a prefix, or follow a label, so none of those is taken.
pub fn random_words(text: &str, spans: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    // Any run that is long enough covers one of the bytes that this looks at.
    let mut at = LENGTHS.start - 1;
    while at < bytes.len() {
        let is_encoded = |b: &&u8| b.is_ascii_alphanumeric() || b"+/_-".contains(b);
        let start = at - bytes[..at].iter().rev().take_while(is_encoded).count();
        let end = at + bytes[at..].iter().take_while(is_encoded).count();
        let padded = end + bytes[end..].iter().take(2).take_while(|b| **b == b'=').count();
        if LENGTHS.contains(&(end - start)) && is_unlabelled_key(text, start..padded) {
            spans.push(start..padded);
        }
        at = end + LENGTHS.start;
    }
}

fn is_unlabelled_key(text: &str, span: Range<usize>) -> bool {
    let word = &text[span.clone()];
    let is_mixed = word.contains(char::is_lowercase) && word.contains(char::is_uppercase);
    // Gerrit's ids are a letter and a hash, and JSON in base64 always starts alike.
    let is_data = word.bytes().skip(2).all(|b| b.is_ascii_hexdigit()) || word.starts_with("eyJ");
    if !is_mixed || is_data || randomness(word) < 25 || is_sequence(word) || has_name(word) {
        return false;
    }
    let (before, after) =
        (literal::line_before(text, span.start), literal::line_after(text, span.end));
    let (lead, next) = (before.trim_end_matches(QUOTES), after.trim_start_matches(QUOTES));
    let is_quoted = lead.len() < before.len();
    let is_alone = lead.trim().is_empty();
    let is_whole =
        (is_alone || lead.ends_with(' ') || is_quoted && lead.ends_with('(') || is_variable(lead))
            && (next.is_empty()
                || next.starts_with([' ', ',', ')', ';'])
                || next == "."
                || next.starts_with(". "));
    let label = lead.trim_end();
    let last_words: Vec<&str> = words(tail(label, 40)).collect();
    let is_labelled = label.ends_with(['>', '+', '#', '/', '*'])
        || last_words.iter().rev().take(2).any(|it| ATTRIBUTES.has(it) || OPEN_DATA.has(it));
    // Alone on its line it may be one line of a certificate, of an image, or of a longer string.
    let is_encoded = |line: &str| {
        line.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c))
            .any(|run| run.len() >= 16)
            || line.contains("-----")
    };
    let above = literal::line_before(
        text,
        text.floor_char_boundary((span.start - before.len()).saturating_sub(1)),
    );
    let below = &text[span.end + after.len()..];
    let below = below.strip_prefix("\r\n").or(below.strip_prefix('\n')).unwrap_or_default();
    let below = literal::line_after(below, 0);
    let is_in_block = !label.contains(char::is_alphabetic)
        && (is_encoded(above) || is_encoded(below) || word.len() < 32 || !next.trim().is_empty());
    is_whole && !is_labelled && !is_in_block
}

/// Whether `lead` ends as `NAME=` does.
fn is_variable(lead: &str) -> bool {
    lead.strip_suffix('=').is_some_and(|rest| {
        let name = &rest[rest.trim_end_matches(is_in_name).len()..];
        !name.is_empty() && !name.contains(char::is_lowercase)
    })
}

/// Whether a part of `word` is readable, as in a path or an id such as `msg_…`.
fn has_name(word: &str) -> bool {
    let mut parts =
        word.split(['/', '_', '-']).filter(|part| (1..word.len()).contains(&part.len()));
    let is_name = |part: &str| part.bytes().all(|b| b.is_ascii_lowercase());
    let is_prefix = parts.next().is_some_and(|first| {
        let name = first.trim_end_matches(char::is_numeric);
        name.len() >= 3 && is_name(name)
    });
    is_prefix || parts.any(|part| part.len() >= 5 && randomness(part) < -5) || word.contains("AAAA")
}

/// An alphabet that is written out.
fn is_sequence(word: &str) -> bool {
    word.as_bytes().windows(2).filter(|pair| pair[0] + 1 == pair[1]).count() * 2 > word.len()
}
