//! Gemini CLI's settings. It runs no hook at all, not even the user's, in a folder it does not trust.

use std::path::Path;

use derot_text::env::Env;

use super::{Gemini, store};
use crate::Installer;
use crate::files;
use crate::install::hooks::Hooks;
use crate::install::jsonc::{Document, Extra, Node};
use crate::install::server::Json;
use crate::install::{self, Format, Obstacle, Places, Scene, Servers};

const NAME: &str = "derot";

static HOOKS: Hooks = Hooks {
    arguments: "hook gemini",
    events: &[
        ("SessionStart", 10_000),
        ("BeforeAgent", 10_000),
        ("BeforeTool", 10_000),
        ("AfterTool", 10_000),
        ("AfterAgent", 10_000),
        ("SessionEnd", 10_000),
    ],
    name: Some(NAME),
    status_line: false,
};

impl Installer for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn places(&self, env: &Env) -> Option<Places> {
        let home = store::home(env)?;
        let (project, user) = (".gemini/settings.json", home.join("settings.json"));
        Some(Places {
            skills: ".gemini/skills",
            servers: Servers { project, user: user.clone(), format: &Json::Usual },
            user,
            home,
            project,
            personal: None,
            in_worktrees: true,
        })
    }

    fn format(&self) -> &'static dyn Format {
        &HOOKS
    }

    fn obstacles(&self, env: &Env, scene: &Scene<'_>) -> Vec<Obstacle> {
        let files = scene.documents();
        let mut found = Vec::from_iter(scene.switched_off(&["hooksConfig", "enabled"], false));
        let hooks = files.iter().flat_map(|(_, document)| HOOKS.entries(document, scene.this));
        let names: Vec<&str> =
            hooks.filter_map(|e| e.hook.get("name").or(e.hook.get("command"))?.text()).collect();
        for (file, document) in &files {
            let broken = document.unsupported_syntax(&[Extra::Comment]);
            found.extend(broken.map(|broken| Obstacle::unreadable(self.title(), file, broken)));
            let disabled =
                document.at(&["hooksConfig"]).map_or(&[][..], |c| c.items_of("disabled"));
            if let Some(name) = disabled.iter().filter_map(Node::text).find(|n| names.contains(n)) {
                let fact = format!("`hooksConfig.disabled` lists derot in {}", file.path.display());
                let fix = format!("run /hooks enable {name} in Gemini CLI");
                found.push(Obstacle::setting(fact, fix));
            }
        }
        let mut users = files.iter().filter(|(file, _)| file.relative.is_none());
        let asks = users.find_map(|(_, d)| d.at(&["security", "folderTrust", "enabled"])?.flag());
        let trusted = match env.get("GEMINI_CLI_TRUST_WORKSPACE") {
            Some("true") => true,
            Some("false") => false,
            _ => asks == Some(false) || listed_as_trusted(env, scene.root).unwrap_or(false),
        };
        if !trusted {
            found.push(Obstacle::approval(
                "Gemini CLI does not trust this folder, so it runs no hooks here",
                "start `gemini` here and trust the folder when it asks, or later with /permissions",
            ));
        }
        found
    }
}

/// Of the rules that cover the folder, the one with the longest path decides.
pub(super) fn listed_as_trusted(env: &Env, root: &Path) -> Option<bool> {
    let path = (env.path("GEMINI_CLI_TRUSTED_FOLDERS_PATH"))
        .or_else(|| Some(store::home(env)?.join("trustedFolders.json")))?;
    let rules = Document::parse(files::read(&path)?).ok()?.root?.items;
    let root = install::real(root);
    let covers = |rule: &&Node| {
        let path = Path::new(&rule.key);
        let parent = path.parent().filter(|_| rule.text() == Some("TRUST_PARENT"));
        root.starts_with(install::real(parent.unwrap_or(path)))
    };
    let level = rules.iter().filter(covers).max_by_key(|rule| rule.key.len())?.text()?;
    Some(matches!(level, "TRUST_FOLDER" | "TRUST_PARENT"))
}
