//! Expands words: variables that the line sets, substitutions, braces and globs.
//!
//! What cannot be told stays as typed, so `db/$name` is still below `db`.

use std::borrow::Cow;
use std::rc::Rc;

use derot_text::words::among;

use super::stream::{Content, MAX_NAMES, Origin, Stream};
use super::{Context, START, Walk};
use crate::shell::syntax::{self, Node, Unread, Word};
use crate::shell::wildcards;
use crate::shell::wiring::Status;

/// Keeps `a=$a$a` from growing without end.
const MAX_VALUE_BYTES: usize = 4096;
const MAX_VARIABLES: usize = 1024;
/// What the lexer puts in the place of `<(command)`.
pub(super) const PROCESS_FILE: &str = "/dev/fd/63";

/// The arguments that some words become.
#[derive(Default)]
pub(super) struct Arguments<'w> {
    pub all: Vec<Cow<'w, str>>,
    /// The same before braces, globs and listings became files. A check is known by these.
    pub unlisted: Vec<Cow<'w, str>>,
    /// What they hold of files, as in `echo $(cat file)`.
    pub content: Content,
    /// The paths that a `<(command)` among them lists.
    piped_names: Vec<String>,
}

impl Arguments<'_> {
    /// What the commands inside the words have given.
    pub fn substituted(self) -> Stream {
        Stream { names: self.piped_names, ..Stream::of(self.content) }
    }
}

impl Walk<'_> {
    pub(super) fn expand<'w>(&mut self, words: &'w [Word], context: &Context) -> Arguments<'w> {
        let mut arguments = Arguments::default();
        for word in words {
            let is_plain = !word.dynamic && word.substitutions.is_empty();
            if is_plain && !word.value.contains(['{', '*', '?', '[']) {
                arguments.all.push(word.value.as_str().into());
                arguments.unlisted.push(word.value.as_str().into());
                continue;
            }
            let mut value = self.value(word, context);
            arguments.content.append(&mut value.content);
            let (text, bare) = (value.text.unwrap_or_default(), unquoted(&word.raw));
            let mut fields = match word.dynamic && bare.starts_with('$') && !text.contains('$') {
                true => text.split_whitespace().map(str::to_owned).collect(),
                false => vec![text],
            };
            arguments.unlisted.extend(fields.iter().cloned().map(Cow::Owned));
            if word.value == PROCESS_FILE {
                arguments.piped_names = value.names;
            } else if !value.names.is_empty() && word.value.starts_with(['$', '`']) {
                fields = value.names;
            } else if bare.contains('{') && self.spend(1) {
                fields = fields.iter().flat_map(|field| wildcards::braces(field)).collect();
                if fields.len() >= wildcards::MAX_ALTERNATIVES {
                    self.leave_unread(Unread::TooLarge);
                }
            }
            self.limit(&mut fields);
            let may_glob = wildcards::is_wild(&bare) || bare.starts_with('$');
            for field in fields {
                let found = if may_glob { self.glob(&field) } else { Vec::new() };
                let fields = if found.is_empty() { vec![field] } else { found };
                arguments.all.extend(fields.into_iter().map(Cow::Owned));
            }
        }
        arguments
    }

    fn glob(&mut self, field: &str) -> Vec<String> {
        // `**` stays, to stand for whatever is below.
        let stays = field.starts_with('-') || among(field, "[ [[") || field.contains("/**/");
        if !self.for_guards || stays || !wildcards::is_wild(field) {
            return Vec::new();
        }
        let mut found = self.workspace.expand(&self.locate(field));
        self.limit(&mut found);
        found
    }

    /// Pays for a list of names, and cuts it to what the fuel allows.
    pub(super) fn limit(&mut self, names: &mut Vec<String>) {
        if names.len() >= MAX_NAMES {
            self.leave_unread(Unread::TooLarge);
        }
        names.truncate(self.fuel.max(1));
        self.spend(names.len().saturating_sub(1));
    }

    /// `NAME=value`, or another argument of `export`. `before` is what `$?` holds.
    pub(super) fn assign(&mut self, word: &Word, before: &Status, context: &Context) {
        let mut value = self.value(word, context);
        let Some((name, typed)) = word.assignment() else {
            return self.shell.sourced.extend(value.content);
        };
        match self.status_in(typed, before).filter(|_| !context.hidden) {
            Some((_, status)) => self.shell.statuses.insert(name.to_owned(), status),
            None => self.shell.statuses.remove(name),
        };
        let text = value.text.as_deref().and_then(|text| text.split_once('='));
        let text = text.map_or("", |(_, text)| text);
        let array = text.strip_prefix('(').and_then(|items| items.strip_suffix(')'));
        let items = array.into_iter().flat_map(str::split_whitespace);
        value.names.extend(items.map(|item| item.replace(['"', '\''], "")));
        // `$out` says more than the `$(…)` that it came from, but `$dir/.env` still names a file.
        let is_unknown = text.starts_with(['$', '`'])
            && text != START
            && !text.rsplit([')', '`']).next().is_some_and(|end| end.contains('/'));
        value.text = (!is_unknown && array.is_none()).then(|| text.to_owned());
        self.set(name, value);
    }

    pub(super) fn set(&mut self, name: &str, mut value: Stream) {
        value.text.take_if(|text| text.len() > MAX_VALUE_BYTES);
        if self.shell.variables.len() < MAX_VARIABLES {
            Rc::make_mut(&mut self.shell.variables).insert(name.to_owned(), Rc::new(value));
        } else {
            self.leave_unread(Unread::TooLarge);
        }
    }

    /// A here-document or here-string.
    pub(super) fn document(&mut self, word: &Word, context: &Context) -> Stream {
        let mut stream = self.value(word, context);
        stream.origin = if word.dynamic { Origin::Typed } else { Origin::Exact };
        // The lexer leaves a document's substitutions as text.
        if word.dynamic && word.substitutions.is_empty() && word.value.contains("$(") {
            let quoted = format!("\"{}\"", word.value.replace('"', "'"));
            let run = |walk: &mut Self| match syntax::parse(&quoted) {
                Some(Node::Command(command)) => {
                    walk.expand(&command.words, &Context::hidden()).substituted()
                }
                _ => Stream::default(),
            };
            let inner = self.nested(quoted.len() >> 8, |walk| walk.hidden(run));
            stream.content.extend(inner.content);
        }
        stream
    }

    /// Always with `text`. It has `names` if it is nothing but a list of them.
    fn value(&mut self, word: &Word, context: &Context) -> Stream {
        let mut value = Stream::default();
        let mut text = word.value.clone();
        for node in &word.substitutions {
            let to = word.assignment().map_or(String::new(), |(name, _)| format!("${name}"));
            let context = context.diverted(to);
            let output = self.subshell(|walk| walk.node(node, &Stream::default(), &context));
            let start = text.find("$(").or(text.find('`'));
            let span = start.zip(text.rfind([')', '`'])).filter(|(start, end)| start < end);
            if let Some((start, end)) = span.filter(|_| word.substitutions.len() == 1) {
                let is_whole = text[end + 1..].trim_end().is_empty()
                    && (start == 0 || text[..start].ends_with('='));
                match output.text.filter(|known| known.len() <= MAX_VALUE_BYTES) {
                    Some(known) => text.replace_range(start..=end, known.trim_end()),
                    None if is_whole => value.names = output.names,
                    None => {}
                }
            } else if text == PROCESS_FILE {
                value.names = output.listed();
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

    /// Puts in the variables that are known, and adds to `value` what they hold.
    pub(super) fn fill_in(&self, text: &str, value: &mut Stream) -> String {
        let mut pieces = text.split('$');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, suffix, rest) = variable(piece).unwrap_or_default();
            let set = self.shell.variables.get(name);
            let known = match (set, name) {
                (Some(set), _) => set.text.as_deref(),
                (None, "HOME") => Some(self.workspace.home.as_str()),
                (None, "PWD") => Some(self.shell.dir.as_str()),
                (None, "TMPDIR") => Some("/tmp"),
                (None, "XDG_CONFIG_HOME") => Some("~/.config"),
                (None, "XDG_STATE_HOME") => Some("~/.local/state"),
                _ => None,
            };
            if let Some(set) = set {
                value.content.extend(&set.content);
                if text.len() == piece.len() + 1 && rest.trim_end().is_empty() {
                    value.names.clone_from(&set.names);
                }
            } else if sounds_secret(name) {
                value.content.extend(&self.shell.sourced);
            }
            let known = known.and_then(|known| match suffix {
                ".*" => known.rsplit_once('.').map(|(stem, _)| stem),
                suffix => known.strip_suffix(suffix),
            });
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

/// The name after a `$`, the suffix that `${name%suffix}` takes off, and the text that follows.
/// `None` for other forms, such as `${#name}`.
pub(super) fn variable(text: &str) -> Option<(&str, &str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        let (inside, rest) = braced.split_once('}')?;
        let (name, suffix) = inside.split_once('%').unwrap_or((inside, ""));
        let name = name.trim_end_matches("[@]");
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_@".contains(c));
        return is_name.then_some((name, suffix, rest));
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(if text.starts_with('@') { 1 } else { end });
    Some((name, "", rest))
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
