//! A config as a list of single settings, so that each can be trusted or held back by itself.

use std::path::Path;

use derot_text::secrets;
use toml::de::DeValue;
use toml::{Spanned, Table, Value};
use toml_edit::Key;

use super::VERSION;
use super::salvage::Reader;

/// One key with its value, one guard, or one item of a list that adds up across files.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// A TOML document of one line. It is the same however the file is laid out or commented.
    pub line: String,
    pub effect: Effect,
    key: String,
    value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Turns a default guard on, or protects files in a run.
    Tightens,
    /// Turns a default guard off, or makes an exception to one.
    Loosens,
    /// A guard. Its reason is read by a model.
    Guards,
    MovesNotes,
    /// Can silence a signal or the stop gate, skip a run's approval, or put words in its prompts.
    Quiets,
    /// All the rest, such as thresholds.
    Tunes,
}

impl Setting {
    /// The settings in every part of the text that parses.
    pub fn all_in(config: &str) -> Vec<Self> {
        // Git may change line ends at a checkout, inside a string of several lines too.
        let config = config.replace("\r\n", "\n");
        let mut reader = Reader::new(Path::new(""), &config);
        let (mut all, mut is_newer) = (Vec::new(), false);
        for (_, table) in reader.tables() {
            let table = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
            let mut table: Table = reader.value(table, "").unwrap_or_default();
            let version = table.remove("version").and_then(|version| version.as_integer());
            is_newer |= version > Some(VERSION.into());
            table.into_iter().for_each(|(key, value)| split(vec![key], value, &mut all));
        }
        // If the file has a newer format, only its guards are read.
        let is_guard = |it: &Self| matches!(it.effect, Effect::Guards | Effect::Tightens);
        all.retain(|it| !is_newer || is_guard(it) || it.effect == Effect::Loosens);
        all
    }

    /// The line with any secret masked, and still valid TOML.
    pub fn masked(&self) -> String {
        let mut value = self.value.clone();
        each_string(&mut value, &|text| *text = secrets::mask(text).into_owned());
        format!("{} = {}", self.key, inline(&value))
    }

    pub fn key(&self) -> &str {
        &self.key
    }
}

fn split(path: Vec<String>, value: Value, all: &mut Vec<Setting>) {
    let names: Vec<&str> = path.iter().map(String::as_str).collect();
    let effect = match (names.as_slice(), &value) {
        (["guard" | "guards"], _) => Effect::Guards,
        (_, Value::Table(table)) => {
            for (key, value) in table {
                split([path.clone(), vec![key.clone()]].concat(), value.clone(), all);
            }
            return;
        }
        (["default_guards" | "default-guards", _], Value::Boolean(true)) => Effect::Tightens,
        (["default_guards" | "default-guards", _], _) => Effect::Loosens,
        (["run", "protect"], _) => Effect::Tightens,
        (["phases", _], _) | (["run", "approval"], Value::Boolean(false)) => Effect::Quiets,
        (["notes", _], _) => Effect::MovesNotes,
        (["mute" | "checks"], _)
        | (
            ["hooks", "stop_gate" | "plain_rules" | "agent_pins" | "carry_on"],
            Value::Boolean(false),
        ) => Effect::Quiets,
        _ => Effect::Tunes,
    };
    let values = match value {
        Value::Array(guards) if effect == Effect::Guards => guards,
        Value::Array(items) if effect != Effect::Tunes => {
            items.into_iter().map(|item| Value::Array(vec![item])).collect()
        }
        value => vec![value],
    };
    let key = match effect {
        Effect::Guards => "guard".to_owned(),
        _ => names.iter().map(|name| Key::new(*name).to_string()).collect::<Vec<_>>().join("."),
    };
    all.extend(values.into_iter().map(|value| {
        let line = format!("{key} = {}", inline(&value));
        Setting { line, effect, key: key.clone(), value }
    }));
}

/// Digests of these lines are stored, so they must not change with a library's style of quoting.
fn inline(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        // Each escape of JSON's is one of TOML's too.
        Value::String(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        Value::Table(table) => {
            let pair = |(key, value)| format!("{} = {}", Key::new(key), inline(value));
            let mut pairs: Vec<String> = table.iter().map(pair).collect();
            pairs.sort();
            format!("{{ {} }}", joined(pairs))
        }
        other => other.to_string(),
    }
}

fn each_string(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Table(table) => table.iter_mut().for_each(|(_, item)| each_string(item, change)),
        _ => {}
    }
}
