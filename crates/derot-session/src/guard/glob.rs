//! Path patterns, much as in `.gitignore`.

use derot_shell::shell::wildcards::{MAX_BYTES, braces, compiled, fits, is_wild};
use derot_shell::shell::workspace::Workspace;
use derot_text::paths;

const MAX_ALTERNATIVES: usize = 64;

/// Without a slash it matches at any depth; with one, from the project's root, `~/` or `/`.
/// Whatever matches a folder matches all below it.
#[derive(Debug, Clone)]
pub struct Glob(Vec<Form>);

/// One alternative of the braces.
#[derive(Debug, Clone)]
struct Form {
    start: Start,
    parts: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Start {
    Anywhere,
    Root,
    Home,
    /// The project's root, as git has it, or the machine's.
    Slash,
}

impl Glob {
    /// A pattern that fails `check` matches what it can, or nothing.
    pub fn new(pattern: &str) -> Self {
        Self(braces(pattern.trim()).iter().filter_map(|form| Form::new(form)).collect())
    }

    /// A pattern written as an absolute path is brought to the form that `Workspace::name` gives.
    pub(super) fn in_workspace(pattern: &str, workspace: &Workspace) -> Self {
        match pattern.starts_with('/').then(|| workspace.name(pattern)) {
            Some(name) if !paths::is_absolute(&name) => Self::new(&format!("./{name}")),
            Some(name) => Self::new(&name),
            None => Self::new(pattern),
        }
    }

    pub fn check(pattern: &str) -> Result<(), String> {
        let count = |c| pattern.matches(c).count();
        let forms = braces(pattern.trim());
        let fault = if pattern.trim().is_empty() {
            "is empty"
        } else if pattern.len() > MAX_BYTES || pattern.contains('\n') {
            "is not one short line"
        } else if pattern.starts_with('!') {
            "starts with `!`, but exceptions are not supported"
        } else if count('{') != count('}') {
            "has an unclosed `{`"
        } else if forms.len() >= MAX_ALTERNATIVES {
            "has too many alternatives"
        } else if pattern.split('/').any(|part| part == "..") {
            "has `..`; outside the project, start from `~/` or `/`"
        } else if forms.iter().flat_map(|form| form.split('/')).any(|p| compiled(p).is_none()) {
            "has an unclosed `[`"
        } else {
            return Ok(());
        };
        Err(format!("the path pattern `{}` {fault}", derot_text::text::excerpt(pattern, 80)))
    }

    /// `path` is relative to the project's root, or else starts with `~/` or `/`.
    pub fn matches(&self, path: &str) -> bool {
        let is_outside = paths::is_absolute(path);
        let parts = parts(path);
        self.0.iter().any(|form| match form.start {
            Start::Anywhere | Start::Root => !is_outside && form.starts(&parts),
            Start::Home => path.starts_with('~') && form.starts(&parts[1..]),
            Start::Slash => !path.starts_with(['~', '$']) && form.starts(&parts),
        })
    }

    /// Whether a pattern with no slash fits the file's name, wherever the file is.
    pub(super) fn matches_file_name(&self, path: &str) -> bool {
        let name = [paths::file_name(path)];
        self.0.iter().any(|form| form.start == Start::Anywhere && form.starts(&name))
    }

    /// The one file or folder that it protects whole, where there is such.
    pub fn base(&self) -> Option<String> {
        let [form] = self.0.as_slice() else { return None };
        let plain = form.parts.iter().take_while(|part| !is_wild(part));
        let plain = plain.cloned().collect::<Vec<_>>().join("/");
        match form.start {
            _ if plain.is_empty() => None,
            Start::Home => Some(format!("~/{plain}")),
            _ => Some(plain),
        }
    }
}

impl Form {
    fn new(pattern: &str) -> Option<Self> {
        (!pattern.is_empty() && pattern.len() <= MAX_BYTES).then_some(())?;
        let (start, rest) = match pattern {
            _ if pattern == "~" || pattern.starts_with("~/") => (Start::Home, &pattern[1..]),
            _ if pattern.starts_with('/') || pattern.get(1..3) == Some(":/") => {
                (Start::Slash, pattern)
            }
            _ if pattern.trim_end_matches('/').contains('/') => (Start::Root, pattern),
            _ => (Start::Anywhere, pattern),
        };
        let any_depth = (start == Start::Anywhere).then_some("**");
        Some(Self {
            start,
            parts: any_depth.into_iter().chain(parts(rest)).map(Into::into).collect(),
        })
    }

    /// Whether it matches the path or a folder above it.
    fn starts(&self, path: &[&str]) -> bool {
        // Each length of the path that the parts so far can cover, in rising order.
        let mut covered = vec![0];
        for part in &self.parts {
            let Some(&shortest) = covered.first() else { break };
            if part == "**" {
                covered = (shortest..=path.len()).collect();
            } else {
                covered.retain(|at| path.get(*at).is_some_and(|name| fits(part, name)));
                covered.iter_mut().for_each(|at| *at += 1);
            }
        }
        !covered.is_empty()
    }
}

/// Whether text fits a pattern in which only `*` is special.
pub(super) fn fits_stars(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let mut pieces = middle.split('*');
    inside.and_then(|text| pieces.try_fold(text, |text, p| Some(text.split_once(p)?.1))).is_some()
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}
