//! The data of a Kubernetes Secret, all of which is secret whatever its keys are called.

use std::ops::Range;

use super::MASK;
use super::literal::{self, Bounds};
use super::named::{assigned, is_in_name};

/// Adds the data if `name` is the `Secret` of `kind: Secret`, and returns how far it has read.
pub fn find(text: &str, name: Range<usize>, spans: &mut Vec<Range<usize>>) -> usize {
    if &text[name.clone()] != "Secret" || !is_kind(&text[..name.start]) {
        return name.end;
    }
    let before = literal::line_before(text, name.start);
    if Line::new(before).key() == "kind" {
        spans.extend(indented(text, name.start - before.len(), name.end));
        return name.end;
    }
    let start = text[..name.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[name.end..].find('\n').map_or(text.len(), |at| name.end + at);
    on_one_line(&text[..end], start, spans);
    end
}

fn is_kind(before: &str) -> bool {
    crate::slice::tail(before, 20).trim_end_matches(['\\', '"', '\'', ' ', ':']).ends_with("kind")
}

/// JSON or flow YAML from `start` to the end of `text`. Quotes are not followed, so a manifest
/// within a string is read too, as in the annotation that `kubectl apply` leaves.
fn on_one_line(text: &str, start: usize, spans: &mut Vec<Range<usize>>) {
    #[derive(Default)]
    struct Object {
        is_secret: bool,
        is_data: bool,
        values: Vec<Range<usize>>,
    }
    let (mut open, mut at) = (vec![Object::default()], start);
    while let Some(next) = text[at..].chars().next() {
        let word = &text[at..text.len() - text[at..].trim_start_matches(is_in_name).len()];
        let value = assigned(&text[at + word.len()..]).filter(|_| !word.is_empty());
        at += word.len().max(next.len_utf8());
        let is_nested = open.len() > 1;
        let Some(object) = open.last_mut() else { break };
        match value {
            Some(value) if object.is_data => {
                let bounds = Bounds::Plain;
                let found = literal::secret_at(text, text.len() - value.len(), bounds, |_| true);
                let found = found.unwrap_or(at..at);
                at = found.end;
                object.values.extend(secret(&text[found], at));
            }
            Some(value) if matches!(word, "data" | "stringData") && value.starts_with('{') => {
                at = text.len() - value.len() + 1;
                open.push(Object { is_data: true, ..Object::default() });
            }
            _ if word == "Secret" => object.is_secret |= is_kind(&text[..at - word.len()]),
            _ if next == '{' => open.push(Object::default()),
            _ if next == '}' && is_nested => {
                let closed = open.pop().unwrap_or_default();
                match open.last_mut() {
                    Some(parent) if closed.is_data => parent.values.extend(closed.values),
                    _ if closed.is_secret => spans.extend(closed.values),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    // The line may have been cut short.
    let unclosed = open.into_iter().skip_while(|object| !object.is_secret);
    spans.extend(unclosed.flat_map(|object| object.values));
}

/// YAML or indented JSON, whose line with the kind starts at `start`.
fn indented(text: &str, start: usize, kind_end: usize) -> Vec<Range<usize>> {
    let own = Line::new(&text[start..kind_end]);
    // Its members may come in any order, so the object is followed both ways.
    let is_within = |line: &Line<'_>| {
        let is_sibling = line.indent == own.indent;
        line.is_blank() || line.indent > own.indent || is_sibling && line.key() != "kind"
    };
    let (mut at, mut is_first) = (start, own.opens_item);
    for raw in text[..start].split_inclusive('\n').rev() {
        let line = Line::new(raw);
        if is_first || line.ends_document() || !is_within(&line) {
            break;
        }
        (at, is_first) = (at - raw.len(), line.opens_item && line.indent == own.indent);
    }
    let (first, mut secrets) = (at, Vec::new());
    let (mut is_data, mut entries) = (false, None);
    for raw in text[first..].split_inclusive('\n') {
        let line = Line::new(raw);
        let is_next = at > first && line.opens_item && line.indent == own.indent;
        if at > start && (line.ends_document() || is_next || !is_within(&line)) {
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
        // A diff's sign counts as indentation, as the space before an unchanged line does.
        let raw = if raw.starts_with('+') { raw } else { literal::past_gutter(raw) };
        let bare = raw.strip_prefix('+').unwrap_or(raw).trim_start_matches([' ', '\t']);
        let text = bare.strip_prefix("- ").unwrap_or(bare);
        Self { indent: raw.len() - text.len(), opens_item: text != bare, text: text.trim_end() }
    }

    /// Comments and a template's directives have no place in the structure.
    fn is_blank(&self) -> bool {
        self.text.is_empty() || self.text.starts_with('#') || self.text.starts_with("{{")
    }

    fn ends_document(&self) -> bool {
        self.indent <= 1 && self.text.starts_with("---")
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
