//! `derot compact`.

use std::collections::HashMap;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use derot_app::app::App;
use derot_app::terminal::SCHEMA;
use derot_app::{rules, terminal};
use derot_compact::Options;
use derot_store::config::Tokens;
use derot_store::outputs::Outputs;
use derot_store::write::{self, Keep};
use derot_text::text::{count, decode_checked, tokens};
use serde_json::value::RawValue;
use serde_json::{Value, json};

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
    let notes = app.here.checked_notes()?;
    let bytes = read(args.file.as_deref())?;
    let (text, is_damaged) = decode_checked(&bytes);
    ensure!(!is_damaged, "the input is not valid UTF-8");
    let text = &*text;
    let input: Value =
        serde_json::from_str(text).map_err(|e| anyhow!("the input is not JSON: {e}"))?;
    let settings = notes.config.settings(input["model"].as_str(), app.profile);
    let options = args
        .budget
        .map_or(Options::smaller_by(settings.compression_target()), |it| Options::within(it.0));
    let rules = rules::load(Some(&app.trusted(&notes)), None).in_force();
    let pins = rules
        .into_iter()
        .filter(|rule| rule.path.is_none())
        .map(|rule| rule.text)
        .chain(args.pin.clone());
    let options = pins.fold(options.keep_recent(settings.keep_recent()), Options::pin);

    let compacted = derot_compact::compact(&input, &options)
        .context("the input is not a valid message list")?;
    let left_out = Vec::from_iter(compacted.left_out.iter().map(|piece| &piece.text));
    anyhow::ensure!(
        Outputs::new(notes, &app.env).save_all(&left_out, app.now)?.is_none(),
        "what would be left out does not fit the disk, or `max_size` under [saved]"
    );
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
    terminal::data(&(list + "\n"))?;
    terminal::note(&match compacted.paid_back_after {
        Some(requests) => format!(
            "~{} tokens before, ~{} after ({:.1}×); breaking the prompt cache is paid back after {}",
            tokens(before),
            tokens(after),
            before as f64 / after as f64,
            count(requests, "request")
        ),
        None => format!("~{} tokens before and after; nothing was changed", tokens(before)),
    });
    if compacted.is_postponed {
        terminal::warn(
            "the last calls came with signed thinking and have no results yet; add them, then compact",
        );
    } else if after > budget {
        terminal::warn(&format!(
            "what must stay is over the budget of {}: the system's and the user's words, and the latest turns",
            tokens(budget)
        ));
    }
    Ok(ExitCode::from(u8::from(after > budget && args.budget.is_some())))
}

fn read(file: Option<&Path>) -> Result<Vec<u8>> {
    if let Some(path) = file.filter(|path| *path != Path::new("-")) {
        return std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    }
    ensure!(
        !std::io::stdin().is_terminal(),
        "there is nothing to compact\ngive a file, or pipe a message list in"
    );
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("cannot read the input")?;
    Ok(bytes)
}

/// Writes the JSON with the original text of each part that has not changed. Serialising it again
/// would reorder keys, which a model and its cache see, and would round long numbers.
fn as_written(original: &str, now: &Value) -> String {
    let Some(request) = now.as_object() else { return list_as_written(original, now) };
    let raws = members(original);
    let member = |(key, value): (&String, &Value)| match raws.get(key) {
        Some(raw) if value.is_array() => {
            format!("{}:{}", json!(key), list_as_written(raw.get(), value))
        }
        Some(raw) => format!("{}:{raw}", json!(key)),
        None => format!("{}:{value}", json!(key)),
    };
    format!("{{{}}}", request.iter().map(member).collect::<Vec<_>>().join(",\n"))
}

/// A message that has lost a block keeps the text of its other blocks.
fn list_as_written(original: &str, now: &Value) -> String {
    let items = elements(original);
    let contents = items.iter().filter_map(|item| members(item.get()).remove("content"));
    let blocks: Vec<&RawValue> = contents.flat_map(|content| elements(content.get())).collect();
    let canonical =
        |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).unwrap_or_default().to_string();
    let raws: HashMap<String, &str> =
        items.into_iter().chain(blocks).map(|raw| (canonical(raw), raw.get())).collect();
    let unchanged = |value: &Value| raws.get(&value.to_string()).map(|raw| (*raw).to_owned());
    let member = |(key, value): (&String, &Value)| match value.as_array() {
        Some(blocks) if key == "content" => {
            let blocks = blocks.iter().map(|it| unchanged(it).unwrap_or_else(|| it.to_string()));
            format!("\"content\":[{}]", blocks.collect::<Vec<_>>().join(","))
        }
        _ => format!("{}:{value}", json!(key)),
    };
    let item = |item: &Value| {
        unchanged(item).unwrap_or_else(|| {
            let members = item.as_object().into_iter().flatten().map(member);
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        })
    };
    format!("[{}]", now.as_array().into_iter().flatten().map(item).collect::<Vec<_>>().join(",\n"))
}

fn members(object: &str) -> HashMap<String, &RawValue> {
    serde_json::from_str(object).unwrap_or_default()
}

fn elements(list: &str) -> Vec<&RawValue> {
    serde_json::from_str(list).unwrap_or_default()
}
