//! Where a value starts and ends. When in doubt it runs on, since half a secret is still a leak.

use std::ops::Range;

use super::words::{is_one_of, randomness};
use crate::slice::{head, tail};

pub const QUOTES: [char; 3] = ['"', '\'', '`'];
/// A longer value is judged by its start, so that no name costs more than a fixed time.
const JUDGED: usize = 300;

#[derive(Debug, Clone)]
pub struct Literal {
    /// Without its quotes.
    pub span: Range<usize>,
    /// After its closing quote.
    pub end: usize,
    pub is_quoted: bool,
}

/// The text around a value, which decides what ends it.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    Plain,
    /// This character parts it from the next pair in a query or a connection string.
    Separator(char),
    /// It is the text of an XML element.
    Element,
    /// It is in a sentence, whose punctuation may follow it.
    Prose,
}

/// The value at `start`, if `accepts` takes it for a secret.
pub fn secret_at(
    text: &str,
    start: usize,
    bounds: Bounds,
    accepts: impl FnOnce(&Literal) -> bool,
) -> Option<Range<usize>> {
    let near = head(text, start + JUDGED);
    let literal = Some(read(near, start, bounds)).filter(accepts)?;
    let may_be_cut = near.len() < text.len() && literal.end + 8 > near.len();
    Some(if may_be_cut { read(text, start, bounds).span } else { literal.span })
}

/// The string that starts at `start`, if one does.
pub fn string_at(text: &str, start: usize) -> Option<Literal> {
    quoted(head(text, start + JUDGED), start)
}

/// The start of the line that `at` is in, within reason.
pub fn line_before(text: &str, at: usize) -> &str {
    let near = tail(&text[..at], 200);
    &near[near.rfind('\n').map_or(0, |at| at + 1)..]
}

/// The rest of the line that `at` is in, within reason.
pub fn line_after(text: &str, at: usize) -> &str {
    let near = head(&text[at..], JUDGED);
    near[..near.find('\n').unwrap_or(near.len())].trim_end_matches('\r')
}

/// A line without the number or the diff's sign that a tool put in front of it.
pub fn past_gutter(line: &str) -> &str {
    let number = line.trim_start_matches(' ');
    let numbered = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let marked = numbered.strip_prefix(['→', '\t', ':', '|']).or(numbered.strip_prefix(" |"));
    marked.filter(|_| numbered.len() < number.len()).or(line.strip_prefix('+')).unwrap_or(line)
}

/// The quote of the string that the end of `line` is in.
pub fn open_quote(line: &str) -> Option<char> {
    let at = line.rfind(QUOTES)?;
    let (before, quote, after) = (&line[..at], char::from(line.as_bytes()[at]), &line[at + 1..]);
    let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
    let opens = is_prefix(word) && !before.ends_with([quote, ')', ']', '}']);
    let is_first = before.matches(quote).count() % 2 == 0;
    (opens
        && (is_first || !after.starts_with([',', ':', ';', ')', ']', '}', ' ', '=']))
        && !after.is_empty())
    .then_some(quote)
}

fn read(text: &str, start: usize, bounds: Bounds) -> Literal {
    let rest = &text[start..];
    if bounds == Bounds::Element {
        let inside = rest.strip_prefix("<![CDATA[");
        let (value, close) = inside.map_or((rest, "</"), |inside| (inside, "]]>"));
        let line = value.lines().next().unwrap_or_default();
        let from = text.len() - value.len();
        let end = from + line[..first_closing(line, close).unwrap_or(line.len())].trim_end().len();
        return Literal { span: from..end, end, is_quoted: true };
    }
    quoted(text, start).unwrap_or_else(|| {
        let end = start + bare_length(rest, line_before(text, start), bounds);
        Literal { span: start..end, end, is_quoted: false }
    })
}

/// The first `</` that starts a tag, or the first `]]>`.
fn first_closing(line: &str, close: &str) -> Option<usize> {
    let is_tag = |rest: &str| {
        let after =
            rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-:.".contains(c));
        close != "</" || after.starts_with('>') && rest.len() - after.len() > 2
    };
    line.match_indices(close).map(|(at, _)| at).find(|at| is_tag(&line[at + close.len()..]))
}

/// What may stand before a string's quote: `b`, `r`, `f`, `u8` and so on.
fn is_prefix(word: &str) -> bool {
    word.is_empty() || is_one_of(word, "b r f u l n e c br rb u8")
}

fn quoted(text: &str, start: usize) -> Option<Literal> {
    let rest = &text[start..];
    let at = head(rest, 8).find(QUOTES)?;
    let (lead, quote) = (&rest[..at], char::from(rest.as_bytes()[at]));
    // A quote may be escaped, as in JSON within JSON.
    let unescaped = lead.trim_end_matches('\\');
    let prefix = unescaped.trim_end_matches('#');
    let hashes = &unescaped[prefix.len()..];
    if !(is_prefix(prefix) || matches!(prefix, "@" | "$"))
        || !hashes.is_empty() && !prefix.ends_with('r')
    {
        return None;
    }
    let is_triple = rest[at..].bytes().take_while(|b| char::from(*b) == quote).count() == 3;
    let opening = &rest[unescaped.len()..at + if is_triple { 3 } else { 1 }];
    let (close, from) = ([opening, hashes].concat(), start + unescaped.len() + opening.len());
    let inside = &text[from..];
    let length =
        if is_triple { head(inside, 16 << 10).find(&close)? } else { closing(inside, &close)? };
    let end = from + length + close.len();
    // More of the same word after the closing quote shows that the quotes were part of the value.
    if !is_end_of_value(first_word(&text[end..])) {
        return None;
    }
    let value = &inside[..length];
    let (first, last) = match is_triple {
        true => (length - value.trim_start().len(), value.trim_end().len()),
        false => (0, length),
    };
    Some(Literal { span: from + first.min(last)..from + last, end, is_quoted: true })
}

/// Where the string ends that `inside` is the inside of, unless its line ends first.
fn closing(inside: &str, close: &str) -> Option<usize> {
    let bytes = inside.as_bytes();
    let (mut at, mut escaped) = (0, None);
    while at < bytes.len()
        && !matches!(bytes[at], b'\n' | b'\r')
        && !bytes[at..].starts_with(close.as_bytes())
    {
        let is_escape = bytes[at] == b'\\' && bytes.get(at + 1) != Some(&b'\n');
        if is_escape && bytes[at + 1..].starts_with(close.as_bytes()) {
            escaped = Some(at + 1);
        }
        at += 1 + usize::from(is_escape);
    }
    let is_closed = bytes.get(at..).is_some_and(|rest| rest.starts_with(close.as_bytes()));
    if !is_closed
        || escaped.is_some()
            && inside[at + close.len()..].starts_with(char::is_alphanumeric)
            && inside[..at].ends_with(['=', ' '])
    {
        // In a raw string or a shell's single quotes, the backslash escaped nothing.
        return escaped;
    }
    // People leave a quote within a password unescaped. Then its word has another at its end.
    let after = at + close.len();
    let line = line_after(inside, after);
    let word = line.split(char::is_whitespace).next().unwrap_or_default();
    let last = word.rfind(close).filter(|last| {
        let is_unpaired = line.matches(close).count() % 2 == 1
            || !is_end_of_value(word)
            || randomness(&word[..*last]) > 0
                && !word.contains([":", close].concat().as_str())
                && !word.contains([",", close].concat().as_str());
        is_unpaired && is_end_of_value(&word[last + close.len()..])
    });
    Some(last.map_or(at, |last| after + last))
}

/// Whether `word`, which follows a closing quote with no space, is the syntax around a string.
fn is_end_of_value(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let marks = &word[..word.len() - rest.len()];
    let name =
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
    let is_syntax = marks.starts_with([
        ',', ';', ':', ')', ']', '}', '>', '<', '/', '.', '+', '&', '|', '\\', '"', '\'', '`', '*',
        '?',
    ]) || !marks.is_ascii();
    rest.is_empty() && (is_syntax || marks.len() < 2)
        || is_syntax
            && (marks.ends_with(QUOTES) && marks.len() > 1
                || marks.ends_with('\\') && name.starts_with(['n', 'r', 't'])
                || !marks.is_ascii()
                || word.len() > 64 && !word.contains(['^', '~'])
                || name.len() > 1
                    && randomness(name) < 3
                    && (name.len() > 3 || randomness(word) < 10))
}

/// The length of a value without quotes. `line` is what stands before it.
fn bare_length(rest: &str, line: &str, bounds: Bounds) -> usize {
    let enclosing = open_quote(line);
    let has_escapes = enclosing.is_some() || line.contains("\\n") || line.contains('"');
    let ends_here = |(at, c): &(usize, char)| {
        let after = &rest[at + c.len_utf8()..];
        match c {
            // Scripts from Hangul on are written without spaces, so they are the sentence going on.
            _ if c.is_whitespace()
                || c.is_control()
                || *c >= '\u{1100}' && *c != '€' && *c != '…' =>
            {
                true
            }
            '\\' if has_escapes && after.starts_with(['n', 'r', 't']) => is_next_line(&after[1..]),
            '\\' => after.starts_with(['\n', '\r']),
            '"' if after.starts_with(",\"") && line.contains('"') => true,
            '"' | '\'' | '`' => enclosing == Some(*c) && is_end_of_value(first_word(after)),
            '<' => {
                after.starts_with('/')
                    && line.contains('>')
                    && first_closing(head(&rest[*at..], 40), "</") == Some(0)
            }
            '&' if after.starts_with("& ") => true,
            _ => bounds == Bounds::Separator(*c) && is_next_pair(after),
        }
    };
    let end = rest.char_indices().find(ends_here).map_or(rest.len(), |(at, _)| at);
    let mut value = &rest[..end];
    if rest[end..].starts_with(QUOTES) {
        value = value.trim_end_matches('\\');
    }
    // Punctuation at the end is left only where something around the value accounts for it.
    let goes_on = !line_after(rest, end).trim().is_empty();
    let is_listed = goes_on || line.contains([',', ';', '(', '{']) || line.contains(" = ");
    let is_member = line.ends_with(": ") && !line.contains("- ");
    for _ in 0..6 {
        let is_outer = |open: char, close: char| {
            line.contains(open) && value.matches(close).count() > value.matches(open).count()
        };
        let is_syntax = match value.chars().next_back() {
            Some(',' | ';') => is_listed || is_member,
            Some('.' | ':' | '?' | '*') => bounds == Bounds::Prose && !value.ends_with("..."),
            Some(')') => is_outer('(', ')'),
            Some(']') => is_outer('[', ']'),
            Some('}') => is_outer('{', '}'),
            Some('>') => is_outer('<', '>'),
            Some(quote @ ('"' | '\'' | '`')) => {
                line.contains(quote) && value.matches(quote).count() % 2 == 1
            }
            _ => false,
        };
        if !is_syntax {
            break;
        }
        value = &value[..value.len() - 1];
    }
    value.len()
}

fn first_word(text: &str) -> &str {
    head(text, JUDGED).split(char::is_whitespace).next().unwrap_or_default()
}

/// Whether `\n` before this is a line break, and not two characters of a password.
fn is_next_line(text: &str) -> bool {
    let word = head(text, 40)
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default();
    word.is_empty() && text.starts_with([' ', '"', '\'', '\\', '#'])
        || text.is_empty()
        || randomness(word) < 3 && !word.is_empty()
}

/// Whether `text` starts as `name=` does.
fn is_next_pair(text: &str) -> bool {
    let name = head(text, 40).split_once('=').map_or("", |(name, _)| name);
    let is_name = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-. ;[]".contains(&b));
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && is_name
        && (randomness(name) < 5 || is_one_of(name, "id db sv se sp sr uid"))
}
