//! The value that follows a telling name: in assignments, declarations, flags, headers, queries,
//! connection strings and XML.

use std::ops::Range;

use super::literal::{self, Bounds, Literal, QUOTES};
use super::names::{self, Name, Strength};
use super::noise::{self, is_noise};
use super::value::{self, Place};
use super::words::{List, is_one_of, randomness, words};
use super::{code, labels};
use crate::slice::head;

pub const BLANK: [char; 2] = [' ', '\t'];

/// A telling name in its text. Every `rest` that its methods take is an end of `text`.
pub struct Site<'a> {
    pub text: &'a str,
    pub name: Name<'a>,
    /// Where the name starts.
    pub start: usize,
    /// Its line up to the name, without a prefix such as the `db.` of `db.password`.
    pub before: &'a str,
    pub after: &'a str,
}

impl<'a> Site<'a> {
    pub fn new(text: &'a str, span: Range<usize>) -> Option<Self> {
        let (line, word) = (literal::line_before(text, span.start), &text[span.clone()]);
        // The user in a URL, whose password has a rule of its own.
        if line.ends_with("://") {
            return None;
        }
        // In `ok ? "pass" : "fail"`, the colon ties no value to a name.
        if line.strip_suffix(QUOTES).is_some_and(|it| it.trim_end().ends_with('?')) {
            return None;
        }
        let is_signed = is_one_of(word, "sig signature x-amz-signature x-goog-signature");
        let name = match line.ends_with(['?', '&']) || line.ends_with("&amp;") {
            true if is_signed || word == "key" => Name::read("", "token")?,
            // OAuth's codes and the keys of Azure's functions.
            true if word == "code" => Name::read("", "key")?,
            _ if is_one_of(word, "pass") => short_password(line, word, &text[span.end..])?,
            _ => Name::read(line, word)?,
        };
        let before = line.trim_end_matches(|c: char| is_in_name(c) || c == '.');
        Some(Self { text, name, start: span.start, before, after: &text[span.end..] })
    }

    pub fn value(&self) -> Option<Range<usize>> {
        if let Some(rest) = self.after.strip_prefix('=').filter(|it| !it.starts_with([' ', '\t'])) {
            return self.setting(rest);
        }
        // An arm of a `match`, where the name is a variant.
        if self.after.starts_with(" =>") && self.name.text.starts_with(char::is_uppercase) {
            return None;
        }
        self.element()
            .or_else(|| self.take_string(self.declared()?, Place::Quoted))
            .or_else(|| self.assignment(assigned(self.after)?))
            .or_else(|| self.spaced())
    }

    /// The value at the start of `rest`, if it is a secret. With quotes it is judged as standing in
    /// the first of `places`, and without them in the second.
    pub fn take(&self, rest: &str, places: [Place; 2], bounds: Bounds) -> Option<Range<usize>> {
        let start = self.offset(rest);
        // In `"password=" + password`, the quote closes the string that the name is in.
        let enclosing = literal::open_quote(literal::line_before(self.text, start));
        let may_close = enclosing.is_some_and(|quote| rest.starts_with(quote));
        let found = literal::secret_at(self.text, start, bounds, |literal| {
            let value = &self.text[literal.span.clone()];
            let place = places[usize::from(!literal.is_quoted)];
            if may_close && !(value::is_random(value) && randomness(value) >= 15) {
                return false;
            }
            let is_call = value.contains(['(', '['])
                && (value.contains([')', ']'])
                    || value.ends_with(['(', '['])
                    || !self.ends_line(literal.end))
                && randomness(value) < 5;
            let may_be_code = !literal.is_quoted && (place != Place::Setting || is_call);
            // A file of variables holds settings, whatever their values look like.
            let may_be_label = !self.name.is_variable() || self.after.starts_with(QUOTES);
            value::is_secret(&self.name, place, value)
                && !(may_be_code && self.is_code(literal))
                && !(may_be_label && labels::is_label(self.text, literal.span.clone()))
        });
        noise::missed(self, start, found.as_ref()).filter(|_| bounds != Bounds::Element).or(found)
    }

    /// The same for a value that must have quotes.
    pub fn take_string(&self, rest: &str, place: Place) -> Option<Range<usize>> {
        let is_string =
            literal::string_at(self.text, self.offset(rest)).is_some() || rest.starts_with(QUOTES);
        is_string.then(|| self.take(rest, [place, Place::Open], Bounds::Plain))?
    }

    pub fn offset(&self, rest: &str) -> usize {
        self.text.len() - rest.len()
    }

    /// `rest` up to the end of its line.
    pub fn line(&self, rest: &str) -> &'a str {
        literal::line_after(self.text, self.offset(rest))
    }

    /// `rest` up to a space or the end of its line.
    pub fn word(&self, rest: &str) -> &'a str {
        self.line(rest).split(' ').next().unwrap_or_default()
    }

    /// Nothing but indentation, or a list's dash, comes before the name.
    pub fn starts_line(&self) -> bool {
        let line = self.before.rsplit("\\n").next().unwrap_or_default();
        literal::past_gutter(line).trim_matches([' ', '\t', '-', '"', '\'']).is_empty()
    }

    /// Whether nothing but a comment follows `at` on its line.
    pub fn ends_line(&self, at: usize) -> bool {
        let rest = literal::line_after(self.text, at);
        rest.trim().is_empty() || rest.starts_with("\\n") || rest.trim_start().starts_with("# ")
    }

    fn is_code(&self, literal: &Literal) -> bool {
        let line = literal::line_after(self.text, literal.span.start);
        let word = line.split(char::is_whitespace).next().unwrap_or_default();
        let value = &self.text[literal.span.clone()];
        let goes_on = word.len() < line.trim_end().len() || word.len() >= 64;
        let is_dense = self.before.ends_with(['{', ',', ';', '(', '"', '/'])
            && self.text[..literal.span.start].ends_with([':', '=']);
        let is_operand = self.text[literal.end..].starts_with([',', ';', ')']);
        let is_variable = value.bytes().all(|b| b.is_ascii_alphanumeric())
            && words(value).last().is_some_and(names::is_telling);
        is_operand && is_variable
            || code::is_expression(value, goes_on || word.len() > value.len(), is_dense)
    }

    /// `NAME=value`, with no spaces.
    fn setting(&self, rest: &str) -> Option<Range<usize>> {
        if rest.starts_with(['=', '>', '~']) && !self.name.is_variable() && !self.name.is_flag() {
            let word = self.word(rest);
            // It is an operator, unless it is the first character of a password.
            if (rest[1..].starts_with(['"', '\'']) || randomness(word) < 5) && !is_noise(word) {
                return self.assignment(assigned(self.after)?);
            }
        }
        let rest = rest.strip_prefix("\\\n").map_or(rest, |it| skip(it, |c| BLANK.contains(&c)));
        let separator = match self.before.chars().next_back() {
            Some('?' | '&') => Some('&'),
            Some(';') if self.before.ends_with("&amp;") => Some('&'),
            Some(mark @ (';' | ',')) => Some(mark),
            _ if self.name.is_variable() => None,
            _ if self.name.text.starts_with(char::is_uppercase) => Some(';'),
            _ => Some('&').filter(|_| !self.starts_line()),
        };
        let word = self.word(rest);
        let is_in_env_file = self.before.is_empty() && self.name.is_variable();
        let is_argument = !is_in_env_file
            && (self.before.trim_end().ends_with(['(', ','])
                || word.trim_end_matches(':').ends_with([',', ')'])
                || word.ends_with(';') && separator != Some(';'));
        let is_last_argument = self.before.trim_end().ends_with(['(', ',']) && word.ends_with(')');
        let is_data = self.name.is_flag()
            || self.name.is_variable() && !word.ends_with(',') && !is_last_argument
            || !is_argument;
        let is_shell = self.name.is_variable() && self.starts_line() && !is_argument;
        let places = match (is_shell || self.name.is_flag(), is_data) {
            (true, _) => [Place::Setting, Place::Setting],
            (false, true) => [Place::Quoted, Place::Setting],
            (false, false) => [Place::Quoted, Place::Open],
        };
        // ODBC wraps a value that holds a separator in braces.
        let braced = rest.strip_prefix('{').filter(|_| separator == Some(';')).and_then(|inside| {
            let line = self.line(inside);
            let value = &line[..line.find("};").or(line.rfind('}'))?];
            let start = self.offset(inside);
            value::is_credential(&value.replace(' ', "")).then(|| start..start + value.len())
        });
        let found = self.take(rest, places, separator.map_or(Bounds::Plain, Bounds::Separator));
        let whole = braced.filter(|it| found.as_ref().is_none_or(|found| found.end <= it.end + 1));
        whole.or_else(|| Some(self.with_groups(found?)))
    }

    /// `name = value` and `name: value`, where a word without quotes is data only in a config file.
    fn assignment(&self, rest: &str) -> Option<Range<usize>> {
        let start = self.offset(rest);
        let line = literal::line_after(self.text, start);
        let entry = line.split(" #").next().unwrap_or_default().trim_end();
        let entry = if self.before.contains("\\n") {
            entry.split("\\n").next().unwrap_or_default()
        } else {
            entry
        };
        let is_colon = self.after.trim_start_matches(QUOTES).starts_with(':');
        let is_top = literal::past_gutter(self.before).is_empty();
        let is_config = self.starts_line() && (is_colon || is_top) && !entry.ends_with([',', ';']);
        let is_word =
            entry.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-');
        let is_data =
            is_config && !entry.contains(' ') && (is_word || is_colon && self.name.is_variable());
        let bare = if is_data { Place::Quoted } else { Place::Open };
        let is_prose = !self.starts_line() && self.before.ends_with([' ', '*']);
        let bounds = if is_prose { Bounds::Prose } else { Bounds::Plain };
        let found = self.take(rest, [Place::Quoted, bare], bounds);
        let is_phrase = is_config
            && self.name.strength >= Strength::Secret
            && !self.name.is_doubtful
            && !self.name.is_plural
            && entry.contains(' ')
            && !entry.starts_with(QUOTES)
            && (found.is_some()
                || is_colon
                    && entry.split(' ').count() >= 3
                    && entry.bytes().all(|b| b.is_ascii_lowercase() || b == b' '))
            && value::is_passphrase(entry);
        if is_phrase { Some(start..start + entry.len()) } else { found }
    }

    /// What follows `name: Type =`, `name string =` or `name[32] =`.
    pub fn declared(&self) -> Option<&'a str> {
        const TYPES: List = List::new("as byte char constant nvarchar progmem string text varchar");
        let (kind, _) = head(self.after, 60).split_once('=')?;
        let is_type = kind.starts_with([':', ' ', '[', '?', '!'])
            && kind.bytes().all(|b| b.is_ascii_alphanumeric() || b" _:&'<>[]()?|.*".contains(&b))
            && kind.contains(|c: char| c.is_alphanumeric() || c == '[')
            && kind.matches('(').count() == kind.matches(')').count()
            && (kind.starts_with(':')
                || words(kind).all(|word| {
                    TYPES.has(word) || word.starts_with(char::is_numeric) || kind.starts_with('[')
                }));
        let rest = self.after[kind.len() + 1..].trim_start_matches(BLANK);
        (is_type && kind.ends_with([' ', ']']) && !rest.starts_with(['=', '>'])).then_some(rest)
    }

    /// `<name>value</name>`, with or without attributes and line breaks.
    fn element(&self) -> Option<Range<usize>> {
        let tag =
            self.before.strip_suffix(':').map_or(self.before, |it| it.trim_end_matches(is_in_name));
        let (attributes, _) =
            head(self.after, 200).split_once('>').filter(|_| tag.ends_with('<'))?;
        let is_tag =
            attributes.is_empty() || attributes.starts_with(' ') && attributes.ends_with(QUOTES);
        let rest = skip(&self.after[attributes.len() + 1..], char::is_whitespace);
        // Without its closing tag, `<password>` is a placeholder in a usage line.
        let is_closed = head(rest, 8 << 10).contains(&format!("{}>", self.name.text))
            && head(rest, 8 << 10).contains("</");
        let is_text = !rest.starts_with('<')
            || rest.starts_with("<![")
            || attributes.is_empty()
                && self.after.len() == rest.len() + 1
                && !head(rest, 200).split("</").next()?.contains("><");
        (is_tag && is_text && is_closed)
            .then(|| self.take(rest, [Place::Quoted; 2], Bounds::Element))?
    }

    /// `--name value`, `ENV NAME value`, `#define NAME "…"` and `.netrc`.
    fn spaced(&self) -> Option<Range<usize>> {
        let rest = skip(self.after.strip_prefix(BLANK)?, |c| BLANK.contains(&c));
        let rest = rest.strip_prefix("\\\n").map_or(rest, |it| skip(it, |c| BLANK.contains(&c)));
        let mut earlier = self.before.split_whitespace().rev();
        let verb = earlier.next().unwrap_or_default();
        let word = head(rest, 40).split(char::is_whitespace).next().unwrap_or_default();
        let is_metavariable = word.bytes().all(|b| b.is_ascii_uppercase() || b"_[],".contains(&b))
            && randomness(word) < 5;
        let is_next_flag = word.starts_with('-') && (word.len() <= 3 || randomness(word) < 5);
        let is_compound = self.name.is_variable() || self.name.text.contains('_');
        let is_set = matches!(verb, "ENV" | "ARG" | "setx" | "setenv" | "proxy_set_header")
            || verb == "set" && is_compound && self.ends_line(self.offset(rest) + word.len());
        let is_directive = is_one_of(self.name.text, "requirepass masterauth")
            && self.ends_line(self.offset(rest) + word.len())
            || earlier.next() == Some("login") && self.before.contains("machine ");
        let is_flag = self.name.is_flag()
            && self.name.text.len() > 3
            && !self.name.text.starts_with("--no-")
            && !self.after.starts_with("  ");
        let is_prose = self.before.trim_start().starts_with(['#', '/', '*'])
            && word.bytes().all(|b| b.is_ascii_lowercase());
        let is_data = is_flag && !is_metavariable && !is_prose || is_set || is_directive;
        let quoted = if is_data || self.name.is_variable() || verb.eq_ignore_ascii_case("with") {
            Place::Quoted
        } else {
            Place::Open
        };
        let bounds = if is_data || self.starts_line() { Bounds::Plain } else { Bounds::Prose };
        let is_sure = is_data
            || self.name.strength == Strength::Password
                && !self.name.is_doubtful
                && !self.name.is_plural;
        let found = self
            .take(rest, [quoted, if is_data { Place::Setting } else { Place::Open }], bounds)
            .filter(|_| !is_next_flag)?;
        let value = &self.text[found.clone()];
        let is_exclaimed = !is_data
            && value.strip_suffix("ed!").is_some_and(|it| it.chars().all(char::is_lowercase));
        (is_sure && !is_exclaimed
            || quoted == Place::Quoted && found.start > self.offset(rest)
            || value::is_generated(value))
        .then_some(found)
    }

    /// Mail providers show an app password as four groups of four letters, and people paste it so.
    fn with_groups(&self, found: Range<usize>) -> Range<usize> {
        let line = literal::line_after(self.text, found.start).trim_end();
        let is_grouped = line.len() == 19 && line.split(' ').all(|group| group.len() == 4);
        if is_grouped { found.start..found.start + line.len() } else { found }
    }
}

/// A bare `pass` may be a field, and is more often the verb or a test's result.
fn short_password(before: &str, word: &str, after: &str) -> Option<Name<'static>> {
    let lead = literal::past_gutter(before).trim_end();
    let is_field = lead.is_empty()
        || lead.ends_with(['"', '\'', '{', ',', '.', '$'])
        || is_one_of(lead.rsplit(' ').next().unwrap_or_default(), "const let var");
    let is_tied = word == "pass" && assigned(after).is_some();
    let strength = if after.starts_with('=') || is_tied && is_field {
        Strength::Password
    } else {
        Strength::Maybe
    };
    let name = Name { text: "pass", strength, is_doubtful: false, is_plural: false };
    (after.starts_with('=') || is_tied).then_some(name)
}

/// What follows the `=`, `:`, `:=` or `=>` after a name.
pub fn assigned(after: &str) -> Option<&str> {
    const TIES: [&str; 8] = ["=>", ":=", "?=", "||=", "??=", "<-", "：", "="];
    // A property in C# has its accessors before its value.
    let accessors =
        after.strip_prefix(" { get;").and_then(|it| head(it, 20).find('}').map(|at| &it[at + 1..]));
    let tie = skip(accessors.unwrap_or(after), |c| "\\\"'`]* \t".contains(c));
    let rest = TIES.iter().chain(&[":"]).find_map(|it| tie.strip_prefix(it))?;
    let is_operator = rest.starts_with(['=', ':', '~']);
    let rest = rest.strip_prefix("** ").unwrap_or(rest);
    (!is_operator).then(|| skip(rest, |c| BLANK.contains(&c)))
}

/// Passes over the characters at the start that `is_skipped` picks, within reason.
pub fn skip(text: &str, is_skipped: impl Fn(char) -> bool) -> &str {
    let near = head(text, 200);
    &text[near.len() - near.trim_start_matches(is_skipped).len()..]
}

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
