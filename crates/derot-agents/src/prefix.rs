//! Takes what it can from JSON that is cut short, as the start of a big file is.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// The fields at the start of an object, each value as JSON text.
pub struct Fields<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    /// A value that is cut short or damaged comes last, and has all the remaining text.
    pub fn of(text: &'a str) -> Self {
        let mut fields = Vec::new();
        let mut rest = after(text, '{');
        while let Some((key, tail)) = rest.map(split)
            && let Some((value, tail)) = after(tail, ':').map(split)
        {
            fields.push((key.trim_matches('"'), value));
            rest = after(tail, ',');
        }
        Self(fields)
    }

    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    /// The fields of the object at `key`; none if there is no such object.
    pub fn within(&self, key: &str) -> Self {
        Self::of(self.raw(key).unwrap_or_default())
    }
}

/// The items of an array, on the same terms as `Fields::of`.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = after(text, '[').filter(|rest| after(rest, ']').is_none());
    std::iter::from_fn(move || {
        let (item, tail) = split(rest?);
        rest = after(tail, ',');
        Some(item)
    })
}

/// Gives each of `parts`, which are slices of `text` in order, its line. `text` starts at `line`.
pub fn with_lines<'a>(
    text: &'a str,
    mut line: u64,
    parts: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (u64, &'a str)> {
    let mut counted = 0;
    parts.map(move |part| {
        let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
        let passed = text.as_bytes().get(counted..start).unwrap_or_default();
        line += memchr::memchr_iter(b'\n', passed).count() as u64;
        counted = start;
        (line, part)
    })
}

fn after(text: &str, mark: char) -> Option<&str> {
    text.trim_start().strip_prefix(mark)
}

fn split(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let first = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next();
    let length = first.and_then(Result::ok).map_or(text.len(), |value| value.get().len());
    text.split_at_checked(length).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_value_can_be_entered() {
        let fields = Fields::of(r#"{ "n": 1, "in": {"id": "a", "list": [true, {"x": "cu"#);
        assert_eq!(fields.get("n"), Some(1));
        let inner = fields.within("in");
        assert_eq!(inner.get::<String>("id").as_deref(), Some("a"));
        assert_eq!(items(inner.raw("list").unwrap()).collect::<Vec<_>>(), ["true", r#"{"x": "cu"#]);
        assert_eq!(items("[ ]").count(), 0);
    }
}
