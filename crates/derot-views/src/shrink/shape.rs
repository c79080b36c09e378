//! What a line looks like with its names and numbers taken out. Nothing here knows any one tool.

use derot_text::hash;

use super::field;

/// Stand in a shape for a field that states an outcome. No line holds control characters.
pub const FAILS: char = '\u{1}';
pub const PASSES: char = '\u{2}';

/// Hashes of a line, from the least detail to the most.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keys {
    /// Its first plain word, and the statuses that it states.
    pub family: u64,
    /// Its punctuation, and where its tokens stand.
    pub layout: u64,
    /// Its plain words, punctuation, field names and statuses.
    pub shape: u64,
    /// All but its bare numbers, times and hashes.
    pub identity: u64,
    /// All but its times and measurements.
    pub content: u64,
}

/// A word, a name or a number.
#[derive(Debug, Clone, Copy)]
pub struct Token {
    /// Its offset in the line.
    pub start: usize,
    pub length: usize,
    pub class: Class,
    /// A hash of its text. Times and measurements differ all the time, so they share one value.
    pub value: u64,
    /// A hash of its text without the digits, so that `job_1` and `job_2` have the same.
    pub form: u64,
    /// For a number, how many digits it has before the point. Otherwise 0.
    pub digits: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Letters only. It is part of the shape.
    Word,
    /// An identifier, a path or a quoted word.
    Name,
    /// A whole number, which may be a code.
    Integer,
    /// A fraction, a number with a unit, or a part of a time.
    Measurement,
}

/// The last line that was read. Its buffers are used again for the next.
#[derive(Default)]
pub struct Parsed {
    /// The line's plain words and punctuation, with `*` for every other token.
    pub shape: String,
    pub tokens: Vec<Token>,
}

impl Parsed {
    pub fn read(&mut self, line: &str) -> Keys {
        let Self { shape, tokens } = self;
        shape.clear();
        tokens.clear();
        let (bytes, mut keys, mut at) = (line.as_bytes(), Keys::default(), 0);
        let is_inner = |b: &&u8| {
            b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'/' | b'-' | b'\\' | b'@')
        };
        let (mut last, mut is_quoted, mut previous) = (' ', false, [""; 3]);
        let (mut statuses, mut field_names, mut has_failed) = (0, 0, None);
        while at < bytes.len() {
            if !bytes[at].is_ascii_alphanumeric() && bytes[at] != b'_' {
                let c = line[at..].chars().next().unwrap_or(' ');
                at += c.len_utf8();
                is_quoted =
                    matches!(c, '\'' | '"' | '`' | '‘') && !last.is_alphanumeric() && last != '*';
                let c = if c.is_whitespace() { ' ' } else { c };
                // Collapse repeated punctuation, so that ruled lines of any length have the same
                // shape.
                if std::mem::replace(&mut last, c) != c {
                    shape.push(c);
                    keys.layout = mix(keys.layout, c.into());
                }
                continue;
            }
            let length = bytes[at..].iter().take_while(is_inner).count();
            let word = line[at..at + length].trim_end_matches(['.', '-']);
            let (before, after) = (&line[..at], &line[at + word.len()..]);
            let is_name = is_quoted && after.starts_with(['\'', '"', '`', '’']);
            let token = Token::new(before, word, after, is_name);
            let field = match token.class {
                Class::Integer => field::code(previous, before, word, after),
                _ => field::at(before, word, after),
            };
            if let Some(field) = field {
                statuses = hash::chain(statuses, field.status);
                has_failed = has_failed.max(field.has_failed);
            }
            let is_field_name = after.starts_with('=') || is_name && after.get(1..2) == Some(":");
            if is_field_name && token.form == token.value {
                field_names = mix(field_names, token.value);
            }
            if word.ends_with("Error") || word.ends_with("Exception") {
                shape.push_str(word.rsplit('.').next().unwrap_or(word));
            } else if token.class == Class::Word {
                shape.push_str(word);
                keys.family = if keys.family == 0 { token.value } else { keys.family };
            } else {
                shape.push(if word == "0" { '0' } else { '*' });
            }
            if !bytes[at].is_ascii_digit() && !is_hash(word) {
                keys.identity = mix(keys.identity, token.value);
            }
            keys.layout = mix(keys.layout, 1);
            keys.content = mix(keys.content, token.value);
            tokens.push(token);
            previous = [word, previous[0], previous[1]];
            at += word.len();
            last = if shape.ends_with('*') { '*' } else { 'a' };
        }
        shape.extend(has_failed.map(|has_failed| if has_failed { FAILS } else { PASSES }));
        keys.shape = hash::of(shape.trim()) ^ statuses ^ field_names;
        Keys { family: keys.family ^ statuses, content: keys.content ^ keys.shape, ..keys }
    }
}

impl Token {
    fn new(before: &str, word: &str, after: &str, is_name: bool) -> Self {
        let (mut value, mut form, mut letters) = (0, 0, 0);
        for byte in word.bytes() {
            value = mix(value, byte.into());
            form = if byte.is_ascii_digit() { form } else { mix(form, byte.into()) };
            letters += usize::from(byte.is_ascii_alphabetic());
        }
        let class = if letters == word.len() && !is_name { Class::Word } else { Class::Name };
        let token = Self { start: before.len(), length: word.len(), class, value, form, digits: 0 };
        let digits = word.bytes().take_while(u8::is_ascii_digit).count();
        if digits == 0 {
            return Self { form: if is_hash(word) { 0 } else { form }, ..token };
        }
        let is_time = matches!(after.as_bytes(), [b':', b'0'..=b'9', ..])
            || matches!(before.as_bytes(), [.., b'0'..=b'9', b':']);
        let unit = &word[digits..];
        let unit = unit.strip_prefix('.').unwrap_or(unit);
        let unit = unit.trim_start_matches(|c: char| c.is_ascii_digit());
        if is_time {
            Self { class: Class::Measurement, value: 0, form: 0, ..token }
        } else if digits == word.len() {
            Self { class: Class::Integer, digits, ..token }
        } else if is_hash(word) {
            Self { form: 0, ..token }
        } else if unit.len() <= 3 && unit.len() == letters {
            Self { class: Class::Measurement, value: 0, form: hash::of(unit), digits, ..token }
        } else {
            token
        }
    }
}

/// Extends a hash. It runs for every byte of the output, so it is as cheap as can be.
pub fn mix(hash: u64, more: u64) -> u64 {
    (hash.rotate_left(5) ^ more).wrapping_mul(0x517c_c1b7_2722_0a95)
}

fn is_hash(word: &str) -> bool {
    word.len() >= 8 && word.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-')
}

/// Whether it names a line of a file: `a.rs:12`, `a.ts(1,2)`, `"a.py", line 3`, `a.cs:line 4`.
pub fn has_place(line: &str) -> bool {
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    line.match_indices('.').any(|(at, _)| {
        let rest = line[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let leads = [":", "(", ":[", ":line ", "\", line ", " line ", " on line ", ", line "];
        rest.len() + at + 1 < line.len()
            && leads.iter().any(|lead| rest.strip_prefix(lead).is_some_and(is_number))
    })
}
