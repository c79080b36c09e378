//! OpenCode's plugin: a whole file of ours, which OpenCode loads without asking.

use derot_text::env::Env;

use super::OpenCode;
use crate::Installer;
use crate::install::server::Json;
use crate::install::{
    Broken, Edit, Format, Obstacle, Places, Scene, Servers, Survey, Undo, Want, command, jsonc,
};

const PLUGIN: &str = include_str!("plugin.js");
/// In the first line of every version of the plugin, before the version's number.
const MARK: &str = "derot-plugin ";
const PROGRAM: &str = "const DEROT = ";

struct Plugin;

impl Installer for OpenCode {
    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn places(&self, env: &Env) -> Option<Places> {
        let home = env.xdg("XDG_CONFIG_HOME", ".config")?.join("opencode");
        let user = home.join("opencode.json");
        Some(Places {
            skills: ".opencode/skills",
            servers: Servers { project: ".opencode/opencode.json", user, format: &Json::Local },
            user: home.join("plugins/derot.js"),
            home,
            project: ".opencode/plugins/derot.js",
            personal: None,
            in_worktrees: true,
        })
    }

    fn format(&self) -> &'static dyn Format {
        &Plugin
    }

    fn obstacles(&self, env: &Env, _: &Scene<'_>) -> Vec<Obstacle> {
        let pure = matches!(env.get("OPENCODE_PURE"), Some("1" | "true"));
        let fact = "OPENCODE_PURE is set, so OpenCode loads no plugins";
        pure.then(|| Obstacle::setting(fact, "unset it")).into_iter().collect()
    }
}

impl Format for Plugin {
    fn survey(&self, text: Option<&str>, _: &str) -> Result<Survey, Broken> {
        let Some(text) = text else { return Ok(Survey::default()) };
        let Some(found) = version(text) else {
            let cause = "it is not derot's plugin, and has the name that derot's needs";
            return Err(Broken { line: 1, cause: cause.to_owned() });
        };
        if Some(found) > version(PLUGIN) {
            return Err(Broken { line: 1, cause: format!("version {found} needs a newer derot") });
        }
        let program = program(text).unwrap_or_else(|| command::ON_PATH.to_owned());
        let is_current = text.lines().eq(plugin(&program).lines());
        let missing = if is_current { Vec::new() } else { vec!["this version's plugin code"] };
        Ok(Survey { programs: vec![program], missing, ..Survey::default() })
    }

    fn edit(&self, text: Option<&str>, want: &Want<'_>, _: &mut Undo) -> Result<Edit, Broken> {
        self.survey(text, want.this)?;
        let new = want.hooks.map(plugin).unwrap_or_default();
        // A checkout may have changed its line ends.
        let same = text.filter(|text| text.lines().eq(new.lines()));
        Ok(Edit { text: same.map_or(new, str::to_owned), bare: want.hooks.is_none() })
    }

    fn is_foreign(&self, text: &str) -> bool {
        version(text).is_none()
    }
}

fn plugin(program: &str) -> String {
    let line = |program| format!("{PROGRAM}{}", jsonc::string(program));
    PLUGIN.replacen(&line(command::ON_PATH), &line(program), 1)
}

fn version(text: &str) -> Option<u32> {
    let (_, rest) = text.lines().next()?.split_once(MARK)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn program(text: &str) -> Option<String> {
    let value = text.lines().find_map(|line| line.strip_prefix(PROGRAM))?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}
