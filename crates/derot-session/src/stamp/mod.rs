//! The comment that ends a handoff, and the first line of a brief. It says which session the text
//! came from, which lines derot wrote and what each is, so that nothing has to parse their English.
//!
//! A stamp holds hashes and lengths, never a quotation. The words always come from the visible text.

mod legacy;

use derot_text::label::{KEY_CHARS, Label, Labels, key};
use derot_text::{marks, text};

const IN_HANDOFF: &str = "<!-- derot-handoff ";
const IN_BRIEF: &str = "<!-- derot-brief ";
const VERSION: u32 = 1;
/// Far more than a page has. Every line is tried against every label, so a huge stamp would be slow.
const MAX_LABELS: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stamp {
    pub agent: String,
    pub session: String,
    /// The commit that the project was at.
    pub head: Option<String>,
    /// Keys of the lines that derot wrote.
    pub lines: Vec<String>,
    /// Keys of the lines that someone then removed, and that must not come back.
    pub removed: Vec<String>,
    pub labels: Labels,
}

/// The note was stamped by a later derot, in a format that this one does not know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NewerFormat(pub u32);

/// The labels of a note's lines, whichever release of derot wrote it.
pub fn labels_of(note: &str) -> Labels {
    let stamp = Stamp::find(note).ok().flatten().filter(|stamp| !stamp.labels.0.is_empty());
    stamp.map_or_else(|| legacy::labels(note), |stamp| stamp.labels)
}

impl Stamp {
    /// The stamp of a handoff.
    pub fn find(note: &str) -> Result<Option<Self>, NewerFormat> {
        let fields = note.lines().rev().find_map(Self::fields);
        fields.map_or(Ok(None), Self::parse)
    }

    /// The stamp of the brief that starts at the top of `text`. Only the brief's first line is read,
    /// since the rest quotes notes and files, which could hold a forged stamp.
    pub fn of_brief(text: &str) -> Option<Self> {
        let first = text.trim_start().lines().take(4).find(|line| marks::is_brief(line))?;
        match first.rsplit_once(IN_BRIEF) {
            Some((_, rest)) => Self::parse(rest.split_once("-->")?.0).ok()?,
            None => legacy::brief_stamp(first, text),
        }
    }

    pub fn is_of(&self, agent: &str, session: &str) -> bool {
        self.agent == agent && self.session == field(session)
    }

    pub fn wrote(&self, line: &str) -> bool {
        self.lines.contains(&key(line))
    }

    /// What stands inside the comment, if this line is a handoff's stamp.
    pub fn fields(line: &str) -> Option<&str> {
        line.trim().strip_prefix(IN_HANDOFF)?.strip_suffix("-->")
    }

    pub fn for_handoff(&self) -> String {
        self.comment(IN_HANDOFF)
    }

    pub fn for_brief(&self) -> String {
        self.comment(IN_BRIEF)
    }

    fn comment(&self, open: &str) -> String {
        let labels: Vec<String> = self.labels.0.iter().map(Label::to_string).collect();
        let fields = [
            ("agent", field(&self.agent)),
            ("session", field(&self.session)),
            ("head", self.head.clone().unwrap_or_default()),
            ("lines", self.lines.concat()),
            ("removed", self.removed.concat()),
            ("roles", labels.join(",")),
        ];
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let fields: String = fields.map(|(name, value)| format!(" {name}={value}")).collect();
        format!("{open}{VERSION}{fields} -->")
    }

    fn parse(fields: &str) -> Result<Option<Self>, NewerFormat> {
        let mut fields = fields.split_whitespace();
        match fields.next().and_then(|version| version.parse().ok()) {
            Some(version) if version > VERSION => return Err(NewerFormat(version)),
            Some(_) => {}
            None => return Ok(None),
        }
        let keys = |joined: &str| {
            let chunks = joined.as_bytes().chunks(KEY_CHARS);
            chunks.map(|key| text::decode(key).into_owned()).collect()
        };
        let mut stamp = Self::default();
        for (name, value) in fields.filter_map(|field| field.split_once('=')) {
            match name {
                "agent" => stamp.agent = value.to_owned(),
                "session" => stamp.session = value.to_owned(),
                // Only hex digits, because it will be an argument to git.
                "head" if value.bytes().all(|b| b.is_ascii_hexdigit()) => {
                    stamp.head = Some(value.to_owned());
                }
                "lines" => stamp.lines = keys(value),
                "removed" => stamp.removed = keys(value),
                "roles" => {
                    stamp.labels.0 =
                        value.split(',').take(MAX_LABELS).filter_map(Label::parse).collect()
                }
                _ => {}
            }
        }
        Ok(Some(stamp))
    }
}

/// Drops whatever could end a field or the comment.
fn field(value: &str) -> String {
    value.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).take(80).collect()
}
