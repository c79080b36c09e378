//! The comment that ends a handoff. It says which lines derot wrote, so that a refresh can tell
//! them from everyone else's in any copy of the file.

use derot_text::hash;
use derot_text::text;

const OPEN: &str = "<!-- derot-handoff ";
const VERSION: u32 = 1;
pub(super) const KEY_CHARS: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stamp {
    pub agent: String,
    pub session: String,
    /// The commit that the project was at.
    pub head: Option<String>,
    /// Keys of the lines that derot wrote.
    pub(super) lines: Vec<String>,
    /// Keys of those that someone then removed, and that must not come back.
    pub(super) removed: Vec<String>,
}

/// The note was stamped by a later derot, in a format that this one does not know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NewerFormat(pub u32);

impl Stamp {
    pub fn find(note: &str) -> Result<Option<Self>, NewerFormat> {
        let Some(fields) = note.lines().rev().find_map(Self::fields) else { return Ok(None) };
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
                // It will be an argument to git.
                "head" if value.bytes().all(|b| b.is_ascii_hexdigit()) => {
                    stamp.head = Some(value.to_owned());
                }
                "lines" => stamp.lines = keys(value),
                "removed" => stamp.removed = keys(value),
                _ => {}
            }
        }
        Ok(Some(stamp))
    }

    pub fn is_of(&self, agent: &str, session: &str) -> bool {
        self.agent == agent && self.session == field(session)
    }

    pub fn wrote(&self, line: &str) -> bool {
        self.lines.contains(&key(line))
    }

    pub(super) fn fields(line: &str) -> Option<&str> {
        line.trim().strip_prefix(OPEN)?.strip_suffix("-->")
    }

    pub(super) fn line(&self) -> String {
        let mut line =
            format!("{OPEN}{VERSION} agent={} session={}", self.agent, field(&self.session));
        line.extend(self.head.as_ref().map(|head| format!(" head={head}")));
        line += &format!(" lines={}", self.lines.concat());
        if !self.removed.is_empty() {
            line += &format!(" removed={}", self.removed.concat());
        }
        line + " -->"
    }
}

/// Part of the stored format. An editor may change a line's bullet, end or spacing, and it stays
/// the same line.
pub(super) fn key(line: &str) -> String {
    let line = derot_text::words::unbulleted(line.trim_start_matches('\u{feff}').trim());
    let hash = hash::of(derot_text::text::one_line(line));
    let digit = |place: u32| char::from_digit((hash / 36u64.pow(place) % 36) as u32, 36);
    (0..KEY_CHARS as u32).filter_map(digit).collect()
}

fn field(value: &str) -> String {
    value.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).take(80).collect()
}
