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
mod stream;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use rules::RULES;
pub use stream::Stream;

pub const MASK: &str = "[masked]";

/// Replaces each secret's own characters with [`MASK`]. Masking again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, &find(text))
}

/// The same, but a secret that spans lines leaves a mask on each, so that line numbers hold.
pub fn mask_by_line(text: &str) -> Cow<'_, str> {
    replace(text, &split_at_lines(text, find(text).into_iter()))
}

/// The text with a star for each byte of a secret, so that every offset and line stays, and where
/// the secrets were.
pub fn overwrite(text: &str) -> (String, Vec<Range<usize>>) {
    let (mut starred, secrets) = (text.to_owned(), find(text));
    for secret in &secrets {
        let star = |byte| if byte == b'\n' { '\n' } else { '*' };
        let stars: String = text[secret.clone()].bytes().map(star).collect();
        starred.replace_range(secret.clone(), &stars);
    }
    (starred, secrets)
}

/// A limit, so that no text takes more than linear time.
const PASSES: usize = 8;

/// Where the secrets are, from left to right. No two ranges touch.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = merged(text, find_once(text));
    // A mask ends a word, which can bare a secret that was glued to the one before it. So the masked
    // text is searched again, until that finds nothing.
    for _ in 1..PASSES {
        let Cow::Owned(masked) = replace(text, &secrets) else { break };
        let more = merged(&masked, find_once(&masked));
        if more.is_empty() {
            break;
        }
        let (mut known, mut masked_end, mut end) = (secrets.iter().peekable(), 0, 0);
        // An offset within a mask stands for the end of what the mask hides.
        let mut unmasked = |at: usize| {
            while let Some(secret) = known.next_if(|it| masked_end + (it.start - end) < at) {
                (masked_end, end) = (masked_end + (secret.start - end) + MASK.len(), secret.end);
            }
            end + at.saturating_sub(masked_end)
        };
        let more: Vec<_> = more.iter().map(|it| unmasked(it.start)..unmasked(it.end)).collect();
        secrets = merged(text, [secrets, more].concat());
    }
    secrets
}

fn find_once(text: &str) -> Vec<Range<usize>> {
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

/// Sorts the ranges, widens them to whole characters, and joins those that touch.
fn merged(text: &str, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.retain(|span| !span.is_empty());
    for span in &mut spans {
        *span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    spans
}

fn split_at_lines(text: &str, spans: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    for span in spans {
        let mut start = span.start;
        for line in text[span].split('\n') {
            lines.extend((!line.is_empty()).then(|| start..start + line.len()));
            start += line.len() + 1;
        }
    }
    lines
}

/// `spans` are in order, and do not overlap.
fn replace<'a>(text: &'a str, spans: &[Range<usize>]) -> Cow<'a, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        out.extend([&text[done..span.start], MASK]);
        done = span.end;
    }
    Cow::Owned(out + &text[done..])
}
