//! Merges a new draft into an existing note, keeping every line that derot did not write.

use derot_notes::Topic;
use derot_session::stamp;
use derot_text::label::{KEY_CHARS, Label, Labels, Role, key};
use derot_text::page::{self, Item};
use derot_text::{text, words};

use super::{Draft, MAX_CHARS, NewerFormat, Stamp};

/// However much others have written, derot's part may take this much.
const MIN_CHARS: usize = 2_500;
/// A page that came out too long is laid out again, at least this much smaller.
const MIN_STEP: usize = 50;
const EARLIER_NOTES: &str = "## Earlier notes, which may be out of date";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refreshed {
    pub text: String,
    /// How many lines by others it holds.
    pub kept: usize,
    /// How many items did not fit.
    pub left_out: usize,
}

/// A heading and the lines under it.
#[derive(Default)]
struct Block<'a> {
    topic: Option<Topic>,
    heading: String,
    /// Lines that derot did not write, with their line ends. Each comes with the key of the nearest
    /// derot line above it, so that it can stay under that line.
    theirs: Vec<(Option<String>, &'a str)>,
    ours: Vec<String>,
}

/// The note for `draft`, made from `old` if there is one. `head` is the project's commit.
pub fn refresh(draft: &Draft, old: &str, head: Option<&str>) -> Result<Refreshed, NewerFormat> {
    let before = Stamp { labels: stamp::labels_of(old), ..Stamp::find(old)?.unwrap_or_default() };
    // The size of the stamp's roles depends on which lines fit, so it is only known afterwards.
    let mut size = MAX_CHARS;
    loop {
        let page = merge(draft, old, &before, head, size);
        match page.text.chars().count().saturating_sub(MAX_CHARS) {
            excess if excess > 0 && size > MIN_CHARS => {
                size = size.saturating_sub(excess.max(MIN_STEP))
            }
            _ => return Ok(page),
        }
    }
}

/// `before` is the stamp of `old`, and `size` the number of characters to aim for.
fn merge(draft: &Draft, old: &str, before: &Stamp, head: Option<&str>, size: usize) -> Refreshed {
    let same_session = draft.made(before);
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };

    let mut blocks = blocks(old, before);
    let items = || draft.sections.iter().flat_map(|(_, items)| items);
    let mut labels: Vec<Label> = items().filter_map(|item| item.label.clone()).collect();
    if !before.lines.is_empty() {
        set_aside(&mut blocks, &before.labels, same_session.then_some(&labels), newline);
    }
    for (index, topic) in Topic::HANDOFF.into_iter().enumerate() {
        if blocks.iter().all(|block| block.topic != Some(topic)) {
            // A section that was empty last time goes back to its place among derot's own.
            let is_later = |block: &Block<'_>| {
                block.is_ours() && Topic::HANDOFF[index..].iter().any(|it| block.topic == Some(*it))
                    || block.heading.trim() == EARLIER_NOTES
            };
            let place = blocks.iter().position(is_later).unwrap_or(blocks.len());
            let heading = format!("## {}{newline}", topic.heading());
            blocks.insert(place, Block { topic: Some(topic), heading, ..Block::default() });
        }
    }

    let present: Vec<String> = old.lines().map(key).collect();
    let gone = before.lines.iter().chain(&before.removed).filter(|k| !present.contains(k));
    let mut removed: Vec<String> = gone.filter(|_| same_session).cloned().collect();
    let theirs = || blocks.iter().flat_map(|block| &block.theirs).map(|(_, line)| *line);
    let said: Vec<String> = theirs().map(key).collect();
    let wanted = |text: &str| !removed.contains(&key(text)) && !said.contains(&key(text));
    let groups: Vec<Vec<Item>> = (draft.sections.iter())
        .map(|(_, items)| items.iter().filter(|item| wanted(&item.text)).cloned().collect())
        .collect();
    let titled =
        old.lines().any(|line| line.starts_with("# ") && !before.lines.contains(&key(line)));
    let top = [(!titled).then_some(&draft.title), Some(&draft.intro)];
    let top: Vec<String> = top.into_iter().flatten().filter(|l| wanted(l)).cloned().collect();
    let kept = theirs().filter(|line| !line.trim().is_empty()).count();
    let their_chars: usize = theirs().map(|line| line.chars().count()).sum();
    let all = || items().map(|item| &item.text);
    removed.retain(|gone| all().chain([&draft.intro, &draft.title]).any(|line| key(line) == *gone));

    let mut stamp = Stamp {
        agent: draft.agent.clone(),
        session: draft.session.clone(),
        head: head.map(str::to_owned),
        removed,
        ..Stamp::default()
    };
    let per_line = KEY_CHARS + 2 + newline.len();
    let frame = stamp.for_handoff().len()
        + " lines=".len()
        + top.iter().map(|line| line.chars().count() + per_line + 2).sum::<usize>()
        + blocks.iter().map(|b| b.heading.chars().count() + 2 * newline.len()).sum::<usize>()
        + 8;
    let room = size.saturating_sub(their_chars).max(MIN_CHARS).saturating_sub(frame);
    let more =
        |n: usize| format!("{n} more: `derot handoff {} --json`", text::short_id(&draft.session));
    let slices: Vec<&[Item]> = groups.iter().map(Vec::as_slice).collect();
    let fitted = page::fit(&slices, room, per_line, more(99_999).len() + per_line);

    for ((topic, _), fitted) in draft.sections.iter().zip(&fitted) {
        let Some(block) = blocks.iter_mut().find(|block| block.topic == Some(*topic)) else {
            continue;
        };
        let note = (fitted.left_out > 0).then(|| more(fitted.left_out));
        labels.extend(note.iter().map(|note| Label::new(Role::Overflow, note, "")));
        let lines = fitted.kept.iter().copied().chain(note.as_deref());
        block.ours = lines.map(|line| format!("- {line}")).collect();
    }
    let is_empty = |block: &Block<'_>| {
        block.ours.is_empty() && block.theirs.iter().all(|(_, line)| line.trim().is_empty())
    };
    // An empty section stays only as the parent of someone's subsections.
    let mut parents = blocks
        .iter()
        .skip(1)
        .map(|next| next.heading.starts_with("###"))
        .collect::<Vec<_>>()
        .into_iter();
    blocks.retain(|block| parents.next() == Some(true) || !(block.is_ours() && is_empty(block)));
    // Under the note's own title where it has one.
    let first = blocks.iter().position(|b| titled && b.heading.starts_with("# ")).unwrap_or(0);
    blocks[first].ours.splice(..0, top.into_iter().flat_map(|line| [line, String::new()]));

    let mut text = String::new();
    for block in &blocks {
        block.write(&mut text, newline);
        stamp.lines.extend(block.ours.iter().filter(|line| !line.is_empty()).map(|line| key(line)));
    }
    // A line that someone edited keeps its old label. Of two labels with one lead, the later wins.
    stamp.labels = Labels([before.labels.0.clone(), labels].concat()).used_by(text.lines());
    text.extend([stamp.for_handoff().as_str(), newline]);
    Refreshed { text, kept, left_out: fitted.iter().map(|fitted| fitted.left_out).sum() }
}

fn blocks<'a>(old: &'a str, stamp: &Stamp) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block<'a>> = Vec::new();
    for section in derot_notes::sections(old) {
        let heading = &old[section.span.start..section.body];
        // derot's own title is written anew each time, so it does not start a block.
        if blocks.is_empty() || !stamp.lines.contains(&key(heading)) {
            let topic = section.topic.filter(|t| blocks.iter().all(|b| b.topic != Some(*t)));
            blocks.push(Block { topic, heading: heading.to_owned(), ..Block::default() });
        }
        let Some(block) = blocks.last_mut() else { continue };
        let mut above = None;
        let mut lines = Vec::new();
        for line in old[section.body..section.span.end].split_inclusive('\n') {
            if !line.trim().is_empty() && stamp.lines.contains(&key(line)) {
                above = Some(key(line));
            } else if Stamp::fields(line).is_none() {
                lines.push((above.clone(), line));
            }
        }
        let written = |(_, line): &(_, &str)| !line.trim().is_empty();
        if let (Some(first), Some(last)) =
            (lines.iter().position(written), lines.iter().rposition(written))
        {
            // A blank line keeps a paragraph from joining the list item above it.
            let first = first - usize::from(first > 0 && lines[first - 1].0.is_some());
            block.theirs.extend(lines.drain(first..=last));
        }
    }
    blocks
}

/// Moves others' lines that are out of date to a section that says so: those about another session's
/// goal and state, and edited copies of an error that derot no longer states. `current` holds the
/// draft's labels, and is `None` if the old note is of another session.
fn set_aside(blocks: &mut Vec<Block<'_>>, old: &Labels, current: Option<&[Label]>, newline: &str) {
    let is_past_error = |line: &str| {
        let error = old.split(line).0.filter(|label| label.role == Role::Error);
        error.is_some_and(|label| !current.unwrap_or_default().contains(label))
    };
    let mut lines = Vec::new();
    for block in blocks.iter_mut().filter(|block| block.topic.is_some()) {
        let dated =
            current.is_none() && matches!(block.topic, Some(Topic::Goal | Topic::InProgress));
        lines.extend(block.theirs.extract_if(.., |(_, line)| dated || is_past_error(line)));
    }
    match blocks.iter_mut().find(|block| block.heading.trim() == EARLIER_NOTES) {
        _ if lines.is_empty() => {}
        Some(block) => block.theirs.extend(lines),
        None => {
            let heading = format!("{EARLIER_NOTES}{newline}");
            blocks.push(Block { heading, theirs: lines, ..Block::default() });
        }
    }
}

impl Block<'_> {
    /// Whether its heading is one that derot writes.
    fn is_ours(&self) -> bool {
        let title = self.heading.trim().strip_prefix("## ");
        Topic::HANDOFF
            .iter()
            .any(|topic| self.topic == Some(*topic) && title == Some(topic.heading()))
    }

    fn write(&self, text: &mut String, newline: &str) {
        let mut put = |line: &str| {
            text.push_str(line);
            if !line.ends_with('\n') {
                text.push_str(newline);
            }
        };
        if !self.heading.is_empty() {
            put(&self.heading);
            put("");
        }
        let ours: Vec<String> = self.ours.iter().map(|line| key(line)).collect();
        let under = |anchor: Option<&String>| {
            let lines = self.theirs.iter().filter(move |(above, _)| above.as_ref() == anchor);
            lines.map(|(_, line)| *line).collect::<Vec<_>>()
        };
        under(None).into_iter().for_each(&mut put);
        // Their paragraph, table or fence must end before derot's list starts.
        let open = under(None).last().is_some_and(|line| words::unbulleted(line) == line.trim());
        if open && !self.ours.is_empty() {
            put("");
        }
        for (at, (line, key)) in self.ours.iter().zip(&ours).enumerate() {
            put(line);
            if !ours[..at].contains(key) {
                under(Some(key)).into_iter().for_each(&mut put);
            }
        }
        let orphans = self
            .theirs
            .iter()
            .filter(|(above, _)| above.as_ref().is_some_and(|k| !ours.contains(k)));
        orphans.for_each(|(_, line)| put(line));
        let blank = format!("{newline}{newline}");
        if !text.is_empty() && !text.ends_with(&blank) {
            text.push_str(newline);
        }
    }
}
