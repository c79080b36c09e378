//! Holds a call against the guards. No lock is taken, and no state is needed unless a guard asks
//! what has passed since the last edit.

use std::path::Path;

use derot_live::hook::Tool;
use derot_session::guard::{Attempt, Denial, Own};
use derot_store::config::Config;
use derot_store::disk::RealDisk;
use derot_store::project::Project;
use derot_store::trust::Trust;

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
    let denial = ruling.denial.or_else(|| outer_denial(scene, tool, &own)).or_else(|| {
        let conditions = Some(&ruling.conditions).filter(|conditions| !conditions.is_empty())?;
        let followed = Some(follow::follow(scene, Need::Whole, false)).filter(|it| it.whole)?;
        conditions.iter().find_map(|it| it.unmet(&followed.session.analysis.ledger))
    });
    Some(denial?.text())
}

/// A `.derot/config.toml` in a subfolder makes that a project of its own. Until the user has reviewed
/// it, the guards of the project around it hold too, or a pull could lift them by adding one.
fn outer_denial(scene: &Scene<'_>, tool: &Tool, own: &Own) -> Option<Denial> {
    let root = &scene.project().root;
    let is_nested = !scene.trust.is_reviewed() && !root.join(".git").exists();
    let outer = Project::around(root.parent().filter(|_| is_nested)?);
    let trust = Some(Trust::of(&scene.app.env, &outer)).filter(Trust::has_record)?;
    let policy = trust.config().policy;
    attempt_in(&outer, scene, tool, |attempt| policy.judge(attempt, own, &RealDisk)).denial
}

pub fn with_attempt<T>(scene: &Scene<'_>, tool: &Tool, work: impl FnOnce(&Attempt<'_>) -> T) -> T {
    attempt_in(scene.project(), scene, tool, work)
}

fn attempt_in<T>(
    project: &Project,
    scene: &Scene<'_>,
    tool: &Tool,
    work: impl FnOnce(&Attempt<'_>) -> T,
) -> T {
    work(&Attempt {
        call: &tool.call,
        arguments: &tool.arguments,
        cwd: &scene.hook.cwd.to_string_lossy(),
        root: &project.root.to_string_lossy(),
        home: scene.app.env.get("HOME"),
    })
}
