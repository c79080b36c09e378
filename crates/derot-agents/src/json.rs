//! JSON as logs really have it: with bad UTF-8, lone surrogates and fields of shifting type.

use std::borrow::Cow;
use std::path::Path;

use derot_text::hash;
use derot_text::text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, files};

/// A log that is one JSON document is held in memory, so its size has a limit.
const MAX_DOCUMENT: u64 = 256 << 20;

/// Text that `serde_json` accepts: bad bytes and lone surrogates become U+FFFD.
pub fn repair(bytes: &[u8]) -> Cow<'_, str> {
    let mut text = match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => text::decode(bytes),
    };
    for at in lone_surrogates(text.as_bytes()) {
        text.to_mut().replace_range(at + 2..at + 6, "fffd");
    }
    text
}

/// The repaired text of a log that is one JSON document.
pub fn document(path: &Path) -> Result<String, Error> {
    let bytes = files::head(path, MAX_DOCUMENT + 1).map_err(|e| Error::unreadable(path, e))?;
    if bytes.len() as u64 > MAX_DOCUMENT {
        return Err(Error::unreadable(path, "it is one JSON document of over 256 MiB"));
    }
    Ok(repair(&bytes).into_owned())
}

/// For `deserialize_with`: a field of an unexpected type is absent, and its record still reads.
pub fn lenient<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let raw = <&RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

/// A string field of a loosely typed object.
pub fn string(value: &Value, key: &str) -> Option<String> {
    value.get(key)?.as_str().map(str::to_owned)
}

/// The items of a list; none if it is of another type.
pub fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// Equal for calls that ask the same thing, whatever their spacing, key order or commentary.
pub fn fingerprint(tool: &str, input: &Value) -> u64 {
    const COMMENTARY: &[&str] = &[
        "description",
        "justification",
        "max_output_tokens",
        "timeout",
        "timeout_ms",
        "yield_time_ms",
    ];
    let seed = hash::of(tool);
    let add = |seed: u64, value: &Value| match value {
        Value::String(text) => hash::chain(seed, text),
        other => hash::chain(seed, other.to_string()),
    };
    match input {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !COMMENTARY.contains(&key.as_str()))
            .fold(0, |sum, (key, value)| sum ^ add(hash::chain(seed, key), value))
            .wrapping_add(seed),
        other => add(seed, other),
    }
}

fn lone_surrogates(text: &[u8]) -> Vec<usize> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |n, d| Some(n * 16 + char::from(*d).to_digit(16)?))
    };
    let mut lone = Vec::new();
    let mut pair_end = 0;
    for at in memchr::memmem::find_iter(text, b"\\u") {
        let Some(code @ 0xd800..0xe000) = unit(at).filter(|_| at >= pair_end) else { continue };
        if text[..at].iter().rev().take_while(|b| **b == b'\\').count() % 2 == 1 {
            continue;
        }
        if code < 0xdc00 && matches!(unit(at + 6), Some(0xdc00..0xe000)) {
            pair_end = at + 12;
        } else {
            lone.push(at);
        }
    }
    lone
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn repair_keeps_pairs_and_replaces_halves() {
        let text = repair(br#""\ud83d\ude00 \ud83d \udE00 \\ud83d""#);
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), "😀 \u{fffd} \u{fffd} \\ud83d");
        assert_eq!(repair(b"a\xffb"), "a\u{fffd}b");
    }

    #[test]
    fn fingerprint_ignores_commentary_only() {
        let plain = fingerprint("Bash", &json!({"command": "ls"}));
        assert_eq!(plain, fingerprint("Bash", &json!({"description": "List", "command": "ls"})));
        assert_ne!(plain, fingerprint("Bash", &json!({"command": "ls -a"})));
        assert_ne!(plain, fingerprint("Other", &json!({"command": "ls"})));
    }
}
