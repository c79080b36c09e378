//! A file that may be shown: its lines, its symbols, and the chunks that it is chosen by.
//!
//! Invariants: line numbers are the file's own, and text leaves here only masked. The whole file is
//! masked at once, since part of a key is not recognised.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use derot_text::{secrets, text};

use crate::outline::{self, LONG_FUNCTION, Symbol};

/// The most lines in a chunk that is not a whole function, and the fewest in any chunk but the
/// last.
const WINDOW: usize = 36;
const FEWEST: usize = 4;
const CHUNK_BYTES: usize = 4_000;

pub struct Source {
    raw: Lines,
    masked: OnceLock<Lines>,
    pub symbols: Vec<Symbol>,
}

struct Lines {
    text: String,
    /// Where each starts, and where the last ends.
    starts: Vec<usize>,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        let raw = Lines::new(plain(text));
        let mut symbols = outline::symbols(path, &raw.text);
        let count = raw.starts.len() - 1;
        symbols.retain(|it| it.head < count && !it.lines.is_empty() && it.lines.end <= count);
        Self { raw, masked: OnceLock::new(), symbols }
    }

    pub fn lines(&self) -> usize {
        self.raw.starts.len() - 1
    }

    /// For ranking only.
    pub fn unmasked(&self, lines: &Range<usize>) -> &str {
        self.raw.get(lines)
    }

    pub fn shown(&self, lines: &Range<usize>) -> &str {
        let mask = || Lines::new(secrets::mask_by_line(&self.raw.text).into_owned());
        self.masked.get_or_init(mask).get(lines)
    }

    /// The line that names a symbol, without what opens its body.
    pub fn signature(&self, symbol: &Symbol) -> String {
        let shown = |line: usize| text::one_line(self.shown(&(line..line + 1)));
        let mut line = shown(symbol.head);
        // C names a type after its body.
        if line.starts_with('}') && symbol.lines.start < symbol.head {
            line = format!("{} … {line}", shown(symbol.lines.start));
        }
        text::shorten(line.trim_end_matches([' ', '{', ':', ';', '(', ',', '<', '=', '\\']), 100)
    }

    /// The symbols that hold a line, outermost first.
    pub fn around(&self, line: usize) -> impl DoubleEndedIterator<Item = &Symbol> {
        let started = self.symbols.partition_point(|symbol| symbol.lines.start <= line);
        self.symbols[..started].iter().filter(move |symbol| symbol.lines.contains(&line))
    }

    /// Every line once: a function with its comment where it is short, else windows.
    pub fn chunks(&self) -> Vec<Range<usize>> {
        let mut cuts = vec![self.lines()];
        for symbol in &self.symbols {
            let above = (0..symbol.lines.start).rev().take_while(|line| self.is_preamble(*line));
            let blanks = (symbol.lines.end..self.lines())
                .take_while(|line| self.line(*line).trim().is_empty());
            cuts.extend([
                above.last().unwrap_or(symbol.lines.start),
                symbol.lines.end + blanks.count(),
            ]);
        }
        cuts.sort_unstable();
        let (mut chunks, mut start) = (Vec::<Range<usize>>::new(), 0);
        for end in cuts {
            let is_scrap = end - start < FEWEST && end < self.lines();
            if is_scrap || end == start {
                continue;
            }
            let is_function = || {
                self.around((start + end) / 2)
                    .any(|it| it.is_function && it.lines.len() < LONG_FUNCTION)
            };
            let most =
                if end - start > WINDOW && is_function() { LONG_FUNCTION + 20 } else { WINDOW };
            while start < end {
                let fits = |end: usize| self.unmasked(&(start..end)).len() <= CHUNK_BYTES;
                let cut = if end - start <= most && fits(end) {
                    end
                } else {
                    self.window_end(start, end)
                };
                chunks.push(start..cut);
                start = cut;
            }
        }
        chunks
    }

    pub fn is_comment(&self, line: usize) -> bool {
        let line = self.line(line).trim();
        line == "*"
            || line == "#"
            || ["//", "/*", "* ", "*/", "# "].iter().any(|it| line.starts_with(it))
    }

    pub fn line(&self, line: usize) -> &str {
        self.raw.get(&(line..line + 1))
    }

    fn is_preamble(&self, line: usize) -> bool {
        let start = self.line(line).trim_start();
        self.is_comment(line) || ["#[", "@", "template"].iter().any(|it| start.starts_with(it))
    }

    /// Before the least indented line that starts a paragraph.
    fn window_end(&self, start: usize, end: usize) -> usize {
        let fits = |end: &usize| self.unmasked(&(start..*end)).len() <= CHUNK_BYTES;
        let last =
            (start + 1..=end.min(start + WINDOW)).take_while(fits).last().unwrap_or(start + 1);
        let awkwardness = |cut: &usize| {
            let (line, is_blank) = (self.line(*cut), |line: &str| line.trim().is_empty());
            let indent = line.len() - line.trim_start().len();
            (end - cut < FEWEST, is_blank(line), !is_blank(self.line(cut - 1)), indent)
        };
        ((start + last).div_ceil(2)..=last).rev().min_by_key(awkwardness).unwrap_or(last)
    }
}

/// Without control characters, and with as many lines as before, each ended.
pub fn plain(text: &str) -> String {
    let unix = match text.contains('\r') {
        true => Cow::Owned(text.replace("\r\n", "\n").replace('\r', " ")),
        false => Cow::Borrowed(text),
    };
    let mut plain = text::plain(&unix).into_owned();
    if plain.contains(['\u{fffe}', '\u{ffff}']) {
        plain = plain.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    }
    if !text.is_empty() && !text.ends_with('\n') {
        plain.push('\n');
    }
    plain
}

impl Lines {
    fn new(text: String) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        Self { starts: [0].into_iter().chain(ends).collect(), text }
    }

    fn get(&self, lines: &Range<usize>) -> &str {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        &self.text[start(lines.start)..start(lines.end)]
    }
}
