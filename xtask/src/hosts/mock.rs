//! The scripted model. It knows turns and steps; each client has its API's shapes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::clients::Client;

/// It names nothing that a scenario looks for.
pub const SUMMARY: &str = "Earlier work was condensed.";
pub const SUBTASK: &str = "Survey the modules.";
const DELEGATING: &str = "A helper will look into it.";
const SIGNATURE: &str = "[derot]";
const SMALL_PROMPT: u64 = 12_000;

/// One response.
#[derive(Clone, Default)]
pub struct Step {
    pub text: String,
    pub act: Option<Act>,
    /// Reports a prompt so large that the client compacts.
    pub full: bool,
    /// Reports a prompt of this size.
    pub tokens: Option<u64>,
    /// Refuses the request as too long.
    pub too_long: bool,
    /// Leaves the request open.
    pub stalls: bool,
}

#[derive(Clone)]
pub enum Act {
    Shell(String),
    Read(String),
    /// Replaces one whole line.
    Edit {
        path: String,
        old: String,
        new: String,
    },
    /// One of derot's MCP tools.
    Derot(&'static str, Value),
    /// Loads a skill.
    Skill(&'static str),
    Delegate,
    AwaitSubagent,
    /// How a subagent ends.
    Report,
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn act(act: Act) -> Self {
        let text = if matches!(act, Act::Delegate) { DELEGATING } else { "" };
        Self { act: Some(act), ..Self::say(text) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Main,
    Subagent,
    Summary,
    /// What a client asks for itself, such as a title.
    Aside,
}

#[derive(Clone)]
pub struct Request {
    pub kind: Kind,
    /// Every string in it but the tools' descriptions.
    texts: Vec<String>,
    /// The tools' descriptions, as JSON.
    pub tools: String,
}

impl Request {
    pub fn has(&self, text: &str) -> bool {
        self.texts.iter().any(|sent| sent.contains(text))
    }

    /// Each text from derot's signature on.
    pub fn ours(&self) -> Vec<&str> {
        self.texts.iter().flat_map(|text| text.split(SIGNATURE).skip(1)).collect()
    }

    pub fn we_said(&self, text: &str) -> bool {
        self.ours().iter().any(|ours| ours.contains(text))
    }
}

/// A step as an API is to give it.
pub struct Reply<'a> {
    pub id: usize,
    pub text: &'a str,
    pub call: Option<(String, Value)>,
    pub prompt_tokens: u64,
}

pub enum Body {
    Json(Value),
    Events(Vec<Value>),
    TooLong,
}

#[derive(Default)]
struct Script {
    /// Steps that begin once a request holds their prompt.
    next: VecDeque<(String, Vec<Step>)>,
    main: VecDeque<Step>,
    subagent_started: bool,
    requests: Vec<Request>,
}

pub struct Mock {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    /// Serves until the process ends, and writes each request to `record`.
    pub fn start(client: &'static dyn Client, record: &Path) -> Result<Self> {
        let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!("no mock: {error}"))?;
        let address = server.server_addr().to_ip().context("the mock has no address")?;
        let mock = Self { url: format!("http://{address}"), script: Arc::default() };
        let (script, mut record) = (Arc::clone(&mock.script), File::create(record)?);
        thread::spawn(move || {
            let mut open = Vec::new();
            for mut request in server.incoming_requests() {
                let path = request.url().to_owned();
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let _ = match client.kind(&path, &body) {
                    Some(kind) => {
                        let mut script = lock(&script);
                        let answer = script.answer(client, kind, &path, &body);
                        let kind = script.requests.last().map(|last| format!("{:?}", last.kind));
                        let _ = writeln!(record, "{}", json!({"kind": kind, "body": body}));
                        let Some(answer) = answer else {
                            open.push(request);
                            continue;
                        };
                        request.respond(response(answer))
                    }
                    None => request.respond(Response::from_string("{}").with_status_code(404)),
                };
            }
        });
        Ok(mock)
    }

    pub fn expect(&self, prompt: &str, steps: Vec<Step>) {
        let first_line = prompt.lines().next().unwrap_or_default();
        lock(&self.script).next.push_back((first_line.to_owned(), steps));
    }

    pub fn has_begun(&self) -> bool {
        lock(&self.script).next.is_empty()
    }

    pub fn has_ended(&self) -> bool {
        self.has_begun() && lock(&self.script).main.is_empty()
    }

    /// In order, without the asides.
    pub fn requests(&self) -> Vec<Request> {
        let script = lock(&self.script);
        script.requests.iter().filter(|request| request.kind != Kind::Aside).cloned().collect()
    }
}

impl Script {
    fn answer(
        &mut self,
        client: &dyn Client,
        kind: Kind,
        path: &str,
        body: &Value,
    ) -> Option<Body> {
        let mut request = Request { kind, texts: Vec::new(), tools: body["tools"].to_string() };
        strings(body, &mut request.texts);
        if kind == Kind::Main && request.has(SUBTASK) && !request.has(DELEGATING) {
            request.kind = Kind::Subagent;
        }
        let step = match request.kind {
            Kind::Main => {
                if let Some((_, steps)) = self.next.pop_front_if(|(prompt, _)| request.has(prompt))
                {
                    self.main = steps.into();
                }
                self.main.pop_front().unwrap_or_else(|| Step::say("There is nothing to add."))
            }
            Kind::Subagent if std::mem::replace(&mut self.subagent_started, true) => {
                Step { act: Some(Act::Report), ..Step::say("There is one module.") }
            }
            Kind::Subagent => Step::act(Act::Shell("ls".to_owned())),
            Kind::Summary => Step::say(client.summary()),
            Kind::Aside => Step::say(client.aside()),
        };
        self.requests.push(request);
        if step.too_long || step.stalls {
            return step.too_long.then_some(Body::TooLong);
        }
        let id = self.requests.len();
        let reply = Reply {
            id,
            text: &step.text,
            call: step.act.as_ref().and_then(|act| match act {
                Act::Derot(tool, arguments) => Some(client.call_derot(tool, arguments)),
                _ => client.call(act).map(|(tool, arguments)| (tool.to_owned(), arguments)),
            }),
            prompt_tokens: if step.full {
                client.full()
            } else {
                step.tokens.unwrap_or(SMALL_PROMPT + 100 * id as u64)
            },
        };
        Some(client.respond(path, body, &reply))
    }
}

fn response(body: Body) -> Response<std::io::Cursor<Vec<u8>>> {
    let event = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let (status, kind, text) = match body {
        Body::Json(value) => (200, "application/json", value.to_string()),
        Body::Events(events) => (200, "text/event-stream", events.iter().map(event).collect()),
        Body::TooLong => {
            let message = "prompt is too long: 1000500 tokens > 1000000 maximum";
            let error = json!({"type": "invalid_request_error", "message": message});
            (400, "application/json", json!({"type": "error", "error": error}).to_string())
        }
    };
    let mut response = Response::from_data(text).with_status_code(status);
    Header::from_bytes("content-type", kind).into_iter().for_each(|h| response.add_header(h));
    response
}

fn strings(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(fields) => {
            let sent = fields.iter().filter(|(key, _)| *key != "tools");
            sent.for_each(|(_, value)| strings(value, found));
        }
        _ => {}
    }
}

fn lock(script: &Mutex<Script>) -> MutexGuard<'_, Script> {
    script.lock().unwrap_or_else(PoisonError::into_inner)
}
