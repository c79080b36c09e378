//! The ways in which numbers are written, in a config and on a command line.

use derot_text::time::Millis;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Tokens(pub u64);

/// Tokens to spend, which may be none.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Budget(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Share(pub f64);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Streak(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Span(pub Millis);

/// On a command line, a bare number is seconds.
impl std::str::FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
        Self::try_from(toml::Value::from(format!("{text}{unit}")))
    }
}

impl std::str::FromStr for Tokens {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().map_or_else(|_| text.into(), toml::Value::Integer))
    }
}

impl std::str::FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().map_or_else(|_| text.into(), toml::Value::Integer))
    }
}

impl TryFrom<toml::Value> for Budget {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let tokens = number(&value, &[("k", 1e3), ("K", 1e3), ("M", 1e6)]);
        let tokens = tokens.filter(|n| (0.0..=1e9).contains(n));
        tokens
            .map(|n| Self(n.round() as usize))
            .ok_or("expected a number of tokens, such as 8000 or \"8k\"")
    }
}

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let units = [
            ("s", 1e3),
            ("min", 6e4),
            ("m", 6e4),
            ("h", 3.6e6),
            ("d", 8.64e7),
            ("day", 8.64e7),
            ("days", 8.64e7),
        ];
        let span = number(&value, &units).filter(|n| *n == 0.0 || (*n > 0.0 && value.is_str()));
        span.map(|n| Self(n as Millis)).ok_or("expected a time, such as \"90s\" or \"5 min\"")
    }
}

impl TryFrom<toml::Value> for Tokens {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let tokens = number(&value, &[("k", 1e3), ("K", 1e3), ("M", 1e6)]).filter(|n| *n >= 100.0);
        tokens
            .map(|n| Self(n as u64))
            .ok_or("expected a number of tokens, such as 120000 or \"120k\"")
    }
}

impl TryFrom<toml::Value> for Share {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let share = number(&value, &[("%", 0.01)]).filter(|n| *n > 0.0 && *n <= 1.0);
        share.map(Self).ok_or("expected a share, such as 0.8 or \"80%\"")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Factor(pub f64);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Size(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Rise(pub f64);

impl TryFrom<toml::Value> for Rise {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let rise = number(&value, &[("%", 0.01)]).filter(|n| (0.1..=10.0).contains(n));
        rise.map(Self).ok_or("expected a rise from 10% to 1000%, such as 0.5 or \"50%\"")
    }
}

impl TryFrom<toml::Value> for Factor {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let factor = number(&value, &[("x", 1.0), ("×", 1.0)]).filter(|n| *n >= 1.0);
        factor.map(Self).ok_or("expected a factor of 1 or more, such as 3 or \"2.5x\"")
    }
}

impl TryFrom<toml::Value> for Size {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let size = number(&value, &[("kB", 1e3), ("KB", 1e3), ("MB", 1e6), ("GB", 1e9)])
            .filter(|n| *n >= 1e3);
        size.map(|n| Self(n as u64)).ok_or("expected a size, such as \"500 MB\"")
    }
}

impl TryFrom<toml::Value> for Streak {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let count = value.as_integer().and_then(|n| u32::try_from(n).ok()).filter(|n| *n >= 2);
        count.map(Self).ok_or("expected a whole number, 2 or more")
    }
}

fn number(value: &toml::Value, units: &[(&str, f64)]) -> Option<f64> {
    let Some(text) = value.as_str() else {
        return value.as_float().or(value.as_integer().map(|n| n as f64));
    };
    let scaled = |(unit, scale): &(&str, f64)| {
        Some(text.trim().strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    units.iter().find_map(scaled)
}
