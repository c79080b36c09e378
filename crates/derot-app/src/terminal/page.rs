//! Labelled text, wrapped to the terminal.

use anstyle::Style;
use derot_text::env::Env;
use derot_text::text;
use textwrap::{Options, WordSplitter};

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
        let options = Options::new(self.width.saturating_sub(indent).max(1));
        let text = text::plain(text);
        let lines = textwrap::wrap(&text, options.word_splitter(WordSplitter::NoHyphenation));
        for (index, line) in lines.iter().enumerate() {
            let lead = if index == 0 { lead.to_owned() } else { " ".repeat(indent) };
            self.text += &format!("{lead}{style}{line}{style:#}\n");
        }
    }
}

/// `None` when the output goes to a pipe and `COLUMNS` does not say.
pub fn columns(env: &Env) -> Option<usize> {
    let stated = env.get("COLUMNS").and_then(|n| n.parse().ok()).filter(|n| *n > 0);
    let actual =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(w, _)| usize::from(w.0));
    stated.or_else(actual).map(|n: usize| n.max(20))
}
