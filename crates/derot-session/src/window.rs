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

/// What is known of a session's host and model, before the session's own sizes are considered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// The largest prompt that the model takes.
    pub window: Option<u64>,
    pub source: Source,
    /// The prompt size at which the host compacts by itself.
    pub compacts_at: Option<u64>,
    /// It also compacts when the prompt has grown by this much since the start or a compaction.
    pub compacts_after: Option<u64>,
}

/// In tokens, and under the names that OpenCode gives them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModelLimits {
    pub context: Option<u64>,
    /// Set if a prompt may not fill the whole context.
    pub input: Option<u64>,
    pub output: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Config,
    /// The host told a hook or the status line, or has it in its own settings.
    Host,
    Log,
    ModelTable,
    /// A request larger than the supposed window went through, so the real one is unknown.
    Contradicted,
    #[default]
    Unknown,
}

impl Window {
    pub fn of(ledger: &Ledger, settings: &Settings, limits: Limits) -> Self {
        let peak = ledger.context.model_peak;
        let (size, source) = match (settings.window, limits.window) {
            (Some(size), _) => (Some(size), Source::Config),
            (_, Some(size)) if peak > size => (None, Source::Contradicted),
            (_, Some(size)) => (Some(size), limits.source),
            _ => (None, Source::Unknown),
        };
        let grown = limits.compacts_after.zip(ledger.context.base);
        let grown = grown.map(|(growth, base)| base.saturating_add(growth));
        let threshold = limits.compacts_at.into_iter().chain(grown).min().filter(|at| {
            // One large result can push a request a little past the threshold. If a request is far
            // past it, the threshold must be wrong.
            let holds = *at > 0 && peak <= at.saturating_add(at / 8);
            holds && source != Source::Contradicted && size.is_none_or(|size| *at < size)
        });
        let usable = settings.usable_window.or(threshold).or(size);
        Self { size, usable, source, budget: settings.working_budget(size) }
    }
}
