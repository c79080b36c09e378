//! OTLP over HTTP, in its JSON encoding.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use derot_text::env::Env;
use derot_text::text;
use derot_text::time::Millis;
use serde_json::{Value, json};

use super::metrics::{Labels, Metric};
use crate::http;

pub fn request(metrics: &[Metric], now: Millis) -> Value {
    let attribute = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let point = |(labels, value): (&Labels, &f64)| {
        let attributes: Vec<_> = labels.iter().map(|(key, value)| attribute(key, value)).collect();
        json!({"attributes": attributes, "timeUnixNano": format!("{now}000000"), "asDouble": value})
    };
    let metric = |it: &Metric| {
        let points: Vec<_> = it.points.iter().map(point).collect();
        json!({"name": it.name, "description": it.help, "gauge": {"dataPoints": points}})
    };
    json!({"resourceMetrics": [{
        "resource": {"attributes": [attribute("service.name", "derot")]},
        "scopeMetrics": [{
            "scope": {"name": "derot", "version": env!("CARGO_PKG_VERSION")},
            "metrics": metrics.iter().map(metric).collect::<Vec<_>>(),
        }],
    }]})
}

/// `url` is the receiver's, with or without `/v1/metrics`.
pub fn send(url: &str, request: &Value, env: &Env) -> Result<()> {
    let url = url.trim().trim_end_matches('/').trim_end_matches("/v1/metrics");
    let url = format!("{url}/v1/metrics");
    let uri = http::parse(&url).context("--otlp takes a URL, such as http://localhost:4318")?;
    let client = http::client(&uri, Duration::from_secs(30));
    let mut post = client.post(&uri).content_type("application/json");
    for (name, value) in pairs(env, "OTEL_EXPORTER_OTLP_HEADERS") {
        post = post.header(name, value);
    }
    let mut request = request.clone();
    if let Some(own) = request["resourceMetrics"][0]["resource"]["attributes"].as_array_mut() {
        let given =
            pairs(env, "OTEL_RESOURCE_ATTRIBUTES").filter(|(key, _)| *key != "service.name");
        own.extend(given.map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})));
    }
    let mut response =
        post.send(request.to_string()).with_context(|| format!("cannot reach {url}"))?;
    let body = response.body_mut().read_to_string().unwrap_or_default();
    ensure!(
        response.status().is_success(),
        "{url} answered {}: {}",
        response.status(),
        text::excerpt(&body, 200)
    );
    let partial = serde_json::from_str::<Value>(&body).unwrap_or_default()["partialSuccess"].take();
    let rejected = partial["rejectedDataPoints"].to_string();
    if rejected.trim_matches('"').parse::<u64>().is_ok_and(|count| count > 0) {
        bail!(
            "{url} rejected {rejected} data points: {}",
            text::excerpt(partial["errorMessage"].as_str().unwrap_or_default(), 200)
        );
    }
    Ok(())
}

/// `key=value,key=value`, with percent escapes in the values.
fn pairs<'a>(env: &'a Env, variable: &str) -> impl Iterator<Item = (&'a str, String)> + use<'a> {
    let pairs =
        env.get(variable).unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| {
        (
            key.trim(),
            percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy().into_owned(),
        )
    })
}
