//! The settings that three hosts share: `{"hooks": {EVENT: [{"hooks": [{"command": …}]}]}}`.
//!
//! Ours go last, each in a group of its own with no matcher: so they see every tool and every kind
//! of start, and the positions by which Codex knows other hooks do not move.

use super::jsonc::{self, Document, Node, NodeKind};
use super::nest::{MADE, fill, member, object, prune};
use super::{Broken, Edit, Format, StatusLine, Survey, Undo, Want, command};

const STATUS_LINE: &str = "statusLine";
const STATUS_ARGUMENTS: &str = "statusline";
/// Steps beyond one for each hook: for the outer braces, `hooks` and the status line.
const SPARE_STEPS: usize = 3;

pub struct Hooks {
    /// What derot is run with.
    pub arguments: &'static str,
    /// Each with its timeout, in the host's unit.
    pub events: &'static [(&'static str, u64)],
    /// What to call a hook, in a host that would otherwise show its command.
    pub name: Option<&'static str>,
    pub status_line: bool,
}

/// One of derot's hooks in a file.
pub struct Entry<'a> {
    pub event: &'a Node,
    pub group: &'a Node,
    pub hook: &'a Node,
    /// Of the group in the event, and of the hook in the group.
    pub position: (usize, usize),
    pub program: String,
}

impl Format for Hooks {
    fn survey(&self, text: Option<&str>, this: &str) -> Result<Survey, Broken> {
        let document = self.open(text.unwrap_or_default())?;
        let entries = self.entries(&document, this);
        let mut programs: Vec<String> = entries.iter().map(|e| e.program.clone()).collect();
        programs.sort();
        programs.dedup();
        let lacks = |event: &&str| !entries.iter().any(|entry| entry.event.key == *event);
        let status_line = match document.at(&[STATUS_LINE]) {
            _ if !self.status_line => StatusLine::Unsupported,
            None => StatusLine::Free,
            Some(node) if runs(node, STATUS_ARGUMENTS, this).is_some() => StatusLine::Ours,
            Some(_) => StatusLine::Taken,
        };
        let is_last = |e: &Entry<'_>| {
            e.position == (e.event.items.len() - 1, e.group.items_of("hooks").len() - 1)
        };
        Ok(Survey {
            programs,
            missing: self.events.iter().map(|(event, _)| *event).filter(lacks).collect(),
            status_line,
            followed: !entries.iter().all(is_last),
        })
    }

    fn edit(&self, text: Option<&str>, want: &Want<'_>, undo: &mut Undo) -> Result<Edit, Broken> {
        let mut document = self.open(text.unwrap_or_default())?;
        // No step should be needed twice; this only ends a loop on text that was misjudged.
        let mut steps = self.entries(&document, want.this).len() + self.events.len() + SPARE_STEPS;
        // Each step is parsed again, so what is returned is known to be valid.
        while let Some(text) = self.step(&document, want, undo)? {
            let unsure = || Broken { line: 1, cause: "derot cannot edit its layout".to_owned() };
            steps = steps.checked_sub(1).ok_or_else(unsure)?;
            document = Document::parse(text).map_err(|_| unsure())?;
        }
        let is_empty = document.root.as_ref().is_none_or(|root| root.items.is_empty());
        let bare = is_empty && !document.has_comment(&(0..document.text.len()));
        Ok(Edit { text: document.text, bare })
    }
}

impl Hooks {
    pub fn entries<'a>(&self, document: &'a Document, this: &str) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        let Some(hooks) = document.at(&["hooks"]) else { return entries };
        let counts = |event: &&Node| hooks.get(&event.key).is_some_and(|e| e.value == event.value);
        for event in hooks.items.iter().filter(|event| event.kind == NodeKind::List).filter(counts)
        {
            for (outer, group) in event.items.iter().enumerate() {
                for (inner, hook) in group.items_of("hooks").iter().enumerate() {
                    let Some(program) = runs(hook, self.arguments, this) else { continue };
                    entries.push(Entry { event, group, hook, position: (outer, inner), program });
                }
            }
        }
        entries
    }

    fn open(&self, text: &str) -> Result<Document, Broken> {
        let document = Document::parse(text.to_owned())?;
        let expect = |node, kind, what: &str| document.check_kind(node, kind, what);
        expect(document.at(&[]), NodeKind::Object, "its content")?;
        expect(document.at(&["hooks"]), NodeKind::Object, "`hooks`")?;
        for event in self.events.iter().filter_map(|(event, _)| document.at(&["hooks", event])) {
            let name = &event.key;
            expect(Some(event), NodeKind::List, &format!("`hooks.{name}`"))?;
            for group in &event.items {
                expect(Some(group), NodeKind::Object, &format!("an item of `hooks.{name}`"))?;
                expect(group.get("hooks"), NodeKind::List, &format!("`hooks` within `{name}`"))?;
            }
        }
        Ok(document)
    }

    /// The text after one more change; `None` when it is as wanted.
    fn step(
        &self,
        doc: &Document,
        want: &Want<'_>,
        undo: &mut Undo,
    ) -> Result<Option<String>, Broken> {
        let entries = self.entries(doc, want.this);
        for (index, entry) in entries.iter().enumerate() {
            let event = entry.event.key.as_str();
            let is_used = self.events.iter().any(|(name, _)| *name == event);
            let is_repeat = entries[..index].iter().any(|earlier| {
                let matcher = |entry: &Entry<'_>| entry.group.get("matcher").map(|m| doc.source(m));
                earlier.event.key == event && matcher(earlier) == matcher(entry)
            });
            let Some(program) = want.hooks.filter(|_| is_used && !is_repeat) else {
                return prune(without(doc, entry), &["hooks", event], undo).map(Some);
            };
            if let Some(text) = repointed(doc, entry.hook, program, self.arguments) {
                return Ok(Some(text));
            }
        }
        let lacks = |event: &str| !entries.iter().any(|entry| entry.event.key == event);
        let next = self.events.iter().find(|(event, _)| lacks(event));
        if let (Some(program), Some((event, timeout))) = (want.hooks, next) {
            let name = self.name.map(|name| ("name", jsonc::string(name)));
            let fields = name.into_iter().chain(call(program, self.arguments));
            let hook = object(doc, fields.chain([("timeout", timeout.to_string())]));
            let group = object(doc, [("hooks", format!("[{hook}]"))]);
            let keys = ["hooks", event];
            return Ok(Some(match (doc.at(&keys[..1]), doc.at(&keys)) {
                (None, _) => {
                    undo.insert("hooks".to_owned(), MADE.to_owned());
                    fill(doc, &[], &member(doc, "hooks", "{}"), undo)
                }
                (_, None) => {
                    fill(doc, &keys[..1], &member(doc, event, &format!("[{group}]")), undo)
                }
                _ => fill(doc, &keys, &group, undo),
            }));
        }
        if !self.status_line {
            return Ok(None);
        }
        Ok(match (doc.root.as_ref().zip(doc.at(&[STATUS_LINE])), want.status_line) {
            (None, None) => None,
            (None, Some(program)) => {
                let line = object(doc, call(program, STATUS_ARGUMENTS));
                Some(fill(doc, &[], &member(doc, STATUS_LINE, &line), undo))
            }
            (Some((_, line)), _) if runs(line, STATUS_ARGUMENTS, want.this).is_none() => None,
            (Some((_, line)), Some(program)) => repointed(doc, line, program, STATUS_ARGUMENTS),
            (Some((root, line)), None) => Some(prune(doc.remove(root, line), &[], undo)?),
        })
    }
}

fn runs(node: &Node, arguments: &str, this: &str) -> Option<String> {
    command::program(node.get("command")?.text()?, arguments, this)
}

/// Changes only the command, and so keeps a timeout that the user has set.
fn repointed(doc: &Document, node: &Node, program: &str, arguments: &str) -> Option<String> {
    let (old, new) = (node.get("command")?, command::write(program, arguments));
    (old.text() != Some(&new)).then(|| doc.replace(old.value.clone(), &jsonc::string(&new)))
}

fn without(doc: &Document, entry: &Entry<'_>) -> String {
    match entry.group.get("hooks") {
        Some(list) if list.items.len() > 1 => doc.remove(list, entry.hook),
        _ => doc.remove(entry.event, entry.group),
    }
}

fn call(program: &str, arguments: &str) -> [(&'static str, String); 2] {
    let command = jsonc::string(&command::write(program, arguments));
    [("type", jsonc::string("command")), ("command", command)]
}
