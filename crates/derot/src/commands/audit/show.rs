//! An audit for people: what is loaded, what is wrong with it, and what has a better place.

use derot_app::app::App;
use derot_app::terminal::{BOLD, DIM, PLAIN, Page, YELLOW, safe};
use derot_text::page;
use derot_text::text::{self, count};
use derot_views::audit::{self, Mode, Sort};
use derot_views::lint::Severity;

use super::report::{Agent, Draft, File, Report};
use crate::view::findings;

const COLUMN: usize = 10;

pub fn page(app: &App, report: &Report) -> String {
    let mut page = Page::new(&app.env);
    page.line(BOLD, "Loaded before the first prompt, in estimated tokens");
    let (loading, idle): (Vec<&Agent>, Vec<&Agent>) =
        report.agents.iter().partition(|it| !it.files.is_empty() || !it.mcp_servers.is_empty());
    for agent in loading {
        page.blank();
        loads(&mut page, agent);
    }
    if !idle.is_empty() {
        page.blank();
        let names: Vec<&str> = idle.iter().map(|it| it.agent).collect();
        page.line(DIM, &format!("No rules, skills or MCP servers: {}", names.join(", ")));
    }
    let mut out = page.finish() + "\n" + &findings::render(app, &report.files);
    out += &moves(app, report);
    if !report.guards.is_empty() {
        out += &format!("{BOLD}Drafted guards{BOLD:#}\n\n");
        out.extend(report.guards.iter().map(|it| draft(app, it, report.sessions) + "\n"));
    }

    let mut page = Page::new(&app.env);
    let sorts = [
        (Sort::Fact, "facts"),
        (Sort::Workflow, "workflow steps"),
        (Sort::Scoped, "for one folder"),
        (Sort::Guard, "for guards"),
    ];
    let sorted =
        sorts.map(|(sort, fate)| (report.lines.iter().filter(|it| it.sort == sort).count(), fate));
    let sorted: Vec<_> =
        sorted.iter().filter(|(n, _)| *n > 0).map(|(n, fate)| format!("{fate} {n}")).collect();
    if !sorted.is_empty() {
        page.line(PLAIN, &format!("Lines that are always loaded: {}.", sorted.join(", ")));
    }
    let next =
        if report.guards.is_empty() { "" } else { " Choose guards to add: derot audit --apply" };
    page.line(BOLD, &format!("Found {}.{next}", findings::tally(&report.files)));
    out + &page.finish()
}

pub fn draft(app: &App, draft: &Draft, sessions: usize) -> String {
    let mut page = Page::new(&app.env);
    page.line(PLAIN, &format!("{}:{}  {}", draft.path, draft.line, draft.reason));
    page.entry("", PLAIN, 2, &safe(&audit::draft::describe(&draft.guard)));
    let (broken, of) = (&draft.broken, count(sessions, "past session"));
    let history = match &broken.latest {
        Some(latest) => {
            let times = count(broken.times, "time");
            (format!("broken {times}, in {} of {of}; last by {latest}", broken.sessions), YELLOW)
        }
        None if sessions == 0 => ("no past session to hold it against".to_owned(), DIM),
        None => (format!("not broken in {of}"), DIM),
    };
    page.styled_entry(("", PLAIN), 2, (&history.0, history.1));
    page.finish()
}

fn loads(page: &mut Page, agent: &Agent) {
    let label = |tokens: u64| format!("{:>8}", format!("~{}", text::tokens(tokens)));
    page.line(BOLD, &format!("{}  ~{}", agent.agent, text::tokens(agent.estimated_tokens)));
    let (skills, rules): (Vec<&File>, Vec<&File>) = agent.files.iter().partition(|file| file.skill);
    for file in rules.iter().filter(|file| file.mode == Mode::Always) {
        let by =
            file.imported_by.as_ref().map(|by| format!(", imported by {by}")).unwrap_or_default();
        let text = format!("{} ({}{by})", file.path, count(file.lines, "line"));
        page.entry(&label(file.estimated_tokens), PLAIN, COLUMN, &text);
    }
    if !skills.is_empty() {
        let text = format!("names and descriptions of {}", count(skills.len(), "skill"));
        page.entry(&label(skills.iter().map(|it| it.estimated_tokens).sum()), PLAIN, COLUMN, &text);
    }
    let later = [
        (Mode::OnRequest, "when the agent asks"),
        (Mode::OnMatch, "when a matching file is touched"),
        (Mode::Manual, "when you name it"),
    ];
    for (mode, when) in later {
        let files: Vec<_> = rules.iter().filter(|file| file.mode == mode).collect();
        let name = |file: &&&File| {
            format!("{} (~{})", file.path, text::tokens(file.estimated_tokens_in_full))
        };
        let names: Vec<String> = files.iter().map(name).collect();
        let now = files.iter().map(|file| file.estimated_tokens).sum();
        let label = if now > 0 { label(now) } else { String::new() };
        if !names.is_empty() {
            page.styled_entry(
                (&label, PLAIN),
                COLUMN,
                (&format!("{when}: {}", page::some(&names, 2)), DIM),
            );
        }
    }
    if !agent.mcp_servers.is_empty() {
        let names: Vec<&str> = agent.mcp_servers.iter().map(|it| it.name.as_str()).collect();
        let text = format!(
            "tools of {}, not started: {}",
            count(names.len(), "MCP server"),
            names.join(", ")
        );
        page.entry(" unknown", PLAIN, COLUMN, &text);
    }
}

/// The advice that has no draft, a line each.
fn moves(app: &App, report: &Report) -> String {
    let groups = [
        ("should-be-skill", "Better as skills, which load when they are needed"),
        ("should-be-scoped", "Better in a rules file for their folder"),
        ("should-be-guard", "Better as guards or hooks, though derot has no exact draft"),
    ];
    let mut page = Page::new(&app.env);
    for (rule, title) in groups {
        let mut lines = Vec::new();
        for file in &report.files {
            let own =
                file.findings.iter().filter(|it| it.rule == rule && it.severity == Severity::Note);
            for found in own.filter(|it| rule != "should-be-guard" || it.help.is_none()) {
                let line = file.document.line_of(found.span.as_ref().map_or(0, |span| span.start));
                lines.push(format!("{}:{line}  {}", file.shown, safe(&found.message)));
            }
        }
        if !lines.is_empty() {
            page.line(BOLD, title);
            lines.iter().for_each(|line| page.entry("", PLAIN, 2, line));
            page.blank();
        }
    }
    page.finish()
}
