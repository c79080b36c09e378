//! A JSON value that is parsed only when needed. An unexpected type does not fail the record.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

/// A value of any type, or none.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Raw<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Raw<'a> {
    pub fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// As the log has it; empty when absent or null.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    /// A string that needs no unescaping, such as a type or an id; else empty.
    pub fn word(self) -> &'a str {
        self.json().strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or_default()
    }

    /// The texts in a string, a list of content parts, or an object around either.
    pub fn texts(self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Part<'a> {
            text: Option<String>,
            #[serde(default, borrow)]
            content: Raw<'a>,
        }
        let flat = |raw: Raw<'a>| match raw.json().as_bytes().first() {
            Some(b'[') => {
                raw.get::<Vec<Part>>().into_iter().flatten().filter_map(|part| part.text).collect()
            }
            _ => raw.get::<String>().into_iter().collect(),
        };
        match self.json().starts_with('{').then(|| self.get::<Part>()).flatten() {
            Some(object) => flat(object.content),
            None => flat(self),
        }
    }

    pub fn text(self) -> String {
        joined(self.texts())
    }

    /// JSON that may have been wrapped in a string, as a call's arguments are.
    pub fn unwrapped(self) -> Cow<'a, str> {
        self.get::<String>().map_or(Cow::Borrowed(self.json()), Cow::Owned)
    }
}

pub fn joined(mut texts: Vec<String>) -> String {
    match texts.len() {
        1 => texts.swap_remove(0),
        _ => texts.join("\n"),
    }
}
