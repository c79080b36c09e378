//! Takes derot's own text out of what is indexed, and leaves the words around it.

use std::borrow::Cow;

use derot_text::marks::{SHOWN, SIGNATURE};

use crate::brief;

/// Without briefs, signed texts and `recall`'s hits.
pub fn strip(text: &str) -> Cow<'_, str> {
    if !text.contains("derot") && !text.contains(" · ") {
        return Cow::Borrowed(text);
    }
    let (mut rest, mut parts) = (text, Vec::new());
    while let Some(span) = brief::span(rest) {
        parts.push(&rest[..span.start]);
        rest = &rest[span.end..];
    }
    parts.push(rest);
    Cow::Owned(parts.into_iter().map(without_blocks).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Theirs,
    /// A hook's text, which has no blank line.
    Notice,
    Hit,
}

/// Dropped lines leave blank ones, so that a line of saved output keeps its number.
fn without_blocks(text: &str) -> String {
    // Shrunk output mixes derot's lines with the command's own, up to its last line. There, drop
    // only the signed lines.
    let shrunk = text.rfind(&format!("{SIGNATURE} {SHOWN}")).unwrap_or(0);
    let (mut kept, mut within, mut at) = (String::new(), Within::Theirs, 0);
    for line in text.split_inclusive('\n') {
        let is_signed = is_signed(line);
        within = match within {
            _ if is_signed && at >= shrunk => Within::Notice,
            _ if opens_hit(line) => Within::Hit,
            Within::Notice if !line.trim().is_empty() => Within::Notice,
            Within::Hit if line.starts_with("  ") => Within::Hit,
            _ => Within::Theirs,
        };
        kept += if within == Within::Theirs && !is_signed { line } else { "\n" };
        at += line.len();
    }
    kept
}

/// A host may put a tag of its own first.
fn is_signed(line: &str) -> bool {
    let tagged = line.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    tagged.map_or(line, |(_, rest)| rest).starts_with(SIGNATURE)
}

fn opens_hit(line: &str) -> bool {
    line.split_once("  ").is_some_and(|(id, rest)| {
        id.len() == 12 && id.bytes().all(|b| b.is_ascii_hexdigit()) && rest.contains(" · ")
    })
}
