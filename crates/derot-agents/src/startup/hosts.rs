//! Where each agent looks, for a session that starts at the project's root.

use std::path::PathBuf;

use derot_views::audit::Mode;
use derot_views::audit::front::Front;

use super::{Scene, Startup, below};
use crate::Agent;
use crate::claude::Claude;
use crate::codex::Codex;
use crate::gemini::Gemini;
use crate::opencode::OpenCode;

pub type Load = fn(&mut Startup, &Scene<'_>);

pub const ALL: [(&str, Load); 5] = [
    ("claude", claude),
    ("codex", codex),
    ("gemini", gemini),
    ("opencode", opencode),
    ("cursor", cursor),
];

fn claude(to: &mut Startup, scene: &Scene<'_>) {
    let (home, root) = (home(&Claude, scene), scene.root);
    let own = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|name| root.join(name));
    let fallback = (!own[..2].iter().any(|path| path.is_file())).then(|| root.join("AGENTS.md"));
    let above = root.ancestors().skip(1).map(|folder| folder.join("CLAUDE.md"));
    for path in
        home.iter().map(|home| home.join("CLAUDE.md")).chain(above).chain(own).chain(fallback)
    {
        to.add(path, Mode::Always);
    }
    let folders = || home.iter().cloned().chain([root.join(".claude")]);
    for path in folders().flat_map(|folder| below(&folder.join("rules"), "md")) {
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

fn codex(to: &mut Startup, scene: &Scene<'_>) {
    let home = home(&Codex, scene);
    for folder in home.iter().map(PathBuf::as_path).chain([scene.root]) {
        to.add_first(["AGENTS.override.md", "AGENTS.md"].map(|name| folder.join(name)));
    }
    to.add_nested(scene, "AGENTS.md");
    to.add_skills(skill_folders(&home, scene, &[".codex"]));
    for folder in home.into_iter().chain([scene.root.join(".codex")]) {
        to.add_toml_servers(&folder.join("config.toml"), "mcp_servers");
    }
}

fn gemini(to: &mut Startup, scene: &Scene<'_>) {
    let home = home(&Gemini, scene);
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

fn opencode(to: &mut Startup, scene: &Scene<'_>) {
    let home = home(&OpenCode, scene);
    to.add_first(home.iter().map(|home| home.join("AGENTS.md")));
    to.add_first(["AGENTS.md", "CLAUDE.md"].map(|name| scene.root.join(name)));
    for folder in home.iter().map(PathBuf::as_path).chain([scene.root]) {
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
    to.add_skills(skill_folders(&home, scene, &[".opencode", ".claude"]));
}

fn cursor(to: &mut Startup, scene: &Scene<'_>) {
    let root = scene.root;
    for name in [".cursorrules", "AGENTS.md", "CLAUDE.md"] {
        to.add(root.join(name), Mode::Always);
    }
    let nested =
        scene.listed.iter().filter(|it| it.contains("/.cursor/rules/") && it.ends_with(".mdc"));
    let nested = nested.map(|path| (root.join(path), Mode::OnMatch));
    let own =
        below(&root.join(".cursor/rules"), "mdc").into_iter().map(|path| (path, Mode::Always));
    for (path, widest) in own.chain(nested) {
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

fn home(agent: &dyn Agent, scene: &Scene<'_>) -> Option<PathBuf> {
    agent.places(scene.env).map(|places| places.home)
}

/// The agent's own folder, `.agents` in the home and the project, and `own` in the project.
fn skill_folders(home: &Option<PathBuf>, scene: &Scene<'_>, own: &[&str]) -> Vec<PathBuf> {
    let shared = scene.env.home().map(|home| home.join(".agents"));
    let project = [".agents"].iter().chain(own).map(|name| scene.root.join(name));
    home.iter().cloned().chain(shared).chain(project).collect()
}
