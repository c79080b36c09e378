//! What Codex loads for a session that starts at the project's root.

use std::path::Path;

use crate::startup::{Scene, Startup, skill_folders};

pub fn load(to: &mut Startup, scene: &Scene<'_>, home: Option<&Path>) {
    for folder in home.into_iter().chain([scene.root]) {
        to.add_first(["AGENTS.override.md", "AGENTS.md"].map(|name| folder.join(name)));
    }
    to.add_nested(scene, "AGENTS.md");
    to.add_skills(skill_folders(home, scene, &[".codex"]));
    for folder in home.into_iter().chain([&*scene.root.join(".codex")]) {
        to.add_toml_servers(&folder.join("config.toml"), "mcp_servers");
    }
}
