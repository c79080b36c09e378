//! Puts an item deep into a JSON file, and takes it out again with whatever was made to hold it.

use super::jsonc::Document;
use super::{Broken, Undo};

/// In an `Undo`, for an object that was not there at all.
pub const MADE: &str = "";

/// Appends to the object or list at `keys`, first noting how it looked if it is empty. A file with
/// nothing in it gets its braces instead.
pub fn fill(doc: &Document, keys: &[&str], item: &str, undo: &mut Undo) -> String {
    let mut note = |text: &str| _ = undo.entry(keys.join(".")).or_insert_with(|| text.to_owned());
    let Some(node) = doc.at(keys) else {
        note(&doc.text);
        let newline = doc.newline();
        let in_comment = doc.has_comment(&(0..doc.text.len())) && !doc.text.ends_with('\n');
        return format!("{}{}{{}}{newline}", doc.text, if in_comment { newline } else { "" });
    };
    if node.items.is_empty() {
        note(if keys.is_empty() { &doc.text } else { doc.source(node) });
    }
    doc.append(node, item)
}

/// After a removal below `keys`: each level that it left empty goes too, or looks as it once did.
pub fn prune(text: String, keys: &[&str], undo: &Undo) -> Result<String, Broken> {
    let doc = Document::parse(text)?;
    let Some(node) = doc.at(keys).filter(|node| node.items.is_empty()) else { return Ok(doc.text) };
    let was = undo.get(&keys.join(".")).filter(|was| keys.is_empty() || *was != MADE);
    let ink = |text: &str| text.split_whitespace().collect::<String>();
    let Some((_, above)) = keys.split_last() else {
        let now = ink(&doc.text);
        return Ok(match was.filter(|was| now == ink(was) || now == ink(was) + "{}") {
            Some(was) => was.clone(),
            None if doc.has_comment(&node.value) => doc.text,
            None => doc.replace(node.value.clone(), "{}"),
        });
    };
    match (was, doc.at(above)) {
        (Some(was), _) if ink(was) == ink(doc.source(node)) => {
            Ok(doc.replace(node.value.clone(), was))
        }
        (None, Some(parent)) if !doc.has_comment(&(node.start..node.value.end)) => {
            prune(doc.remove(parent, node), above, undo)
        }
        _ => Ok(doc.text),
    }
}

/// On one line, so that the diff has one line for each event.
pub fn object(doc: &Document, fields: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let members: Vec<_> = fields.into_iter().map(|(key, value)| member(doc, key, &value)).collect();
    format!("{{{}}}", members.join(if doc.is_minified() { "," } else { ", " }))
}

pub fn member(doc: &Document, key: &str, value: &str) -> String {
    format!("\"{key}\":{}{value}", if doc.is_minified() { "" } else { " " })
}
