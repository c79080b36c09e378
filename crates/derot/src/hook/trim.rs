//! What the user has asked hooks to keep out of the context: long logs, and old results.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result};
use derot_compact::Options;
use derot_live::hook::{Answer, Tool, Trigger};
use derot_session::event::{Action, Status, ToolResult};
use derot_store::outputs::Outputs;
use derot_text::{marks, text};
use derot_views::shrink::worth::{self, Worth};
use derot_views::shrink::{self};
use serde_json::{Map, Value};

use super::Scene;
use crate::trim::{self, Trim};

/// More would take over a second.
const MAX_WHOLE: u64 = 32 << 20;
const BURIED_CHARS: usize = 600;

pub fn add_to(scene: &Scene<'_>, answer: &mut Answer) -> Result<()> {
    let (shrinks, prunes) = (scene.config().hooks.shrink, scene.config().hooks.prune);
    match &scene.hook.trigger {
        Trigger::AfterTool(tool, result) if shrinks => return shrink(scene, tool, result, answer),
        Trigger::Prompt(_) => answer.wants_requests = prunes,
        Trigger::Request(messages) if prunes => answer.output = prune(scene, messages)?,
        _ => {}
    }
    Ok(())
}

fn shrink(scene: &Scene<'_>, tool: &Tool, result: &ToolResult, answer: &mut Answer) -> Result<()> {
    let (config, shown, env) = (scene.config(), &scene.hook.shown, &scene.app.env);
    let room =
        shrink::bytes_in(config.settings(scene.hook.model.as_deref(), None).max_tool_output());
    if result.output.len() <= room && !shown.is_cut
        || !matches!(result.status, Status::Ok | Status::Failed)
    {
        return Ok(());
    }
    let worth = worth::of(&tool.call, &result.output, &config.checks);
    let whole = shown
        .whole
        .as_ref()
        .filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_WHOLE));
    // Where the host has all of it and we cannot, its own pointer is the better one.
    if worth == Worth::Never || shown.whole.is_some() && whole.is_none() {
        return Ok(());
    }
    let (outputs, is_lost) = (Outputs::new(scene.notes(), env), shown.is_cut && whole.is_none());
    let (mut trim, mut bytes) = (Trim::new(&outputs, if is_lost { 0 } else { room }), Vec::new());
    match whole {
        Some(path) => drop(File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))?),
        None => bytes.extend(result.output.bytes()),
    }
    trim.take(&bytes, false)?;
    let is_wanted = |summary: &shrink::Summary| match shown.is_replaceable {
        true => worth == Worth::Always || summary.is_repetitive(),
        false => {
            summary.has_failed()
                || result.status == Status::Failed
                || is_lost && !summary.has_verdict
        }
    };
    // Readers imply a code for any tool, and only a command has one.
    let exit = result.exit.filter(|_| matches!(tool.call.action, Action::Shell { .. }));
    let Some((summary, saved)) = trim.finish(exit, is_wanted)? else { return Ok(()) };
    if shown.is_replaceable {
        answer.output = Some(summary.text(room, &trim::way_back(env, &saved)));
        return Ok(());
    }
    let buried = summary
        .buried(BURIED_CHARS)
        .map(|failures| format!("Quoted from that output: {failures}."));
    let way = match &tool.call.action {
        Action::Shell { command, .. } if is_lost => Some(again(&trim::program(env), command)),
        _ => buried.as_ref().map(|_| trim::way_back(env, &saved)),
    };
    let Some(way) = way else { return Ok(()) };
    let line = format!(
        "{} {}{way}",
        marks::SIGNATURE,
        buried.map(|buried| buried + " ").unwrap_or_default()
    );
    let joined =
        answer.context.iter().map(String::as_str).chain([&*line]).collect::<Vec<_>>().join("\n");
    if joined.len() <= scene.agent.channels(&scene.hook).context {
        answer.context = Some(joined);
    }
    Ok(())
}

/// It is only said: derot never rewrites a command.
fn again(derot: &str, command: &str) -> String {
    let is_simple = !command.contains(['|', '&', ';', '<', '>', '(', '\n', '=']);
    let words = match text::excerpt(command, 200) {
        shown if shown != command => "sh -c 'COMMAND'".to_owned(),
        shown if is_simple => shown,
        shown => format!("sh -c '{}'", shown.replace('\'', r"'\''")),
    };
    format!(
        "The host cut that output, and failures may be in what it dropped; {} shows them all.",
        text::code(&format!("{derot} shrink -- {words}"))
    )
}

fn prune(scene: &Scene<'_>, messages: &str) -> Result<Option<String>> {
    let messages: Value = serde_json::from_str(messages).context("the request has no messages")?;
    let settings = scene.config().settings(scene.hook.model.as_deref(), None);
    let options =
        Options::within(settings.working_budget(settings.window.or(scene.hook.limits.context)));
    let compacted = derot_compact::compact(
        &messages,
        &options.keep_recent(settings.keep_recent()).results_only(),
    )?;
    trim::keep(&Outputs::new(scene.notes(), &scene.app.env), &compacted.left_out)?;
    let pairs = messages
        .as_array()
        .into_iter()
        .flatten()
        .zip(compacted.messages.as_array().into_iter().flatten());
    let changed = pairs.filter(|(old, new)| old != new);
    let stubs: Map<_, _> = changed
        .filter_map(|(_, new)| {
            Some((new["tool_call_id"].as_str()?.to_owned(), new["content"].clone()))
        })
        .collect();
    Ok((!stubs.is_empty()).then(|| Value::from(stubs).to_string()))
}
