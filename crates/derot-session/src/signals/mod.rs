//! Signs of rot. Each is a deterministic fold over events and the ledger's facts, in a file of its own.
//!
//! Thresholds apply only in `findings`, so saved state serves every profile.

use derot_language::claims::Deed;
use derot_shell::checks::CheckKind;
use serde::{Deserialize, Serialize};

use crate::event::{Event, Place};
use crate::ledger::{Fact, Ledger, Mark};
use crate::settings::Settings;
use crate::window::Window;

macro_rules! registry {
    ($($module:ident::$signal:ident),* $(,)?) => {
        pub static ALL: &[&Info] = &[$(&$module::INFO),*];

        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        pub struct Signals {
            pub previews: Previews,
            pub trends: Trends,
            $($module: $module::$signal),*
        }

        impl Signals {
            pub fn see(&mut self, event: &Event, ledger: &Ledger) {
                $(if self.previews.folds(&$module::INFO) {
                    self.$module.see(event, ledger);
                })*
            }

            pub fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
                if self.previews != Previews::None {
                    self.trends.observe(fact);
                }
                $(if self.previews.folds(&$module::INFO) {
                    self.$module.observe(fact, ledger);
                })*
            }

            pub(crate) fn trim(&mut self, ledger: &Ledger) {
                $(self.$module.trim(ledger);)*
            }

            pub fn findings(&self, view: &View<'_>) -> Vec<Finding> {
                [$(self.$module.findings(view)),*].concat()
            }
        }
    };
}

mod broken_rule;
mod circular_fix;
pub mod context_budget;
mod contradiction;
mod early_stop;
mod error_streak;
pub mod fix_loop;
mod format_collapse;
mod invented_reference;
mod long_session;
pub mod lost_in_compaction;
mod mixed_phases;
mod recent;
mod regression;
mod repeated_call;
mod repeated_text;
mod scope_drift;
mod token_spike;
mod topic_switch;
mod trends;
mod undone_edit;
mod unproven_claim;
mod user_repeats;
mod vocabulary;
mod weakened_check;

pub use trends::{Errors, Replies, Sample, Trends};

registry![
    context_budget::ContextBudget,
    fix_loop::FixLoop,
    circular_fix::CircularFix,
    repeated_call::RepeatedCall,
    undone_edit::UndoneEdit,
    regression::Regression,
    unproven_claim::UnprovenClaim,
    weakened_check::WeakenedCheck,
    error_streak::ErrorStreak,
    broken_rule::BrokenRule,
    lost_in_compaction::LostInCompaction,
    scope_drift::ScopeDrift,
    repeated_text::RepeatedText,
    user_repeats::UserRepeats,
    invented_reference::InventedReference,
    contradiction::Contradiction,
    early_stop::EarlyStop,
    format_collapse::FormatCollapse,
    token_spike::TokenSpike,
    long_session::LongSession,
    topic_switch::TopicSwitch,
    mixed_phases::MixedPhases,
];

/// Signals that earlier releases had. A config may still mute them.
pub const RETIRED: [&str; 5] =
    ["buried-rule", "compaction-thrash", "error-trend", "shrinking-replies", "stale-read"];

/// How many findings of one signal a session keeps.
const KEPT: usize = 20;

/// What to fold besides the default signals. Preview signals read every reply, which slows a scan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Previews {
    /// For hooks, which never act on one.
    None,
    /// Only the `Trends`, whose figures are in every report.
    Counted,
    #[default]
    All,
}

impl Previews {
    #[inline]
    fn folds(self, signal: &Info) -> bool {
        !signal.preview || self == Self::All
    }
}

/// What `derot explain` says of a signal. This is also its JSON, so fields may be added, and
/// never removed or renamed.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Info {
    #[serde(rename = "signal")]
    pub name: &'static str,
    pub kind: SignalKind,
    pub points_to: Rot,
    /// Shown only on request, and never moves a verdict. A signal is a preview if it is right in
    /// under 80% of five or more real firings, or if it has fewer and rests on wording alone. A rare
    /// signal that rests on exit codes, edits or guards stays on, and so do the limits on size and
    /// time.
    pub preview: bool,
    /// Whether a hook tells the agent of it.
    #[serde(skip)]
    pub speaks: bool,
    pub summary: &'static str,
    pub fires: &'static str,
    /// Cases that look like it, but do not fire it.
    pub quiet: &'static [&'static str],
    pub recovers: &'static str,
    /// When one finding is reason enough to hand off.
    pub grave: Option<&'static str>,
    pub next: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignalKind {
    /// Something was seen to go wrong.
    Fault,
    /// A threshold was crossed.
    Limit,
}

impl SignalKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fault => "fault",
            Self::Limit => "limit",
        }
    }
}

/// The ways in which a context fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rot {
    Poisoning,
    Distraction,
    Confusion,
    Clash,
}

impl Rot {
    pub fn name(self) -> &'static str {
        ["poisoning", "distraction", "confusion", "clash"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Poisoning => "something false is in the context, and is built on",
            Self::Distraction => "a long history outweighs what matters now",
            Self::Confusion => "content that does not belong steers the work",
            Self::Clash => "two parts of the context disagree",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub signal: &'static Info,
    pub active: bool,
    pub grave: bool,
    pub message: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub mark: Mark,
    pub text: String,
}

/// A signal's reason for the stop gate to send the agent back.
#[derive(Debug, Clone, PartialEq)]
pub struct Challenge {
    pub signal: &'static str,
    /// What the agent did, worded to follow "You".
    pub fact: String,
    pub remedy: Remedy,
}

/// What would answer a challenge, other than owning up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    Run(CheckKind),
    /// Run all the tests, and not a part.
    RunAll,
    Fix(CheckKind),
    Do(Deed),
    /// Put a weakened check back.
    Restore,
    /// Run something that could show the problem that the user reported.
    Reproduce,
}

pub struct View<'a> {
    pub ledger: &'a Ledger,
    pub settings: &'a Settings,
    pub window: &'a Window,
}

trait Signal {
    /// For raw text. `ledger` does not hold the event yet.
    fn see(&mut self, _event: &Event, _ledger: &Ledger) {}
    /// `ledger` already holds the whole event that the fact came from.
    fn observe(&mut self, _fact: &Fact, _ledger: &Ledger) {}
    fn findings(&self, view: &View<'_>) -> Vec<Finding>;
    /// Forgets the findings that the session has recovered from.
    fn trim(&mut self, _ledger: &Ledger) {}
}

pub fn named(name: &str) -> Option<&'static Info> {
    ALL.iter().copied().find(|signal| signal.name == name)
}

impl Signals {
    /// What the log has against ending the turn on `reply`, the weightiest first. With no `reply`,
    /// it is the one that the log ends on.
    pub fn challenges(&self, reply: Option<&str>, ledger: &Ledger) -> Vec<Challenge> {
        let words = reply.or(self.unproven_claim.last_reply());
        let all = [
            self.unproven_claim.challenge(reply, ledger),
            words.and_then(|words| weakened_check::challenge(words, ledger)),
            words.and_then(|words| fix_loop::challenge(words, ledger)),
        ];
        all.into_iter().flatten().collect()
    }
}

impl Finding {
    /// A finding that is not grave.
    fn new(signal: &'static Info, active: bool, message: String, evidence: Vec<Evidence>) -> Self {
        Self { signal, active, grave: false, message, evidence }
    }
}

impl Evidence {
    fn new(mark: &Mark, text: impl Into<String>) -> Self {
        Self { mark: mark.clone(), text: text.into() }
    }

    fn at(place: &Place, text: impl Into<String>) -> Self {
        Self { mark: place.clone().into(), text: text.into() }
    }

    /// `raw` is text of the log's.
    fn quoting(place: &Place, raw: &str) -> Self {
        Self::at(place, derot_text::text::excerpt(raw, 160))
    }
}

/// `cart.py`, `cart.py and tax.py`, `cart.py and 3 other files`.
fn file_list(paths: &[String]) -> String {
    match paths {
        [] => "files".to_owned(),
        [one] => one.clone(),
        [one, two] => format!("{one} and {two}"),
        [one, rest @ ..] => format!("{one} and {} other files", rest.len()),
    }
}
