//! Where to cut a long line. Each piece is then counted and ranked as a line is, so a cut should
//! fall where the same data would have had a line break.

/// A longer line is read in pieces, so that a failure in the middle of it is still seen.
pub const LONG_LINE: usize = 1_200;
/// The size of a piece of text that has no better place to cut.
const PIECE: usize = 300;

/// The length of the first piece of `text`, which is the next part of a long line.
pub fn first(text: &str) -> usize {
    let bytes = text.as_bytes();
    let opens = |at: usize, open: u8| bytes[at..].trim_ascii_start().first() == Some(&open);
    // Between two records of a JSON array, or after a line of text that a JSON string quotes.
    let record = memchr::memchr2_iter(b'}', b'\\', bytes).find(|at| match &bytes[*at..] {
        [b'}', b',', ..] => opens(at + 2, b'{'),
        [b'\\', b'n', ..] => !bytes[..*at].ends_with(b"\\"),
        _ => false,
    });
    let member = || memchr::memchr_iter(b',', bytes).find(|at| opens(at + 1, b'"'));
    if let Some(end) = record.map(|at| at + 2).or_else(|| member().map(|at| at + 1)) {
        return end;
    } else if bytes.len() <= PIECE {
        return bytes.len();
    }
    let separator = [&b",;"[..], b" "].into_iter().find_map(|set| {
        bytes[..PIECE].iter().rposition(|b| set.contains(b)).filter(|at| *at > PIECE / 3)
    });
    separator.map_or_else(|| text.floor_char_boundary(PIECE), |at| at + 1)
}
