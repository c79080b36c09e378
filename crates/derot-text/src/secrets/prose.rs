//! Secrets in sentences: "here is my key: …", "the password for staging is …", "use … as the token".

use std::ops::Range;

use super::literal::{self, Bounds, QUOTES};
use super::named::{Site, skip};
use super::names::{ATTRIBUTES, Strength};
use super::value::{self, Place};
use super::words::{is_one_of, randomness};

/// How many words may come between the name and the secret.
const REACH: usize = 8;

pub fn secret_of(site: &Site<'_>) -> Option<Range<usize>> {
    let line = literal::line_before(site.text, site.start);
    let stands_alone = line.is_empty()
        || line.ends_with([' ', '\t', '(', '*', '`', '"', '\'', '|', '/'])
        || !line.ends_with(|c: char| c.is_ascii());
    // A string that holds only the name is an entry in a list, and no part of a sentence.
    let is_entry = line.ends_with(['"', '\''])
        && site.after.starts_with(QUOTES)
        && site.after[1..].starts_with(',');
    (stands_alone && !is_entry).then(|| later(site).or_else(|| earlier(site, line)))?
}

fn later(site: &Site<'_>) -> Option<Range<usize>> {
    let bounds = Bounds::Prose;
    let mut rest = skip(site.after, |c| "*`\"')".contains(c));
    let mut previous = "";
    for index in 0..REACH {
        let word = site.line(rest).split([' ', '\t']).next()?;
        let is_linked = is_link(previous)
            || previous == "|"
                && site.name.strength >= Strength::Secret
                && site.before.trim_start().starts_with('|')
            || previous == "to"
                && (index == 2 || site.before.contains("et ") || site.before.contains("hange"));
        // With no link to the name, only a generated value counts, and no plain word begins one.
        let is_plain_word = || word.len() < 20 && word.bytes().all(|b| b.is_ascii_alphabetic());
        if index > 0 && (is_linked || !is_plain_word()) {
            let start = skip(rest, |c| {
                c == '*' && word.starts_with("**")
                    || c == '(' && word.trim_end_matches(['.', ',']).ends_with(')') && !is_linked
            });
            let quoted = if is_one_of(previous, "is was now to")
                && is_linked
                && !start.starts_with('`')
                && !site.name.is_plural
            {
                Place::Quoted
            } else {
                Place::Open
            };
            let found = site.take(start, [quoted, Place::Open], bounds);
            // The further a weak name is from a value, the more that value has to show.
            let is_tied = is_linked
                && (index <= 2 && previous.len() <= 3 || site.name.strength >= Strength::Secret);
            let is_plainly_random = |value: &str| {
                is_linked
                    && value.contains(['!', '#', '$', '%', '^', '&', '*', '@'])
                    && randomness(value) >= 25
            };
            let found = found.filter(|it| {
                is_tied
                    || is_plainly_random(&site.text[it.clone()])
                    || is_unlinked_secret(site, &site.text[it.clone()])
            });
            if found.is_some() {
                return found;
            }
        }
        let plain = word.trim_matches(|c: char| !c.is_alphanumeric());
        let is_code = word.contains(['{', '}', ';', '[', '<'])
            || word.contains('=') && word.len() > 2
            || word.trim_start_matches('(').contains('(');
        let is_attribute = ATTRIBUTES.has(plain) && !is_one_of(plain, "at user env");
        let points_down = is_one_of(word, "below below. follows.");
        if is_code
            || is_attribute
            || word.ends_with(['.', '?']) && !points_down
            || index > 0 && word.ends_with(',')
            || index == 0 && !matches!(word, "" | ":" | "," | "'s" | "s")
        {
            return None;
        }
        rest = skip(&rest[word.len()..], |c| c == ' ' || c == '\t');
        // A sentence that ends in a colon goes on below, perhaps in a code block.
        if rest.starts_with(['\n', '\r']) && (word.ends_with(':') || word == "is" || points_down) {
            rest = skip(rest, char::is_whitespace);
            if rest.starts_with("```") {
                rest = skip(skip(rest, |c| c != '\n'), char::is_whitespace);
            }
            let found = site.take(rest, [Place::Open; 2], bounds)?;
            let is_entry = site.text[found.clone()].trim_end_matches('=').contains(['=', ':'])
                && !value::is_random(&site.text[found.clone()]);
            let is_alone =
                literal::line_after(site.text, found.end).trim_matches(QUOTES).trim().is_empty();
            return (is_alone && !is_entry).then_some(found);
        }
        previous = word;
    }
    None
}

/// "… is my key", and a comment that says what the string before it is.
fn earlier(site: &Site<'_>, line: &str) -> Option<Range<usize>> {
    let next = site.line(site.after).split_whitespace().next();
    if next.is_some_and(|word| ATTRIBUTES.has(word.trim_matches(['.', ',', ':'])))
        || super::named::assigned(site.after).is_some()
    {
        return None;
    }
    let (mut rest, mut is_linked) = (line.trim_end(), false);
    for _ in 0..REACH {
        let word = rest.rsplit([' ', '\t']).next()?;
        let start = site.start - line.len() + rest.len() - word.len();
        if is_linked {
            let inside =
                word.find(QUOTES).filter(|at| word[..*at].ends_with(['(', '='])).unwrap_or(0);
            let found = site.take(&site.text[start + inside..], [Place::Open; 2], Bounds::Plain);
            let is_sure = |it: &Range<usize>| {
                let value = &site.text[it.clone()];
                is_unlinked_secret(site, value)
                    || site.name.strength == Strength::Password
                        && value::is_random(value)
                        && line[rest.len()..].split_whitespace().count() <= 3
            };
            return found.filter(is_sure);
        }
        is_linked = is_one_of(word, "is was as # // <- -- -");
        if !is_linked && !word.trim_start_matches('(').bytes().all(|b| b.is_ascii_alphabetic()) {
            return None;
        }
        is_linked |= word.starts_with('(');
        rest = rest[..rest.len() - word.len()].trim_end();
    }
    None
}

fn is_link(word: &str) -> bool {
    is_one_of(word, "is was are be now 's s = -> => → - – — /")
        || word.trim_end_matches('*').ends_with(':')
}

/// Hashes of commits and ids of sessions turn up in any sentence, so those need a surer name.
fn is_unlinked_secret(site: &Site<'_>, value: &str) -> bool {
    let is_hex = value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    let is_id = is_hex && matches!(value.len(), 36 | 40);
    value::is_generated(value)
        && !site.name.is_doubtful
        && (!is_id || site.name.strength >= Strength::Secret)
}
