//! The functions, types and variables that an edit touches, in any language with the usual syntax.

use std::cmp::Reverse;

use derot_text::paths::{self, Nature};
use derot_text::words::among;
use derot_text::{secrets, text};

use crate::event::{Change, FileEdit};

pub const MAX_NAMES: usize = 6;
const MAX_BYTES: usize = 3_000;
const DECLARES: &str = "fn func def class type struct enum interface trait function";

/// More distinct names than this in one edit are not counted.
const MAX_COUNTED: usize = 48;

struct Found<'a> {
    name: &'a str,
    line: &'a str,
    declares: bool,
    count: usize,
}

/// Names that the edit declares or lies under come first, then the most frequent on its new lines.
pub fn touched(edit: &FileEdit) -> Vec<String> {
    let parts: Vec<(&str, &str)> = match &edit.change {
        _ if !matches!(paths::nature(&edit.path), Nature::Source | Nature::Test) => Vec::new(),
        Change::Replace(hunks) => hunks.iter().take(6).map(|it| (&*it.old, &*it.new)).collect(),
        Change::Write(content) => vec![("", content)],
        Change::Delete | Change::Opaque => Vec::new(),
    };
    let (mut found, bytes) = (Vec::<Found<'_>>::new(), MAX_BYTES / parts.len().max(1));
    for (old, new) in parts {
        for line in text::head(new, bytes).lines().map(str::trim) {
            let mut is_old = None;
            for (name, declares) in names_on(line) {
                if !declares && *is_old.get_or_insert_with(|| text::head(old, bytes).contains(line))
                {
                    continue;
                } else if let Some(known) = found.iter_mut().find(|known| known.name == name) {
                    (known.declares, known.count) = (known.declares || declares, known.count + 1);
                } else if found.len() < MAX_COUNTED {
                    found.push(Found { name, line, declares, count: 1 });
                }
            }
        }
    }
    found.sort_by_key(|it| (!it.declares, Reverse(it.count)));
    let shown = found.iter().take(MAX_NAMES).filter(|it| secrets::mask(it.line).contains(it.name));
    shown.map(|it| it.name.to_owned()).collect()
}

/// The names on a line, and whether it declares each. Strings and
/// comments are not read, since any word there could be a secret.
fn names_on(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let end = line.bytes().position(|byte| matches!(byte, b'"' | b'\'' | b'`' | b'#' | b'/'));
    let code = if line.starts_with('*') { "" } else { &line[..end.unwrap_or(line.len())] };
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (bytes, mut at, mut before) = (code.as_bytes(), 0, "");
    std::iter::from_fn(move || {
        loop {
            let start = at + bytes[at..].iter().position(is_part)?;
            at = start + bytes[start..].iter().take_while(|byte| is_part(byte)).count();
            let (name, after) = (&code[start..at], &code[at..]);
            let previous = std::mem::replace(&mut before, name);
            if !(4..=80).contains(&name.len()) || code[..start].ends_with('=') {
                continue;
            }
            // Go puts a method's receiver between the keyword and the name.
            let is_method = code.starts_with("func (") && code[..start].ends_with(") ");
            let declares = (among(previous, DECLARES)
                && code[..start].trim_end().ends_with(previous))
                || (is_method && after.starts_with('('));
            if declares || is_telling(name) {
                return Some((name, declares));
            }
        }
    })
}

/// A name of one word, such as `len`, tells a reader nothing, and nor does a test's `toEqual`. One
/// with many digits is data.
fn is_telling(name: &str) -> bool {
    let joins = |pair: &[u8]| {
        pair[0].is_ascii_lowercase() && (pair[1].is_ascii_uppercase() || pair[1] == b'_')
    };
    let matchers = ["toBe", "toEqual", "toContain", "toHave", "toThrow", "toMatch", "assert"];
    name.as_bytes().windows(2).any(joins)
        && !matchers.iter().any(|start| name.starts_with(start))
        && name.bytes().filter(u8::is_ascii_digit).count() < 3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Hunk;

    fn names(path: &str, old: &str, new: &str) -> Vec<String> {
        let change = Change::Replace(vec![Hunk { old: old.into(), new: new.into() }]);
        touched(&FileEdit { path: path.into(), change })
    }

    #[test]
    fn declarations_come_first_and_unchanged_calls_are_left_out() {
        let old = "loadCart()\nfunc (c *Cart) Total() int {";
        let new = "loadCart()\nfunc (c *Cart) Total() int {\n\tnetPrice := addTax(len(c))";
        assert_eq!(names("cart.go", old, new), ["Total", "netPrice", "addTax"]);
    }

    #[test]
    fn strings_comments_values_and_prose_give_no_names() {
        let new = "x = \"plumTree(7\"\n# figLeaf: 9\nPASS=pearCore(3";
        assert_eq!(names("run.sh", "", new), [""; 0]);
        assert_eq!(names("notes.md", "", "def total_price():"), [""; 0]);
    }
}
