//! Codex's `hooks.json`. Codex silently skips a hook until the user approves it; derot reads those
//! approvals and never writes one.

use std::collections::BTreeMap;
use std::path::Path;

use derot_text::env::Env;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Codex, store};
use crate::Installer;
use crate::files;
use crate::install::hooks::{Entry, Hooks};
use crate::install::jsonc::{Document, Node};
use crate::install::{self, Broken, Format, Obstacle, Places, Scene, SceneFile, Servers};

/// Codex allows no more for `Interrupt` and `SessionEnd`, and warns if asked.
const BRIEF: u64 = 3;

static HOOKS: Hooks = Hooks {
    arguments: "hook codex",
    events: &[
        ("SessionStart", 10),
        ("UserPromptSubmit", 10),
        ("PreToolUse", 10),
        ("PostToolUse", 10),
        ("PreCompact", 10),
        ("SubagentStart", 10),
        ("Stop", 10),
        ("Interrupt", BRIEF),
        ("SessionEnd", BRIEF),
    ],
    name: None,
    status_line: false,
};

impl Installer for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn places(&self, env: &Env) -> Option<Places> {
        let home = store::home(env)?;
        let user = home.join("config.toml");
        Some(Places {
            skills: ".codex/skills",
            servers: Servers { project: ".codex/config.toml", user, format: &super::server::Toml },
            user: home.join("hooks.json"),
            home,
            project: ".codex/hooks.json",
            personal: None,
            // It takes the main checkout's file, and only if the worktree has a `.codex` too.
            in_worktrees: false,
        })
    }

    fn format(&self) -> &'static dyn Format {
        &HOOKS
    }

    fn obstacles(&self, env: &Env, scene: &Scene<'_>) -> Vec<Obstacle> {
        let Some(path) = store::home(env).map(|home| home.join("config.toml")) else {
            return Vec::new();
        };
        let Ok(config) = files::read(&path).unwrap_or_default().parse().map(toml::Value::Table)
        else {
            let fact = format!("{} is not valid TOML, so approvals cannot be read", path.display());
            return vec![Obstacle::setting(fact, "run `codex`, which names the line")];
        };
        let mut found = Vec::new();
        let feature = |name| config.get("features")?.get(name)?.as_bool();
        if feature("hooks").or_else(|| feature("codex_hooks")) == Some(false) {
            let fact = format!("hooks are turned off under [features] in {}", path.display());
            found.push(Obstacle::setting(fact, "take that line out"));
        }
        let ours = || scene.files.iter().filter(|file| file.has_hooks);
        if ours().all(|file| file.relative.is_some()) && !trusts(&config, [scene.root, scene.main])
        {
            found.push(Obstacle::approval(
                "Codex does not trust this project, so it ignores the project's hooks",
                "start `codex` here and trust the folder when it asks",
            ));
        }
        found.extend(ours().filter_map(|file| challenge(&config, scene, file)));
        found
    }

    fn approves_hooks(&self) -> bool {
        true
    }
}

/// The first of `folders` that the config lists decides. Trust in a folder above them does not count.
pub(super) fn trusts<'a>(
    config: &toml::Value,
    folders: impl IntoIterator<Item = &'a Path>,
) -> bool {
    let level = |root: &Path| {
        let mut projects = config.get("projects")?.as_table()?.iter();
        let (_, project) = projects.find(|(path, _)| same(path, root))?;
        project.get("trust_level")?.as_str()
    };
    folders.into_iter().find_map(level) == Some("trusted")
}

fn challenge(config: &toml::Value, scene: &Scene<'_>, file: &SceneFile<'_>) -> Option<Obstacle> {
    let document = Document::parse(file.text.to_owned()).ok()?;
    if let Some(broken) = document.unsupported_syntax(&[]).or_else(|| unknown_key(&document)) {
        return Some(Obstacle::unreadable("Codex", file, broken));
    }
    let entries = HOOKS.entries(&document, scene.this);
    let read = file.relative.map_or(file.path.to_owned(), |file| scene.main.join(file));
    let state = |entry: &Entry<'_>| {
        let (group, hook) = entry.position;
        let place = format!(":{}:{group}:{hook}", snake_case(&entry.event.key));
        let mut states = config.get("hooks")?.get("state")?.as_table()?.iter();
        let is_ours = |key: &str| key.strip_suffix(&place).is_some_and(|path| same(path, &read));
        states.find(|(key, _)| is_ours(key)).map(|(_, state)| state)
    };
    let approved = |entry: &Entry<'_>| state(entry)?.get("trusted_hash")?.as_str();
    let enabled = |entry: &Entry<'_>| state(entry)?.get("enabled")?.as_bool();
    let some = |count: usize| match count == entries.len() {
        true => "derot's hooks".to_owned(),
        false => format!("{count} of derot's {} hooks", entries.len()),
    };
    let waiting: Vec<_> = entries.iter().filter(|e| approved(e) != Some(&hash(e))).collect();
    if !waiting.is_empty() {
        let changed = waiting.iter().any(|entry| approved(entry).is_some());
        let until = if changed { "them again, as they have changed" } else { "them" };
        return Some(Obstacle::approval(
            format!("Codex skips {} until you approve {until}", some(waiting.len())),
            "start `codex` here and trust them at \"Hooks need review\", or later with /hooks",
        ));
    }
    let off = entries.iter().filter(|entry| enabled(entry) == Some(false)).count();
    (off > 0).then(|| {
        let fact = format!("Codex has {} turned off", some(off));
        Obstacle::setting(fact, "turn them on with /hooks in Codex")
    })
}

fn unknown_key(document: &Document) -> Option<Broken> {
    let is_unknown = |member: &&Node| !["hooks", "description"].contains(&member.key.as_str());
    let Node { key, value, .. } = document.root.as_ref()?.items.iter().find(is_unknown)?;
    Some(Broken { line: document.line_of(value.start), cause: format!("the unknown key `{key}`") })
}

/// What an approval covers: the hook as compact JSON with sorted keys and defaults filled in.
fn hash(entry: &Entry<'_>) -> String {
    let field = |key| entry.hook.get(key);
    let timeout = field("timeout").and_then(Node::number);
    let timeout = match entry.event.key.as_str() {
        "Interrupt" | "SessionEnd" => timeout.unwrap_or(1).clamp(1, BRIEF),
        _ => timeout.unwrap_or(600).max(1),
    };
    let sorted = |fields: Vec<(&str, Value)>| {
        json!(fields.into_iter().filter(|(_, v)| !v.is_null()).collect::<BTreeMap<_, _>>())
    };
    let hook = sorted(vec![
        ("additionalContextLimit", json!(field("additionalContextLimit").and_then(Node::number))),
        ("async", json!(field("async").and_then(Node::flag).unwrap_or(false))),
        ("command", json!(field("command").and_then(Node::text))),
        ("statusMessage", json!(field("statusMessage").and_then(Node::text))),
        ("timeout", json!(timeout)),
        ("type", json!("command")),
    ]);
    let group = sorted(vec![
        ("event_name", json!(snake_case(&entry.event.key))),
        ("hooks", json!([hook])),
        ("matcher", json!(entry.group.get("matcher").and_then(Node::text))),
    ]);
    let digest = Sha256::digest(group.to_string());
    digest.iter().fold("sha256:".to_owned(), |text, byte| text + &format!("{byte:02x}"))
}

fn same(written: &str, path: &Path) -> bool {
    install::real(Path::new(written)) == install::real(path)
}

fn snake_case(name: &str) -> String {
    let mut text = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(c.to_ascii_lowercase());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those that Codex 0.177.3 lists for these hooks.
    #[test]
    fn hashes_are_codex_s_own() {
        let text = r#"{"hooks": {
            "PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "rot hook", "timeout": 10}]}],
            "SessionStart": [{"hooks": [{"command": "rot hook", "additionalContextLimit": 8000}]}],
            "Stop": [{"hooks": [{"command": "rot hook"}]}]}}"#;
        let document = Document::parse(text.to_owned()).unwrap();
        let entries = Hooks { arguments: "hook", ..HOOKS }.entries(&document, "rot");
        assert_eq!(
            entries.iter().map(hash).collect::<Vec<_>>(),
            [
                "sha256:8d93267ffd4275b405d9a81848e29b4e0cb005fc524f59a41bc8a9f2b3ff8745",
                "sha256:34f2fc3d102da56c4e3cd231e429d36dbaafefbf1c59551f8c35087fcfaeb748",
                "sha256:896092690a4de4361be35208c042419999fb29aaac14868f64e101279a56075f",
            ]
        );
    }
}
