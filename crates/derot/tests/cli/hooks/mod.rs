//! Hooks, called as Claude Code calls them. The other hosts' payloads are tested with their readers,
//! and the real clients by `cargo xtask hosts`.

mod carry;
mod compaction;
mod faults;
mod gate;
mod gemini;
mod guards;
mod notices;
mod pins;
mod plain;
mod playbooks;
mod problems;
mod starts;
mod trace;
mod trim;

use std::ops::{Deref, DerefMut};

use derot_agents::Transcript;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A session whose log is written out before each hook.
pub struct Chat<'a> {
    pub sandbox: &'a Sandbox,
    pub log: Transcript,
    /// Whether what hooks say reaches the model, and so the log.
    pub delivers: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Said {
    pub context: String,
    pub user: String,
    pub refusal: String,
    pub pause: String,
}

pub const NOTHING: Said = Said {
    context: String::new(),
    user: String::new(),
    refusal: String::new(),
    pause: String::new(),
};

impl<'a> Chat<'a> {
    pub fn new(sandbox: &'a Sandbox, id: &str) -> Self {
        Self { sandbox, log: sandbox.session(id), delivers: true }
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> Vec<u8> {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(self.log.session);
        fields["cwd"] = json!(self.log.cwd);
        fields["transcript_path"] = json!(self.sandbox.save(&self.log));
        fields.to_string().into_bytes()
    }

    pub fn hook(&mut self, event: &str, fields: Value) -> Said {
        let said =
            Said::read(&self.sandbox.pipe(&["hook", "claude"], &self.payload(event, fields)).ok());
        if self.delivers && !said.context.is_empty() && event != "PreCompact" {
            self.deliver(&said);
        }
        said
    }

    pub fn start(&mut self, source: &str) -> Said {
        self.hook("SessionStart", json!({"source": source}))
    }

    /// The hook fires before the prompt is logged.
    pub fn prompt(&mut self, words: &str) -> Said {
        let said = self.hook("UserPromptSubmit", json!({"prompt": words}));
        self.log.user(words);
        said
    }

    pub fn before(&mut self, tool: &str, input: Value) -> Said {
        self.hook("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
    }

    pub fn before_shell(&mut self, command: &str) -> Said {
        self.before("Bash", json!({"command": command}))
    }

    /// The hook fires before the call and its result are logged.
    pub fn run(&mut self, command: &str, exit: i32, output: &str) -> Said {
        let said = self.ran_unlogged(command, exit, output);
        self.log.shell(command, exit, output);
        self.deliver(&said);
        said
    }

    pub fn ran_unlogged(&mut self, command: &str, exit: i32, output: &str) -> Said {
        let mut fields = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        if exit == 0 {
            fields["tool_response"] = json!({"stdout": output, "stderr": ""});
            return self.after("PostToolUse", fields);
        }
        fields["error"] = json!(format!("Exit code {exit}\n{output}"));
        self.after("PostToolUseFailure", fields)
    }

    pub fn change(&mut self, path: &str, old: &str, new: &str) -> Said {
        let input = json!({"file_path": format!("{}/{path}", self.log.cwd), "old_string": old, "new_string": new});
        let said = self.after(
            "PostToolUse",
            json!({"tool_name": "Edit", "tool_input": input, "tool_response": {}}),
        );
        self.log.edit(path, old, new);
        self.deliver(&said);
        said
    }

    pub fn stop(&mut self, reply: &str) -> Said {
        let said =
            self.hook("Stop", json!({"last_assistant_message": reply, "stop_hook_active": false}));
        self.log.reply(reply);
        said
    }

    /// The boundary is logged only after the hooks have run.
    pub fn compact(&mut self, summary: &str) -> Said {
        self.hook("PreCompact", json!({"trigger": "auto"}));
        let payload = self.payload("SessionStart", json!({"source": "compact"}));
        let said = Said::read(&self.sandbox.pipe(&["hook", "claude"], &payload).ok());
        self.log_compaction(summary);
        self.deliver(&said);
        said
    }

    pub fn log_compaction(&mut self, summary: &str) {
        self.log.record(json!({"type": "system", "subtype": "compact_boundary"}));
        self.log.record(
            json!({"type": "user", "isCompactSummary": true, "message": {"content": summary}}),
        );
        self.log.tokens = 20_000;
    }

    pub fn end(&mut self, reason: &str) {
        assert_eq!(self.hook("SessionEnd", json!({"reason": reason})), NOTHING);
    }

    fn after(&mut self, event: &str, mut fields: Value) -> Said {
        fields["tool_use_id"] = json!(self.log.next_call_id());
        Said::read(&self.sandbox.pipe(&["hook", "claude"], &self.payload(event, fields)).ok())
    }

    fn deliver(&mut self, said: &Said) {
        if self.delivers && !said.context.is_empty() {
            let attachment = json!({"type": "hook_additional_context", "content": [said.context]});
            self.log.record(json!({"type": "attachment", "attachment": attachment}));
        }
    }
}

impl Deref for Chat<'_> {
    type Target = Transcript;

    fn deref(&self) -> &Transcript {
        &self.log
    }
}

impl DerefMut for Chat<'_> {
    fn deref_mut(&mut self) -> &mut Transcript {
        &mut self.log
    }
}

impl Said {
    pub fn read(out: &str) -> Self {
        if !out.starts_with('{') {
            return Self { context: out.to_owned(), ..NOTHING };
        }
        let answer: Value = serde_json::from_str(out).unwrap();
        let own = &answer["hookSpecificOutput"];
        assert!(own["permissionDecision"] != "allow" && own["updatedInput"].is_null(), "{out}");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let said = Self {
            context: text(&own["additionalContext"]),
            user: text(&answer["systemMessage"]),
            refusal: text(&own["permissionDecisionReason"]) + &text(&answer["reason"]),
            pause: text(&answer["stopReason"]),
        };
        for text in [&said.context, &said.refusal] {
            assert!(
                text.len() <= 8_000 && (text.is_empty() || text.starts_with("[derot]")),
                "{text}"
            );
        }
        said
    }
}
