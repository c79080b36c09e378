//! The same Markdown as other people and editors write it.

pub const AS_IT_IS: &str = "as it is";

pub fn all(text: &str) -> Vec<(&'static str, String)> {
    let heading = |change: fn(&str) -> String| {
        outside_code(text, |line| match line.trim_start_matches('#').starts_with(' ') {
            true if line.starts_with('#') => change(line),
            _ => line.to_owned(),
        })
    };
    let bullets = |bullet: &str| {
        outside_code(text, |line| {
            let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
            let item = ["- ", "* ", "+ "].iter().find_map(|old| rest.strip_prefix(old));
            item.map_or(line.to_owned(), |item| format!("{indent}{bullet} {item}"))
        })
    };
    vec![
        (AS_IT_IS, text.to_owned()),
        ("CRLF", text.replace("\r\n", "\n").replace('\n', "\r\n")),
        ("BOM", format!("\u{feff}{text}")),
        ("upper-case headings", heading(|line| words(line, str::to_uppercase))),
        ("lower-case headings", heading(|line| words(line, str::to_lowercase))),
        ("deeper headings", heading(|line| format!("#{line}"))),
        ("star bullets", bullets("*")),
        ("plus bullets", bullets("+")),
    ]
}

/// A path or a hash in another case is another one, so only plain words change.
fn words(line: &str, change: fn(&str) -> String) -> String {
    let is_name = |word: &str| word.contains(|c: char| "`/._".contains(c) || c.is_ascii_digit());
    let words = line.split_inclusive(' ');
    words.map(|word| if is_name(word) { word.to_owned() } else { change(word) }).collect()
}

fn outside_code(text: &str, change: impl Fn(&str) -> String) -> String {
    let mut fence: Option<&str> = None;
    let mut out = String::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let start = line.trim();
        let ticks = &start[..start.len() - start.trim_start_matches('`').len()];
        let was_open = fence.is_some();
        fence = match fence {
            Some(open) => Some(open).filter(|open| !start.starts_with(open)),
            None if index == 0 && start == "---" => Some("---"),
            None => Some(ticks).filter(|ticks| ticks.len() >= 3),
        };
        out += &if was_open || fence.is_some() { line.to_owned() } else { change(line) };
    }
    out
}
