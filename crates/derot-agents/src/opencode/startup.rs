//! What OpenCode loads for a session that starts at the project's root.

use std::path::Path;

use derot_views::audit::Mode;

use crate::startup::{Scene, Startup, skill_folders};

pub fn load(to: &mut Startup, scene: &Scene<'_>, home: Option<&Path>) {
    to.add_first(home.map(|home| home.join("AGENTS.md")));
    to.add_first(["AGENTS.md", "CLAUDE.md"].map(|name| scene.root.join(name)));
    for folder in home.into_iter().chain([scene.root]) {
        for name in ["opencode.json", "opencode.jsonc"] {
            let config = to.add_json_servers(&folder.join(name), &[&["mcp"]]);
            let listed =
                config.iter().flat_map(|it| &it.root).flat_map(|it| it.items_of("instructions"));
            for pattern in listed.filter_map(|node| node.text()) {
                let (lead, end) =
                    pattern.trim_start_matches("./").split_once('*').unwrap_or((pattern, ""));
                let end = end.rsplit('*').next().unwrap_or(end);
                let fits = |path: &&String| {
                    pattern.contains('*') && path.starts_with(lead) && path.ends_with(end)
                };
                let matched = scene.listed.iter().filter(fits).map(String::as_str);
                for path in matched.chain([pattern.trim_start_matches("./")]) {
                    to.add(scene.root.join(path), Mode::Always);
                }
            }
        }
    }
    to.add_skills(skill_folders(home, scene, &[".opencode", ".claude"]));
}
