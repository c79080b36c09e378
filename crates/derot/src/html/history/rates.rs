//! Tables of rates with their intervals, and what may be concluded from them.

use maud::{Markup, html};

use super::digest::Tally;
use crate::html::Safe;
use crate::rate::Rate;

/// A row with fewer sessions is shown, and nothing is concluded from it.
pub const LEAST_SESSIONS: usize = 5;

/// A kind of event, and what it is counted against.
pub struct Measure {
    pub name: &'static str,
    /// The name in a sentence, where it must be a plural.
    pub subject: &'static str,
    events: fn(&Tally) -> u64,
    pub unit: &'static str,
    pub chances: fn(&Tally) -> u64,
    /// How many its rate per hundred is shown with.
    decimals: usize,
}

/// A session's opening prompt cannot push back, so it is not counted: that would make small contexts
/// look better than they are.
pub const PUSHBACK: Measure = Measure {
    name: "Pushback",
    subject: "reported failures and corrections",
    events: |it| it.pushback,
    unit: "prompts",
    chances: |it| it.prompts,
    decimals: 0,
};
pub const FAULTS: Measure = Measure {
    name: "Faults",
    subject: "faults",
    events: |it| it.faults,
    unit: "calls",
    chances: |it| it.calls,
    decimals: 2,
};
pub const FAILED: Measure = Measure {
    name: "Failed calls",
    subject: "failed calls",
    events: |it| it.failed,
    decimals: 1,
    ..FAULTS
};

impl Measure {
    /// From one tally for each session.
    pub fn rate<'a>(&self, tallies: impl IntoIterator<Item = &'a Tally>) -> Option<Rate> {
        Rate::of(tallies.into_iter().map(|it| ((self.events)(it), (self.chances)(it))))
    }

    pub fn table(&self, heading: &str, rows: &[(&str, Rate)]) -> Markup {
        // The wide interval of a row with little data would squeeze all the others.
        let reach = |rate: &Rate| if is_sound(rate) { rate.high } else { rate.value };
        let top = rows.iter().map(|(_, rate)| reach(rate) * 1.05).fold(1e-9, f64::max);
        let top = if rows.iter().any(|(_, rate)| is_sound(rate)) {
            top
        } else {
            rows.iter().map(|(_, rate)| rate.high).fold(top, f64::max)
        };
        let share = |value: f64| format!("{:.1}%", value / top * 100.0);
        let shown = |value: f64| format!("{:.*}", self.decimals, value * 100.0);
        html! {
            table.rates {
                tr {
                    th { (heading) } th.extra { "Sessions" } th.unit { (self.unit) }
                    th.extra { (self.name) } th.rate { "Per 100 " (self.unit) } th.wide {}
                }
                @for (name, rate) in rows {
                    tr.thin[!is_sound(rate)] {
                        td { (Safe(name)) } td.extra { (rate.sessions) } td { (rate.calls) } td.extra { (rate.events) }
                        td { (shown(rate.value)) " " span.soft { "(" (shown(rate.low)) "–" (shown(rate.high)) ")" } }
                        td { div.range {
                            i style={ "left:" (share(rate.low)) ";width:" (share(rate.high.min(top) - rate.low)) } {}
                            b style={ "left:" (share(rate.value)) } {}
                        } }
                    }
                }
            }
        }
    }
}

pub fn is_sound(rate: &Rate) -> bool {
    rate.sessions >= LEAST_SESSIONS
}

/// "more" or "less", if `rate` differs from `base`. Only intervals that do not overlap count.
pub fn difference(rate: &Rate, base: &Rate) -> Option<&'static str> {
    let more = (rate.low > base.high).then_some("more");
    more.or((rate.high < base.low).then_some("less")).filter(|_| is_sound(rate) && is_sound(base))
}
