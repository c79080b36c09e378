//! Labelled text, wrapped to the terminal.

use anstyle::Style;
use derot_text::env::Env;
use derot_text::text;
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

use super::{BOLD, PLAIN};

/// Long lines are hard to read, however wide the terminal.
const MAX_WIDTH: usize = 110;
/// With less room than this beside a label, the text goes under it.
const MIN_COLUMN: usize = 36;

pub struct Page {
    pub width: usize,
    text: String,
}

impl Page {
    pub fn new(env: &Env) -> Self {
        Self { width: columns(env).map_or(MAX_WIDTH, |n| n.min(MAX_WIDTH)), text: String::new() }
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.wrap("", 0, style, text);
    }

    pub fn entry(&mut self, label: &str, style: Style, column: usize, text: &str) {
        self.styled_entry((label, style), column, (text, PLAIN));
    }

    pub fn styled_entry(&mut self, label: (&str, Style), column: usize, text: (&str, Style)) {
        let ((label, style), (text, text_style)) = (label, text);
        if self.width >= column + MIN_COLUMN {
            let gap = column.saturating_sub(label.len());
            return self.wrap(
                &format!("{style}{label}{style:#}{:gap$}", ""),
                column,
                text_style,
                text,
            );
        }
        if !label.is_empty() {
            self.line(style, label);
        }
        self.wrap("  ", 2, text_style, text);
    }

    /// A line that belongs to the entry above. What wraps is indented, to show where each one starts.
    pub fn detail(&mut self, column: usize, style: Style, text: &str) {
        let indent = " ".repeat(if self.width >= column + MIN_COLUMN { column } else { 2 });
        let options = wrapping(self.width.saturating_sub(indent.len())).subsequent_indent("  ");
        for line in textwrap::wrap(&text::plain(text), options) {
            self.text += &format!("{indent}{style}{line}{style:#}\n");
        }
    }

    pub fn markdown(&mut self, line: &str) {
        match line.strip_prefix("- ") {
            Some(item) => self.wrap("- ", 2, PLAIN, item),
            None => self.line(if line.starts_with('#') { BOLD } else { PLAIN }, line),
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn wrap(&mut self, lead: &str, indent: usize, style: Style, text: &str) {
        let text = text::plain(text);
        let lines = textwrap::wrap(&text, wrapping(self.width.saturating_sub(indent)));
        for (index, line) in lines.iter().enumerate() {
            let lead = if index == 0 { lead.to_owned() } else { " ".repeat(indent) };
            self.text += &format!("{lead}{style}{line}{style:#}\n");
        }
    }
}

/// Lines break at spaces and within Chinese or Japanese, which have none. Paths stay whole.
pub fn wrapping(width: usize) -> Options<'static> {
    let options = Options::new(width.max(1)).word_splitter(WordSplitter::NoHyphenation);
    options.word_separator(WordSeparator::Custom(words))
}

fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |c: char| !c.is_ascii() && display_width(c.encode_utf8(&mut [0; 4])) > 1;
    let pairs = line.chars().zip(line.char_indices().skip(1));
    let breaks = pairs.filter(move |(before, (_, next))| match before {
        ' ' => *next != ' ',
        _ => is_wide(*before) && is_wide(*next) && next.is_alphanumeric(),
    });
    let mut start = 0;
    let ends = breaks.map(|(_, (at, _))| at).chain([line.len()]);
    Box::new(ends.map(move |end| Word::from(&line[std::mem::replace(&mut start, end)..end])))
}

/// `None` when the output goes to a pipe and `COLUMNS` does not say.
pub fn columns(env: &Env) -> Option<usize> {
    let stated = env.get("COLUMNS").and_then(|n| n.parse().ok()).filter(|n| *n > 0);
    let actual =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(w, _)| usize::from(w.0));
    stated.or_else(actual).map(|n: usize| n.max(20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_with_no_spaces_fills_its_lines_and_a_path_stays_whole() {
        let lines = textwrap::wrap("line 5: まだ直っていません。 see src/my-cart.py", wrapping(16));
        assert_eq!(lines, ["line 5: まだ直っ", "ていません。 see", "src/my-cart.py"]);
    }
}
