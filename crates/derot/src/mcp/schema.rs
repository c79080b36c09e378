//! What a model is told of the tools. Every request of every session pays for these words, and the
//! names and arguments are a contract.

use anyhow::{Result, bail, ensure};
use derot_app::app::App;
use derot_app::notebook::EntryKind;
use derot_text::text;
use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::tools;

/// Some hosts show only this and the tools' names until a tool is looked up.
pub const INSTRUCTIONS: &str = "After a large step, `health` says whether to start fresh, and \
    `handoff` prepares that. `recall` finds what a compaction dropped and how an error was fixed \
    before. `pack` finds the code for a task.";

pub static TOOLS: [Tool; 6] = [
    Tool {
        name: "health",
        about: "This session's faults, user pushback and context size, and whether now is a good moment to start fresh.",
        fields: &[],
        writes: false,
        run: tools::health,
    },
    Tool {
        name: "pin",
        about: "Keep a standing rule of the user's across compactions.",
        fields: &[Field::text("text", "Whole sentences, exactly as the user wrote them").needed()],
        writes: true,
        run: tools::pin,
    },
    Tool {
        name: "note",
        about: "Record one entry in STATE.md or progress.md for later sessions.",
        fields: &[
            Field { kind: Type::Note, ..Field::text("kind", "") }.needed(),
            Field::text("text", "").needed(),
            Field::text("why", ""),
            Field::text("source", "FILE:LINE or URL"),
            Field::text("supersedes", "Words of the entry that it replaces"),
            Field::text("track", ""),
        ],
        writes: true,
        run: tools::note,
    },
    Tool {
        name: "recall",
        about: "Search this project's past sessions, notes and saved output, or open a hit or `derot show` id.",
        fields: &[
            Field::text("query", "A question, words, a command or an error"),
            Field::text("kind", "Such as prompt,reply,command"),
            Field::text("agent", ""),
            Field::text("since", "7d or a date"),
            Field::text("before", ""),
            Field::text("id", "Instead of query"),
            Field::text("lines", "With id, such as 120-160"),
            Field::text("grep", "With id"),
        ],
        writes: false,
        run: tools::recall,
    },
    Tool {
        name: "pack",
        about: "The parts of the project that a task needs. With no task, a map.",
        fields: &[
            Field::text("task", "Identifiers and paths count most"),
            Field { kind: Type::Count, ..Field::text("budget", "Tokens; default 4000") },
        ],
        writes: false,
        run: tools::pack,
    },
    Tool {
        name: "handoff",
        about: "Write a one-page note of this session's facts, from which a fresh one can carry on.",
        fields: &[],
        writes: true,
        run: tools::handoff,
    },
];

pub struct Tool {
    pub name: &'static str,
    about: &'static str,
    fields: &'static [Field],
    writes: bool,
    pub run: fn(&App, &Arguments) -> Result<String>,
}

/// Arguments that have been checked: each is known to the tool and has the right type, and the
/// required ones are present.
pub struct Arguments(JsonObject);

struct Field {
    name: &'static str,
    about: &'static str,
    kind: Type,
    is_needed: bool,
}

enum Type {
    Text,
    Count,
    Note,
}

impl Tool {
    pub fn listed(&self) -> rmcp::model::Tool {
        let fields = self.fields.iter().map(|field| (field.name.to_owned(), field.schema()));
        let needed = Vec::from_iter(self.fields.iter().filter(|it| it.is_needed).map(|it| it.name));
        let mut schema = JsonObject::new();
        schema.insert("type".to_owned(), "object".into());
        schema.insert("properties".to_owned(), JsonObject::from_iter(fields).into());
        schema.extend((!needed.is_empty()).then(|| ("required".to_owned(), needed.into())));
        let hints = match self.writes {
            true => ToolAnnotations::new().destructive(false).open_world(false),
            false => ToolAnnotations::new().read_only(true),
        };
        rmcp::model::Tool::new(self.name, self.about, schema).with_annotations(hints)
    }

    pub fn check(&self, mut given: JsonObject) -> Result<Arguments> {
        // Models often send null or an empty string for an argument that they mean to leave out.
        given.retain(|_, value| !value.is_null() && value != "");
        for (name, value) in &given {
            let (tool, shown) = (self.name, text::excerpt(name, 40));
            match self.fields.iter().find(|field| field.name == name).map(|field| &field.kind) {
                None => bail!("`{tool}` has no argument `{shown}`"),
                Some(Type::Count) => ensure!(value.is_u64(), "`{name}` must be a whole number"),
                Some(_) => ensure!(value.is_string(), "`{name}` must be a string"),
            }
        }
        match self.fields.iter().find(|it| it.is_needed && !given.contains_key(it.name)) {
            Some(field) => bail!("`{}` is missing", field.name),
            None => Ok(Arguments(given)),
        }
    }
}

impl Arguments {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }
}

impl Field {
    const fn text(name: &'static str, about: &'static str) -> Self {
        Self { name, about, kind: Type::Text, is_needed: false }
    }

    const fn needed(self) -> Self {
        Self { is_needed: true, ..self }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Type::Text => json!({"type": "string"}),
            Type::Count => json!({"type": "integer"}),
            Type::Note => json!({"type": "string", "enum": EntryKind::ALL.map(EntryKind::name)}),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }
}
