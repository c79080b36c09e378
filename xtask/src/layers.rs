//! `cargo xtask layers`: holds each crate to its size, and to having no cycle between its top-level
//! modules. Cargo itself forbids a cycle between crates.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;

/// Of all that is in a crate's `src`, tests and comments included.
const MAX_LINES: usize = 18_000;

/// Each file's text, by its path below `src`.
type Sources = BTreeMap<String, String>;
/// The names that each top-level module takes from the crate's root.
type Imports = BTreeMap<String, BTreeSet<String>>;

pub fn run() -> Result<bool> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let (mut is_met, mut all_code) = (true, 0);
    for entry in walkdir::WalkDir::new(crates).min_depth(1).max_depth(1).sort_by_file_name() {
        let folder = entry?.into_path();
        let sources = read(&folder.join("src"))?;
        let lines: usize = sources.values().map(|text| text.lines().count()).sum();
        let code: usize = sources.iter().map(|(path, text)| code(path, text).lines().count()).sum();
        let cycle = cycle(&imports(&sources)?);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        println!("{name:14} {lines:6} lines, {code:6} of code");
        cycle.iter().for_each(|cycle| println!("  cycle: {}", cycle.join(" -> ")));
        if lines > MAX_LINES {
            println!("  over the limit of {MAX_LINES} lines");
        }
        is_met &= cycle.is_none() && lines <= MAX_LINES;
        all_code += code;
    }
    println!("{all_code} lines of code, without tests, comments and blank lines");
    Ok(is_met)
}

fn read(src: &Path) -> Result<Sources> {
    let mut sources = Sources::new();
    for entry in walkdir::WalkDir::new(src) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|end| end == "rs") {
            let name = path.strip_prefix(src)?.to_string_lossy().into_owned();
            sources.insert(name, fs::read_to_string(&path)?);
        }
    }
    Ok(sources)
}

/// A file without its tests, comments and blank lines.
fn code(path: &str, text: &str) -> String {
    if path.split(['/', '.']).any(|part| part == "tests") {
        return String::new();
    }
    let lines = text.lines().take_while(|line| !line.ends_with("mod tests {")).map(str::trim);
    let is_code =
        |line: &&str| !(line.is_empty() || line.starts_with("//") || *line == "#[cfg(test)]");
    lines.filter(is_code).flat_map(|line| [line, "\n"]).collect()
}

fn imports(sources: &Sources) -> Result<Imports> {
    let (rooted, word) =
        (Regex::new(r"\b(crate::|(?:super::)+)(\{[^;]*|\w+)")?, Regex::new(r"\w+")?);
    // The root passes some items on, and a use of one is a use of the module that it comes from.
    let root = sources.get("lib.rs").map_or("", String::as_str);
    let mut homes = BTreeMap::new();
    for found in Regex::new(r"use (?:self::)?(\w+)::([^;]*);")?.captures_iter(root) {
        homes.extend(
            word.find_iter(&found[2]).map(|it| (it.as_str().to_owned(), found[1].to_owned())),
        );
    }
    let mut imports = Imports::new();
    for (path, text) in sources {
        let module = path.split(['/', '.']).next().unwrap_or(path);
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        for found in rooted.captures_iter(&code(path, text)) {
            if &found[1] == "crate::" || found[1].matches("super").count() == depth {
                let names = first_names(&found[2]).into_iter();
                let names = names.map(|name| homes.get(&name).cloned().unwrap_or(name));
                imports
                    .entry(module.to_owned())
                    .or_default()
                    .extend(names.filter(|it| it != module));
            }
        }
    }
    Ok(imports)
}

/// `a` and `c` of `{a::{b, x}, c}`.
fn first_names(tree: &str) -> Vec<String> {
    let mut depth = 0;
    let is_outer = |c: &char| {
        depth += i32::from(*c == '{') - i32::from(*c == '}');
        depth <= 1
    };
    let outer: String = tree.chars().filter(is_outer).collect();
    let first = |path: &str| {
        path.trim_matches(['{', '}', ' ', '\n']).split([':', ' ']).next().map(str::to_owned)
    };
    outer.split(',').filter_map(first).collect()
}

fn cycle(imports: &Imports) -> Option<Vec<String>> {
    // Modules that import none of the remaining ones are taken away, until only cycles are left.
    let mut left = imports.clone();
    while let Some(leaf) = left.keys().find(|it| left[*it].iter().all(|to| !left.contains_key(to)))
    {
        left.remove(&leaf.clone());
    }
    let mut path = vec![left.keys().next()?.clone()];
    loop {
        let next = left[path.last()?].iter().find(|to| left.contains_key(*to))?.clone();
        let start = path.iter().position(|seen| *seen == next);
        path.push(next);
        if let Some(start) = start {
            return Some(path.split_off(start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(back: (&str, &str)) -> Option<String> {
        let files = [("lib.rs", "pub use a::Thing;"), ("a.rs", "use crate::{b::{x, a}, c};"), back];
        let sources = files.map(|(path, text)| (path.to_owned(), text.to_owned())).into();
        cycle(&imports(&sources).unwrap()).map(|cycle| cycle.join(" "))
    }

    #[test]
    fn a_cycle_is_found_however_the_import_is_written() {
        for back in [
            ("b.rs", "use crate::a::x;"),
            ("b.rs", "fn f() { super::a::x() }"),
            ("b/mod.rs", "use crate::{\n    c,\n    Thing,\n};"),
            ("b/inner.rs", "use super::super::a;"),
        ] {
            assert_eq!(found(back).as_deref(), Some("a b a"), "{back:?}");
        }
    }

    #[test]
    fn tests_comments_and_inner_modules_make_none() {
        for back in [
            ("b/inner.rs", "use super::a;"),
            ("b.rs", "// crate::a\nuse crate::c::{a};"),
            ("b.rs", "#[cfg(test)]\nmod tests {\n    use crate::a;\n}"),
            ("b/tests.rs", "use crate::a;"),
        ] {
            assert_eq!(found(back), None, "{back:?}");
        }
    }
}
