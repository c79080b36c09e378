//! Lists of messages as OpenAI's and Anthropic's APIs take them, and mini-swe-agent's trajectories,
//! which hold one. They are read whole.

mod conversation;
mod observation;

use std::path::Path;

use derot_session::event::{Kind, Meta, Sink, Sizes};
use derot_text::hash;
use serde_json::Value;

use crate::jsonl::{Out, Understood};
use crate::prefix::{self, Fields};
use crate::{Agent, Cursor, Error, Extent, Log, Progress, Tally, json, tools};
use conversation::Conversation;

pub enum Messages {
    Plain,
    /// Its agent writes commands in code blocks, and gets their results as the user's messages.
    MiniSweAgent,
}

impl Agent for Messages {
    fn name(&self) -> &'static str {
        match self {
            Self::Plain => "messages",
            Self::MiniSweAgent => "mini-swe-agent",
        }
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let head = json::repair(head);
        let agent: &'static Self = match self {
            Self::Plain if items(&head).next().is_some_and(is_message) => &Self::Plain,
            Self::MiniSweAgent if is_trajectory(&Fields::of(&head)) => &Self::MiniSweAgent,
            _ => return None,
        };
        // Hash the name: sessions are shown by the start of their id, which names such as
        // `django__django-11099` share.
        let id = hash::id(hash::of(path.file_name().unwrap_or_default().as_encoded_bytes()));
        Some(Log::of_file(agent, path, id, None).map(|log| vec![log]))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        let text = json::document(&log.path)?;
        if cursor.is_some() {
            sink.reset();
        }
        let has_sizes =
            ["\"prompt_tokens\":", "\"input_tokens\":"].iter().any(|key| text.contains(key));
        begin(&Fields::of(&text), has_sizes, &mut Out::new(sink, 1));
        let mut conversation = Conversation::new(matches!(self, Self::MiniSweAgent));
        let mut tally = Tally::default();
        for (line, item) in prefix::with_lines(&text, 1, items(&text)) {
            let understood = match serde_json::from_str(item) {
                Ok(message) => conversation.take(&message, &mut Out::new(sink, line)),
                Err(_) => Understood::Invalid,
            };
            tally.count(understood, Some(line));
        }
        Ok(Progress { cursor: None, tally, extent: Extent::Whole })
    }
}

fn is_message(item: &str) -> bool {
    let (fields, roles) = (Fields::of(item), ["system", "developer", "user", "assistant"]);
    fields.get::<String>("role").is_some_and(|role| roles.contains(&&*role))
        && fields.raw("content").is_some()
}

fn is_trajectory(fields: &Fields<'_>) -> bool {
    let format = fields.get::<String>("trajectory_format");
    fields.within("info").raw("model_stats").is_some() && fields.raw("trajectory").is_none()
        || format.is_some_and(|it| it.starts_with("mini-swe-agent"))
}

/// Of a bare list, of a request, or one a line.
fn items(text: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    let fields = Fields::of(text);
    match fields.raw("messages").or(fields.raw("input")) {
        Some(list) => Box::new(prefix::items(list)),
        None if text.trim_start().starts_with('[') => Box::new(prefix::items(text)),
        None => Box::new(text.lines().filter(|line| !line.trim().is_empty())),
    }
}

fn begin(document: &Fields<'_>, has_sizes: bool, out: &mut Out<'_>) {
    let config = document.within("info").within("config");
    out.facts([
        (!has_sizes).then_some(Meta::Sizes(Sizes::Missing)),
        config.within("environment").get("cwd").filter(|it: &String| !it.is_empty()).map(Meta::Cwd),
        document.get("model").or(config.within("model").get("model_name")).map(Meta::Model),
        document.get("instance_id").map(Meta::Title),
    ]);
    let system = ["system", "instructions"].iter().find_map(|key| document.get::<Value>(key));
    let bytes =
        system.map_or(0, |it| tools::text(&it).len()) + document.raw("tools").map_or(0, str::len);
    out.emit(Kind::Injected { label: "system prompt and tools".to_owned(), bytes: bytes as u64 });
}
