//! A time as people give it to a filter.

use std::str::FromStr;

use derot_store::config::Span;
use derot_text::time::{self, Millis};

#[derive(Clone, Copy)]
pub enum When {
    Ago(Millis),
    At(Millis),
}

impl When {
    pub fn time(self, now: Millis) -> Millis {
        match self {
            Self::Ago(span) => now.saturating_sub(span),
            Self::At(time) => time,
        }
    }
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = time::parse(text).or_else(|| time::parse(&format!("{text}T00:00:00Z")));
        // A `Span` takes a bare number for seconds, which nobody means here.
        let span = text.parse::<Span>().ok().filter(|_| text.parse::<f64>().is_err());
        time.map(Self::At)
            .or(span.map(|span| Self::Ago(span.0)))
            .ok_or("expected a time such as 2h or 7d, or a date such as 2026-03-02")
    }
}
