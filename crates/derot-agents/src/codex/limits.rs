//! Codex's window and compaction point, as measured on version 0.177.3.

use std::path::{Path, PathBuf};

use derot_session::window::{Limits, Source};
use derot_text::env::Env;
use toml::Value;

use super::{install, store};
use crate::files;
use crate::limits::Query;

/// Codex logs this share of the model's window, in percent, and compacts at the second.
const LOGGED: u64 = 95;
const COMPACTS: u64 = 90;

pub fn limits(env: &Env, query: &Query) -> Limits {
    let configs = configs(env, query);
    let setting = |key: &str| configs.iter().rev().find_map(|config| config.get(key));
    let tokens = |key| u64::try_from(setting(key)?.as_integer()?).ok().filter(|size| *size > 0);

    let mut limits = query.usual();
    let nominal = match (query.stated.context, tokens("model_context_window")) {
        (Some(logged), _) => Some(logged.saturating_mul(100) / LOGGED),
        (None, Some(own)) => {
            (limits.window, limits.source) = (Some(own.saturating_mul(LOGGED) / 100), Source::Host);
            Some(own)
        }
        (None, None) => limits.window,
    };
    limits.compacts_at = nominal.map(|window| window.saturating_mul(COMPACTS) / 100);
    let own = tokens("model_auto_compact_token_limit");
    match setting("model_auto_compact_token_limit_scope").and_then(Value::as_str) {
        Some("body_after_prefix") => limits.compacts_after = own,
        _ => limits.compacts_at = limits.compacts_at.into_iter().chain(own).min(),
    }
    limits
}

/// The user's config and then, if the user trusts the project, each of the project's.
fn configs(env: &Env, query: &Query) -> Vec<Value> {
    let read =
        |folder: PathBuf| files::read(&folder.join("config.toml"))?.parse().ok().map(Value::Table);
    let Some(user) = store::home(env).and_then(read) else { return Vec::new() };
    let folders = query.folders();
    let main = folders.first().and_then(|root| main_checkout(root));
    let trusted = folders.iter().rev().copied().chain(main.as_deref());
    let is_trusted = install::trusts(&user, trusted);
    let own = folders.iter().filter(|_| is_trusted).filter_map(|it| read(it.join(".codex")));
    std::iter::once(user).chain(own).collect()
}

/// The checkout that a linked worktree belongs to.
fn main_checkout(root: &Path) -> Option<PathBuf> {
    let link = files::read(&root.join(".git"))?;
    let git_dir = root.join(link.strip_prefix("gitdir:")?.trim());
    Some(git_dir.ancestors().find(|folder| folder.ends_with(".git"))?.parent()?.to_owned())
}
