//! How many of the names that an agent needs after a compaction a handoff holds. A name is needed if
//! it was in the log before, and one of the next calls uses it before any prompt or result shows it
//! again.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::MAX_CHARS;
use crate::derot::Derot;
use crate::eval::corpus::{self, Log};
use crate::eval::raw::text;
use crate::eval::rows;
use crate::eval::table::{self, Share};

const CALLS: usize = 15;
/// The compactions that handoffs were not tuned on. Their sessions' other compactions are left out.
const HELD_OUT: &str = "held-out-compactions.tsv";
/// A file's name, or any word.
const WORD: &str = r"(?-u)[\w.-]*\w\.(?:rs|go|py|[jt]sx?|mjs|mdx?|jsonl?|ya?ml|toml|sh|css|html|sql|txt|rb|java|kt|swift|c|h|cpp|vue|svelte)\b|\w+";
/// An identifier is told from a word of prose by its camel case or its underscore.
const IDENTIFIER: &str = "^[A-Za-z].*(?:[a-z][A-Z]|_[A-Za-z])|^[a-z][A-Z]";
/// The values of the hosts' own options.
const OPTIONS: [&str; 3] = ["files_with_matches", "in_progress", "require_escalated"];

enum Entry {
    /// With its time, which tells the copies of one compaction in different logs.
    Compaction(String),
    Summary(String),
    Call(String),
    Reply(String),
    /// A prompt, a result or anything else that the host put before the model.
    Shown(String),
}

#[derive(Default)]
struct Score {
    cuts: usize,
    handoff: Share,
    /// Only where the host's summary is readable.
    beside_summary: Share,
    summary: Share,
    longest: usize,
}

/// `sessions` is a folder of further logs of Claude Code and Codex.
pub fn run(derot: &Derot, corpus: &[Log], sessions: Option<&Path>) -> Result<bool> {
    let (word, identifier) = (Regex::new(WORD)?, Regex::new(IDENTIFIER)?);
    let names = |text: &str| -> BTreeSet<String> {
        let is_name = |word: &&str| {
            word.contains('.')
                || (word.len() >= 6 && identifier.is_match(word) && !OPTIONS.contains(word))
        };
        word.find_iter(text).map(|it| it.as_str()).filter(is_name).map(str::to_owned).collect()
    };
    let mut logs = sessions.map(corpus::logs_in).transpose()?.unwrap_or_default();
    let corpus = corpus.iter().filter(|log| matches!(log.agent, "claude" | "codex"));
    logs.extend(corpus.map(|log| (log.name.clone(), log.path.clone())));
    let held_out = rows::<2>(HELD_OUT)?;
    let (mut tuned, mut held, mut times) = (Score::default(), Score::default(), HashSet::new());
    let has_compaction = Regex::new(r#""compact_boundary"|"compacted""#)?;
    for (name, path) in logs {
        let log = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        if !has_compaction.is_match(&log) {
            continue;
        }
        let entries = entries(&log);
        for (index, (line, entry)) in entries.iter().enumerate() {
            let (before, after) = (&entries[..index], &entries[index + 1..]);
            let is_new = matches!(entry, Entry::Compaction(time) if times.insert(time.clone()));
            let Some(needed) = is_new.then(|| needed(before, after, &names)).flatten() else {
                continue;
            };
            let score = match held_out.contains(&[name.clone(), line.to_string()]) {
                true => &mut held,
                false if held_out.iter().any(|[session, _]| *session == name) => continue,
                false => &mut tuned,
            };
            let cut = derot.scratch().join("cut.jsonl");
            fs::write(&cut, log.split_inclusive('\n').take(line - 1).collect::<String>())?;
            let note = derot.stdout(&["handoff", "--stdout"], &cut)?;
            let summary = after.first().and_then(|(_, entry)| match entry {
                Entry::Summary(summary) => Some(names(summary)),
                _ => None,
            });
            score.add(&needed, &names(&note), summary);
            score.longest = score.longest.max(note.chars().count());
        }
    }
    let row =
        |name: &str, cell: fn(&Score) -> String| vec![name.to_owned(), cell(&tuned), cell(&held)];
    let rows = [
        row("Compactions", |score| score.cuts.to_string()),
        row("In the handoff", |score| score.handoff.to_string()),
        row("In the handoff, where the host's summary is readable", |it| {
            it.beside_summary.to_string()
        }),
        row("In the host's summary", |score| score.summary.to_string()),
        row("Longest handoff, in characters", |score| score.longest.to_string()),
    ];
    table::print(
        &format!("Names that the next {CALLS} calls need"),
        &["", "Tuned on", "Held out"],
        &rows,
    );
    Ok(tuned.longest.max(held.longest) <= MAX_CHARS)
}

impl Score {
    fn add(
        &mut self,
        needed: &BTreeSet<String>,
        note: &BTreeSet<String>,
        summary: Option<BTreeSet<String>>,
    ) {
        self.cuts += 1;
        for name in needed {
            self.handoff.count(note.contains(name));
            if let Some(summary) = &summary {
                self.beside_summary.count(note.contains(name));
                self.summary.count(summary.contains(name));
            }
        }
    }
}

/// `None` if no call came before the compaction, or too few follow it.
fn needed(
    before: &[(usize, Entry)],
    after: &[(usize, Entry)],
    names: &impl Fn(&str) -> BTreeSet<String>,
) -> Option<BTreeSet<String>> {
    before.iter().find(|(_, entry)| matches!(entry, Entry::Call(_)))?;
    let known = before.iter().flat_map(|(_, entry)| match entry {
        Entry::Compaction(_) => BTreeSet::new(),
        Entry::Summary(text) | Entry::Call(text) | Entry::Reply(text) | Entry::Shown(text) => {
            names(text)
        }
    });
    let mut unseen: BTreeSet<String> = known.collect();
    let (mut needed, mut calls) = (BTreeSet::new(), 0);
    for (_, entry) in after {
        match entry {
            Entry::Shown(text) => unseen = &unseen - &names(text),
            Entry::Call(text) => {
                needed.extend(&names(text) & &unseen);
                calls += 1;
            }
            _ => {}
        }
        if calls == CALLS {
            return Some(needed);
        }
    }
    None
}

/// The records of either agent, each with its line.
fn entries(log: &str) -> Vec<(usize, Entry)> {
    let mut entries = Vec::new();
    for (line, record) in (1..).zip(log.lines()) {
        let record: Value = serde_json::from_str(record).unwrap_or_default();
        let (content, payload) = (&record["message"]["content"], &record["payload"]);
        let mut add = |entry| entries.push((line, entry));
        let said = |role: &Value, words| {
            if role == "assistant" { Entry::Reply(words) } else { Entry::Shown(words) }
        };
        if record["isSidechain"] == true {
            continue;
        } else if record["subtype"] == "compact_boundary" || record["type"] == "compacted" {
            add(Entry::Compaction(text(&record["timestamp"])));
        } else if record["isCompactSummary"] == true {
            add(Entry::Summary(text(content)));
        } else if record["type"] == "user" || record["type"] == "assistant" {
            add(said(&record["type"], text(content)));
            for block in content.as_array().into_iter().flatten() {
                let is_call = block["type"] == "tool_use";
                add(if is_call {
                    Entry::Call(strings(&block["input"]))
                } else {
                    Entry::Shown(text(&block["content"]))
                });
            }
        } else if record["type"] == "response_item" && payload["name"].is_string() {
            let arguments = serde_json::from_str(&text(&payload["arguments"])).unwrap_or_default();
            add(Entry::Call(strings(&arguments) + &text(&payload["input"])));
        } else if record["type"] == "response_item" {
            add(said(&payload["role"], text(&payload["content"]) + &text(&payload["output"])));
        }
    }
    entries
}

/// The text in a call's arguments, without their keys.
fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_new_or_shown_again_is_not_needed() {
        let names = |text: &str| text.split(' ').map(str::to_owned).collect();
        let before = [(1, Entry::Call("kept shown".into()))];
        let mut after = vec![(3, Entry::Summary("kept".into())), (4, Entry::Shown("shown".into()))];
        after.extend((0..CALLS).map(|_| (5, Entry::Call("kept shown new".into()))));
        assert_eq!(needed(&before, &after, &names), Some(["kept".to_owned()].into()));
        assert_eq!(needed(&before, &after[..CALLS], &names), None);
    }
}
