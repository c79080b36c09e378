//! GitHub Copilot CLI: one event a line. It logs no request's size.

use std::path::{Path, PathBuf};

use derot_session::event::{
    Answer, Compaction, Kind, Meta, Origin, Sink, Sizes, Status, ToolResult, Usage,
};
use derot_text::bounded::Latest;
use derot_text::env::Env;
use derot_text::{text, time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::install::hookless::{Hookless, RULE};
use crate::install::skills::Text;
use crate::json::string;
use crate::jsonl::{self, Format, Out, Understood};
use crate::{Agent, Cursor, Error, Integration, Log, Progress, files, tools};

/// The families of events that have nothing more for the ledger.
const FAMILIES: [&str; 10] = [
    "assistant",
    "command",
    "hook",
    "permission",
    "session",
    "skill",
    "subagent",
    "system",
    "tool",
    "user_input",
];
/// Its tools' definitions are in every request, and in no log.
const TOOLS_BYTES: u64 = 15_000;

static HOOKLESS: Hookless = Hookless {
    title: "Copilot",
    signs: &[".copilot", ".github/copilot-instructions.md", ".github/instructions"],
    variable: "COPILOT_CLI",
    rule: ".github/instructions/derot.instructions.md",
    text: Text { front: "---\napplyTo: \"**\"\n---\n\n", body: RULE },
    servers: None,
};

pub struct Copilot;

#[derive(Default, Serialize, Deserialize)]
struct Events {
    has_system_prompt: bool,
    /// The open calls that ask the user, with their questions.
    asking: Latest<(String, String), 4>,
}

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn integration(&self) -> Integration {
        Integration { hookless: Some(&HOOKLESS), ..Integration::default() }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        let home = env.path("COPILOT_HOME").or_else(|| Some(env.path("HOME")?.join(".copilot")));
        home.map(|home| home.join("session-state")).into_iter().collect()
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        let log = |path: PathBuf| {
            let path = if path.is_dir() { path.join("events.jsonl") } else { path };
            let start =
                start(&files::head(Some(&*path).filter(|it| it.is_file())?, 16 << 10).ok()?)?;
            let folder = Path::new(start["context"]["cwd"].as_str().unwrap_or_default());
            project.is_none_or(|project| folder.starts_with(project)).then_some(())?;
            Log::of_file(&Copilot, &path, string(&start, "sessionId")?, None).ok()
        };
        self.stores(env).iter().flat_map(|store| files::entries(store)).filter_map(log).collect()
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let log = Log::of_file(&Copilot, path, string(&start(head)?, "sessionId")?, None);
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        jsonl::read(&log.path, cursor, sink, Events::default)
    }
}

impl Format for Events {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Ok(record) = serde_json::from_str::<Value>(text) else { return Understood::Invalid };
        let (kind, data) = (record["type"].as_str().unwrap_or_default(), &record["data"]);
        out.time = record["timestamp"].as_str().and_then(time::parse);
        if data["parentToolCallId"].is_string() || record["agentId"].is_string() {
            out.origin = Origin::Subagent;
        }
        let words = |key: &str| string(data, key).unwrap_or_default();
        match kind {
            "session.start" | "session.resume" | "session.context_changed" => begin(data, out),
            "session.model_change" => out.emit(Kind::Meta(Meta::Model(words("newModel")))),
            "system.message" if !std::mem::replace(&mut self.has_system_prompt, true) => {
                let bytes = words("content").len() as u64 + TOOLS_BYTES;
                out.emit(Kind::Injected { label: "system prompt and tools".to_owned(), bytes });
            }
            "user.message" if data["source"].as_str().is_some_and(|source| source != "user") => {
                out.emit(Kind::injected(&words("source"), &words("content")))
            }
            "user.message" => out.emit(Kind::Prompt(words("content"))),
            "assistant.message" => respond(data, out),
            "tool.execution_start" => {
                let call = tools::call(words("toolCallId"), &words("toolName"), &data["arguments"]);
                if let Some(question) = data["arguments"]["question"].as_str() {
                    self.asking.push((text::excerpt(&call.id, 200), text::excerpt(question, 200)));
                }
                out.emit(Kind::Call(call));
            }
            "tool.execution_complete" => out.emit(Kind::Result(self.result(data))),
            "system.notification" if data["kind"]["shellId"].is_string() => {
                let job = string(&data["kind"], "shellId").unwrap_or_default();
                let exit = data["kind"]["exitCode"].as_i64().map(|it| it as i32);
                out.emit(Kind::JobEnded { job, exit });
            }
            "session.compaction_complete" if data["success"] != false => {
                let tokens_before = data["preCompactionTokens"].as_u64();
                out.emit(Kind::Compaction(Compaction { tokens_before, ..Compaction::default() }));
                out.emit_all(string(data, "summaryContent").map(Kind::Summary));
            }
            "session.shutdown" => {
                let size = data["currentTokens"].as_u64().filter(|size| *size > 0);
                out.emit_all(size.map(|prompt| Kind::Usage(Usage { prompt, output: 0 })));
            }
            "session.error" => out.emit(Kind::ApiError(words("message"))),
            "abort" => out.emit(Kind::Interrupted),
            _ if FAMILIES.contains(&kind.split('.').next().unwrap_or_default()) => {}
            _ => return Understood::UnknownType,
        }
        Understood::Yes
    }
}

impl Events {
    fn result(&mut self, data: &Value) -> ToolResult {
        let output =
            string(&data["result"], "content").or_else(|| string(&data["error"], "message"));
        let (id, output) =
            (string(data, "toolCallId").unwrap_or_default(), output.unwrap_or_default());
        let mut result = ToolResult { id, output, ..ToolResult::default() };
        // A shell's result ends in a line of the host's.
        let (body, last) = result.output.rsplit_once('\n').unwrap_or(("", &result.output));
        let note = last.strip_prefix('<').and_then(|it| it.strip_suffix('>')).unwrap_or_default();
        let exit = note.split_once("with exit code ").and_then(|(_, code)| code.parse().ok());
        let job = text::between(note, "shellId: ", " is still running").map(str::to_owned);
        result.status = match data["error"]["code"].as_str() {
            Some("rejected") => Status::Rejected,
            Some("denied") => Status::Denied,
            _ if data["success"] == false || exit.is_some_and(|code| code != 0) => Status::Failed,
            _ if job.is_some() => Status::Running,
            _ => Status::Ok,
        };
        if exit.is_some() || job.is_some() {
            (result.output, result.exit, result.handle) = (body.to_owned(), exit, job);
        }
        let asked = self.asking.take(|(id, _)| *id == result.id);
        let answer = ["User responded: ", "User selected: "]
            .iter()
            .find_map(|it| result.output.strip_prefix(it));
        if let Some(((_, question), answer)) = asked.zip(answer) {
            result.answers.push(Answer { question, answer: answer.to_owned() });
        }
        result
    }
}

fn start(head: &[u8]) -> Option<Value> {
    let records = jsonl::first_records(head).take(3).filter(|text| text.contains("session.start"));
    let mut records = records.filter_map(|text| serde_json::from_str::<Value>(&text).ok());
    records.find(|record| record["type"] == "session.start").map(|record| record["data"].clone())
}

fn begin(data: &Value, out: &mut Out<'_>) {
    let context = data.get("context").unwrap_or(data);
    out.facts([
        Some(Meta::Sizes(Sizes::Missing)),
        string(data, "sessionId").map(Meta::Id),
        string(context, "cwd").map(Meta::Cwd),
        string(context, "branch").map(Meta::Branch),
        string(data, "selectedModel").map(Meta::Model),
    ]);
}

fn respond(data: &Value, out: &mut Out<'_>) {
    out.facts([string(data, "model").map(Meta::Model)]);
    out.emit(Kind::Response);
    if let Some(thinking) = data["reasoningText"].as_str() {
        out.emit(Kind::Thinking { bytes: thinking.len() as u64 });
    }
    let reply = string(data, "content").filter(|reply| !reply.trim().is_empty());
    out.emit_all(reply.map(Kind::Reply));
    if data["toolRequests"].get(0).is_none() {
        out.emit(Kind::TurnEnded);
    }
}
