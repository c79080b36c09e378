//! What the output of `git commit` and `git push` shows.

use derot_text::text;

use super::Commit;

/// Each `[main 1a2b3c4] subject` line, with its index.
pub(super) fn announced(lines: &[&str]) -> Vec<(usize, Commit)> {
    let commits = lines.iter().enumerate().filter_map(|(index, line)| {
        let (label, subject) = line.strip_prefix('[')?.split_once("] ")?;
        let (branch, hash) = label.rsplit_once(' ')?;
        let branch = branch.trim_end_matches(" (root-commit)");
        let is_detached = branch == "detached HEAD";
        let is_hash = (7..=64).contains(&hash.len()) && hash.bytes().all(|b| b.is_ascii_hexdigit());
        (is_hash && (is_detached || !branch.contains(' '))).then(|| {
            let branch = (!is_detached).then(|| text::excerpt(branch, 200));
            (
                index,
                Commit {
                    hash: Some(hash.to_owned()),
                    branch,
                    subject: text::excerpt(subject, 200),
                },
            )
        })
    });
    commits.take(crate::shell::MAX_STEPS).collect()
}

/// A commit that printed nothing, with its hash if a `git log --oneline` after it shows one.
pub(super) fn quiet(subject: Option<&str>, lines: &[&str]) -> Commit {
    let hash = lines.iter().find_map(|line| {
        let (hash, rest) = line.split_once(' ')?;
        let is_hash = (7..=64).contains(&hash.len()) && hash.bytes().all(|b| b.is_ascii_hexdigit());
        (is_hash && rest.ends_with(subject?)).then(|| hash.to_owned())
    });
    Commit { hash, branch: None, subject: text::excerpt(subject.unwrap_or_default(), 200) }
}

pub(super) fn had_nothing(lines: &[&str]) -> bool {
    let signs = [
        "nothing to commit",
        "nothing added to commit",
        "no changes added to commit",
        "ok (nothing to commit)",
    ];
    lines.iter().any(|line| signs.iter().any(|sign| line.starts_with(sign)))
}

/// The push reached the remote, so any hook let it through.
pub(super) fn reached_remote(lines: &[&str]) -> bool {
    lines.iter().any(|line| line.strip_prefix("To ").is_some_and(|url| !url.contains(' ')))
}

/// Git says that a push failed, and shows no branch that it updated.
pub(super) fn refused_push(lines: &[&str]) -> bool {
    let refusals = [
        "error: failed to push",
        "fatal: Could not read from remote",
        "fatal: unable to access",
        "fatal: Authentication failed",
        "fatal: The current branch",
        "fatal: No configured push",
    ];
    let updates = |line: &&str| line.contains(" -> ") && !line.trim_start().starts_with('!');
    lines.iter().any(|line| refusals.iter().any(|start| line.starts_with(start)))
        && !lines.iter().any(updates)
}
