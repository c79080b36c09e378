//! OpenCode's window and compaction point, as in version 1.19.5.
//!
//! A model's limits depend on its provider. They come from the plugin if it has told them, else from
//! OpenCode's config over its catalogue of models, else from a table of the common ones.

use std::path::PathBuf;

use derot_session::window::{Limits, ModelLimits, Source};
use derot_text::env::Env;

use crate::files;
use crate::limits::{self, Layers, Query};
use crate::models;
use crate::prefix::Fields;

/// The room that OpenCode keeps for a reply, unless the model cannot write that much.
const OUTPUT_RESERVE: u64 = 32_000;
/// A model with its own limit on input is held this far short of that limit instead.
const INPUT_RESERVE: u64 = 20_000;
const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// The context and input limits of models that most providers give others than `models::window`.
/// The first entry found in a model's name counts.
const COMMON: &[(&str, u64, Option<u64>)] = &[
    ("claude-opus-4-6", 1_000_000, None),
    ("claude-sonnet-4-6", 1_000_000, None),
    ("codex-spark", 128_000, Some(100_000)),
    ("gpt-5-4-mini", 400_000, Some(272_000)),
    ("gpt-5-4-nano", 400_000, Some(272_000)),
    ("gpt-5-4", 1_050_000, Some(922_000)),
    ("gpt-5-5", 1_050_000, Some(922_000)),
    ("gpt-5-6", 1_050_000, Some(922_000)),
    ("gpt-6", 1_050_000, Some(922_000)),
    ("gpt-5", 400_000, Some(272_000)),
];
/// The same for GitHub Copilot, which allows less.
const COPILOT: &[(&str, u64, Option<u64>)] = &[
    ("claude-haiku-4", 200_000, Some(136_000)),
    ("claude-opus-4", 200_000, Some(168_000)),
    ("claude-sonnet-4", 200_000, Some(168_000)),
    ("gpt-5-mini", 264_000, Some(128_000)),
];

pub fn limits(env: &Env, query: &Query) -> Limits {
    let config = config(env, query);
    let stated = query.stated;
    let (model, source) = match stated.output {
        Some(_) => (stated, Source::Host),
        None => known(env, query, &config),
    };
    // A bare window is completed with what is known of the model, if the two agree.
    let agrees =
        stated.context.is_none_or(|size| [model.context, model.input].contains(&Some(size)));
    let model = if agrees { model } else { stated };

    let most = env.get("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX").and_then(|n| n.parse().ok());
    let most = most.filter(|most| *most > 0).unwrap_or(OUTPUT_RESERVE);
    let output = model.output.filter(|size| *size > 0).map_or(most, |size| size.min(most));
    let (context, input) = (model.context.filter(|n| *n > 0), model.input.filter(|n| *n > 0));
    let reserved = config.get(&["compaction", "reserved"]).unwrap_or(output.min(INPUT_RESERVE));
    let compacts_at = context.and_then(|context| match input {
        Some(input) => input.checked_sub(reserved),
        // A model with a window this small has a lower output limit than the usual one.
        None if model.output.is_none() && context / 2 <= output => None,
        None => context.checked_sub(output),
    });
    let is_off = limits::is_on(env, "OPENCODE_DISABLE_AUTOCOMPACT")
        || config.get(&["compaction", "auto"]) == Some(false);
    let window = context.map(|context| input.map_or(context, |input| input.min(context)));
    Limits { window, source, compacts_at: compacts_at.filter(|_| !is_off), ..Limits::default() }
}

fn known(env: &Env, query: &Query, config: &Layers) -> (ModelLimits, Source) {
    let provider = query.provider.as_deref().unwrap_or_default();
    let Some(model) = query.model.as_deref() else { return Default::default() };
    let own = |key| config.get(&["provider", provider, "models", model, "limit", key]);
    let own = ModelLimits { context: own("context"), input: own("input"), output: own("output") };
    // The config may give a model of the catalogue another name.
    let id: Option<String> = config.get(&["provider", provider, "models", model, "id"]);
    let id = id.as_deref().unwrap_or(model);
    let (listed, source) = match catalogued(env, provider, id) {
        Some(listed) => (listed, Source::Host),
        None if own.context.is_some() => (ModelLimits::default(), Source::Host),
        None => (common(provider, id), Source::ModelTable),
    };
    let limits = ModelLimits {
        context: own.context.or(listed.context),
        input: own.input.or(listed.input),
        output: own.output.or(listed.output),
    };
    (limits, source)
}

/// From the copy of models.dev that OpenCode keeps.
fn catalogued(env: &Env, provider: &str, model: &str) -> Option<ModelLimits> {
    let cached = || Some(env.xdg("XDG_CACHE_HOME", ".cache")?.join("opencode/models.json"));
    let text = files::read(&env.path("OPENCODE_MODELS_PATH").or_else(cached)?)?;
    Fields::of(&text).within(provider).within("models").within(model).get("limit")
}

fn common(provider: &str, model: &str) -> ModelLimits {
    let name = models::normalise(model);
    let own = COPILOT.iter().filter(|_| provider.starts_with("github-copilot"));
    let listed = own.chain(COMMON).find(|(part, ..)| name.contains(part));
    let context = listed.map(|(_, context, _)| *context).or(models::window(model));
    ModelLimits { context, input: listed.and_then(|(.., input)| *input), output: None }
}

fn config(env: &Env, query: &Query) -> Layers {
    let files = |folder: PathBuf| NAMES.map(|name| folder.join(name));
    let user = env.xdg("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("opencode"));
    let mut folders = query.folders();
    folders.retain(|_| !limits::is_on(env, "OPENCODE_DISABLE_PROJECT_CONFIG"));

    let mut paths = Vec::from_iter(user.as_ref().map(|folder| folder.join("config.json")));
    paths.extend(user.into_iter().flat_map(files));
    paths.extend(env.path("OPENCODE_CONFIG"));
    paths.extend(folders.iter().flat_map(|folder| files(folder.to_path_buf())));
    let hidden = folders.iter().rev().map(|folder| folder.to_path_buf()).chain(env.home());
    paths.extend(hidden.flat_map(|folder| files(folder.join(".opencode"))));
    paths.extend(env.path("OPENCODE_CONFIG_DIR").into_iter().flat_map(files));
    let inline = env.get("OPENCODE_CONFIG_CONTENT").map(str::to_owned);
    Layers::new(paths.iter().filter_map(|path| files::read(path)).chain(inline))
}
