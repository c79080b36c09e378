//! Counts responses and their sizes from token reports, which repeat and come in two kinds.

use derot_session::event::{Kind, Meta, Usage};
use serde::{Deserialize, Serialize};

use crate::jsonl::Out;
use crate::raw::Raw;

#[derive(Default, Serialize, Deserialize)]
pub struct Meter {
    /// Whether the log is reporting tokens. While it is not, responses are counted by their items.
    metered: bool,
    report: Report,
    speaking: bool,
    /// The response that the next report is about has been counted.
    counted: bool,
    /// The session goes on from another file, whose last report may be repeated here.
    continues: bool,
    /// The running total, which a repeated report leaves as it is.
    total: Option<Tokens>,
    /// From a usage record, which a `token_count` will say again.
    recorded: Option<Tokens>,
    window: Option<u64>,
}

/// What has become of the report on the model's latest output.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Report {
    #[default]
    Settled,
    Due,
    /// A `token_count` followed the output and had no new input, as when a provider sends no usage.
    /// Codex also repeats one when rate limits change, so the report may still come.
    Overdue,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    total_tokens: u64,
}

#[derive(Deserialize)]
struct Info {
    total_token_usage: Option<Tokens>,
    last_token_usage: Option<Tokens>,
    model_context_window: Option<u64>,
}

impl Meter {
    pub fn continues(&mut self) {
        self.continues = true;
    }

    /// The model wrote something.
    pub fn output(&mut self, out: &mut Out<'_>) {
        if !self.speaking {
            self.end_response(out);
        }
        if !self.metered && !self.speaking {
            out.emit(Kind::Response);
            self.counted = true;
        }
        (self.speaking, self.report, self.continues) = (true, Report::Due, false);
    }

    /// Counts a response that has ended with no report on it.
    pub fn end_response(&mut self, out: &mut Out<'_>) {
        if std::mem::take(&mut self.report) == Report::Overdue && self.metered {
            out.emit(Kind::Response);
            self.metered = false;
        }
    }

    /// A response that the user cut short gets no report, and is not counted.
    pub fn abort(&mut self) {
        self.report = Report::Settled;
    }

    /// The model was told something, so what it writes next is another response.
    pub fn input(&mut self) {
        self.speaking = false;
    }

    pub fn window(&mut self, window: Option<u64>, out: &mut Out<'_>) {
        if let Some(window) = window.filter(|window| *window > 0) {
            self.window = Some(window);
            out.emit(Kind::Meta(Meta::Window(window)));
        }
    }

    pub fn record(&mut self, usage: Raw<'_>, out: &mut Out<'_>) {
        self.recorded = usage.get();
        if let Some(tokens) = self.recorded {
            self.report(tokens, out);
        }
    }

    pub fn count(&mut self, info: Raw<'_>, out: &mut Out<'_>) {
        let Some(info) = info.get::<Info>() else { return };
        if info.model_context_window != self.window {
            self.window(info.model_context_window, out);
        }
        let Some(last) = info.last_token_usage else { return };
        let total = info.total_token_usage.unwrap_or(last);
        if self.report == Report::Due {
            self.report = Report::Overdue;
        }
        if self.total.replace(total) == Some(total) || self.recorded.take() == Some(last) {
            return;
        }
        // After an overflow, Codex sets the total to the window and all else to zero.
        if total.input_tokens == 0 && Some(total.total_tokens) == self.window {
            out.emit(Kind::Usage(Usage { prompt: total.total_tokens, output: 0 }));
        } else if !self.continues {
            self.report(last, out);
        }
    }

    /// Takes note of a report that is another session's.
    pub fn pass_over(&mut self, info: Raw<'_>) {
        self.total = info.get::<Info>().and_then(|info| info.total_token_usage).or(self.total);
    }

    fn report(&mut self, tokens: Tokens, out: &mut Out<'_>) {
        // Without input it is the estimate that follows a compaction, or a gateway's empty report.
        if tokens.input_tokens == 0 {
            return;
        }
        if !std::mem::take(&mut self.counted) {
            out.emit(Kind::Response);
        }
        (self.metered, self.report) = (true, Report::Settled);
        out.emit(Kind::Usage(Usage { prompt: tokens.input_tokens, output: tokens.output_tokens }));
    }
}
