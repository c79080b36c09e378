//! `derot task approve`.

use anyhow::{Result, bail, ensure};
use derot_app::terminal;
use derot_run::task_list::TaskList;
use derot_run::tasks::plan;
use derot_store::notes::LOCAL;
use derot_store::project;

pub fn run(tasks: &TaskList<'_>, id: &str) -> Result<()> {
    super::ensure_free(tasks, &tasks.load_and_warn()?.graph, id)?;
    let mut work = tasks.work(id)?;
    let Some(runs) = tasks.runs.as_ref().filter(|_| work.awaits_approval) else {
        bail!("`{id}` has no plan that waits for approval\nsee `derot task list`");
    };
    let path = format!("{LOCAL}/runs/{id}/plan.md");
    let edited = project::read_text(&tasks.project.inside(&path)?)?
        .map(|text| terminal::safe(&text).trim().to_owned());
    let words = edited.or(work.plan.clone()).unwrap_or_default();
    let lacks = plan::lacks(&words);
    ensure!(lacks.is_empty(), "{path} does not state: {}", lacks.join(", "));
    let how = if work.plan.as_ref() == Some(&words) { "" } else { ", with your edits" };
    work.passed_on = Some(("plan".to_owned(), words.clone()));
    (work.plan, work.awaits_approval) = (Some(words), false);
    runs.set_work(id, Some(&work))?;
    terminal::note(&format!("approved {path}{how}; `derot run` builds it"));
    Ok(())
}
