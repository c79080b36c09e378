//! How many tokens a request's parts come to. Media count by what they show, not by their base64.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use derot_session::ledger::context::BYTES_PER_TOKEN;
use memchr::memmem;
use serde_json::Value;

use crate::items::{blocks, is_programmatic, kind, role};

const IMAGE_TOKENS: f64 = 1_600.0;
/// For a page's text and its picture. Anthropic gives 7,000 tokens for three pages.
const PAGE_TOKENS: f64 = 2_300.0;
/// Ten tokens a second, at the 128 kbit/s of a common MP3.
const AUDIO_BYTES_PER_TOKEN: f64 = 1_600.0;
const MAX_INFLATED_BYTES: usize = 8 << 20;

pub fn tokens(value: &Value) -> u64 {
    (bytes(value) / BYTES_PER_TOKEN).ceil() as u64
}

/// The tokens of each item in a list. Anthropic shows the model neither the results that its code
/// asked for, nor a system message that was for one turn and has been cleared.
pub fn of_each(items: &[Value]) -> Vec<u64> {
    let calls = items.iter().flat_map(blocks).filter(|block| kind(block) == "tool_use");
    let programmatic: HashSet<&str> =
        calls.filter(|call| is_programmatic(call)).filter_map(|call| call["id"].as_str()).collect();
    let is_unseen =
        |block: &&Value| block["tool_use_id"].as_str().is_some_and(|id| programmatic.contains(id));
    let last_user = items.iter().rposition(|item| role(item) == "user").unwrap_or(0);
    let size = |(index, item): (usize, &Value)| {
        if item["clear_at"] == "next_user_message" && index < last_user {
            return 0;
        }
        let unseen = blocks(item).iter().filter(is_unseen).map(|block| tokens(&block["content"]));
        tokens(item).saturating_sub(unseen.sum())
    };
    items.iter().enumerate().map(size).collect()
}

/// The length of a value as JSON, with media as the text that would cost as much.
fn bytes(value: &Value) -> f64 {
    match value {
        Value::Object(_) if let Some(tokens) = media_tokens(value) => tokens * BYTES_PER_TOKEN,
        Value::Object(members) => {
            members.iter().map(|(key, value)| key.len() as f64 + 4.0 + bytes(value)).sum::<f64>()
                + 1.0
        }
        Value::Array(items) => items.iter().map(|item| bytes(item) + 1.0).sum::<f64>() + 1.0,
        Value::String(text) => {
            (text.len() + 2 + text.bytes().filter(|b| matches!(b, ..b' ' | b'"' | b'\\')).count())
                as f64
        }
        other => other.to_string().len() as f64,
    }
}

fn media_tokens(block: &Value) -> Option<f64> {
    let file = |data: &Value| data.as_str().map_or(PAGE_TOKENS, file_tokens);
    match kind(block) {
        "image" | "image_url" | "input_image" | "computer_screenshot" | "image_generation_call" => {
            Some(IMAGE_TOKENS)
        }
        "document" if matches!(kind(&block["source"]), "base64" | "url" | "file") => {
            Some(file(&block["source"]["data"]))
        }
        "input_file" => Some(file(&block["file_data"])),
        "file" if block["file"].is_object() => Some(file(&block["file"]["file_data"])),
        "input_audio" => {
            let data = block["input_audio"]["data"].as_str().or(block["data"].as_str())?;
            Some(base64::decoded_len_estimate(data.len()) as f64 / AUDIO_BYTES_PER_TOKEN)
        }
        _ => None,
    }
}

/// `data` is base64, bare or in a `data:` URL. A file whose pages cannot be told counts as one.
fn file_tokens(data: &str) -> f64 {
    let (header, encoded) = data.split_once(',').unwrap_or(("", data));
    if header.starts_with("data:text/") || header.starts_with("data:application/json") {
        return base64::decoded_len_estimate(encoded.len()) as f64 / BYTES_PER_TOKEN;
    }
    let pages = STANDARD.decode(encoded.trim()).map_or(0, |pdf| pages(&pdf));
    pages.max(1) as f64 * PAGE_TOKENS
}

/// Counts a PDF's page objects, which since version 1.5 may be inside compressed object streams.
fn pages(pdf: &[u8]) -> usize {
    let count = |bytes: &[u8]| {
        let names = memmem::find_iter(bytes, "/Type").map(|at| bytes[at + 5..].trim_ascii_start());
        let after = names.filter_map(|name| name.strip_prefix(b"/Page"));
        after.filter(|rest| !rest.first().is_some_and(u8::is_ascii_alphabetic)).count()
    };
    let inflate = |at: usize| {
        let start = at + memmem::find(&pdf[at..], b"stream")? + "stream".len();
        let stream = pdf[start..].trim_ascii_start();
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(stream, MAX_INFLATED_BYTES).ok()
    };
    let streams = memmem::find_iter(pdf, "/ObjStm").filter_map(inflate);
    count(pdf) + streams.map(|objects| count(&objects)).sum::<usize>()
}
