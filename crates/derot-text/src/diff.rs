//! Reduces an edit to a few numbers and one line, leaving out comments and debug prints.
//!
//! A text's weight is the sum of its tokens' fingerprints, so the shifts of an edit and its undoing
//! cancel, whether each was a whole file, a hunk with any context, or part of a line.

use serde::{Deserialize, Serialize};

use crate::{hash, text};

const PRINTS: &[&str] = &[
    "print(",
    "print ",
    "pprint(",
    "println!(",
    "eprintln!(",
    "print!(",
    "eprint!(",
    "dbg!(",
    "console.",
    "debugger",
    "fmt.Print",
    "fmt.Fprintf(os.Stderr",
    "fmt.Fprintln(os.Stderr",
    "log.Print",
    "t.Log",
    "println(",
    "printf(",
    "fprintf(stderr",
    "std::cerr",
    "std::cout",
    "System.out.print",
    "System.err.print",
    "Console.Write",
    "Debug.Write",
    "puts ",
    "pp ",
    "var_dump(",
    "breakpoint(",
    "import pdb",
    "pdb.set_trace",
    "logger.debug",
    "logging.debug",
    "log.debug",
    "log::debug!",
    "tracing::debug!",
    "debug!(",
    "sys.stderr.write",
    "set -x",
    "import sys; print(",
];
/// Imports that come and go with prints.
const PRINT_IMPORTS: &[&str] =
    &["\"fmt\"", "\"log\"", "\"os\"", "import \"fmt\"", "import sys", "import logging"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// The new text's weight less the old one's.
    pub shift: Weight,
    /// One bit for each token on the changed lines, to tell one place in a file from another.
    /// Empty where they are not known.
    pub site: u64,
    pub adds: bool,
    pub removes: bool,
    /// One bit for each unchanged line around the edit, to tell an undoing from a move.
    pub anchor: u64,
    pub imports_only: bool,
    /// The first change is to a line that sets a version.
    #[serde(default)]
    pub bumps_version: bool,
    /// The first change, masked.
    pub summary: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weight {
    pub tokens: u64,
    /// The same sum over whole lines, which also sees tokens change places.
    lines: u64,
}

impl Weight {
    pub fn of(text: &str) -> Self {
        Self::sum(&code(text), &mut 0)
    }

    /// For a change that the log does not show.
    pub fn unlike_any(seed: u64) -> Self {
        Self { tokens: hash::of(seed.to_le_bytes()), lines: 0 }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.wrapping_add(other.tokens),
            lines: self.lines.wrapping_add(other.lines),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.wrapping_sub(other.tokens),
            lines: self.lines.wrapping_sub(other.lines),
        }
    }

    /// Of a shift: equal for the same change, opposite for its undoing, zero for none.
    pub fn key(self) -> u64 {
        if self.tokens == 0 { self.lines } else { self.tokens }
    }

    fn sum(lines: &[&str], bits: &mut u64) -> Self {
        let mut weight = Self::default();
        let is_word = |b: &u8| b.is_ascii_alphanumeric() || *b == b'_' || *b >= 0x80;
        for line in lines.iter().map(|line| line.trim_ascii_start()) {
            weight.lines = weight.lines.wrapping_add(hash::of(line));
            for token in line.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)) {
                if !token[0].is_ascii_whitespace() {
                    let hash = hash::of(token);
                    weight.tokens = weight.tokens.wrapping_add(hash);
                    *bits |= 1 << (hash % 64);
                }
            }
        }
        weight
    }
}

impl Diff {
    pub fn between<'a>(hunks: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut diff = Self::default();
        for (old, new) in hunks {
            let [removed, added] = diff.add(old, new);
            if diff.summary.is_empty() {
                let [removed, added] = [(old, removed), (new, added)]
                    .map(|(text, line)| line.map(|line| crate::secrets::mask_part(text, line)));
                diff.summary = summary(removed.as_deref(), added.as_deref());
            }
        }
        diff
    }

    /// The same with no summary, whose masking costs more than all the rest.
    pub fn unquoted<'a>(hunks: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut diff = Self::default();
        for (old, new) in hunks {
            diff.add(old, new);
        }
        diff
    }

    /// False when only comments, blank lines or debug prints changed.
    pub fn changes_code(&self) -> bool {
        self.adds || self.removes
    }

    /// Whether the two may touch the same lines: one may have quoted only a part of them.
    pub fn may_share_site(&self, other: &Self) -> bool {
        [self.site, other.site].contains(&(self.site & other.site))
    }

    /// Returns the first line that the hunk removes, and the first that it adds.
    fn add<'a>(&mut self, old_text: &'a str, new_text: &'a str) -> [Option<&'a str>; 2] {
        let (mut old, mut new) = (code(old_text), code(new_text));
        if old == new && is_reworded_output(old_text, new_text) {
            (old, new) = (lines(old_text).collect(), lines(new_text).collect());
        }
        let same_start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let (old_rest, new_rest) = (&old[same_start..], &new[same_start..]);
        let same_end =
            old_rest.iter().rev().zip(new_rest.iter().rev()).take_while(|(a, b)| a == b).count();
        let (removed, after) = old_rest.split_at(old_rest.len() - same_end);
        let added = &new_rest[..new_rest.len() - same_end];
        let [gained, lost] = [added, removed].map(|lines| Weight::sum(lines, &mut self.site));
        self.shift = self.shift.plus(gained).minus(lost);
        for line in old[..same_start].last().into_iter().chain(after.first()) {
            self.anchor |= 1 << (hash::of(line.trim()) % 64);
        }
        let mut changed = removed.iter().chain(added);
        self.imports_only =
            (self.imports_only || !self.changes_code()) && changed.all(|l| is_import(l));
        let first = [removed, added].map(|lines| lines.first().copied());
        if let [Some(old), Some(_)] = first
            && !self.changes_code()
        {
            self.bumps_version = old.trim_start().trim_start_matches('"').starts_with("version");
        }
        self.adds |= !added.is_empty();
        self.removes |= !removed.is_empty();
        first
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty() && !is_comment(line.trim_start()))
}

fn code(text: &str) -> Vec<&str> {
    // Above zero inside a print that runs over several lines.
    let mut depth = 0;
    let is_code = |line: &&str| {
        let line = line.trim_start();
        if depth <= 0 && !is_print(line) {
            return !PRINT_IMPORTS.contains(&line);
        }
        let count = |c: u8| line.bytes().filter(|b| *b == c).count() as isize;
        depth = if line.ends_with(';') { 0 } else { depth.max(0) + count(b'(') - count(b')') };
        false
    };
    lines(text).filter(is_code).collect()
}

/// Changing what a program prints is a change to the program, unless the print is for debugging.
fn is_reworded_output(old: &str, new: &str) -> bool {
    let prints = |text| lines(text).filter(|line| is_print(line.trim_start())).count();
    let debug =
        |text: &str| ["debug", "DEBUG", "Debug", "dbg", "DBG"].iter().any(|w| text.contains(w));
    prints(old) > 0 && prints(old) == prints(new) && !debug(old) && !debug(new)
}

fn is_print(line: &str) -> bool {
    let first = line.as_bytes().first();
    PRINTS.iter().any(|start| start.as_bytes().first() == first && line.starts_with(start))
}

fn is_import(line: &str) -> bool {
    let line = line.trim_start();
    let go_path = line.starts_with('"') && line.ends_with('"') && !line.contains(' ');
    go_path
        || ["import ", "from ", "use ", "using ", "#include"].iter().any(|s| line.starts_with(s))
}

fn is_comment(line: &str) -> bool {
    let directive = ["go:", "@ts-", "eslint-", "nolint", "noqa", "type: ignore", "biome-ignore"];
    let starts = ["//", "# ", "/*", "* ", "*/", "-- ", "<!--"];
    (matches!(line, "#" | "*") || starts.iter().any(|start| line.starts_with(start)))
        && !directive.iter().any(|word| line.contains(word))
}

fn summary(removed: Option<&str>, added: Option<&str>) -> String {
    let quote = |line: &str| text::code(&text::excerpt(line, 70));
    match (removed, added) {
        (Some(old), Some(new)) => {
            // Two long lines are shown from shortly before they part.
            let [old, new] = [old, new].map(|line| text::excerpt(line, 400));
            let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
            let from = if same > 50 { old.floor_char_boundary(same - 25) } else { 0 };
            let part = |line: &str| {
                quote(&format!("{}{}", if from > 0 { "…" } else { "" }, &line[from..]))
            };
            format!("{} → {}", part(&old), part(&new))
        }
        (Some(old), None) => format!("removed {}", quote(old)),
        (None, Some(new)) => format!("added {}", quote(new)),
        (None, None) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undoing_cancels_whatever_its_context() {
        let there = Diff::between([("x = 1", "x = 2")]);
        let back = Diff::between([("a()\n  x = 2\nb()", "a()\n  x = 1\nb()")]);
        assert_eq!(there.shift.plus(back.shift).key(), 0);
        let whole = Weight::of("let x = 2; // why").minus(Weight::of("let x = 1; // why"));
        assert_eq!(whole.key(), there.shift.key());
        assert_ne!(Diff::between([("a - b", "b - a")]).shift.key(), 0);
        assert_eq!(there.summary, "`x = 1` → `x = 2`");
    }

    #[test]
    fn prints_and_comments_are_no_code() {
        let new = "// why\nlet n = 1;\neprintln!(\n    \"{}\",\n    n\n);";
        assert!(!Diff::between([("let n = 1;", new)]).changes_code());
        assert!(Diff::between([("print(total)", "print(round(total))")]).changes_code());
        assert!(Diff::between([("if a:\n  b()\nc()", "if a:\n  b()\n  c()")]).changes_code());
    }
}
