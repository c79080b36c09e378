//! A line of JSON for each request. Fields may be added here, and never removed or redefined.

use std::io::{self, BufWriter, Write};

use derot_agents::Log;
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::timeline::Timeline;
use derot_app::terminal::SCHEMA;
use derot_session::health::Verdict;
use derot_session::ledger::pushback::PushbackKind;
use derot_session::signals::SignalKind;
use derot_text::{paths, time};
use serde::Serialize;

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
    active_seconds: u32,
    /// Before this request.
    compactions: usize,
    tool_calls: u32,
    failed_calls: u32,
    faults: Vec<&'a str>,
    prompts: u32,
    pushback_failures: usize,
    pushback_corrections: usize,
    /// The session's, as its log ends.
    verdict: Verdict,
    rests_on: Option<SignalKind>,
}

/// One session's rows. They become text only as they are written, since that is many times larger.
pub struct Rows {
    report: Report,
    timeline: Timeline,
    /// The name of each fault, by the index of its request.
    faults: Vec<(usize, String)>,
    pushback: Vec<(usize, PushbackKind)>,
}

pub fn read(app: &App, logs: &[Log], preview: bool) -> Vec<Rows> {
    Timeline::of_each(app, logs, |report, timeline| {
        let mut report = report.with_preview(preview);
        let faults = timeline.faults(&report).into_iter();
        let faults = faults.map(|(request, fault)| (request, fault.signal.clone())).collect();
        let pushback = timeline.pushback(&report);
        (report.findings, report.pushback, report.context.detail) = Default::default();
        Rows { report, timeline: timeline.requests_only(), faults, pushback }
    })
}

pub fn write(sessions: &[Rows], out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    sessions.iter().try_for_each(|rows| write_session(rows, &mut out))?;
    out.flush()
}

fn write_session(rows: &Rows, out: &mut impl Write) -> io::Result<()> {
    let Rows { report, timeline, faults, pushback } = rows;
    for (index, request) in timeline.requests.iter().enumerate() {
        let pushback_of = |kind| pushback.iter().filter(|it| **it == (index, kind)).count();
        let row = Row {
            schema: SCHEMA,
            agent: &report.agent,
            session: &report.session,
            parent: report.parent.as_deref(),
            project: report.project.as_deref().map(paths::file_name),
            model: timeline.model_of(index),
            request: index + 1,
            time: request.time.and_then(time::rfc3339),
            line: request.line,
            tokens: request.tokens,
            output_tokens: Some(request.output).filter(|size| *size > 0 || !request.estimated),
            estimated: request.estimated,
            window: report.context.window,
            active_seconds: request.active_seconds,
            compactions: timeline.compactions_before(index),
            tool_calls: request.calls,
            failed_calls: request.failed,
            faults: faults
                .iter()
                .filter(|(at, _)| *at == index)
                .map(|(_, it)| it.as_str())
                .collect(),
            prompts: request.prompts,
            pushback_failures: pushback_of(PushbackKind::Failure),
            pushback_corrections: pushback_of(PushbackKind::Correction),
            verdict: report.verdict,
            rests_on: report.rests_on,
        };
        serde_json::to_writer(&mut *out, &row)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
