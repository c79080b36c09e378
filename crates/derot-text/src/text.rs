//! Turns log text into something safe to keep and to print.

use std::borrow::Cow;

use crate::secrets;
pub use crate::slice::{between, head, tail};

/// The one way from a file's or a program's bytes to text. A byte order mark selects UTF-8 or
/// UTF-16 and is dropped, so no later code has to look for one. Without a mark the bytes are UTF-8.
/// Invalid bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    decode_checked(bytes).0
}

/// [`decode`], and whether some bytes were invalid. That matters to a caller that shows the text or
/// writes it back.
pub fn decode_checked(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    // encoding_rs first asks the processor for its features, which is slow in a virtual machine.
    if let Ok(text) = str::from_utf8(without_bom(bytes)) {
        return (Cow::Borrowed(text), false);
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    (text, damaged)
}

/// For logs, which are split into records and searched before any part of them is decoded.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// [`decode`] for bytes that arrive in pieces, which may end in the middle of a character.
pub struct Decoder(encoding_rs::Decoder);

impl Default for Decoder {
    fn default() -> Self {
        Self(encoding_rs::UTF_8.new_decoder())
    }
}

impl Decoder {
    /// No piece may follow the last.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool) -> String {
        let mut text =
            String::with_capacity(self.0.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        // With the largest capacity that could be needed, one call takes all of the bytes.
        let _ = self.0.decode_to_string(bytes, &mut text, is_last);
        text
    }

    /// Whether the bytes began with the byte order mark of UTF-16.
    pub fn is_utf16(&self) -> bool {
        self.0.encoding() != encoding_rs::UTF_8
    }
}

/// Drops escape sequences and control characters, apart from newlines and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    // The bytes that such a character can start with; a loop without branches is vectorised.
    let suspect =
        |b: u8| (b < b' ' && b != b'\n' && b != b'\t') | matches!(b, 0x7f | 0xc2 | 0xe2 | 0xef);
    if !text.bytes().fold(false, |any, b| any | suspect(b)) || !text.contains(unsafe_char) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next_if(|c| matches!(c, '[' | ']')) {
                Some('[') => {
                    while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                    chars.next_if(|c| ('@'..='~').contains(c));
                }
                Some(_) => {
                    while chars.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
                }
                None => drop(chars.next_if(|c| *c == '\\')),
            },
            '\r' if chars.peek().is_some_and(|next| *next != '\n') => out.push('\n'),
            c if unsafe_char(c) => {}
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Plain and masked, and so safe to print or to give to a model.
pub fn safe(text: &str) -> String {
    secrets::mask(&plain(text)).into_owned()
}

/// [`safe`] for text that is masked already. It is masked again only if it was not plain, since
/// dropping an escape sequence can join the halves of a secret.
pub fn still_safe(masked: &str) -> Cow<'_, str> {
    match plain(masked) {
        Cow::Owned(plain) => Cow::Owned(secrets::mask(&plain).into_owned()),
        unchanged => unchanged,
    }
}

/// Plain, masked and at most `chars` long, with its lines kept.
pub fn keep(text: &str, chars: usize) -> String {
    shorten(safe_head(text, chars).trim(), chars)
}

/// Plain, masked, on one line and at most `chars` long.
pub fn excerpt(text: &str, chars: usize) -> String {
    shorten(&one_line(&safe_head(text, chars)), chars)
}

pub fn one_line(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    // Runs of words are copied whole: most text has only single spaces.
    let (bytes, mut run) = (text.as_bytes(), 0);
    for at in 0..=bytes.len() {
        let ends = match bytes.get(at) {
            Some(b' ') => bytes.get(at + 1).is_none_or(u8::is_ascii_whitespace) || at == run,
            Some(b) => b.is_ascii_whitespace(),
            None => true,
        };
        if ends {
            if at > run {
                out.extend([if out.is_empty() { "" } else { " " }, &text[run..at]]);
            }
            run = at + 1;
        }
    }
    out
}

/// Cuts at a sentence or a word where it can, and marks the cut.
pub fn shorten(text: &str, chars: usize) -> String {
    if text.len() <= chars || text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    let end = text.char_indices().nth(chars.saturating_sub(1)).map_or(text.len(), |(i, _)| i);
    let sentence = text[..end].rfind(". ").filter(|i| chars >= 200 && *i >= end * 2 / 3);
    if let Some(at) = sentence {
        return format!("{} …", &text[..=at]);
    }
    let word = text[..end].rfind(char::is_whitespace).filter(|i| *i >= end * 3 / 4);
    format!("{}…", text[..word.unwrap_or(end)].trim_end())
}

/// A Markdown code span that the text cannot break out of.
pub fn code(text: &str) -> String {
    match text.split(|c| c != '`').map(str::len).max() {
        None | Some(0) => format!("`{text}`"),
        Some(run) => format!("{0} {text} {0}", "`".repeat(run + 1)),
    }
}

/// Enough of a session's id to name it by. Some hosts start their ids with the time, which
/// sessions begun in the same minute share.
pub fn short_id(id: &str) -> String {
    let timed = id.starts_with("ses_") || id.as_bytes().get(14) == Some(&b'7');
    plain(head(id, if timed { 13 } else { 8 })).into_owned()
}

/// `1 file`, `3 files`.
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    match n.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n if noun.ends_with('x') => format!("{n} {noun}es"),
        n => format!("{n} {noun}s"),
    }
}

/// `950`, `9.5k`, `151k`, `1M`.
pub fn tokens(n: u64) -> String {
    let trimmed = |value: f64, unit: &str| format!("{value:.1}{unit}").replace(".0", "");
    match n {
        0..1_000 => n.to_string(),
        1_000..10_000 => trimmed(n as f64 / 1e3, "k"),
        10_000..999_500 => format!("{}k", (n + 500) / 1_000),
        _ => trimmed(n as f64 / 1e6, "M"),
    }
}

/// Masks more than will be kept: a secret cut in two would no longer be recognised.
fn safe_head(text: &str, chars: usize) -> String {
    let text = text.trim_start();
    let wanted = head(text, chars.saturating_mul(4));
    let wanted = if wanted.is_ascii() { wanted.len().min(chars * 2) } else { wanted.len() };
    let window = head(text, wanted + 256);
    if window.len() == text.len() {
        return safe(window);
    }
    // The last word may be half a secret, unless it is too long to be shown to its end.
    let whole_words = window.rfind(char::is_whitespace).filter(|at| window.len() - at <= 256);
    safe(&window[..whole_words.unwrap_or(window.len())]) + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_follows_the_byte_order_mark_and_survives_a_bad_byte() {
        assert_eq!(decode_checked(b"\xef\xbb\xbfok"), ("ok".into(), false));
        assert_eq!(decode_checked(b"\xff\xfeo\0k\0"), ("ok".into(), false));
        assert_eq!(decode_checked(b"caf\xe9 ok"), ("caf\u{fffd} ok".into(), true));
    }

    #[test]
    fn plain_drops_escape_sequences() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07ok\u{202e}\x00"), "red\nok");
        assert_eq!(plain("\x1b]8;;x\x1b\\link"), "link");
    }

    #[test]
    fn shorten_cuts_at_a_word_and_says_so() {
        assert_eq!(shorten("one two three four five", 16), "one two three…");
        assert_eq!(shorten("ééééé", 3), "éé…");
        assert_eq!(shorten("short", 5), "short");
    }

    #[test]
    fn one_line_keeps_single_spaces() {
        assert_eq!(one_line("  a b \n\t c  d é "), "a b c d é");
    }

    #[test]
    fn token_counts_read_easily() {
        let shown = [950, 9_540, 2_000, 151_000, 999_700, 1_048_576].map(tokens);
        assert_eq!(shown, ["950", "9.5k", "2k", "151k", "1M", "1M"]);
    }
}
