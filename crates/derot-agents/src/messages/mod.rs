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

pub struct Messages;
pub struct MiniSweAgent;

impl Agent for Messages {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let is_message = |item: &str| {
            let (fields, roles) = (Fields::of(item), ["system", "developer", "user", "assistant"]);
            fields.get::<String>("role").is_some_and(|role| roles.contains(&&*role))
                && fields.raw("content").is_some()
        };
        let head = json::repair(head);
        items(&head).next().is_some_and(is_message).then(|| logs(&Messages, path))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        read(log, cursor, sink, false)
    }
}

impl Agent for MiniSweAgent {
    fn name(&self) -> &'static str {
        "mini-swe-agent"
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        let head = json::repair(head);
        let fields = Fields::of(&head);
        let is_ours = fields.within("info").raw("model_stats").is_some()
            && fields.raw("trajectory").is_none()
            || fields
                .get::<String>("trajectory_format")
                .is_some_and(|it| it.starts_with("mini-swe-agent"));
        is_ours.then(|| logs(&MiniSweAgent, path))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        read(log, cursor, sink, true)
    }
}

fn logs(reader: &'static dyn Agent, path: &Path) -> Result<Vec<Log>, Error> {
    // Hash the name: sessions are shown by the start of their id, which names such as
    // `django__django-11099` share.
    let id = hash::id(hash::of(path.file_name().unwrap_or_default().as_encoded_bytes()));
    Log::of_file(reader, path, id, None)
        .map(|log| vec![log])
        .map_err(|e| Error::unreadable(path, e))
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

fn read(
    log: &Log,
    cursor: Option<&Cursor>,
    sink: &mut dyn Sink,
    acts_by_text: bool,
) -> Result<Progress, Error> {
    let text = json::document(&log.path)?;
    if cursor.is_some() {
        sink.reset();
    }
    let has_sizes =
        ["\"prompt_tokens\":", "\"input_tokens\":"].iter().any(|key| text.contains(key));
    begin(&Fields::of(&text), has_sizes, &mut Out::new(sink, 1));
    let (mut conversation, mut tally) = (Conversation::new(acts_by_text), Tally::default());
    let (mut line, mut counted) = (1, 0);
    for item in items(&text) {
        let start = item.as_ptr().addr().saturating_sub(text.as_ptr().addr());
        line += memchr::memchr_iter(b'\n', text.as_bytes().get(counted..start).unwrap_or_default())
            .count() as u64;
        counted = start;
        let understood = match serde_json::from_str(item) {
            Ok(message) => conversation.take(&message, &mut Out::new(sink, line)),
            Err(_) => Understood::Invalid,
        };
        tally.count(understood, Some(line));
    }
    Ok(Progress { cursor: None, tally, extent: Extent::Whole })
}

fn begin(document: &Fields<'_>, has_sizes: bool, out: &mut Out<'_>) {
    let config = document.within("info").within("config");
    let facts = [
        (!has_sizes).then_some(Meta::Sizes(Sizes::Missing)),
        config.within("environment").get("cwd").filter(|it: &String| !it.is_empty()).map(Meta::Cwd),
        document.get("model").or(config.within("model").get("model_name")).map(Meta::Model),
        document.get("instance_id").map(Meta::Title),
    ];
    facts.into_iter().flatten().for_each(|fact| out.emit(Kind::Meta(fact)));
    let system = ["system", "instructions"].iter().find_map(|key| document.get::<Value>(key));
    let bytes =
        system.map_or(0, |it| tools::text(&it).len()) + document.raw("tools").map_or(0, str::len);
    out.emit(Kind::Injected { label: "system prompt and tools".to_owned(), bytes: bytes as u64 });
}
