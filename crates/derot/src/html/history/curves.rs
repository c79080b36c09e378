//! Pushback, faults and failed calls against the size of the context.

use maud::{Markup, html};

use super::digest::{BANDS, Digest};
use super::rates::{FAILED, FAULTS, LEAST_SESSIONS, Measure, PUSHBACK, difference, is_sound};
use crate::rate::Rate;

pub struct Curve {
    measure: &'static Measure,
    rates: Vec<(&'static str, Rate)>,
    conclusion: String,
    pub shows_something: bool,
}

pub fn all(sessions: &[Digest]) -> Vec<Curve> {
    [&PUSHBACK, &FAULTS, &FAILED].into_iter().map(|it| Curve::new(sessions, it)).collect()
}

impl Curve {
    fn new(sessions: &[Digest], measure: &'static Measure) -> Self {
        let rate = |at: usize| measure.rate(sessions.iter().map(|it| &it.bands[at]));
        let rates: Vec<_> =
            (0..BANDS.len()).filter_map(|at| Some((BANDS[at].1, rate(at)?))).collect();
        let sound: Vec<_> = rates.iter().filter(|(_, rate)| is_sound(rate)).collect();
        let what = measure.subject;
        let found = sound.split_first().and_then(|((small, base), larger)| {
            let differing = |word: &'static str| {
                let (band, _) = larger.iter().find(|it| difference(&it.1, base) == Some(word))?;
                Some(format!(
                    "In these sessions, {what} are {word} frequent at {band} than at {small}."
                ))
            };
            differing("more").or_else(|| differing("less"))
        });
        let shows_something = found.is_some();
        let conclusion = found.unwrap_or_else(|| match sound.len() {
            0 | 1 => format!(
                "The data cannot tell: it takes {LEAST_SESSIONS} sessions in each of two bands."
            ),
            _ => format!(
                "The data cannot tell whether {what} rise with the context: the intervals overlap."
            ),
        });
        Self { measure, rates, conclusion, shows_something }
    }

    pub fn title(&self) -> String {
        format!("{} against context size", self.measure.name)
    }

    pub fn render(&self) -> Markup {
        html! {
            p { (self.conclusion) }
            @if !self.rates.is_empty() { (self.measure.table("Context", &self.rates)) }
            @if self.shows_something {
                p.legend { "Harder tasks make longer sessions, so a difference need not come from the size." }
            }
        }
    }
}
