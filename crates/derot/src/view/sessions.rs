//! Sessions as a table, newest first, with each one's subagents under it.

use std::collections::{HashMap, HashSet};

use anstyle::Style;
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::terminal::{DIM, PLAIN, columns, verdict_style};
use derot_session::signals::SignalKind;
use derot_text::{paths, text, time};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::behaviour;

pub const HEADINGS: [&str; COLUMNS] =
    ["session", "agent", "project", "last", "verdict", "pushback", "context", "about"];
pub const VERDICT: usize = 4;
const COLUMNS: usize = 8;
const AGENT: usize = 1;
const PROJECT: usize = 2;
const LAST: usize = 3;
const PUSHBACK: usize = 5;
const CONTEXT: usize = 6;
const ABOUT: usize = 7;
const GAP: usize = 2;
const MIN_ABOUT: usize = 16;

pub type Row = [(String, Style); COLUMNS];

/// Each session followed by its subagents. A subagent whose parent is not among them stands alone.
pub fn families(sessions: &[Report]) -> Vec<Vec<&Report>> {
    let ids: HashSet<&str> = sessions.iter().map(|report| report.session.as_str()).collect();
    let top: HashSet<&str> = sessions
        .iter()
        .filter(|r| r.parent.as_deref().is_none_or(|p| !ids.contains(p)))
        .map(|r| r.session.as_str())
        .collect();
    let mut children: HashMap<&str, Vec<&Report>> = HashMap::new();
    let mut families = Vec::new();
    for report in sessions {
        match report.parent.as_deref().filter(|parent| top.contains(parent)) {
            Some(parent) => children.entry(parent).or_default().push(report),
            None => families.push(vec![report]),
        }
    }
    for family in &mut families {
        family.extend(children.remove(family[0].session.as_str()).into_iter().flatten());
    }
    families
}

pub fn render(app: &App, sessions: &[&Report]) -> String {
    let mut rows: Vec<Row> = sessions.iter().map(|report| row(app.now, report)).collect();
    let mut widths = widths(&rows);
    if sessions.iter().all(|report| report.project == sessions[0].project) {
        widths[PROJECT] = 0;
    }
    fit(&mut widths, columns(&app.env).unwrap_or(usize::MAX));
    rows.insert(0, HEADINGS.map(|heading| (heading.to_owned(), DIM)));

    let mut table = String::new();
    for row in &rows {
        let mut gap = 0;
        for ((cell, style), width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            let cell = clip(cell, width);
            if !cell.is_empty() {
                table +=
                    &format!("{:gap$}{style}{cell}{style:#}", "", gap = std::mem::take(&mut gap));
            }
            gap += width.saturating_sub(cell.width()) + GAP;
        }
        table.push('\n');
    }
    table
}

/// The width that each column would like.
pub fn widths(rows: &[Row]) -> [usize; COLUMNS] {
    std::array::from_fn(|at| {
        rows.iter().map(|row| row[at].0.width()).fold(HEADINGS[at].len(), usize::max)
    })
}

/// Narrows the table to `room`. A column that has to go gets a width of 0.
pub fn fit(widths: &mut [usize; COLUMNS], room: usize) {
    let used = |widths: &[usize]| widths.iter().filter(|w| **w > 0).map(|w| w + GAP).sum::<usize>();
    let about = widths[ABOUT].min(MIN_ABOUT);
    for column in [AGENT, PROJECT, CONTEXT, LAST] {
        if used(&widths[..ABOUT]) + about > room {
            widths[column] = 0;
        }
    }
    if used(&widths[..ABOUT]) - GAP > room {
        widths[PUSHBACK] = 0;
    }
    for column in [VERDICT, ABOUT] {
        widths[column] = room.saturating_sub(used(&widths[..column])).min(widths[column]);
    }
    if widths[ABOUT] < HEADINGS[ABOUT].len() {
        widths[ABOUT] = 0;
    }
}

pub fn row(now: time::Millis, report: &Report) -> Row {
    let mark = if report.parent.is_some() { "↳ " } else { "" };
    let age = report.updated.as_deref().and_then(time::parse).map(|time| (now - time).max(0));
    let age = age.map(|age| match age / time::MINUTE {
        0 => "now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2_880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1_440),
    });
    let pushback = match behaviour::share(report) {
        Some((pushback @ 1.., prompts)) => (format!("{pushback} of {prompts}"), PLAIN),
        _ => ("-".to_owned(), DIM),
    };
    let context = match (report.context.tokens, report.context.window) {
        (Some(used), Some(window)) => {
            format!("{:>4}/{}", report.context.size(used), text::tokens(window))
        }
        (Some(used), None) => format!("{:>4}", report.context.size(used)),
        (None, _) => "   ?".to_owned(),
    };
    let faults = report.findings.iter().filter(|f| f.active && f.kind == SignalKind::Fault);
    let mut faults: Vec<&str> = faults.map(|finding| finding.signal.as_str()).collect();
    faults.dedup();
    let lead = if faults.is_empty() { String::new() } else { format!("[{}] ", faults.join(", ")) };
    [
        (format!("{mark}{}", text::short_id(&report.session)), PLAIN),
        (report.agent.clone(), PLAIN),
        (clip(paths::file_name(report.project.as_deref().unwrap_or("")), 14), PLAIN),
        (age.unwrap_or_default(), PLAIN),
        (behaviour::verdict(report.verdict, report.rests_on), verdict_style(report.verdict)),
        pushback,
        (context, PLAIN),
        (lead + report.title.as_deref().unwrap_or(""), PLAIN),
    ]
}

fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
