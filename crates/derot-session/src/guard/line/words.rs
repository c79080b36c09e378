//! Expands words: variables that the line sets, substitutions, braces and globs.
//!
//! What cannot be told stays as typed, so `db/$name` is still below `db`.

use std::rc::Rc;

use derot_shell::shell::syntax::{self, Node, Word};
use derot_text::words::among;

use super::{Content, Stream, Walk};
use crate::guard::glob;

const MAX_VALUE_BYTES: usize = 4096;
const MAX_VARIABLES: usize = 64;

impl Walk<'_, '_> {
    /// The arguments that these words become, and the content that is in them.
    pub(super) fn expand_all(&mut self, words: &[Word]) -> (Vec<String>, Content) {
        let (mut all, mut content) = (Vec::new(), Content::new());
        for word in words {
            let value = self.value(word);
            content.extend(value.content);
            let text = value.text.unwrap_or_default();
            let bare = unquoted(&word.raw);
            let fields = if !value.names.is_empty() && self.spend(value.names.len()) {
                value.names
            } else if word.dynamic && bare.starts_with('$') && !text.contains(['$', '`']) {
                text.split_whitespace().map(str::to_owned).collect()
            } else if bare.contains('{') && self.spend(1) {
                glob::braces(&text)
            } else {
                vec![text]
            };
            self.spend(fields.len().saturating_sub(1));
            let may_glob = glob::is_wild(&bare) || bare.starts_with('$');
            for field in fields {
                let is_pattern = may_glob && glob::is_wild(&field) && !field.starts_with('-');
                let mut found = Vec::new();
                // `**` stays, to stand for whatever is below.
                if is_pattern && !matches!(field.as_str(), "[" | "[[") && !field.contains("/**/") {
                    found = self.scene.expand(&self.locate(&field));
                    found.truncate(self.fuel);
                    self.spend(found.len());
                }
                all.extend(if found.is_empty() { vec![field] } else { found });
            }
        }
        (all, content)
    }

    pub(super) fn assign(&mut self, word: &Word) {
        let mut value = self.value(word);
        let Some((name, _)) = word.assignment() else {
            return self.shell.sourced.extend(value.content);
        };
        let text = value.text.as_deref().and_then(|text| text.split_once('='));
        value.text = text.map(|(_, text)| text.to_owned());
        self.set(name, value);
    }

    pub(super) fn set(&mut self, name: &str, mut value: Stream) {
        value.text.take_if(|text| text.len() > MAX_VALUE_BYTES);
        let variables = &mut self.shell.variables;
        if variables.len() < MAX_VARIABLES || variables.contains_key(name) {
            variables.insert(name.to_owned(), Rc::new(value));
        }
    }

    /// A here-document or here-string.
    pub(super) fn document(&mut self, word: &Word) -> Stream {
        let mut stream = self.value(word);
        // The lexer leaves a document's substitutions as text.
        if word.dynamic && word.substitutions.is_empty() && word.value.contains("$(") {
            let quoted = format!("\"{}\"", word.value.replace('"', "'"));
            let inner = self.nested(quoted.len() >> 8, |walk| match syntax::parse(&quoted) {
                Some(Node::Command(command)) => Stream::of(walk.expand_all(&command.words).1),
                _ => Stream::default(),
            });
            stream.content.extend(inner.content);
        }
        stream
    }

    /// Always with `text`. It has `names` if it is nothing but a list of them.
    fn value(&mut self, word: &Word) -> Stream {
        let mut value = Stream::default();
        let mut text = word.value.clone();
        for node in &word.substitutions {
            let output = self.subshell(|walk| walk.node(node, &Stream::default()));
            let start = text.find("$(").or(text.find('`'));
            let span = start.zip(text.rfind([')', '`'])).filter(|(start, end)| start < end);
            if let Some((start, end)) = span.filter(|_| word.substitutions.len() == 1) {
                let is_whole =
                    end + 1 == text.len() && (start == 0 || text[..start].ends_with('='));
                match output.text.filter(|known| known.len() <= MAX_VALUE_BYTES) {
                    Some(known) => text.replace_range(start..=end, known.trim_end()),
                    None if is_whole => value.names = output.names,
                    None => {}
                }
            }
            value.content.extend(output.content);
        }
        if word.dynamic && word.substitutions.is_empty() {
            text = self.fill_in(&text, &mut value);
        } else if word.dynamic {
            // A variable inside a substitution reaches the word only through that command's output.
            self.fill_in(&outside_substitutions(&word.value), &mut value);
            text = self.fill_in(&text, &mut Stream::default());
        }
        Stream { text: Some(text), ..value }
    }

    fn fill_in(&self, text: &str, value: &mut Stream) -> String {
        let mut pieces = text.split('$');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = variable(piece).unwrap_or_default();
            let set = self.shell.variables.get(name);
            let known = match (set, name) {
                (Some(set), _) => set.text.as_deref(),
                (None, "HOME") => Some(self.scene.home.as_str()),
                (None, "PWD") => Some(self.shell.dir.as_str()),
                (None, "XDG_CONFIG_HOME") => Some("~/.config"),
                (None, "XDG_STATE_HOME") => Some("~/.local/state"),
                _ => None,
            };
            if let Some(set) = set {
                value.content.extend(&set.content);
                if text.len() == piece.len() + 1 && rest.is_empty() {
                    value.names.clone_from(&set.names);
                }
            } else if sounds_secret(name) {
                value.content.extend(&self.shell.sourced);
            }
            match known.filter(|_| out.len() <= MAX_VALUE_BYTES) {
                Some(known) => out.extend([known, rest]),
                None => out.extend(["$", piece]),
            }
        }
        out
    }
}

/// After `source .env`, a variable with such a name is taken to come from there.
pub(super) fn sounds_secret(name: &str) -> bool {
    let has = |list| name.split('_').any(|part| among(part, list));
    has("KEY TOKEN SECRET PASSWORD") && !has("PUBLIC PATH FILE ID")
}

/// The text with a space for each `$(…)`.
fn outside_substitutions(text: &str) -> String {
    let (mut outside, mut depth) = (String::new(), 0_usize);
    for c in text.chars() {
        match c {
            '(' if depth > 0 => depth += 1,
            ')' if depth > 0 => depth -= 1,
            '(' if outside.ends_with('$') => {
                outside.replace_range(outside.len() - 1.., " ");
                depth = 1;
            }
            c if depth == 0 => outside.push(c),
            _ => {}
        }
    }
    outside
}

/// The name after a `$`, and what follows it. `${name%.*}` and the like are not the value.
fn variable(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        let (name, rest) = braced.split_once('}')?;
        let name = name.trim_end_matches("[@]");
        return name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_@".contains(c))
            .then_some((name, rest));
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    Some(text.split_at(if text.starts_with('@') { 1 } else { end }))
}

/// The characters of a word that no quote or backslash protects.
fn unquoted(raw: &str) -> String {
    let (mut bare, mut quote, mut chars) = (String::new(), None, raw.chars());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '"' | '\'') => quote = Some(c),
            (None, c) => bare.push(c),
            (Some(open), c) if open == c => quote = None,
            _ => {}
        }
    }
    bare
}
