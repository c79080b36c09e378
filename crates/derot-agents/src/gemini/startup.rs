//! What Gemini CLI loads for a session that starts at the project's root.

use std::path::Path;

use derot_views::audit::Mode;

use crate::startup::{Scene, Startup, skill_folders};

pub fn load(to: &mut Startup, scene: &Scene<'_>, home: Option<&Path>) {
    let mut names = vec!["GEMINI.md".to_owned()];
    for folder in home.into_iter().chain([&*scene.root.join(".gemini")]) {
        let settings = to.add_json_servers(&folder.join("settings.json"), &[&["mcpServers"]]);
        if let Some(node) = settings.as_ref().and_then(|it| it.at(&["context", "fileName"])) {
            let given = [node].into_iter().chain(&node.items).filter_map(|it| it.text());
            names = given.filter(|name| !name.contains(['/', '\\'])).map(str::to_owned).collect();
        }
    }
    for folder in home.into_iter().chain([scene.root]) {
        for name in &names {
            to.add(folder.join(name), Mode::Always);
        }
    }
    to.add_imports(scene.env);
    names.iter().for_each(|name| to.add_nested(scene, name));
    to.add_skills(skill_folders(home, scene, &[".gemini"]));
}
