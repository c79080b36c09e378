//! The text of `.derot/tasks.toml`. Edits are spliced in, so comments and every other byte stay.

use std::ops::Range;
use std::path::Path;

use derot_store::Error;
use derot_store::notes::TASKS;
use derot_text::words::among;
use toml_edit::{Array, Document, Item, Table, Value};

use crate::tasks::{Fault, Graph, Status, Task};

const VERSION: i64 = 1;
const KEYS: &str = "id title details verify after track scope protect workflow status passed why";

#[derive(Debug, Clone)]
pub struct TaskFile {
    text: String,
    pub graph: Graph,
    /// About keys that this version does not know.
    pub warnings: Vec<String>,
}

impl TaskFile {
    pub fn parse(text: String) -> Result<Self, Error> {
        let starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |span: Option<Range<usize>>| {
            1 + span.map_or(0, |span| starts.partition_point(|end| *end < span.start))
        };
        let located =
            |Fault { line, cause }| Error::Content { path: TASKS.into(), line: Some(line), cause };
        let fault = |span, cause: String| located(Fault { line: line(span), cause });
        let document =
            Document::parse(&*text).map_err(|e| fault(e.span(), e.message().to_owned()))?;
        let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
        match document.get("version").map(|item| (item.as_integer(), item.span())) {
            None | Some((Some(..=VERSION), _)) => {}
            Some((Some(n), span)) => {
                return Err(fault(span, format!("version {n} needs a newer derot")));
            }
            Some((None, span)) => return Err(fault(span, "`version` must be a number".to_owned())),
        }
        for (key, item) in document.iter().filter(|(key, _)| *key != "version") {
            let tables = item.as_array_of_tables().filter(|_| key == "task");
            let cause = || format!("expected `[[task]]` tables, and found `{key}`");
            for table in tables.ok_or_else(|| fault(item.span(), cause()))? {
                let unknown = table.iter().filter(|(key, _)| !among(key, KEYS));
                warnings.extend(unknown.map(|(key, item)| {
                    format!(
                        "{TASKS}:{}: the key `{key}` is not known, and has no effect",
                        line(item.span())
                    )
                }));
                tasks.push(task(table, &line).map_err(located)?);
            }
        }
        Ok(Self { graph: Graph::new(tasks).map_err(located)?, text, warnings })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn add(&mut self, tasks: &[Task]) -> Result<(), Error> {
        let mut more = match self.text.as_str() {
            "" => format!("version = {VERSION}\n"),
            text if text.ends_with('\n') => String::new(),
            _ => "\n".to_owned(),
        };
        for task in tasks {
            let one = |value: Option<&String>| value.map(|text| string(text));
            let many =
                |list: &[String]| (!list.is_empty()).then(|| Array::from_iter(list).to_string());
            let values = [
                one(Some(&task.id)),
                one(Some(&task.title)),
                one(task.details.as_ref()),
                one(task.verify.as_ref()),
                many(&task.after),
                one(task.track.as_ref()),
                many(&task.scope),
                many(&task.protect),
                one(task.workflow.as_ref()),
                Some(string(task.status.name())),
            ];
            more += "\n[[task]]\n";
            more.extend(
                KEYS.split(' ')
                    .zip(values)
                    .filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))),
            );
        }
        *self = Self::parse(self.text.clone() + &more.replace('\n', self.line_end()))?;
        Ok(())
    }

    /// `note` is the check that passed for `Done`, and the reason for `Blocked`.
    pub fn set_status(
        &mut self,
        id: &str,
        status: Status,
        note: Option<&str>,
    ) -> Result<(), Error> {
        let only = |wanted| note.filter(|_| status == wanted);
        let values = [
            ("status", Some(status.name())),
            ("passed", only(Status::Done)),
            ("why", only(Status::Blocked)),
        ];
        let mut text = self.text.clone();
        for (key, value) in values {
            let (span, new) = self.splice(&text, id, key, value).ok_or_else(|| {
                Error::content(Path::new(TASKS), format!("no task has the id `{id}`"))
            })?;
            text.replace_range(span, &new.replace('\n', self.line_end()));
        }
        *self = Self::parse(text)?;
        Ok(())
    }

    fn splice(
        &self,
        text: &str,
        id: &str,
        key: &str,
        value: Option<&str>,
    ) -> Option<(Range<usize>, String)> {
        let document = Document::parse(text).ok()?;
        let mut tables = document.get("task")?.as_array_of_tables()?.iter();
        let table = tables.find(|table| table.get("id").and_then(word).as_deref() == Some(id))?;
        let line_after = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
        Some(match (table.get(key).and_then(Item::span), value) {
            (Some(span), Some(value)) => (span, string(value)),
            (Some(span), None) => (
                text[..span.start].rfind('\n').map_or(0, |at| at + 1)..line_after(span.end),
                String::new(),
            ),
            (None, None) => (0..0, String::new()),
            (None, Some(value)) => {
                let ends = table.iter().filter_map(|(_, item)| Some(item.as_value()?.span()?.end));
                let at = line_after(ends.max()?);
                let gap = if text[..at].ends_with('\n') { "" } else { "\n" };
                (at..at, format!("{gap}{key} = {}\n", string(value)))
            }
        })
    }

    fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn task(table: &Table, line: &dyn Fn(Option<Range<usize>>) -> usize) -> Result<Task, Fault> {
    let at = |key: &str| line(table.get(key).and_then(Item::span).or(table.span()));
    let fault = |key: &str, wanted: &str| Fault {
        line: at(key),
        cause: format!("`{key}` must be {wanted}"),
    };
    let one = |key: &str| {
        table.get(key).map(|item| word(item).ok_or_else(|| fault(key, "a string"))).transpose()
    };
    let many = |key: &str| {
        let list = match table.get(key) {
            None => Some(Vec::new()),
            Some(Item::Value(Value::Array(list))) => {
                list.iter().map(|it| word(&it.clone().into())).collect()
            }
            Some(item) => word(item).map(|word| vec![word]),
        };
        list.ok_or_else(|| fault(key, "a list of strings"))
    };
    let id = one("id")?.ok_or_else(|| fault("id", "given for each task"))?;
    let status = match one("status")?.as_deref() {
        // Only a run can say that it is at work on a task.
        None | Some("todo" | "doing") => Status::Todo,
        Some("blocked") => Status::Blocked,
        Some("done") => Status::Done,
        Some(_) => return Err(fault("status", "todo, blocked or done")),
    };
    Ok(Task {
        title: one("title")?.unwrap_or_else(|| id.clone()),
        id,
        details: one("details")?,
        verify: one("verify")?,
        after: many("after")?,
        track: one("track")?.filter(|track| !track.trim().is_empty()),
        scope: many("scope")?,
        protect: many("protect")?,
        workflow: one("workflow")?,
        status,
        passed: one("passed")?,
        why: one("why")?,
        line: at("id"),
        after_line: at("after"),
    })
}

/// An editor may change the line ends inside a string, and a command must not change with them.
fn word(item: &Item) -> Option<String> {
    item.as_str()
        .map(|text| text.replace("\r\n", "\n"))
        .or(item.as_integer().map(|n| n.to_string()))
}

fn string(text: &str) -> String {
    Value::from(text).to_string()
}
