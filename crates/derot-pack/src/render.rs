//! A pack as text.
//!
//! Invariant: whatever comes from a file, or names one, stays inside its fence, span or tag.

use std::borrow::Cow;
use std::ops::Range;

use derot_text::{marks, secrets, text};

use crate::{Format, source, tokens};

const TAGS: [&str; 8] =
    ["pack", "file", "diff", "outlines", "files", "folders", "left-out", "about"];

#[derive(Default)]
pub struct Page {
    pub about: String,
    pub left_out: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub kind: BlockKind,
    /// Whole lines.
    pub body: String,
}

pub enum BlockKind {
    Files,
    Folders,
    Outlines,
    Diff,
    Lines {
        path: String,
        /// From 0.
        lines: Range<usize>,
        /// Of the file.
        total: usize,
        /// The signature of the symbol that they start inside.
        inside: Option<String>,
    },
}

impl Page {
    pub fn text(&self, format: Format) -> String {
        let blocks: String = self.blocks.iter().map(|block| block.text(format)).collect();
        let (about, left_out) = (&self.about, &self.left_out);
        let left_out = Some(left_out).filter(|it| !it.is_empty());
        if format == Format::Xml {
            let left_out = left_out.map(|it| format!("<left-out>{}</left-out>\n", escape(it)));
            let (about, left_out) = (escape(about), left_out.unwrap_or_default());
            return format!("<pack>\n<about>{about}</about>\n{left_out}{blocks}</pack>\n");
        }
        let left_out = left_out.map(|it| format!("\n{it}\n")).unwrap_or_default();
        format!("{about}\n{left_out}{blocks}\n{}\n", marks::PACK_END)
    }
}

impl Block {
    fn text(&self, format: Format) -> String {
        if format == Format::Xml { self.xml() } else { self.markdown() }
    }

    fn markdown(&self) -> String {
        let (heading, language) = match &self.kind {
            BlockKind::Files => ("Files".to_owned(), ""),
            BlockKind::Folders => ("Folders".to_owned(), ""),
            BlockKind::Outlines => ("Outlines, with line numbers".to_owned(), ""),
            BlockKind::Diff => ("Changes".to_owned(), "diff"),
            BlockKind::Lines { path, lines, total, inside } => {
                let mut heading = text::code(&name(path));
                if lines.len() < *total {
                    heading += &format!(" lines {}-{} of {total}", lines.start + 1, lines.end);
                }
                heading.extend(inside.iter().map(|it| format!(", in {}", text::code(it))));
                let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
                let is_tidy =
                    extension.len() < 8 && extension.bytes().all(|it| it.is_ascii_alphanumeric());
                (heading, if is_tidy { extension } else { "" })
            }
        };
        let fence = derot_text::markdown::fence_for(&self.body);
        format!("\n## {heading}\n{fence}{language}\n{}{fence}\n", self.body)
    }

    fn xml(&self) -> String {
        let attribute =
            |key: &str, value: &str| format!(" {key}=\"{}\"", escape(value).replace('"', "&quot;"));
        let (tag, attributes) = match &self.kind {
            BlockKind::Files => ("files", String::new()),
            BlockKind::Folders => ("folders", String::new()),
            BlockKind::Outlines => ("outlines", String::new()),
            BlockKind::Diff => ("diff", String::new()),
            BlockKind::Lines { path, lines, total, inside } => {
                let place = format!(" lines=\"{}-{}\" of=\"{total}\"", lines.start + 1, lines.end);
                let inside = inside.as_ref().map(|it| attribute("in", it)).unwrap_or_default();
                ("file", attribute("path", &name(path)) + &place + &inside)
            }
        };
        // Code is left unescaped, since a model reads it best so. Only text that looks like one of
        // our own tags is escaped.
        let is_tag = |rest: &str| {
            let rest = rest.trim_start_matches(['/', ' ']);
            let word = rest.split(|c: char| !c.is_alphanumeric() && c != '-').next();
            TAGS.iter().any(|tag| word.is_some_and(|word| word.eq_ignore_ascii_case(tag)))
        };
        let body = &self.body;
        if body.contains("]]>") || body.split('<').skip(1).any(is_tag) || !body.contains(['<', '&'])
        {
            return format!("<{tag}{attributes}>\n{}</{tag}>\n", escape(body));
        }
        format!("<{tag}{attributes}><![CDATA[\n{body}]]></{tag}>\n")
    }
}

impl Format {
    /// About what a piece of a page adds to the output, in tokens.
    pub(crate) fn cost(self, text: &str) -> usize {
        match self {
            Self::Json => tokens::count(&serde_json::Value::from(text).to_string()),
            Self::Markdown | Self::Xml => tokens::count(text),
        }
    }

    /// The same for the heading and the fence of a slice of this file.
    pub(crate) fn frame_cost(self, path: &str) -> usize {
        let path = tokens::count(path);
        if self == Self::Json { 2 * path + 40 } else { path + 20 }
    }
}

/// A path on one line, with no secret in it.
pub fn name(path: &str) -> String {
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    let plain = source::plain(&path.chars().map(visible).collect::<String>());
    secrets::mask(plain.trim_end_matches('\n')).into_owned()
}

fn escape(text: &str) -> Cow<'_, str> {
    match text.contains(['<', '&']) || text.contains("]]>") {
        true => text.replace('&', "&amp;").replace('<', "&lt;").replace("]]>", "]]&gt;").into(),
        false => text.into(),
    }
}
