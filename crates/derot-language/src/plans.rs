//! The steps of a plan, and the work that a host's summary calls pending.

use derot_text::words::Words;
use derot_text::{markdown, paths, text};
use serde::{Deserialize, Serialize};

use super::abridge::list_item;
use super::names;

const MAX_STEPS: usize = 12;
const MAX_BYTES: usize = 40_000;
const DETAIL_CHARS: usize = 600;
const PENDING_CHARS: usize = 1_500;
/// The chapters of a plan that hold no steps.
const BACKGROUND: &str = "context|background|summary|overview|problem|goal|root cause|verif*|\
    test plan|testing|risks|assumptions|notes|out of scope|files|decisions";
const REFERENCES: &str = "to reuse|reused|reference*|existing code|existing patterns|key patterns";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub title: String,
    /// The start of the prose under it, with its lines kept.
    pub detail: String,
    /// The names of the files that it mentions.
    pub files: Vec<String>,
}

/// Plans give their steps as numbered headings, as a numbered list, as subheadings or as bullets.
/// The first of these forms that yields two steps is taken.
pub fn steps(plan: &str) -> Vec<PlanStep> {
    let plan = text::keep(plan, MAX_BYTES);
    let lines: Vec<&str> = markdown::lines(&plan)
        .filter(|(_, line, is_code)| !is_code && !line.trim().is_empty())
        .map(|(_, line, _)| line.trim_end())
        .collect();
    let forms: [fn(&str) -> bool; 4] = [
        |line| level(line) > 1 && is_numbered(line.trim_start_matches(['#', '*', ' '])),
        |line| list_item(line).is_some() && is_numbered(line),
        |line| level(line) == 3,
        |line| list_item(line).is_some(),
    ];
    let mut found = forms.into_iter().map(|starts| steps_where(&lines, starts));
    found.find(|steps| steps.len() > 1).unwrap_or_default()
}

/// What stands under a summary's headings for pending work and next steps.
pub fn pending(summary: &str) -> Option<String> {
    let (mut found, mut is_inside) = (String::new(), false);
    for line in summary.lines() {
        let bare = line.trim_start_matches(['#', '*', '<', '/', ' ']);
        let (title, rest) = list_item(bare).unwrap_or(bare).split_once(':').unwrap_or((bare, ""));
        let is_chapter = !line.starts_with([' ', '-'])
            && title.len() < 50
            && (line.starts_with(['#', '<']) || line.trim_end_matches(['*', ' ']).ends_with(':'));
        let is_pending = || {
            Words::new(title)
                .has("pending|next step*|remaining|what remains|left to do|outstanding")
        };
        if is_chapter || (!line.starts_with([' ', '-']) && title.len() < 30 && is_pending()) {
            is_inside = is_pending() && !line.starts_with("</");
            found.extend([rest.trim_matches(['*', ' ']), "\n"].into_iter().filter(|_| is_inside));
        } else if line.starts_with("If you need specific") || line.starts_with("Please continue") {
            break;
        } else if is_inside {
            found.extend([line.trim(), "\n"]);
        }
    }
    let says_none = Words::new(&found).starts("none|no pending|no explicit*|nothing");
    Some(text::keep(&found, PENDING_CHARS)).filter(|found| !found.is_empty() && !says_none)
}

fn steps_where(lines: &[&str], starts: fn(&str) -> bool) -> Vec<PlanStep> {
    let (mut steps, mut is_background) = (Vec::new(), false);
    for (at, line) in lines.iter().enumerate() {
        if level(line) == 2 {
            let title = Words::new(line);
            is_background = !starts(line) && (title.starts(BACKGROUND) || title.has(REFERENCES));
        }
        if is_background || !starts(line) || steps.len() == MAX_STEPS {
            continue;
        }
        let is_below = |next: &&&str| match level(line) {
            0 => next.starts_with([' ', '\t']),
            own => !starts(next) && !(1..=own).contains(&level(next)),
        };
        let body: Vec<&str> = lines[at + 1..].iter().take_while(is_below).copied().collect();
        let named = [line].into_iter().chain(&body).flat_map(|line| names::paths_in(line));
        let named = named.filter(|path| names::is_file(path)).take(6);
        steps.push(PlanStep {
            title: text::excerpt(&line.trim_start_matches(['#', '-', ' ']).replace("**", ""), 200),
            detail: text::shorten(&body.join("\n"), DETAIL_CHARS),
            files: named.map(|path| text::shorten(paths::file_name(path), 100)).collect(),
        });
    }
    steps
}

/// A heading's depth, and 0 for any other line.
fn level(line: &str) -> usize {
    line.len() - line.trim_start_matches('#').len()
}

fn is_numbered(title: &str) -> bool {
    let leads = ["Step ", "Phase ", "Task ", "Part ", "Change ", "Fix ", "Stage "];
    let rest = leads.iter().find_map(|lead| title.strip_prefix(lead));
    rest.unwrap_or(title).starts_with(|c: char| c.is_ascii_digit())
}
