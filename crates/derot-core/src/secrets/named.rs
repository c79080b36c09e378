//! Values whose name says that they are secret: in assignments, flags, headers, query strings and
//! prose. Code is full of such names, so the less a place looks like data, the more the value must
//! look like a secret.

use std::ops::Range;

use super::value::{self, is_one_of, words};

/// One of these is in every name that counts.
pub const HINTS: &[&str] = &["pass", "pwd", "secret", "token", "key", "auth", "credential", "sig"];

/// A longer value is judged by its start.
const JUDGED: usize = 128;

/// The whole name of which `hint` is a part.
pub fn name_around(text: &str, hint: Range<usize>) -> Range<usize> {
    let in_name = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-');
    let bytes = text.as_bytes();
    let mut start = hint.start - bytes[..hint.start].iter().rev().take_while(in_name).count();
    // The letter of an escaped newline or tab is no part of it.
    if start < hint.start && text[..start].ends_with('\\') {
        start += 1;
    }
    start..hint.end + bytes[hint.end..].iter().take_while(in_name).count()
}

pub fn secret_after(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, after, name) = (&text[..name.start], &text[name.end..], &text[name]);
    // The user in a URL, whose password has a rule of its own.
    if before.ends_with("://") {
        return None;
    }
    let (link, rest) = link(before, name, after)?;
    let says = says(before, name, link)?;
    let (quote, rest) = opening_quote(rest);
    let judged = crate::text::head(rest, JUDGED);
    let length = value_length(judged, quote, link);
    let site = Site { before, name, link, quoted: quote.is_some(), after: &rest[length..] };
    if !site.holds_secret(says, &judged[..length]) {
        return None;
    }
    let start = text.len() - rest.len();
    Some(start..start + value_length(rest, quote, link))
}

/// What it takes for a value that stands apart from its name to count as a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// Its place holds data, so it is judged as a quoted value is.
    Data,
    /// It must also look like one.
    Looks,
    /// The same, as an entry of a list, whose name may be a plural.
    Entry,
}

/// The value at the start of `rest`, which is an end of `text`, if it is a secret of `name`.
pub fn secret_at(text: &str, name: &str, rest: &str, proof: Proof) -> Option<Range<usize>> {
    let link = Link::Assignment;
    let singular = || name.strip_suffix(['s', 'S']).filter(|_| proof == Proof::Entry);
    let says = says("", name, link).or_else(|| says("", singular()?, link))?;
    let (quote, rest) = opening_quote(rest);
    let judged = crate::text::head(rest, JUDGED);
    let (value, after) = rest.split_at(value_length(judged, quote, link));
    let site = Site { before: "", name, link, quoted: true, after };
    let looks = match says {
        Says::Password => value::is_credential(value) && !value.to_lowercase().contains("pass"),
        Says::Secret => value::is_random(value),
        Says::Maybe => value::is_random(value) && value.len() >= 12,
    };
    let is_call = quote.is_none() && after.starts_with(['(', '[']);
    let is_proven = proof == Proof::Data || looks && !value.contains(' ');
    let start = text.len() - rest.len();
    (is_proven && !is_call && site.holds_secret(says, value))
        .then(|| start..start + value_length(rest, quote, link))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Says {
    /// Chosen by a person, so it may be short or a plain word.
    Password,
    Secret,
    /// As often something else, such as a lexer's token or a map's key.
    Maybe,
}

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `NAME=value`, `--name value` or `<name>value`: text, with or without quotes.
    Setting,
    /// `?name=value`
    Query,
    /// `name = value` or `name: value`: without quotes it is likely code.
    Assignment,
    /// `the name is value`
    Prose,
    /// `name value`
    Space,
}

struct Site<'a> {
    before: &'a str,
    name: &'a str,
    link: Link,
    quoted: bool,
    after: &'a str,
}

impl Site<'_> {
    fn holds_secret(&self, says: Says, value: &str) -> bool {
        const NOT_VALUES: &str = "any argon2 auto base64 bcrypt bool boolean bytes default disabled \
            empty enabled env false hidden include inherit integer invalid missing nil none null \
            number object omit optional required same-origin set sha256 str string text true \
            uint8array undefined unknown unset varchar write read";
        let shortest = if says == Says::Password { 4 } else { 8 };
        if value.len() < shortest || is_one_of(value, NOT_VALUES) || self.is_code(says, value) {
            return false;
        }
        if !value::is_literal(value) || value::is_location(value) {
            return false;
        }
        if value.contains(' ') {
            // A message about a password begins as a sentence does, or mentions it.
            let message = value.starts_with(|c: char| !c.is_ascii_lowercase())
                || words(value).any(|word| is_one_of(word, "be is must not password required"));
            return says == Says::Password && self.link != Link::Space && !message;
        }
        let (random, mixed) = (value::is_random(value), value::is_mixed(value));
        let number = value.bytes().all(|b| b.is_ascii_digit());
        let says_itself = words(value).last().is_some_and(|last| ends_with(self.name, last));
        let data = self.quoted || self.is_data();
        match (says, self.link) {
            (Says::Password, Link::Prose | Link::Space) => {
                let term = value.contains('-') && value::is_wordy(value);
                (self.quoted && self.link == Link::Prose && !value.contains('_') && !says_itself)
                    || (mixed && value.len() >= 6 && !term)
                    || (self.quoted && self.name == "PASSWORD")
                    || (number && value.len() >= 6)
            }
            (_, Link::Prose) => random && mixed,
            (_, Link::Space) => says == Says::Secret && random && mixed && value.len() >= 16,
            (Says::Password, _) => mixed || number || (data && !says_itself),
            (Says::Secret, Link::Setting | Link::Query) if data && !self.quoted => true,
            (Says::Secret, _) => random || (data && (mixed || !says_itself)),
            (Says::Maybe, _) if self.quoted || self.link != Link::Assignment => {
                random && (mixed || value.len() >= 16)
            }
            (Says::Maybe, _) => random && mixed,
        }
    }

    /// Whether a bare word here is the value itself, and not a variable that holds it.
    fn is_data(&self) -> bool {
        let capitals = !self.name.contains(char::is_lowercase);
        let ends_line = self.after.is_empty() || self.after.starts_with(['\n', '\r']);
        match self.link {
            Link::Query => true,
            Link::Setting => {
                let argument = self.after.starts_with([',', ')']);
                capitals || self.name.starts_with('-') || !argument
            }
            Link::Assignment => {
                let indent = crate::text::tail(self.before, 64).trim_end_matches([' ', '-']);
                ends_line && (capitals || indent.is_empty() || indent.ends_with('\n'))
            }
            Link::Prose | Link::Space => false,
        }
    }

    /// A call, an index, a field of something, a type, or a name in `camelCase` or `snake_case`.
    fn is_code(&self, says: Says, value: &str) -> bool {
        if self.quoted {
            // In `"TOKEN=" + token` the quote closes a string.
            let outside = value.starts_with([' ', '+', ',', ')', ';', '.']);
            return outside && (value.len() < 16 || !value::is_random(value));
        }
        let name = value.trim_start_matches(['!', '*', '@', '+', '-']).trim_end_matches(['!', '?']);
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"_?!".contains(&b))
                && (part.len() < 8 || value::is_wordy(part))
        };
        // Such as `Uint8Array` or `ed25519Seed`, which the digits make look random.
        let noun = words(name).last().filter(|word| word.len() >= 4 && value::is_wordy(word));
        let numbered = noun.is_some_and(|word| word.starts_with(char::is_uppercase))
            && words(name).count() <= 3
            && name.bytes().all(|b| b.is_ascii_alphanumeric());
        if numbered && self.link == Link::Assignment && says != Says::Password {
            return true;
        }
        if !name.split(['.', ':']).filter(|part| !part.is_empty()).all(is_name) {
            return value.contains("->") || value.starts_with(['=', '-']);
        }
        let env = self.link == Link::Setting && !self.name.contains(char::is_lowercase);
        let compound = words(name).count() > 1 && !value::is_mixed(name);
        let capitalised = name.starts_with(char::is_uppercase) && !value::is_mixed(name);
        (self.after.starts_with(['(', '[', '<']) && !self.after.starts_with("</"))
            || (name.contains(['.', ':']) && !env)
            || (self.link == Link::Assignment && (compound || capitalised))
            || (self.link == Link::Setting && !env && name.eq_ignore_ascii_case(self.name))
    }
}

fn link<'a>(before: &str, name: &str, after: &'a str) -> Option<(Link, &'a str)> {
    let blank = [' ', '\t'];
    if let Some(rest) = after.strip_prefix('=').filter(|rest| !rest.starts_with(['=', '>', ' '])) {
        let query = before.ends_with(['?', '&']) || before.ends_with("&amp;");
        return Some((if query { Link::Query } else { Link::Setting }, rest));
    }
    if let Some(rest) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return Some((Link::Setting, rest));
    }
    let closed =
        after.trim_start_matches(['\\', '"', '\'', '`', ']', '*']).trim_start_matches(blank);
    // A type may stand between the name and its value.
    let typed = [": str =", ": string =", ": &str =", ": String ="];
    if let Some(rest) =
        typed.iter().chain(&[":=", "=>", "=", ":"]).find_map(|s| closed.strip_prefix(s))
    {
        let operator = rest.starts_with(['=', ':', '~']);
        let rest = rest.strip_prefix("** ").unwrap_or(rest);
        return (!operator).then(|| (Link::Assignment, rest.trim_start_matches(blank)));
    }
    let rest = after.strip_prefix(' ')?;
    if name.starts_with("--") {
        return Some((Link::Setting, rest));
    }
    // "The password for the test account is …"
    let near = crate::text::head(after, if rest.starts_with("for ") { 60 } else { 8 });
    let verb = [" is now ", " is: ", " is ", " was ", " to "].iter().find_map(|verb| {
        let at = near.find(verb).filter(|at| *at == 0 || rest.starts_with("for "))?;
        Some(&after[at + verb.len()..])
    });
    Some(verb.map_or((Link::Space, rest), |rest| (Link::Prose, rest)))
}

/// What a name says of its value. Its last word decides: a `token_count` is a count.
fn says(before: &str, name: &str, link: Link) -> Option<Says> {
    const VARIANTS: &str = "b base dev hex live local new old prod production staging test value";
    const KEYS: &str = "access account admin api app auth client deploy encryption license master \
        private role secret service signing subscription";
    const TOKENS: &str = "access api auth bearer bot github npm oauth private refresh session";
    let telling = |word: &&str| !is_one_of(word, VARIANTS) && !word.starts_with(char::is_numeric);
    let name = crate::text::tail(name, 64);
    let (previous, last) =
        words(name).filter(telling).fold(("", ""), |(_, last), word| (last, word));
    // In prose the words stand apart: "API key".
    let spoken = crate::text::tail(before, 16).strip_suffix(' ').and_then(|s| s.rsplit(' ').next());
    let qualifier = if previous.is_empty() { spoken.unwrap_or_default() } else { previous };
    let variable = !previous.is_empty() && !name.contains(char::is_lowercase);
    let is = |list: &str| list.split(' ').any(|word| ends_with(last, word));
    if is("password passwd passphrase") {
        Some(Says::Password)
    } else if is_one_of(last, "pass pwd") {
        let account = is_one_of(previous, "admin db ftp mail mysql pg redis root smtp ssh user");
        let setting = link == Link::Setting && (name.starts_with("--") || before.ends_with(';'));
        let maybe =
            matches!(link, Link::Setting | Link::Query | Link::Assignment) && name != "PASS";
        if account || setting || (variable && link == Link::Setting) {
            Some(Says::Password)
        } else {
            maybe.then_some(Says::Maybe)
        }
    } else if is("secret apikey secretkey accesskey authtoken accesstoken") {
        Some(Says::Secret)
    } else if is("token") {
        let sure = is_one_of(qualifier, TOKENS)
            || name.starts_with("--")
            || (variable && link == Link::Setting);
        Some(if sure { Says::Secret } else { Says::Maybe })
    } else if is_one_of(last, "key") && is_one_of(qualifier, KEYS) {
        Some(Says::Secret)
    } else if is_one_of(last, "key") {
        let harmless = is_one_of(previous, "cache gpg idempotency partition primary public sort");
        (link == Link::Query || (variable && !harmless)).then_some(Says::Maybe)
    } else if is_one_of(last, "sig signature") {
        (link == Link::Query).then_some(Says::Maybe)
    } else {
        let stated = !matches!(link, Link::Prose | Link::Space);
        (stated && is_one_of(last, "auth authorization credential credentials"))
            .then_some(Says::Maybe)
    }
}

/// A quote may be escaped, as in JSON within JSON.
fn opening_quote(rest: &str) -> (Option<&str>, &str) {
    let bare = rest.trim_start_matches('\\');
    match bare.strip_prefix(['"', '\'', '`']) {
        Some(inside) => (Some(&rest[..rest.len() - inside.len()]), inside),
        None => (None, rest),
    }
}

fn value_length(rest: &str, quote: Option<&str>, link: Link) -> usize {
    if let Some(quote) = quote {
        let ends = |at: &usize| {
            let (before, here) = rest.as_bytes().split_at(*at);
            matches!(here[0], b'\n' | b'\r')
                || (here.starts_with(quote.as_bytes()) && !before.ends_with(b"\\"))
        };
        return (0..rest.len()).find(ends).unwrap_or(rest.len());
    }
    let mut chars = rest.char_indices().peekable();
    let mut end = rest.len();
    while let Some((at, c)) = chars.next() {
        // Within a password, `&` is followed by more of it.
        let joins = c == '&'
            && link != Link::Query
            && at > 0
            && chars.peek().is_some_and(|(_, next)| next.is_alphanumeric());
        let pair = || {
            rest[at..].bytes().skip(1).find(|b| !b.is_ascii_alphanumeric() && *b != b'_')
                == Some(b'=')
        };
        // Scripts from Hangul on are written without spaces, so they are the sentence going on.
        let written = c.is_ascii_graphic() || (c.is_alphabetic() && c < '\u{1100}');
        if !written || ("\"'`\\,;&|()[]{}<>".contains(c) && (!joins || pair())) {
            end = at;
            break;
        }
    }
    let sentence: &[char] = if link == Link::Prose { &['.', ':', '?', '*'] } else { &['.', ':'] };
    let trimmed = rest[..end].trim_end_matches(sentence);
    // An ellipsis marks a placeholder, and stays with it.
    if rest[trimmed.len()..].starts_with("...") { end } else { trimmed.len() }
}

fn ends_with(name: &str, word: &str) -> bool {
    let start = name.len().checked_sub(word.len());
    start.and_then(|start| name.get(start..)).is_some_and(|end| end.eq_ignore_ascii_case(word))
}
