//! Splits a JSON object into its members without decoding them.
//!
//! Most of a log's bytes are text that no event needs. `serde_json` stops at each escape while
//! skipping it; this stops only at quotes, and so checks structure but not the inside of strings.
//! On real Claude Code logs it takes 6 instructions a byte, where derived structs with `RawValue`
//! fields take 16. That difference would put a scan over its target.

use std::borrow::Cow;

/// Calls `member` with each key, undecoded, and its value's JSON. `None` unless `text` is one object.
pub fn each<'a>(
    text: &'a str,
    mut member: impl FnMut(&'a str, &'a str) -> Option<()>,
) -> Option<()> {
    let mut rest = text.strip_prefix('{')?.trim_ascii_start();
    if rest == "}" {
        return Some(());
    }
    loop {
        let (key, after) = rest.split_at(string_end(rest.strip_prefix('"')?.as_bytes())? + 1);
        let after = after.trim_ascii_start().strip_prefix(':')?.trim_ascii_start();
        let (value, after) = after.split_at(value_end(after.as_bytes())?);
        member(&key[1..key.len() - 1], value)?;
        match after.trim_ascii_start() {
            "}" => return Some(()),
            more => rest = more.strip_prefix(',')?.trim_ascii_start(),
        }
    }
}

/// The same for the items of an array.
pub fn items<'a>(text: &'a str, mut item: impl FnMut(&'a str) -> Option<()>) -> Option<()> {
    let mut rest = text.strip_prefix('[')?.trim_ascii_start();
    while rest != "]" {
        let (value, after) = rest.split_at(value_end(rest.as_bytes())?);
        item(value)?;
        let after = after.trim_ascii_start();
        rest = after.strip_prefix(',').unwrap_or(after).trim_ascii_start();
    }
    Some(())
}

/// Decodes a JSON string, borrowing it when it has no escapes.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    let (mut out, mut done) = (String::new(), 0);
    for at in memchr::memchr_iter(b'\\', inner.as_bytes()) {
        if at < done {
            continue;
        }
        let escaped = match inner.as_bytes().get(at + 1)? {
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b @ (b'"' | b'\\' | b'/') => char::from(*b),
            _ => return serde_json::from_str(json).ok().map(Cow::Owned),
        };
        out.reserve(inner.len() - done);
        out.push_str(&inner[done..at]);
        out.push(escaped);
        done = at + 2;
    }
    Some(if done == 0 { Cow::Borrowed(inner) } else { Cow::Owned(out + &inner[done..]) })
}

fn value_end(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => Some(1 + string_end(&bytes[1..])?),
        b'{' | b'[' => {
            let (mut at, mut depth) = (1, 1usize);
            while depth > 0 {
                match bytes.get(at)? {
                    b'"' => at += string_end(&bytes[at + 1..])?,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                at += 1;
            }
            Some(at)
        }
        _ => {
            let is_scalar = |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'+' | b'.');
            bytes.iter().position(|b| !is_scalar(b)).filter(|end| *end > 0)
        }
    }
}

/// How many bytes it takes to get past the closing quote, from just after the opening one.
fn string_end(bytes: &[u8]) -> Option<usize> {
    let closes =
        |at: &usize| bytes[..*at].iter().rev().take_while(|b| **b == b'\\').count() % 2 == 0;
    // Most strings are short keys, and end sooner than a call to memchr begins.
    let head = bytes.first_chunk().map_or(0, |head| u128::from_le_bytes(*head));
    let (ones, others) = (u128::MAX / 255, head ^ (u128::MAX / 255 * u128::from(b'"')));
    let quotes = others.wrapping_sub(ones) & !others & (ones << 7);
    let early = Some(quotes.trailing_zeros() as usize / 8).filter(|at| *at < 16).filter(closes);
    early.or_else(|| memchr::memchr_iter(b'"', bytes).find(closes)).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Map, Value, json};

    fn split(text: &str) -> Option<Value> {
        let mut members = Map::new();
        super::each(text, |key, value| {
            members.insert(key.to_owned(), serde_json::from_str(value).ok()?);
            Some(())
        })?;
        Some(members.into())
    }

    proptest! {
        #[test]
        fn agrees_with_serde_and_rejects_a_cut_object(text in r#"[a"\\{}\[\],:é\n\x01]{0,12}"#, cut in 0..60usize) {
            let object = json!({"a": text, "b": [{"c": text}, -1.5e30, null], "d": true, "e": {}});
            let compact = object.to_string();
            let quoted = json!(text).to_string();
            prop_assert_eq!(super::string(&quoted), Some(text.into()));
            prop_assert_eq!(split(&compact), Some(object.clone()));
            prop_assert_eq!(split(&format!("{object:#}")), Some(object));
            let cut = compact.floor_char_boundary(cut.min(compact.len() - 1));
            prop_assert_eq!(split(&compact[..cut]), None);
        }
    }
}
