//! Aider's `.aider.chat.history.md`: many chats in one file of Markdown.
//!
//! The user's lines start with `#### `, Aider's own with `> `, and the rest is the model's.

use std::path::Path;

use derot_session::event::{
    Action, Call, Change, FileEdit, Hunk, Kind, Meta, Sink, Sizes, Status, ToolResult, Usage,
};
use derot_text::env::Env;
use derot_text::time::{self, Millis};
use derot_text::{hash, paths, text};

use crate::jsonl::{Out, Understood};
use crate::{Agent, Cursor, Error, Extent, Log, Progress, Tally, json};

const HEADING: &str = "# aider chat started at ";

pub struct Aider;

struct Chat<'a> {
    id: String,
    /// In the writer's own time zone, which the log does not name.
    started: Option<Millis>,
    lines: Vec<(u64, &'a str)>,
}

#[derive(Default)]
struct Turn {
    /// The model's words so far, and where they began.
    reply: (u64, String),
    /// The edits of the latest reply, each with the line that names its file.
    hunks: Vec<(String, Hunk)>,
    /// Aider commits the user's own changes before it applies the model's.
    has_edited: bool,
}

impl Agent for Aider {
    fn name(&self) -> &'static str {
        "aider"
    }

    fn discover(&self, _: &Env, project: Option<&Path>) -> Vec<Log> {
        let path =
            project.map(|root| root.join(".aider.chat.history.md")).filter(|path| path.is_file());
        path.and_then(|path| logs(&path).ok()).unwrap_or_default()
    }

    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>> {
        head.trim_ascii_start().starts_with(HEADING.as_bytes()).then(|| logs(path))
    }

    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error> {
        let text = json::document(&log.path)?;
        let chat = chats(&text).into_iter().find(|chat| chat.id == log.id);
        let chat =
            chat.ok_or_else(|| Error::unreadable(&log.path, "that chat is no longer in it"))?;
        if cursor.is_some() {
            sink.reset();
        }
        let (mut turn, mut tally) = (Turn::default(), Tally::default());
        let mut out = Out::new(sink, chat.lines[0].0);
        out.time = chat.started;
        out.emit(Kind::Meta(Meta::Sizes(Sizes::Rounded)));
        let mut rest = &chat.lines[1..];
        while let [(line, first), ..] = *rest {
            let run;
            (run, rest) = rest.split_at(span(rest));
            if first.starts_with("####") {
                turn.prompt(run, &mut out);
            } else if first.starts_with("> ") {
                let said = run.iter().map(|(line, it)| (*line, it.trim_start_matches("> ").trim()));
                said.for_each(|(line, said)| turn.notice(line, said, &mut out));
            } else {
                turn.add_reply_line(line, first);
            }
            tally.count(Understood::Yes, None);
        }
        turn.respond(None, &mut out);
        Ok(Progress { cursor: None, tally, extent: Extent::Whole })
    }
}

impl Turn {
    fn add_reply_line(&mut self, line: u64, words: &str) {
        if self.reply.1.trim().is_empty() {
            self.reply = (line, String::new());
        }
        self.reply.1.extend([words, "\n"]);
    }

    fn prompt(&mut self, run: &[(u64, &str)], out: &mut Out<'_>) {
        self.respond(None, out);
        let words = run.iter().map(|(_, line)| line[4..].trim()).collect::<Vec<_>>().join("\n");
        let (name, args) = words.split_once(char::is_whitespace).unwrap_or((&words, ""));
        let kind = match name {
            "/ask" | "/code" | "/architect" => Kind::Prompt(args.to_owned()),
            "/run" | "/test" => Kind::UserShell { command: args.to_owned(), output: String::new() },
            // Other commands manage the chat, and an answer to Aider is none to the model.
            _ if name.starts_with('/')
                || words.trim().is_empty()
                || words.contains("(Y)es/(N)o") =>
            {
                return;
            }
            _ => Kind::Prompt(words.clone()),
        };
        out.emit_at(run[0].0, kind);
    }

    fn notice(&mut self, line: u64, said: &str, out: &mut Out<'_>) {
        let after = |leads: &[&str]| leads.iter().find_map(|lead| said.strip_prefix(lead));
        if let Some(tokens) = after(&["Tokens: "]) {
            self.respond(usage(tokens), out);
        } else if let Some(model) = after(&["Main model: ", "Model: "]) {
            let model = model.split(' ').next().unwrap_or(model).to_owned();
            out.emit_at(line, Kind::Meta(Meta::Model(model)));
        } else if let Some(folder) = after(&["Git working dir: "]) {
            out.emit_at(line, Kind::Meta(Meta::Cwd(folder.replace('\\', "/"))));
        } else if let Some(path) = after(&["Applied edit to "]) {
            self.has_edited = true;
            act(line, "edit", self.edit(path), ToolResult::default(), out);
        } else if let Some((_, path)) = said.split_once("failed to exactly match lines in ") {
            let output = format!("No match found in {path}");
            let result = ToolResult { status: Status::Failed, output, ..ToolResult::default() };
            act(line, "edit", self.edit(path), result, out);
        } else if let Some((commit, subject)) =
            after(&["Commit "]).and_then(|it| it.split_once(' '))
            && std::mem::take(&mut self.has_edited)
        {
            let action = Action::Shell { command: "git commit".to_owned(), cwd: None };
            let output = format!("[HEAD {commit}] {subject}");
            let result = ToolResult { exit: Some(0), output, ..ToolResult::default() };
            act(line, "commit", action, result, out);
        } else if said.starts_with("litellm.") {
            out.emit_at(line, Kind::ApiError(said.to_owned()));
        } else if said.starts_with("^C KeyboardInterrupt") {
            out.emit_at(line, Kind::Interrupted);
        }
    }

    fn respond(&mut self, usage: Option<Usage>, out: &mut Out<'_>) {
        let (line, reply) = std::mem::take(&mut self.reply);
        if reply.trim().is_empty() {
            return;
        }
        (self.hunks, self.has_edited) = (hunks(&reply), false);
        let events = [Some(Kind::Response), usage.map(Kind::Usage), Some(Kind::Reply(reply))];
        events.into_iter().flatten().for_each(|kind| out.emit_at(line, kind));
    }

    fn edit(&self, path: &str) -> Action {
        let path = path.replace('\\', "/");
        let own = self.hunks.iter().filter(|(named, _)| named.ends_with(paths::file_name(&path)));
        let hunks: Vec<Hunk> = own.map(|(_, hunk)| hunk.clone()).collect();
        let change = if hunks.is_empty() { Change::Opaque } else { Change::Replace(hunks) };
        Action::Edit(vec![FileEdit { path, change }])
    }
}

/// How many lines belong to the first entry. Only the first line of a notice is marked, and its
/// last line ends in two spaces.
fn span(lines: &[(u64, &str)]) -> usize {
    let is_typed = |(_, line): &&(u64, &str)| line.starts_with("####");
    if !lines[0].1.starts_with("> ") {
        return lines.iter().take_while(is_typed).count().max(1);
    }
    let mut own = lines
        .iter()
        .enumerate()
        .take(400)
        .take_while(|(at, it)| *at == 0 || !is_typed(it) && !it.1.starts_with("> "));
    own.find(|(_, (_, line))| line.ends_with("  ")).map_or(1, |(at, _)| at + 1)
}

fn act(line: u64, tool: &str, action: Action, result: ToolResult, out: &mut Out<'_>) {
    let id = format!("line-{line}");
    let fingerprint = hash::of(format!("{action:?}{}", result.output));
    out.emit_at(line, Kind::Call(Call::new(id.clone(), tool, action, fingerprint, 0)));
    out.emit_at(line, Kind::Result(ToolResult { id, ..result }));
}

/// `6.4k sent, 2k cache hit, 861 received. Cost: …`
fn usage(tokens: &str) -> Option<Usage> {
    let figure = |label: &str| {
        let number = tokens.split_once(label)?.0.split_whitespace().next_back()?.replace(',', "");
        let (number, unit) = number.strip_suffix('k').map_or((&*number, 1.0), |it| (it, 1e3));
        Some((number.parse::<f64>().ok()? * unit) as u64)
    };
    Some(Usage { prompt: figure(" sent")?, output: figure(" received").unwrap_or(0) })
}

fn hunks(reply: &str) -> Vec<(String, Hunk)> {
    let (mut found, mut file) = (Vec::new(), "");
    let parts: Vec<&str> = reply.split("<<<<<<< SEARCH\n").collect();
    for pair in parts.windows(2) {
        let lead = pair[0].rsplit(">>>>>>> REPLACE").next().unwrap_or_default();
        file = lead
            .lines()
            .map(str::trim)
            .rfind(|it| !it.is_empty() && !it.starts_with("```"))
            .unwrap_or(file);
        let sides =
            pair[1].split_once(">>>>>>> REPLACE").and_then(|(it, _)| it.split_once("=======\n"));
        found.extend(sides.map(|(old, new)| {
            (file.to_owned(), Hunk { old: old.to_owned(), new: new.to_owned() })
        }));
    }
    found
}

fn chats(text: &str) -> Vec<Chat<'_>> {
    let mut chats: Vec<Chat<'_>> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(start) = line.strip_prefix(HEADING).map(|start| text::head(start.trim(), 19)) {
            let id = hash::id(hash::chain(number, start));
            chats.push(Chat { id, started: time::parse(&format!("{start}Z")), lines: Vec::new() });
        }
        chats.last_mut().into_iter().for_each(|chat| chat.lines.push((number, line)));
    }
    chats
}

/// The chats in which the user said anything; the last one, if there are none.
fn logs(path: &Path) -> Result<Vec<Log>, Error> {
    let text = json::document(path)?;
    let (file, chats) = (Log::of_file(&Aider, path, String::new(), None)?, chats(&text));
    let is_used = |chat: &Chat<'_>| chat.lines.iter().any(|(_, line)| line.starts_with("#### "));
    let last = chats.iter().rposition(is_used).unwrap_or(chats.len().saturating_sub(1));
    let log = |(index, chat): (usize, &Chat<'_>)| {
        let started = chat.started.filter(|_| index + 1 < chats.len()).unwrap_or(file.modified);
        Log {
            id: chat.id.clone(),
            modified: started.min(file.modified - (last - index) as i64),
            ..file.clone()
        }
    };
    Ok(chats
        .iter()
        .enumerate()
        .filter(|(index, chat)| *index == last || is_used(chat))
        .map(log)
        .collect())
}
