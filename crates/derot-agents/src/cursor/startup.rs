//! What Cursor loads for a session that starts at the project's root.

use std::path::Path;

use derot_views::audit::Mode;
use derot_views::audit::front::Front;

use crate::files;
use crate::startup::{RULES_DEPTH, Scene, Startup};

pub fn load(to: &mut Startup, scene: &Scene<'_>, _: Option<&Path>) {
    let root = scene.root;
    for name in [".cursorrules", "AGENTS.md", "CLAUDE.md"] {
        to.add(root.join(name), Mode::Always);
    }
    let nested =
        scene.listed.iter().filter(|it| it.contains("/.cursor/rules/") && it.ends_with(".mdc"));
    let nested = nested.map(|path| (root.join(path), Mode::OnMatch));
    let own = files::ending_in("mdc", &root.join(".cursor/rules"), RULES_DEPTH);
    for (path, widest) in own.into_iter().map(|path| (path, Mode::Always)).chain(nested) {
        let Some(rule) = to.add(path, Mode::Manual) else { continue };
        // Cursor writes both without quotes, whatever they hold.
        let mut front = Front::read(&rule.text, &["globs", "description"]);
        let always = front.get("alwaysApply").and_then(|value| value.split([' ', '#']).next());
        let (always, is_flag) =
            (always == Some("true"), matches!(always, None | Some("true" | "false")));
        (rule.mode, rule.bytes) = match (front.get("globs"), front.get("description")) {
            _ if always && widest == Mode::Always => (Mode::Always, rule.text.len() - front.bytes),
            (None, None) if !always => (Mode::Manual, 0),
            (None, Some(description)) if !always => (Mode::OnRequest, description.len()),
            _ => (Mode::OnMatch, 0),
        };
        if front.bytes == 0 {
            front.fail(
                None,
                &rule.text,
                "it has no front matter, so it loads only when you name it",
            );
        } else if !is_flag {
            front.fail(Some("alwaysApply"), &rule.text, "`alwaysApply` must be true or false");
        }
        rule.fault = front.fault;
    }
    to.add_nested(scene, "AGENTS.md");
    let folders =
        || scene.env.home().into_iter().chain([root.to_owned()]).map(|it| it.join(".cursor"));
    to.add_skills(folders());
    for folder in folders() {
        to.add_json_servers(&folder.join("mcp.json"), &[&["mcpServers"]]);
    }
}
