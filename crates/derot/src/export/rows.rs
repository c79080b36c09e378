//! A line of JSON for each request. Fields may be added here, and never removed or redefined.

use derot_agents::Log;
use derot_core::{paths, time};
use serde::Serialize;

use crate::app::App;
use crate::session::report::{Report, SCHEMA};
use crate::session::timeline::{Request, Timeline};

#[derive(Serialize)]
struct Row<'a> {
    schema: u32,
    agent: &'a str,
    session: &'a str,
    parent: Option<&'a str>,
    project: Option<&'a str>,
    model: Option<&'a str>,
    /// From 1.
    request: usize,
    time: Option<String>,
    line: Option<u64>,
    tokens: u64,
    output_tokens: Option<u64>,
    estimated: bool,
    window: Option<u64>,
    active_seconds: i64,
    /// Before this request.
    compactions: u64,
    tool_calls: u64,
    failed_calls: u64,
    faults: Vec<&'a str>,
}

pub fn text(app: &App, logs: &[Log], preview: bool) -> String {
    Timeline::of_each(app, logs, |report, timeline| of(&report.with_preview(preview), &timeline))
        .concat()
}

fn of(report: &Report, timeline: &Timeline) -> String {
    let faults = timeline.faults(report);
    let row = |(index, request): (usize, &Request)| {
        let row = Row {
            schema: SCHEMA,
            agent: &report.agent,
            session: &report.session,
            parent: report.parent.as_deref(),
            project: report.project.as_deref().map(paths::file_name),
            model: request.model.as_deref(),
            request: index + 1,
            time: request.place.time.and_then(time::rfc3339),
            line: request.place.line,
            tokens: request.tokens,
            output_tokens: Some(request.output)
                .filter(|size| *size > 0 || !report.context.estimated),
            estimated: report.context.estimated,
            window: report.context.window,
            active_seconds: request.active_seconds,
            compactions: request.compactions,
            tool_calls: request.calls,
            failed_calls: request.failed,
            faults: faults
                .iter()
                .filter(|(at, _)| *at == index)
                .map(|(_, it)| &*it.signal)
                .collect(),
        };
        serde_json::to_string(&row).unwrap_or_default() + "\n"
    };
    timeline.requests.iter().enumerate().map(row).collect()
}
