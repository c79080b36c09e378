//! The screen: sessions above, the chosen one below, and its tasks beside it where there is room.

use derot_app::session::report::{Finding, Report};
use derot_app::terminal::{safe, wrapping};
use derot_run::task_list::board::Card;
use derot_run::tasks::Status;
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_text::text::{self, count, tokens};
use derot_text::{paths, time};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{
    Block, Borders, Cell, Paragraph, Row, Sparkline, SparklineBar, Table, TableState,
};

use super::Screen;
use crate::view::sessions::{HEADINGS, VERDICT};
use crate::view::{self, behaviour};

const WIDE: u16 = 120;
const QUOTES: usize = 5;
const KEYS: &str = "↑↓ choose   h write handoff   t tasks   space/b scroll   q quit";

pub fn draw(frame: &mut Frame<'_>, screen: &mut Screen<'_>) {
    let area = frame.area();
    let listed = (screen.fleet.sessions.len().max(1) as u16 + 1).min(area.height / 3);
    let [list, body, keys] = Layout::vertical([Length(listed), Fill(1), Length(1)]).areas(area);
    sessions(frame, list, screen);
    let has_tasks = !screen.cards.as_ref().is_ok_and(Vec::is_empty);
    let beside = if has_tasks && area.width >= WIDE { area.width * 2 / 5 } else { 0 };
    let [main, side] = Layout::horizontal([Fill(1), Length(beside)])
        .spacing(2 * u16::from(beside > 0))
        .areas(body);
    let mut scroll = screen.scroll;
    match screen.session() {
        Some(live) if !screen.shows_tasks || beside > 0 => {
            session(frame, main, &live.report, &mut scroll)
        }
        _ if beside > 0 => {}
        None if !has_tasks => {}
        _ => tasks(frame, main, &screen.cards, &mut scroll),
    }
    if beside > 0 {
        let mut top = 0;
        tasks(
            frame,
            side,
            &screen.cards,
            if screen.shows_tasks { &mut screen.scroll } else { &mut top },
        );
    }
    if beside == 0 || !screen.shows_tasks {
        screen.scroll = scroll;
    }
    let line = match &screen.notice {
        Some((notice, is_fine)) => {
            Line::from(&**notice).fg(if *is_fine { Color::Green } else { Color::Red })
        }
        None => Line::from(KEYS).dim(),
    };
    frame.render_widget(line, keys);
}

fn sessions(frame: &mut Frame<'_>, area: Rect, screen: &Screen<'_>) {
    if screen.fleet.sessions.is_empty() {
        let text = format!(
            "No session has been active in the last {}. Waiting for one.",
            time::span(screen.fleet.window)
        );
        return frame.render_widget(Line::from(text).dim(), area);
    }
    let reports = || screen.fleet.sessions.iter().map(|live| &live.report);
    let rows: Vec<_> = reports().map(|report| view::sessions::row(screen.now, report)).collect();
    let mut widths = view::sessions::widths(&rows);
    // The mark of the chosen row takes a column.
    view::sessions::fit(&mut widths, usize::from(area.width).saturating_sub(1));
    let columns = || (0..widths.len()).filter(|at| widths[*at] > 0);
    let rows = rows.iter().zip(reports()).map(|(cells, report)| {
        let style = |at| if at == VERDICT { style(report.verdict) } else { Style::new() };
        Row::new(columns().map(|at| Cell::from(safe(&cells[at].0)).style(style(at))))
    });
    let table = Table::new(rows, columns().map(|at| Length(widths[at] as u16)));
    let table = table.header(Row::new(columns().map(|at| HEADINGS[at])).dim()).column_spacing(2);
    let table = table.highlight_symbol("▌").row_highlight_style(Style::new().bold());
    frame.render_stateful_widget(
        table,
        area,
        &mut TableState::new().with_selected(screen.position()),
    );
}

fn session(frame: &mut Frame<'_>, area: Rect, report: &Report, scroll: &mut u16) {
    let branch = report.branch.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    // A narrow table has no room for the agent and the project, so they are named here.
    let title = format!(
        "{} {} {}{branch} {}",
        report.agent,
        text::short_id(&report.session),
        paths::file_name(report.project.as_deref().unwrap_or("")),
        report.title.as_deref().unwrap_or("")
    );
    let inner = section(frame, area, &title);
    let height = (inner.height / 6).clamp(1, 6);
    let [text, chart] = Layout::vertical([Fill(1), Length(height + 1)]).spacing(1).areas(inner);
    let mut lines = Lines { width: text.width.into(), all: Vec::new() };
    let why = report.reason.clone().unwrap_or_else(|| report.moment_text());
    let verdict = behaviour::verdict(report.verdict, report.rests_on);
    lines.add(0, style(report.verdict), &format!("{verdict}; {why}"));
    let (faults, rest): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|it| it.active && it.kind == SignalKind::Fault);
    faults.iter().for_each(|it| finding(&mut lines, it));
    pushback(&mut lines, report, &faults);
    rest.iter().for_each(|it| finding(&mut lines, it));
    lines.render(frame, text, scroll);
    size(frame, chart, report);
}

/// The latest prompts come first, since the screen may have room for only a few.
fn pushback(lines: &mut Lines, report: &Report, above: &[&Finding]) {
    let Some(summary) = behaviour::summary(report) else { return };
    lines.all.push(Line::default());
    lines.add(0, Style::new(), &format!("pushback: {summary}"));
    let others = report.pushback.iter().flatten().filter(|it| !behaviour::is_cited(it, above));
    for it in others.rev().take(QUOTES) {
        lines.add(2, Style::new().dim(), &behaviour::quote(report, it));
    }
}

/// The context over time, above a line of figures.
fn size(frame: &mut Frame<'_>, area: Rect, report: &Report) {
    let context = &report.context;
    let [chart, caption] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    let history = context.detail.as_ref().map_or(&[][..], |it| &it.history);
    let columns = usize::from(chart.width).min(history.len() * 3);
    let bar = |column: usize| {
        let size = history[column * history.len() / columns.max(1)];
        let colour = if size >= context.working_budget { Color::Yellow } else { Color::Blue };
        SparklineBar::from(size).style(Some(Style::new().fg(colour)))
    };
    let top = context.peak.unwrap_or(0).max(context.working_budget).min(u64::MAX >> 8);
    frame.render_widget(Sparkline::default().data((0..columns).map(bar)).max(top), chart);
    let mut facts = vec![format!(
        "context {}",
        context.tokens.map_or("unknown".to_owned(), |it| context.size(it))
    )];
    facts.push(format!("budget {}", tokens(context.working_budget)));
    facts.extend(report.active_time().map(|time| format!("active {time}")));
    facts.push(format!(
        "{} of {} failed",
        report.counts.failed_calls.saturating_sub(report.counts.refused_calls),
        count(report.counts.tool_calls, "call")
    ));
    facts.extend(
        (report.counts.compactions > 0).then(|| count(report.counts.compactions, "compaction")),
    );
    while facts.len() > 1 && facts.join(" · ").chars().count() > caption.width.into() {
        facts.pop();
    }
    frame.render_widget(Line::from(facts.join(" · ")).dim(), caption);
}

fn finding(lines: &mut Lines, finding: &Finding) {
    let (state, style) = match (finding.active, finding.preview) {
        (false, _) => (" (recovered)", Style::new().dim()),
        (true, true) => (" (preview)", Style::new()),
        (true, false) => ("", Style::new().yellow()),
    };
    lines.all.push(Line::default());
    lines.add(0, style, &format!("{}{state}: {}", finding.signal, finding.message));
    if finding.active {
        view::check::abridged(finding, "")
            .iter()
            .for_each(|it| lines.add(2, Style::new().dim(), it));
        lines.add(2, Style::new(), &format!("→ {}", finding.next));
    }
}

fn tasks(frame: &mut Frame<'_>, area: Rect, cards: &Result<Vec<Card>, String>, scroll: &mut u16) {
    let mut all: Vec<&Card> = cards.iter().flatten().collect();
    let inner = section(frame, area, &view::board::tally(&all));
    let mut lines = Lines { width: inner.width.into(), all: Vec::new() };
    all.sort_by_key(|card| card.status);
    for card in &all {
        let colour = match card.status {
            Status::Doing => Color::Yellow,
            Status::Blocked => Color::Red,
            Status::Todo => Color::Reset,
            Status::Done => Color::Green,
        };
        let title = format!("{:<8}{}  {}", card.status.name(), card.id, card.title);
        lines.add(0, Style::new().fg(colour), &title);
        view::board::details(card)
            .iter()
            .for_each(|(line, _)| lines.add(8, Style::new().dim(), line));
    }
    match cards {
        Err(error) => lines.add(0, Style::new().red(), error),
        Ok(_) if all.is_empty() => {
            lines.add(0, Style::new().dim(), "This project has no tasks; see `derot task add`.")
        }
        Ok(_) => {}
    }
    lines.render(frame, inner, scroll);
}

/// Draws a rule with a title, and gives the room under it.
fn section(frame: &mut Frame<'_>, area: Rect, title: &str) -> Rect {
    let title = text::excerpt(title, usize::from(area.width).saturating_sub(4).max(1));
    let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    let block = block.title(Line::from(format!("{title} ")).bold().not_dim());
    frame.render_widget(&block, area);
    block.inner(area)
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Unknown => Style::new(),
        Verdict::Healthy => Style::new().green(),
        Verdict::Watch => Style::new().yellow(),
        Verdict::HandOff => Style::new().red().bold(),
    }
}

/// Text that is made safe and wrapped as it is added.
struct Lines {
    width: usize,
    all: Vec<Line<'static>>,
}

impl Lines {
    fn add(&mut self, indent: usize, style: Style, text: &str) {
        let (text, first, later) = (safe(text), " ".repeat(indent), " ".repeat(indent + 2));
        let options =
            wrapping(self.width.max(indent + 8)).initial_indent(&first).subsequent_indent(&later);
        self.all.extend(
            textwrap::wrap(&text, options)
                .into_iter()
                .map(|line| Line::styled(line.into_owned(), style)),
        );
    }

    fn render(mut self, frame: &mut Frame<'_>, area: Rect, scroll: &mut u16) {
        let hidden = self.all.len().saturating_sub(area.height.into());
        *scroll = (*scroll).min(u16::try_from(hidden).unwrap_or(u16::MAX));
        let below = hidden - usize::from(*scroll);
        if let Some(last) = self
            .all
            .get_mut(usize::from((*scroll + area.height).saturating_sub(1)))
            .filter(|_| below > 0)
        {
            *last = Line::from(format!("… {} more lines", below + 1)).dim();
        }
        frame.render_widget(Paragraph::new(self.all).scroll((*scroll, 0)), area);
    }
}
