//! Findings in files, as a compiler shows them and as JSON.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use derot_app::app::App;
use derot_app::terminal::{Page, safe};
use derot_text::text::count;
use derot_views::lint::{Document, Finding, Severity};
use serde::Serialize;

pub struct Checked {
    /// The path for people and JSON.
    pub shown: String,
    pub document: Document,
    pub findings: Vec<Finding>,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
pub struct Row<'a> {
    rule: &'a str,
    severity: Severity,
    path: &'a str,
    line: usize,
    message: String,
    help: Option<String>,
}

pub fn rows(files: &[Checked]) -> Vec<Row<'_>> {
    let all = files.iter().flat_map(|file| file.findings.iter().map(move |found| (file, found)));
    all.map(|(file, found)| Row {
        rule: found.rule,
        severity: found.severity,
        path: &file.shown,
        line: found.span.as_ref().map_or(1, |span| file.document.line_of(span.start)),
        message: safe(&found.message),
        help: found.help.as_deref().map(safe),
    })
    .collect()
}

/// Errors and warnings, each followed by a blank line.
pub fn render(app: &App, files: &[Checked]) -> String {
    let renderer = Renderer::styled().term_width(Page::new(&app.env).width.max(40));
    let mut out = String::new();
    for file in files {
        for finding in file.findings.iter().filter(|found| found.severity != Severity::Note) {
            out.extend([renderer.render(&[group(file, finding)]).as_str(), "\n\n"]);
        }
    }
    out
}

pub fn total(files: &[Checked], severity: Severity) -> usize {
    files.iter().flat_map(|file| &file.findings).filter(|found| found.severity == severity).count()
}

/// As in `1 error and 2 warnings`.
pub fn tally(files: &[Checked]) -> String {
    let parts = [(Severity::Error, "error"), (Severity::Warning, "warning")];
    let parts = parts.map(|(severity, noun)| (total(files, severity), noun));
    let parts: Vec<_> =
        parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)).collect();
    if parts.is_empty() { "no problems".to_owned() } else { parts.join(" and ") }
}

fn group<'a>(file: &'a Checked, finding: &Finding) -> Group<'a> {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(safe(&finding.message)).id(finding.rule);
    let text = &file.document.text;
    let group = match &finding.span {
        Some(span) if span.is_empty() => {
            title.element(Origin::path(&file.shown).line(file.document.line_of(span.start)))
        }
        Some(span) => {
            // One line is enough to find the place.
            let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
            let line = text[start..].lines().next().unwrap_or_default();
            let marked = span.start - start..(span.end - start).min(line.len());
            let snippet =
                Snippet::source(line).path(&file.shown).line_start(file.document.line_of(start));
            title.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
        }
        None => title.element(Origin::path(&file.shown)),
    };
    group.elements(finding.help.as_deref().map(|help| Level::HELP.message(safe(help))))
}
