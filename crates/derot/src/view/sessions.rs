//! Sessions as a table, newest first, with each one's subagents under it.

use std::collections::{HashMap, HashSet};

use anstyle::Style;
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::terminal::{DIM, PLAIN, columns, verdict_style};
use derot_session::signals::SignalKind;
use derot_text::{paths, text, time};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const HEADINGS: [&str; 7] = ["session", "agent", "project", "last", "context", "verdict", "about"];
const PROJECT: usize = 2;
/// On a narrow terminal, these columns go in this order.
const DISPENSABLE: [usize; 3] = [1, PROJECT, 3];
const MIN_ABOUT: usize = 16;

pub type Row = [(String, Style); 7];

pub fn render(app: &App, sessions: &[Report]) -> String {
    let ids: HashSet<&str> = sessions.iter().map(|report| report.session.as_str()).collect();
    let top: HashSet<&str> = sessions
        .iter()
        .filter(|r| r.parent.as_deref().is_none_or(|p| !ids.contains(p)))
        .map(|r| r.session.as_str())
        .collect();
    let mut children: HashMap<&str, Vec<&Report>> = HashMap::new();
    let mut parents = Vec::new();
    for report in sessions {
        match report.parent.as_deref().filter(|parent| top.contains(parent)) {
            Some(parent) => children.entry(parent).or_default().push(report),
            None => parents.push(report),
        }
    }
    let mut rows: Vec<Row> = vec![HEADINGS.map(|heading| (heading.to_owned(), DIM))];
    for parent in parents {
        rows.push(row(app.now, parent));
        rows.extend(
            children.remove(parent.session.as_str()).into_iter().flatten().map(|c| row(app.now, c)),
        );
    }

    let mut widths: [usize; 7] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].0.width()).max().unwrap_or(0));
    if sessions.iter().all(|report| report.project == sessions[0].project) {
        widths[PROJECT] = 0;
    }
    let room = columns(&app.env).unwrap_or(usize::MAX);
    let used =
        |widths: &[usize; 7]| widths[..6].iter().filter(|w| **w > 0).map(|w| w + 2).sum::<usize>();
    for column in DISPENSABLE {
        if used(&widths) + MIN_ABOUT > room {
            widths[column] = 0;
        }
    }
    widths[6] = room.saturating_sub(used(&widths)).min(widths[6]);

    let mut table = String::new();
    for row in &rows {
        let mut gap = 0;
        for ((cell, style), width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            let cell = clip(cell, width);
            if !cell.is_empty() {
                table +=
                    &format!("{:gap$}{style}{cell}{style:#}", "", gap = std::mem::take(&mut gap));
            }
            gap += width.saturating_sub(cell.width()) + 2;
        }
        table.push('\n');
    }
    table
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
        (clip(paths::file_name(report.project.as_deref().unwrap_or("")), 18), PLAIN),
        (age.unwrap_or_default(), PLAIN),
        (context, PLAIN),
        (report.verdict.name().to_owned(), verdict_style(report.verdict)),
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
