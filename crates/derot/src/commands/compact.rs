//! `derot compact`.

use std::collections::HashMap;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use derot_compact::Options;
use derot_core::text::{count, tokens};
use derot_store::config::Tokens;
use derot_store::notes::Notes;
use derot_store::outputs::Outputs;
use derot_store::write::{self, Keep};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::app::App;
use crate::session::report::SCHEMA;
use crate::session::rules::Rules;
use crate::{trim, view};

#[derive(clap::Args)]
pub struct Args {
    /// A JSON list of Anthropic or OpenAI messages, or a request with one [default: standard input]
    file: Option<PathBuf>,
    /// Change nothing until the list passes this many tokens, then make room [default: shrink it
    /// by compression_target]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<Tokens>,
    /// A rule to restate last, besides the list's `pin:` lines and the project's trusted pins
    #[arg(long, value_name = "TEXT")]
    pin: Vec<String>,
    /// Write the figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The list is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let notes = Notes { project: &app.here.project, config: app.here.checked_config()? };
    let text = read(args.file.as_deref())?;
    let text = text.trim_start_matches('\u{feff}');
    let input: Value =
        serde_json::from_str(text).map_err(|e| anyhow!("the input is not JSON: {e}"))?;
    let settings = notes.config.settings(input["model"].as_str(), app.profile);
    let options = args
        .budget
        .map_or(Options::smaller_by(settings.compression_target()), |it| Options::within(it.0));
    let rules = Rules::load(Some(&app.trusted(&notes)), None).in_force();
    let pins = rules
        .into_iter()
        .filter(|rule| rule.path.is_none())
        .map(|rule| rule.text)
        .chain(args.pin.clone());
    let options = pins.fold(options.keep_recent(settings.keep_recent()), Options::pin);

    let compacted = derot_compact::compact(&input, &options)
        .context("the input is not a valid message list")?;
    trim::keep(&Outputs::new(notes, &app.env), &compacted.left_out)?;
    let (before, after, budget) =
        (compacted.tokens_before, compacted.tokens_after, compacted.budget);
    if let Some(path) = &args.report {
        let ids: Vec<&str> = compacted.left_out.iter().map(|piece| &*piece.id).collect();
        let paid = compacted.paid_back_after;
        let report = json!({"schema": SCHEMA, "tokens_before": before, "tokens_after": after, "budget": budget, "paid_back_after": paid, "saved": ids});
        write::replace(
            &std::path::absolute(path)?,
            format!("{report}\n").as_bytes(),
            Keep::Shared,
        )?;
    }
    let list = if compacted.messages == input {
        text.trim_end().to_owned()
    } else {
        as_written(text, &compacted.messages)
    };
    view::data(&(list + "\n"))?;
    view::note(&match compacted.paid_back_after {
        Some(requests) => format!(
            "~{} tokens before, ~{} after ({:.1}×); breaking the prompt cache is paid back after {}",
            tokens(before),
            tokens(after),
            before as f64 / after as f64,
            count(requests, "request")
        ),
        None => format!("~{} tokens before and after; nothing was changed", tokens(before)),
    });
    if after > budget {
        view::warn(&format!(
            "what must stay is over the budget of {}: the system's and the user's words, and the latest turns",
            tokens(budget)
        ));
    }
    Ok(ExitCode::from(u8::from(after > budget && args.budget.is_some())))
}

fn read(file: Option<&Path>) -> Result<String> {
    if let Some(path) = file.filter(|path| *path != Path::new("-")) {
        return std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", path.display()));
    }
    ensure!(
        !std::io::stdin().is_terminal(),
        "there is nothing to compact\ngive a file, or pipe a message list in"
    );
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text).context("cannot read the input")?;
    Ok(text)
}

/// What is unchanged keeps its own text: a model and its cache see the order of keys.
fn as_written(original: &str, now: &Value) -> String {
    match now {
        Value::Array(items) => {
            let raws: Vec<&RawValue> = serde_json::from_str(original).unwrap_or_default();
            let canonical = |raw: &RawValue| {
                serde_json::from_str::<Value>(raw.get()).unwrap_or_default().to_string()
            };
            let raws: HashMap<String, &str> =
                raws.into_iter().map(|raw| (canonical(raw), raw.get())).collect();
            let written = items
                .iter()
                .map(Value::to_string)
                .map(|text| raws.get(&text).map_or(text, |raw| (*raw).to_owned()));
            format!("[{}]", written.collect::<Vec<_>>().join(",\n"))
        }
        _ => {
            let raws: HashMap<String, &RawValue> =
                serde_json::from_str(original).unwrap_or_default();
            let member = |(key, value): (&String, &Value)| match raws.get(key) {
                Some(raw) if value.is_array() => {
                    format!("{}:{}", json!(key), as_written(raw.get(), value))
                }
                Some(raw) => format!("{}:{raw}", json!(key)),
                None => format!("{}:{value}", json!(key)),
            };
            format!(
                "{{{}}}",
                now.as_object().into_iter().flatten().map(member).collect::<Vec<_>>().join(",\n")
            )
        }
    }
}
