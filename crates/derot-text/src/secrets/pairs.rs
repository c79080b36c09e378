//! A secret whose name is itself a value: `name: DB_PASSWORD` with `value: …` before or after it, in
//! YAML, JSON, HCL, XML, a property list or a command's flags.

use std::ops::Range;

use super::literal::{self, Bounds, QUOTES};
use super::named::{Site, assigned, is_in_name, skip};
use super::names::{Name, Strength};
use super::value::Place;
use super::words::{is_one_of, words};
use crate::slice::{head, tail};

/// How far apart the two halves of a pair may be.
const NEAR: usize = 400;

pub fn secret_of(site: &Site<'_>) -> Option<Range<usize>> {
    // A parameter store names its entries as paths.
    let lead = site.before.trim_end_matches(|c: char| is_in_name(c) || "./".contains(c));
    let labelled = lead.trim_end_matches(['\\', '"', '\'', ' ', ':', '=', '>']);
    let label = &labelled[labelled.trim_end_matches(is_in_name).len()..];
    let is_tied = lead[labelled.len()..].contains([':', '=', '>', '"']) || label.starts_with("--");
    let is_input = label == "type" && site.before.contains("<input");
    // What follows `SECRET_KEY=` is the secret, and not the name of one.
    let is_value = label.contains('_')
        && Name::read("", label).is_some_and(|it| it.strength >= Strength::Secret);
    if !(is_name_label(label) || is_input) || !is_tied || is_value {
        return None;
    }
    let line = literal::line_before(site.text, site.start);
    let label_start = site.start - line.len() + labelled.len() - label.len();
    later(site).or_else(|| earlier(site, label_start)).or_else(|| content(site))
}

/// The name is the key of an object that has the value, as in the parameters of a cloud's template.
pub fn nested(site: &Site<'_>) -> Option<Range<usize>> {
    let rest = assigned(site.after).filter(|it| it.starts_with(['{', '\n', '\r']))?;
    let (at, label) = labels(head(rest, NEAR)).find(|(_, it)| is_value_label(it))?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let own = indent(literal::past_gutter(literal::line_before(site.text, site.start)));
    let mut lines = rest[..at + 1].lines().skip(1).map(literal::past_gutter);
    let is_within =
        !rest[1..at.max(1)].contains(['{', '}']) && lines.all(|line| indent(line) > own);
    let is_own =
        site.name.strength >= Strength::Secret && !site.name.is_plural && label != "string";
    (is_within && is_own && is_one_object(&rest[..at]))
        .then(|| value_after(site, site.offset(rest) + at, label))?
}

fn later(site: &Site<'_>) -> Option<Range<usize>> {
    let (at, label) = labels(head(site.after, NEAR)).find(|(_, it)| is_value_label(it))?;
    is_one_object(&site.after[..at])
        .then(|| value_after(site, site.offset(site.after) + at, label))?
}

fn earlier(site: &Site<'_>, name_label: usize) -> Option<Range<usize>> {
    let window = tail(&site.text[..name_label], NEAR);
    let (at, label) = labels(window).filter(|(_, it)| is_value_label(it)).last()?;
    let at = name_label - window.len() + at;
    // The cheap test comes first, so that a long value is not read for each name after it.
    let found = value_after(site, at, label)?;
    is_one_object(site.text.get(found.end..name_label)?).then_some(found)
}

/// `<string name="api_key">…</string>`. An element's text may be a label in any language.
fn content(site: &Site<'_>) -> Option<Range<usize>> {
    let rest = site.after.strip_prefix(QUOTES).filter(|_| site.before.contains('<'))?;
    let (attributes, _) = head(rest, 100).split_once('>').filter(|(it, _)| !it.ends_with('/'))?;
    let rest = skip(&rest[attributes.len() + 1..], char::is_whitespace);
    let is_text = site.line(rest).contains("</");
    is_text.then(|| site.take(rest, [Place::Open; 2], Bounds::Element))?
}

fn value_after(site: &Site<'_>, at: usize, label: &str) -> Option<Range<usize>> {
    let after = &site.text[at + label.len()..];
    if let Some(rest) = after.strip_prefix('>').filter(|_| site.text[..at].ends_with('<')) {
        return site.take(rest, [Place::Quoted; 2], Bounds::Element);
    }
    let rest = assigned(after).or(after.strip_prefix(' ').filter(|_| label.starts_with("--")))?;
    let word = site.word(rest);
    let is_data = site.ends_line(site.offset(rest) + word.len())
        && !word.ends_with(',')
        && site.name.is_variable();
    let bare = if is_data || label.starts_with("--") { Place::Quoted } else { Place::Open };
    site.take(rest, [Place::Quoted, bare], Bounds::Plain).or_else(|| {
        let lines = super::apart::block(site, at, rest);
        Some(lines.first()?.start..lines.last()?.end)
    })
}

/// The words that label a member, an attribute, an element or a flag, and where they start.
fn labels(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    text.split_inclusive(|c| !is_in_name(c)).filter_map(move |piece| {
        let (start, word) = (at, piece.trim_end_matches(|c| !is_in_name(c)));
        at += piece.len();
        let after = &text[start + word.len()..];
        let is_element = text[..start].ends_with('<') && after.starts_with('>');
        let is_member = !word.eq_ignore_ascii_case("string") && assigned(after).is_some();
        (!word.is_empty() && (is_element || is_member || word.starts_with("--")))
            .then_some((start, word))
    })
}

fn is_name_label(label: &str) -> bool {
    words(label).last().is_some_and(|word| is_one_of(word, "name key variable env"))
}

fn is_value_label(label: &str) -> bool {
    label == "string"
        || words(label).last().is_some_and(|word| is_one_of(word, "value val default"))
}

/// Whether the text between two members neither ends their object nor names another.
fn is_one_object(gap: &str) -> bool {
    let starts_item = gap.lines().skip(1).any(|line| {
        let line = literal::past_gutter(line).trim_start();
        line.starts_with("- ") || line.starts_with("---") || line.starts_with("[[")
    });
    let closes = gap.match_indices("</").any(|(at, _)| {
        let tag = gap[at + 2..].split('>').next().unwrap_or_default();
        !is_name_label(tag) && !is_value_label(tag) && !is_one_of(tag, "description type")
            || tag == "string"
    });
    let ends = gap.contains('}') || gap.contains("; ") || gap.contains("/>") || gap.contains("),");
    !starts_item && !closes && !ends && !labels(gap).any(|(_, label)| is_name_label(label))
}
