//! Where HEAD has been, from git's reflog. It tells the branch and commit of a time that is past.

use derot_text::time::Millis;

use crate::git::Git;

/// Newest first.
pub struct Moves(Vec<Move>);

struct Move {
    /// Git keeps whole seconds.
    second: i64,
    commit: String,
    /// The branch that a checkout left.
    left: Option<String>,
}

impl Moves {
    pub fn of(git: &Git<'_>) -> Self {
        let log = ["log", "--no-show-signature", "--walk-reflogs", "-500", "--date=unix"];
        let lines = git.line(&[&log[..], &["--format=%gd %h %gs", "HEAD", "--"]].concat());
        Self::read(&lines.unwrap_or_default())
    }

    /// A move within the same second counts as later, so that no change goes unmentioned.
    pub fn commit_at(&self, time: Millis) -> Option<String> {
        Some(self.0.iter().find(|it| it.second < time / 1_000)?.commit.clone())
    }

    /// `None` if no other branch has been checked out since.
    pub fn branch_at(&self, time: Millis) -> Option<String> {
        let later = self.0.iter().take_while(|it| it.second >= time / 1_000);
        later.filter_map(|it| it.left.clone()).last()
    }

    fn read(lines: &str) -> Self {
        let read = |line: &str| {
            let (second, rest) = line.strip_prefix("HEAD@{")?.split_once("} ")?;
            let (commit, what) = rest.split_once(' ').unwrap_or((rest, ""));
            let left =
                what.strip_prefix("checkout: moving from ").and_then(|it| it.split(' ').next());
            let (commit, left) = (commit.to_owned(), left.map(str::to_owned));
            Some(Move { second: second.parse().ok()?, commit, left })
        };
        Self(lines.lines().filter_map(read).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_branch_and_commit_of_a_time() {
        let moves = Moves::read(
            "HEAD@{40} ccc checkout: moving from tax to main\nHEAD@{30} bbb commit: Add the tax\n\
             HEAD@{20} aaa checkout: moving from cart to tax\nHEAD@{10} aaa commit (initial): Start",
        );
        let at =
            |time| [moves.branch_at(time), moves.commit_at(time)].map(Option::unwrap_or_default);
        assert_eq!(at(5_000), ["cart", ""]);
        assert_eq!(at(30_500), ["tax", "aaa"]);
        assert_eq!(at(35_000), ["tax", "bbb"]);
        assert_eq!(at(50_000), ["", "ccc"]);
    }
}
