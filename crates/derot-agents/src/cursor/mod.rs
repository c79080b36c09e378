//! Cursor's agent transcripts: one message a line, with no sizes, no times and often no results.

mod startup;

use std::path::{Path, PathBuf};

use derot_session::event::{Action, Kind, Meta, Sink, Sizes, ToolResult};
use derot_text::bounded::Latest;
use derot_text::env::Env;
use derot_text::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::install::hookless::{Hookless, RULE};
use crate::install::skills::Text;
use crate::json::{list, string};
use crate::jsonl::{self, Format, Out, Understood};
use crate::prefix::Fields;
use crate::{Agent, Cursor, Error, Integration, Log, Progress, files, tools};

static HOOKLESS: Hookless = Hookless {
    title: "Cursor",
    signs: &[".cursor", ".cursorrules"],
    variable: "CURSOR_AGENT",
    rule: ".cursor/rules/derot.mdc",
    text: Text { front: "---\nalwaysApply: true\n---\n\n", body: RULE },
    servers: Some(".cursor/mcp.json"),
};

pub struct CursorAgent;

#[derive(Default, Serialize, Deserialize)]
struct Transcript {
    has_begun: bool,
    /// Calls have no ids, so results are joined by order. Each says whether it is a command.
    open: Latest<(String, bool), 64>,
}

impl Agent for CursorAgent {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn integration(&self) -> Integration {
        Integration {
            hookless: Some(&HOOKLESS),
            startup: Some(startup::load),
            ..Integration::default()
        }
    }

    fn stores(&self, env: &Env) -> Vec<PathBuf> {
        env.path("HOME").map(|home| home.join(".cursor/projects")).into_iter().collect()
    }

    fn discover(&self, env: &Env, project: Option<&Path>) -> Vec<Log> {
        let slug = |path: &Path| {
            let path = path.to_string_lossy();
            let words =
                path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
            words.collect::<Vec<_>>().join("-")
        };
        let is_wanted = |folder: &PathBuf| {
            project.is_none_or(|project| {
                folder.file_name().is_some_and(|it| slug(it.as_ref()) == slug(project))
            })
        };
        let folders =
            self.stores(env).into_iter().flat_map(|store| files::entries(&store)).filter(is_wanted);
        let transcripts = |it: PathBuf| files::ending_in("jsonl", &it.join("agent-transcripts"), 2);
        folders.flat_map(transcripts).filter_map(|path| log(&path).ok()).collect()
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let is_ours = |record: String| {
            let fields = Fields::of(&record);
            fields.get::<String>("role").is_some()
                && fields.within("message").raw("content").is_some()
        };
        let log = jsonl::first_records(head).take(3).any(is_ours).then(|| log(path))?;
        Some(log.map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        jsonl::read(&log.path, cursor, sink, Transcript::default)
    }
}

impl Format for Transcript {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood {
        let Ok(record) = serde_json::from_str::<Value>(text) else { return Understood::Invalid };
        if !std::mem::replace(&mut self.has_begun, true) {
            out.emit(Kind::Meta(Meta::Sizes(Sizes::Missing)));
        }
        let content = &record["message"]["content"];
        let blocks = |kinds: [&'static str; 2]| {
            list(content).filter(move |it| kinds.iter().any(|kind| it["type"] == *kind))
        };
        let mut results = blocks(["tool_result", "tool-result"]).peekable();
        if results.peek().is_none() {
            self.close(out);
        }
        results.for_each(|block| self.answer(block, out));
        let words = tools::text(content);
        match record["role"].as_str() {
            Some("user") if words.is_empty() => {}
            Some("user") => prompt(&words, out),
            Some("assistant") => {
                out.facts([string(&record, "model").map(Meta::Model)]);
                out.emit(Kind::Response);
                if !words.trim().is_empty() {
                    out.emit(Kind::Reply(words));
                }
                for (index, block) in blocks(["tool_use", "tool_call"]).enumerate() {
                    let name = block["name"].as_str().unwrap_or_default();
                    let call =
                        tools::call(format!("{}.{index}", out.line()), name, &block["input"]);
                    self.open.push((call.id.clone(), matches!(call.action, Action::Shell { .. })));
                    out.emit(Kind::Call(call));
                }
            }
            _ if record["type"] != "turn_ended" => return Understood::UnknownType,
            _ if record["status"] == "success" => out.emit(Kind::TurnEnded),
            _ => out.emit(Kind::Interrupted),
        }
        Understood::Yes
    }
}

impl Transcript {
    fn answer(&mut self, block: &Value, out: &mut Out<'_>) {
        let Some((id, is_command)) = self.open.take(|_| true) else { return };
        let action = match is_command {
            true => Action::Shell { command: String::new(), cwd: None },
            false => Action::Read { path: String::new() },
        };
        let (text, is_error) = (tools::text(&block["content"]), block["is_error"] == true);
        out.emit(Kind::Result(tools::result(id, &action, text, is_error)));
    }

    /// Closes the open calls: the agent went on, so they took place. Each gets a different result,
    /// so that they do not look like repeats.
    fn close(&mut self, out: &mut Out<'_>) {
        for (id, _) in std::mem::take(&mut self.open).into_vec() {
            let output = format!("(the result of {id} is not in the log)");
            out.emit(Kind::Result(ToolResult { id, output, ..ToolResult::default() }));
        }
    }
}

fn log(path: &Path) -> Result<Log, Error> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let parent =
        path.parent().filter(|it| it.ends_with("subagents")).and_then(Path::parent).map(stem);
    Log::of_file(&CursorAgent, path, stem(path), parent)
}

fn prompt(words: &str, out: &mut Out<'_>) {
    let typed = text::between(words, "<user_query>", "</user_query>").unwrap_or(words);
    let bytes = (words.len() - typed.len()) as u64;
    out.emit(Kind::Injected { label: "attached context".to_owned(), bytes });
    out.emit(Kind::Prompt(typed.to_owned()));
}
