//! Long work as a graph of tasks, and all that a run says and decides about them.

pub mod evidence;
pub mod import;
pub mod leaks;
pub mod plan;
pub mod progress;
pub mod prompt;
pub mod proof;
pub mod protect;
mod reason;
pub mod review;
pub mod rotation;

use std::collections::{HashMap, HashSet};

use derot_session::guard::Glob;
use derot_text::paths::{MAX_NAME, is_safe_name};
use derot_text::text;
use serde::{Deserialize, Serialize};

pub use reason::{Failure, Reason, last_lines};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub details: Option<String>,
    pub verify: Option<String>,
    pub after: Vec<String>,
    pub track: Option<String>,
    pub scope: Vec<String>,
    pub protect: Vec<String>,
    pub workflow: Option<String>,
    pub status: Status,
    /// The check that derot saw pass. A changed `verify` is no longer proven by it.
    pub passed: Option<String>,
    /// Why it is blocked.
    pub why: Option<String>,
    /// The line of its id in the task file.
    pub line: usize,
    pub after_line: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Doing,
    Blocked,
    #[default]
    Todo,
    Done,
}

/// Valid: ids are unique and known, and there is no cycle.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    tasks: Vec<Task>,
    by_id: HashMap<String, usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}

impl Task {
    pub fn is_verified(&self) -> bool {
        self.status == Status::Done && self.verify.is_some() && self.passed == self.verify
    }

    /// `Add coupons (coupons)`, fit to print.
    pub fn name(&self) -> String {
        match text::excerpt(&self.title, 200) {
            title if title == self.id => title,
            title => format!("{title} ({})", self.id),
        }
    }

    /// Whether a path matches the task's scope.
    pub fn owns(&self, path: &str) -> bool {
        self.scope.iter().any(|glob| Glob::new(glob).matches(path))
    }

    /// Whether its scope lists this exact file, and not only a pattern that matches it.
    pub fn names(&self, path: &str) -> bool {
        self.scope.iter().any(|entry| entry.trim_start_matches("./") == path)
    }

    /// Whether both declare that they change the same files.
    pub fn overlaps(&self, other: &Self) -> bool {
        let stem = |glob: &str| glob.split(['*', '?', '[', '{']).next().unwrap_or("").to_owned();
        let within = |a: &String, b: &String| a == b || Glob::new(a).matches(&stem(b));
        self.scope.iter().any(|a| other.scope.iter().any(|b| within(a, b) || within(b, a)))
    }

    pub fn check(&self) -> Result<(), String> {
        if !is_safe_name(&self.id) {
            return Err(format!(
                "`{}` is no id: use up to {MAX_NAME} letters, digits, `-`, `_` and `.`",
                text::excerpt(&self.id, MAX_NAME + 10)
            ));
        }
        let texts = [("title", Some(&self.title)), ("verify", self.verify.as_ref())];
        if let Some((key, _)) = texts.iter().find(|(_, v)| v.is_some_and(|v| v.trim().is_empty())) {
            return Err(format!("task `{}` has an empty `{key}`", self.id));
        }
        self.scope.iter().chain(&self.protect).try_for_each(|glob| Glob::check(glob))
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Doing => "doing",
            Self::Blocked => "blocked",
            Self::Todo => "todo",
            Self::Done => "done",
        }
    }
}

impl Graph {
    pub fn new(tasks: Vec<Task>) -> Result<Self, Fault> {
        let mut by_id = HashMap::new();
        // Ids name files, and some file systems ignore case.
        let mut lines = HashMap::new();
        for (index, task) in tasks.iter().enumerate() {
            let fault = |cause| Fault { line: task.line, cause };
            task.check().map_err(fault)?;
            if let Some(first) = lines.insert(task.id.to_lowercase(), task.line) {
                return Err(fault(format!("the id `{}` is taken, at line {first}", task.id)));
            }
            by_id.insert(task.id.clone(), index);
        }
        for task in &tasks {
            if let Some(unknown) = task.after.iter().find(|id| !by_id.contains_key(*id)) {
                let unknown = text::excerpt(unknown, MAX_NAME);
                let cause =
                    format!("`{}` comes after `{unknown}`, and no task has that id", task.id);
                return Err(Fault { line: task.after_line, cause });
            }
        }
        let graph = Self { tasks, by_id };
        graph.cycle().map_or(Ok(graph), Err)
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn get(&self, id: &str) -> Option<&Task> {
        self.by_id.get(id).map(|index| &self.tasks[*index])
    }

    /// The unfinished tasks that it comes right after.
    pub fn waits_for<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        task.after.iter().filter_map(|id| self.get(id)).filter(|task| task.status != Status::Done)
    }

    /// In the file's order.
    pub fn ready(&self) -> impl Iterator<Item = &Task> {
        let is_open = |task: &&Task| matches!(task.status, Status::Todo | Status::Doing);
        self.tasks.iter().filter(is_open).filter(|task| self.waits_for(task).next().is_none())
    }

    pub fn finished(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.status == Status::Done)
    }

    /// These tasks and all that they rest on.
    pub fn needed_for<'a>(&'a self, ids: &'a [String]) -> HashSet<&'a str> {
        let (mut needed, mut open) = (HashSet::new(), Vec::from_iter(ids));
        while let Some(id) = open.pop() {
            if needed.insert(id.as_str()) {
                open.extend(self.get(id).into_iter().flat_map(|task| &task.after));
            }
        }
        needed
    }

    /// Without recursion, since a chain may be as long as the file.
    fn cycle(&self) -> Option<Fault> {
        let mut is_left = vec![None; self.tasks.len()];
        for start in 0..self.tasks.len() {
            let mut path = Vec::from_iter(is_left[start].is_none().then_some((start, 0)));
            while let Some((index, step)) = path.pop() {
                let task = &self.tasks[index];
                let next = task.after.get(step).map(|id| self.by_id[id]);
                is_left[index] = Some(next.is_none());
                let Some(next) = next else { continue };
                path.push((index, step + 1));
                match is_left[next] {
                    None => path.push((next, 0)),
                    Some(true) => {}
                    Some(false) => {
                        let ring = path.iter().map(|(i, _)| *i).skip_while(|i| *i != next);
                        let ids: Vec<_> = ring.chain([next]).map(|i| &*self.tasks[i].id).collect();
                        let ring = text::shorten(&ids.join(" after "), 300);
                        let cause = format!("the tasks form a cycle: {ring}");
                        return Some(Fault { line: task.after_line, cause });
                    }
                }
            }
        }
        None
    }
}

/// An id made of a title's first words.
pub fn id_from(title: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let lower = title.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.len() > 3 {
        words.retain(|word| !matches!(*word, "a" | "an" | "the"));
    }
    let stem = words.iter().take(3).map(|word| text::head(word, 16)).collect::<Vec<_>>().join("-");
    let stem = if stem.is_empty() { "task".to_owned() } else { stem };
    let numbered = (2u64..).map(|n| format!("{stem}-{n}"));
    std::iter::once(stem.clone()).chain(numbered).find(|id| !is_taken(id)).unwrap_or(stem.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(id: &str, after: &[&str]) -> Task {
        let after = after.iter().map(|id| id.to_string()).collect();
        Task { id: id.into(), title: id.into(), after, ..Task::default() }
    }

    #[test]
    fn a_diamond_is_no_cycle_and_a_ring_is_named() {
        let diamond =
            [task("d", &["b", "c"]), task("b", &["a"]), task("c", &["a"]), task("a", &[])];
        let graph = Graph::new(diamond.to_vec()).unwrap();
        assert_eq!(graph.ready().map(|task| &task.id).collect::<Vec<_>>(), ["a"]);
        let ring = vec![task("x", &["a"]), task("a", &["b"]), task("b", &["a"])];
        assert_eq!(
            Graph::new(ring).unwrap_err().cause,
            "the tasks form a cycle: a after b after a"
        );
        assert!(Graph::new(vec![task("a", &["a"])]).is_err());
    }

    #[test]
    fn a_very_long_chain_is_checked() {
        let link = |n: usize| task(&format!("t{n}"), &[&format!("t{}", n + 1)]);
        let chain = (0..50_000).map(link).chain([task("t50000", &[])]);
        assert_eq!(Graph::new(chain.collect()).unwrap().ready().count(), 1);
    }

    #[test]
    fn scopes_overlap_when_one_holds_the_other() {
        let scoped = |glob: &str| Task { scope: vec![glob.into()], ..Task::default() };
        assert!(scoped("src/**").overlaps(&scoped("src/api/*.rs")));
        assert!(scoped("src/cart.rs").overlaps(&scoped("*.rs")));
        assert!(!scoped("src/api/**").overlaps(&scoped("src/ui/**")));
        assert!(!scoped("src/**").overlaps(&Task::default()));
    }

    #[test]
    fn ids_are_short_and_free() {
        assert_eq!(id_from("Add a coupon field to the cart", |_| false), "add-coupon-field");
        assert_eq!(id_from("購入", |id| id == "task"), "task-2");
    }
}
