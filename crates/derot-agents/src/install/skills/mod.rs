//! Markdown files that derot owns entirely: the skills, and the rule for agents without hooks. The
//! last line holds a hash of the rest, so derot can tell when the user has edited a file, and then
//! leaves it alone.

use derot_text::hash;

use super::{Broken, Edit, Format, Survey, Undo, Want, command};

/// Before the format's version and the hash.
const MARK: &str = "<!-- derot-text ";
const VERSION: u32 = 1;
const ELSEWHERE: &str = "If `derot` is not found, run it as: ";

/// By their folders' names. Codex shows a model only these.
pub static SKILLS: [(&str, Text); 3] = [
    ("derot-handoff", Text { front: "", body: include_str!("handoff.md") }),
    ("derot-plan", Text { front: "", body: include_str!("plan.md") }),
    ("derot-review", Text { front: "", body: include_str!("review.md") }),
];

pub struct Text {
    pub front: &'static str,
    pub body: &'static str,
}

impl Format for Text {
    fn survey(&self, text: Option<&str>, _: &str) -> Result<Survey, Broken> {
        let Some(text) = text else { return Ok(Survey::default()) };
        let Some(content) = unchanged(text) else {
            return Err(Broken { line: 1, cause: "it is not as derot wrote it".to_owned() });
        };
        let named = content.lines().find_map(|it| command::unquote(it.strip_prefix(ELSEWHERE)?));
        let program = named.unwrap_or_else(|| command::ON_PATH.to_owned());
        Ok(Survey { programs: vec![program], ..Survey::default() })
    }

    fn edit(&self, text: Option<&str>, want: &Want<'_>, _: &mut Undo) -> Result<Edit, Broken> {
        self.survey(text, want.this)?;
        let new = want.hooks.map(|program| self.written(program)).unwrap_or_default();
        // A checkout may have changed its line ends.
        let same = text.filter(|text| text.lines().eq(new.lines()));
        Ok(Edit { text: same.map_or(new, str::to_owned), bare: want.hooks.is_none() })
    }

    fn is_foreign(&self, text: &str) -> bool {
        unchanged(text).is_none()
    }
}

impl Text {
    fn written(&self, program: &str) -> String {
        let mut text = format!("{}{}\n", self.front, self.body);
        if program != command::ON_PATH {
            text += &format!("{ELSEWHERE}{}\n\n", command::quote(program));
        }
        format!("{text}{}\n", seal(&text))
    }
}

fn seal(content: &str) -> String {
    format!("{MARK}{VERSION} {} -->", hash::id(hash::of(content)))
}

/// The text without its last line, if that line holds the right hash.
fn unchanged(text: &str) -> Option<String> {
    let text = text.replace("\r\n", "\n");
    let (content, last) = text.split_at(text.rfind(MARK)?);
    (last.trim_end() == seal(content)).then(|| content.to_owned())
}
