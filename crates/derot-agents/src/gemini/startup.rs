//! What Gemini CLI loads for a session that starts at the project's root.

use std::path::PathBuf;

use derot_views::audit::Mode;

use super::Gemini;
use crate::Installer;
use crate::startup::{Scene, Startup, skill_folders};

pub fn load(to: &mut Startup, scene: &Scene<'_>) {
    let home = Gemini.places(scene.env).map(|places| places.home);
    let mut names = vec!["GEMINI.md".to_owned()];
    for folder in home.iter().cloned().chain([scene.root.join(".gemini")]) {
        let Some(settings) = to.add_json_servers(&folder.join("settings.json"), &[&["mcpServers"]])
        else {
            continue;
        };
        if let Some(node) = settings.at(&["context", "fileName"]) {
            let given = [node].into_iter().chain(&node.items).filter_map(|it| it.text());
            names = given.filter(|name| !name.contains(['/', '\\'])).map(str::to_owned).collect();
        }
    }
    for folder in home.iter().map(PathBuf::as_path).chain([scene.root]) {
        for name in &names {
            to.add(folder.join(name), Mode::Always);
        }
    }
    to.add_imports(scene.env);
    names.iter().for_each(|name| to.add_nested(scene, name));
    to.add_skills(skill_folders(&home, scene, &[".gemini"]));
}
