//! A line that does not parse: it is cut into pipelines, and each is read alone, or else as its
//! plain words. Quoted text and here-documents still only mention things.

use derot_text::words::among;

use super::{Command, Node, Unread, Word, read};

const MAX_PIECES: usize = 65_536;
const KEYWORDS: &str = "if then elif else fi while until do done { } ! time";

pub(in crate::shell) fn parse(source: &str) -> Node {
    let nodes = pieces(source).into_iter().filter_map(|text| match read(bare(text)) {
        Ok(node) => Some(node),
        Err(Unread::Syntax) => plain_words(bare(text)),
        Err(_) => Some(flattened(text)),
    });
    Node::Sequence(nodes.collect())
}

/// A pipeline that is itself past a limit: each command in it stands alone, however deep.
fn flattened(text: &str) -> Node {
    let parts = text.split(['(', ')', '`', ';', '&', '|', '\n']);
    let parts = parts.map(|part| bare(part.trim_end_matches(['$', '<', '"', ' '])));
    let parts = parts.filter(|part| !part.is_empty()).take(MAX_PIECES);
    Node::Sequence(parts.filter_map(|part| read(part).ok().or_else(|| plain_words(part))).collect())
}

/// Without the reserved words in front.
fn bare(mut text: &str) -> &str {
    while let Some((_, rest)) =
        text.trim_start().split_once(' ').filter(|(word, _)| among(word, KEYWORDS))
    {
        text = rest;
    }
    text
}

fn plain_words(text: &str) -> Option<Node> {
    // From a quote on, it cannot be told where a word ends; after a pipe or a redirect, what
    // becomes of the output.
    (!text.contains(['|', '>'])).then_some(())?;
    let words = text.split_whitespace().take_while(|word| !word.contains(['"', '\'', '`', '<']));
    let words: Vec<_> = words.map(Word::literal).collect();
    (!words.is_empty()).then(|| Node::Command(Command { words, redirects: Vec::new() }))
}

fn pieces(source: &str) -> Vec<&str> {
    let bytes = source.as_bytes();
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    let (mut quote, mut tag, mut substitutions) = (None, None, 0_usize);
    while at < bytes.len() && pieces.len() < MAX_PIECES {
        let before = at.checked_sub(1).map_or(b' ', |at| bytes[at]);
        let after = bytes.get(at + 1).copied();
        let ends = match (quote, bytes[at]) {
            (None | Some(b'"'), b'\\') => {
                at += 1;
                false
            }
            (Some(open), byte) => {
                quote = quote.filter(|_| byte != open);
                false
            }
            (None, byte @ (b'"' | b'\'' | b'`')) => {
                quote = Some(byte);
                false
            }
            (None, b'#') if before.is_ascii_whitespace() => {
                at += source[at..].find('\n').unwrap_or(source.len() - at) - 1;
                false
            }
            (None, b'<') if after == Some(b'<') && before != b'<' && tag.is_none() => {
                let rest = source[at + 2..].trim_start_matches(['-', ' ', '"', '\'', '\\']);
                tag = rest
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .next()
                    .filter(|t| !t.is_empty());
                false
            }
            (None, b'(') if substitutions > 0 || b"$<=".contains(&before) => {
                substitutions += 1;
                false
            }
            (None, b')') if substitutions > 0 => {
                substitutions -= 1;
                false
            }
            (None, b'&') => !b"<>".contains(&before) && after != Some(b'>') && substitutions == 0,
            (None, b'|') => (after == Some(b'|') || before == b'|') && substitutions == 0,
            (None, byte) => b"\n;()".contains(&byte) && substitutions == 0,
        };
        if ends {
            pieces.extend(Some(source[start..at].trim()).filter(|piece| !piece.is_empty()));
            if let Some(tag) = tag.take_if(|_| bytes[at] == b'\n') {
                for line in source[at + 1..].split_inclusive('\n') {
                    at += line.len();
                    if line.trim() == tag {
                        break;
                    }
                }
            }
            start = at + 1;
        }
        at += 1;
    }
    pieces.extend(source.get(start..).filter(|_| pieces.len() < MAX_PIECES));
    pieces
}
