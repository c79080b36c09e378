//! The hooks beside `/bin/true`, with guards and pins on and a new turn in the log at every call.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{MB, history, row};
use crate::derot::Derot;

const ROUNDS: usize = 300;
const FIRST_CALLS: usize = 21;
const PINS: [&[&str]; 4] = [
    &["Never edit the schema.", "--deny-write", "db/**"],
    &["Never force a push.", "--deny-command", "git push --force"],
    &["Test before pushing.", "--before", "git push", "--require", "cargo test"],
    &["Keep handlers thin.", "--path", "api/**"],
];

#[derive(Clone, Copy)]
enum Call {
    Before,
    After,
    Status,
}

const CALLS: [(Call, &str); 3] =
    [(Call::Before, "before a tool"), (Call::After, "after a tool"), (Call::Status, "status line")];

struct Session<'a> {
    derot: &'a Derot,
    id: String,
    log: PathBuf,
    turns: u64,
}

/// Whether each target was met.
pub fn run(derot: &Derot, logs: &[PathBuf]) -> Result<Vec<bool>> {
    // A static binary, as the release builds it, has no libraries to load.
    let target = if derot.is_static()? { 2.5 } else { 4.0 };
    pin(derot)?;
    let [mut small, mut large] = [Session::new(derot, logs, 1)?, Session::new(derot, logs, 100)?];
    let (mut first, mut floor) = (Vec::new(), Vec::new());
    for attempt in 0..FIRST_CALLS {
        large.id = format!("first-{attempt}");
        first.push(large.call(Call::After)?);
        floor.push(time(derot.isolated("/bin/true"), "{}")?.0);
    }
    let (first, floor) = (median(first), median(floor));
    let beside = [millis(first), format!("`/bin/true` {}", millis(floor))];
    let mut met = vec![row("100 MB log", "first call", beside, first / floor, 50.0)];

    // Prompts read the whole log, so that the calls below carry its full state.
    for session in [&small, &large] {
        for _ in 0..3 {
            session.hook("UserPromptSubmit", json!({"prompt": "Go on."}))?;
        }
        session.check_guards()?;
    }
    let mut times: [[Vec<f64>; 3]; 3] = Default::default();
    for _ in 0..ROUNDS {
        for ((call, _), [floor, on_small, on_large]) in CALLS.iter().zip(&mut times) {
            floor.push(time(derot.isolated("/bin/true"), "{}")?.0);
            on_small.push(small.call(*call)?);
            on_large.push(large.call(*call)?);
        }
    }
    for ((_, name), times) in CALLS.iter().zip(times) {
        let [floor, small, large] = times.map(median);
        for (input, ours) in [("1 MB log", small), ("100 MB log", large)] {
            let beside = [millis(ours), format!("`/bin/true` {}", millis(floor))];
            met.push(row(input, name, beside, ours / floor, target));
        }
        let beside = [millis(large), format!("1 MB {}", millis(small))];
        met.push(row("100 MB log", name, beside, large / small, 1.2));
    }
    let faults = derot.home().join(".local/state/derot/faults.jsonl");
    ensure!(!faults.exists(), "hooks failed: {}", std::fs::read_to_string(faults)?);
    Ok(met)
}

fn pin(derot: &Derot) -> Result<()> {
    for pin in PINS {
        ensure!(
            derot.command().arg("pin").args(pin).output()?.status.success(),
            "cannot pin {pin:?}"
        );
    }
    Ok(())
}

impl<'a> Session<'a> {
    fn new(derot: &'a Derot, logs: &[PathBuf], megabytes: u64) -> Result<Self> {
        let log = derot.scratch().join(format!("hooked-{megabytes}.jsonl"));
        history::one(logs, &log, megabytes * MB)?;
        Ok(Self { derot, id: format!("session-{megabytes}"), log, turns: 0 })
    }

    /// As in a real session, the log has the last call, and the payload the next.
    fn call(&mut self, call: Call) -> Result<f64> {
        self.append()?;
        let (name, input, output) = self.turn();
        let mut fields =
            json!({"tool_name": name, "tool_input": input, "tool_use_id": self.call_id()});
        match call {
            Call::Before => self.hook("PreToolUse", fields),
            Call::After => {
                fields["tool_response"] = json!({"stdout": output, "stderr": ""});
                self.hook("PostToolUse", fields)
            }
            Call::Status => {
                let usage = json!({"context_window_size": 200_000, "current_usage": {"input_tokens": 60_000}});
                let mut command = self.derot.command();
                command.arg("statusline");
                let (seconds, line) = time(command, &self.payload(json!({"context_window": usage})))?;
                ensure!(line.contains("60k"), "the status line is `{line}`");
                Ok((seconds, line))
            }
        }
        .map(|(seconds, _)| seconds)
    }

    fn check_guards(&self) -> Result<()> {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": "rm db/schema.sql"}});
        ensure!(self.hook("PreToolUse", call)?.1.contains("deny"), "the guards are off");
        Ok(())
    }

    fn hook(&self, event: &str, mut fields: Value) -> Result<(f64, String)> {
        fields["hook_event_name"] = json!(event);
        let mut command = self.derot.command();
        command.args(["hook", "claude"]);
        time(command, &self.payload(fields))
    }

    fn payload(&self, mut fields: Value) -> String {
        fields["session_id"] = json!(self.id);
        fields["transcript_path"] = json!(self.log);
        fields["cwd"] = json!(self.derot.project());
        fields.to_string()
    }

    /// A search, a read, an edit or a test run. Four kinds against three hooks give each hook all.
    fn turn(&self) -> (&'static str, Value, String) {
        let (n, file) = (self.turns, self.derot.project().join("src/cart.rs"));
        let lines =
            |count| (0..count).map(|i| format!("test cart::case_{i} ... ok\n")).collect::<String>();
        match n % 4 {
            0 => {
                ("Bash", json!({"command": format!("rg -n 'total_{n}' src | head -20")}), lines(20))
            }
            1 => ("Read", json!({"file_path": file}), lines(100)),
            2 => {
                let (old, new) = (format!("let total = {n};"), format!("let total = {};", n + 4));
                (
                    "Edit",
                    json!({"file_path": file, "old_string": old, "new_string": new}),
                    "Updated.".into(),
                )
            }
            _ => (
                "Bash",
                json!({"command": "cargo test 2>&1 | tail -30"}),
                lines(28) + "test result: ok. 28 passed; 0 failed",
            ),
        }
    }

    fn call_id(&self) -> String {
        format!("toolu_bench_{}", self.turns)
    }

    fn append(&mut self) -> Result<()> {
        let ((name, input, output), id, n) = (self.turn(), self.call_id(), self.turns);
        let response = json!({
            "id": format!("msg_bench_{n}"), "role": "assistant", "model": "claude-opus-4-6",
            "content": [{"type": "tool_use", "id": id, "name": name, "input": input}],
            "usage": {"input_tokens": 60_000, "output_tokens": 50},
        });
        let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]});
        let mut text = String::new();
        for (step, kind, message) in [(2 * n, "assistant", response), (2 * n + 1, "user", result)] {
            let time = jiff::Timestamp::from_second(2_000_000_000 + step as i64)?.to_string();
            let record = json!({
                "type": kind, "message": message, "timestamp": time, "sessionId": self.id,
                "uuid": format!("bench-{}", step + 1), "parentUuid": format!("bench-{step}"),
                "cwd": self.derot.project(),
            });
            text += &format!("{record}\n");
        }
        self.turns += 1;
        Ok(File::options().append(true).open(&self.log)?.write_all(text.as_bytes())?)
    }
}

/// From spawn to exit, and what was printed. The payload is already in the pipe, which holds it all.
fn time(mut command: Command, payload: &str) -> Result<(f64, String)> {
    let (reader, mut writer) = std::io::pipe()?;
    writer.write_all(payload.as_bytes())?;
    drop(writer);
    let start = Instant::now();
    let output = command.stdin(reader).output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?}: {}", output.status);
    Ok((seconds, String::from_utf8(output.stdout)?))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn millis(seconds: f64) -> String {
    format!("{:.2} ms", seconds * 1e3)
}
