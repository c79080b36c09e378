//! Masks secrets in place: those with a known shape (`rules`), values whose name says that they are
//! one (`named`, `apart`), and the data of a Kubernetes Secret (`manifest`).
//!
//! One pass over the text looks for literal hints, and most text has none. A rule's expression is
//! compiled only once its hint has been seen, because a hook cannot afford them all.

mod apart;
mod hints;
mod manifest;
mod named;
mod rules;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use rules::RULES;

pub const MASK: &str = "[masked]";

/// Replaces each secret's own characters with [`MASK`]. Masking again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_all(text, false)
}

/// The same, but a secret that spans lines leaves a mask on each, so that line numbers hold.
pub fn mask_by_line(text: &str) -> Cow<'_, str> {
    mask_all(text, true)
}

fn mask_all(text: &str, by_line: bool) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    // A mask ends a word, which can bare a secret that was glued to the one before it.
    for _ in 0..PASSES {
        let spans = if by_line { split(&text, find(&text)) } else { find(&text) };
        if spans.is_empty() {
            break;
        }
        text = Cow::Owned(replace(&text, spans));
    }
    text
}

/// For text that is masked a line at a time: finds the body of a private key.
#[derive(Debug, Default)]
pub struct KeyBlocks {
    is_inside: bool,
}

impl KeyBlocks {
    /// Must be given every line, in order.
    pub fn is_secret(&mut self, line: &str) -> bool {
        let is_body =
            |word: &str| word.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
        // A logger may have put its prefix before each line.
        let last = line.split_whitespace().next_back().filter(|_| self.is_inside);
        let is_secret = last.is_some_and(is_body);
        self.is_inside = match self.is_inside {
            true => is_secret || last.is_none() || line.contains(": ") && !line.contains("-----"),
            false => {
                line.contains("-----BEGIN")
                    && line.contains("PRIVATE KEY")
                    && !line.contains("-----END")
            }
        };
        is_secret
    }
}

/// The text with a star for each byte of a secret, so that every offset and line stays, and where
/// the secrets were.
pub fn overwrite(text: &str) -> (String, Vec<Range<usize>>) {
    let (mut text, mut found) = (text.to_owned(), Vec::<Range<usize>>::new());
    for _ in 0..PASSES {
        let known = found.len();
        for span in find(&text) {
            let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            let star = |byte| if byte == b'\n' { '\n' } else { '*' };
            let stars: String = text[span.clone()].bytes().map(star).collect();
            if text[span.clone()] != stars {
                text.replace_range(span.clone(), &stars);
                found.push(span);
            }
        }
        if found.len() == known {
            break;
        }
    }
    found.sort_by_key(|span| span.start);
    found.dedup_by(|later, earlier| later.start < earlier.end);
    (text, found)
}

/// A limit, so that no text takes more than linear time.
const PASSES: usize = 8;

fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut ran = [false; RULES.len()];
    let mut named_up_to = 0;
    for (at, hint) in hints::find(text) {
        match hint.rule {
            Some(index) if !ran[index] && RULES[index].is_hinted(text, at, hint.text) => {
                ran[index] = true;
                rules::find(index, text, &mut spans);
            }
            None if at >= named_up_to => {
                let name = named::name_around(text, at..at + hint.text.len());
                let secret = named::secret_after(text, name.clone());
                let secrets =
                    secret.map_or_else(|| apart::secrets_of(text, name.clone()), |it| vec![it]);
                named_up_to = secrets.last().unwrap_or(&name).end;
                spans.extend(secrets);
                spans.extend(manifest::secrets_of(text, name));
            }
            _ => {}
        }
    }
    spans
}

fn split(text: &str, spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    for span in spans {
        let mut start = span.start;
        for line in text.as_bytes()[span].split(|byte| *byte == b'\n') {
            lines.extend((!line.is_empty()).then(|| start..start + line.len()));
            start += line.len() + 1;
        }
    }
    lines
}

fn replace(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut out = String::with_capacity(text.len());
    let mut done = None;
    for span in spans {
        let (start, end) =
            (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
        if done.is_none_or(|done| start > done) {
            out.push_str(&text[done.unwrap_or(0)..start]);
            out.push_str(MASK);
        }
        done = done.max(Some(end));
    }
    out.push_str(&text[done.unwrap_or(0)..]);
    out
}
