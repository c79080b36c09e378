//! Paths as text. A log may come from another machine, so nothing here asks the file system.

use serde::{Deserialize, Serialize};

/// What a change to a file means for the checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nature {
    Source,
    Test,
    /// Of a kind that is not known: it may be a fix, but is not assumed to invalidate a check.
    Data,
    /// Prose, pictures and CI set-up, which no local check runs.
    Docs,
    /// Temporary files, build output and the agent's own folders.
    Scratch,
}

/// The folder in a project for derot's private files. Git ignores it.
pub const LOCAL: &str = ".derot/local";

pub(crate) const CODE: &str = "astro bash c cc cjs clj cmake cpp cs csproj css cts cxx dart erb erl ex exs fs \
    go gradle graphql groovy h hpp hs html java js jsx kt kts less lua m mjs ml mm mts nim php pl \
    prisma proto py pyi r rake rb rs scala scss sh sql svelte swift tf ts tsx vue zig";
const MANIFESTS: &str = "Cargo.toml package.json tsconfig.json pyproject.toml go.mod pom.xml \
    Gemfile Makefile CMakeLists.txt requirements.txt setup.cfg";
const PROSE: &str = "adoc gif ico jpeg jpg markdown md mdc mdx org pdf png rst svg txt webp";
const PROSE_NAMES: &str = "LICENSE LICENCE README CHANGELOG NOTICE AUTHORS CODEOWNERS .gitignore \
    .gitattributes .editorconfig .dockerignore";
const PROSE_FOLDERS: &str = "docs doc .github .changeset .planning .claude .codex .gemini .cursor \
    .opencode .agents .vscode";
const OUTPUT: &str = "bak log orig out pid pyc rej tmp";
const OUTPUT_FOLDERS: &str = "node_modules __pycache__ .git .derot .venv .tmp .cache";
const TEST_FOLDERS: &str = "test tests __tests__ spec specs e2e testdata fixtures";
const TEMPORARY: &[&str] = &[
    "/tmp/",
    "/private/",
    "/var/folders/",
    "/var/tmp/",
    "/dev/",
    "$TMP",
    "${TMP",
    "$TEMP",
    "$env:TEMP",
    "%TEMP%",
    "%TMP%",
];

/// Joins `path` to `base` unless it is absolute, and folds away `.` and `..`.
pub fn resolve(base: &str, path: &str) -> String {
    let is_tidy = |path: &str| {
        path.starts_with('/')
            && !path.ends_with('/')
            && !["//", "/.", "\\"].iter().any(|part| path.contains(part))
    };
    match path {
        "." if is_tidy(base) => return base.to_owned(),
        path if is_tidy(path) => return path.to_owned(),
        _ => {}
    }
    let joined = match base.is_empty() || is_absolute(path) {
        true => path.replace('\\', "/"),
        false => format!("{base}/{path}").replace('\\', "/"),
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in joined.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("{}{}", if joined.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// The part of `path` below `folder`; empty for the folder itself.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() {
        return Some(path).filter(|path| !is_absolute(path));
    }
    match path.strip_prefix(folder)? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// `path` is relative if it is inside the project. `folder/*`, for files that a command changed
/// without naming them, is taken to include source.
pub fn nature(path: &str) -> Nature {
    let name = file_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let listed = |list: &str, word: &str| crate::words::among(word, list);
    let in_folder = |list: &str| path.rsplit('/').skip(1).any(|folder| listed(list, folder));
    // Agents put whole worktrees under their own folders.
    let in_worktree = path.contains("/worktrees/");
    let agents_own = is_absolute(path) && path.contains("/.") && in_folder(PROSE_FOLDERS);
    if is_temporary(path)
        || listed(OUTPUT, extension)
        || in_folder(OUTPUT_FOLDERS)
        || is_throwaway(path)
        || (agents_own && !in_worktree)
    {
        Nature::Scratch
    } else if listed(MANIFESTS, name) {
        Nature::Source
    } else if listed(PROSE, &extension.to_ascii_lowercase())
        || listed(PROSE_NAMES, name)
        || (listed(PROSE_FOLDERS, path.split('/').next().unwrap_or(path)) && !in_worktree)
    {
        Nature::Docs
    } else if !listed(CODE, extension) && name != "*" {
        Nature::Data
    } else if in_folder(TEST_FOLDERS)
        || stem.starts_with("test_")
        || matches!(stem, "tests" | "conftest")
        || ["_test", "_tests", ".test", "_spec", ".spec", "Test", "Tests"]
            .iter()
            .any(|end| stem.ends_with(end))
    {
        Nature::Test
    } else {
        Nature::Source
    }
}

/// Whether a path lies in one of the system's folders for temporary files.
pub fn is_temporary(path: &str) -> bool {
    let on_windows = ["/AppData/Local/Temp/", ":/Windows/Temp/", ":/Temp/", ":/tmp/", ":/temp/"];
    TEMPORARY.iter().any(|folder| path.starts_with(folder))
        || (is_absolute(path) && on_windows.iter().any(|folder| path.contains(folder)))
}

/// Whether a path in the ledger is outside the project, or in a worktree kept inside it.
pub fn is_elsewhere(path: &str) -> bool {
    is_absolute(path) || path.contains("worktrees/")
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~', '$']) || matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..])
}

pub const MAX_NAME: usize = 60;

/// Whether it can name a file, a branch and a worktree.
pub fn is_safe_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        && !(name.contains("..") || name.ends_with('.') || name.ends_with(".lock"))
}

/// What agents put at the top of a project to try something out.
fn is_throwaway(path: &str) -> bool {
    let top = path.split(['/', '.']).next().unwrap_or(path);
    let named = |word: &str| matches!(word, "repro" | "reproduce" | "reproduction" | "scratch");
    top.split(['_', '-']).any(named)
        || ["debug_", "tmp_", "temp_"].iter().any(|s| top.starts_with(s))
}

/// The path that a `file:` URL names, given what follows `file://`.
pub fn of_file_url(rest: &str) -> String {
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    let path = path.split(['?', '#']).next().unwrap_or(path);
    // On Windows a slash comes before the drive: `file:///C:/src`.
    let path = path.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(path);
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_without_the_file_system() {
        assert_eq!(resolve("/a/b", "../c/./d.rs"), "/a/c/d.rs");
        assert_eq!(resolve("/a/b", "/x//y"), "/x/y");
        assert_eq!(resolve(r"C:\shop", r"src\cart.py"), "C:/shop/src/cart.py");
        assert_eq!(below("/a/shop", "/a/shop-api/x"), None);
        assert_eq!(below("/a/shop", "/a/shop/x"), Some("x"));
    }

    #[test]
    fn tells_source_from_the_rest() {
        for (path, expected) in [
            ("src/cart.py", Nature::Source),
            ("CMakeLists.txt", Nature::Source),
            ("/home/dev/.codex/worktrees/a/cart.py", Nature::Source),
            ("cart_test.go", Nature::Test),
            ("tests/cart.rs", Nature::Test),
            ("README.md", Nature::Docs),
            (".github/workflows/ci.yml", Nature::Docs),
            ("prices.csv", Nature::Data),
            ("/tmp/try.py", Nature::Scratch),
            ("reproduce_issue/app.py", Nature::Scratch),
            ("src/debug_view.ts", Nature::Source),
            ("/home/dev/.claude/plans/cart.md", Nature::Scratch),
        ] {
            assert_eq!(nature(path), expected, "{path}");
        }
    }
}
