//! The size that a context is measured against, and where that figure came from.

use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::settings::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub size: Option<u64>,
    /// Where the host compacts by itself, else the window.
    pub usable: Option<u64>,
    pub source: Source,
    pub budget: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Config,
    Log,
    ModelTable,
    /// A request larger than the supposed window went through, so the real one is unknown.
    Contradicted,
    Unknown,
}

impl Window {
    /// `listed` is the model's usual window; `compacts_at` gives the host's threshold for a window.
    pub fn of(
        ledger: &Ledger,
        settings: &Settings,
        listed: Option<u64>,
        compacts_at: impl Fn(u64) -> Option<u64>,
    ) -> Self {
        let peak = ledger.context.model_peak;
        let (size, source) = match (settings.window, ledger.about.window, listed) {
            (Some(size), ..) => (Some(size), Source::Config),
            (_, Some(size), _) => (Some(size), Source::Log),
            (.., Some(size)) => (Some(size), Source::ModelTable),
            _ => (None, Source::Unknown),
        };
        let (size, source) = match size {
            Some(size) if peak > size && source != Source::Config => (None, Source::Contradicted),
            _ => (size, source),
        };
        // One large result can carry a request a little past the threshold; far past, it is off.
        let threshold = size.and_then(compacts_at).filter(|at| *at > 0 && peak <= at + at / 8);
        let usable = settings.usable_window.or(threshold).or(size);
        Self { size, usable, source, budget: settings.working_budget(size) }
    }
}
