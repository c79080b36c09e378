//! `derot probe`, against a scripted model that works each answer out from the prompt alone.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, has, lacks, put};
use crate::server::{Request, Server};

const KEY: &str = "made-up-key-of-no-known-shape";

fn prompt(request: &Request) -> String {
    let messages = request.body["messages"].as_array().unwrap().iter();
    messages.map(|it| it["content"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

fn solve(text: &str) -> String {
    let all = |pattern: &str| -> Vec<String> {
        let pattern = Regex::new(&format!("(?-u){pattern}")).unwrap();
        pattern.captures_iter(text).map(|it| it[1].to_owned()).collect()
    };
    let one = |pattern: &str| all(pattern).pop();
    let asked = |start: &str| {
        let (_, rest) = text.rsplit_once(start)?;
        rest.split([' ', '?']).next()
    };
    let answer = if let Some(name) = asked("What is the code of the ") {
        one(&format!(r"The code of the {name} locker is (\d+)"))
    } else if let Some(land) = asked("has been to ") {
        let sights = "France Eiffel,Italy Colosseum,India Taj,Japan Fuji,Greece Parthenon,Egypt Sphinx,Peru Machu,Germany Brandenburg";
        let sight = sights.split(',').find_map(|it| it.strip_prefix(land)).unwrap();
        one(&format!(r"Crate (\d+) [a-zA-Z ]*{sight}"))
    } else if let Some(name) = asked("does the variable ") {
        std::iter::successors(Some(name.to_owned()), |it| one(&format!(r"Let {it} = (\w+)"))).last()
    } else if let Some(name) = asked("were brought to the ") {
        let amounts = all(&format!(r"(\d+) lamps to the {name} "));
        Some(amounts.iter().map(|it| it.parse::<u32>().unwrap()).sum::<u32>().to_string())
    } else if let Some(key) = asked("what must ") {
        one(&format!(r"always use {key} = (\d+)"))
    } else {
        one(r"plaque reads ([\w-]+)")
    };
    answer.unwrap_or_default()
}

fn say(request: &Request, text: &str) -> (u16, Value) {
    let tokens = prompt(request).len() / 4;
    let body = match request.path.as_str() {
        "/v1/chat/completions" => {
            json!({"choices": [{"message": {"content": text}}], "usage": {"prompt_tokens": tokens}})
        }
        "/v1/messages" => json!({
            "content": [{"type": "thinking", "thinking": "1234"}, {"type": "text", "text": text}],
            "usage": {"input_tokens": 1, "cache_read_input_tokens": tokens - 1},
        }),
        path => panic!("{path}"),
    };
    (200, body)
}

fn error(status: u16, message: &str) -> (u16, Value) {
    (status, json!({"error": {"message": message}}))
}

/// A prompt of 1,000 tokens has under 6,000 bytes, and one of 2,000 over.
fn is_long(request: &Request) -> bool {
    prompt(request).len() > 6_000
}

fn ending(text: &str, why: &str) -> (u16, Value) {
    (200, json!({"choices": [{"message": {"content": text}, "finish_reason": why}]}))
}

pub fn fading(request: &Request) -> (u16, Value) {
    say(request, &if is_long(request) { "I forget.".to_owned() } else { solve(&prompt(request)) })
}

fn probe(sandbox: &Sandbox, server: &Server, more: &str) -> Run {
    let line = format!("probe --url {} --model tiny-1.5 --lengths 2k,500,1000 {more}", server.url);
    sandbox.run(&line.split_whitespace().collect::<Vec<_>>())
}

fn document(run: &Run) -> Value {
    serde_json::from_str(&run.out).unwrap()
}

fn column(document: &Value, field: &str) -> Value {
    document["lengths"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

/// A server that also lists its requests' prompts and times.
fn recorded(answer: impl Fn(usize, &Request) -> (u16, Value) + Send + 'static) -> (Server, Seen) {
    let seen = Seen::default();
    let list = seen.clone();
    let server = Server::new(move |request| {
        let mut list = list.lock().unwrap();
        list.push((prompt(request), Instant::now()));
        answer(list.len(), request)
    });
    (server, seen)
}

type Seen = Arc<Mutex<Vec<(String, Instant)>>>;

#[test]
fn it_finds_where_a_model_falls_and_saves_that_as_its_budget() {
    let (sandbox, server) = (Sandbox::new(), Server::new(fading));
    let config = sandbox.home.join(".config/derot/config.toml");
    put(&config, "# mine\n[models.other]\nwindow = \"1M\"\n");
    let found = probe(&sandbox, &server, "--yes --json --jobs 3").json();
    assert_eq!((&found["effective_tokens"], &found["at_least"]), (&json!(1000), &json!(false)));
    assert_eq!(column(&found, "right"), json!([40, 40, 0]));
    assert_eq!(found["lengths"][0]["by_depth"][2]["answered"], 6);

    // Nothing is left to send, so nothing is asked.
    let shown = probe(&sandbox, &server, "--save -o probe.html").ok();
    has(&shown, &["100% (91–100)", "falls", "distractors", "Effective length: 1k"]);
    has(&sandbox.read("probe.html"), &["Effective length: 1k", "polyline", "class=\"heat\""]);
    let saved =
        "# mine\n[models.other]\nwindow = \"1M\"\n\n[models.\"tiny-1.5\"]\nworking_budget = 1000\n";
    assert_eq!(std::fs::read_to_string(&config).unwrap(), saved);
    let log = sandbox.run(&["demo", "--log"]).ok().replace("claude-opus-4-6", "tiny-1.5");
    assert_eq!(
        sandbox.pipe(&["check", "-", "--json"], log.as_bytes()).json()["context"]["working_budget"],
        1000
    );
}

#[test]
fn a_model_that_is_always_wrong_has_no_length() {
    let (sandbox, server) = (Sandbox::new(), Server::new(|it| say(it, "42")));
    let run = probe(&sandbox, &server, "--yes --json --save --trials 2");
    assert_eq!((run.code, &document(&run)["effective_tokens"]), (1, &Value::Null));
    assert!(!sandbox.home.join(".config").exists());
}

#[test]
fn a_server_that_always_fails_has_no_length_and_no_score() {
    let (server, seen) = recorded(|_, _| error(503, "overloaded"));
    let run = probe(&Sandbox::new(), &server, "--yes --json");
    assert_eq!((run.code, &document(&run)["effective_tokens"]), (2, &Value::Null));
    assert_eq!(column(&document(&run), "accuracy"), json!([null, null, null]));
    has(&run.err, &["answered no request", "503", "overloaded"]);
    assert_eq!(seen.lock().unwrap().len(), 12);
}

#[test]
fn what_is_no_answer_is_no_fall() {
    let cut_off =
        json!({"choices": [{"message": {"content": "<think>Hm"}, "finish_reason": "length"}]});
    for (answer, code, cause) in [
        (error(400, "the prompt is too long"), 0, "too long"),
        (error(400, "no"), 1, "400"),
        ((200, cut_off), 1, "--max-reply"),
        (ending("Let me look through the", "length"), 1, "--max-reply"),
        (ending("", "content_filter"), 1, "filter"),
        (ending("", "abort"), 1, "no reply"),
    ] {
        let server = Server::new(move |it| if is_long(it) { answer.clone() } else { fading(it) });
        let run = probe(&Sandbox::new(), &server, "--yes --json --trials 1");
        let found = document(&run);
        assert_eq!(
            (run.code, &found["at_least"], column(&found, "answered")),
            (code, &json!(true), json!([8, 8, 0]))
        );
        has(&run.err, &["at 2k", cause]);
    }
}

#[test]
fn a_reply_that_loops_is_wrong_and_a_length_does_not_hold_on_the_easy_tasks_alone() {
    let found = |answer: fn(&Request) -> (u16, Value)| {
        let server = Server::new(move |it| if is_long(it) { answer(it) } else { fading(it) });
        column(&document(&probe(&Sandbox::new(), &server, "--yes --json --trials 1")), "state")
    };
    assert_eq!(
        found(|_| ending(&"and so on ".repeat(30), "length")),
        json!(["holds", "holds", "falls"])
    );
    let sums_run_long = |it: &Request| {
        ending(
            &if prompt(it).contains("lamps") { String::new() } else { solve(&prompt(it)) },
            "length",
        )
    };
    assert_eq!(found(sums_run_long), json!(["holds", "holds", "unknown"]));
}

#[test]
fn a_lower_bound_does_not_shrink_the_budget() {
    let (sandbox, server) = (Sandbox::new(), Server::new(|it| say(it, &solve(&prompt(it)))));
    let run = probe(&sandbox, &server, "--yes --save --trials 1");
    has(&(run.out + &run.err), &["at least 2k", "nothing was saved", "longer --lengths"]);
    assert!(!sandbox.home.join(".config").exists());
}

#[test]
fn it_states_the_cost_and_sends_nothing_unasked() {
    let (sandbox, (server, seen)) = (Sandbox::new(), recorded(|_, it| fading(it)));
    has(&probe(&sandbox, &server, "").refused(), &["140k tokens in 120 requests", "--yes"]);
    probe(&sandbox, &server, "--dry-run --yes").ok();
    has(&probe(&sandbox, &server, "--yes --lengths 12").refused(), &["from 250"]);
    has(&sandbox.run(&["probe", "--url", "localhost", "--model", "m"]).refused(), &["takes a URL"]);
    put(&sandbox.home.join(".config/derot/config.toml"), "models = { a = { window = 900 } }");
    has(&probe(&sandbox, &server, "--yes --save").refused(), &["cannot edit `models`"]);
    assert!(seen.lock().unwrap().is_empty() && !sandbox.home.join(".local").exists());
}

#[test]
fn after_a_kill_it_asks_only_what_is_left() {
    let (stop, stopped) = std::sync::mpsc::channel();
    let (go_on, may_go_on) = std::sync::mpsc::channel();
    let (server, seen) = recorded(move |count, request| {
        if count == 11 {
            stop.send(()).unwrap();
            may_go_on.recv().unwrap()
        }
        fading(request)
    });
    let sandbox = Sandbox::new();
    let line =
        format!("probe --url {} --model tiny-1.5 --lengths 500,1k,2k --trials 1 --yes", server.url);
    let mut child = sandbox.derot(&line.split(' ').collect::<Vec<_>>()).spawn().unwrap();
    stopped.recv().unwrap();
    has(&probe(&sandbox, &server, "--yes").refused(), &["another probe"]);
    child.kill().unwrap();
    child.wait().unwrap();
    go_on.send(()).unwrap();
    let run = probe(&sandbox, &server, "--trials 1 --yes --json");
    has(&run.err, &["10 of 24 answers", "14 requests"]);
    assert_eq!(run.json()["effective_tokens"], 1000);
    probe(&sandbox, &server, "--trials 1 --yes --afresh").ok();
    let seen: Vec<_> = seen.lock().unwrap().iter().map(|it| it.0.clone()).collect();
    assert_eq!([&seen[..10], &seen[11..25]].concat(), seen[25..]);
}

#[test]
fn it_waits_as_long_as_it_is_told() {
    let (server, seen) =
        recorded(|count, it| if count == 2 { error(429, "slow down") } else { fading(it) });
    let found = probe(&Sandbox::new(), &server, "--yes --json --trials 1").json();
    assert_eq!(column(&found, "right"), json!([8, 8, 0]));
    let seen = seen.lock().unwrap();
    assert!(seen[1].0 == seen[2].0 && seen[2].1 - seen[1].1 >= Duration::from_secs(1));
}

#[test]
fn each_api_gets_its_key_and_nothing_else_does() {
    for (api, variable, header) in [
        ("openai", "OPENAI_API_KEY", "authorization"),
        ("anthropic", "ANTHROPIC_API_KEY", "x-api-key"),
    ] {
        let server =
            Server::new(move |it| match it.header(header).ends_with(KEY) && !is_long(it) {
                true => fading(it),
                false => error(401, &format!("<b>{KEY}</b> has expired")),
            });
        let mut sandbox = Sandbox::new();
        sandbox.vars.push((variable, format!("{KEY}\n")));
        let run =
            probe(&sandbox, &server, &format!("--yes --json --trials 1 --api {api} -o p.html"));
        assert_eq!((run.code, column(&document(&run), "right")), (1, json!([8, 8, 0])));
        assert!(document(&run)["lengths"][1]["server_tokens"].as_u64() > Some(900));
        has(&run.err, &[variable, "[masked]</b> has expired"]);
        lacks(&sandbox.read("p.html"), &[KEY, "<b>"]);
        lacks(&(run.out + &run.err), &[KEY]);
    }
}

#[test]
fn it_adapts_to_a_model_that_refuses_a_parameter_and_sees_a_server_that_cuts_prompts() {
    let server = Server::new(|it| match (&it.body["max_tokens"], &it.body["temperature"]) {
        (Value::Number(_), _) => error(400, "Use 'max_completion_tokens' instead."),
        (_, Value::Number(_)) => error(400, "'temperature' does not support 0"),
        _ => {
            let (status, mut body) = fading(it);
            body["usage"]["prompt_tokens"] =
                body["usage"]["prompt_tokens"].as_u64().min(Some(1_024)).into();
            (status, body)
        }
    });
    let run = probe(&Sandbox::new(), &server, "--yes --json --trials 1");
    has(&run.err, &["of 2k tokens the server counted 1k"]);
    assert_eq!(run.json()["effective_tokens"], 1000);
}
