//! The changes that `derot learn` proposes, over all projects.

use derot_learn::Proposal;
use derot_text::paths;
use derot_text::text::{self, count};
use maud::{Markup, html};

use super::shell_word;
use crate::html::{Prose, Safe};

/// The first few are shown, and the rest of those listed are folded away.
const OPEN: usize = 5;
const LISTED: usize = 30;
const CITED: usize = 3;

/// One project's proposals, best first.
pub struct Proposed {
    pub folder: String,
    pub proposals: Vec<Proposal>,
}

pub fn render(projects: &[Proposed]) -> Markup {
    let ranked = projects.iter().flat_map(|project| {
        project.proposals.iter().enumerate().map(|(rank, it)| (rank, project.folder.as_str(), it))
    });
    // Each project's best comes before any project's second.
    let mut all: Vec<_> = ranked.collect();
    all.sort_by_key(|(rank, _, it)| (*rank, std::cmp::Reverse(it.sessions)));
    let listed = || (1..=LISTED).zip(&all);
    html! {
        h2 { "What to change" }
        @if all.is_empty() {
            p.soft { "Nothing to propose: no rule, failing check or error has come up in enough sessions of one project." }
        } @else {
            p.legend { span { "Nothing changes until you accept it. In a project, " code { "derot learn" } " lets you accept, edit or dismiss each." } }
        }
        @for (number, (_, folder, it)) in listed().take(OPEN) { (proposal(number, folder, it)) }
        @if all.len() > OPEN {
            details {
                summary { (all.len().min(LISTED) - OPEN) " more" }
                @for (number, (_, folder, it)) in listed().skip(OPEN) { (proposal(number, folder, it)) }
            }
        }
    }
}

fn proposal(number: usize, folder: &str, it: &Proposal) -> Markup {
    html! {
        article {
            h3 { span.mark.proposed { (number) } " " (Prose(&it.text)) }
            p.soft { (it.kind.name()) " · " (Safe(paths::file_name(folder))) " · " (Prose(&it.why)) }
            details.evidence {
                summary { "Evidence from " (count(it.sessions, "session")) }
                ul {
                    @for evidence in it.evidence.iter().take(CITED) {
                        li {
                            (Safe(&evidence.agent)) " " (Safe(&text::short_id(&evidence.session)))
                            @if let Some(line) = evidence.line { ", line " (line) } ": " (Prose(&evidence.text))
                        }
                    }
                }
            }
            @if it.command.is_some() {
                p { "→ " code { "cd " (Safe(&shell_word(folder))) " && derot learn --accept " (it.id) } }
            }
        }
    }
}
