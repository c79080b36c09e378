//! Turns a sentence such as "Never edit `db/`" into a guard.
//!
//! A guard is drafted only if every word of the ban is understood. An unknown word may be a
//! condition, and a guard that ignored it would deny what the rule allows. For the same reason, a
//! draft is dropped if it denies a command that the same file recommends.

mod bans;

use derot_session::event::Call;
use derot_session::guard::{Attempt, Guard, NoDisk, Own, Policy};
use derot_shell::checks::CheckKind;
use derot_shell::shell;
use derot_text::text;
use derot_text::words::{Words, among};

use self::bans::{CHANGING, RUNNING, Token, ban, denial, glob, is, preference, tokens};
use crate::lint::mentions::{Form, Mention};

const PROGRAMS: &str = "git gh npm npx pnpm yarn bun bunx node deno pip pip3 python python3 uv poetry \
    conda pytest cargo go make just mise docker kubectl helm terraform rm sudo chmod kill pkill \
    killall curl wget psql mysql prisma rails rake jest vitest tsc gradle mvn dotnet aws gcloud brew";
const CONDITIONS: &str = "if|when|whenever|unless|until|while|except|during|after|otherwise";
/// These narrow a sentence that opens with them, or one that is not understood word by word.
const LIMITS: &str = "only|for|in|on";
const OPTIONAL: &str = "consider|optional*|may|can|hook*|automatically";
/// Actions that a hook can observe.
const ACTIONS: &str = "commit push force merge rebase amend deploy publish install";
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
        let plain = unbolded(sentence).replace('’', "'");
        let lead = Words::new(lead);
        let bans =
            lead.list().len() <= 3 && (lead.starts("never|do not|dont") || lead.has("donts"));
        let clauses = plain.replace(", and never", "; never").replace(", and do not", "; do not");
        let tokens = tokens(&clauses);
        let words = Words::new(&plain.split('`').step_by(2).collect::<Vec<_>>().join(" "));
        let banned = ban(&tokens).or(bans.then_some(&tokens[..]));
        let guard = (self.before(&tokens, &words, &lead))
            .or_else(|| denial(banned?))
            .or_else(|| preference(&tokens));
        let has_exception = Words::new(entry).has("unless|except|exception*|only if|only when");
        let is_limited = words.starts(LIMITS)
            || guard.as_ref().is_some_and(|it| it.require.is_some() && words.has(LIMITS));
        let is_exact = !words.has(CONDITIONS) && !has_exception && !is_limited;
        let is_valid = |guard: &Guard| policy_of(guard).guards.iter().all(|it| it.check().is_ok());
        match guard.filter(|guard| is_exact && is_valid(guard) && self.is_harmless(guard)) {
            Some(guard) => Reading::Drafted(Guard { reason: text::excerpt(&plain, 300), ..guard }),
            None if is_about_calls(&tokens, banned, &words) && !words.has(OPTIONAL) => {
                Reading::Undrafted
            }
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
        let words = Words::new(lead);
        let is_plain = |it: &&str| {
            is_command(it) && is_literal(it) && !it.starts_with("git ") && !it.contains("cd ")
        };
        let is_exact = !words.has(CONDITIONS) && !words.has(LIMITS) && !words.has(OPTIONAL);
        let (lead, require) = (unbolded(lead), commands.join(" && "));
        let reason = format!("{}: {}", lead.trim_end_matches(':'), text::code(&require));
        let guard = Guard {
            reason: text::excerpt(&reason, 300),
            before: gated_commands(&words).filter(|_| is_exact)?,
            require: Some(require),
            ..Guard::default()
        };
        ((1..=4).contains(&commands.len()) && commands.iter().all(is_plain)).then_some(guard)
    }

    /// "Run Y before committing", in either order, and "never push without running Y".
    fn before(&self, tokens: &[Token<'_>], words: &Words, lead: &Words) -> Option<Guard> {
        let before = match ban(tokens) {
            Some([verb @ Token::Word(word), ..])
                if is(verb, "commit push") && words.has("without") =>
            {
                vec![format!("git {}", word.to_lowercase())]
            }
            Some(_) => return None,
            None if words.has(OPTIONAL) => return None,
            None => gated_commands(words)
                .or_else(|| gated_commands(lead).filter(|_| !lead.has(CONDITIONS)))?,
        };
        let is_order =
            words.has("run|running|pass|passes") || matches!(tokens.first(), Some(Token::Code(_)));
        let commands = tokens.iter().filter_map(|token| match token {
            Token::Code(code) if is_command(code) && !code.starts_with("git ") => Some(*code),
            _ => None,
        });
        let mut commands: Vec<&str> = commands.collect();
        if commands.is_empty()
            && words.has("run tests|run the tests|run all tests|running tests|running the tests")
        {
            commands.extend(self.advised.iter().map(String::as_str).find(|it| is_whole_test(it)));
        }
        let is_choice = commands.len() > 1 && words.has("or");
        let is_known = commands.iter().all(|command| is_literal(command));
        let require = Some(commands.join(" && ")).filter(|all| !all.is_empty())?;
        let guard = Guard { before, require: Some(require), ..Guard::default() };
        (is_order && is_known && !is_choice).then_some(guard)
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

/// The commands that "before committing" and the like stand for.
fn gated_commands(words: &Words) -> Option<Vec<String>> {
    let list = words.list();
    let after = list.iter().skip_while(|word| **word != "before").skip(1);
    let idle =
        "you a an any every each or and git making creating opening submitting the your pull";
    let moment = |word: &&str| match *word {
        "commit" | "commits" | "committing" => Some("git commit"),
        "push" | "pushing" => Some("git push"),
        "pr" | "prs" | "request" => Some("gh pr create"),
        _ => None,
    };
    let gated_commands: Vec<String> =
        after.filter(|word| !among(word, idle)).map_while(moment).map(str::to_owned).collect();
    (!gated_commands.is_empty()).then_some(gated_commands)
}

/// Whether the sentence is about tool calls: it bans an action, requires a check before one, or
/// says "if X, run Y".
fn is_about_calls(tokens: &[Token<'_>], banned: Option<&[Token<'_>]>, words: &Words) -> bool {
    let runs = |tokens: &[Token<'_>]| {
        tokens.windows(2).any(|pair| {
            is(&pair[0], "run") && matches!(pair[1], Token::Code(code) if is_command(code))
        })
    };
    match banned {
        Some([]) => false,
        Some(ban @ [verb, rest @ ..]) => {
            let mut near = rest.iter().take_while(|token| **token != Token::Stop).take(4);
            denial(ban).is_some()
                || is(verb, ACTIONS) && !rest.is_empty()
                || is(verb, RUNNING)
                    && matches!(rest.first(), Some(Token::Code(code)) if is_command(code))
                || is(verb, CHANGING) && near.any(|token| glob(token).is_some())
        }
        None => {
            let on_change = words.starts("if|when|whenever|after")
                && words.has("chang*|edit*|modif*|touch*|add|adding");
            gated_commands(words).is_some() && words.has("run") && words.has("always|must")
                || runs(tokens) && (on_change || words.has("always"))
        }
    }
}

fn is_command(text: &str) -> bool {
    let program = text.split(' ').next().unwrap_or_default();
    among(program, PROGRAMS)
        || program.starts_with("./") && !program.ends_with('/')
        || program.ends_with(".sh")
        || text.contains(' ') && check_kind(text).is_some()
}

fn is_literal(command: &str) -> bool {
    !command.contains(['<', '{', '[', '$', '…']) && !command.contains(" ...")
}

fn is_whole_test(command: &str) -> bool {
    is_literal(command)
        && !command.contains(['#', '&', '|'])
        && check_kind(command) == Some((CheckKind::Test, true))
}

/// The kind of check that a command runs, and whether it checks the whole project.
fn check_kind(command: &str) -> Option<(CheckKind, bool)> {
    shell::first_check(command).map(|check| (check.kind, check.selection.is_empty()))
}

#[cfg(test)]
mod tests;
