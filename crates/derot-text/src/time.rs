//! Log times, as milliseconds since the Unix epoch.

pub type Millis = i64;

pub const MINUTE: Millis = 60_000;

/// Reads an RFC 3339 time.
pub fn parse(text: &str) -> Option<Millis> {
    text.parse::<jiff::Timestamp>().ok().map(|t| t.as_millisecond())
}

pub fn rfc3339(time: Millis) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(time).ok()?.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
}

/// In UTC, so that a note is the same wherever it is written.
pub fn date_time(time: Millis) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(time).ok()?.strftime("%Y-%m-%d %H:%M UTC").to_string())
}

pub fn date(time: Millis) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(time).ok()?.strftime("%Y-%m-%d").to_string())
}

/// A span in the unit that a person would use: `52 min`, `3 h 10 min`, `4 days`.
pub fn span(length: Millis) -> String {
    let minutes = length.max(0) / MINUTE;
    match (minutes / 60, minutes % 60) {
        (0, 0) => "under 1 min".to_owned(),
        (0, m) => format!("{m} min"),
        (h @ 48.., _) => format!("{} days", h / 24),
        (h, m) if m == 0 || h >= 10 => format!("{h} h"),
        (h, m) => format!("{h} h {m} min"),
    }
}
