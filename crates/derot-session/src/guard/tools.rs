//! Search tools and tools that derot does not know, such as an MCP server's: the tool's name says
//! what it does, and the keys of its arguments say which are paths.

use derot_shell::shell::effects::{Change, FileAccess, LineFilter, Operation, Scope, Search};
use derot_shell::shell::wildcards::{braces, is_wild};
use derot_shell::shell::workspace::Workspace;
use derot_text::paths;
use derot_text::words::among;

use super::Attempt;
use crate::event::Action;

const MAX_PATHS: usize = 512;
const PATH_KEYS: &str = "path paths file files filename filenames filepath dir directory folder \
    source src destination dest target";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Verb {
    Read,
    Grep,
    Write,
    Edit,
    Remove,
    Move,
    Copy,
}

pub(super) fn accesses(attempt: &Attempt, workspace: &Workspace) -> Vec<FileAccess> {
    let Some(verb) = verb(attempt) else { return Vec::new() };
    if verb == Verb::Grep {
        return grep(attempt, workspace);
    }
    let mut accesses = Vec::new();
    let mut moved = None;
    for (key, path) in named_paths(attempt, verb).into_iter().take(MAX_PATHS) {
        let path = workspace.locate(&workspace.cwd, &path);
        let is_target = words(key).iter().any(|word| among(word, "destination dest target to new"));
        accesses.push(match verb {
            Verb::Move | Verb::Copy if is_target => {
                FileAccess::write(path, moved.take().map_or(Change::Opaque, Change::Copy))
            }
            Verb::Copy => FileAccess::new(moved.insert(path).clone(), Operation::Read),
            Verb::Move | Verb::Remove => {
                FileAccess::write(moved.insert(path).clone(), Change::Remove)
            }
            Verb::Write | Verb::Edit => FileAccess::write(path, edit(attempt, verb)),
            Verb::Read | Verb::Grep => {
                let found = if is_wild(&path) { workspace.expand(&path) } else { Vec::new() };
                if !found.is_empty() {
                    let found = found.into_iter().take(MAX_PATHS);
                    accesses.extend(found.map(|path| FileAccess::shown(path, Operation::Read)));
                    continue;
                }
                FileAccess::shown(path, Operation::Read)
            }
        });
    }
    accesses
}

fn verb(attempt: &Attempt) -> Option<Verb> {
    let tool = &attempt.call.tool;
    let name = words(tool.rsplit("__").next().unwrap_or(tool));
    let has = |list: &str| name.iter().any(|word| among(word, list));
    if has("grep ripgrep") || has("search") && has("content text code pattern") {
        return Some(Verb::Grep);
    }
    let verbs = [
        (Verb::Read, "read get cat view open show load head tail fetch webfetch navigate"),
        (Verb::Write, "write create save put overwrite"),
        (Verb::Edit, "edit update append replace insert patch modify mkdir touch"),
        (Verb::Remove, "delete remove rm unlink trash"),
        (Verb::Move, "move rename mv"),
        (Verb::Copy, "copy cp"),
    ];
    let verb = name.iter().find_map(|word| verbs.iter().find(|(_, list)| among(word, list)))?.0;
    match verb {
        Verb::Read if has("info stat metadata exists size list tree diagnostics problems") => None,
        // These change a part of a file.
        Verb::Remove | Verb::Move if has("line lines symbol text block cell") => Some(Verb::Edit),
        verb => Some(verb),
    }
}

fn named_paths<'a>(attempt: &Attempt<'a>, verb: Verb) -> Vec<(&'a str, String)> {
    let is_search = matches!(attempt.call.action, Action::Search { .. });
    let path = |(key, value): &'a (String, String)| {
        let last = words(key).pop().unwrap_or_default();
        let is_path = among(&last, PATH_KEYS)
            || is_search && verb == Verb::Read && last == "include"
            || matches!(verb, Verb::Move | Verb::Copy) && among(&last, "from to");
        let path = match value.strip_prefix("file://") {
            Some(uri) if is_path || among(&last, "uri uris url urls") => {
                derot_text::paths::of_file_url(uri)
            }
            _ if is_path && !value.contains("://") => value.clone(),
            _ => return None,
        };
        (!path.is_empty() && !path.contains('\n')).then_some((key.as_str(), path))
    };
    attempt.arguments.iter().filter_map(path).collect()
}

fn grep(attempt: &Attempt, workspace: &Workspace) -> Vec<FileAccess> {
    let mode = values(attempt, "output_mode").next();
    if mode.is_some_and(|mode| mode != "content") {
        return Vec::new();
    }
    let globs = values(attempt, "glob include include_pattern file_pattern");
    let globs = globs.flat_map(str::split_whitespace).flat_map(braces).take(MAX_PATHS);
    let mut search = Search { scope: Scope::NotIgnored, ..Search::of_globs(globs) };
    // The hosts' search tools run ripgrep.
    search.override_with(&search.only.clone());
    search.only.extend(values(attempt, "type").map(Search::glob_of_type));
    let line_filter = |regex: &str| LineFilter { regex: regex.to_owned(), ..LineFilter::default() };
    search.lines = values(attempt, "pattern query").next().map(line_filter);
    let named = named_paths(attempt, Verb::Grep).into_iter().next();
    let place = workspace.locate(&workspace.cwd, named.as_ref().map_or(".", |(_, path)| path));
    let by_name = search.only.iter().map(|glob| format!("{place}/**/{}", paths::file_name(glob)));
    let by_name = by_name.filter(|path| derot_text::secret_files::is_listed(path));
    let mut accesses: Vec<_> = by_name
        .chain([place.clone()])
        .map(|path| FileAccess::shown(path, Operation::Read))
        .collect();
    // The one tool of this spelling lists only file names unless it is given a mode.
    if search.lines.is_some() && (mode.is_some() || attempt.call.tool != "Grep") {
        accesses.push(FileAccess::shown(place, Operation::Search(search)));
    }
    accesses
}

fn edit(attempt: &Attempt, verb: Verb) -> Change {
    let old = values(attempt, "oldText old_text old_string oldString old_str");
    let new = values(attempt, "newText new_text new_string newString new_str");
    let hunks = old.zip(new).map(|(old, new)| (old.to_owned(), new.to_owned()));
    let hunks: Vec<_> = hunks.take(MAX_PATHS).collect();
    let appends = values(attempt, "mode").any(|mode| mode == "append");
    match values(attempt, "content contents text").next() {
        _ if !hunks.is_empty() => Change::Replace(hunks),
        Some(text) if verb == Verb::Write && !appends && text.len() <= 1 << 16 => {
            Change::Whole(text.to_owned())
        }
        _ => Change::Opaque,
    }
}

fn values<'a>(attempt: &Attempt<'a>, keys: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let found = attempt.arguments.iter().filter(move |(key, _)| among(key, keys));
    found.map(|(_, value)| value.as_str())
}

/// The words of `snake_case`, `kebab-case` or `camelCase`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
