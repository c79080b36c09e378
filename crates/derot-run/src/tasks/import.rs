//! Reads other tools' lists of work: a Markdown checklist, a Ralph `prd.json`, a JSON feature list.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::{Status, Task};

const LISTS: [&str; 5] = ["userStories", "features", "tasks", "stories", "items"];

/// A task's id is empty where the list gives none. What the list calls finished is unverified.
pub fn read(text: &str) -> Result<Vec<Task>, String> {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    let is_json = start.starts_with('{') || matches!(&*start, "[{" | "[\"" | "[]");
    let tasks = if is_json { json(text)? } else { checklist(text) };
    match tasks.is_empty() {
        true => Err("it holds no task: expected `- [ ] …` lines, or a JSON list".to_owned()),
        false => Ok(tasks),
    }
}

fn json(text: &str) -> Result<Vec<Task>, String> {
    let root: Value = serde_json::from_str(text).map_err(|e| format!("it is not JSON: {e}"))?;
    let list = root.as_array().or_else(|| LISTS.iter().find_map(|key| root[key].as_array()));
    let mut items: Vec<_> = (1..).zip(list.into_iter().flatten()).collect();
    items.sort_by_key(|(_, item)| item["priority"].as_i64().unwrap_or(i64::MAX));
    items.into_iter().map(|(number, item): (usize, _)| feature(number, item)).collect()
}

fn feature(number: usize, item: &Value) -> Result<Task, String> {
    let word = |value: &Value| match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let one = |keys: &str| keys.split(' ').find_map(|key| word(&item[key]));
    let many = |keys: &str| -> Vec<String> {
        let values = keys.split(' ').map(|key| &item[key]);
        let each = values.flat_map(|v| v.as_array().map_or(std::slice::from_ref(v), Vec::as_slice));
        each.filter_map(word).collect()
    };
    let title = one("title name feature description").or_else(|| word(item));
    let title = title.ok_or(format!("item {number} has no `title`, `name` or `description`"))?;
    let mut details = many("description details notes");
    details.retain(|words| *words != title);
    let steps = many("acceptanceCriteria acceptance_criteria steps");
    details.extend(steps.iter().map(|step| format!("- {step}")));
    let is_done = ["passes", "done", "completed"].iter().any(|key| item[key] == true)
        || one("status").is_some_and(|it| matches!(&*it, "done" | "completed" | "passing"));
    Ok(Task {
        id: one("id").unwrap_or_default(),
        title,
        details: Some(details.join("\n")).filter(|words| !words.is_empty()),
        verify: Some(many("verify check").join(" && ")).filter(|command| !command.is_empty()),
        after: many("after dependsOn depends_on dependencies"),
        track: one("track category"),
        scope: many("scope"),
        status: if is_done { Status::Done } else { Status::Todo },
        ..Task::default()
    })
}

/// A box inside another's item is a step of that task. Several headings become tracks.
fn checklist(text: &str) -> Vec<Task> {
    let (mut tasks, mut heading, mut item_end, mut covered) = (Vec::new(), None, 0, 0);
    let mut in_heading = false;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            _ if range.start < covered => {}
            Event::Start(Tag::Heading { .. }) => {
                (heading, in_heading) = (Some(String::new()), true)
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(words) | Event::Code(words) if in_heading => {
                heading.iter_mut().for_each(|heading| heading.push_str(&words));
            }
            Event::Start(Tag::Item) => item_end = range.end,
            Event::TaskListMarker(is_done) => {
                covered = item_end;
                let status = if is_done { Status::Done } else { Status::Todo };
                let task = item(text.get(range.end..item_end).unwrap_or_default());
                tasks.extend(task.map(|task| Task { status, track: heading.clone(), ..task }));
            }
            _ => {}
        }
    }
    if tasks.iter().all(|task| task.track == tasks[0].track) {
        tasks.iter_mut().for_each(|task| task.track = None);
    }
    tasks
}

fn item(body: &str) -> Option<Task> {
    let (mut lines, mut verify) = (Vec::new(), Vec::new());
    for line in body.lines().map(str::trim) {
        let check = line.to_ascii_lowercase().find("verify: `").and_then(|at| {
            let (command, rest) = line[at + "verify: `".len()..].split_once('`')?;
            let is_last = rest.trim_matches([')', '.', ' ']).is_empty();
            is_last.then(|| (line[..at].trim_end_matches(['(', '-', '*', '—', ',', ' ']), command))
        });
        verify.extend(check.map(|(_, command)| command));
        lines.extend(Some(check.map_or(line, |(rest, _)| rest)).filter(|line| !line.is_empty()));
    }
    let (title, details) = lines.split_first()?;
    let details = Some(details.join("\n")).filter(|words| !words.is_empty());
    let each = |command: &&str| {
        if verify.len() > 1 { format!("({command})") } else { (*command).to_owned() }
    };
    let verify =
        Some(verify.iter().map(each).collect::<Vec<_>>().join(" && ")).filter(|it| !it.is_empty());
    Some(Task { title: (*title).to_owned(), details, verify, ..Task::default() })
}
