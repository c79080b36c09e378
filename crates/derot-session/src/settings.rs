//! Thresholds and their profiles. They are practitioners' starting points, not measured facts.

use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

/// The share of the usable window that is critical in every profile.
pub const CRITICAL: f64 = 0.95;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    Conservative,
    #[default]
    Standard,
    Aggressive,
}

/// A profile, and whatever the user set on top of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub profile: Profile,
    pub window: Option<u64>,
    pub usable_window: Option<u64>,
    pub working_budget: Option<u64>,
    pub compact_at: Option<f64>,
    pub alert_at: Option<f64>,
    /// The share of the usable window at which hooks stop for the user. Off unless set.
    pub pause_at: Option<f64>,
    pub cooldown: Option<Millis>,
    pub max_consecutive_errors: Option<u32>,
    pub max_session: Option<Millis>,
    pub error_rise: Option<f64>,
    pub token_spike: Option<f64>,
    pub max_tool_output: Option<u64>,
    pub keep_recent: Option<f64>,
    pub compression_target: Option<f64>,
    pub muted: Vec<String>,
}

impl Settings {
    pub fn working_budget(&self, window: Option<u64>) -> u64 {
        let (twelfths, cap) = self.pick([(4, 100_000), (6, 128_000), (9, 256_000)]);
        let share = window.map(|window| window.saturating_mul(twelfths) / 12);
        self.working_budget.unwrap_or(share.map_or(cap, |share| share.min(cap)))
    }

    pub fn compact_at(&self) -> f64 {
        self.compact_at.unwrap_or(self.pick([0.70, 0.80, 0.90]))
    }

    pub fn alert_at(&self) -> f64 {
        self.alert_at.unwrap_or(self.pick([0.85, 0.90, 0.95]))
    }

    pub fn cooldown(&self) -> Millis {
        self.cooldown.unwrap_or(self.pick([10, 5, 2]) * MINUTE)
    }

    pub fn is_muted(&self, signal: &str) -> bool {
        self.muted.iter().any(|muted| muted == signal)
    }

    pub fn max_consecutive_errors(&self) -> u32 {
        self.max_consecutive_errors.unwrap_or(self.pick([2, 3, 5]))
    }

    pub fn max_session(&self) -> Millis {
        self.max_session.unwrap_or(self.pick([30, 45, 60]) * MINUTE)
    }

    pub fn error_rise(&self) -> f64 {
        self.error_rise.unwrap_or(self.pick([1.5, 2.0, 3.0]))
    }

    pub fn token_spike(&self) -> f64 {
        self.token_spike.unwrap_or(self.pick([0.3, 0.5, 1.0]))
    }

    pub fn max_tool_output(&self) -> u64 {
        self.max_tool_output.unwrap_or(self.pick([1_000, 2_000, 5_000]))
    }

    pub fn keep_recent(&self) -> f64 {
        self.keep_recent.unwrap_or(self.pick([0.15, 0.10, 0.05]))
    }

    pub fn compression_target(&self) -> f64 {
        self.compression_target.unwrap_or(self.pick([5.0, 3.0, 2.0]))
    }

    fn pick<T: Copy>(&self, columns: [T; 3]) -> T {
        columns[self.profile as usize]
    }
}

impl std::str::FromStr for Profile {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}
