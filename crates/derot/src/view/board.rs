//! Tasks by status, and within that by track.

use derot_app::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use derot_run::records::AgentHealth;
use derot_run::task_list::board::Card;
use derot_run::tasks::Status;
use derot_session::ledger::context::Size;
use derot_text::text::{self, count, tokens};

const MAX_ID_COLUMN: usize = 24;

pub fn render(page: &mut Page, cards: &[&Card]) {
    let column = cards.iter().map(|card| card.id.len()).max().unwrap_or(0).min(MAX_ID_COLUMN) + 4;
    // Tasks with no track come first, and then the tracks in the order of their first tasks.
    let first_of = |track: &String| cards.iter().position(|it| it.track.as_ref() == Some(track));
    let mut sorted = cards.to_vec();
    sorted.sort_by_cached_key(|card| (card.status, card.track.as_ref().and_then(first_of)));
    let groups = sorted.chunk_by(|a, b| a.status == b.status && a.track == b.track);
    for (index, group) in groups.enumerate() {
        if index > 0 {
            page.blank();
        }
        let Card { status, track, .. } = group[0];
        let style = match status {
            Status::Doing => YELLOW,
            Status::Blocked => RED,
            Status::Todo => BOLD,
            Status::Done => GREEN,
        };
        let track = track.as_ref().map(|track| format!(": {}", text::excerpt(track, 60)));
        page.line(style, &format!("{}{}", status.name(), track.unwrap_or_default()));
        for card in group {
            let mut title = text::excerpt(&card.title, 200);
            title.extend(remark(card).map(|remark| format!("  ({remark})")));
            let label = format!("  {}", card.id);
            if label.len() < column {
                page.entry(&label, PLAIN, column, &title);
            } else {
                page.line(PLAIN, &label);
                page.entry("", PLAIN, column, &title);
            }
            for (line, style) in details(card) {
                page.styled_entry(("", PLAIN), column, (&line, style));
            }
        }
    }
}

/// `2 of 5 tasks done, 1 of them unverified`
pub fn tally(cards: &[&Card]) -> String {
    let done = cards.iter().filter(|card| card.status == Status::Done);
    let unverified = match done.clone().filter(|card| !card.verified).count() {
        0 => String::new(),
        n => format!(", {n} of them unverified"),
    };
    format!("{} of {} done{unverified}", done.count(), count(cards.len(), "task"))
}

fn remark(card: &Card) -> Option<String> {
    let mut remarks = Vec::new();
    if card.status == Status::Todo && !card.waits_for.is_empty() {
        remarks.push(format!("after {}", derot_text::page::some(&card.waits_for, 3)));
    }
    if card.verify.is_none() {
        remarks.push("unverified: no check".to_owned());
    } else if card.status == Status::Done && !card.verified {
        remarks.push("unverified: its check has not run".to_owned());
    }
    Some(remarks.join("; ")).filter(|remark| !remark.is_empty())
}

pub fn details(card: &Card) -> Vec<(String, anstyle::Style)> {
    let (mut lines, last) = (Vec::new(), card.failures.last());
    lines.extend(card.health.as_ref().map(|agent_health| (health(agent_health), PLAIN)));
    lines.extend(card.worktree.as_ref().map(|name| (format!("in the worktree {name}"), DIM)));
    match (&card.why, last) {
        (Some(why), _) => lines.push((why.clone(), PLAIN)),
        (None, Some(last)) if card.status != Status::Blocked => {
            lines.push((
                format!("attempt {}, {}: {}", card.failures.len(), last.reason, last.message),
                PLAIN,
            ));
        }
        _ => {}
    }
    let diff = card.failures.iter().rev().find_map(|failed| failed.diff.as_ref());
    lines.extend(diff.map(|diff| (format!("its last failed attempt: {diff}"), DIM)));
    let next = match card.status {
        _ if card.awaits_approval => Some(format!(
            "read or edit .derot/local/runs/{0}/plan.md, then: derot task approve {0}",
            card.id
        )),
        Status::Blocked => Some(format!("derot task retry {}", card.id)),
        _ => card.paused.then(|| "it was left half way; `derot run` carries on".to_owned()),
    };
    lines.extend(next.map(|next| (format!("→ {next}"), DIM)));
    lines
}

fn health(agent_health: &AgentHealth) -> String {
    let mut line = agent_health.agent.clone();
    line.extend(agent_health.session.as_ref().map(|id| format!(" {}", text::short_id(id))));
    line += &format!(", {}", agent_health.phase);
    if let Some((used, budget)) = agent_health.tokens.zip(agent_health.working_budget) {
        let used = Size { tokens: used, estimated: agent_health.estimated };
        line += &format!(", {used}/{}", tokens(budget));
    }
    line += &format!(", {}", agent_health.verdict.map_or("no log yet", |verdict| verdict.name()));
    line.extend(agent_health.finding.as_ref().map(|finding| format!(": {finding}")));
    line
}
