//! `derot export`. Real receivers take its output in `export.test.mjs`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, has, lacks};
use crate::server::Server;

fn with_demo() -> Sandbox {
    let sandbox = Sandbox::new();
    let log = sandbox.run(&["demo", "--log"]).ok();
    crate::sandbox::put(&sandbox.home.join(".claude/projects/-home-dev-shop/7f3a9c2e.jsonl"), log);
    sandbox
}

#[test]
fn the_metrics_are_a_contract() {
    let text = with_demo().run(&["export"]).ok();
    insta::assert_snapshot!(text.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn a_row_for_each_request_adds_up_to_the_counts_and_quotes_nothing() {
    let sandbox = with_demo();
    let text = sandbox.run(&["export", "--format", "ndjson"]).ok();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let report = sandbox.run(&["demo", "--json"]).json();
    let calls: u64 = rows.iter().map(|row| row["tool_calls"].as_u64().unwrap()).sum();
    assert_eq!(
        json!([rows.len(), calls]),
        json!([report["counts"]["responses"], report["counts"]["tool_calls"]])
    );
    insta::assert_snapshot!(text.lines().last().unwrap());
    lacks(&text, &["discount", "cart.py"]);
}

#[test]
fn labels_are_bounded() {
    let sandbox = Sandbox::new();
    for n in 0..30 {
        let mut log = derot_agents::Transcript::new(&format!("s{n}"), &format!("/work/p\"{n}"));
        sandbox.save(log.user("Hello.").reply("Hello."));
    }
    let text = sandbox.run(&["export"]).ok();
    assert_eq!(text.lines().filter(|line| line.starts_with("derot_logged_sessions")).count(), 21);
    has(&text, &[r#"project="p\"9""#, r#"project="other",model="claude-opus-4-6"} 10"#]);
}

#[test]
fn a_receiver_gets_the_headers_and_its_refusal_is_an_error() {
    let mut sandbox = with_demo();
    sandbox.vars.push(("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b".to_owned()));
    let server = Server::new(|request| match (&*request.path, request.header("x-team")) {
        ("/v1/metrics", "a b") if request.body["resourceMetrics"].is_array() => (200, json!({})),
        ("/some/v1/metrics", _) => {
            (200, json!({"partialSuccess": {"rejectedDataPoints": "2", "errorMessage": "too old"}}))
        }
        _ => (401, json!("who are you?")),
    });
    let send = |path: &str| sandbox.run(&["export", "--otlp", &format!("{}{path}", server.url)]);
    send("").ok();
    has(&send("/some").refused(), &["rejected", "too old"]);
    has(&send("/none").refused(), &["401", "who are you?"]);
}
