//! `format-collapse`: a run of malformed tool calls.

use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind, Status};
use crate::ledger::Ledger;

const COMPLAINTS: [&str; 12] = [
    "InputValidationError",
    "No such tool available",
    "failed to parse function arguments",
    "unsupported call",
    "params must have required property",
    "params/",
    "not found in registry",
    "called with invalid arguments",
    "arguments provided to the tool are invalid",
    "Invalid arguments for tool",
    "Invalid JSON in tool",
    "Unknown tool",
];
const CALLS_AS_TEXT: [&str; 4] = ["<invoke name=", "<function_calls>", "<tool_call>", "<function="];

pub static INFO: Info = Info {
    name: "format-collapse",
    kind: SignalKind::Fault,
    points_to: Rot::Confusion,
    preview: false,
    speaks: false,
    summary: "several tool calls in a row were malformed",
    fires: "In `max_consecutive_errors` responses in a row, the host could not take the agent's \
        call: its arguments did not parse or fit the schema, it named no known tool, or it \
        was written as text.",
    quiet: &[
        "calls that were well formed, and failed",
        "several bad calls in one response, which count once",
    ],
    recovers: "A call is well formed.",
    grave: None,
    next: "Bad calls in the history teach the model more of them: run `derot handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FormatCollapse {
    current: Run,
    /// The response that was last counted.
    response: Option<u64>,
    ended: Latest<Run, KEPT>,
}

type Run = Latest<Evidence, 6>;

impl Signal for FormatCollapse {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        let complaint = match &event.kind {
            Kind::Malformed(complaint) => complaint.lines().next().unwrap_or_default(),
            Kind::Reply(words)
                if words.contains('<') && words.lines().any(is_call) && !words.contains("```") =>
            {
                "a call written as text"
            }
            Kind::Result(result) if result.status.is_refusal() => return,
            Kind::Result(result) => {
                let start = text::head(&result.output, 160);
                // Look only at the host's own errors, since a command's output may contain any of
                // these phrases.
                let is_hosts = result.exit.is_none() && result.status == Status::Failed
                    || start.starts_with("failed to parse function")
                    || start.starts_with("The arguments provided");
                if !is_hosts || !is_complaint(start) {
                    let run = std::mem::take(&mut self.current);
                    return if run.total() >= 2 {
                        self.ended.push(run)
                    };
                }
                &result.output
            }
            _ => return,
        };
        let response = Some(ledger.counts.responses);
        if std::mem::replace(&mut self.response, response) != response || response == Some(0) {
            self.current.push(Evidence::quoting(&event.place, complaint));
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.ended.clear();
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let limit = u64::from(view.settings.max_consecutive_errors());
        let runs = self.ended.iter().map(|run| (run, false)).chain([(&self.current, true)]);
        let finding = |(run, active): (&Run, bool)| {
            let message = format!("{} responses in a row had a malformed call", run.total());
            Finding::new(&INFO, active, message, run.to_vec())
        };
        runs.filter(|(run, _)| run.total() >= limit).map(finding).collect()
    }
}

pub(super) fn is_complaint(error: &str) -> bool {
    COMPLAINTS.iter().any(|words| error.contains(words))
}

fn is_call(line: &str) -> bool {
    CALLS_AS_TEXT.iter().any(|tag| line.trim_start().starts_with(tag))
}
