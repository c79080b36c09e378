//! The arguments of `sed` and `perl -p`, and what a script of one command changes.

use crate::shell::args::Call;
use crate::shell::effects::Change;

/// Whether Perl or Ruby is given `-i`.
pub(super) fn is_in_place(call: &Call) -> bool {
    let mut clusters = call.args.iter().filter_map(|arg| arg.strip_prefix('-'));
    clusters.any(|cluster| {
        cluster.trim_start_matches(['0', '7', 'p', 'n', 'l', 'a', 'w']).starts_with('i')
    })
}

pub(super) fn scripts_and_paths<'a>(call: &Call<'a>) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut scripts, mut paths) = (Vec::new(), Vec::new());
    let mut args = call.args.iter().copied().peekable();
    while let Some(arg) = args.next() {
        match arg.strip_prefix('-') {
            // BSD sed takes the backup suffix as a word of its own.
            Some("i") => drop(args.next_if(|suffix| matches!(*suffix, "" | ".bak" | ".orig"))),
            Some("f" | "-expression") => scripts.extend(args.next()),
            Some(flags) if flags.ends_with('e') && !flags.contains(['-', '.']) => {
                scripts.extend(args.next())
            }
            Some(_) => {}
            None => paths.push(arg),
        }
    }
    if scripts.is_empty() && !paths.is_empty() {
        scripts.push(paths.remove(0));
    }
    (scripts, paths)
}

/// `None` where only running it would tell.
pub(super) fn change(script: &str, extended: bool) -> Option<Change> {
    cut(script).or_else(|| substitution(script, extended)).or_else(|| by_line(script, extended))
}

/// `5d`, `3,7d` or `3,$d`.
fn cut(script: &str) -> Option<Change> {
    let lines = script.strip_suffix('d')?;
    let (first, last) = lines.split_once(',').unwrap_or((lines, lines));
    let last = if last == "$" { usize::MAX } else { last.parse().ok()? };
    Some(Change::Cut(first.parse().ok()?, last))
}

/// `s/old/new/` where both sides are literal. A bare `.` is taken to mean itself, as it nearly always does.
fn substitution(script: &str, extended: bool) -> Option<Change> {
    let mut chars =
        script.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('s')?.chars();
    let delimiter = chars.next().filter(char::is_ascii_punctuation)?;
    let mut side = |special: &str, special_escaped: &str| {
        let mut text = String::new();
        loop {
            match chars.next()? {
                c if c == delimiter => return Some(text),
                '\\' => match chars.next()? {
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    c if c != delimiter && (c.is_alphanumeric() || special_escaped.contains(c)) => {
                        return None;
                    }
                    c => text.push(c),
                },
                c if special.contains(c) => return None,
                c => text.push(c),
            }
        }
    };
    let old = if extended { side("*[^$+?(){}|", "")? } else { side("*[^$", "+?(){}|<>")? };
    let new = side("&$", "")?;
    (!old.is_empty() && matches!(chars.as_str(), "" | "g"))
        .then_some(Change::Replace(vec![(old, new)]))
}

/// `12a\ text`, `/literal/d`, `7c\ text`.
fn by_line(script: &str, extended: bool) -> Option<Change> {
    let (pattern, command) = match script.strip_prefix('/') {
        Some(rest) => {
            let (end, _) = rest.match_indices('/').find(|(at, _)| !rest[..*at].ends_with('\\'))?;
            (Some(&rest[..end]), &rest[end + 1..])
        }
        None => (None, script.trim_start_matches(|c: char| c.is_ascii_digit() || ",$".contains(c))),
    };
    let (letter, text) = command.trim_start().split_at_checked(1)?;
    let text = text.trim_start_matches([' ', '\\']).replace("\\\n", "\n");
    let literal = || substitution(&format!("s/{}//", pattern?), extended);
    match letter {
        "a" | "i" => Some(Change::Replace(vec![(String::new(), text)])),
        "c" => Some(Change::Lines(text)),
        "d" if text.is_empty() => literal().or(Some(Change::Lines(text))),
        _ => None,
    }
}
