//! What happened inside a code-mode script, where only its source and its prints tell.

use derot_session::event::{Action, Call, Change, FileEdit, Kind, Status, ToolResult};
use derot_text::{hash, text};

use super::output::{self, PATCH_FAILED};
use super::{action, script};
use crate::jsonl::Out;

/// The calls in a script that will leave no record of their own.
pub fn unlogged(id: &str, source: &str, commands_logged: bool) -> Vec<Call> {
    let wanted = |tool: &str| {
        tool == "update_plan"
            || (!commands_logged && (action::is_shell(tool) || tool == "write_stdin"))
    };
    let calls = script::calls(source).into_iter().filter(|(tool, _)| wanted(tool)).enumerate();
    calls
        .map(|(n, (tool, input))| action::nested(format!("{id}.{n}"), tool, &input))
        .filter(|call| call.action != Action::Bookkeeping)
        .collect()
}

/// Emits the results of the `inner` calls and returns the script's own, which repeats no failure of
/// theirs. `failed` says that a logged operation has failed already.
pub fn result(
    id: &str,
    texts: Vec<String>,
    inner: &[String],
    mut failed: bool,
    out: &mut Out<'_>,
) -> ToolResult {
    let (header, mut prints) = split_header(texts);
    let mut result = ToolResult { id: id.to_owned(), ..plain(prints.join("\n")) };
    if let Some(cell) = header.strip_prefix("Script running with cell ID ") {
        let handle = Some(action::cell(text::head(cell.trim(), 64)));
        return ToolResult { status: Status::Running, handle, ..result };
    }
    let error = prints.pop_if(|last| last.starts_with("Script error:"));
    let error = error.as_deref().and_then(|error| Some(error.split_once(':')?.1.trim_start()));
    let status = match (header.as_str(), error.map(output::status)) {
        ("Script completed" | "Script terminated", _) => Status::Ok,
        (_, Some(status)) if status.is_refusal() => status,
        ("Script failed", _) => Status::Failed,
        _ => output::status(&result.output),
    };
    // A patch that does not apply leaves no record but its error.
    let messages = prints.iter().map(String::as_str).chain(error);
    for (n, failure) in messages.filter(|text| text.starts_with(PATCH_FAILED)).enumerate() {
        let id = format!("{id}.patch{n}");
        let call = action::nested_edit(id, failed_file(failure).into_iter().collect());
        let result = ToolResult { status: Status::Failed, ..plain(failure.to_owned()) };
        out.finished(Call { fingerprint: hash::of(failure), ..call }, result);
        failed = true;
    }
    // Where a script stopped early, it is not known which of its commands ran.
    if !inner.is_empty() && (status == Status::Ok || prints.len() == inner.len()) {
        for (id, result) in inner.iter().zip(results_per_command(prints, inner.len())) {
            failed |= result.status == Status::Failed;
            out.emit(Kind::Result(ToolResult { id: id.clone(), ..result }));
        }
    }
    if !failed {
        result.status = status;
    }
    result
}

/// A script's status line, and what it printed.
fn split_header(mut texts: Vec<String>) -> (String, Vec<String>) {
    const OUTPUT: &str = "\nOutput:\n";
    let Some(first) = texts.first_mut().filter(|first| first.starts_with("Script ")) else {
        return (String::new(), texts);
    };
    let header = first.lines().next().unwrap_or_default().to_owned();
    first.drain(..first.find(OUTPUT).map_or(first.len(), |at| at + OUTPUT.len()));
    if first.is_empty() {
        texts.remove(0);
    }
    (header, texts)
}

/// Gives each command its result. If the prints cannot be matched to the commands, every result is
/// unknown.
fn results_per_command(prints: Vec<String>, commands: usize) -> Vec<ToolResult> {
    let stated: Vec<_> =
        prints.iter().filter_map(|print| output::of_process(&mut print.clone())).collect();
    let read = |mut print| output::of_process(&mut print).unwrap_or_else(|| plain(print));
    match commands {
        n if n == stated.len() => stated,
        n if n == prints.len() => prints.into_iter().map(read).collect(),
        1 => vec![plain(prints.join("\n"))],
        n => vec![ToolResult::default(); n],
    }
}

fn plain(output: String) -> ToolResult {
    ToolResult { output, ..ToolResult::default() }
}

fn failed_file(error: &str) -> Option<FileEdit> {
    let (_, path) = error.lines().next()?.split_once("expected lines in ")?;
    Some(FileEdit { path: path.trim_end_matches(':').to_owned(), change: Change::Opaque })
}
