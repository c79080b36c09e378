//! The agent's own to-do list. It is a claim: nothing here was checked.

use derot_text::text;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::event::{Place, Todo, TodoStatus};

const MAX_ITEMS: usize = 60;
/// A list counts as abandoned once it has not been updated for this many prompts, or this many
/// calls.
const STALE_PROMPTS: u64 = 2;
const STALE_CALLS: u64 = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Todos {
    items: Vec<Task>,
    pub place: Place,
    /// Prompts and calls so far, at the last update.
    updated: (u64, u64),
}

/// A to-do, with what only some hosts give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub todo: Todo,
    pub id: Option<String>,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Update {
    Set(Vec<Todo>),
    Add {
        text: String,
        description: Option<String>,
    },
    Change {
        id: String,
        text: Option<String>,
        description: Option<String>,
        status: Option<TodoStatus>,
    },
}

impl Update {
    pub(super) fn set(todos: &[Todo]) -> Self {
        let kept = |todo: &Todo| Todo { text: Self::text(&todo.text), status: todo.status };
        Self::Set(todos.iter().take(MAX_ITEMS).map(kept).collect())
    }

    pub(super) fn text(raw: &str) -> String {
        text::excerpt(raw, 160)
    }

    pub(super) fn description(raw: &str) -> String {
        text::excerpt(raw, 400)
    }
}

impl Todos {
    pub fn all(&self) -> impl Iterator<Item = &Todo> {
        self.tasks().map(|task| &task.todo)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.items.iter().filter(|task| task.todo.status != TodoStatus::Dropped)
    }

    pub(super) fn trim(&mut self) {
        self.items.iter_mut().for_each(|task| task.description = None);
    }

    pub(super) fn apply(
        &mut self,
        update: Update,
        id: Option<String>,
        place: Place,
        now: (u64, u64),
    ) {
        (self.place, self.updated) = (place, now);
        match update {
            Update::Set(todos) => {
                self.items = todos
                    .into_iter()
                    .map(|todo| Task { todo, id: None, description: None })
                    .collect()
            }
            Update::Add { text, description } => {
                // Adding to a finished list starts a new one.
                if self.all().all(|todo| todo.status == TodoStatus::Done) {
                    self.items.clear();
                }
                self.items.push(Task {
                    todo: Todo { text, status: TodoStatus::Open },
                    id,
                    description,
                });
                self.items.drain(..self.items.len().saturating_sub(MAX_ITEMS));
            }
            Update::Change { id, text, description, status } => {
                let named = self.items.iter_mut().rfind(|task| task.id.as_ref() == Some(&id));
                if let Some(Task { todo, description: known, .. }) = named {
                    *known = description.or(known.take());
                    todo.status = status.unwrap_or(todo.status);
                    todo.text = text.unwrap_or_else(|| todo.text.clone());
                }
            }
        }
    }
}

impl Ledger {
    /// The to-do list, unless the session has moved on from it.
    pub fn recent_todos(&self) -> Vec<&Todo> {
        let (prompts, calls) = self.todos.updated;
        let recent = self.talk.requests.total() <= prompts + STALE_PROMPTS
            && self.calls.finished - calls <= STALE_CALLS;
        self.todos.all().filter(|_| recent).collect()
    }

    pub fn calls_since_todos(&self) -> u64 {
        self.calls.finished.saturating_sub(self.todos.updated.1)
    }

    /// The recent to-dos that are not done.
    pub fn open_todos(&self) -> Vec<&Todo> {
        self.recent_todos().into_iter().filter(|todo| todo.status != TodoStatus::Done).collect()
    }
}
