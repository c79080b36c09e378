//! The shell's patterns for names: wildcards and braces.

pub const MAX_BYTES: usize = 1024;
/// `braces` gives no more than this.
pub const MAX_ALTERNATIVES: usize = 256;
/// A longer range, such as `{1..1000}`, counts a loop's turns and names no files.
const MAX_RANGE: u32 = 32;

pub fn is_wild(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether one name fits `*`, `?` and `[a-z]`. It also fits itself: web routes have brackets.
pub fn fits(pattern: &str, name: &str) -> bool {
    pattern == name || is_wild(pattern) && compiled(pattern).is_some_and(|glob| glob.matches(name))
}

/// `None` for a pattern with an unclosed `[`.
pub fn compiled(part: &str) -> Option<glob::Pattern> {
    let mut part = Some(part).filter(|part| part.len() <= MAX_BYTES)?.replace("[^", "[!");
    while part.contains("**") {
        part = part.replace("**", "*");
    }
    glob::Pattern::new(&part).ok()
}

/// `a{b,c}` as `ab` and `ac`, and `a{1..2}` as `a1` and `a2`.
pub fn braces(text: &str) -> Vec<String> {
    let (mut done, mut open) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = open.pop().filter(|_| done.len() < MAX_ALTERNATIVES) {
        match group(&text).filter(|_| text.len() <= MAX_BYTES) {
            Some((before, choices, after)) => {
                open.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
            }
            None => done.push(text),
        }
    }
    done
}

/// The choices of the first group that has any, between the text before it and after it.
fn group(text: &str) -> Option<(&str, Vec<String>, &str)> {
    let (mut depth, mut cuts) = (0_usize, Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        match (byte, depth) {
            (b'{', 0) => (depth, cuts) = (1, vec![at]),
            (b'{', _) => depth += 1,
            (b',', 1) => cuts.push(at),
            (b'}', 1) => {
                cuts.push(at);
                let listed = cuts.windows(2).map(|cut| text[cut[0] + 1..cut[1]].to_owned());
                let choices = range(&text[cuts[0] + 1..at]).unwrap_or_else(|| listed.collect());
                if choices.len() > 1 {
                    return Some((&text[..cuts[0]], choices, &text[at + 1..]));
                }
                depth = 0;
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// `08..10` as `08`, `09` and `10`.
fn range(text: &str) -> Option<Vec<String>> {
    let (from, to) = text.split_once("..")?;
    let (first, last): (u32, u32) = (from.parse().ok()?, to.parse().ok()?);
    let width = if from.starts_with('0') { from.len() } else { 0 };
    (last.checked_sub(first)? < MAX_RANGE)
        .then(|| (first..=last).map(|n| format!("{n:0width$}")).collect())
}
