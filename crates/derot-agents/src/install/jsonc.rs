//! Edits JSON with comments by splicing its text, so that `remove` undoes `append` byte for byte.
//! The parser's own editing tree lays out anew what it touches, and cannot be undone.

use std::ops::Range;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};

use super::Broken;

const BOM: char = '\u{feff}';
/// Either of them alone ends a comment.
const LINE_END: [char; 2] = ['\r', '\n'];
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub struct Document {
    pub text: String,
    /// `None` if there is only white space and comments.
    pub root: Option<Node>,
    commas: Vec<usize>,
    comments: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Node {
    /// Empty unless it is a member of an object.
    pub key: String,
    /// Of the key, if it has one.
    pub start: usize,
    pub value: Range<usize>,
    pub kind: NodeKind,
    pub items: Vec<Node>,
}

#[derive(Debug, PartialEq)]
pub enum NodeKind {
    Object,
    List,
    Text(String),
    Flag(bool),
    Number(Option<u64>),
    Null,
}

/// What this module reads and plain JSON does not have.
#[derive(PartialEq)]
pub enum Extra {
    Bom,
    Comment,
    TrailingComma,
}

impl Document {
    pub fn parse(text: String) -> Result<Self, Broken> {
        let body = text.strip_prefix(BOM).unwrap_or(&text);
        let shift = text.len() - body.len();
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let allow = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let parsed = jsonc_parser::parse_to_ast(body, &collect, &allow).map_err(|e| Broken {
            line: e.line_display(),
            cause: format!("it is not valid JSON ({})", e.kind().to_string().to_lowercase()),
        })?;
        let (mut commas, mut comments) = (Vec::new(), Vec::new());
        // The parser lets these two pass, and JSON does not.
        let refuse = |range: Range<usize>, is_bad: fn(char) -> bool, what: &str| {
            text[range.clone()].find(is_bad).map_or(Ok(()), |at| {
                let line = text[..range.start + at].matches('\n').count() + 1;
                Err(Broken { line, cause: format!("it is not valid JSON ({what})") })
            })
        };
        let gap = |range| refuse(range, |c| !SPACE.contains(&c), "an unusual space character");
        let mut end = shift;
        for token in parsed.tokens.iter().flatten() {
            let range = token.range.start + shift..token.range.end + shift;
            gap(end..range.start)?;
            end = range.end;
            match token.token {
                Token::String(_) => {
                    refuse(range, |c| c < ' ', "a raw tab or line break in a string")?
                }
                Token::Comma => commas.push(range.start),
                Token::CommentLine(_) | Token::CommentBlock(_) => comments.push(range),
                _ => {}
            }
        }
        gap(end..text.len())?;
        let root = parsed.value.as_ref().map(|value| Node::of(value, shift));
        Ok(Self { text, root, commas, comments })
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self.root.as_ref()?, |node, key| node.get(key))
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.text[..offset].matches('\n').count() + 1
    }

    /// Passes a node that is absent or of this kind. `what` names the node in the error.
    pub fn check_kind(
        &self,
        node: Option<&Node>,
        kind: NodeKind,
        what: &str,
    ) -> Result<(), Broken> {
        let Some(node) = node.filter(|node| node.kind != kind) else { return Ok(()) };
        let kind = if kind == NodeKind::List { "a list" } else { "an object" };
        Err(Broken {
            line: self.line_of(node.value.start),
            cause: format!("{what} should be {kind}"),
        })
    }

    pub fn source(&self, node: &Node) -> &str {
        &self.text[node.value.clone()]
    }

    pub fn has_comment(&self, range: &Range<usize>) -> bool {
        self.comments.iter().any(|comment| range.contains(&comment.start))
    }

    pub fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// Written without a space after a colon, all on one line.
    pub fn is_minified(&self) -> bool {
        let first = self.root.as_ref().and_then(|root| root.items.first());
        self.is_one_line() && first.is_some_and(|n| self.text[..n.value.start].ends_with(':'))
    }

    /// The first syntax in the file that is neither plain JSON nor `allowed` by the host.
    pub fn unsupported_syntax(&self, allowed: &[Extra]) -> Option<Broken> {
        let comma = self.root.as_ref().and_then(|root| self.trailing_comma(root));
        let found = [
            (Extra::Bom, self.text.starts_with(BOM).then_some(0), "a byte order mark"),
            (Extra::Comment, self.comments.first().map(|comment| comment.start), "a comment"),
            (Extra::TrailingComma, comma, "a trailing comma"),
        ];
        found.into_iter().filter(|(extra, ..)| !allowed.contains(extra)).find_map(
            |(_, at, cause)| Some(Broken { line: self.line_of(at?), cause: cause.to_owned() }),
        )
    }

    /// Adds a last item, in the layout of its neighbours.
    pub fn append(&self, to: &Node, item: &str) -> String {
        let (text, close) = (&self.text, to.value.end - 1);
        let end = text[..close].trim_end_matches(SPACE).len();
        let closes_below = text[end..close].contains(LINE_END);
        let (newline, outer) = (self.newline(), self.indent_at(to.start));
        let deeper = format!("{newline}{outer}{}", self.indent_step());
        let Some(last) = to.items.last() else {
            return match (self.is_one_line(), closes_below) {
                (true, _) => self.replace(end..end, item),
                (false, true) => self.replace(end..end, &format!("{deeper}{item}")),
                (false, false) => {
                    self.replace(end..close, &format!("{deeper}{item}{newline}{outer}"))
                }
            };
        };
        let gap = match self.starts_line(last.start) {
            true => format!("{newline}{}", self.indent_at(last.start)),
            false if closes_below => deeper,
            false => if self.is_minified() { "" } else { " " }.to_owned(),
        };
        match self.comma_in(last.value.end..close) {
            Some(_) => self.replace(end..end, &format!("{gap}{item},")),
            None => {
                let comments = &text[last.value.end..end];
                self.replace(last.value.end..end, &format!(",{comments}{gap}{item}"))
            }
        }
    }

    /// Takes out an item with one comma and the space before it. Comments beside it stay.
    pub fn remove(&self, from: &Node, item: &Node) -> String {
        let before = from.items.iter().rfind(|other| other.start < item.start);
        let after = from.items.iter().find(|other| other.start > item.start);
        let own = self.comma_in(item.value.end..after.map_or(from.value.end, |next| next.start));
        let mut text = self.text.clone();
        if let Some(comma) = own {
            text.remove(comma);
        }
        let mut start = text[..item.start].trim_end_matches(SPACE).len();
        // What follows on its line must not end up in a comment on the line above.
        let ends_line =
            text[item.value.end..].trim_start_matches([' ', '\t']).starts_with(LINE_END);
        let is_above = |c: &Range<usize>| c.end >= start && c.start < start;
        if !ends_line
            && self.comments.iter().any(|c| is_above(c) && text[c.start..].starts_with("//"))
        {
            start = item.start;
        }
        text.replace_range(start..item.value.end, "");
        let joining = before.and_then(|before| self.comma_in(before.value.end..item.start));
        if let Some(comma) = joining.filter(|_| own.is_none()) {
            text.remove(comma);
        }
        text
    }

    pub fn replace(&self, range: Range<usize>, with: &str) -> String {
        [&self.text[..range.start], with, &self.text[range.end..]].concat()
    }

    fn is_one_line(&self) -> bool {
        let root = self.root.as_ref().filter(|root| !root.items.is_empty());
        root.is_some_and(|root| !self.source(root).contains(LINE_END))
    }

    fn trailing_comma(&self, node: &Node) -> Option<usize> {
        let inner = node.items.iter().find_map(|item| self.trailing_comma(item));
        inner.or_else(|| self.comma_in(node.items.last()?.value.end..node.value.end))
    }

    fn comma_in(&self, range: Range<usize>) -> Option<usize> {
        let first = self.commas.partition_point(|comma| *comma < range.start);
        self.commas.get(first).copied().filter(|comma| *comma < range.end)
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[..offset].trim_end_matches([' ', '\t']).ends_with(LINE_END)
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line = &self.text[self.text[..offset].rfind(LINE_END).map_or(0, |at| at + 1)..offset];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn indent_step(&self) -> &str {
        let first = self.root.as_ref().and_then(|root| root.items.first());
        first.filter(|n| self.starts_line(n.start)).map_or("  ", |n| self.indent_at(n.start))
    }
}

impl Node {
    /// Of two members with one key, hosts take the last.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.items.iter().rfind(|item| item.key == key)
    }

    /// Empty unless that member is a list.
    pub fn items_of(&self, key: &str) -> &[Self] {
        self.get(key).filter(|list| list.kind == NodeKind::List).map_or(&[], |list| &list.items)
    }

    pub fn text(&self) -> Option<&str> {
        if let NodeKind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub fn flag(&self) -> Option<bool> {
        if let NodeKind::Flag(flag) = self.kind { Some(flag) } else { None }
    }

    pub fn number(&self) -> Option<u64> {
        if let NodeKind::Number(number) = self.kind { number } else { None }
    }

    fn of(value: &Value<'_>, shift: usize) -> Self {
        let (kind, items) = match value {
            Value::Object(object) => {
                let members = object.properties.iter().map(|member| Self {
                    key: member.name.as_str().to_owned(),
                    start: member.range.start + shift,
                    ..Self::of(&member.value, shift)
                });
                (NodeKind::Object, members.collect())
            }
            Value::Array(list) => {
                (NodeKind::List, list.elements.iter().map(|item| Self::of(item, shift)).collect())
            }
            Value::StringLit(text) => (NodeKind::Text(text.value.to_string()), Vec::new()),
            Value::BooleanLit(flag) => (NodeKind::Flag(flag.value), Vec::new()),
            Value::NumberLit(number) => (NodeKind::Number(number.value.parse().ok()), Vec::new()),
            Value::NullKeyword(_) => (NodeKind::Null, Vec::new()),
        };
        let value = value.start() + shift..value.end() + shift;
        Self { key: String::new(), start: value.start, value, kind, items }
    }
}

pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
