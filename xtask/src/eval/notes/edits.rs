//! Whether `note` keeps every other byte, judged by comparing files.

use std::fs;

use anyhow::Result;

use crate::derot::Derot;

const FIRST: &str = "planted first";
const SECOND: &str = "planted second";

/// Each edit's name, and whether it changed only its own entry.
pub fn all(derot: &Derot, text: &str) -> Result<Vec<(String, bool)>> {
    let project = tempfile::tempdir_in(derot.scratch())?;
    let note = |file: &str, old: &str, args: &[&str]| -> Result<(String, String)> {
        let path = project.path().join(file);
        fs::write(&path, old)?;
        let output = derot.command().current_dir(project.path()).arg("note").args(args).output()?;
        Ok((fs::read_to_string(path)?, String::from_utf8(output.stderr)?))
    };
    let mut results = Vec::new();
    for (file, kind) in [("STATE.md", "decision"), ("STATE.md", "finding"), ("progress.md", "done")]
    {
        let (new, _) = note(file, text, &[kind, FIRST])?;
        let (removed, added) = difference(text, &new);
        let has_its_ends = !text.contains("\r\n") || !new.replace("\r\n", "").contains('\n');
        results.push((
            format!("adding `{kind}`"),
            removed.is_empty() && added.contains(FIRST) && has_its_ends,
        ));
    }
    let (with_step, _) = note("STATE.md", text, &["next", FIRST])?;
    let (new, _) = note("STATE.md", &with_step, &["next", SECOND, "--supersedes", FIRST])?;
    let is_exact = new != with_step && new == with_step.replace(FIRST, SECOND);
    results.push(("replacing an added step".to_owned(), is_exact));

    // A name that matches nothing gets a list of the note's own entries.
    let (_, hints) = note("STATE.md", text, &["next", SECOND, "--supersedes", FIRST])?;
    if let Some(own) = hints.lines().find_map(|line| line.strip_prefix("hint: there is: ")) {
        let own = own
            .strip_suffix('…')
            .and_then(|cut| cut.rsplit_once(' '))
            .map_or(own, |(words, _)| words);
        let (new, _) = note("STATE.md", text, &["next", SECOND, "--supersedes", own])?;
        let (removed, added) = difference(text, &new);
        let is_one = !removed.lines().skip(1).any(|line| {
            line.starts_with(['#', '-', '*', '+']) || line.starts_with(|c: char| c.is_ascii_digit())
        });
        results.push(("replacing its own step".to_owned(), is_one && added.contains(&SECOND[1..])));
    }
    Ok(results)
}

/// What lies between the common start and the common end, in each.
fn difference<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let start: usize =
        old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
    let (old, new) = (&old[start..], &new[start..]);
    let ends = old.chars().rev().zip(new.chars().rev());
    let end: usize = ends.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
    (&old[..old.len() - end], &new[..new.len() - end])
}
