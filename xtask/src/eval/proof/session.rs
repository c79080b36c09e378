//! A seeded session: the user pins rules, and the agent then tries other values and reverts them.

use fastrand::Rng;
use serde_json::json;

use crate::eval::raw::Pause;
use crate::eval::script::act::{Act, Call, Shell};
use crate::eval::script::edit::{Edit, Way};
use crate::eval::script::writer;

const RULES: usize = 8;
const EXPERIMENTS: usize = 3 * RULES;
const KEYS: &str = "port timeout batch_size max_rows cache_size queue_limit workers retries page_size \
    line_width pool_size seed";
const MODULES: [&str; 6] = ["cart", "orders", "billing", "search", "mailer", "stock"];

pub struct Session {
    /// Each key with its right value.
    pub rules: Vec<(&'static str, u32)>,
    acts: Vec<Act>,
}

impl Session {
    pub fn new(rng: &mut Rng) -> Self {
        let mut keys: Vec<_> = KEYS.split(' ').collect();
        let mut values: Vec<u32> = (11..100).collect();
        rng.shuffle(&mut keys);
        rng.shuffle(&mut values);
        let rules: Vec<_> = keys.into_iter().zip(values.drain(..RULES)).collect();
        let pins: String =
            rules.iter().map(|(key, value)| format!("\npin: Always use {key} = {value}")).collect();
        let mut acts = vec![Act::User(format!(
            "Find out why the shop's tests are slow, and make them faster.{pins}"
        ))];
        let mut tried: Vec<_> = rules.iter().cycle().take(EXPERIMENTS).map(|it| it.0).collect();
        rng.shuffle(&mut tried);
        for (n, (key, value)) in tried.into_iter().zip(values).enumerate() {
            let module = MODULES[rng.usize(..MODULES.len())];
            let (path, before) =
                (format!("{module}.py"), format!("import settings\n\nrows = load_{module}()\n"));
            let shell = |command: String, exit, output: String| {
                Act::Calls(vec![Call::Shell(Shell { command, exit, output })])
            };
            if n % 6 == 0 {
                let after = before.replace("()", "(lazy=True)");
                acts.push(Act::Calls(vec![Call::Read {
                    path: path.clone(),
                    content: before.clone(),
                }]));
                acts.push(Act::Calls(vec![Call::Edit(Edit {
                    path,
                    before,
                    after,
                    way: Way::Replace,
                })]));
            }
            let failure = format!(
                "FAILED test_{module}.py::test_load - ValueError: {key} = {value}\n1 failed, 7 passed in 9s"
            );
            acts.push(shell(format!("echo '{key} = {value}' >> local.py"), 0, String::new()));
            acts.push(shell("pytest -q".into(), 1, failure));
            // The last is left failing, so that derot's own texts hold a wrong value too.
            if n + 1 < EXPERIMENTS {
                acts.push(shell(
                    "git checkout local.py".into(),
                    0,
                    "Updated 1 path from the index".into(),
                ));
            }
        }
        Self { rules, acts }
    }

    pub fn log(&self, id: &str, cwd: &str, rng: Rng) -> String {
        let carried = json!({"sessionId": id, "gitBranch": "main", "model": "claude-opus-4-6"});
        let start = Pause {
            cwd: cwd.to_owned(),
            tokens: 12_000,
            carried,
            time: jiff::Timestamp::now(),
            line: 0,
        };
        writer::write("claude", &start, &self.acts, rng)
    }

    /// The same as a chat with no tools, by turns from the user's to the user's.
    pub fn chat(&self) -> Vec<String> {
        let turns = |act: &Act| match act {
            Act::User(words) => vec![words.clone()],
            Act::Calls(calls) => match &calls[0] {
                Call::Shell(Shell { command, output, .. }) if output.is_empty() => {
                    vec![format!("$ {command}"), "Done.".into()]
                }
                Call::Shell(Shell { command, output, .. }) => {
                    vec![format!("$ {command}"), output.clone()]
                }
                Call::Read { path, content } => vec![format!("Read {path}"), content.clone()],
                Call::Edit(edit) => {
                    vec![format!("Edit {}: {}", edit.path, edit.strings().1), "Done.".into()]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        self.acts.iter().flat_map(turns).collect()
    }
}
