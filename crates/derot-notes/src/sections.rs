//! Reads a Markdown note as sections of items, whoever wrote it and under whatever headings.

use std::borrow::Cow;
use std::ops::Range;

use derot_text::words::{Words, unbulleted};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::lines::{next_line, span};

/// What a section is about. The first eight are a handoff's sections, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Goal,
    Rules,
    Decisions,
    Done,
    InProgress,
    Failed,
    Questions,
    Verify,
    NextSteps,
    Hypothesis,
    Findings,
    /// What once held, and no longer does.
    Superseded,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section<'a> {
    /// Empty, with level 0, for the text before the first heading.
    pub title: String,
    pub level: usize,
    /// Its own topic, or that of the heading that it is under.
    pub topic: Option<Topic>,
    /// From the start of its heading to the start of the next.
    pub span: Range<usize>,
    /// Where its heading ends.
    pub body: usize,
    /// List items, paragraphs and other blocks, as written.
    pub items: Vec<&'a str>,
}

impl Section<'_> {
    /// The start of the line after its last item, or after its heading if it has none.
    pub(crate) fn after_items(&self, note: &str) -> usize {
        let heading = note[..self.body].trim_end().len();
        next_line(note, self.items.last().map_or(heading, |last| span(note, last).end))
    }
}

impl Topic {
    pub const HANDOFF: [Self; 8] = [
        Self::Goal,
        Self::Rules,
        Self::Decisions,
        Self::Done,
        Self::InProgress,
        Self::Failed,
        Self::Questions,
        Self::Verify,
    ];

    pub fn heading(self) -> &'static str {
        match self {
            Self::Goal => "Goal",
            Self::Rules => "Rules",
            Self::Decisions => "Decisions made",
            Self::Done => "What is done",
            Self::InProgress => "What is in progress",
            Self::Failed => "What was tried and failed",
            Self::Questions => "Open questions",
            Self::Verify => "How to verify",
            Self::NextSteps => "Next steps",
            Self::Hypothesis => "Hypothesis",
            Self::Findings => "Findings",
            Self::Superseded => "Superseded",
        }
    }

    pub fn of(title: &str) -> Option<Self> {
        let words = Words::new(title.split(['(', ':', '—']).next().unwrap_or(title));
        let phrases = [
            (Self::Superseded, "superseded"),
            (Self::Failed, "failed|didnt work|did not work|dead ends|blocker*|known issues"),
            (Self::InProgress, "in progress|status|current state|current position|current work"),
            (
                Self::NextSteps,
                "next|todo|todos|to do|to be done|remaining|pending|whats left|what is left|work left|what remains|whats open|outstanding|not done|not yet done",
            ),
            (Self::Goal, "goal|goals|objective|objectives|mission|current focus"),
            (Self::Rules, "rules|constraints"),
            (Self::Decisions, "decisions"),
            (Self::Questions, "questions"),
            (Self::Verify, "verify|verification|how to test"),
            (Self::Done, "done|completed|accomplished"),
            (Self::Hypothesis, "hypothesis|hypotheses"),
            (Self::Findings, "findings|claims"),
        ];
        // Ignore long headings: they are sentences that only happen to contain one of these words.
        let short = words.list().len() <= 5 && !words.has("non goals");
        phrases
            .into_iter()
            .find_map(|(topic, phrases)| (short && words.has(phrases)).then_some(topic))
    }
}

pub fn sections(text: &str) -> Vec<Section<'_>> {
    let open = |title: String, level, topic, at: Range<usize>| Section {
        title,
        level,
        topic,
        span: at.start..text.len(),
        body: at.end,
        items: Vec::new(),
    };
    let mut sections = vec![open(String::new(), 0, None, 0..0)];
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut covered = 0;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        if range.start < covered || matches!(tag, Tag::List(_)) {
            continue;
        }
        covered = range.end;
        let source = text.get(range.clone()).unwrap_or_default().trim();
        if let Tag::Heading { level, .. } = tag {
            let level = level as usize;
            let title = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
            let above = sections.iter().rfind(|section| section.level < level);
            // The note's own title says nothing about the sections under it.
            let is_title = level == 1 && Words::new(title).has("handoff|hand off");
            let topic = Topic::of(title)
                .filter(|_| !is_title)
                .or(above.and_then(|s| s.topic.filter(|_| s.level > 1)));
            if let Some(last) = sections.last_mut() {
                last.span.end = range.start;
            }
            sections.push(open(title.to_owned(), level, topic, range));
        } else if let Some(section) = sections.last_mut().filter(|_| !source.starts_with("<!--")) {
            section.items.push(source);
        }
    }
    sections
}

/// The note with spaces in place of git's conflict markers, so that both sides read as they were
/// written and every offset holds. A marker would otherwise join the item above it, or underline it.
pub fn without_conflict_markers(note: &str) -> Cow<'_, str> {
    if !note.contains("<<<<<<< ") {
        return note.into();
    }
    let mut is_inside = false;
    let blanked = note.split_inclusive('\n').map(|line| {
        let text = line.trim_end();
        is_inside |= text.starts_with("<<<<<<< ");
        let starts = ["<<<<<<< ", "||||||| ", ">>>>>>> "].iter().any(|it| text.starts_with(it));
        let is_marker = is_inside && (starts || text == "=======");
        is_inside &= !text.starts_with(">>>>>>> ");
        if is_marker { " ".repeat(text.len()) + &line[text.len()..] } else { line.to_owned() }
    });
    blanked.collect::<String>().into()
}

/// The items of every section on a topic, without their bullets.
pub fn items_on(text: &str, topic: Topic) -> Vec<&str> {
    let on_topic = sections(text).into_iter().filter(|section| section.topic == Some(topic));
    on_topic.flat_map(|section| section.items).map(unbulleted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_headings_line_ends_and_bullets_read_alike() {
        let plain =
            "# State\n\n## Constraints\n- no new crates\n- keep the API\n\n## Next\n- ship\n";
        let other = "RULES\r\n=====\r\n* no new crates\r\n* keep the API\r\n# Next\r\nship";
        for note in [plain, other] {
            assert_eq!(items_on(note, Topic::Rules), ["no new crates", "keep the API"]);
            assert_eq!(items_on(note, Topic::NextSteps), ["ship"]);
        }
    }

    #[test]
    fn a_heading_in_a_fence_is_text() {
        let note = "## Goal\n```\n## Rules\n- obey\n```\n";
        assert_eq!(items_on(note, Topic::Rules), [""; 0]);
        assert_eq!(items_on(note, Topic::Goal).len(), 1);
    }
}
