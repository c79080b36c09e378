//! Gemini CLI's window and compaction point, as in version 0.72.0.

use derot_session::window::Limits;
use derot_text::env::Env;

use super::{install, store};
use crate::limits::{Layers, Query};

/// What the client assumes for a model that it does not know.
const DEFAULT_WINDOW: u64 = 1_048_576;
const DEFAULT_SHARE: f64 = 0.5;

pub fn limits(env: &Env, query: &Query) -> Limits {
    // The client does not start in a folder until the user has said whether to trust it, perhaps
    // with a variable that only that run had. So only a recorded "no" rules out its settings.
    let is_trusted = |folder: &&std::path::Path| match env.get("GEMINI_CLI_TRUST_WORKSPACE") {
        Some(answer @ ("true" | "false")) => answer == "true",
        _ => install::listed_as_trusted(env, folder) != Some(false),
    };
    let paths = [
        env.path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
        store::home(env).map(|home| home.join("settings.json")),
        query.folder.as_deref().filter(is_trusted).map(|it| it.join(".gemini/settings.json")),
        env.path("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
    ];
    let share = Layers::read(paths.into_iter().flatten()).get(&["model", "compressionThreshold"]);
    let share = share.filter(|share: &f64| *share > 0.0).unwrap_or(DEFAULT_SHARE);
    let usual = query.usual();
    let window = usual.window.or(query.model.as_ref().map(|_| DEFAULT_WINDOW));
    Limits { window, compacts_at: window.map(|size| (size as f64 * share) as u64), ..usual }
}
