//! Passwords on command lines, where only the program says what a short flag or a position means.
//! A long flag such as `--password` is a name, and needs no entry here.

use std::ops::Range;

use super::literal::{self, Bounds, Literal};
use super::noise::is_noise;
use super::value;
use super::words::{is_one_of, randomness};

pub struct Command {
    /// The names of the programs start with one of these.
    pub hints: &'static [&'static str],
    secret: Argument,
}

enum Argument {
    /// The value of one of these flags, joined to it or after a space.
    After(&'static str),
    /// The value of this flag, but only joined to it: after a space comes something else.
    Joined(&'static str),
    /// Like `After`, but only after a space: longer flags start with the same letter.
    Apart(&'static str),
    /// What follows the user and this mark in the value of one of these flags.
    Login(&'static str, char),
    /// The last argument, if one of these words comes before it.
    Last(&'static str),
    /// The value of the flag that is the hint, on a line that also names a user.
    WithUser,
    /// The argument at this index, not counting flags.
    Nth(usize),
    /// What follows `user/` in an argument.
    Slashed,
    /// What `echo` pipes into the program.
    Piped,
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command { hints: &["mysql", "mariadb", "7z ", "7za ", "unrar ", "rar "], secret: Argument::Joined("-p") },
    Command { hints: &["mongo", "sshpass", "login ", "cqlsh ", "cypher-shell ", "rabbitmqadmin ", "rdesktop "], secret: Argument::After("-p") },
    Command { hints: &[" -p "], secret: Argument::WithUser },
    Command { hints: &["xfreerdp"], secret: Argument::Joined("/p:") },
    Command { hints: &["nuget push "], secret: Argument::Apart("-k") },
    Command { hints: &["etcdctl "], secret: Argument::Login("--user", ':') },
    Command { hints: &["redis-cli "], secret: Argument::Last("AUTH auth") },
    Command { hints: &["cargo login "], secret: Argument::Last("login") },
    Command { hints: &["net user ", "user-secrets set "], secret: Argument::Nth(2) },
    Command { hints: &["net use "], secret: Argument::Nth(3) },
    Command { hints: &["mc alias set "], secret: Argument::Nth(5) },
    Command { hints: &["redis-cli", "valkey-cli", "keydb-cli ", "redis-benchmark "], secret: Argument::After("-a") },
    Command { hints: &["sqlcmd", "bcp ", "osql ", "isql ", "mosquitto_", "zip ", "unzip ", "ipmitool "], secret: Argument::After("-P") },
    Command { hints: &["ldap", "add-generic-password "], secret: Argument::After("-w") },
    Command { hints: &["ssh-keygen "], secret: Argument::After("-N -P") },
    Command { hints: &["openssl "], secret: Argument::Apart("-k -K") },
    Command { hints: &["secret set "], secret: Argument::After("-b --body") },
    Command { hints: &["curl"], secret: Argument::Login("-u -U --user --proxy-user", ':') },
    Command { hints: &["http ", "https ", "xh "], secret: Argument::Login("-a --auth", ':') },
    Command { hints: &["lftp "], secret: Argument::Login("-u", ',') },
    Command { hints: &["smbclient ", "rpcclient "], secret: Argument::Login("-U", '%') },
    Command { hints: &["htpasswd "], secret: Argument::Last("-b -bc -cb -nb -bn -Bb -bB -nbB -Bbn -Bbc -bBc") },
    Command { hints: &["rabbitmqctl "], secret: Argument::Last("add_user change_password authenticate_user") },
    Command { hints: &["mysqladmin "], secret: Argument::Last("password") },
    Command { hints: &["vault "], secret: Argument::Last("login unseal") },
    Command { hints: &["sqlplus ", "expdp ", "impdp "], secret: Argument::Slashed },
    Command { hints: &["--password-stdin", "--with-token", "sudo -S", "chpasswd", "secret create "], secret: Argument::Piped },
];

/// The most words of one command that are read.
const WORDS: usize = 40;

impl Command {
    /// Adds the secrets of the command whose `hint` is at `at`, and returns how far it has read.
    pub fn find(&self, text: &str, at: usize, hint: &str, spans: &mut Vec<Range<usize>>) -> usize {
        if matches!(self.secret, Argument::WithUser) {
            spans.extend(beside_user(text, at + hint.len()));
            return at;
        }
        let is_program = text[at..].starts_with(hint)
            && !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
            || text[..at].ends_with("\\n");
        if !is_program {
            return at;
        }
        if matches!(self.secret, Argument::Piped) {
            spans.extend(piped(text, at));
            return at;
        }
        let program = word_at(text, at);
        let (mut previous, mut end, mut is_armed, mut last) = ("", program.end, false, None);
        let mut arguments = 0;
        for _ in 0..WORDS {
            let Some(word) = next_word(text, end) else { break };
            let own = &text[word.span.clone()];
            let after = |flags: &'static str| {
                // Short flags may be bundled, as in `curl -su`.
                let is_given =
                    |flag| previous == flag || is_bundle(previous, flag) && hint == "curl";
                flags.split(' ').find_map(|flag| match is_given(flag) {
                    true => Some(word.span.clone()),
                    false => joined(text, &word.span, flag),
                })
            };
            let found = match self.secret {
                Argument::After(flags) => after(flags),
                Argument::Apart(flags) => {
                    flags.split(' ').any(|it| it == previous).then(|| word.span.clone())
                }
                Argument::Joined(flag) => joined(text, &word.span, flag),
                Argument::Login(flags, mark) => {
                    after(flags).and_then(|it| past_user(text, it, mark))
                }
                Argument::Slashed => past_user(text, word.span.clone(), '/')
                    .filter(|_| own.starts_with(char::is_alphabetic))
                    .map(|it| {
                        it.start..text[it.clone()].rfind('@').map_or(it.end, |at| it.start + at)
                    }),
                Argument::Last(words) => {
                    last = Some(word.span.clone()).filter(|_| is_armed && !own.contains("method="));
                    is_armed |= words.split(' ').any(|it| it == own);
                    None
                }
                Argument::Nth(index) => {
                    let is_flag = own.starts_with(['-', '/']) && !is_noise(own);
                    arguments += usize::from(!is_flag);
                    (!is_flag && arguments == index + 1 && value::is_credential(own))
                        .then(|| word.span.clone())
                }
                Argument::Piped | Argument::WithUser => None,
            };
            (previous, end) = (own, word.end.max(found.as_ref().map_or(0, |it| it.end)));
            spans.extend(found.filter(|it| is_password(&text[it.clone()])));
            // What follows the options of `sshpass` is another program, with a `-p` of its own.
            if hint == "sshpass" && (!own.starts_with('-') || own.len() > 2) {
                break;
            }
        }
        spans.extend(last.filter(|it| {
            is_password(&text[it.clone()])
                && (!matches!(hint, "vault " | "cargo login ")
                    || value::is_credential(&text[it.clone()]))
        }));
        end
    }
}

/// The value in a word such as `-pVALUE`, `/p:VALUE` or `--user=VALUE`.
fn joined(text: &str, word: &Range<usize>, flag: &str) -> Option<Range<usize>> {
    let rest = text[word.clone()].strip_prefix(flag).filter(|rest| !rest.is_empty())?;
    let has_sign = flag.len() > 2 && rest.starts_with('=');
    (has_sign || flag.len() == 2 || flag.ends_with(':'))
        .then(|| word_at(text, word.start + flag.len() + usize::from(has_sign)).span)
}

/// The word after the one that ends at `end`, unless the command ends first.
fn next_word(text: &str, end: usize) -> Option<Literal> {
    let rest = &text[end..];
    // The arguments may be a list of strings, as in a program or a compose file.
    let start = rest
        .strip_prefix("\",")
        .or(rest.strip_prefix("',"))
        .unwrap_or(rest)
        .trim_start_matches([' ', '\t', ',']);
    let start = ["\\\n", "\\\r\n"]
        .iter()
        .find_map(|it| start.strip_prefix(it))
        .map_or(start, |it| it.trim_start_matches([' ', '\t']));
    let word = word_at(text, text.len() - start.len());
    let is_over = start.len() == rest.len()
        || word.end == text.len() - start.len()
        || !word.is_quoted && is_one_of(&text[word.span.clone()], "| || && & ; # > >> <");
    (!is_over).then_some(word)
}

fn word_at(text: &str, start: usize) -> Literal {
    let mut word = None;
    let span = literal::secret_at(text, start, Bounds::Plain, |it| {
        !word.insert(it.clone()).span.is_empty()
    });
    let word = word.unwrap_or(Literal { span: start..start, end: start, is_quoted: false });
    let span = span.unwrap_or(word.span);
    // In `-p'two words'`, the quotes start within the word.
    let glued = text[span.clone()]
        .find(['\'', '"'])
        .filter(|at| !word.is_quoted && *at == 2 && text[start..].starts_with('-'));
    let end =
        glued.and_then(|at| literal::string_at(text, start + at)).map_or(word.end, |it| it.end);
    Literal { end: end.max(span.end), span, is_quoted: word.is_quoted }
}

fn is_bundle(word: &str, flag: &str) -> bool {
    let letters = word.strip_prefix('-').unwrap_or_default();
    flag.len() == 2
        && letters.ends_with(&flag[1..])
        && letters.len() <= 5
        && letters.bytes().all(|b| b.is_ascii_alphabetic())
}

/// The password of `user:password`, or the key of `key:`.
fn past_user(text: &str, login: Range<usize>, mark: char) -> Option<Range<usize>> {
    let (user, password) = text[login.clone()].split_once(mark)?;
    let start = login.end - password.len();
    match password {
        "" => value::is_generated(user).then(|| login.start..start - 1),
        _ if password.starts_with(['"', '\'']) => Some(word_at(text, start).span),
        _ => Some(start..login.end),
    }
}

/// `any-program -u ann -p …`, where the value at `start` must look like a password.
fn beside_user(text: &str, start: usize) -> Option<Range<usize>> {
    let word = word_at(text, start).span;
    let around = [literal::line_before(text, start), literal::line_after(text, word.end)];
    let mut words = around.iter().flat_map(|it| it.split(' '));
    let value = &text[word.clone()];
    let is_path = value.contains(['/', ':']) && randomness(value) < 10;
    (words.any(|it| is_one_of(it, "-u --user --username"))
        && text[..start].ends_with("-p ")
        && !is_path
        && is_password(value)
        && value::is_credential(value))
    .then_some(word)
}

/// `echo … | program`
fn piped(text: &str, at: usize) -> Option<Range<usize>> {
    let line = literal::line_before(text, at);
    let echo = ["echo ", "printf "].iter().find_map(|it| Some(line.rfind(it)? + it.len() - 1))?;
    let mut word = next_word(text, at - line.len() + echo)?;
    if matches!(&text[word.span.clone()], "-n" | "-e" | "%s" | "%s\\n") {
        word = next_word(text, word.end)?;
    }
    let is_piped = text[word.end..].trim_start_matches(' ').starts_with("| ");
    let secret = if text[at..].starts_with("chpasswd") {
        past_user(text, word.span, ':')?
    } else {
        word.span
    };
    (is_piped && is_password(&text[secret.clone()])).then_some(secret)
}

/// Other commands on the same line use these flags for ports and paths, or give them no value.
fn is_password(value: &str) -> bool {
    let is_port = value.len() <= 5
        && value.parse::<u16>().is_ok_and(|port| port != 1234 && port != 12345)
        || value.contains(':') && value.bytes().all(|b| b.is_ascii_digit() || b":.".contains(&b));
    let is_plain = value.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./=:${}".contains(&b));
    let is_other = value.starts_with(['-', '/', '.'])
        && (value.len() <= 3 || is_plain && randomness(value) < 0);
    value.len() >= 3
        && value::is_literal(value)
        && !is_port
        && !is_other
        && !value::FILLERS.has(value)
}
