//! The config's JSON Schema, made from the types that read it. The manual's reference is made from it.

use std::borrow::Cow;

use derot_live::playbook::Playbook;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::guards::{GuardTable, Strings};
use super::playbook::Choice;
use super::units::{Budget, Factor, Rise, Share, Size, Span, Streak, Tokens};
use super::{File, VERSION};

pub(super) struct ProfileName;

pub fn schema() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_toml));
    settings.inline_subschemas = true;
    let mut generator = settings.into_generator();
    let mut root = generator.root_schema_for::<File>().to_value();
    let [guard, strings] =
        [generator.root_schema_for::<GuardTable>(), generator.root_schema_for::<Strings>()].map(
            |mut it| {
                it.remove("$schema");
                it.to_value()
            },
        );
    let switch = |about: &str| json!({"type": "boolean", "description": about});
    let described = |mut schema: Value, about: &str| {
        schema["description"] = about.into();
        schema
    };
    root["title"] = "derot's config".into();
    // The keys that are taken out before `File` is read.
    let keys = &mut root["properties"];
    keys["version"] = json!({"type": "integer", "maximum": VERSION, "description": "The file's format. Default: 1."});
    keys["guard"] = json!({"type": "array", "items": guard, "description": "Tool calls to deny."});
    keys["default_guards"] = json!({
        "type": "object", "additionalProperties": false, "description": "The guards that need no config.",
        "properties": {
            "secrets": switch("Keep secrets files, such as `.env` and private keys, from the model. Default: true."),
            "derot": switch("Keep the agent from lifting pins, guards and hooks. Default: true."),
            "allow_read": described(strings, "Globs for exceptions to `secrets`."),
        },
    });
    root
}

/// TOML has no null, and an unknown key is most likely a slip.
fn for_toml(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|it| it != "null");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|it| !it.is_null());
    }
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
    for key in ["default", "format", "writeOnly"] {
        schema.remove(key);
    }
}

fn quantity(title: &str, units: &str, mut number: Value) -> Value {
    number["title"] = title.into();
    number["type"] = json!(["number", "string"]);
    number["pattern"] = format!(r"^\s*[0-9.]+\s*({units})\s*$").into();
    number
}

macro_rules! written_as {
    ($($name:ident: $schema:expr;)+) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                Schema::try_from($schema).unwrap_or_default()
            }
        }
    )+};
}

written_as! {
    Tokens: quantity("tokens", "k|K|M", json!({"minimum": 100}));
    Budget: quantity("tokens", "k|K|M", json!({"minimum": 0, "maximum": 1e9}));
    Share: quantity("share", "%", json!({"exclusiveMinimum": 0, "maximum": 1}));
    Rise: quantity("share", "%", json!({"minimum": 0.1, "maximum": 10}));
    Factor: quantity("factor", "x|×", json!({"minimum": 1}));
    Size: quantity("size", "kB|KB|MB|GB", json!({"minimum": 1000}));
    Span: quantity("time", "s|min|m|h|d|day|days", json!({"minimum": 0, "maximum": 0}));
    Streak: json!({"type": "integer", "minimum": 2});
    Strings: json!({"title": "string or list", "type": ["string", "array"], "items": {"type": "string"}});
    ProfileName: json!({"type": "string", "enum": ["conservative", "standard", "aggressive"]});
    Choice: json!({"type": "string", "enum": Vec::from_iter(Playbook::ALL.map(Playbook::name).into_iter().chain(["off"]))});
}
