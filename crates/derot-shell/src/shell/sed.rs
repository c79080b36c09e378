//! What a one-command script for `sed`, or an `s///` for Perl, changes.

use super::How;

/// `None` where only running it would tell.
pub fn change(script: &str, extended: bool) -> Option<How> {
    substitution(script, extended).or_else(|| by_line(script, extended))
}

/// `s/old/new/` where both sides are literal. A bare `.` is taken to mean itself, as it nearly always does.
fn substitution(script: &str, extended: bool) -> Option<How> {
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
    (!old.is_empty() && matches!(chars.as_str(), "" | "g")).then_some(How::Substitute { old, new })
}

/// `12a\ text`, `3,5d`, `/literal/d`, `7c\ text`.
fn by_line(script: &str, extended: bool) -> Option<How> {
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
        "a" | "i" => Some(How::Substitute { old: String::new(), new: text }),
        "c" => Some(How::Lines(text)),
        "d" if text.is_empty() => literal().or(Some(How::Lines(text))),
        _ => None,
    }
}
