//! `derot compact` on real sessions: how far it shrinks them, and what that costs at cache prices.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::corpus::Log;
use super::table;
use crate::derot::Derot;

const BUDGETS: [usize; 2] = [32_000, 64_000];
/// In units of the price of an uncached token.
const CACHE_READ: f64 = 0.1;
const CACHE_WRITE: f64 = 1.25;
const BYTES_PER_TOKEN: f64 = 3.5;

#[derive(Default)]
struct Bill {
    cost: f64,
    batches: usize,
    requests: usize,
}

pub fn run(derot: &Derot, logs: &[Log]) -> Result<bool> {
    let lists = logs
        .iter()
        .filter(|log| log.agent == "claude")
        .map(messages)
        .collect::<Result<Vec<_>>>()?;
    let mut ratios = Vec::new();
    for list in lists.iter().filter(|list| tokens(list) > 20_000.0) {
        ratios.push(tokens(list) / tokens(&compact(derot, list, &[])?));
    }
    let mut rows = vec![vec![
        "Once, with no budget".to_owned(),
        ratios.len().to_string(),
        format!("{} times smaller", spread(ratios)),
    ]];
    for budget in BUDGETS {
        let (mut costs, mut total, mut untouched) = (Vec::new(), Bill::default(), 0.0);
        for list in lists.iter().filter(|list| tokens(list) > budget as f64) {
            let (with, without) = (play(derot, list, Some(budget))?, play(derot, list, None)?);
            costs.push(with.cost / without.cost);
            untouched += without.cost;
            total = Bill {
                cost: total.cost + with.cost,
                batches: total.batches + with.batches,
                requests: total.requests + with.requests,
            };
        }
        let (sessions, all) = (costs.len().to_string(), total.cost / untouched);
        let result = format!(
            "{} of the cost, and {all:.2} in all; {} batches in {} requests",
            spread(costs),
            total.batches,
            total.requests
        );
        rows.push(vec![format!("Before each request, within {budget}"), sessions, result]);
    }
    table::print("Compaction", &["Use", "Sessions", "Median (range)"], &rows);
    Ok(true)
}

/// Sends each request of the session in turn, with all that it shares with the last one cached.
fn play(derot: &Derot, list: &[Value], budget: Option<usize>) -> Result<Bill> {
    let (mut bill, mut history, mut size, mut cached) = (Bill::default(), Vec::new(), 0.0, 0.0);
    for message in list {
        size += tokens(std::slice::from_ref(message));
        history.push(message.clone());
        if message["role"] != "user" {
            continue;
        }
        if let Some(budget) = budget.filter(|budget| size > *budget as f64) {
            let new = compact(derot, &history, &["--budget", &budget.to_string()])?;
            let same = history.iter().zip(&new).take_while(|(old, new)| old == new).count();
            bill.batches += usize::from(new != history);
            (size, cached) = (tokens(&new), tokens(&new[..same]).min(cached));
            history = new;
        }
        bill.cost += cached * CACHE_READ + (size - cached) * CACHE_WRITE;
        (bill.requests, cached) = (bill.requests + 1, size);
    }
    Ok(bill)
}

fn compact(derot: &Derot, list: &[Value], flags: &[&str]) -> Result<Vec<Value>> {
    let path = derot.scratch().join("messages.json");
    fs::write(&path, serde_json::to_vec(list)?)?;
    let output = derot.command().arg("compact").args(flags).arg(path).output()?;
    anyhow::ensure!(output.status.code() != Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The session up to its first compaction, as Anthropic's API would take it, without images.
fn messages(log: &Log) -> Result<Vec<Value>> {
    let text = String::from_utf8_lossy(&fs::read(&log.path)?).into_owned();
    let records = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let records = records.take_while(|record| record["subtype"] != "compact_boundary");
    let mut blocks: Vec<(Value, Value)> = Vec::new();
    for record in
        records.filter(|record| record["isSidechain"] != true && record["message"].is_object())
    {
        let (role, content) = (&record["message"]["role"], &record["message"]["content"]);
        let own = content
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![json!({"type": "text", "text": content})]);
        let is_new = |block: &Value| {
            block["type"] != "tool_use" || blocks.iter().all(|(_, old)| old["id"] != block["id"])
        };
        let own: Vec<_> = own
            .into_iter()
            .filter(|block| !block.to_string().contains(r#""type":"image""#))
            .filter(is_new)
            .collect();
        blocks.extend(own.into_iter().map(|block| (role.clone(), block)));
    }
    let result_of = |call: &Value| {
        blocks.iter().map(|(_, block)| block).find(|it| it["tool_use_id"] == call["id"])
    };
    let mut list: Vec<Value> = Vec::new();
    let mut add =
        |role: &str, block: &Value| match list.last_mut().filter(|last| last["role"] == role) {
            Some(last) => last["content"]
                .as_array_mut()
                .into_iter()
                .for_each(|blocks| blocks.push(block.clone())),
            None => list.push(json!({"role": role, "content": [block]})),
        };
    let mut due: Vec<&Value> = Vec::new();
    for (role, block) in &blocks {
        match (role.as_str().unwrap_or_default(), block["type"] == "tool_use") {
            ("assistant", false) => add("assistant", block),
            ("assistant", true) => result_of(block).into_iter().for_each(|result| {
                add("assistant", block);
                due.push(result);
            }),
            _ => due
                .drain(..)
                .chain(Some(block).filter(|it| it["type"] != "tool_result"))
                .for_each(|it| add("user", it)),
        }
    }
    due.into_iter().for_each(|result| add("user", result));
    Ok(list)
}

fn tokens(list: &[Value]) -> f64 {
    list.iter().map(|message| message.to_string().len() as f64).sum::<f64>() / BYTES_PER_TOKEN
}

fn spread(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let at = |index: usize| values.get(index).copied().unwrap_or(f64::NAN);
    format!("{:.2} ({:.2} to {:.2})", at(values.len() / 2), at(0), at(values.len().wrapping_sub(1)))
}
