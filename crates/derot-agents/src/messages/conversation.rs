//! One message after another, in Chat Completions', Responses' or Anthropic's form.

use derot_session::event::{Action, Call, Compaction, Kind, Meta, Usage};
use derot_text::text;
use derot_text::time::{self, Millis};
use serde::Deserialize;
use serde_json::{Value, json};

use super::observation::{self, Observation};
use crate::json::{list, string};
use crate::jsonl::{Out, Understood};
use crate::{claude, tools};

pub struct Conversation {
    /// The agent writes its commands in code blocks, and results come back as the user's messages.
    acts_by_text: bool,
    open: Vec<Call>,
    /// The latest reply's command, with its line, until the next message tells whether it ran.
    offered: Option<(u64, Option<String>)>,
    /// Responses' items follow one another within one response.
    is_responding: bool,
}

impl Conversation {
    pub fn new(acts_by_text: bool) -> Self {
        Self { acts_by_text, open: Vec::new(), offered: None, is_responding: false }
    }

    pub fn take(&mut self, message: &Value, out: &mut Out<'_>) -> Understood {
        out.time = time_of(message);
        let (kind, role) = (message["type"].as_str().unwrap_or_default(), message["role"].as_str());
        let was_responding = std::mem::take(&mut self.is_responding);
        match role {
            Some("system" | "developer") => {
                out.emit(Kind::injected("system prompt", &tools::text(&message["content"])))
            }
            Some("user") => self.user(message, out),
            Some("tool") => self.answer(&message["tool_call_id"], message, "content", out),
            Some("function") => self.answer(&message["name"], message, "content", out),
            Some("exit") => out.emit(Kind::Interrupted),
            _ if kind.ends_with("_call_output") => {
                self.answer(&message["call_id"], message, "output", out)
            }
            _ if kind == "compaction" => out.emit(Kind::Compaction(Compaction::default())),
            _ if role == Some("assistant")
                || kind == "reasoning"
                || kind.ends_with("_call")
                || message["object"] == "response" =>
            {
                if !was_responding || kind.is_empty() {
                    begin_response(message, out);
                }
                let inner = message["output"]
                    .as_array()
                    .map_or(std::slice::from_ref(message), Vec::as_slice);
                inner.iter().for_each(|item| self.assistant(item, out));
                self.is_responding = true;
            }
            _ => return Understood::UnknownType,
        }
        Understood::Yes
    }

    fn assistant(&mut self, message: &Value, out: &mut Out<'_>) {
        let words = tools::text(&message["content"]);
        let (said, command) =
            if self.acts_by_text { observation::split(&words) } else { (&*words, None) };
        if !said.trim().is_empty() {
            out.emit(Kind::Reply(said.trim().to_owned()));
        }
        let blocks = list(&message["content"]).filter(|it| it["type"] == "tool_use");
        let listed = list(&message["tool_calls"]);
        let alone = [
            message.get("function_call").filter(|it| it.is_object()),
            message.get("call_id").map(|_| message),
        ];
        for logged in blocks.chain(listed).chain(alone.into_iter().flatten()) {
            let named = logged.get("function").unwrap_or(logged);
            let input = ["input", "arguments", "action"].iter().find_map(|key| named.get(key));
            let id = ["call_id", "id", "name"].iter().find_map(|key| string(logged, key));
            let tool = named["name"].as_str().or(logged["type"].as_str()).unwrap_or_default();
            let input = input.unwrap_or(&Value::Null);
            self.call(tools::call(id.unwrap_or_default(), tool, input), out);
        }
        let stop =
            [&message["stop_reason"], &message["extra"]["response"]["choices"][0]["finish_reason"]];
        if stop.iter().any(|reason| *reason == "max_tokens" || *reason == "length") {
            out.emit(Kind::CutOff);
        }
        match self.acts_by_text {
            true => {
                self.offered =
                    self.open.is_empty().then(|| (out.line(), command.map(str::to_owned)))
            }
            false if self.open.is_empty() && message["role"] == "assistant" => {
                out.emit(Kind::TurnEnded)
            }
            false => {}
        }
    }

    fn call(&mut self, call: Call, out: &mut Out<'_>) {
        // Its result is judged by the kind of action alone.
        let action = if matches!(call.action, Action::Edit(_)) {
            Action::Other
        } else {
            call.action.clone()
        };
        self.open.drain(..self.open.len().saturating_sub(255));
        self.open.push(Call { action, id: call.id.clone(), tool: String::new(), ..call });
        out.emit(Kind::Call(call));
    }

    fn answer(&mut self, id: &Value, holder: &Value, key: &str, out: &mut Out<'_>) {
        let Some(at) = self.open.iter().position(|call| *id == call.id) else { return };
        let (call, text) = (self.open.remove(at), tools::text(&holder[key]));
        let tagged = observation::tagged(&call.id, &text);
        out.emit(Kind::Result(tagged.unwrap_or_else(|| {
            tools::result(call.id, &call.action, text, holder["is_error"] == true)
        })));
    }

    fn user(&mut self, message: &Value, out: &mut Out<'_>) {
        for block in list(&message["content"]).filter(|it| it["type"] == "tool_result") {
            self.answer(&block["tool_use_id"], block, "content", out);
        }
        let words = tools::text(&message["content"]);
        if !self.acts_by_text {
            return if !words.is_empty() {
                out.emit(Kind::Prompt(words))
            };
        }
        let (offered, id) = (self.offered.take(), format!("line-{}", out.line()));
        match (Observation::of(&id, &words, message), offered) {
            (Observation::Malformed, _) => out.emit(Kind::Malformed(words)),
            (Observation::Result(result), Some((line, Some(command)))) => {
                let call = tools::call(id, "bash", &json!({"command": command}));
                out.emit_at(line, Kind::Call(call));
                out.emit(Kind::Result(*result));
            }
            (Observation::Typed(typed), _) => out.emit(Kind::Prompt(typed.to_owned())),
            (_, Some(_)) => out.emit(Kind::injected("observation", &words)),
            (_, None) => {
                let task = text::between(&words, "<pr_description>", "</pr_description>")
                    .unwrap_or(&words);
                let bytes = (words.len() - task.len()) as u64;
                out.emit(Kind::Injected { label: "instructions".to_owned(), bytes });
                let task = task.trim_start_matches("Consider the following PR description:");
                out.emit(Kind::Prompt(task.trim().to_owned()));
            }
        }
    }
}

fn begin_response(message: &Value, out: &mut Out<'_>) {
    let response = message["extra"].get("response").unwrap_or(message);
    out.facts([string(response, "model").map(Meta::Model)]);
    out.emit(Kind::Response);
    let usage = &response["usage"];
    // OpenAI's figure has the cached tokens in it, and Anthropic's has not.
    let sizes = match usage["prompt_tokens"].as_u64().filter(|prompt| *prompt > 0) {
        Some(prompt) => {
            let output = usage["completion_tokens"].as_u64().or(usage["output_tokens"].as_u64());
            Some(Usage { prompt, output: output.unwrap_or(0) })
        }
        None => claude::usage::Usage::deserialize(usage).ok().and_then(|usage| usage.sizes()),
    };
    out.emit_all(sizes.map(Kind::Usage));
}

fn time_of(message: &Value) -> Option<Millis> {
    let extra = &message["extra"];
    let seconds = [&message["timestamp"], &extra["timestamp"], &extra["response"]["created"]];
    let seconds = seconds.iter().find_map(|it| it.as_f64()).filter(|it| (1e9..1e10).contains(it));
    seconds.map(|it| (it * 1e3) as Millis).or_else(|| time::parse(message["timestamp"].as_str()?))
}
