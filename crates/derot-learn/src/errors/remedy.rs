//! Decides whether a later command got past an error, and how.
//!
//! Invariant: that something else worked next is no fix. The later command must do the job of the one
//! that failed, and differ from it only in a way that the error accounts for.

use derot_shell::checks::CheckKind;
use derot_text::words::among;
use derot_text::{page, paths, text};
use serde::{Deserialize, Serialize};

use super::message::{Class, Message};
use crate::at::At;
use crate::command::{Command, OMITTED, Purpose};

/// A changed command counts as another try at the same job only within so many commands.
const RETRY_WITHIN: u32 = 8;
/// The same command that passes later than this may owe it to anything.
const FORGET_AFTER: u32 = 40;
/// With more set-up steps or edited files than this in between, the log does not tell which helped.
const MAX_CAUSES: usize = 3;
/// These fail for the file or the pattern that they were given, and teach nothing.
const READERS: &str = "ls cat grep rg find head tail wc sed awk diff test which jq git curl ssh";

/// A command that failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mishap {
    pub at: At,
    pub message: Message,
    pub command: Command,
    /// How often it failed in this way before it was got past.
    pub times: usize,
    pub remedy: Option<(At, Remedy)>,
    /// What has happened since it last failed.
    setups: Vec<String>,
    others: Vec<String>,
    edits: Vec<String>,
    age: u32,
}

/// Something that worked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Move {
    Edited(String),
    Ran(Command),
    /// A check got as far as the code, and found fault with it.
    Started(Command),
}

/// It is stored, in an accepted trap.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Instead {
        failed: String,
        worked: String,
    },
    /// The command worked with these flags added.
    Add {
        command: String,
        flags: String,
    },
    /// The command worked with this flag or wrapper left out.
    Without(String),
    /// A lock was held, and a second try worked.
    Retry,
    /// The same command worked after these.
    After(Vec<String>),
    /// The same command worked in this folder.
    In(String),
    /// The same command worked once these files had been edited.
    Edit(Vec<String>),
}

impl Mishap {
    /// `None` if the log does not tell which of the line's commands failed.
    pub fn new(at: At, message: Message, commands: &[Command], has_failed: bool) -> Option<Self> {
        let command = culprit(&message, commands, has_failed)?;
        let command = match &message.class {
            Class::Missing(name) if name == "timeout" => command.clone(),
            Class::Code(_) | Class::Other if command.is_inline() => return None,
            _ => command.untimed(),
        };
        let (setups, others, edits) = Default::default();
        Some(Self { at, message, command, times: 1, remedy: None, setups, others, edits, age: 0 })
    }

    pub fn is_open(&self) -> bool {
        self.remedy.is_none() && self.age <= FORGET_AFTER
    }

    /// Whether it is of a kind that other work could run into.
    pub fn may_recur(&self) -> bool {
        !matches!(self.message.class, Class::Code(_))
    }

    /// What was tried before this failure did not help.
    pub fn repeat(&mut self, again: Self) {
        *self = Self { at: self.at, times: self.times + 1, ..again };
    }

    /// Call it once for each shell line that follows.
    pub fn grow_older(&mut self) {
        self.age += 1;
    }

    /// In a later session, a command that merely looks alike is about something else.
    pub fn carry_over(&mut self) {
        self.age = RETRY_WITHIN + 1;
    }

    pub fn follow(&mut self, at: At, next: &Move) {
        let note = |list: &mut Vec<String>, item: String| {
            list.extend((list.len() <= MAX_CAUSES && !list.contains(&item)).then_some(item));
        };
        let command = match next {
            _ if !self.is_open() => return,
            Move::Edited(path) => return note(&mut self.edits, path.clone()),
            Move::Started(_) if !self.message.is_environmental() => return,
            Move::Ran(command) | Move::Started(command) => &command.untimed(),
        };
        if self.message.is_about_lock() {
            // Removing the lock is never passed on: another git may still be at work.
            let writes = command.program().0 == "git" && command.purpose != Purpose::Look;
            if command.words[0] == "rm" {
                self.age = FORGET_AFTER + 1;
            } else if writes && self.age <= RETRY_WITHIN {
                self.remedy = Some((at, Remedy::Retry));
            }
            return;
        }
        let is_same = self.is_same(command);
        let remedy = match is_same {
            true => self.cause(command),
            false => self.replacement(command).filter(|_| !command.is_forceful()),
        };
        if let Some(remedy) = remedy {
            self.remedy = Some((at, remedy));
        } else if is_same {
            // It passes for no reason that the log shows.
            self.age = FORGET_AFTER + 1;
        } else if command.is_forceful() && command.purpose != Purpose::Look {
            // This may be what helps, and it must not be passed on.
            self.setups = vec![String::new(); MAX_CAUSES + 1];
        } else if command.prepares() {
            note(&mut self.setups, shown(&command.words));
        } else if command.purpose == Purpose::Other && !is_exploring(command) {
            note(&mut self.others, shown(&command.words));
        }
    }

    fn is_same(&self, later: &Command) -> bool {
        match self.message.class {
            Class::Missing(_) => later.launch() == self.command.launch() && is_work(later),
            _ => later.words == self.command.words && !later.words.iter().any(|it| it == OMITTED),
        }
    }

    /// Why the very same command now works.
    fn cause(&self, later: &Command) -> Option<Remedy> {
        let few = |list: &[String]| (1..=MAX_CAUSES).contains(&list.len()).then(|| list.to_vec());
        let is_environmental = self.message.is_environmental();
        if self.message.is_about_usage() {
            return None;
        }
        if later.dir != self.command.dir && !matches!(self.message.class, Class::Missing(_)) {
            let is_clear = is_environmental && self.setups.is_empty() && self.edits.is_empty();
            return (is_clear && !paths::is_elsewhere(&later.dir))
                .then(|| Remedy::In(later.dir.clone()));
        }
        if !self.setups.is_empty() && (is_environmental || self.edits.is_empty()) {
            return few(&self.setups).map(Remedy::After);
        }
        if self.edits.is_empty() {
            return (self.others.len() == 1).then(|| Remedy::After(self.others.clone()));
        }
        let is_news = match &self.message.class {
            Class::Missing(_) => false,
            // Nobody needs to be told to edit the file that an error names.
            Class::Code(Some(file)) => self.edits.iter().all(|it| paths::file_name(it) != file),
            _ => true,
        };
        let is_plain = is_news && self.edits.len() <= 2 && self.setups.is_empty();
        is_plain.then(|| Remedy::Edit(self.edits.clone()))
    }

    /// How a different command did the job of the one that failed.
    fn replacement(&self, later: &Command) -> Option<Remedy> {
        let failed = &self.command;
        let instead = |failed: &[String], worked: &[String]| {
            Some(Remedy::Instead { failed: shown(failed), worked: shown(worked) })
        };
        let ((old, at), (new, later_at)) = (failed.program(), later.program());
        let is_soon = self.age <= RETRY_WITHIN;
        let is_same_program = old == new || new.strip_prefix(&old).is_some_and(|it| it == "-cli");
        if is_same_program && failed.launch() != later.launch() && is_work(later) {
            // Only the way to start the program differs: a path, a wrapper or a variable.
            let is_same_job = match self.message.class {
                Class::Missing(_) => is_soon || failed.verb() == later.verb(),
                Class::Environment if is_soon && self.edits.is_empty() => {
                    failed.words.get(at + 1) == later.words.get(later_at + 1)
                        || failed.purpose == later.purpose && failed.purpose != Purpose::Other
                }
                _ => failed.words[at..] == later.words[later_at..] && self.edits.is_empty(),
            };
            if let Class::Missing(name) = &self.message.class
                && is_same_job
                && failed.launch().ends_with(later.launch())
            {
                return Some(Remedy::Without(name.clone()));
            }
            return is_same_job.then(|| instead(failed.launch(), later.launch()))?;
        }
        if !is_soon || !self.edits.is_empty() || matches!(self.message.class, Class::Code(_)) {
            return None;
        }
        let is_stand_in = match (failed.purpose, later.purpose) {
            (Purpose::Check(wanted), Purpose::Check(ran)) => {
                self.lacks_tool()
                    && (wanted == ran || (wanted, ran) == (CheckKind::Lint, CheckKind::Build))
                    && self.age <= 3
            }
            (Purpose::Filter, Purpose::Filter) => {
                self.age <= 1 && old != new && !among(&new, "head tail grep sort wc")
            }
            _ => false,
        };
        let is_corrected = is_same_program && is_work(later) && self.is_corrected_by(later);
        if is_corrected && let Some(flags) = later.words.strip_prefix(&*failed.words) {
            let is_name = |word: &&String| word.chars().all(char::is_alphabetic);
            let verbs = failed.words[at + 1..].iter().take_while(is_name).take(2).count();
            return Some(Remedy::Add {
                command: shown(&failed.words[..=at + verbs]),
                flags: shown(flags),
            });
        }
        let dropped = Vec::from_iter(failed.words.iter().filter(|it| !later.words.contains(it)));
        if let [flag] = dropped[..]
            && is_corrected
            && later.words.iter().all(|word| failed.words.contains(word))
        {
            return Some(Remedy::Without(flag.clone()));
        }
        (is_stand_in || is_corrected).then(|| instead(&failed.words, &later.words))?
    }

    fn lacks_tool(&self) -> bool {
        let lower = self.message.text.to_ascii_lowercase();
        ["not found", "missing script", "no task", "no rule to make", "no_script"]
            .iter()
            .any(|phrase| lower.contains(phrase))
    }

    /// Whether `later` is the failed command with flags added, or with what the error names changed.
    fn is_corrected_by(&self, later: &Command) -> bool {
        let (old, new) = (&self.command.words, &later.words);
        let removed = Vec::from_iter(old.iter().filter(|word| !new.contains(word)));
        let added = Vec::from_iter(new.iter().filter(|word| !old.contains(word)));
        let is_named = |word: &&String| {
            let kept = |part: &str| added.iter().any(|it| parts(it).any(|own| own == part));
            let bare = word.trim_matches(['"', '\'']);
            self.message.text.contains(bare)
                || parts(bare).any(|it| it.len() > 1 && !kept(it) && self.message.text.contains(it))
        };
        let is_respelt =
            |word: &&String| word.starts_with('-') || added.iter().any(|it| is_alike(word, it));
        match removed.as_slice() {
            _ if old.iter().any(|word| word == OMITTED) => false,
            // A dropped flag is no reason for another subcommand.
            _ if self.command.verb().is_none() && later.verb().is_some() => false,
            [] => added.first().is_some_and(|word| word.starts_with('-')),
            _ => {
                removed.len() <= 3 && removed.iter().any(is_named) && removed.iter().all(is_respelt)
            }
        }
    }
}

impl Remedy {
    /// What happened, as the end of a sentence.
    pub fn story(&self) -> String {
        let list = |items: &[String]| {
            page::some(&Vec::from_iter(items.iter().map(|it| text::code(it))), MAX_CAUSES)
        };
        match self {
            Self::Instead { failed, worked } => {
                format!("{} worked in place of {}", text::code(worked), text::code(failed))
            }
            Self::Add { command, flags } => {
                format!("{} worked with {}", text::code(command), text::code(flags))
            }
            Self::Without(word) => format!("it worked without {}", text::code(word)),
            Self::Retry => "a second try worked, with the lock left alone".to_owned(),
            Self::After(commands) => format!("it worked after {}", list(commands)),
            Self::In(dir) if dir.is_empty() => "it worked in the project's root".to_owned(),
            Self::In(dir) => format!("it worked in {}", text::code(dir)),
            Self::Edit(paths) => format!("it worked after an edit to {}", list(paths)),
        }
    }
}

/// The command that the error came from.
fn culprit<'a>(message: &Message, all: &'a [Command], has_failed: bool) -> Option<&'a Command> {
    if let Class::Missing(name) = &message.class {
        let starts = |it: &&Command| it.launch().contains(name);
        // A script or a task may have called it.
        return all.iter().find(starts).or_else(|| only(all, |it| is_worker(it) && has_failed));
    }
    if message.is_about_lock() {
        return all.iter().find(|it| it.program().0 == "git");
    }
    let speaker = message.text.split([':', ' ']).next().unwrap_or_default();
    let is_speaker = |it: &Command| paths::file_name(speaker) == it.program().0;
    let is_named = |it: &Command| {
        let words = it.words.iter().skip(1).map(|word| word.trim_matches(['"', '\'']));
        words.filter(|word| word.len() > 3).any(|word| message.text.contains(word))
    };
    let is_usage = ["illegal option", "invalid option", "no matches found", "dubious", "gpg"]
        .iter()
        .any(|phrase| message.text.contains(phrase));
    let may_be = |it: &Command| is_worker(it) || is_usage;
    if among(speaker, READERS) && message.text[speaker.len()..].starts_with(':') {
        return all.iter().rfind(|it| is_usage && is_speaker(it));
    }
    (only(all, |it| may_be(it) && is_speaker(it)))
        .or_else(|| only(all, |it| may_be(it) && is_named(it)))
        .or_else(|| only(all, is_worker))
        .or_else(|| only(all, |it| matches!(it.purpose, Purpose::Check(_))))
}

fn only(all: &[Command], fits: impl Fn(&Command) -> bool) -> Option<&Command> {
    let mut fitting = all.iter().filter(|it| fits(it));
    fitting.next().filter(|_| fitting.next().is_none())
}

fn is_worker(command: &Command) -> bool {
    command.purpose != Purpose::Filter
        && !among(&command.program().0, READERS)
        && !among(&command.words[0], "export source . pwd mkdir")
}

/// Asking a program for its version or its help shows that it exists, and does none of its job.
fn is_work(command: &Command) -> bool {
    !command.words.iter().any(|word| among(word, "--help -h --version which"))
}

fn is_exploring(command: &Command) -> bool {
    among(&command.program().0, "git gh curl ssh sed cat mkdir touch") || command.is_inline()
}

fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty())
}

/// `db:migrate` and `db_migrate`, or `state,merged` and `state,mergedAt`.
fn is_alike(a: &str, b: &str) -> bool {
    let letters = |word: &str| parts(word).collect::<String>();
    letters(a) == letters(b) || parts(a).any(|part| part.len() > 3 && b.contains(part))
}

fn shown(words: &[String]) -> String {
    text::shorten(&words.join(" "), 120)
}
