//! Claude Code's records, borrowed from the line. Bulky fields stay unparsed until they are needed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::json::lenient;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    pub r#type: Str<'a>,
    pub subtype: Str<'a>,
    pub uuid: Str<'a>,
    pub parent_uuid: Str<'a>,
    pub timestamp: Str<'a>,
    pub session_id: Str<'a>,
    pub agent_id: Str<'a>,
    pub cwd: Str<'a>,
    pub git_branch: Str<'a>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_api_error_message: Option<bool>,
    pub requested_model: Str<'a>,
    pub prompt_source: Str<'a>,
    pub tool_denial_kind: Str<'a>,
    pub operation: Str<'a>,
    pub content: Content<'a>,
    #[serde(alias = "customTitle")]
    pub ai_title: Str<'a>,
    pub pr_url: Str<'a>,
    pub message: Option<Message<'a>>,
    pub origin: Option<&'a RawValue>,
    pub tool_use_result: Option<&'a RawValue>,
    pub compact_metadata: Option<&'a RawValue>,
    pub attachment: Option<&'a RawValue>,
    pub rendered: Option<&'a RawValue>,
    pub data: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Str<'a>,
    pub model: Str<'a>,
    pub stop_reason: Str<'a>,
    pub content: Content<'a>,
    pub usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    pub r#type: Str<'a>,
    pub text: Str<'a>,
    pub id: Str<'a>,
    pub name: Str<'a>,
    pub tool_use_id: Str<'a>,
    pub is_error: Option<bool>,
    pub content: Content<'a>,
    pub thinking: Option<&'a RawValue>,
    pub input: Option<&'a RawValue>,
    pub source: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactMetadata {
    pub trigger: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub pre_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Attachment<'a> {
    pub r#type: Str<'a>,
    pub filename: Str<'a>,
    pub prompt: Content<'a>,
    pub command_mode: Str<'a>,
    pub is_meta: Option<bool>,
    pub origin: Option<&'a RawValue>,
}

/// The `data` of a `progress` record, which nests a subagent's records.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Nested<'a> {
    pub message: Record<'a>,
}

/// Parses a field that was put off; a field of another shape is absent.
pub fn part<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// A string, or empty when the field is absent or of another type.
#[derive(Default)]
pub struct Str<'a>(pub Cow<'a, str>);

/// Blocks; a bare string is one text block.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

impl Content<'_> {
    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.0.iter().map(|b| &*b.text).filter(|t| !t.is_empty()).collect();
        texts.join("\n")
    }
}

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match deserializer.deserialize_any(Loose::<IgnoredAny>(PhantomData))? {
            Shape::Text(text) => Self(text),
            _ => Self::default(),
        })
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match deserializer.deserialize_any(Loose(PhantomData))? {
            Shape::Text(text) => {
                vec![Block { r#type: Str("text".into()), text: Str(text), ..Block::default() }]
            }
            Shape::List(blocks) => blocks,
            Shape::Other => Vec::new(),
        }))
    }
}

enum Shape<'de, T> {
    Text(Cow<'de, str>),
    List(Vec<T>),
    Other,
}

/// An untagged enum would do the same, but buffers every value and cannot hold a `RawValue`.
struct Loose<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Loose<T> {
    type Value = Shape<'de, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Shape::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Shape::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::with_capacity(1);
        while let Some(item) = seq.next_element()? {
            items.push(item);
        }
        Ok(Shape::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Shape::Other)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Shape::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Shape::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Shape::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Shape::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Shape::Other)
    }
}
