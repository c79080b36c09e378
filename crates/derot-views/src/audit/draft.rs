//! Drafts guards from the lines of a rules file. `derot_rules` translates each sentence; this adds
//! what the file says around it. A draft is dropped if it denies a command that the file recommends.

use derot_rules::{is_about_calls, is_command};
use derot_session::event::Call;
use derot_session::guard::{Attempt, Guard, NoDisk, Own, Policy};
use derot_text::text;
use derot_text::words::{Words, sentences, unbulleted};

use crate::lint::mentions::{Form, Mention};

const CONDITIONS: &str = "if|when|whenever|unless|until|while|except|during|after|otherwise";
/// These narrow a heading that opens with them.
const LIMITS: &str = "only|for|in|on";
const OPTIONAL: &str = "consider|optional*|may|can|hook*|automatically";
const HARMLESS: [&str; 5] = ["ls", "git status", "git diff", "git log", "git stash list"];

#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Prose,
    /// It is about tool calls, in a way that no guard says exactly.
    Undrafted,
    Drafted(Guard),
}

pub struct Reader {
    /// The commands that the file recommends.
    advised: Vec<String>,
}

impl Reader {
    pub fn new(mentions: &[Mention]) -> Self {
        let is_advised = |it: &&Mention| {
            let against = "never|not|dont|no|avoid|wrong|bad|instead of|forbidden";
            let before = it.before.rsplit_once(", use").map_or(&*it.before, |(_, rest)| rest);
            let clause = before.rsplit([';', '—']).next().unwrap_or(before);
            matches!(it.form, Form::Code | Form::Shell)
                && is_command(&it.text)
                && it.text.contains(' ')
                && !Words::new(clause).has(against)
                && !it.is_under(against)
        };
        let advised = mentions.iter().filter(is_advised).take(500);
        Self { advised: advised.map(|it| it.text.clone()).collect() }
    }

    /// `lead` is the heading or line that the sentence stands under, and `entry` all of its item.
    pub fn read(&self, sentence: &str, lead: &str, entry: &str) -> Reading {
        let mut plain = in_full(sentence, lead);
        let words = Words::new(&plain);
        let completed = match moment(lead) {
            // "Run the tests: `make check`" names its own command.
            Some(moment) if words.starts("run") && plain.contains(": `") => {
                format!("{moment}, run {}", plain.split_once(": ").unwrap_or_default().1)
            }
            Some(moment) if plain.starts_with('`') => format!("{moment}, run {plain}"),
            Some(moment) if words.starts("run|always run") && !words.has("before") => {
                format!("{moment}, {plain}")
            }
            _ => plain.clone(),
        };
        // "Never commit them" is about what another sentence names.
        let has_exception = Words::new(entry).has("unless|except|exception*|only if|only when")
            || words.has("commit both|commit them|commit these|commit those");
        let is_valid = |guard: &Guard| policy_of(guard).guards.iter().all(|it| it.check().is_ok());
        // "`api.ts` is generated. Never edit it."
        let with_previous = || {
            let previous = sentences(entry.split_once(sentence)?.0).last()?;
            let previous = unbolded(unbulleted(previous).trim_end_matches('.'));
            let is_only_a_statement = derot_rules::translate(&previous).is_empty();
            plain = Some(format!("{previous}; {plain}")).filter(|_| is_only_a_statement)?;
            Guard::drafted(&plain, &self.advised).filter(|it| !it.deny_write.is_empty())
        };
        let guard = Guard::drafted(&completed, &self.advised).or_else(with_previous);
        // Outside a code span, "just now" and "make sure" are English.
        let is_english = |command: &String| Words::new(command).starts("just|make");
        if !plain.contains('`') && guard.iter().flat_map(|it| &it.deny_command).any(is_english) {
            return Reading::Prose;
        }
        match guard.filter(|guard| !has_exception && is_valid(guard) && self.is_harmless(guard)) {
            Some(guard) => Reading::Drafted(Guard { reason: text::excerpt(&plain, 300), ..guard }),
            None if is_about_calls(&completed) && !words.has(OPTIONAL) => Reading::Undrafted,
            None => Reading::Prose,
        }
    }

    /// A block of commands under "Before every commit".
    pub fn read_block(&self, block: &str, lead: &str) -> Option<Guard> {
        let lines = block.lines().filter(|line| !line.trim_start().starts_with("```"));
        let commands: Vec<&str> = lines
            .filter_map(|line| line.split('#').next())
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect();
        let is_plain = |it: &&str| is_command(it) && !it.contains("cd ") && !it.contains('`');
        ((1..=4).contains(&commands.len()) && commands.iter().all(is_plain)).then_some(())?;
        let require = text::code(&commands.join(" && "));
        let reason = format!("{}: {require}", unbolded(lead).trim_end_matches(':'));
        let guard = Guard::drafted(&format!("{}, run {require}", moment(lead)?), &[])?;
        Some(Guard { reason: text::excerpt(&reason, 300), ..guard })
    }

    fn is_harmless(&self, guard: &Guard) -> bool {
        let policy = policy_of(guard);
        let mut commands = HARMLESS.into_iter().chain(self.advised.iter().map(String::as_str));
        commands.all(|command| {
            let call = Call::shell(command);
            let attempt =
                Attempt { call: &call, arguments: &[], cwd: "/p", root: "/p", home: None };
            policy.judge(&attempt, &Own::default(), &NoDisk).denial.is_none()
        })
    }
}

/// The sentence as it reads alone. Under the heading "Never", "Edit `db/`" means its opposite.
pub fn in_full(sentence: &str, lead: &str) -> String {
    let (plain, heading) = (unbolded(sentence).replace('’', "'"), Words::new(lead));
    let bans =
        heading.list().len() <= 3 && (heading.starts("never|do not|dont") || heading.has("donts"));
    if !bans || Words::new(&plain).starts("never|do not|dont") {
        return plain;
    }
    let (first, rest) = plain.split_at(plain.chars().next().map_or(0, char::len_utf8));
    format!("Never {}{rest}", first.to_lowercase())
}

/// Whether a line offers what follows as one way among others.
pub fn is_choice(lead: &str) -> bool {
    let words = Words::new(lead);
    words.starts("or|alternatively|for|if|when|to") || words.has(OPTIONAL)
}

/// Whether a heading, or the line that opens a list, holds only some of the time.
pub fn is_conditional(lead: &str) -> bool {
    let words = Words::new(lead);
    words.has(CONDITIONS) || words.starts(LIMITS) || words.has("only|mode")
}

/// A policy of this guard and nothing else. Like the config, it makes a guard of each `require`.
pub fn policy_of(guard: &Guard) -> Policy {
    let each = |require: &str| Guard { require: Some(require.to_owned()), ..guard.clone() };
    let guards = match &guard.require {
        Some(all) => all.split(" && ").map(each).collect(),
        None => vec![guard.clone()],
    };
    Policy { guards, secrets: false, derot: false, allow_read: Vec::new() }
}

/// Whether the existing guard `known` makes `draft` needless: it has the same effect, or was made
/// from the same line.
pub fn covers(known: &Guard, draft: &Guard) -> bool {
    let has = |known: &[String], wanted: &[String]| wanted.iter().all(|it| known.contains(it));
    known.reason == draft.reason
        || has(&known.deny_read, &draft.deny_read)
            && has(&known.deny_write, &draft.deny_write)
            && has(&known.deny_command, &draft.deny_command)
            && has(&known.before, &draft.before)
            && (draft.require.is_none() || known.require == draft.require)
}

pub fn describe(guard: &Guard) -> String {
    let list =
        |items: &[String]| items.iter().map(|it| text::code(it)).collect::<Vec<_>>().join(", ");
    let denied = [
        ("reading", &guard.deny_read),
        ("changing", &guard.deny_write),
        ("running", &guard.deny_command),
    ];
    let denied = denied.into_iter().filter(|(_, items)| !items.is_empty());
    let mut parts: Vec<String> =
        denied.map(|(verb, items)| format!("deny {verb} {}", list(items))).collect();
    parts.extend(guard.require.iter().map(|require| {
        format!("hold {} back until {} has passed", list(&guard.before), text::code(require))
    }));
    parts.join("; ")
}

/// Removes `**`, except inside code, where two stars are a glob.
pub fn unbolded(sentence: &str) -> String {
    let plain = |(index, part): (usize, &str)| {
        if index % 2 == 0 { part.replace("**", "") } else { part.to_owned() }
    };
    sentence.split('`').enumerate().map(plain).collect::<Vec<_>>().join("`")
}

/// "Before committing", if the line that opens a list or a block says so without a condition.
fn moment(lead: &str) -> Option<String> {
    let words = Words::new(lead);
    let is_exact = !words.has(CONDITIONS) && !words.has(LIMITS) && !words.has(OPTIONAL);
    let lead = unbolded(lead).to_ascii_lowercase();
    let moment =
        lead[lead.find("before ").filter(|_| is_exact)?..].split([':', '(', ',', '.']).next()?;
    Some(moment.trim().to_owned())
}

#[cfg(test)]
mod tests;
