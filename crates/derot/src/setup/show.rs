//! What `init` and `uninstall` are about to do, and what is left for the user afterwards.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use derot_app::app::App;
use derot_app::terminal::{BOLD, DIM, GREEN, PLAIN, Page, YELLOW};
use derot_text::text;
use similar::{ChangeTag, TextDiff};

use crate::setup::Setup;
use crate::setup::checkup::Check;
use crate::setup::plan::{Change, Plan};

const LABEL: usize = 10;
const REMOVED: Style = AnsiColor::Red.on_default();
const CONTEXT: usize = 2;
/// Of a longer new or removed file, such as a plugin, only the start is shown.
const WHOLE_FILE: usize = 20;
const START: usize = 6;
/// A longer value is not shown twice in a row.
const REPEATED: usize = 60;
/// A minified file is one line.
const LINE: usize = 2_400;

/// The summary comes after the diff, next to the question.
pub fn render(setup: &Setup<'_>, plans: &[Plan], changes: &[&Change]) -> String {
    let mut page = Page::new(&setup.app.env);
    for plan in plans.iter().filter(|plan| plan.errors.is_empty() || !plan.changes.is_empty()) {
        for (index, note) in plan.notes.iter().enumerate() {
            let (label, style) = if index == 0 { (plan.name, PLAIN) } else { ("", DIM) };
            page.styled_entry((label, BOLD), LABEL, (note, style));
        }
    }
    let (brief, whole): (Vec<&Change>, _) = changes.iter().partition(|change| change.is_brief);
    let names: String = brief.iter().map(|change| title(setup, change)).collect();
    let parts = whole
        .iter()
        .map(|change| diff(setup, change))
        .chain(Some(names).filter(|it| !it.is_empty()));
    parts.map(|part| part + "\n").chain([page.finish()]).collect()
}

pub fn trust(setup: &Setup<'_>) -> String {
    let mut page = Page::new(&setup.app.env);
    let root = setup.app.short_path(&setup.project.root.to_string_lossy());
    let text = format!("{root} becomes trusted: hooks may give its notes and pins to the agent");
    page.entry("project", BOLD, LABEL, &text);
    page.finish()
}

/// Each agent that was set up, with what the user has yet to do for it.
pub fn installed(app: &App, agents: &[(&Plan, Vec<Check>)], changed: bool) -> String {
    let mut page = Page::new(&app.env);
    page.blank();
    let titles: Vec<_> = agents.iter().map(|(agent, _)| agent.title).collect();
    let titles = titles.join(", ");
    page.line(
        GREEN,
        &match changed {
            true => format!("Installed for {titles}. Restart any session that is running."),
            false => format!("Already installed for {titles}."),
        },
    );
    for (agent, checks) in agents {
        for check in checks {
            page.blank();
            page.entry(agent.name, YELLOW, LABEL, &check.message);
            fix(&mut page, LABEL, check);
        }
    }
    if agents.iter().any(|(plan, _)| plan.agent.is_some()) {
        page.blank();
        page.line(DIM, "After your next prompt, `derot doctor` tells whether the hooks fire.");
    }
    page.finish()
}

/// Both sides are masked whole, since a key can span lines.
fn diff(setup: &Setup<'_>, change: &Change) -> String {
    let [old, new] = [&change.old, &change.new]
        .map(|t| derot_app::terminal::safe(t.as_deref().unwrap_or_default()));
    let compared = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
    let (mut lines, mut last) = (Vec::new(), None);
    for (index, hunk) in compared.grouped_ops(CONTEXT).iter().enumerate() {
        lines.extend((index > 0).then(|| format!("{DIM}  …{DIM:#}\n")));
        for line in hunk.iter().flat_map(|op| compared.iter_changes(op)) {
            let (sign, style) = match line.tag() {
                ChangeTag::Insert => ('+', GREEN),
                ChangeTag::Delete => ('-', REMOVED),
                ChangeTag::Equal => (' ', DIM),
            };
            let whole = line.value().trim_end();
            // Every event gets the same hook.
            let member =
                whole.trim_end_matches(',').split_once("\": ").filter(|it| it.1.len() > REPEATED);
            let before = std::mem::replace(&mut last, member.map(|(_, value)| (sign, value)));
            if let Some((key, _)) = member.filter(|_| before == last) {
                lines.push(format!("{style}{sign} {key}\":{style:#} {DIM}(the same){DIM:#}\n"));
                continue;
            }
            let end = text::tail(whole, LINE);
            let cut = if end.len() < whole.len() { "…" } else { "" };
            lines.push(format!("{style}{}{style:#}\n", format!("{sign} {cut}{end}").trim_end()));
        }
    }
    if (change.old.is_none() || change.new.is_none()) && lines.len() > WHOLE_FILE {
        let rest = text::count(lines.split_off(START).len(), "more line");
        lines.push(format!("{DIM}  … {rest}{DIM:#}\n"));
    }
    title(setup, change) + &lines.concat()
}

fn title(setup: &Setup<'_>, change: &Change) -> String {
    let mut title = setup.shown(&change.path);
    if change.path.is_symlink() {
        title += &format!(" -> {}", setup.shown(&change.real));
    }
    let state = match (&change.old, &change.new) {
        (None, _) => " (new)",
        (_, None) => " (removed)",
        _ => "",
    };
    format!("{BOLD}{}{BOLD:#}{state}\n", derot_app::terminal::safe(&title))
}

pub fn fix(page: &mut Page, column: usize, check: &Check) {
    if let Some(fix) = &check.fix {
        let style = if check.status == super::checkup::Status::Wrong { BOLD } else { DIM };
        page.styled_entry(("", PLAIN), column, (&format!("fix: {fix}"), style));
    }
}
