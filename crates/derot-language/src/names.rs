//! The paths that a sentence names.

use derot_text::paths::{self, Nature};

/// Files, folders and globs: whatever has a slash in the right place or a known extension.
pub fn paths_in(sentence: &str) -> impl Iterator<Item = &str> {
    // Most sentences and words have neither a slash nor a dot before their end.
    let may_name =
        |text: &str| text.trim_end_matches('.').bytes().any(|it| matches!(it, b'.' | b'/'));
    let is_gap = |c: char| {
        c.is_whitespace() || matches!(c, '`' | '"' | '\'' | '(' | ')' | '[' | ']' | ',' | ';' | '|')
    };
    let words = if may_name(sentence) { sentence } else { "" }.split(is_gap);
    words.filter(move |word| may_name(word)).map(bare).filter(|word| {
        let is_folder = word.contains('/') && !word.contains("://") && word.len() > 2;
        is_file(word) || is_folder && !matches!(*word, "and/or" | "e.g/i.e")
    })
}

/// Whether a word is the name of a source file or a document.
pub fn is_file(word: &str) -> bool {
    let name = paths::file_name(word);
    let has_stem = name.rsplit_once('.').is_some_and(|(stem, _)| stem.len() > 1);
    let is_product = ["Node.js", "Next.js", "Vue.js", "node.js"].contains(&name);
    let is_data = [".json", ".toml", ".yaml", ".yml"].iter().any(|end| name.ends_with(end));
    has_stem
        && !is_product
        && !word.contains("://")
        && (is_data || matches!(paths::nature(name), Nature::Source | Nature::Test | Nature::Docs))
}

/// Whether `named` is `path`, its last parts, or a folder of it.
pub fn covers(named: &str, path: &str) -> bool {
    let (named, path) = (format!("/{}/", named.trim_matches('/')), format!("/{path}/"));
    path.contains(&named) || named.ends_with(&path)
}

/// Without punctuation, emphasis and a line number.
fn bare(word: &str) -> &str {
    let word = word.trim_end_matches(['.', ':', '!', '?']);
    let word = word.strip_prefix("**").and_then(|it| it.strip_suffix("**")).unwrap_or(word);
    let word = word.trim_start_matches('@').trim_start_matches("./");
    let is_line = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == 'L');
    word.split_once([':', '#']).filter(|(_, rest)| is_line(rest)).map_or(word, |(path, _)| path)
}
