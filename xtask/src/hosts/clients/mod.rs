//! What differs between the clients: settings, flags, tools and the API that each speaks.

mod claude;
mod codex;
mod gemini;
mod opencode;

use std::env::consts::ARCH;

use anyhow::Result;
use serde_json::Value;

use super::mock::{Act, Body, Kind, Reply, SUMMARY};
use super::stage::Stage;

pub static CLIENTS: &[&dyn Client] =
    &[&claude::Claude, &codex::Codex, &gemini::Gemini, &opencode::OpenCode];

const NO_PRUNING: &str = "its hooks cannot change the history";
const OUTPUT_TOKENS: u64 = 50;

pub trait Client: Sync {
    /// The agent's name in derot, and its command.
    fn name(&self) -> &'static str;

    /// Commands to put on the `PATH`, with their places in `node_modules`.
    fn programs(&self) -> Vec<(&'static str, String)>;

    fn env(&self, mock: &str) -> Vec<(&'static str, String)>;

    /// Gives the scratch home the settings of a user who has been through the first start.
    fn configure(&self, stage: &Stage) -> Result<()>;

    fn approve_hooks(&self, _stage: &Stage) -> Result<()> {
        Ok(())
    }

    /// Arguments for one prompt, read from standard input.
    fn headless(&self) -> &'static [&'static str];

    /// Flags that let tools run without a question.
    fn unattended(&self) -> &'static [&'static str];

    /// Makes an edit need permission, where by default it does not.
    fn restrict(&self, _stage: &Stage) -> Result<()> {
        Ok(())
    }

    /// On the screen once the client takes a prompt.
    fn ready(&self) -> &'static str;

    /// On the screen during a turn.
    fn busy(&self) -> &'static str;

    /// The command that compacts, and what is on the screen once it has.
    fn compact_by_hand(&self) -> (&'static str, &'static str);

    /// Why this host cannot pass a scenario. `docs/hosts.md` must say so too.
    fn cannot(&self, scenario: &str) -> Option<&'static str>;

    /// The user's prompts outlive a compaction.
    fn keeps_prompts(&self) -> bool {
        false
    }

    /// A hook can replace a tool's output.
    fn replaces_output(&self) -> bool {
        true
    }

    fn announces_subagents(&self) -> bool {
        true
    }

    /// Its own file tool does not read `.env`.
    fn refuses_env_files(&self) -> bool {
        false
    }

    /// A prompt size past the point where it compacts.
    fn full(&self) -> u64;

    /// `None` for a request that is not for the model.
    fn kind(&self, path: &str, body: &Value) -> Option<Kind>;

    fn summary(&self) -> String {
        SUMMARY.to_owned()
    }

    fn aside(&self) -> &'static str {
        "Shop"
    }

    /// The tool and its arguments; `None` where the client needs no call for this.
    fn call(&self, act: &Act) -> Option<(&'static str, Value)>;

    /// The same for a tool of derot's MCP server.
    fn call_derot(&self, tool: &str, arguments: &Value) -> (String, Value);

    fn respond(&self, path: &str, request: &Value, reply: &Reply<'_>) -> Body;
}

/// As npm names it.
fn platform() -> &'static str {
    if ARCH == "aarch64" { "linux-arm64" } else { "linux-x64" }
}

fn switched_on(names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().map(|name| (*name, "1".to_owned())).collect()
}

/// The last item of a list, as JSON.
fn last(list: &Value) -> String {
    list.as_array().and_then(|items| items.last()).map(Value::to_string).unwrap_or_default()
}
