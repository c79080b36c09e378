//! The Claude Code plugin, and how `init`, `doctor` and `uninstall` get on with it.

use serde_json::{Value, json};

use crate::machine::LOCAL;
use crate::manual::{generated, root};
use crate::sandbox::{Sandbox, has, put};

#[test]
fn it_holds_what_init_would_give_a_team() {
    let sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=claude", "--shared"]);
    let hooks = json!({"hooks": sandbox.settings(".claude/settings.json")["hooks"]});
    generated("plugin/hooks/hooks.json", &format!("{hooks:#}\n"));
    for skill in std::fs::read_dir(sandbox.project.join(".claude/skills")).unwrap() {
        let file = format!("skills/{}/SKILL.md", skill.unwrap().file_name().display());
        generated(&format!("plugin/{file}"), &sandbox.read(&format!(".claude/{file}")));
    }
    assert_eq!(
        sandbox.settings(root().join("plugin/.claude-plugin/plugin.json"))["version"],
        env!("CARGO_PKG_VERSION")
    );
}

#[test]
fn it_takes_the_place_of_inits_hooks_and_doctor_knows_it() {
    let mut sandbox = Sandbox::without_agents();
    sandbox.init(&["--agent=claude"]);
    let plugins = |is_on: bool| json!({"enabledPlugins": {"derot@derot": is_on}}).to_string();
    put(&sandbox.home.join(".claude/settings.json"), plugins(true));
    has(&sandbox.run(&["doctor"]).out, &["not on the PATH", "may run twice"]);

    sandbox.put_derot_in("tools");
    has(&sandbox.init(&[]), &["plugin has the hooks"]);
    let settings = sandbox.settings(LOCAL);
    assert!(settings["hooks"] == Value::Null && settings["statusLine"].is_object(), "{settings}");
    assert!(!sandbox.project.join(".claude/skills/derot-plan/SKILL.md").exists());
    has(&sandbox.run(&["doctor"]).ok(), &["as a plugin"]);
    has(&sandbox.uninstall(&[]), &["plugin stays"]);

    sandbox.write(LOCAL, plugins(false));
    assert_eq!(sandbox.run(&["doctor"]).code, 1);
}
