//! Joins a reply such as "let's do 2" to the option that it names.

use derot_text::text;
use derot_text::words::{Words, among, own_lines};
use serde::{Deserialize, Serialize};

const MAX_ITEMS: usize = 60;
const MAX_PROMPT_BYTES: usize = 300;
/// What stands before an option's label, in the languages that derot's models know.
const OPTION: [&str; 11] = [
    "Option ",
    "Approach ",
    "Opción ",
    "Opção ",
    "Opzione ",
    "Variante ",
    "Вариант ",
    "方案",
    "选项",
    "案",
    "옵션 ",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// A digit or a lower-case letter.
    pub label: char,
    pub text: String,
}

/// The numbered or lettered items of a reply. Of two items with the same label, one that is called an
/// option wins. Otherwise neither is given, since nothing says which of them an answer means.
pub fn offered(reply: &str) -> Vec<Choice> {
    let found: Vec<(char, bool, &str)> =
        own_lines(reply).filter_map(item).take(MAX_ITEMS).collect();
    let has_options = found.iter().any(|(_, named, _)| *named);
    let found = Vec::from_iter(found.into_iter().filter(|(_, named, _)| *named == has_options));
    let is_only = |label: char| found.iter().filter(|it| it.0 == label).count() == 1;
    let choice = |(label, _, line): &(char, bool, &str)| Choice {
        label: *label,
        text: text::excerpt(&line.replace("**", ""), 200),
    };
    // The end of the longer of two lists is no surer than its start.
    let is_plain = |label: char| {
        found.iter().all(|it| it.0.is_ascii_digit() != label.is_ascii_digit() || is_only(it.0))
    };
    found.iter().filter(|it| found.len() > 1 && is_plain(it.0)).map(choice).collect()
}

/// The labels that a prompt picks or asks about.
pub fn named(prompt: &str) -> Vec<char> {
    const BEFORE: &str = "option options do with try pick choose take prefer fix implement is \
        about approach number go for just only ok yes yeah please";
    const AFTER: &str = "and or then please pls first is does sounds seems looks for in it but now \
        too can i we thanks only as then";
    // A prompt with a list of its own answers point by point, or means its own numbers.
    if prompt.len() > MAX_PROMPT_BYTES || prompt.lines().skip(1).any(|line| item(line).is_some()) {
        return Vec::new();
    }
    let words = Words::new(text::head(prompt.lines().next().unwrap_or_default(), 120));
    let list = words.list();
    let mut labels = Vec::new();
    let mut last_picked = None;
    for (at, word) in list.iter().enumerate() {
        let before = at.checked_sub(1).map(|i| list[i]);
        let after = list.get(at + 1).copied();
        let ordinal = ["first", "second", "third", "fourth"].iter().position(|o| o == word);
        let picked = match (label(word), ordinal) {
            (Some(label), _) => {
                let in_list = last_picked.is_some_and(|last| at - last <= 2);
                let agreed = list[..at].ends_with(&["yes", "to"]);
                let led = in_list || agreed || before.is_none_or(|word| among(word, BEFORE));
                let ends = after.is_none_or(|w| among(w, AFTER) || self::label(w).is_some());
                (before == Some("option") || (led && ends)).then_some(label)
            }
            (_, Some(n)) if after.is_some_and(|word| among(word, "one option approach")) => {
                char::from_digit(n as u32 + 1, 10)
            }
            _ => None,
        };
        if let Some(label) = picked.filter(|label| !labels.contains(label)) {
            labels.push(label);
            last_picked = Some(at);
        }
    }
    labels
}

fn label(word: &str) -> Option<char> {
    match word.as_bytes() {
        [c @ (b'1'..=b'9' | b'a'..=b'e' | b'A'..=b'E')] => Some(c.to_ascii_lowercase() as char),
        _ => None,
    }
}

fn item(line: &str) -> Option<(char, bool, &str)> {
    if line.starts_with("   ") {
        return None;
    }
    // A table that sums a list up often numbers its rows afresh.
    if let Some((cell, row)) = line.strip_prefix('|').and_then(|row| row.split_once('|')) {
        return Some((label(cell.trim_matches([' ', '*', '#', '.']))?, false, row.trim()));
    }
    let bare = line.trim_start_matches([' ', '#', '*', '-', '(']);
    let named = OPTION.iter().find_map(|word| bare.strip_prefix(word)).map(str::trim_start);
    let (first, rest) = named.unwrap_or(bare).split_at_checked(1)?;
    let marked = rest.starts_with(['.', ')', ':']) && rest[1..].starts_with([' ', '*']);
    let text = rest.trim_start_matches(['.', ')', ':', '：', '*', ' ', '—', '–', '-']);
    // "Option 2 is the cleanest" speaks of an option, and does not state it.
    let is_remark = rest.starts_with(' ') && text.starts_with(char::is_lowercase);
    let apart = marked || (named.is_some() && text.len() < rest.len() && !is_remark);
    Some((label(first).filter(|_| apart && !text.is_empty())?, named.is_some(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_labels_that_a_prompt_picks() {
        for (prompt, labels) in [
            ("let's do 2", "2"),
            ("1", "1"),
            ("go with option B, but keep the flag", "b"),
            ("do 1 and 3 please", "13"),
            ("yes to 1+2", "12"),
            ("the second one", "2"),
            ("do a review of it", ""),
            ("2 tests fail", ""),
            ("retry for 3 seconds", ""),
        ] {
            assert_eq!(named(prompt).iter().collect::<String>(), labels, "{prompt}");
        }
    }

    #[test]
    fn named_options_win_over_numbered_steps() {
        let reply = "**Option 1: Cache it**\n**Option 2: Stream it**\nOption 2 is faster.\nSteps:\n1. Read\n2. Write";
        let texts: Vec<_> = offered(reply).into_iter().map(|choice| choice.text).collect();
        assert_eq!(texts, ["Cache it", "Stream it"]);
    }
}
