//! Writes a session in Claude Code's format, for the demo and for tests.

use derot_text::time::{self, Millis};
use serde_json::{Value, json};

/// Each call is a response of its own, and the context grows by the size of what is logged.
pub struct Transcript {
    pub session: String,
    pub cwd: String,
    pub branch: String,
    pub model: String,
    /// The size of the next request.
    pub tokens: u64,
    pub time: Millis,
    /// The time between two records.
    pub pace: Millis,
    /// The record that the next one follows; setting it back makes a rewind.
    pub parent: Option<String>,
    text: String,
    records: u64,
}

impl Transcript {
    pub fn new(session: &str, cwd: &str) -> Self {
        Self {
            session: session.to_owned(),
            cwd: cwd.to_owned(),
            branch: "main".to_owned(),
            model: "claude-opus-4-6".to_owned(),
            tokens: 18_000,
            time: 1_772_442_000_000,
            pace: 10_000,
            parent: None,
            text: String::new(),
            records: 0,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn next_call_id(&self) -> String {
        format!("toolu_{:04}", self.records)
    }

    pub fn user(&mut self, words: &str) -> &mut Self {
        self.record(json!({"type": "user", "message": {"role": "user", "content": words}}))
    }

    /// A reply that ends the turn.
    pub fn reply(&mut self, words: &str) -> &mut Self {
        self.respond(json!({"type": "text", "text": words}), "end_turn")
    }

    /// Words on the way to the next call.
    pub fn say(&mut self, words: &str) -> &mut Self {
        self.respond(json!({"type": "text", "text": words}), "tool_use")
    }

    pub fn shell(&mut self, command: &str, exit: i32, output: &str) -> &mut Self {
        let input = json!({"command": command});
        match exit {
            0 => self.tool("Bash", input, Ok(output)),
            _ => self.tool("Bash", input, Err(&format!("Exit code {exit}\n{output}"))),
        }
    }

    pub fn read(&mut self, path: &str, content: &str) -> &mut Self {
        self.tool("Read", json!({"file_path": self.full(path)}), Ok(content))
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let input = json!({"file_path": self.full(path), "old_string": old, "new_string": new});
        self.tool("Edit", input, Ok("The file has been updated."))
    }

    pub fn write(&mut self, path: &str, content: &str) -> &mut Self {
        let input = json!({"file_path": self.full(path), "content": content});
        self.tool("Write", input, Ok("The file has been written."))
    }

    pub fn tool(&mut self, name: &str, input: Value, result: Result<&str, &str>) -> &mut Self {
        let id = self.next_call_id();
        let (Ok(content) | Err(content)) = result;
        let block = json!({
            "type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_err(),
        });
        self.respond(
            json!({"type": "tool_use", "id": id, "name": name, "input": input}),
            "tool_use",
        )
        .record(json!({"type": "user", "message": {"role": "user", "content": [block]}}))
    }

    /// Any record, with the usual fields added.
    pub fn record(&mut self, mut record: Value) -> &mut Self {
        self.records += 1;
        self.time += self.pace;
        self.tokens += record.to_string().len() as u64 * 2 / 7;
        let uuid = format!("{}-{:06}", self.session, self.records);
        let usual = [
            ("parentUuid", json!(self.parent.replace(uuid.clone()))),
            ("uuid", json!(uuid)),
            ("timestamp", json!(time::rfc3339(self.time))),
            ("sessionId", json!(self.session)),
            ("cwd", json!(self.cwd)),
            ("gitBranch", json!(self.branch)),
        ];
        if let Some(fields) = record.as_object_mut() {
            for (key, value) in usual {
                fields.entry(key).or_insert(value);
            }
        }
        self.text += &format!("{record}\n");
        self
    }

    fn respond(&mut self, block: Value, stop_reason: &str) -> &mut Self {
        let message = json!({
            "id": format!("msg_{:04}", self.records), "role": "assistant", "model": self.model,
            "content": [block], "stop_reason": stop_reason,
            "usage": {"input_tokens": self.tokens, "output_tokens": 50},
        });
        self.record(json!({"type": "assistant", "message": message}))
    }

    fn full(&self, path: &str) -> String {
        derot_text::paths::resolve(&self.cwd, path)
    }
}
