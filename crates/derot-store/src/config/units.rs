//! The ways in which numbers are written, in a config and on a command line.

use std::str::FromStr;
use std::time::Duration;

use derot_text::time::{MINUTE, Millis};
use serde::Deserialize;
use toml::Value;

/// The suffixes that a number may have, each with what it multiplies by.
type Units = &'static [(&'static str, f64)];

const TOKENS: Units = &[("k", 1e3), ("K", 1e3), ("M", 1e6)];
const PERCENT: Units = &[("%", 0.01)];
const TIMES: Units = &[("x", 1.0), ("×", 1.0)];
const BYTES: Units = &[("kB", 1e3), ("KB", 1e3), ("MB", 1e6), ("GB", 1e9)];
const DAY: f64 = 8.64e7;
const TIME: Units =
    &[("s", 1e3), ("min", 6e4), ("m", 6e4), ("h", 3.6e6), ("d", DAY), ("day", DAY), ("days", DAY)];

/// Defines a type for each kind of number: what is expected, and how it is read from a TOML value.
macro_rules! quantities {
    ($($(#[$doc:meta])* $name:ident($inner:ty), $expected:literal, $read:expr;)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
        #[serde(try_from = "Value")]
        pub struct $name(pub $inner);

        impl TryFrom<Value> for $name {
            type Error = &'static str;

            fn try_from(value: Value) -> Result<Self, Self::Error> {
                let read: fn(&Value) -> Option<f64> = $read;
                read(&value).map(|n| Self(n as $inner)).ok_or(concat!("expected ", $expected))
            }
        }
    )+};
}

quantities! {
    Tokens(u64), "a number of tokens, such as 120000 or \"120k\"",
        |value| number(value, TOKENS).filter(|n| *n >= 100.0);
    /// Tokens to spend, which may be none.
    Budget(usize), "a number of tokens, such as 8000 or \"8k\"",
        |value| number(value, TOKENS).filter(|n| (0.0..=1e9).contains(n)).map(f64::round);
    Share(f64), "a share, such as 0.8 or \"80%\"",
        |value| number(value, PERCENT).filter(|n| *n > 0.0 && *n <= 1.0);
    Rise(f64), "a rise from 10% to 1000%, such as 0.5 or \"50%\"",
        |value| number(value, PERCENT).filter(|n| (0.1..=10.0).contains(n));
    Factor(f64), "a factor of 1 or more, such as 3 or \"2.5x\"",
        |value| number(value, TIMES).filter(|n| *n >= 1.0);
    Size(u64), "a size, such as \"500 MB\"",
        |value| number(value, BYTES).filter(|n| *n >= 1e3);
    /// A length of time. Only zero needs no unit.
    Span(Millis), "a time, such as \"90s\" or \"5 min\"",
        |value| number(value, TIME).filter(|n| *n == 0.0 || *n > 0.0 && value.is_str());
    Streak(u32), "a whole number, 2 or more",
        |value| u32::try_from(value.as_integer()?).ok().filter(|n| *n >= 2).map(f64::from);
}

impl Span {
    pub fn minutes(count: Millis) -> Self {
        Self(count * MINUTE)
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }
}

/// On a command line, a bare number is seconds.
impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
        Self::try_from(Value::from(format!("{text}{unit}")))
    }
}

impl FromStr for Tokens {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().map_or_else(|_| text.into(), Value::Integer))
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().map_or_else(|_| text.into(), Value::Integer))
    }
}

fn number(value: &Value, units: &[(&str, f64)]) -> Option<f64> {
    let Some(text) = value.as_str() else {
        return value.as_float().or(value.as_integer().map(|n| n as f64));
    };
    let scaled = |(unit, scale): &(&str, f64)| {
        Some(text.trim().strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    units.iter().find_map(scaled)
}
