//! The section "What is done": commits and files by branch, including subagents', checked against
//! git.

use std::collections::BTreeMap;

use derot_session::ledger::Committed;
use derot_session::ledger::files::{Edited, State};
use derot_shell::checks::Commit;
use derot_text::page::{self, Item, Need};
use derot_text::paths::{self, Nature};
use derot_text::text;

use super::Sources;

/// Past this many characters of paths, files are grouped by folder.
const FULL_PATHS: usize = 350;
const LINE: usize = 900;
const RECENT_COMMITS: usize = 4;

pub fn done(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let files = edited(sources);
    let mut commits: Vec<&Committed> = ledger.commits.iter().collect();
    for theirs in sources.subagents.iter().flat_map(|subagent| subagent.commits.iter()) {
        commits.extend(commits.iter().all(|ours| ours.commit != theirs.commit).then_some(theirs));
    }
    commits.retain(|made| !made.reset);
    commits.sort_by_key(|commit| commit.place.time);

    // A checkout may lie in a temporary folder too. Its files are known by their commit, or by the
    // commands that run there.
    let is_filler = |path: &str, file: &Edited| {
        let folder = &ledger.trail.folder;
        let is_in_use = paths::is_temporary(folder) && paths::below(folder, path).is_some();
        paths::is_temporary(path) && file.branch.is_none() && !is_in_use
    };
    let (scratch, files): (Vec<_>, Vec<_>) = files
        .iter()
        .filter(|(path, file)| file.state != State::Restored && !is_filler(path, file))
        .partition(|(path, _)| paths::nature(path) == Nature::Scratch);
    let grouped = files.iter().map(|(path, _)| path.len()).sum::<usize>() > FULL_PATHS;
    let mut branches: Vec<Option<&String>> = ledger.about.branches.iter().map(Some).collect();
    let used = files.iter().map(|(_, f)| &f.branch).chain(commits.iter().map(|c| &c.commit.branch));
    for branch in used.map(Option::as_ref) {
        if !branches.contains(&branch) {
            branches.insert(0, branch);
        }
    }

    let mut items = Vec::new();
    for branch in branches {
        let on = branch.map(|name| format!(" on {}", text::code(name))).unwrap_or_default();
        let is_here = |file: &Edited| {
            file.branch.as_ref() == branch || branch.is_some_and(|b| file.earlier.contains(b))
        };
        let here: Vec<_> = files.iter().filter(|(_, file)| is_here(file)).copied().collect();
        items.extend(file_items(&format!("Edited{on}"), &here, grouped, Need::Vital));
        let made = commits.iter().enumerate().filter(|(_, c)| c.commit.branch.as_ref() == branch);
        let (recent, older): (Vec<_>, Vec<_>) =
            made.partition(|(index, _)| commits.len() - index <= RECENT_COMMITS);
        for (made, need) in [(older, Need::Low), (recent, Need::High)] {
            let names: Vec<_> =
                made.iter().map(|(_, made)| commit(&made.commit, sources)).collect();
            items.extend(page::list(&format!("Committed{on}: "), &names, LINE / 2, need));
        }
    }
    if ledger.commits.dropped() > 0 {
        let earlier = text::count(ledger.commits.dropped(), "earlier commit");
        items.push(Item::new(Need::High, format!("{earlier}: see `git log`.")));
    }
    items.extend(file_items("Scratch files", &scratch, grouped, Need::High));
    items.extend(page::list("Pull requests: ", &ledger.about.pull_requests, LINE, Need::High));
    if let Some((call, place)) = &ledger.about.merged {
        items.push(Item::new(
            Need::High,
            format!("The latest merge command ({}; the pull request shows whether it went through): {call}", super::at(place)),
        ));
    }
    items
}

/// The session's edits and its subagents', by the parent's name for each file.
pub fn edited<'a>(sources: &Sources<'a>) -> BTreeMap<String, &'a Edited> {
    let mut files: BTreeMap<String, &Edited> = BTreeMap::new();
    for ledger in std::iter::once(sources.ledger).chain(sources.subagents) {
        for (path, file) in &ledger.files.edited {
            let path = sources.ledger.about.locate(&ledger.about.project, path);
            let known = files.entry(path).or_insert(file);
            if file.place.time > known.place.time {
                *known = file;
            }
        }
    }
    files
}

pub fn commit(commit: &Commit, sources: &Sources<'_>) -> String {
    let lost = commit.hash.as_ref().is_some_and(|hash| sources.lost_commits.contains(hash));
    let subject = (!commit.subject.is_empty()).then(|| super::quote(&commit.subject));
    let note = lost.then(|| "(git now has it on no branch)".to_owned());
    let parts: Vec<String> = [commit.hash.clone(), subject, note].into_iter().flatten().collect();
    if parts.is_empty() {
        "a commit that the log does not name".to_owned()
    } else {
        parts.join(" ")
    }
}

fn file_items(lead: &str, files: &[(&String, &&Edited)], grouped: bool, need: Need) -> Vec<Item> {
    let (outside, inside): (Vec<_>, Vec<_>) =
        files.iter().partition(|(p, _)| paths::is_absolute(p));
    let root = shared_folder(outside.iter().map(|(path, _)| path.as_str()));
    let mut items = Vec::new();
    for (root, files) in [("", inside), (root, outside)] {
        let mut by_folder: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (path, file) in files {
            let path = &path[root.len()..];
            let (folder, name) =
                path.split_at(path.rfind('/').filter(|_| grouped).map_or(0, |i| i + 1));
            let note = if file.state == State::Deleted { " (deleted)" } else { "" };
            by_folder.entry(folder).or_default().push(format!("{name}{note}"));
        }
        let lead = match root {
            "" => format!("{lead}: "),
            root => format!("{lead}, under {}: ", text::code(root)),
        };
        let mut lines: Vec<Item> = Vec::new();
        for (folder, names) in by_folder {
            for mut part in page::list("", &names, LINE, need) {
                if !folder.is_empty() {
                    let (open, close) = if part.weight > 1 { ("{", "}") } else { ("", "") };
                    part.text = format!("{folder}{open}{}{close}", part.text);
                }
                match lines.last_mut().filter(|line| line.text.len() + part.text.len() < LINE) {
                    Some(line) => {
                        line.text.extend([", ", &part.text]);
                        line.weight += part.weight;
                    }
                    None => lines.push(Item { text: format!("{lead}{}", part.text), ..part }),
                }
            }
        }
        items.extend(lines);
    }
    items
}

/// The longest folder, with its last slash, that holds all of two or more paths.
fn shared_folder<'a>(mut paths: impl ExactSizeIterator<Item = &'a str> + Clone) -> &'a str {
    let Some(first) = paths.next().filter(|_| paths.len() > 0) else { return "" };
    let folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    folders.filter(|f| f.len() > 1).find(|f| paths.clone().all(|p| p.starts_with(f))).unwrap_or("")
}
