//! Claude Code's windows and compaction points, as measured on version 2.1.358.
//!
//! The client compacts a little below a *working window*. The user may choose that window; without
//! a choice it depends on the model, and some models have none and fill their whole window.

use std::path::PathBuf;

use derot_session::window::{Limits, Source};
use derot_text::env::Env;
use serde_json::Value;

use super::Claude;
use crate::Installer;
use crate::files;
use crate::limits::{Layers, Query};
use crate::models;
use crate::prefix::Fields;

pub const LONG_WINDOW: u64 = 1_000_000;
const SHORT_WINDOW: u64 = 200_000;
/// The working window of the models whose window is long without a `[1m]` in their name.
const DEFAULT_WORKING: u64 = 400_000;
const LEAST_WORKING: u64 = 100_000;
/// Below the working window, the client keeps room for a reply and then for the summary.
const REPLY_ROOM: u64 = 20_000;
const SUMMARY_ROOM: u64 = 13_000;

/// The user's settings and the project's. Their `env` overrides the environment.
struct Settings<'a> {
    files: Layers,
    env: &'a Env,
    /// `~/.claude.json`, in which earlier versions saved the switch for compaction.
    state: Option<PathBuf>,
}

pub fn limits(env: &Env, query: &Query) -> Limits {
    let settings = Settings::read(env, query);
    let name = query.model.as_deref().map(models::normalise).unwrap_or_default();
    // What the client takes the model's window to be; `None` for a model that it does not know.
    let native = models::window(name.trim_end_matches("[1m]")).filter(|_| name.contains("claude"));

    let mut limits = query.usual();
    let is_disabled = settings.is_on("DISABLE_COMPACT");
    let own = settings.number("CLAUDE_CODE_MAX_CONTEXT_TOKENS");
    let own = own.filter(|_| query.stated.context.is_none() && (native.is_none() || is_disabled));
    // The client assumes the long window for a model that it does not know.
    let usual = query.stated.context.or(native.and(limits.window)).unwrap_or(LONG_WINDOW);
    let is_capped = usual == LONG_WINDOW && settings.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT");
    let chosen = own.or(is_capped.then_some(SHORT_WINDOW));
    if chosen.is_some() {
        (limits.window, limits.source) = (chosen, Source::Host);
    }
    let assumed = chosen.unwrap_or(usual);
    if is_disabled || !settings.compacts() {
        return limits;
    }

    let by_default = match native {
        Some(LONG_WINDOW) if !settings.has_override() => Some(DEFAULT_WORKING),
        Some(LONG_WINDOW) => Some(assumed),
        Some(_) => (name.contains("-4-6") && assumed < LONG_WINDOW).then_some(assumed),
        // A model whose window nobody has stated may overflow long before the client expects it.
        None => limits.window.map(|_| assumed),
    };
    let working = settings.working_window().or(by_default).map(|working| working.min(assumed));
    limits.compacts_at = working.map(|working| settings.threshold(working));
    limits
}

impl<'a> Settings<'a> {
    fn read(env: &'a Env, query: &Query) -> Self {
        let (places, folders) = (Claude.places(env), query.folders());
        // Started in a subfolder, the client reads the root's local settings but not its shared ones.
        let paths = [
            places.as_ref().map(|places| places.user.clone()),
            folders.last().map(|folder| folder.join(".claude/settings.json")),
            folders.first().map(|root| root.join(".claude/settings.local.json")),
            folders.get(1..).and_then(<[_]>::last).map(|it| it.join(".claude/settings.local.json")),
        ];
        let files = Layers::read(paths.into_iter().flatten());
        Self { files, env, state: places.map(|places| places.servers.user) }
    }

    fn variable(&self, name: &str) -> Option<String> {
        let value = match self.files.get(&["env", name]) {
            Some(Value::String(text)) => text,
            Some(other) => other.to_string(),
            None => self.env.get(name)?.to_owned(),
        };
        Some(value.trim().to_ascii_lowercase())
    }

    fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value))
    }

    /// A positive count of tokens, such as `300000`, `300,000`, `500k` or `0.5m`.
    fn number(&self, name: &str) -> Option<u64> {
        let text = self.variable(name)?.replace([',', '_'], "");
        let unit = |suffix, size| text.strip_suffix(suffix).map(|digits| (digits, size));
        let (digits, size) = unit('k', 1e3).or(unit('m', 1e6)).unwrap_or((&text, 1.0));
        Some((digits.parse::<f64>().ok()? * size) as u64).filter(|tokens| *tokens > 0)
    }

    fn compacts(&self) -> bool {
        let saved = || Fields::of(&files::read(self.state.as_ref()?)?).get("autoCompactEnabled");
        !self.is_on("DISABLE_AUTO_COMPACT")
            && self.files.get(&["autoCompactEnabled"]).or_else(saved).unwrap_or(true)
    }

    /// Any of these, whatever its value, makes the client work with a long window's whole size.
    fn has_override(&self) -> bool {
        let variables =
            ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"];
        variables.iter().any(|name| self.variable(name).is_some())
            || self.variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW").is_some_and(|it| it == "auto")
            || self.files.get::<String>(&["autoCompactWindow"]).is_some()
    }

    /// The client raises a variable that is too small, and ignores a setting that is out of range.
    fn working_window(&self) -> Option<u64> {
        let in_range = |size: &u64| (LEAST_WORKING..=LONG_WINDOW).contains(size);
        let variable = self.number("CLAUDE_CODE_AUTO_COMPACT_WINDOW");
        let variable = variable.map(|size| size.max(LEAST_WORKING));
        variable.or(self.files.get(&["autoCompactWindow"]).filter(in_range))
    }

    fn threshold(&self, working: u64) -> u64 {
        let reply = self.number("CLAUDE_CODE_MAX_OUTPUT_TOKENS").unwrap_or(REPLY_ROOM);
        let room = working.saturating_sub(reply.min(REPLY_ROOM));
        let percent = self.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE");
        let percent = percent.and_then(|text| text.trim_end_matches('%').parse::<f64>().ok());
        let percent = percent.filter(|percent| *percent > 0.0).unwrap_or(100.0);
        ((room as f64 * percent / 100.0) as u64).min(room.saturating_sub(SUMMARY_ROOM))
    }
}
