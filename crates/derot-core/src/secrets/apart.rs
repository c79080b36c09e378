//! Secret values that do not follow their name at once: in a `name`/`value` pair, as a default, as
//! a call's second argument, in a list or on the next line.
//!
//! Ordinary code has all these forms, so outside a pair or a variable's default a plain word is
//! never taken for a secret.

use std::ops::Range;

use super::named::{self, Proof};
use super::value::{is_one_of, words};
use crate::text::{head, tail};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// How far a value may be from its name, and a list's end from its start.
const NEAR: usize = 200;
const LIST: usize = 4_096;

pub fn secrets_of(text: &str, name: Range<usize>) -> Vec<Range<usize>> {
    let (before, after, name) = (&text[..name.start], &text[name.end..], &text[name]);
    // Of `db.password`, only the last part is the name.
    let before = tail(before, NEAR).trim_end_matches(|c: char| is_in_name(c) || c == '.');
    let found = Name { text, name };
    let alone = found
        .paired(before, after)
        .or_else(|| found.substituted(before, after))
        .or_else(|| found.argument(before, after))
        .or_else(|| found.fallback(after))
        .or_else(|| found.looked_up(assigned(after)?));
    alone.map_or_else(|| found.listed(before, after), |secret| vec![secret])
}

/// Every `after` and `rest` below is an end of `text`.
struct Name<'a> {
    text: &'a str,
    name: &'a str,
}

impl Name<'_> {
    /// `name: NAME` and then `value: …`, in YAML, JSON, HCL or XML.
    fn paired(&self, before: &str, after: &str) -> Option<Range<usize>> {
        let label = before.trim_end_matches(['"', '\'', ' ', ':', '=', '>']);
        let is_named =
            words(last_name(label)).last().is_some_and(|it| is_one_of(it, "name key variable"));
        if !is_named || label.len() == before.len() {
            return None;
        }
        let mut rest = after.strip_prefix("</name>").unwrap_or(after);
        for _ in 0..4 {
            rest = skip(rest, |c| c.is_whitespace() || "\"',{".contains(c));
            if let Some(inside) = rest.strip_prefix('>').or(rest.starts_with('<').then_some(rest)) {
                return match skip(inside, char::is_whitespace).strip_prefix("<value>") {
                    Some(value) => self.judge(value, Proof::Data),
                    // An element's text may be a label in any language.
                    None => self.judge(inside, Proof::Looks),
                };
            }
            let tied = skip(rest, is_in_name);
            let (key, value) = (&rest[..rest.len() - tied.len()], assigned(tied)?);
            if is_one_of(key, "value default defaultValue parameterValue") {
                let is_text = value.starts_with(QUOTES) || ends_line(value);
                return self.judge(value, if is_text { Proof::Data } else { Proof::Looks });
            }
            // Only another attribute of the same tag may come between.
            rest = past_string(tied.strip_prefix('=')?)?;
        }
        None
    }

    /// `${NAME:-…}`, and Spring's `${name:…}`.
    fn substituted(&self, before: &str, after: &str) -> Option<Range<usize>> {
        let rest = after.strip_prefix(':').filter(|_| before.ends_with("${"))?;
        match rest.strip_prefix(['-', '=']) {
            Some(default) => self.judge(default, Proof::Data),
            // `${NAME:0:4}` is a part of it, and `${NAME:?text}` a message.
            None => self.judge(rest, Proof::Looks).filter(|_| !rest.starts_with(['?', '+'])),
        }
    }

    /// `define("NAME", "…")` and `environ.get("NAME", "…")`.
    fn argument(&self, before: &str, after: &str) -> Option<Range<usize>> {
        const SETTERS: &str = "add append config define env fetch get getenv header insert put \
            putenv set setdefault setenv";
        let callee = before.strip_suffix(QUOTES)?.trim_end().strip_suffix('(')?;
        words(last_name(callee)).any(|word| is_one_of(word, SETTERS)).then_some(())?;
        self.judge(second_argument(after.strip_prefix(QUOTES)?)?, self.proof())
    }

    /// `env.NAME || "…"` and `var("NAME").unwrap_or("…")`.
    fn fallback(&self, after: &str) -> Option<Range<usize>> {
        self.judge(alternative(after)?, self.proof())
    }

    /// `NAME = getenv("OTHER", "…")`, `NAME = env.OTHER || "…"` and `NAME=${OTHER:-…}`.
    fn looked_up(&self, value: &str) -> Option<Range<usize>> {
        if let Some(inside) = value.strip_prefix(QUOTES).unwrap_or(value).strip_prefix("${") {
            return self.substituted("${", skip(inside, |c| c != '-' && is_in_name(c) || c == '.'));
        }
        let rest = skip(value, |c| is_in_name(c) || ".:$".contains(c));
        let source = &value[..value.len() - rest.len()];
        words(source).any(|word| is_one_of(word, "env environ getenv")).then_some(())?;
        let rest = rest.strip_prefix(['(', '[']).map_or(Some(rest), past_string)?;
        self.judge(second_argument(rest).or_else(|| alternative(rest))?, Proof::Data)
    }

    /// Strings in brackets, and what stands alone on the lines below.
    fn listed(&self, before: &str, after: &str) -> Vec<Range<usize>> {
        let Some(value) = assigned(after) else { return Vec::new() };
        let mut rest = skip(value, |c| c.is_whitespace() || "([\\|>-".contains(c));
        let (opening, mut secrets) = (&value[..value.len() - rest.len()], Vec::new());
        let indent = before.trim_end_matches([' ', '-']);
        let is_yaml = after.starts_with(':')
            && opening.contains('\n')
            && !opening.contains(['(', '['])
            && (indent.is_empty() || indent.ends_with('\n'));
        while !opening.is_empty() && value.len() - rest.len() < LIST {
            let bare = || Some(skip(rest, |c| !c.is_whitespace() && c != ':'));
            let end = past_string(rest).or_else(|| bare().filter(|it| is_yaml && ends_line(it)));
            // Before a colon it is a key.
            let Some(end) = end.filter(|end| end.len() < rest.len() && !end.starts_with(':'))
            else {
                break;
            };
            secrets.extend(self.judge(rest, Proof::Entry));
            rest = skip(end, |c| c.is_whitespace() || ",+\\-".contains(c));
        }
        secrets
    }

    /// A name in capitals is a variable of the environment, whose default is data.
    fn proof(&self) -> Proof {
        if self.name.contains(char::is_lowercase) { Proof::Looks } else { Proof::Data }
    }

    fn judge(&self, rest: &str, proof: Proof) -> Option<Range<usize>> {
        named::secret_at(self.text, self.name, rest, proof)
    }
}

/// What follows the `=`, `:` or `=>` after a name.
fn assigned(after: &str) -> Option<&str> {
    let tie = skip(after, |c| "\"'] \t".contains(c));
    let rest = ["=>", ":=", "=", ":"].iter().find_map(|it| tie.strip_prefix(it))?;
    (!rest.starts_with(['=', ':'])).then(|| skip(rest, |c| c == ' ' || c == '\t'))
}

fn second_argument(after_first: &str) -> Option<&str> {
    let rest = skip(after_first.strip_prefix(',')?, char::is_whitespace);
    Some(rest.strip_prefix("default=").unwrap_or(rest)).filter(|it| it.starts_with(QUOTES))
}

fn alternative(after: &str) -> Option<&str> {
    let rest = skip(after, |c| c.is_whitespace() || "\"')]".contains(c));
    let ways = ["||", "??", "?:", "or ", ".unwrap_or(", ".unwrap_or_else(|_|", ".orElse("];
    let rest = skip(ways.iter().find_map(|way| rest.strip_prefix(way))?, char::is_whitespace);
    rest.starts_with(QUOTES).then_some(rest)
}

fn past_string(rest: &str) -> Option<&str> {
    let quote = rest.chars().next().filter(|c| QUOTES.contains(c))?;
    let length = head(&rest[1..], LIST).find([quote, '\n'])?;
    rest[1 + length..].strip_prefix(quote)
}

/// Whether nothing but one word, and perhaps a comment, is left of the line.
fn ends_line(rest: &str) -> bool {
    let after = skip(rest, |c| !c.is_whitespace() && !",:(}".contains(c));
    skip(after, |c| c == ' ').chars().next().is_none_or(|c| "\r\n#".contains(c))
}

fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_in_name).len()..]
}

fn skip(text: &str, is_skipped: impl Fn(char) -> bool) -> &str {
    let near = head(text, NEAR);
    &text[near.len() - near.trim_start_matches(is_skipped).len()..]
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
