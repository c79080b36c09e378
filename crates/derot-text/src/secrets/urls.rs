//! The password in front of an `@`: in a URL, and in the connection strings of Go, Oracle and others.
//!
//! People do not escape these passwords, so one may hold `/`, `@`, `:` or anything but white space.

use std::ops::Range;

use super::named::is_in_name;
use super::value;
use super::words::{is_one_of, randomness};
use crate::slice::{head, tail};

/// How far the scheme and the host may be from the first `@`.
const REACH: usize = 512;

pub fn find(text: &str, spans: &mut Vec<Range<usize>>) {
    let mut done = 0;
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        if at < done {
            continue;
        }
        let before =
            tail(&text[done..at], REACH).rsplit(char::is_whitespace).next().unwrap_or_default();
        let after = head(&text[at..], REACH).split(char::is_whitespace).next().unwrap_or_default();
        let after = &after[..after.find("://").unwrap_or(after.len())];
        let start = at - before.len();
        let found = password(&text[start..at + after.len()], before.len());
        done = found.as_ref().map_or(at + after.len(), |it| start + it.end);
        spans.extend(found.map(|it| start + it.start..start + it.end));
    }
}

/// `word` has its first `@` at `first`.
fn password(word: &str, first: usize) -> Option<Range<usize>> {
    let end = host_sign(word, first)?;
    let (login, host) = (&word[..end], &word[end + 1..]);
    let is_dsn =
        ["tcp(", "unix(", "tcp4(", "tcp6(", "cloudsql("].iter().any(|it| host.starts_with(it));
    // With nothing before the user, the first colon is the one, whatever the password holds.
    let plain = login.split_once(':').filter(|(user, secret)| {
        let is_url = secret.starts_with("//") && is_one_of(user, "mysql mariadb tidb");
        is_dsn && user.chars().all(is_in_name) && !is_url && !is_one_of(user, "dsn url uri")
    });
    if let Some((_, secret)) = plain {
        return value::is_literal(secret).then(|| end - secret.len()..end);
    }
    if let Some(scheme) = word[..first].rmatch_indices("://").map(|(at, _)| at).find(|at| {
        !word[..*at]
            .rsplit_once("://")
            .is_some_and(|(_, user)| user.bytes().all(|b| b.is_ascii_alphanumeric()))
    }) {
        return in_url(&login[..scheme], &login[scheme + 3..], host)
            .map(|length| end - length..end);
    }
    if let Some(at) = login.find("oracle:") {
        let secret = login[at..].split_once('/')?.1;
        return value::is_literal(secret).then(|| end - secret.len()..end);
    }
    // The colon after the user, and not one after a key such as `dsn:"`.
    let colon = login.match_indices(':').map(|(at, _)| at).find(|at| {
        let is_key = login[at + 1..].starts_with(['"', '\''])
            && login[at + 2..].split_once(':').is_some_and(|(user, _)| randomness(user) < 5);
        let is_path = login[*at..].starts_with("::") && login[*at..].contains("(\"");
        login[..*at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '}')
            && !is_key
            && !is_path
    })?;
    let secret = &login[colon + 1..];
    let name = host_name(host);
    let port =
        host[name.len()..].strip_prefix(':').is_some_and(|it| it.starts_with(char::is_numeric))
            && !name.starts_with("sha");
    let is_address = port
        || host.starts_with(['/', '('])
        || host.starts_with("localhost")
        || (name.contains('.') && name.ends_with(char::is_alphabetic)
            || host[name.len()..].starts_with('/') && host.contains('?'))
            && value::is_random(secret)
            && randomness(secret) >= 15;
    let is_plain = login[..colon].ends_with("mailto")
        || secret.contains(['(', '"']) && randomness(secret) < 10
        // A pattern such as `/^(a:b|c)@/`.
        || login.contains("/^");
    (is_dsn && value::is_literal(secret) || is_address && !is_plain && value::is_credential(secret))
        .then(|| colon + 1..end)
}

/// The length of the secret at the end of `login`.
fn in_url(scheme: &str, login: &str, host: &str) -> Option<usize> {
    let Some((user, secret)) = login.split_once(':') else {
        // A token may take the user's place.
        return (value::is_generated(login) && !login.contains(['/', '.'])).then_some(login.len());
    };
    if value::is_generated(user)
        && !user.contains(['/', '.'])
        && is_one_of(secret, " x x-oauth-basic")
    {
        return Some(login.len());
    }
    // In `http://localhost:3000/@vite/client`, what looks like a password is a port and a path.
    let path = secret.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port =
        path.len() < secret.len() && path.starts_with(['/', '?', '#', '"', '\'', ',', ')']);
    let is_host = user.contains('.') && !user.contains('@') || user == "localhost";
    let is_web = ["http", "https", "ws"].iter().any(|it| scheme.ends_with(it));
    let is_path = user.contains(['/', '[', '"', '?'])
        || is_port && (is_host && is_web || randomness(path) < 0);
    // The login that a local database comes with protects nothing.
    let is_stock = is_one_of(host_name(host), "localhost 127.0.0.1")
        && (secret == user || is_one_of(secret, "postgres root guest admin"));
    (!is_path && !is_stock && value::is_literal(secret)).then_some(secret.len())
}

/// The `@` before the host. It is the last one, unless an earlier one starts a readable address.
fn host_sign(word: &str, first: usize) -> Option<usize> {
    let signs = word[first..].match_indices('@').map(|(at, _)| first + at);
    let mut signs = signs
        .filter(|at| {
            word[at + 1..].starts_with(|c: char| c.is_alphanumeric() || "[${%</(_".contains(c))
        })
        .take(16)
        .peekable();
    loop {
        let sign = signs.next()?;
        let Some(next) = signs.peek() else { return Some(sign) };
        let address = &word[sign + 1..*next];
        let has_path = address[host_name(address).len()..]
            .starts_with(['/', ':', '"', '\'', ',', '('])
            && address.contains(['/', ',']);
        if has_path && host_name(address).len() > 1 && address.len() >= 8 && randomness(address) < 0
        {
            return Some(sign);
        }
    }
}

fn host_name(address: &str) -> &str {
    address
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c))
        .next()
        .unwrap_or_default()
}
