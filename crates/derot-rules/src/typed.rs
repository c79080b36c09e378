//! The sentences of a prompt that are surely the user's own, and surely hold without a condition.
//!
//! A paste has no marks in most hosts. So once a line has announced one, or the prompt is long,
//! text counts only where people put their own words.

use derot_text::words::{Words, sentences, sentences_in_any_script};
use derot_text::{markdown, text};

/// A longer prompt is read only at its ends, and under a heading such as "Rules".
const TYPED_BYTES: usize = 1_500;
/// In a longer one still, such a heading is taken to belong to a pasted document.
const WRITTEN_BYTES: usize = 8_000;
const RULES: &str = "rule*|constraint*|important|guardrails|requirements|restrictions|notes|remember|\
    keep in mind|things";
const PASTES: &str = "says|said|wrote|writes|output|log|logs|error|errors|readme|md|comment*|review*|\
    feedback|message|email|issue|ticket|paste*|got|getting|from|this|here|heres|following|below|\
    text|prompt|response|reply|file|doc|docs|content*|translate|summar*|example";

/// What the lines that follow a heading or a colon are.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Open,
    Rules,
    /// "Don't:", whose items say the opposite alone.
    Bans,
    /// Its items may hold only in some case, or describe a program.
    Other,
}

/// Each sentence as it is to be read and quoted.
pub fn typed_sentences(prompt: &str) -> Vec<String> {
    let mut found = Vec::new();
    let is_document = prompt.starts_with("# ") && prompt.contains("\n## ");
    if is_document || prompt.starts_with("---\n") {
        return found;
    }
    let head = text::head(prompt, 64 << 10);
    let last_line = prompt.trim_end().rfind("\n\n").unwrap_or(prompt.len());
    let (mut section, mut is_announced, mut is_quoted) = (Section::Open, false, false);
    let (mut end_tag, heading_end) = (None::<String>, first_heading_end(head));
    for (at, raw, is_code) in markdown::lines(head) {
        let line = raw.trim();
        if let Some(end) = end_tag.take() {
            end_tag = Some(end).filter(|end| !line.contains(end.as_str()));
            continue;
        } else if line.is_empty() {
            continue;
        } else if is_code || line.starts_with(['>', '<', '"', '“']) {
            // These marks show where the paste ends.
            let tag = line.strip_prefix('<').filter(|_| !is_code);
            let end =
                tag.and_then(|tag| tag.split([' ', '>']).next()).map(|name| format!("</{name}"));
            end_tag = end.filter(|end| !line.contains(end.as_str()));
            is_quoted ^= !is_code && flips_quote(line);
            is_announced = false;
            continue;
        } else if is_announced {
            break;
        }
        let item = unbulleted(line);
        let is_item = item.len() < line.len();
        if !is_item && section != Section::Rules && heading_end.is_none_or(|end| end > at) {
            section = Section::Open;
        }
        let is_own = match section {
            _ if raw.starts_with(['\t']) || raw.starts_with("    ") || !is_prose(item) => false,
            Section::Rules | Section::Bans => prompt.len() <= WRITTEN_BYTES,
            Section::Other => false,
            Section::Open => prompt.len() <= TYPED_BYTES || at == 0 || at > last_line && !is_item,
        };
        for sentence in sentences_in_any_script(item) {
            if is_own && !is_quoted {
                let lead = if section == Section::Bans { "Don't " } else { "" };
                found.push(format!("{lead}{sentence}"));
            }
            is_quoted ^= flips_quote(sentence);
            let lead = sentence.split_once(": ").map(|(lead, _)| Words::new(lead));
            let is_inline = lead.is_some_and(|it| it.has(PASTES) && !it.has(RULES));
            if is_inline && !is_quoted && !sentence.contains(['"', '”', '`']) {
                return found;
            }
        }
        if line.starts_with('#') || line.trim_end_matches('*').ends_with(':') {
            let words = Words::new(sentences(item).last().unwrap_or_default());
            section = section_under(&words);
            is_announced = section != Section::Rules && words.has(PASTES) && !line.starts_with('#');
        }
    }
    found
}

fn section_under(lead: &Words) -> Section {
    let is_limited =
        lead.has("if|when|whenever|unless|case|mode|should|for the|their|his|her|md|readme|says");
    match () {
        () if lead.is("dont|do not|never|please dont|please do not") => Section::Bans,
        () if is_limited || lead.has("add|write|put|pasted|from|translate|review") => {
            Section::Other
        }
        () if lead.has(RULES) => Section::Rules,
        () if lead.has("task*|todo|steps|please|do") && !lead.has(PASTES) => Section::Open,
        () => Section::Other,
    }
}

/// Where the mark of the first heading ends.
fn first_heading_end(text: &str) -> Option<usize> {
    let opens = |at: &usize| *at == 0 || text[..*at].ends_with(['\n', '#']);
    text.match_indices('#')
        .map(|(at, _)| at)
        .filter(opens)
        .find_map(|at| text[at + 1..].starts_with(' ').then_some(at + 2))
}

fn flips_quote(text: &str) -> bool {
    text.matches(['"', '“', '”']).count() % 2 == 1
}

/// Not code, a comment, or a line of a terminal, a table or a diff.
fn is_prose(line: &str) -> bool {
    let outside_code = line.split('`').step_by(2).flat_map(str::bytes);
    !line.starts_with(['❯', '⏺', '⎿', '│', '|', '$', '+', '[', '{', '#', '➜', '●', '•'])
        && !line.starts_with("//")
        && outside_code.filter(|b| b"=[]{}<>|\\$\t".contains(b)).count() < 3
}

pub fn unbulleted(line: &str) -> &str {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if unnumbered.len() < line.len() { &['.', ')'] } else { &['-', '*'] };
    unnumbered
        .strip_prefix(marks)
        .filter(|rest| rest.starts_with(' '))
        .map_or(line, str::trim_start)
}
