//! Finds secrets and masks them in place.
//!
//! | A secret is known by | Module |
//! |---|---|
//! | Its shape | `rules` |
//! | Its name (`names`) | `named`, `apart`, `pairs`, `prose` |
//! | Its place | `urls`, `commands`, `manifest`, `positional` |
//!
//! `literal` says where a value ends, and `value`, `code`, `labels` and `noise` whether it only stands in
//! for a secret.
//!
//! One pass over the text looks for literal hints, and most text has none. A rule's expression is
//! compiled only once its hint has been seen, because a hook cannot afford them all.

mod apart;
mod code;
mod commands;
mod hints;
mod labels;
mod literal;
mod manifest;
mod named;
mod names;
mod noise;
mod pairs;
mod patch;
mod positional;
mod prose;
mod rules;
mod stream;
#[cfg(test)]
mod tests;
mod urls;
mod value;
mod words;

use std::borrow::Cow;
use std::ops::Range;

use commands::COMMANDS;
use hints::Of;
use named::Site;
pub use patch::mask_patch;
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

/// Masks `part`, which is a slice of `text`, knowing all that stands around it.
pub fn mask_part<'a>(text: &str, part: &'a str) -> Cow<'a, str> {
    let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let end = start.saturating_add(part.len());
    if end > text.len() {
        return mask(part);
    }
    let within = find(text).into_iter().filter(|it| it.start < end && it.end > start);
    let spans: Vec<_> =
        within.map(|it| it.start.max(start) - start..it.end.min(end) - start).collect();
    replace(part, &spans)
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
    // No stretch of the text is read twice for the same reason, which keeps the time linear.
    let (mut ran, mut commands_read) = ([false; RULES.len()], [0; COMMANDS.len()]);
    let (mut name_end, mut call_end, mut manifest_end, mut secret) = (0, 0, 0, 0..0);
    for (at, hint) in hints::find(text) {
        match hint.of {
            Of::Rule(index) if !ran[index] && RULES[index].is_hinted(text, at, hint.text) => {
                ran[index] = true;
                rules::find(index, text, &mut spans);
            }
            Of::Command(index) if at >= commands_read[index] => {
                commands_read[index] = COMMANDS[index].find(text, at, hint.text, &mut spans);
            }
            Of::Call if at >= call_end => {
                // The hint's own dot and bracket are no part of the name.
                let word = hint.text.trim_matches(['.', '(']);
                let start = at + usize::from(hint.text.starts_with('.'));
                let name = names::around(text, start..start + word.len());
                call_end = name.end;
                positional::arguments(text, name, &mut spans);
            }
            Of::Name if at >= name_end && !secret.contains(&at) => {
                let name = names::around(text, at..at + hint.text.trim_end_matches('=').len());
                name_end = name.end;
                if at >= manifest_end {
                    manifest_end = manifest::find(text, name.clone(), &mut spans);
                }
                let found = Site::new(text, name).map(|site| secrets_of(&site)).unwrap_or_default();
                if let Some((first, last)) = found.first().zip(found.last()) {
                    secret = first.start..last.end;
                }
                spans.extend(found);
            }
            _ => {}
        }
    }
    urls::find(text, &mut spans);
    positional::random_words(text, &mut spans);
    spans
}

fn secrets_of(site: &Site<'_>) -> Vec<Range<usize>> {
    let mut secrets = apart::secrets_of(site);
    // Where those lie within the word after the name, the rest of that word is their brackets.
    let next =
        site.value().filter(|value| secrets.last().is_none_or(|last| last.end + 3 < value.end));
    secrets.splice(..0, next);
    if secrets.is_empty() {
        let paired = pairs::secret_of(site).or_else(|| pairs::nested(site));
        let other = paired.or_else(|| apart::within_expression(site));
        secrets.extend(other.or_else(|| prose::secret_of(site)));
    }
    secrets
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
