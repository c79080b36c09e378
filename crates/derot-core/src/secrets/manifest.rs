//! The data of a Kubernetes Secret, all of which is secret whatever its keys are called.

use std::ops::Range;

use super::MASK;

/// Empty unless `name` is the `Secret` of `kind: Secret`, in YAML or in indented JSON.
pub fn secrets_of(text: &str, name: Range<usize>) -> Vec<Range<usize>> {
    let before = crate::text::tail(&text[..name.start], 80);
    let label = before.trim_end_matches(['"', '\'', ' ', ':']);
    if &text[name.clone()] != "Secret" || !label.ends_with("kind") {
        return Vec::new();
    }
    let start = name.start - before.len() + before.rfind('\n').map_or(0, |at| at + 1);
    let own = Line::new(&text[start..name.end]);
    if own.key() != "kind" {
        return Vec::new();
    }
    // Its members may come in any order, so the object is followed both ways.
    let is_within = |line: &Line<'_>| {
        let is_sibling = line.indent == own.indent;
        line.is_blank() || line.indent > own.indent || is_sibling && line.key() != "kind"
    };
    let (mut at, mut is_first) = (start, own.opens_item);
    for raw in text[..start].split_inclusive('\n').rev() {
        let line = Line::new(raw);
        if is_first || raw.starts_with("---") || !is_within(&line) {
            break;
        }
        (at, is_first) = (at - raw.len(), line.opens_item && line.indent == own.indent);
    }
    let (first, mut secrets) = (at, Vec::new());
    let (mut is_data, mut entries) = (false, None);
    for raw in text[first..].split_inclusive('\n') {
        let line = Line::new(raw);
        let is_next = at > first && line.opens_item && line.indent == own.indent;
        if at > start && (raw.starts_with("---") || is_next || !is_within(&line)) {
            break;
        }
        let end = at + raw.trim_end().len();
        at += raw.len();
        if line.is_blank() {
            continue;
        } else if line.indent == own.indent {
            (is_data, entries) = (matches!(line.key(), "data" | "stringData"), None);
            let inline = line.value().strip_prefix('{').filter(|_| is_data);
            secrets.extend(inline.and_then(|inside| secret(inside, end)));
        } else if is_data {
            let is_entry = line.indent <= *entries.get_or_insert(line.indent);
            secrets.extend(secret(if is_entry { line.value() } else { line.text }, end));
        }
    }
    secrets
}

struct Line<'a> {
    /// A list's dash counts as indentation.
    indent: usize,
    opens_item: bool,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn new(raw: &'a str) -> Self {
        let bare = raw.trim_start_matches([' ', '\t']);
        let text = bare.strip_prefix("- ").unwrap_or(bare);
        Self { indent: raw.len() - text.len(), opens_item: text != bare, text: text.trim_end() }
    }

    /// Comments and a template's directives have no place in the structure.
    fn is_blank(&self) -> bool {
        self.text.is_empty() || self.text.starts_with('#') || self.text.starts_with("{{")
    }

    fn key(&self) -> &'a str {
        self.text.split(':').next().unwrap_or_default().trim_matches(['"', '\''])
    }

    fn value(&self) -> &'a str {
        self.text.split_once(':').map_or("", |(_, value)| value.trim_start())
    }
}

/// `value` ends at `end`.
fn secret(value: &str, end: usize) -> Option<Range<usize>> {
    let opened = value.trim_start_matches(['"', '\'']);
    let inside = opened.trim_end_matches(['"', '\'', ',', '}', ' ']);
    let is_written = inside.contains(char::is_alphanumeric)
        && !inside.starts_with(['|', '>', '<', '#'])
        && !["{{", "${", "$("].iter().any(|mark| inside.contains(mark))
        && inside != MASK;
    is_written.then(|| end - opened.len()..end - opened.len() + inside.len())
}
