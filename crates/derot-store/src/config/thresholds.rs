//! `[thresholds]`.

use derot_session::settings::Settings;
use schemars::JsonSchema;
use serde::Deserialize;

use super::units::{Factor, Rise, Share, Span, Streak, Tokens};

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub(super) struct Thresholds {
    /// The model's window. Default: what the log or the table of models says.
    window: Option<Tokens>,
    /// The size at which the host compacts by itself. Default: what is known of the host, else the window.
    usable_window: Option<Tokens>,
    /// The size past which a session is best ended. Default: ⅓ of the window up to 100k, ½ up to 128k, ¾ up to 256k.
    working_budget: Option<Tokens>,
    /// The share of the usable window that is near compaction. Default: 70%, 80%, 90%.
    compact_at: Option<Share>,
    /// The share at which the verdict is `hand-off`. Default: 85%, 90%, 95%.
    alert_at: Option<Share>,
    /// The share at which hooks save a handoff and stop for you. Default: off.
    pause_at: Option<Share>,
    /// The least time between notices. Default: 10, 5, 2 min.
    cooldown: Option<Span>,
    /// Failed calls in a row that make an `error-streak`. Default: 2, 3, 5.
    max_consecutive_errors: Option<Streak>,
    /// Active time that makes a `long-session`. Default: 30, 45, 60 min.
    max_session: Option<Span>,
    /// The last third's failure rate over the first's at which `check --json` says that errors are `rising`. Default: 1.5, 2, 3.
    error_rise: Option<Factor>,
    /// Growth in one step that makes a `token-spike`. Default: 30%, 50%, 100%.
    token_spike: Option<Rise>,
    /// The size past which output is shrunk. Default: 1k, 2k, 5k.
    max_tool_output: Option<Tokens>,
    /// The end of a message list that `compact` keeps. Default: 15%, 10%, 5%.
    keep_recent: Option<Share>,
    /// How many times smaller `compact` makes a list, with no budget. Default: 5, 3, 2.
    compression_target: Option<Factor>,
}

impl Thresholds {
    pub fn apply(&self, to: &mut Settings) {
        to.window = self.window.map(|n| n.0).or(to.window);
        to.usable_window = self.usable_window.map(|n| n.0).or(to.usable_window);
        to.working_budget = self.working_budget.map(|n| n.0).or(to.working_budget);
        to.compact_at = self.compact_at.map(|n| n.0).or(to.compact_at);
        to.alert_at = self.alert_at.map(|n| n.0).or(to.alert_at);
        to.pause_at = self.pause_at.map(|n| n.0).or(to.pause_at);
        to.max_tool_output = self.max_tool_output.map(|n| n.0).or(to.max_tool_output);
        to.keep_recent = self.keep_recent.map(|n| n.0).or(to.keep_recent);
        to.compression_target = self.compression_target.map(|n| n.0).or(to.compression_target);
        to.max_session = self.max_session.map(|n| n.0).or(to.max_session);
        to.error_rise = self.error_rise.map(|n| n.0).or(to.error_rise);
        to.token_spike = self.token_spike.map(|n| n.0).or(to.token_spike);
        to.cooldown = self.cooldown.map(|n| n.0).or(to.cooldown);
        to.max_consecutive_errors =
            self.max_consecutive_errors.map(|n| n.0).or(to.max_consecutive_errors);
    }
}
