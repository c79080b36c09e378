//! What a plan must state before anyone builds on it.

use derot_text::words::{self, Words};

/// What one phase may pass to the next.
pub const MAX_CHARS: usize = 8_000;

const EVIDENCE: &str = "evidence";
/// Each heading, and the words that a heading may have instead.
const PARTS: [(&str, &str); 6] = [
    ("In scope", "in scope|scope in"),
    ("Out of scope", "out of scope|scope out|non goals|not in scope"),
    ("Behaviour", "behaviour|behavior"),
    ("Error cases", "error*|failure*"),
    ("Open questions", "questions"),
    ("Evidence", EVIDENCE),
];

/// The headings that are absent or have nothing under them.
pub fn lacks(plan: &str) -> Vec<&'static str> {
    let absent = PARTS.iter().filter(|(_, words)| under(plan, words).is_empty());
    absent.map(|(heading, _)| *heading).collect()
}

pub fn questions(plan: &str) -> Vec<&str> {
    let is_none = |item: &&str| Words::new(item).starts("none|no open|nothing");
    under(plan, "questions").into_iter().filter(|item| !is_none(item)).collect()
}

/// The pieces of evidence that it promises.
pub fn promises(plan: &str) -> Vec<&str> {
    under(plan, EVIDENCE)
}

/// The items under such a heading, those of its subheadings included.
fn under<'a>(plan: &'a str, words: &str) -> Vec<&'a str> {
    let (mut items, mut open) = (Vec::new(), None);
    for section in derot_notes::sections(plan) {
        // A plan's title repeats the task, and may hold any of the words.
        let is_title = section.level == 1 && section.title.to_lowercase().starts_with("plan");
        open = open.filter(|level| section.level > *level);
        if !is_title && Words::new(&section.title).has(words) {
            open = open.or(Some(section.level));
        }
        if open.is_some() {
            items.extend(section.items.into_iter().map(words::unbulleted));
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_or_absent_part_is_named() {
        let plan = "# Plan: error evidence\n## Scope\n### In scope\n- a\n### Out of scope\n\
            ## Behavior and errors\nb\n## Evidence to collect\n### Tests\n- `test_a`\n";
        assert_eq!(lacks(plan), ["Out of scope", "Open questions"]);
        assert_eq!(promises(plan), ["`test_a`"]);
    }
}
