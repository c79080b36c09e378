//! The files that a text names, as whole paths.

use std::collections::HashSet;

use crate::eval::raw::resolve;

/// Relative paths start at the folder that their line states (``under `dir` ``), else at `project`.
pub fn named(text: &str, project: &str) -> HashSet<String> {
    let mut paths = HashSet::new();
    for line in text.lines() {
        let stated = line.split_once("under `").and_then(|(_, rest)| rest.split_once("`:"));
        let root = resolve(project, stated.map_or("", |(root, _)| root));
        let line = expand(line);
        let listed = line.split(", ").map(|item| item.rsplit(": ").next().unwrap_or(item));
        let words = line.split(|c: char| c.is_whitespace() || "`*\",:;".contains(c));
        // An item of a list may hold spaces, and a word of prose may touch punctuation.
        for path in listed.chain(words) {
            paths.insert(resolve(&root, path));
            paths.insert(resolve(&root, path.trim_start_matches('(').trim_end_matches(['.', ')'])));
        }
    }
    paths
}

/// `dir/{a, b}` becomes `dir/a, dir/b`.
fn expand(line: &str) -> String {
    let (mut expanded, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once("/{")
        && let Some((names, after)) = after.split_once('}')
    {
        let (lead, folder) = before.split_at(before.rfind([' ', '`']).map_or(0, |at| at + 1));
        let paths: Vec<_> = names.split(',').map(|n| format!("{folder}/{}", n.trim())).collect();
        expanded += lead;
        expanded += &paths.join(", ");
        rest = after;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_and_stated_folders_are_resolved() {
        let text = "- Edited: src/{a.rs, b.rs (deleted)}, my notes.md\n\
                    - Edited, under `/other/`: web/{c.ts, d.ts}, e.ts";
        let named = named(text, "/shop");
        for path in ["/shop/src/a.rs", "/shop/src/b.rs", "/shop/my notes.md", "/other/web/d.ts"] {
            assert!(named.contains(path), "{path}");
        }
        for path in ["/shop/a.rs", "/shop/b.rs", "/shop/e.ts", "/other/web/e.ts"] {
            assert!(!named.contains(path), "{path}");
        }
    }
}
