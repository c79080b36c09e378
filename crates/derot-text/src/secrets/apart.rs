//! Secret values that do not follow their name at once: a default, a call's argument, a string within
//! an expression, the entries of a list, and the lines below.

use std::ops::Range;

use super::literal::{self, Bounds, QUOTES};
use super::named::{BLANK, Site, assigned, is_in_name, skip};
use super::names::{self, Strength};
use super::noise::is_noise;
use super::value::{self, Place};
use super::words::{List, is_one_of, randomness, words};
use crate::slice::head;

/// How far the end of a list or a block may be from its start.
const LONGEST: usize = 16 << 10;

pub fn secrets_of(site: &Site<'_>) -> Vec<Range<usize>> {
    let alone = substituted(site, site.before, site.after)
        .or_else(|| second_argument(site))
        .or_else(|| site.take_string(alternative(site.after)?, Place::Quoted))
        .or_else(|| only_argument(site))
        .or_else(|| compared(site))
        .or_else(|| unpacked(site))
        .or_else(|| next_field(site));
    if let Some(secret) = alone {
        return vec![secret];
    }
    let Some(rest) = site.declared().or_else(|| assigned(site.after)) else { return Vec::new() };
    let mut secrets = block(site, site.offset(site.after), rest);
    if secrets.is_empty() {
        secrets = listed(site, rest);
    }
    if secrets.is_empty() {
        secrets.extend(looked_up(site, rest).or_else(|| here_document(site, rest)));
    }
    secrets
}

/// `${NAME:-…}`, and Spring's `${name:…}`.
fn substituted(site: &Site<'_>, before: &str, after: &str) -> Option<Range<usize>> {
    let rest = after.strip_prefix(':').filter(|_| before.ends_with("${"))?;
    // `${NAME:0:4}` is a part of it, and `${NAME:?text}` a message.
    let is_other = rest.starts_with(['?', '+'])
        || rest.starts_with(char::is_numeric) && head(rest, 6).contains([':', '}']);
    let default = rest.strip_prefix(['-', '=']).or((!is_other).then_some(rest))?;
    let line = site.line(default);
    let word = &line[..line.find("} ").map_or(line.len(), |at| at + 1)];
    let word = &word[..word.find("${").filter(|at| *at > 0).unwrap_or(word.len())];
    let close = word
        .match_indices('}')
        .map(|(at, _)| at)
        .find(|at| {
            !value::is_random(&word[*at..]) && word[at + 1..].starts_with(['@', '/', '"', ':'])
        })
        .or(word.rfind('}'))?;
    let start = site.offset(default);
    value::is_secret(&site.name, Place::Quoted, &word[..close]).then(|| start..start + close)
}

/// `define("NAME", "…")`, `environ.get("NAME", "…")` and `("name", "…")`.
fn second_argument(site: &Site<'_>) -> Option<Range<usize>> {
    const SETTERS: List = List::new(
        "config define env fetch fill get getenv getattr header insert property put putenv set \
        setdefault setenv type",
    );
    // A browser test names the field by its id, and Erlang's pairs have no quotes around the name.
    let before = site.before.trim_end_matches('#');
    let opened = before
        .strip_suffix(['"', '\'', ':'])
        .or(before.ends_with('{').then_some(before))?
        .trim_end();
    let after = site.after.strip_prefix(QUOTES).unwrap_or(site.after);
    let callee = opened.strip_suffix('(').unwrap_or_default();
    let is_setter = words(last_name(callee)).any(|word| SETTERS.has(word));
    let found = site
        .take_string(next_argument(after)?, if is_setter { Place::Quoted } else { Place::Open })?;
    // In a list of names, the next string is only another name.
    let value = &site.text[found.clone()];
    let is_first = opened.ends_with(['(', '[', '{']) || opened.is_empty();
    (is_setter
        || is_first && !value.ends_with(['1', '2'])
        || is_first && value::is_random(value)
        || value::is_generated(value)
        || is_noise(value))
    .then_some(found)
}

/// `setPassword("…")` and `.api_key("…")`. A getter's argument is a name or a prompt.
fn only_argument(site: &Site<'_>) -> Option<Range<usize>> {
    let rest = skip(site.after.strip_prefix(['(', '{'])?, char::is_whitespace);
    let first = words(site.name.text).next()?;
    let is_setter = is_one_of(first, "set with api") || names::is_telling(first);
    site.take_string(rest, if is_setter { Place::Quoted } else { Place::Open })
}

/// `user, password = "ann", "…"`
fn unpacked(site: &Site<'_>) -> Option<Range<usize>> {
    let other = site.before.strip_suffix(", ")?.trim_start();
    let first =
        assigned(site.after).filter(|_| other.chars().all(|c| is_in_name(c) || c == '.'))?;
    let first = literal::string_at(site.text, site.offset(first))?;
    site.take_string(next_argument(&site.text[first.end..])?, Place::Quoted)
}

/// A name that is alone in its field or on its line, as in a table that was copied from a web page
/// or a spreadsheet, and the argument after a flag in a list.
fn next_field(site: &Site<'_>) -> Option<Range<usize>> {
    let rest = site.after.strip_prefix([',', '\n']).or(site.after.strip_prefix("\r\n"))?;
    let rest = skip(rest, |c| c == ' ');
    let rest = rest.strip_prefix("- ").filter(|_| site.name.is_flag()).unwrap_or(rest);
    let found = site.starts_line().then(|| site.take(rest, [Place::Open; 2], Bounds::Plain))??;
    let value = &site.text[found.clone()];
    let is_entry = assigned(skip(value, is_in_name)).is_some() && randomness(value) < 25;
    let is_sure = site.name.is_flag() && !value.starts_with('-')
        || value::is_random(value) && randomness(value) >= 10;
    (is_sure && !is_entry && !site.name.is_doubtful && site.ends_line(found.end)).then_some(found)
}

/// The first line after `NAME = <<EOF`.
fn here_document(site: &Site<'_>, value: &str) -> Option<Range<usize>> {
    let mark = skip(value.strip_prefix("<<")?, |c| "<-~'\"".contains(c));
    let below = skip(mark, |c| is_in_name(c) || "'\"\r".contains(c)).strip_prefix('\n')?;
    site.take(skip(below, |c| BLANK.contains(&c)), [Place::Open; 2], Bounds::Plain)
}

/// `password == "…"` and `password.equals("…")`.
fn compared(site: &Site<'_>) -> Option<Range<usize>> {
    let rest = skip(site.after, |c| "\"')] ".contains(c));
    let rest =
        ["===", "!==", "==", "!=", ".equals("].iter().find_map(|it| rest.strip_prefix(it))?;
    site.take_string(skip(rest, |c| c == ' '), Place::Open)
}

/// `NAME = getenv("OTHER", "…")`, `NAME = other || "…"` and `NAME=${OTHER:-…}`.
fn looked_up(site: &Site<'_>, value: &str) -> Option<Range<usize>> {
    if let Some(inside) = value.strip_prefix(QUOTES).unwrap_or(value).strip_prefix("${") {
        return substituted(site, "${", skip(inside, |c| c != '-' && is_in_name(c) || c == '.'));
    }
    let rest = skip(value, |c| is_in_name(c) || ".:$".contains(c));
    let source = &value[..value.len() - rest.len()];
    let Some(key) = rest.strip_prefix(['(', '[']) else {
        return site.take_string(alternative(rest)?, Place::Quoted);
    };
    let rest = &site.text[literal::string_at(site.text, site.offset(key))?.end..];
    let is_lookup =
        words(source).any(|word| is_one_of(word, "env environ getenv get fetch config"));
    let default = next_argument(rest).filter(|_| is_lookup);
    site.take_string(default.or_else(|| alternative(rest))?, Place::Quoted)
}

/// A string that is wrapped or chosen: `Secret::new("…")`, `[]byte("…")`, `live ? "…" : "…"`.
pub fn within_expression(site: &Site<'_>) -> Option<Range<usize>> {
    let value = site.declared().or_else(|| assigned(site.after))?;
    let (mut at, mut depth) = (site.offset(value), 0);
    let end = at + head(literal::line_after(site.text, at), 120).len();
    let (start, mut found) = (at, None::<Range<usize>>);
    while at < end {
        match site.text.as_bytes()[at] {
            b'"' | b'\'' | b'`' => {
                let Some(string) = literal::string_at(site.text, at).filter(|_| at > start) else {
                    break;
                };
                // An index is the name of an entry, and not its value.
                let secret = site
                    .take_string(&site.text[at..], Place::Open)
                    .filter(|_| !site.text[..at].ends_with('['));
                if let Some(secret) = secret {
                    found = Some(found.map_or(secret.start, |it| it.start)..secret.end);
                }
                at = string.end.max(found.as_ref().map_or(0, |it| it.end + 1)) - 1;
            }
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b',' if depth > 0 => {}
            b'=' if depth > 0 && site.text[at + 1..].starts_with(QUOTES) => {}
            b',' | b';' | b')' | b']' | b'{' | b'}' | b'#' | b'=' | b'<' => break,
            _ => {}
        }
        at += 1;
    }
    found
}

/// Strings in brackets or on the next line.
fn listed(site: &Site<'_>, value: &str) -> Vec<Range<usize>> {
    let opened = ["vec!", "&", "[]string", "array", "List.of", "Arrays.asList", "listOf"]
        .iter()
        .find_map(|it| value.strip_prefix(it))
        .unwrap_or(value);
    let mut rest = past_space(skip(past_space(opened), |c| "([{".contains(c)));
    let opening = &value[..value.len() - rest.len()];
    // A list under a name in the singular more often holds rules for the secret, or its parts.
    let is_plain = site.name.is_plural && site.name.strength == Strength::Password
        || !opening.contains(['[', '{']) && !site.name.is_plural;
    let (mut secrets, mut is_joined) = (Vec::new(), false);
    while !opening.is_empty() && value.len() - rest.len() < LONGEST {
        let Some(string) = literal::string_at(site.text, site.offset(rest)) else { break };
        let end = &site.text[string.end..];
        // Before a colon it is a key.
        if assigned(end).is_some() {
            break;
        }
        let is_whole =
            is_plain && (site.name.is_plural || !end.starts_with(',') || !opening.contains('('));
        let secret = site.take_string(rest, if is_whole { Place::Quoted } else { Place::Open });
        let secret = secret.or(is_joined.then_some(string.span));
        is_joined = secret.is_some() && !end.starts_with(',');
        secrets.extend(secret);
        rest = past_space(skip(end, |c| " ,+".contains(c)));
    }
    secrets
}

/// The YAML below the key that ends at `key`: a block scalar, a list, or a value on its own line.
/// `rest` is what follows the key's colon.
pub fn block(site: &Site<'_>, key: usize, rest: &str) -> Vec<Range<usize>> {
    let header = site.line(rest);
    let is_scalar = header.starts_with(['|', '>']) && header.trim_end().len() <= 3;
    let whole = literal::line_before(site.text, key);
    let own = literal::past_gutter(whole);
    let is_key = !own.trim_start_matches([' ', '\t', '-']).contains(' ');
    if !(is_scalar || header.is_empty()) || !is_key {
        return Vec::new();
    }
    let depth = own.len() - own.trim_start_matches([' ', '\t', '-']).len();
    let (mut at, mut secrets) = (site.offset(rest), Vec::<Range<usize>>::new());
    for (index, raw) in head(rest, LONGEST).split_inclusive('\n').enumerate() {
        let line = if own.len() < whole.len() { literal::past_gutter(raw) } else { raw };
        let (line, end) = (line.trim_end(), at + raw.trim_end().len());
        at += raw.len();
        let content = line.trim_start_matches(BLANK);
        let item = content.strip_prefix("- ").filter(|_| !is_scalar);
        let entry = item.unwrap_or(content);
        if index == 0 || is_scalar && content.is_empty() {
            continue;
        }
        let is_below = line.len() - entry.len() > depth || index == 1 && depth == 0 && !is_scalar;
        // A private key has a rule of its own, which leaves the lines that say what it is.
        if !is_below || entry.is_empty() || entry.starts_with("-----") {
            break;
        }
        let span = end - entry.len()..end;
        let is_indented = line.len() - entry.len() > depth;
        let is_plain = is_indented
            && (item.is_none() && !site.name.is_plural || site.name.strength == Strength::Password);
        let place = if is_plain { Place::Quoted } else { Place::Open };
        if is_scalar {
            if secrets.is_empty() && !value::is_secret(&site.name, place, head(entry, 300)) {
                break;
            }
            secrets.push(span);
            continue;
        }
        let is_mapping = entry.ends_with(':') && !is_noise(entry)
            || entry.contains(": ")
            || !is_indented && entry.trim_end_matches('=').contains(['=', ':']);
        let is_string = entry.starts_with(QUOTES) && entry.ends_with(QUOTES);
        if !is_string && (is_mapping || entry.contains(' ')) {
            break;
        }
        let is_word = entry.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let bare = if is_word && site.after.starts_with(':') { place } else { Place::Open };
        secrets.extend(site.take(&site.text[span.start..], [place, bare], Bounds::Plain));
        if item.is_none() {
            break;
        }
    }
    secrets
}

fn next_argument(after_first: &str) -> Option<&str> {
    let rest = past_space(skip(after_first, |c| c == ' ').strip_prefix(',')?);
    Some(["default=", "default: "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest))
}

fn alternative(after: &str) -> Option<&str> {
    const WAYS: [&str; 9] = [
        "||",
        "??",
        "?:",
        "or ",
        ".unwrap_or(",
        ".unwrap_or_else(|_|",
        ".orElse(",
        ".type(",
        ".fill(",
    ];
    // Ruby's `fetch` takes its default as a block.
    if let Some(block) = after.strip_prefix(QUOTES).and_then(|it| it.strip_prefix(") { ")) {
        return Some(block);
    }
    let rest = skip(after, |c| c.is_whitespace() || "\"')]".contains(c));
    Some(past_space(WAYS.iter().find_map(|way| rest.strip_prefix(way))?))
}

/// Passes over white space, and the number or sign in front of a new line.
fn past_space(text: &str) -> &str {
    let rest = skip(text, |c| " \t\r".contains(c));
    let rest = rest.strip_prefix('\\').filter(|it| it.starts_with('\n')).unwrap_or(rest);
    rest.strip_prefix('\n')
        .map_or(rest, |line| skip(literal::past_gutter(line), char::is_whitespace))
}

fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_in_name).len()..]
}
