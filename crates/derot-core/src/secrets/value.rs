//! Tells a secret's value from what stands in for one: a reference, a placeholder, a name or a path.

use super::MASK;

/// Written out in full: no variable, template, placeholder or mask.
pub fn is_literal(value: &str) -> bool {
    !value.is_empty() && !is_reference(value) && !is_placeholder(value)
}

/// With a vendor's prefix, only a name or an obvious stand-in is let through.
pub fn is_token(value: &str) -> bool {
    let rest = value.split_once(['-', '_']).map_or(value, |(_, rest)| rest);
    let named = rest.contains(['-', '_']) && is_wordy(rest);
    !named && !is_filler(value)
}

/// Sent to prove who one is: long enough, and more than words.
pub fn is_credential(value: &str) -> bool {
    value.len() >= 8 && is_literal(value) && (is_mixed(value) || is_random(value))
}

/// After `-p`, which other commands on the line use for ports.
pub fn is_password_argument(value: &str) -> bool {
    is_literal(value) && value.split(':').nth(1).is_none_or(|port| port.parse::<u16>().is_err())
}

/// Not made of words, and not just a number.
pub fn is_random(value: &str) -> bool {
    value.len() >= 8
        && value.bytes().all(|b| b.is_ascii_graphic())
        && value.bytes().any(|b| b.is_ascii_alphabetic())
        && is_literal(value)
        && !is_wordy(value)
}

/// Has letters, and also digits or the symbols that people put in passwords.
pub fn is_mixed(value: &str) -> bool {
    value.bytes().any(|b| b.is_ascii_alphabetic())
        && value.bytes().any(|b| b.is_ascii_digit() || b"!@#$%^*+".contains(&b))
}

/// Mostly pronounceable words, as names in code are.
pub fn is_wordy(value: &str) -> bool {
    let vowel = |c: char| "aeiouyAEIOUY".contains(c);
    let is_word = |word: &&str| {
        let sayable = word.contains(vowel) && word.split(vowel).all(|run| run.len() < 6);
        (word.len() >= 3 && sayable) || is_one_of(word, "db id is js jwt my of pw to ts")
    };
    let in_words: usize = words(value).filter(is_word).map(str::len).sum();
    let (count, length) = words(value).fold((0, 0), |(n, sum), word| (n + 1, sum + word.len()));
    in_words * 10 >= length * 7 && length >= count * 3
}

pub fn is_location(value: &str) -> bool {
    let path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let file = value.rsplit_once('.').is_some_and(|(_, extension)| {
        is_one_of(extension, "env go js json key md pem py rs toml ts tsx txt yaml yml")
    });
    let base64 = value.len() >= 32 && !value.contains(['.', '-', '_']) && !is_wordy(value);
    value.contains("://") || file || (path && !base64)
}

/// The runs of letters or digits in a name, split where its case changes.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let run = |from: usize, is: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|b| is(b)).count()
        };
        let end = match run(0, u8::is_ascii_uppercase) {
            0 if bytes.first()?.is_ascii_digit() => run(0, u8::is_ascii_digit),
            capitals @ (0 | 1) => run(capitals, u8::is_ascii_lowercase),
            capitals => {
                capitals - usize::from(bytes.get(capitals).is_some_and(u8::is_ascii_lowercase))
            }
        };
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

/// Whether `word` is in a space-separated list, in either case.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.split(['/', ':', '.']).next().unwrap_or_default();
        let plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        plain && (name.len() < 6 || is_wordy(name) || !name.contains(char::is_lowercase))
    };
    let constant = value.contains('_') && !value.contains(char::is_lowercase) && is_wordy(value);
    let marks = ["${", "$(", "{{", "#{", "process.env", "os.environ", "import.meta"];
    constant
        || value.starts_with(['<', '{', '[', '(', '\\'])
        || (value.starts_with('%')
            && (value.len() < 4 || value.ends_with('%') || value.starts_with("%(")))
        || value.strip_prefix('$').is_some_and(is_variable)
        || marks.iter().any(|mark| value.contains(mark))
}

fn is_placeholder(value: &str) -> bool {
    const STAND_INS: &str = "changeme dummy example fake here masked mock placeholder redacted \
        replace sample todo your";
    const NAMES: &str = "key pass passwd password pw pwd secret token value";
    is_filler(value)
        || is_one_of(value, NAMES)
        || value.contains(MASK)
        || value.contains("...")
        || value.contains('…')
        || !value.contains(char::is_alphanumeric)
        || (is_wordy(value) && words(value).any(|word| is_one_of(word, STAND_INS)))
}

/// Ends as `xxxx` and `****` do, or is all zeros.
fn is_filler(value: &str) -> bool {
    ["xxxx", "XXXX", "****", "0000000000000000"].iter().any(|filler| value.ends_with(filler))
        || is_one_of(value, "x xx xxx")
}
