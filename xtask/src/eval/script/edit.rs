//! One change to a file, and the ways in which agents make it.

#[derive(Clone)]
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
    pub way: Way,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    /// Claude's `Edit`, or Codex's `apply_patch`.
    Replace,
    /// The same, with the line above for context.
    ReplaceInContext,
    /// Claude's `MultiEdit`, or `apply_patch` run in Codex's shell.
    Batch,
    /// Claude's `Write`, or a patch that adds the file anew.
    Rewrite,
    Sed,
    BsdSed,
    Cat,
    Python,
}

/// The lines that differ, and the one above them.
pub struct Hunk<'a> {
    /// The number of the line above.
    pub line: usize,
    pub above: &'a str,
    pub removed: Vec<&'a str>,
    pub added: Vec<&'a str>,
}

impl Way {
    /// Weighted towards the agents' own tools, as real sessions are.
    pub const USUAL: [Self; 12] = {
        use Way::*;
        let context = ReplaceInContext;
        [Replace, Replace, Replace, context, context, Batch, Rewrite, Sed, BsdSed, Cat, Cat, Python]
    };
}

impl Edit {
    /// No file's first line is ever changed, so there is always a line above.
    pub fn hunk(&self) -> Hunk<'_> {
        let (mut removed, mut added): (Vec<_>, Vec<_>) =
            (self.before.lines().collect(), self.after.lines().collect());
        let line = removed.iter().zip(&added).take_while(|(old, new)| old == new).count();
        let above = removed.drain(..line).next_back().unwrap_or_default();
        added.drain(..line);
        while !removed.is_empty() && removed.last() == added.last() {
            removed.pop();
            added.pop();
        }
        Hunk { line, above, removed, added }
    }

    /// The text to find, and the text to put there.
    pub fn strings(&self) -> (String, String) {
        let hunk = self.hunk();
        let bare = self.way != Way::ReplaceInContext && hunk.removed.len() == hunk.added.len();
        let above = [hunk.above];
        let join =
            |lines: &[&str]| [if bare { &[][..] } else { &above }, lines].concat().join("\n");
        (join(&hunk.removed), join(&hunk.added))
    }

    /// The command that makes the change, if its way is through the shell.
    pub fn command(&self) -> Option<String> {
        let path = &self.path;
        match self.way {
            Way::Sed => Some(format!("sed -i '{}' {path}", self.hunk().sed())),
            Way::BsdSed => Some(format!("sed -i '' '{}' {path}", self.hunk().sed())),
            Way::Cat => Some(format!("cat > {path} <<'EOF'\n{}EOF", self.after)),
            Way::Python => {
                let (old, new) = self.strings();
                Some(format!(
                    "python3 - <<'PY'\nfrom pathlib import Path\np = Path({path:?})\n\
                     p.write_text(p.read_text().replace({old:?}, {new:?}))\nPY"
                ))
            }
            _ => None,
        }
    }
}

impl Hunk<'_> {
    /// As in a unified diff.
    pub fn lines(&self) -> Vec<String> {
        let removed = self.removed.iter().map(|line| format!("-{line}"));
        let added = self.added.iter().map(|line| format!("+{line}"));
        [format!(" {}", self.above)].into_iter().chain(removed).chain(added).collect()
    }

    fn sed(&self) -> String {
        let escape = |line: &str, special: &str| -> String {
            let escaped = |c| special.contains(c).then_some('\\').into_iter().chain([c]);
            line.trim().chars().flat_map(escaped).collect()
        };
        let pattern = |line| escape(line, r"\/.*[]^$");
        match (&self.removed[..], &self.added[..]) {
            ([old], [new]) => format!("s/{}/{}/", pattern(old), escape(new, r"\/&")),
            ([old], []) => format!("/{}/d", pattern(old)),
            ([], added) => format!("{}a\\\n{}", self.line, added.join("\\\n")),
            (removed, []) => format!("{},{}d", self.line + 1, self.line + removed.len()),
            (removed, added) => {
                format!(
                    "{},{}c\\\n{}",
                    self.line + 1,
                    self.line + removed.len(),
                    added.join("\\\n")
                )
            }
        }
    }
}
