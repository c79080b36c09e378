//! Claude Code's settings: the user's, the project's, and each person's own for the project.

use derot_text::env::Env;

use super::Claude;
use crate::Installer;
use crate::install::hooks::Hooks;
use crate::install::jsonc::{Document, Extra};
use crate::install::server::Json;
use crate::install::{Format, Obstacle, Places, Scene, Servers};

static HOOKS: Hooks = Hooks {
    arguments: "hook claude",
    events: &[
        ("SessionStart", 10),
        ("UserPromptSubmit", 10),
        ("PreToolUse", 10),
        ("PostToolUse", 10),
        ("PostToolUseFailure", 10),
        ("PreCompact", 10),
        ("SubagentStart", 10),
        ("Stop", 10),
        ("StopFailure", 10),
        ("SessionEnd", 10),
    ],
    name: None,
    status_line: true,
};

impl Installer for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn places(&self, env: &Env) -> Option<Places> {
        let chosen = env.path("CLAUDE_CONFIG_DIR");
        let home = chosen.clone().or_else(|| Some(env.home()?.join(".claude")))?;
        let state = chosen.or_else(|| env.home())?.join(".claude.json");
        Some(Places {
            skills: ".claude/skills",
            servers: Servers { project: ".mcp.json", user: state, format: &Json::Usual },
            user: home.join("settings.json"),
            home,
            project: ".claude/settings.json",
            personal: Some(".claude/settings.local.json"),
            in_worktrees: true,
        })
    }

    fn format(&self) -> &'static dyn Format {
        &HOOKS
    }

    fn plugin_is_on(&self, settings: &str) -> Option<bool> {
        Document::parse(settings.to_owned()).ok()?.at(&["enabledPlugins", "derot@derot"])?.flag()
    }

    fn obstacles(&self, _: &Env, scene: &Scene<'_>) -> Vec<Obstacle> {
        let mut found = Vec::from_iter(scene.switched_off(&["disableAllHooks"], true));
        // Claude Code silently ignores a file that it cannot parse.
        for (file, document) in scene.documents().iter().filter(|(file, _)| file.has_hooks) {
            let broken = document.unsupported_syntax(&[Extra::Bom]);
            found.extend(broken.map(|broken| Obstacle::unreadable(self.title(), file, broken)));
        }
        found
    }
}
