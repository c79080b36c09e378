//! `[[guard]]` and `[default_guards]`. An invalid guard or key is left out, and the others still count.

use derot_session::guard::{Glob, Guard, Policy, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::salvage::Reader;

/// Every tool call is checked against every guard, so their number is capped.
const MAX_GUARDS: usize = 500;

// One `[[guard]]` table. A doc comment here would become part of the schema.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GuardTable {
    /// What the agent is told when a call is denied.
    #[serde(skip_serializing)]
    pub reason: Strings,
    /// Globs for paths that may not be read.
    #[serde(alias = "deny-read")]
    pub deny_read: Strings,
    /// Globs for paths that may not be changed.
    #[serde(alias = "deny-write")]
    pub deny_write: Strings,
    /// Patterns for commands that may not run.
    #[serde(alias = "deny-command")]
    pub deny_command: Strings,
    /// Patterns for commands that may run only once `require` has passed.
    pub before: Strings,
    /// Commands that must have passed since the last edit.
    pub require: Strings,
}

/// A list, or one string that stands for a list of one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Strings(pub Vec<String>);

/// Moves the guards' keys out of a file's table and into the policy.
pub(super) fn take(table: &mut DeTable, source: Source, reader: &mut Reader, policy: &mut Policy) {
    // Accept `guards` too: it is an easy mistake, and can mean nothing else.
    for value in ["guard", "guards"].iter().filter_map(|key| table.remove(*key)) {
        let values = match value.get_ref() {
            DeValue::Array(values) => values.to_vec(),
            _ => vec![value],
        };
        for value in values {
            let span = value.span();
            match reader.value::<GuardTable>(value, "guard").map(|table| table.guards(source)) {
                Some(_) if policy.guards.len() >= MAX_GUARDS => {
                    return reader.fail(Some(span), &format!("there are over {MAX_GUARDS} guards"));
                }
                Some(Ok(guards)) => policy.guards.extend(guards),
                Some(Err(cause)) => reader.fail(Some(span), &cause),
                None => {}
            }
        }
    }
    for value in ["default_guards", "default-guards"].iter().filter_map(|key| table.remove(*key)) {
        let span = value.span();
        let DeValue::Table(defaults) = value.into_inner() else {
            reader.fail(Some(span), "expected a table, as in [default_guards]");
            continue;
        };
        for (key, value) in defaults {
            default(key.get_ref(), value, reader, policy);
        }
    }
}

fn default(key: &str, value: Spanned<DeValue>, reader: &mut Reader, to: &mut Policy) {
    let span = value.span();
    match key {
        "secrets" | "derot" => {
            let switch = if key == "secrets" { &mut to.secrets } else { &mut to.derot };
            *switch = reader.value(value, key).unwrap_or(*switch);
        }
        "allow_read" | "allow-read" => {
            for glob in reader.value::<Strings>(value, key).unwrap_or_default().0 {
                match Glob::check(&glob) {
                    Ok(()) => to.allow_read.push(glob),
                    Err(cause) => reader.fail(Some(span.clone()), &cause),
                }
            }
        }
        _ => reader.unknown(&format!("default_guards.{key}")),
    }
}

impl GuardTable {
    /// The guards that this table stands for: one for each command in `require`.
    fn guards(self, source: Source) -> Result<Vec<Guard>, String> {
        let required = self.require.0.iter().flat_map(|commands| commands.split(" && "));
        let mut required = required.map(|command| Some(command.trim().to_owned()));
        let first = Guard {
            reason: self.reason.0.join(" "),
            deny_read: self.deny_read.0,
            deny_write: self.deny_write.0,
            deny_command: self.deny_command.0,
            before: self.before.0,
            require: required.next().flatten(),
            source,
        };
        let (reason, before) = (first.reason.clone(), first.before.clone());
        let more = Guard { reason, before, source, ..Guard::default() };
        let more = required.take(MAX_GUARDS).map(|require| Guard { require, ..more.clone() });
        [first].into_iter().chain(more).map(|guard| guard.check().map(|()| guard)).collect()
    }
}

impl std::ops::Deref for Strings {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl TryFrom<toml::Value> for Strings {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let strings = values.iter().map(|value| value.as_str().map(str::to_owned));
        strings.collect::<Option<_>>().map(Self).ok_or("expected a string or a list of strings")
    }
}
