//! A task's entry in the progress note.

use derot_text::time::{self, Millis};

use super::Task;

/// `lines` are its facts, such as `Done: …`.
pub fn entry(
    task: &Task,
    label: &str,
    now: Millis,
    lines: &[String],
    next: Option<&Task>,
) -> String {
    let level = if task.track.is_some() { "###" } else { "##" };
    let when = time::date_time(now).unwrap_or_default();
    let next = next.map_or("nothing is ready".to_owned(), Task::name);
    let lines = lines.iter().map(|line| format!("{}\n\n", line.replace("<!--", "<! --")));
    format!("{level} {when}: {}, {label}\n\n{}Next: {next}\n", task.id, lines.collect::<String>())
}
