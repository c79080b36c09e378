//! Holds a call against the guards. No lock is taken, and no state is needed unless a guard asks
//! what has passed since the last edit.

use std::path::Path;

use derot_agents::host::Tool;
use derot_core::guard::{Attempt, Own};
use derot_store::config::Config;
use derot_store::disk::RealDisk;

use super::Scene;
use super::follow::{self, Need};

/// The reason to deny the call, if there is one.
pub fn judge(scene: &Scene<'_>, tool: &Tool) -> Option<String> {
    let (config, text) = (scene.config(), |path: &Path| path.to_string_lossy().into_owned());
    let own = Own {
        state_dir: scene.state().map(|state| text(state.dir())),
        user_config: Config::user_path(&scene.app.env).as_deref().map(text),
        state_note: config.notes.state.clone(),
    };
    let ruling = with_attempt(scene, tool, |attempt| config.policy.judge(attempt, &own, &RealDisk));
    let denial = ruling.denial.or_else(|| {
        let conditions = Some(&ruling.conditions).filter(|conditions| !conditions.is_empty())?;
        let followed = Some(follow::follow(scene, Need::Whole, false)).filter(|it| it.whole)?;
        conditions.iter().find_map(|it| it.unmet(&followed.session.analysis.ledger))
    });
    Some(denial?.text())
}

pub fn with_attempt<T>(scene: &Scene<'_>, tool: &Tool, work: impl FnOnce(&Attempt<'_>) -> T) -> T {
    work(&Attempt {
        call: &tool.call,
        arguments: &tool.arguments,
        cwd: &scene.hook.cwd.to_string_lossy(),
        root: &scene.project().root.to_string_lossy(),
        home: scene.app.env.get("HOME"),
    })
}
