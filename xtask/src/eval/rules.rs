//! `pin --suggest` on real prompts, which are written as one session, a prompt and a reply each.
//! The model was fitted to them, so this only checks the command. `train` measures the model.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::table::{self, Share};
use crate::derot::Derot;
use crate::rule_labels::{self, Prompt, overlap};

const FOUND_AT_LEAST: usize = 75;
/// Higher than for all prompts, since two in five of these were picked for a word such as "never".
const FLAGGED_AT_MOST: usize = 15;

#[derive(Deserialize)]
struct Suggestions {
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    text: String,
    line: usize,
}

pub fn run(derot: &Derot, corpus: &Path) -> Result<bool> {
    let prompts = rule_labels::read(corpus)?;
    let path = derot.scratch().join("prompts.jsonl");
    fs::write(&path, log(&prompts))?;
    let Suggestions { candidates } =
        serde_json::from_str(&derot.stdout(&["pin", "--suggest", "--json"], &path)?)?;

    let [mut found, mut flagged, mut wrongly, mut unsure] = [Share::default(); 4];
    let mut missed = Vec::new();
    for (index, prompt) in prompts.iter().enumerate() {
        let own = || candidates.iter().filter(|candidate| candidate.line == 2 * index + 1);
        let is_flagged = own().next().is_some();
        flagged.count(is_flagged);
        match prompt.label.as_str() {
            "rule" => {
                let span = prompt.span.as_deref().unwrap_or(&prompt.text);
                let hit = own().any(|candidate| overlap(&candidate.text, span));
                found.count(hit);
                missed.extend((!hit).then(|| prompt.id.clone()));
            }
            "none" => wrongly.count(is_flagged),
            _ => unsure.count(is_flagged),
        }
    }
    ensure!(found.whole > 0, "prompts.jsonl labels no prompt `rule`");
    let row = |name: &str, share: Share, target| vec![name.to_owned(), share.to_string(), target];
    let rows = [
        row("Rules found", found, format!("at least {FOUND_AT_LEAST}%")),
        row("Prompts flagged", flagged, format!("at most {FLAGGED_AT_MOST}%")),
        row("Flagged, of those labelled `none`", wrongly, String::new()),
        row("Flagged, of those labelled `unsure`", unsure, String::new()),
    ];
    table::print("Suggested rules", &["Measure", "Result", "Target"], &rows);
    table::list("Rules missed", &missed);
    Ok(found.reaches(FOUND_AT_LEAST) && flagged.part * 100 <= flagged.whole * FLAGGED_AT_MOST)
}

/// In Claude Code's format.
fn log(prompts: &[Prompt]) -> String {
    let messages = prompts.iter().flat_map(|prompt| {
        let done = json!([{"type": "text", "text": "Done."}]);
        [("user", json!(prompt.text)), ("assistant", done)]
    });
    let record = |(n, (role, content)): (usize, _)| {
        let record = json!({
            "type": role,
            "sessionId": "prompts",
            "uuid": format!("u{n}"),
            "parentUuid": n.checked_sub(1).map(|before| format!("u{before}")),
            "message": {"id": format!("m{n}"), "role": role, "content": content},
        });
        format!("{record}\n")
    };
    messages.enumerate().map(record).collect()
}
