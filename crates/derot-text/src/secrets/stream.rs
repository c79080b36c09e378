//! Masks text that arrives in pieces and may be too large to hold.
//!
//! A secret may stand on another line than its name, before or after it, and a long line may be cut
//! anywhere. So pieces are held back until enough has arrived on both sides of them.

use std::borrow::Cow;
use std::ops::Range;

/// Pieces are masked this many bytes at a time, so that their context is not searched too often.
const BATCH: usize = 256 << 10;
/// How much text is searched on each side of a batch.
const CONTEXT: usize = 32 << 10;
/// A private key or a Kubernetes Secret may outgrow the context. Its start is then remembered, up
/// to this size, since only the start says that the rest is secret.
const LONGEST_BLOCK: usize = 1 << 20;
/// Secrets that are this close to each other may be parts of one block.
const BLOCK_GAP: usize = 1 << 10;
/// This bounds the memory that a flood of tiny pieces can take.
const MOST_PIECES: usize = 1 << 15;

/// Pieces come out in the order in which they went in, each with the tag that it was given.
#[derive(Debug)]
pub struct Stream<T> {
    /// The context before the waiting pieces, and then those pieces.
    text: String,
    waiting: Vec<(Range<usize>, T)>,
}

impl<T> Default for Stream<T> {
    fn default() -> Self {
        Self { text: String::new(), waiting: Vec::new() }
    }
}

impl<T> Stream<T> {
    /// Adds a line or a part of one, without escape sequences. `ending` is the white space that
    /// followed it, if the caller has trimmed that off. It does not come out again.
    pub fn push(&mut self, piece: &str, ending: &str, tag: T) {
        self.waiting.push((self.text.len()..self.text.len() + piece.len(), tag));
        self.text.extend([piece, ending]);
    }

    /// Hands out the pieces that can be judged by now, or all of them at the end of the text. A
    /// piece with no secret in it is borrowed. Call it after each `push`: it is cheap until a
    /// batch is full.
    pub fn drain(&mut self, is_end: bool, mut each: impl FnMut(Cow<'_, str>, T)) {
        let Some((first, _)) = self.waiting.first() else { return };
        let ready = if is_end {
            self.waiting.len()
        } else if self.waiting.len() >= MOST_PIECES {
            self.waiting.len() / 2
        } else if self.text.len() >= first.end + BATCH + CONTEXT {
            self.waiting.partition_point(|(piece, _)| piece.end + CONTEXT <= self.text.len())
        } else {
            return;
        };
        let secrets = super::find(&self.text);
        let (mut ahead, mut done) = (&secrets[..], 0);
        for (piece, tag) in self.waiting.drain(..ready) {
            while ahead.first().is_some_and(|secret| secret.end <= piece.start) {
                ahead = &ahead[1..];
            }
            done = piece.end;
            let within = ahead.iter().take_while(|secret| secret.start < piece.end).map(|secret| {
                secret.start.saturating_sub(piece.start)..secret.end.min(piece.end) - piece.start
            });
            let own = &self.text[piece.clone()];
            each(super::replace(own, &super::split_at_lines(own, within)), tag);
        }
        self.forget_before(done, &secrets);
    }

    /// Drops the text that no piece from `done` on needs as its context.
    fn forget_before(&mut self, done: usize, secrets: &[Range<usize>]) {
        let mut block = done;
        for secret in secrets.iter().rev().filter(|secret| secret.start < done) {
            if secret.end + BLOCK_GAP < block || secret.start + LONGEST_BLOCK < done {
                break;
            }
            block = secret.start;
        }
        let from = block.saturating_sub(BLOCK_GAP).min(done.saturating_sub(CONTEXT));
        let from = self.text.floor_char_boundary(from);
        self.text.drain(..from);
        for (piece, _) in &mut self.waiting {
            *piece = piece.start - from..piece.end - from;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::mask_by_line;

    fn streamed<'a>(pieces: impl Iterator<Item = &'a str>) -> (String, usize) {
        let (mut stream, mut out, mut most_held) = (Stream::default(), String::new(), 0);
        for piece in pieces {
            stream.push(piece, "", ());
            most_held = most_held.max(stream.text.len());
            stream.drain(false, |piece, ()| out += &piece);
        }
        stream.drain(true, |piece, ()| out += &piece);
        (out, most_held)
    }

    #[test]
    fn lines_are_masked_as_the_whole_text_is_in_bounded_memory() {
        let value = "q8Zr2Lx9Vb4Nk7Tm3Wc6Yd1Hs5Jf0Gp";
        let key = format!("{value}{value}\n").repeat(2_000);
        let block = format!(
            "{}- name: DB_PASSWORD\n  value: {value}\n---\ndata:\n  a: {value}\nkind: Secret\n---\n\
             -----BEGIN {kind}-----\n{key}-----END {kind}-----\n",
            "built one more part\n".repeat(777),
            kind = "PRIVATE KEY",
        );
        let text = block.repeat(12);
        let (out, most_held) = streamed(text.split_inclusive('\n'));
        assert!(!out.contains(value) && out == mask_by_line(&text));
        assert!(most_held < text.len() / 3, "{most_held}");
    }

    #[test]
    fn a_secret_is_masked_wherever_its_line_is_cut() {
        let line = "started with DB_PASSWORD=hunter2x9 and failed\n";
        for cut in 0..line.len() {
            let (out, _) = streamed([&line[..cut], &line[cut..]].into_iter());
            let once = out.replace("[masked][masked]", "[masked]");
            assert_eq!(once, "started with DB_PASSWORD=[masked] and failed\n");
        }
    }
}
