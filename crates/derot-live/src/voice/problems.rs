//! What the user is told of pins and settings that are not in force. Commands say the same.

use derot_session::pins::ActivePin;
use derot_text::text::{self, count};

/// None of the waiting words are quoted, since an agent may read this line too.
pub fn waiting(
    pins: usize,
    settings: usize,
    notes: &[String],
    is_reviewed: bool,
) -> Option<String> {
    let new = if is_reviewed { "new " } else { "" };
    let setting = if is_reviewed { "changed setting" } else { "setting" };
    let counts = [(pins, format!("{new}pin")), (settings, setting.to_owned())];
    let counts = counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun));
    let notes = notes.iter().map(|path| format!("text in {}", text::excerpt(path, 60)));
    let mut parts: Vec<String> = counts.chain(notes).collect();
    let last = parts.pop()?;
    let all = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
    Some(format!("held back until you run `derot trust`: this project's {all}"))
}

pub fn unmatched(pattern: &str) -> String {
    let pattern = text::code(&text::excerpt(pattern, 80));
    format!("{pattern} matches no file in this project yet; check its spelling")
}

/// For pins that were left out of a text for a model.
pub fn too_long(left_out: &[&ActivePin]) -> Option<String> {
    let first = text::excerpt(&left_out.first()?.text, 40);
    Some(format!(
        "{} did not fit the size limit, so the agent lacks \"{first}\"{}; shorten or remove some \
         (`derot pin --list`)",
        count(left_out.len(), "pin"),
        if left_out.len() > 1 { " and more" } else { "" },
    ))
}
