//! One notice to the user for each threshold that the context crosses.

use derot_session::ledger::context::Size;
use derot_session::moment::Moment;
use derot_session::settings::{CRITICAL, Settings};
use derot_session::window::Window;
use derot_text::text::tokens;
use serde::{Deserialize, Serialize};

/// With fewer tokens than this left before 95%, a notice waits no longer.
const ROOM_TO_WAIT: f64 = 12_000.0;
/// A context must shrink by this share before the same threshold can be crossed again.
const SLACK: f64 = 0.1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Levels {
    /// How many of the three thresholds were reached, and how many of those the user was told of.
    reached: usize,
    told: usize,
    paused: bool,
    hinted: bool,
}

#[derive(Debug, Default)]
pub struct Notice {
    /// A threshold has just been crossed, whether or not there is anything to say yet.
    pub crossed: bool,
    /// How full the context is, and what to do about it.
    pub text: Option<(String, &'static str)>,
}

impl Levels {
    pub fn notice(
        &mut self,
        used: Size,
        window: &Window,
        settings: &Settings,
        moment: &Moment,
    ) -> Notice {
        let Some(usable) = window.usable else { return Notice::default() };
        let share = used.tokens as f64 / usable as f64;
        let thresholds = [settings.compact_at(), settings.alert_at(), CRITICAL];
        let level =
            |share: f64| thresholds.iter().rposition(|at| share >= *at).map_or(0, |i| i + 1);
        let crossed = level(share) > self.reached;
        self.reached = self.reached.min(level(share + SLACK)).max(level(share));
        self.told = self.told.min(self.reached);

        let can_wait = (CRITICAL - share) * usable as f64 >= ROOM_TO_WAIT;
        if level(share) <= self.told || (can_wait && !moment.good) {
            return Notice { crossed, text: None };
        }
        self.told = level(share);
        let limit =
            if window.usable == window.size { "window" } else { "at which it is compacted" };
        let advice = match self.told {
            3 => "Run `derot handoff` now, and start a fresh session.",
            _ if moment.good => "This is a good time for `derot handoff` and a fresh session.",
            _ => "Run `derot handoff` when this step is done.",
        };
        let (percent, usable) = ((share * 100.0).floor(), tokens(usable));
        let fact = format!("the context is at {used}, {percent:.0}% of the {usable} {limit}");
        Notice { crossed, text: Some((fact, advice)) }
    }

    /// Whether to stop for the user now. Once they carry on, it is their choice.
    pub fn pause(&mut self, used: u64, window: &Window, settings: &Settings) -> bool {
        let Some((at, usable)) = settings.pause_at.zip(window.usable) else { return false };
        let share = used as f64 / usable as f64;
        self.paused &= share + SLACK >= at;
        share >= at && !std::mem::replace(&mut self.paused, true)
    }

    /// Whether to remark on a read of `size` tokens.
    pub fn hint(&mut self, used: u64, size: u64, window: &Window) -> bool {
        let crosses = used < window.budget && used + size >= window.budget;
        crosses && size >= 2_000 && !std::mem::replace(&mut self.hinted, true)
    }
}
