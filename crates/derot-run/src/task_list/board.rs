//! Each task as it stands now. Fields may be added here, and never removed or redefined.

use anyhow::Result;
use derot_app::terminal;
use serde::Serialize;

use super::TaskList;
use crate::records::AgentHealth;
use crate::tasks::{Failure, Graph, Status, Task};

#[derive(Serialize)]
pub struct Card {
    pub id: String,
    pub status: Status,
    pub verified: bool,
    pub title: String,
    pub details: Option<String>,
    pub verify: Option<String>,
    pub after: Vec<String>,
    pub track: Option<String>,
    pub scope: Vec<String>,
    pub workflow: Option<String>,
    pub ready: bool,
    pub waits_for: Vec<String>,
    pub why: Option<String>,
    pub awaits_approval: bool,
    /// A run left its work in the tree, and the next carries on.
    pub paused: bool,
    pub worktree: Option<String>,
    pub failures: Vec<Failed>,
    pub health: Option<AgentHealth>,
}

#[derive(Serialize)]
pub struct Failed {
    pub reason: String,
    pub message: String,
    pub diff: Option<String>,
    #[serde(rename = "ref")]
    pub saved: Option<String>,
}

pub fn cards(tasks: &TaskList<'_>, graph: &Graph) -> Result<Vec<Card>> {
    graph.tasks().iter().map(|task| card(tasks, graph, task)).collect()
}

pub fn card(tasks: &TaskList<'_>, graph: &Graph, task: &Task) -> Result<Card> {
    let is_open = task.status == Status::Todo;
    let work =
        if task.status == Status::Done { Default::default() } else { tasks.work(&task.id)? };
    let runs = tasks.runs.as_ref().filter(|runs| is_open && runs.is_claimed(&task.id));
    let awaits_approval = is_open && work.awaits_approval;
    let status = match runs {
        _ if awaits_approval => Status::Blocked,
        Some(_) => Status::Doing,
        None => task.status,
    };
    let waits_for: Vec<String> = graph.waits_for(task).map(|task| task.id.clone()).collect();
    let safe = |text: &Option<String>| text.as_deref().map(terminal::safe);
    let failed = |failure: Failure| Failed {
        reason: failure.reason.to_string(),
        message: failure.text,
        diff: failure.diff,
        saved: failure.saved,
    };
    Ok(Card {
        id: task.id.clone(),
        status,
        verified: task.is_verified(),
        title: terminal::safe(&task.title),
        details: safe(&task.details),
        verify: safe(&task.verify),
        after: task.after.clone(),
        track: safe(&task.track),
        scope: task.scope.iter().map(|glob| terminal::safe(glob)).collect(),
        workflow: safe(&task.workflow),
        ready: status == Status::Todo && waits_for.is_empty(),
        waits_for,
        why: match awaits_approval {
            true => Some("approval: its plan waits for you".to_owned()),
            false => safe(&task.why).filter(|_| status == Status::Blocked),
        },
        awaits_approval,
        paused: status == Status::Todo && work.attempt.is_some(),
        worktree: work.worktree,
        failures: work.failures.into_iter().map(failed).collect(),
        health: runs.and_then(|runs| runs.agent_health(&task.id)),
    })
}
