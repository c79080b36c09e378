//! What Claude Code loads for a session that starts at the project's root.

use std::path::Path;

use derot_views::audit::Mode;
use derot_views::audit::front::Front;

use crate::files;
use crate::startup::{RULES_DEPTH, Scene, Startup};

pub fn load(to: &mut Startup, scene: &Scene<'_>, home: Option<&Path>) {
    let root = scene.root;
    let own = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|name| root.join(name));
    let fallback = (!own[..2].iter().any(|path| path.is_file())).then(|| root.join("AGENTS.md"));
    let above = root.ancestors().skip(1).map(|folder| folder.join("CLAUDE.md"));
    for path in
        home.iter().map(|home| home.join("CLAUDE.md")).chain(above).chain(own).chain(fallback)
    {
        to.add(path, Mode::Always);
    }
    let folders = || home.map(Path::to_owned).into_iter().chain([root.join(".claude")]);
    for path in
        folders().flat_map(|folder| files::ending_in("md", &folder.join("rules"), RULES_DEPTH))
    {
        let Some(rule) = to.add(path, Mode::Always) else { continue };
        let front = Front::read(&rule.text, &["paths"]);
        (rule.mode, rule.bytes) = match front.get("paths") {
            Some(_) => (Mode::OnMatch, 0),
            None => (Mode::Always, rule.text.len() - front.bytes),
        };
        rule.fault = front.fault;
    }
    to.add_imports(scene.env);
    to.add_nested(scene, "CLAUDE.md");
    to.add_skills(folders());
    let user = scene.env.path("CLAUDE_CONFIG_DIR").or(scene.env.home());
    if let Some(path) = user.map(|folder| folder.join(".claude.json")) {
        let project = ["projects", &root.to_string_lossy(), "mcpServers"];
        to.add_json_servers(&path, &[&["mcpServers"], &project]);
    }
    to.add_json_servers(&root.join(".mcp.json"), &[&["mcpServers"]]);
}
