//! What the hosts' hook payloads and answers have in common. All took Claude Code's shape.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use derot_live::hook::{Answer, Channels, Hook, Shown, Start, Stop, Tool, Trigger};
use derot_session::event::{Action, Call};
use derot_text::marks::SIGNATURE;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{Agent, Log, json, members};

/// The most bytes of context that an answer gives a model, even if its host would take more.
pub const MAX_CONTEXT: usize = 8_000;

/// A payload as text that can be parsed.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    json::repair(derot_text::text::without_bom(bytes).trim_ascii())
}

/// An object's members, each parsed only when asked for. One of the wrong type is absent.
#[derive(Default)]
pub struct Payload<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Payload<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut fields = Vec::with_capacity(16);
        let whole = members::each(text, |key, value| {
            fields.push((key, value));
            Some(())
        });
        match whole {
            Some(()) => Ok(Self(fields)),
            None if text.is_empty() => Err("the payload is empty".to_owned()),
            None => Err("the payload is not one JSON object".to_owned()),
        }
    }

    /// The event's name, unless it is Cursor's or one of `foreign`.
    pub fn event(&self, foreign: &[&str]) -> Result<String, String> {
        let name = self.text("hook_event_name").ok_or("the payload has no hook_event_name")?;
        if name.starts_with(char::is_lowercase) || foreign.contains(&name.as_str()) {
            let name = derot_text::text::head(&name, 40);
            return Err(format!("{name} is an event of another host"));
        }
        Ok(name)
    }

    /// A member's JSON; empty when it is absent.
    pub fn raw(&self, key: &str) -> &'a str {
        self.0.iter().rfind(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)).ok()
    }

    /// A string that is not empty.
    pub fn text(&self, key: &str) -> Option<String> {
        // Most that are asked for are absent or no string, and serde's errors are slow to make.
        let string = Some(self.raw(key)).filter(|json| json.starts_with('"'))?;
        serde_json::from_str::<String>(string).ok().filter(|text| !text.is_empty())
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.text(key).map(PathBuf::from)
    }

    pub fn is(&self, key: &str) -> bool {
        self.raw(key) == "true"
    }

    pub fn within(&self, key: &str) -> Self {
        Self::parse(self.raw(key)).unwrap_or_default()
    }

    /// The tool's name and the JSON of its arguments, which some hosts wrap in a string.
    pub fn call(&self) -> Result<(String, Cow<'a, str>), String> {
        let name = self.text("tool_name").ok_or("the payload has no tool_name")?;
        let wrapped = self.text("tool_input").filter(|input| input.starts_with('{'));
        Ok((name, wrapped.map_or(self.raw("tool_input").into(), Cow::Owned)))
    }

    pub fn call_id(&self) -> String {
        self.text("tool_use_id").unwrap_or_default()
    }

    pub fn start(&self) -> Trigger {
        Trigger::Start(match self.text("source").as_deref() {
            Some("resume") => Start::Resumed,
            Some("fork") => Start::Forked,
            Some("clear") => Start::Cleared,
            Some("compact") => Start::Compacted,
            _ => Start::New,
        })
    }

    /// `typed` finds a person's words in the prompt. A subagent's prompt has none.
    pub fn prompt(&self, typed: impl FnOnce(&str) -> Option<String>) -> Trigger {
        let prompt = self.get::<String>("prompt").filter(|_| self.text("agent_id").is_none());
        let typed = prompt.and_then(|prompt| typed(&prompt));
        Trigger::Prompt(typed.filter(|typed| !typed.starts_with(SIGNATURE)))
    }

    pub fn stop(&self, reply: Option<String>) -> Trigger {
        let tasks: Vec<Value> = self.get("background_tasks").unwrap_or_default();
        let ended = |task: &Value| {
            matches!(task["status"].as_str(), Some("completed" | "failed" | "killed"))
        };
        let waiting = !tasks.iter().all(ended);
        Trigger::Stop(Stop { reply, continued: self.is("stop_hook_active"), waiting })
    }

    pub fn end(&self) -> Trigger {
        Trigger::End { cleared: self.text("reason").as_deref() == Some("clear") }
    }

    /// The fields that all hosts share.
    pub fn hook(&self, name: String, trigger: Trigger) -> Result<Hook, String> {
        let session = self.text("session_id").unwrap_or_default();
        // Guards need no session, and must hold whatever else is missing.
        if session.is_empty() && !matches!(trigger, Trigger::BeforeTool(_) | Trigger::Status(_)) {
            return Err("the payload has no session_id".to_owned());
        }
        let limit = |name| self.within("context_window").get(name);
        Ok(Hook {
            name,
            session,
            subagent: self.text("agent_id"),
            transcript: self.path("transcript_path"),
            cwd: self.path("cwd").unwrap_or_default(),
            project: None,
            planned_in: None,
            model: self.text("model").or_else(|| self.within("model").text("id")),
            limits: derot_session::window::ModelLimits {
                context: limit("context_window_size").filter(|n| *n > 0),
                input: limit("input_limit"),
                output: limit("output_limit"),
            },
            trigger,
            shown: Shown::default(),
        })
    }
}

/// The log at `path`, labelled as that of the session or subagent that the hook is for.
pub fn log_at(hook: &Hook, agent: &'static dyn Agent, path: &Path) -> Option<Log> {
    let parent = hook.subagent.as_ref().map(|_| hook.session.clone());
    let log = Log::of_file(agent, path, hook.acting().to_owned(), parent);
    log.ok().filter(|_| !hook.session.is_empty())
}

/// Whether a log that is not where the payload says is worth looking for by its id.
pub fn may_search(hook: &Hook) -> bool {
    let is_new = matches!(hook.trigger, Trigger::Start(Start::New | Start::Cleared));
    !hook.trigger.is_frequent() && !is_new && hook.subagent.is_none()
}

/// `input` is the JSON of the call's arguments.
pub fn tool(call: Call, input: &str) -> Tool {
    let mut arguments = Vec::new();
    if matches!(call.action, Action::Search { .. } | Action::Other) {
        strings("", serde_json::from_str(input).unwrap_or_default(), &mut arguments);
    }
    Tool { call, arguments }
}

/// The parts of `answer` that the hook has a channel for.
pub fn carried(hook: &Hook, channels: Channels, answer: &Answer) -> Answer {
    let refusable = matches!(hook.trigger, Trigger::BeforeTool(_) | Trigger::Stop(_));
    let keep = |part: &Option<String>, open: bool| {
        part.as_ref().filter(|text| open && !text.trim().is_empty()).cloned()
    };
    Answer {
        context: keep(&answer.context, channels.context > 0),
        user: keep(&answer.user, channels.user),
        refusal: keep(&answer.refusal, refusable),
        pause: keep(&answer.pause, channels.pause),
        output: keep(&answer.output, hook.shown.is_replaceable),
        wants_requests: answer.wants_requests,
    }
}

/// The form in which a host expects a refusal.
#[derive(Clone, Copy)]
pub enum Refusal {
    Permission,
    Decision(&'static str),
}

impl Refusal {
    /// As Claude Code and Codex expect it.
    pub fn usual(hook: &Hook) -> Self {
        let is_call = matches!(hook.trigger, Trigger::BeforeTool(_));
        if is_call { Self::Permission } else { Self::Decision("block") }
    }
}

/// Codex drops an answer that has an unexpected key, so only the keys that are needed are written.
/// `own` are the host's own members of `hookSpecificOutput`.
pub fn answer(event: &str, answer: Answer, form: Refusal, own: Vec<(&str, Value)>) -> String {
    let (mut top, mut specific) = (Vec::new(), own);
    specific.extend(answer.context.map(|text| ("additionalContext", json!(text))));
    top.extend(answer.user.map(|text| ("systemMessage", json!(text))));
    match (answer.refusal, form) {
        (None, _) => {}
        (Some(reason), Refusal::Permission) => specific.extend([
            ("permissionDecision", json!("deny")),
            ("permissionDecisionReason", json!(reason)),
        ]),
        (Some(reason), Refusal::Decision(word)) => {
            top.extend([("decision", json!(word)), ("reason", json!(reason))]);
        }
    }
    if let Some(reason) = answer.pause {
        top.extend([("continue", json!(false)), ("stopReason", json!(reason))]);
    }
    if !specific.is_empty() {
        specific.push(("hookEventName", json!(event)));
        top.push(("hookSpecificOutput", object(specific)));
    }
    printed(top)
}

/// An object of these members, or nothing if there are none.
pub fn printed(members: Vec<(&str, Value)>) -> String {
    if members.is_empty() { String::new() } else { object(members).to_string() }
}

fn object(members: Vec<(&str, Value)>) -> Value {
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
}

/// The parser has bounded the depth.
fn strings(key: &str, value: Value, found: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) => found.push((key.to_owned(), text)),
        Value::Array(items) => items.into_iter().for_each(|item| strings(key, item, found)),
        Value::Object(fields) => fields.into_iter().for_each(|(k, v)| strings(&k, v, found)),
        _ => {}
    }
}
