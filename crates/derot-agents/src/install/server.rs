//! derot's entry in a JSON file of MCP servers. Whatever the user has added to the entry stays.

use super::jsonc::{self, Document, Node, NodeKind};
use super::nest::{fill, member, object, prune};
use super::{Broken, Edit, Format, Survey, Undo, Want, command};

pub const NAME: &str = "derot";
pub const ARGUMENT: &str = "mcp";

pub enum Json {
    /// `mcpServers.derot = {command, args}`
    Usual,
    /// `mcp.derot = {type: "local", command: [program, argument]}`
    Local,
}

pub fn name_is_taken(line: usize) -> Broken {
    Broken { line, cause: format!("its server `{NAME}` does not run `derot {ARGUMENT}`") }
}

pub fn parse_toml(text: &str) -> Result<toml::Table, Broken> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        Broken { line: before.matches('\n').count() + 1, cause: "it is not valid TOML".to_owned() }
    })
}

impl Format for Json {
    fn survey(&self, text: Option<&str>, this: &str) -> Result<Survey, Broken> {
        let doc = Document::parse(text.unwrap_or_default().to_owned())?;
        let program = self.program(&doc, this)?.and_then(Node::text).map(str::to_owned);
        Ok(Survey { programs: Vec::from_iter(program), ..Survey::default() })
    }

    fn edit(&self, text: Option<&str>, want: &Want<'_>, undo: &mut Undo) -> Result<Edit, Broken> {
        let (doc, key) = (Document::parse(text.unwrap_or_default().to_owned())?, self.key());
        let entry = doc.at(&[key]).zip(doc.at(&[key, NAME]));
        let text = match (self.program(&doc, want.this)?.zip(entry), want.hooks) {
            (Some((old, _)), Some(new)) if old.text() != Some(new) => {
                doc.replace(old.value.clone(), &jsonc::string(new))
            }
            (Some((_, (servers, ours))), None) => prune(doc.remove(servers, ours), &[key], undo)?,
            (None, Some(program)) => self.add(doc, program, undo)?,
            _ => doc.text,
        };
        let doc = Document::parse(text)?;
        // OpenCode adds that key to any file of its own.
        let mut keys = doc.root.iter().flat_map(|root| &root.items).map(|item| &item.key);
        let bare = keys.all(|key| key == "$schema") && !doc.has_comment(&(0..doc.text.len()));
        Ok(Edit { text: doc.text, bare })
    }

    fn is_foreign(&self, text: &str) -> bool {
        !text.contains(NAME)
            || Document::parse(text.to_owned()).is_ok() && self.survey(Some(text), "").is_err()
    }
}

impl Json {
    fn key(&self) -> &'static str {
        match self {
            Self::Usual => "mcpServers",
            Self::Local => "mcp",
        }
    }

    /// The string that names the binary, if derot is listed.
    fn program<'a>(&self, doc: &'a Document, this: &str) -> Result<Option<&'a Node>, Broken> {
        let key = self.key();
        doc.check_kind(doc.at(&[]), NodeKind::Object, "its content")?;
        doc.check_kind(doc.at(&[key]), NodeKind::Object, &format!("`{key}`"))?;
        let Some(entry) = doc.at(&[key, NAME]) else { return Ok(None) };
        let words: Vec<&Node> = match self {
            Self::Usual => entry.get("command").into_iter().chain(entry.items_of("args")).collect(),
            Self::Local => entry.items_of("command").iter().collect(),
        };
        let is_derot = |node: &Node| node.text().is_some_and(|it| command::is_derot(it, this));
        match words[..] {
            [program, ref rest @ ..]
                if is_derot(program) && rest.iter().any(|it| it.text() == Some(ARGUMENT)) =>
            {
                Ok(Some(program))
            }
            _ => Err(name_is_taken(doc.line_of(entry.start))),
        }
    }

    fn add(&self, mut doc: Document, program: &str, undo: &mut Undo) -> Result<String, Broken> {
        if doc.root.is_none() {
            doc = Document::parse(fill(&doc, &[], "", undo))?;
        }
        let [program, argument] = [program, ARGUMENT].map(jsonc::string);
        let fields = match self {
            Self::Usual => [("command", program), ("args", format!("[{argument}]"))],
            Self::Local => {
                [("type", jsonc::string("local")), ("command", format!("[{program}, {argument}]"))]
            }
        };
        let (key, entry) = (self.key(), object(&doc, fields));
        Ok(match doc.at(&[key]) {
            Some(_) => fill(&doc, &[key], &member(&doc, NAME, &entry), undo),
            None => fill(&doc, &[], &member(&doc, key, &object(&doc, [(NAME, entry)])), undo),
        })
    }
}
