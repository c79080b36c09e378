//! Separates what a person typed from the output and code that they pasted.

use derot_text::{hash, markdown, text};

/// No more of a prompt is read.
const MAX_BYTES: usize = 8_000;
const TROUBLE: [&str; 10] = [
    "error",
    "exception",
    "traceback",
    "panic",
    "fatal",
    "fail",
    "not found",
    "cannot",
    "undefined",
    "denied",
];

#[derive(Debug, Default, PartialEq)]
pub struct Parts {
    /// With each link replaced by the word "url".
    pub typed: String,
    pub pasted_lines: usize,
    /// A fingerprint of each pasted error, which ignores numbers.
    pub errors: Vec<u64>,
}

impl Parts {
    pub fn of(prompt: &str) -> Self {
        let mut parts = Self::default();
        for (_, line, is_fenced) in markdown::lines(text::head(prompt, MAX_BYTES)) {
            let words = line.split(' ').map(|word| if word.contains("://") { "url" } else { word });
            let line = Vec::from_iter(words).join(" ");
            let (line, is_pasted) = (line.trim(), is_fenced || looks_pasted(&line));
            if line.is_empty() {
                continue;
            } else if is_pasted {
                parts.pasted_lines += 1;
            } else {
                parts.typed.extend([if parts.typed.is_empty() { "" } else { "\n" }, line]);
            }
            if is_pasted || line.contains(':') {
                let line = text::head(line, 200).to_ascii_lowercase();
                let is_error = TROUBLE.iter().any(|word| line.contains(word));
                let plain = || line.replace(|c: char| c.is_ascii_digit(), "");
                parts.errors.extend(is_error.then(|| hash::of(text::head(&plain(), 80))));
            }
        }
        parts
    }
}

/// Indented, behind a terminal's prompt or a runner's mark, or dense with symbols.
fn looks_pasted(line: &str) -> bool {
    let is_symbol = |c: &char| c.is_ascii_digit() || "=[]{}<>|\\$\t_/:()#*@".contains(*c);
    let (length, symbols) = (line.trim().chars().count(), line.chars().filter(is_symbol).count());
    line.starts_with("  ")
        || line.starts_with(['\t', '❯', '➜', '$', '>', '│', '✓', '✗', '×'])
        || (length > 12 && symbols * 5 > length && !opens_with_prose(line))
}

/// People often type a few words and paste on the same line.
fn opens_with_prose(line: &str) -> bool {
    let is_word = |word: &&str| word.chars().all(|c| c.is_alphabetic() || "',.?!".contains(c));
    line.split_whitespace().take(3).filter(is_word).count() == 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_kept_out_of_the_typed_words() {
        let parts = Parts::of(
            "see https://example.com/run/12\n```\nTypeError: x is null\n```\n  at f (a.js:1:2)\nwhy?",
        );
        assert_eq!(parts.typed, "see url\nwhy?");
        assert_eq!(parts.errors.len(), 1);
    }

    #[test]
    fn an_error_is_the_same_at_another_line_number() {
        let errors = |prompt| Parts::of(prompt).errors;
        assert_eq!(errors("a.py:12: error: no total"), errors("again\na.py:140: error: no total"));
        assert_ne!(errors("a.py:12: error: no total"), errors("a.py:12: error: no tax"));
    }
}
