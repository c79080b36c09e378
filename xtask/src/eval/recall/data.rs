//! The contents of `plants/`, where each file describes its own fields.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::eval::script::act::Shell;

pub struct Data {
    pub scenarios: BTreeMap<String, Scenarios>,
    pub languages: BTreeMap<String, Language>,
    pub commands: Commands,
    pub words: BTreeMap<String, Vec<String>>,
}

/// Steps by the scenario's name.
#[derive(Deserialize)]
pub struct Scenarios {
    pub faults: BTreeMap<String, String>,
    pub traps: BTreeMap<String, String>,
}

pub struct Scenario<'a> {
    pub signal: &'a str,
    pub name: &'a str,
    pub steps: &'a str,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Language {
    pub source: String,
    pub text: String,
    pub code: String,
    pub debug: String,
    pub test: String,
    pub case: String,
    pub runners: Vec<Runner>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub kind: String,
    pub commands: Vec<String>,
    pub exit: i32,
    pub fail: String,
    pub pass: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub wrappers: Vec<Around>,
    pub pipes: Vec<Around>,
    pub pools: BTreeMap<String, Vec<Shell>>,
}

/// Something put around a command, and what it does to the result.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Around {
    pub command: String,
    pub before: String,
    pub after: String,
    pub failed: String,
    pub exit: Option<i32>,
    pub tail: Option<usize>,
}

impl Data {
    pub fn load() -> Result<Self> {
        Ok(Self {
            scenarios: both("scenarios")?,
            languages: load("plants/languages.toml")?,
            commands: load("plants/commands.toml")?,
            words: both("words")?,
        })
    }
}

impl Around {
    pub fn apply(&self, inner: Shell) -> Shell {
        let failed = inner.exit != 0;
        let fill = |text: &str| {
            text.replace("{command}", &inner.command).replace("{exit}", &inner.exit.to_string())
        };
        let ending = if failed { &self.failed } else { "" };
        let output = [fill(&self.before), inner.output.clone(), fill(ending), fill(&self.after)];
        let output = output.concat();
        let cut = output.lines().count().saturating_sub(self.tail.unwrap_or(usize::MAX));
        Shell {
            command: fill(&self.command),
            exit: self.exit.filter(|_| failed).unwrap_or(inner.exit),
            output: output.split_inclusive('\n').skip(cut).collect(),
        }
    }
}

/// With its counterpart for the signals that go by words and trends.
fn both<T: DeserializeOwned>(name: &str) -> Result<BTreeMap<String, T>> {
    let mut all: BTreeMap<String, T> = load(&format!("plants/{name}.toml"))?;
    all.append(&mut load(&format!("plants/talk/{name}.toml"))?);
    Ok(all)
}

fn load<T: DeserializeOwned>(name: &str) -> Result<T> {
    toml::from_str(&crate::eval::data(name)?).with_context(|| name.to_owned())
}
