//! A sentence as tokens, and the guard for what it forbids.

use derot_session::guard::Guard;
use derot_text::words::among;

use super::{PROGRAMS, is_command, is_literal};

const INSTALLERS: &str = "npm pnpm yarn bun pip pip3 poetry uv conda";
pub const CHANGING: &str = "edit modify change touch write hand-edit overwrite alter update";
const READING: &str = "read open cat print";
pub const RUNNING: &str = "run use execute invoke do";
const SUBCOMMANDS: &str = "push reset install publish clean stash rebase destroy apply";
const GENERATED: &str = "gen generated autogen codegen dist build out target";
const APPEND_ONLY: &str = "migration migrations migrate versions";
/// These add nothing to a ban.
const FILLER: &str = "the any anything file files folder directory in under inside to or and ever \
    directly manually by hand yourself command flag this repo repository project here generated branch a";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Code(&'a str),
    /// Ends a clause.
    Stop,
}

impl<'a> Token<'a> {
    fn text(&self) -> Option<&'a str> {
        match self {
            Self::Word(text) | Self::Code(text) => Some(text),
            Self::Stop => None,
        }
    }
}

pub fn tokens(sentence: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (index, part) in sentence.split('`').enumerate() {
        if index % 2 == 1 {
            tokens.push(Token::Code(part.trim()));
            continue;
        }
        for word in part.split_inclusive('—').flat_map(str::split_whitespace) {
            let bare =
                word.trim_start_matches(['(', '"']).trim_end_matches(|c| ".,;:!)\"—–".contains(c));
            let is_dash = among(word, "- -- — – →");
            tokens.extend((word.starts_with('(') || is_dash).then_some(Token::Stop));
            tokens.extend(
                (!is_dash && bare.contains(char::is_alphanumeric)).then_some(Token::Word(bare)),
            );
            tokens.extend((!is_dash && word.ends_with([';', ':', '—'])).then_some(Token::Stop));
        }
    }
    tokens
}

pub fn is(token: &Token<'_>, words: &str) -> bool {
    matches!(token, Token::Word(word) if among(&word.to_lowercase(), words))
}

/// What follows a "never" that opens a clause. In "the server never writes", it does not.
pub fn ban<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let at = (0..tokens.len()).find(|at| {
        is(&tokens[*at], "never don't")
            || is(&tokens[*at], "not") && *at > 0 && is(&tokens[at - 1], "do must")
    })?;
    let subject = tokens[..at].rsplit(|token| *token == Token::Stop).next()?;
    let is_addressed =
        subject.iter().all(|t| is(t, "you agents we do must should please and but so important"));
    is_addressed.then_some(&tokens[at + 1..])
}

pub fn denial(ban: &[Token<'_>]) -> Option<Guard> {
    let ends = |token: &Token<'_>| {
        *token == Token::Stop || is(token, "because since as it they instead always")
    };
    let mut clause = ban.split(ends).next()?;
    // "Never run X, use Y".
    if let Some(at) = clause.iter().skip(1).position(|token| is(token, "use prefer")) {
        clause = &clause[..=at];
    }
    let is_of_generated = clause.iter().any(|token| is(token, "generated"));
    let clause: Vec<Token<'_>> =
        clause.iter().copied().filter(|token| !is(token, FILLER)).collect();
    let verbs = clause
        .iter()
        .take_while(|t| [CHANGING, READING, RUNNING, "commit delete"].iter().any(|v| is(t, v)));
    let (verbs, objects) = clause.split_at(verbs.count());
    let has = |list: &str| verbs.iter().any(|verb| is(verb, list));
    let mut guard = Guard::default();
    if let Some(patterns) = git_ban(&clause) {
        guard.deny_command = patterns;
    } else if has(CHANGING) || has(READING) {
        let globs = objects.iter().map(glob).collect::<Option<Vec<_>>>()?;
        let is_wider = |glob: &String| {
            let has_part = |parts| glob.split(['/', '_', '-', '.']).any(|part| among(part, parts));
            // Do not guard a whole folder if only some of it is generated, or if new files must be
            // added to it, as with migrations.
            glob.ends_with("/**") && is_of_generated && !has_part(GENERATED)
                || glob.contains('*') && has_part(APPEND_ONLY) && !has("write touch")
        };
        if has(CHANGING) && globs.iter().any(is_wider) {
            return None;
        }
        guard.deny_write = if has(CHANGING) { globs.clone() } else { Vec::new() };
        guard.deny_read = if has(READING) { globs } else { Vec::new() };
    } else if has("commit") {
        let add = |object| Some(format!("git add {}", glob(object)?.trim_end_matches("/**")));
        guard.deny_command = objects.iter().map(add).collect::<Option<_>>()?;
    } else if has(RUNNING) || verbs.is_empty() {
        guard.deny_command = commands(objects)?;
    }
    (guard != Guard::default()).then_some(guard)
}

/// "Force push", and "push to main".
fn git_ban(clause: &[Token<'_>]) -> Option<Vec<String>> {
    let (push, branches) = match clause {
        [first, rest @ ..] if is(first, "force-push") => ("git push --force", rest),
        [first, second, rest @ ..] if is(first, "force") && is(second, "push") => {
            ("git push --force", rest)
        }
        [first, rest @ ..] if is(first, "push") && !rest.is_empty() => ("git push", rest),
        _ => return None,
    };
    let pattern = |token: &Token<'_>| {
        let name = token.text().filter(|name| among(name, "main master develop trunk"))?;
        Some(format!("{push} * {name}"))
    };
    if branches.is_empty() {
        Some(vec![push.to_owned()])
    } else {
        branches.iter().map(pattern).collect()
    }
}

/// "Use `pnpm`, not `npm`" bans installing with the other one, and no more.
pub fn preference(tokens: &[Token<'_>]) -> Option<Guard> {
    let installer =
        |token: &Token<'_>| token.text().filter(|name| among(name, INSTALLERS)).map(str::to_owned);
    let start = tokens.iter().position(|token| is(token, "use"))?;
    let mut rest = tokens[start + 1..].iter().filter(|token| **token != Token::Stop);
    installer(rest.next().filter(|_| ban(&tokens[..=start]).is_none())?)?;
    rest.next().filter(|token| is(token, "not never instead rather"))?;
    let others = rest.filter(|token| !is(token, "of than or and use")).map_while(installer);
    let installs = |name: String| match name.as_str() {
        "npm" => vec!["npm install".to_owned(), "npm i".to_owned(), "npm ci".to_owned()],
        "pip" | "pip3" | "conda" => vec![format!("{name} install")],
        _ => vec![format!("{name} install"), format!("{name} add")],
    };
    let deny_command: Vec<String> = others.flat_map(installs).collect();
    (!deny_command.is_empty()).then(|| Guard { deny_command, ..Guard::default() })
}

fn commands(objects: &[Token<'_>]) -> Option<Vec<String>> {
    let mut patterns: Vec<String> = Vec::new();
    for object in objects {
        let text = object.text()?;
        match (object, patterns.last_mut()) {
            (_, None) if text == "--no-verify" => {
                patterns.extend(["commit", "push"].map(|verb| format!("git {verb} {text}")));
            }
            _ if is_command(text) && is_literal(text) => patterns.push(text.to_owned()),
            // A command that is written without backticks.
            (Token::Word(word), Some(last))
                if word.starts_with('-') || among(last, PROGRAMS) && among(word, SUBCOMMANDS) =>
            {
                last.extend([" ", word]);
            }
            _ => return None,
        }
    }
    patterns.iter().all(|it| !it.contains(['&', '|', ';'])).then_some(patterns)
}

pub fn glob(token: &Token<'_>) -> Option<String> {
    let path = token.text()?.trim_start_matches("./");
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-*~".contains(c));
    let is_named = path.contains(char::is_alphanumeric);
    // `user.name` is a field, and `and/or` a word.
    let is_path = path.ends_with('/')
        || path.starts_with('.')
        || path.contains('*')
        || crate::lint::files::path(path).is_some()
        || path.contains('/') && matches!(token, Token::Code(_));
    let below = if path.ends_with('/') { "**" } else { "" };
    (is_plain && is_named && is_path).then(|| format!("{path}{below}"))
}
