//! A project's pins: the items under Constraints or Rules in its state note, whoever wrote them.
//!
//! An edit splices whole lines and keeps every other byte. It is read back before it is returned,
//! so no text and no note can make it change another rule.

use std::fmt;
use std::ops::Range;

use derot_text::words::{Words, among};
use serde::{Deserialize, Serialize};

use crate::lines::{
    UnsafeEdit, after_item, bulleted, is_open_ended, joined, line_end, line_start, marker,
    next_line, span, with_lines,
};
use crate::{Section, Topic};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProjectPin {
    /// On one line.
    pub text: String,
    /// A glob: the rule matters only once a matching file is touched.
    pub path: Option<String>,
}

const MAX_CHARS: usize = 2_000;
const SCOPE: &str = "(when touching `";
const SCOPE_END: &str = "`)";

impl ProjectPin {
    pub fn new(text: &str, path: Option<&str>) -> Self {
        Self { text: joined(text), path: path.map(joined) }
    }

    /// What the user typed, with its secrets masked, or why that cannot be a pin.
    pub fn checked(words: &str, path: Option<&str>) -> Result<Self, String> {
        let pin = Self::new(&derot_text::text::safe(words), path);
        match pin.text.chars().count() {
            0 => Err("the rule is empty".to_owned()),
            _ if is_placeholder(&pin.text) => {
                Err(format!("`{}` would read as no rule at all", pin.text))
            }
            length if length > MAX_CHARS => Err(format!(
                "the rule has {length} characters, and a pin holds {MAX_CHARS}\n\
                 put it in a file, and pin a sentence that names the file"
            )),
            _ => Ok(pin),
        }
    }
}

/// The rule with its scope, for a person or a model to read.
impl fmt::Display for ProjectPin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.path.iter().try_for_each(|path| write!(f, " {SCOPE}{path}{SCOPE_END}"))
    }
}

/// In the note's order, each once.
pub fn read(note: &str) -> Vec<ProjectPin> {
    let mut seen = std::collections::BTreeSet::new();
    items(note).into_iter().map(|(rule, _)| rule).filter(|rule| seen.insert(rule.clone())).collect()
}

/// The path of every rule that has one, and of anything else in the note that is written like that.
/// It parses no Markdown, so a hook can ask on every tool call whether a rule may be due.
pub fn scopes_in(note: &str) -> Vec<String> {
    let note = derot_text::text::plain(note);
    let note = if note.contains("touching") { joined(&note) } else { String::new() };
    note.split(SCOPE).skip(1).filter_map(|rest| Some(joined(rest.split_once('`')?.0))).collect()
}

/// The note with the rule in it; unchanged if it was there. A missing file is an empty `note`.
pub fn add(note: &str, rule: &ProjectPin) -> Result<String, UnsafeEdit> {
    let mut wanted = read(note);
    if wanted.contains(rule) {
        return Ok(note.to_owned());
    }
    wanted.push(rule.clone());
    wanted.sort();
    let eol = line_end(note);
    let (at, lead) = place(note, eol);
    let item = written(rule);
    // Blank lines and the escape are used only where the item would merge with its neighbours.
    for (before, after) in [("", ""), (eol, ""), (eol, eol)] {
        for escape in ["", "\\"] {
            let new = with_lines(note, at, &format!("{before}{lead}{escape}{item}{after}"));
            let mut found = read(&new);
            found.sort();
            if found == wanted {
                return Ok(new);
            }
        }
    }
    Err(UnsafeEdit)
}

/// The note without the rule's lines.
pub fn remove(note: &str, rule: &ProjectPin) -> Result<String, UnsafeEdit> {
    let mut wanted = read(note);
    wanted.retain(|other| other != rule);
    // Without a blank line in its place, the item's neighbours may run together.
    let without = |filler: &str| {
        let mut new = note.to_owned();
        for (_, span) in items(note).into_iter().rev().filter(|(found, _)| found == rule) {
            let mut lines = line_start(&new, span.start)..next_line(&new, span.end);
            if lines.end == new.len() && is_open_ended(&new) {
                let before = &new[..lines.start];
                lines.start = before.strip_suffix(line_end(before)).unwrap_or(before).len();
            }
            new.replace_range(lines, filler);
        }
        new
    };
    ["", line_end(note)].into_iter().map(without).find(|new| read(new) == wanted).ok_or(UnsafeEdit)
}

/// The note with the lines of the `unwanted` rules left blank, so that line numbers hold. `None` if
/// it has no such rule.
pub fn without(note: &str, unwanted: impl Fn(&ProjectPin) -> bool) -> Option<String> {
    let (mut new, mut done) = (String::new(), 0);
    for (_, span) in items(note).into_iter().filter(|(rule, _)| unwanted(rule)) {
        new += &note[done..span.start];
        new.extend(note[span.clone()].matches('\n'));
        done = span.end;
    }
    (done > 0).then(|| new + &note[done..])
}

/// The line of a rules heading that a code fence or a comment hides by never being closed.
pub fn hidden_heading(note: &str) -> Option<usize> {
    let unclosed =
        derot_text::markdown::code_blocks(note).into_iter().find(|block| !block.is_closed);
    let fence = unclosed.map(|block| block.span.start);
    let comment = note.rfind("<!--").filter(|at| !note[*at..].contains("-->"));
    let seen: Vec<usize> = rule_sections(note).iter().map(|section| section.span.start).collect();
    let from = next_line(note, fence.into_iter().chain(comment).min()?);
    let hidden = rule_sections(&note[from..]).into_iter().map(|section| from + section.span.start);
    let at = hidden.into_iter().find(|at| !seen.contains(at))?;
    Some(note[..at].matches('\n').count() + 1)
}

/// Whether the items under this heading are pins. "# Rules engine" is only a note's title.
pub fn is_rule_section(section: &Section<'_>) -> bool {
    section.topic == Some(Topic::Rules) && (section.level > 1 || is_plain_rules_heading(section))
}

/// Text that stands for an empty list.
pub fn is_placeholder(text: &str) -> bool {
    let words = Words::new(&text.replace('_', " "));
    let words = words.list();
    let filler = "yet so far known recorded defined pinned found currently for now here at present";
    let rest = match words.as_slice() {
        ["n", "a", rest @ ..] | ["no", "rules" | "constraints", rest @ ..] => rest,
        [first, rest @ ..] if among(first, "none nothing tbd todo empty") => rest,
        [] => return text.chars().all(|c| "-–—….*_ ".contains(c)),
        _ => return false,
    };
    rest.iter().all(|word| among(word, filler))
}

fn items(note: &str) -> Vec<(ProjectPin, Range<usize>)> {
    let note = &*crate::without_conflict_markers(note);
    let blocks = rule_sections(note).into_iter().flat_map(|section| section.items);
    let mut items = Vec::new();
    for block in blocks {
        let is_table = block.starts_with('|') && block.lines().count() > 1;
        if is_table {
            let rows = block.lines().skip(2).map(|row| (row.trim_matches(['|', ' ']), row));
            items.extend(rows.map(|(cells, row)| (parsed(cells), span(note, row))));
        } else {
            let item = |item: &str| (parsed(&item[marker(item).len()..]), span(note, item));
            items.extend(bulleted(block).into_iter().map(item));
        }
    }
    items.retain(|(rule, _)| !is_placeholder(&rule.text));
    items
}

fn rule_sections(note: &str) -> Vec<Section<'_>> {
    let mut sections = crate::sections(note);
    sections.retain(is_rule_section);
    sections
}

/// A heading such as "Constraints" or "Hard rules (keep)", and not "Rules engine".
fn is_plain_rules_heading(section: &Section<'_>) -> bool {
    let title = Words::new(section.title.split(['(', ':', '—']).next().unwrap_or_default());
    title.has("constraints") || title.list().last() == Some(&"rules")
}

/// Where a new item's line goes, and what leads it: its bullet, and a heading if there is none.
fn place(note: &str, eol: &str) -> (usize, String) {
    let sections = rule_sections(note);
    let plain = sections.iter().filter(|section| is_plain_rules_heading(section));
    let Some(section) = plain.min_by_key(|section| section.title.split_whitespace().count()) else {
        let title = match note {
            "" => format!("# State{eol}{eol}"),
            text if text.ends_with(&eol.repeat(2)) => String::new(),
            _ => eol.to_owned(),
        };
        return (note.len(), format!("{title}## Constraints{eol}{eol}- "));
    };
    match section.items.iter().rfind(|item| !marker(item).is_empty()) {
        Some(last) => after_item(note, last),
        None => (section.after_items(note), "- ".to_owned()),
    }
}

fn parsed(item: &str) -> ProjectPin {
    let item = joined(item);
    let escaped = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_punctuation());
    let item = item.strip_prefix('\\').filter(escaped).unwrap_or(&item);
    match scope_in(item) {
        Some((text, scope)) => match text.strip_suffix('\\') {
            Some(text) => ProjectPin::new(&format!("{text}{SCOPE}{scope}{SCOPE_END}"), None),
            None => ProjectPin::new(text, Some(scope)),
        },
        None => ProjectPin::new(item, None),
    }
}

/// A rule whose own words end like a scope gets a backslash before them.
fn written(rule: &ProjectPin) -> String {
    match scope_in(&rule.text).filter(|_| rule.path.is_none()) {
        Some((text, scope)) => format!("{text}\\{SCOPE}{scope}{SCOPE_END}"),
        None => rule.to_string(),
    }
}

fn scope_in(item: &str) -> Option<(&str, &str)> {
    let (text, scope) = item.strip_suffix(SCOPE_END)?.rsplit_once(SCOPE)?;
    (!text.is_empty() && !scope.trim().is_empty() && !scope.contains('`')).then_some((text, scope))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rule(text: &str) -> ProjectPin {
        ProjectPin::new(text, None)
    }

    #[test]
    fn reads_whatever_people_write() {
        let note = "# Rules engine\nA parser.\n\n## Constraints\n_None yet._\n\n1. No new\n   crates\n\
            2) Keep it small (when touching `src/**`)\n\nNone of the tests may be skipped.\n\n\
            ### Database\n| Rule | Why |\n|---|---|\n| No drops | data |\n\n## Next\n- ship\n";
        let expected = [
            rule("No new crates"),
            ProjectPin::new("Keep it small", Some("src/**")),
            rule("None of the tests may be skipped."),
            rule("No drops | data"),
        ];
        assert_eq!(read(note), expected);
    }

    #[test]
    fn an_item_follows_the_list_that_is_there() {
        let cases = [
            ("", "# State\n\n## Constraints\n\n- new\n"),
            ("# Shop\ntext", "# Shop\ntext\n\n## Constraints\n\n- new"),
            ("## Rules\n* a\n\nEnd.\n", "## Rules\n* a\n* new\n\nEnd.\n"),
            ("## Rules\r\n 9) a", "## Rules\r\n 9) a\r\n 10) new"),
            ("## Rules\n- a\n  - b\n## Next\n", "## Rules\n- a\n  - b\n- new\n## Next\n"),
            ("Rules\n-----\n\n## Next\n", "Rules\n-----\n- new\n\n## Next\n"),
        ];
        for (old, new) in cases {
            assert_eq!(add(old, &rule("new")).as_deref(), Ok(new));
        }
    }

    #[test]
    fn pasted_bullets_part_rules_too() {
        let note = "## Rules\n• a\n-\u{a0}b\n";
        assert_eq!(read(note), [rule("a"), rule("b")]);
        assert_eq!(remove(note, &rule("a")).as_deref(), Ok("## Rules\n-\u{a0}b\n"));
        assert_eq!(add(note, &rule("c")), Ok(format!("{note}• c\n")));
    }

    #[test]
    fn both_sides_of_a_merge_conflict_read_as_written() {
        let note =
            "## Rules\n- a\n<<<<<<< HEAD\n\nb\n=======\n- c\n>>>>>>> 1a2b3c4 (Reword)\n- d\n";
        assert_eq!(read(note), ["a", "b", "c", "d"].map(rule));
    }

    #[test]
    fn rules_are_blanked_in_place() {
        let note = "## Rules\n- a\n- b\n  more\n- c\n";
        let shorter = without(note, |rule| rule.text.starts_with('b')).unwrap();
        assert_eq!((read(&shorter), shorter.lines().count()), (vec![rule("a"), rule("c")], 5));
        assert_eq!(without(note, |_| false), None);
    }

    #[test]
    fn a_heading_that_is_hidden_by_accident_is_found() {
        assert_eq!(hidden_heading("# Shop\n```sh\nmake\n\n## Rules\n- a\n"), Some(5));
        assert_eq!(hidden_heading("<!-- old\n## Constraints\n- a\n"), Some(2));
        assert_eq!(hidden_heading("```\n## Rules\n- an example\n```\n"), None);
        assert_eq!(hidden_heading("Type ``` for a fence.\n\n## Rules\n- a\n"), None);
    }

    #[test]
    fn an_open_fence_is_refused() {
        assert_eq!(add("# Shop\n```\ncode\n", &rule("new")), Err(UnsafeEdit));
    }

    #[test]
    fn finds_a_scope_that_is_wrapped_over_lines() {
        let note =
            "## Rules\r\n- Keep it thin (when\r\n  touching\r\n  `api/**`)\r\n- Use pnpm\r\n";
        assert_eq!(read(note)[0].path.as_deref(), Some("api/**"));
        assert_eq!(scopes_in(note), ["api/**"]);
    }

    proptest! {
        #[test]
        fn any_text_reads_back_and_leaves_no_trace(
            parts in prop::collection::vec(prop::sample::select(vec![
                "# ", "- ", "---", "1. ", "```", "`", "<!--", "-->", "\\", "> ", "|", "[a]: b", "\n",
                "  ", "é", "word", "*", "===", "<pre>", "(when touching `x`)", "## Rules",
            ]), 1..6),
            path in prop::option::of(Just("db/**")),
            note in prop::sample::select(vec![
                "## Constraints\n- a\n\n## Next\n- b\n",
                "# S\r\n\r\n## RULES\r\n\r\n1. a\r\n2. c",
                "## Constraints\nNone\n## Next\n",
                "## Constraints",
            ]),
        ) {
            let rule = ProjectPin::new(&parts.concat(), path);
            prop_assume!(!is_placeholder(&rule.text));
            let added = add(note, &rule).unwrap();
            prop_assert_eq!(read(&added).pop(), Some(rule.clone()));
            prop_assert!(rule.path.iter().all(|path| scopes_in(&added).contains(path)));
            prop_assert_eq!(&add(&added, &rule).unwrap(), &added);
            prop_assert_eq!(remove(&added, &rule).unwrap(), note);
        }
    }
}
