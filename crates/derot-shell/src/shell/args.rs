//! A program's arguments, read without knowing its whole grammar.

use derot_text::words::among;

/// A command without its wrappers.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// As typed, with its folder.
    pub path: &'a str,
    /// Without folder, version or `.exe`.
    pub program: &'a str,
    pub args: &'a [&'a str],
}

impl<'a> Call<'a> {
    pub fn new(words: &'a [&'a str]) -> Option<Self> {
        let (path, args) = words.split_first()?;
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let name = name.split('@').next().filter(|name| !name.is_empty()).unwrap_or(name);
        let name =
            [".exe", ".cmd", ".bat"].iter().find_map(|x| name.strip_suffix(x)).unwrap_or(name);
        let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let versioned = bare.len() < name.len()
            && among(
                bare,
                "python pypy pip gcc g++ clang clang++ clang-format clang-tidy php ruby",
            );
        Some(Self { path, program: if versioned { bare } else { name }, args })
    }

    /// Whether any of `flags` is given, alone or with `=value`.
    pub fn has(&self, flags: &str) -> bool {
        self.args.iter().any(|arg| among(arg.split('=').next().unwrap_or(arg), flags))
    }

    /// Whether a one-letter flag is given, perhaps in a cluster such as `-rn`.
    pub fn has_letter(&self, letter: char) -> bool {
        self.args.iter().filter_map(|arg| arg.strip_prefix('-')).any(|cluster| {
            cluster.chars().take_while(char::is_ascii_alphanumeric).any(|c| c == letter)
        })
    }

    /// The values of any of `flags`.
    pub fn values(self, flags: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.iter().enumerate().filter_map(move |(i, arg)| match arg.split_once('=') {
            Some((flag, value)) if among(flag, flags) => Some(value),
            _ => self.args.get(i + 1).copied().filter(|_| among(arg, flags)),
        })
    }

    pub fn value(self, flags: &'a str) -> Option<&'a str> {
        self.values(flags).next()
    }

    /// The arguments that are neither flags nor values of the `valued` flags.
    pub fn operands(&self, valued: &str) -> Vec<&'a str> {
        let mut operands = Vec::new();
        let mut rest = skip_flags(self.args, valued);
        while let Some((first, after)) = rest.split_first() {
            operands.push(*first);
            rest = skip_flags(after, valued);
        }
        operands
    }

    /// The subcommand, as a call of its own, and the call up to it.
    pub fn split(&self, valued: &str) -> (Self, Self) {
        let rest = skip_flags(self.args, valued);
        let before = Self { args: &self.args[..self.args.len() - rest.len()], ..*self };
        let (name, args) = rest.split_first().map_or(("", rest), |(name, args)| (*name, args));
        (Self { path: name, program: name, args }, before)
    }

    pub fn subcommand(&self, valued: &str) -> Self {
        self.split(valued).0
    }
}

/// The arguments from the first operand on.
pub fn skip_flags<'a>(mut args: &'a [&'a str], valued: &str) -> &'a [&'a str] {
    while let Some(flag) = args.first().filter(|arg| arg.starts_with('-') && arg.len() > 1) {
        args = args.get(if among(flag, valued) { 2 } else { 1 }..).unwrap_or_default();
    }
    args
}

/// `path` as seen from the start of the line, with `.` and `..` resolved where they can be.
pub fn join(dir: Option<&str>, path: &str) -> Option<String> {
    let is_rooted = path.starts_with(['/', '~', '$']) || path.get(1..2) == Some(":");
    let whole = match dir {
        Some(dir) if !is_rooted => format!("{dir}/{path}"),
        _ => path.to_owned(),
    };
    if whole.len() > 1024 {
        // No real folder: like an unset variable, it cannot be told.
        return Some("$".to_owned());
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let undoes =
            |last: &mut &str| part == ".." && *last != ".." && !last.starts_with(['~', '$']);
        if parts.pop_if(undoes).is_none() {
            parts.push(part);
        }
    }
    let root = if whole.starts_with('/') { "/" } else { "" };
    Some(format!("{root}{}", parts.join("/"))).filter(|path| !path.is_empty())
}
