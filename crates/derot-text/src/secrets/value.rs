//! Tells a secret's value from what stands in for one: a reference, a placeholder, a label or a path.
//!
//! Every exemption here is narrow, because a generated password may hold any character: a `$` or a
//! bracket alone never makes a value a reference.

use super::MASK;
use super::names::{self, Name, Strength};
use super::noise;
use super::words::{List, is_one_of, randomness, words};

/// What the place of a value says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Nothing but data can stand there, as in `NAME=value`.
    Setting,
    /// A string in code, which may also be a label or a message.
    Quoted,
    /// Anything can stand there, so the value has to look like a secret.
    Open,
}

/// Words that fill a secret's place in code, schemas and help texts.
const NOT_VALUES: List = List::new(
    "absent always argon2 argument auto base64 bcrypt blank bool boolean break buffer byte bytes char \
    confirmed continue default delete disabled empty enabled error false flag function hidden \
    include incorrect inherit input instead integer invalid missing never nil none nothing null nullable \
    number object omit option optional options parameter present prompt raise read required return same-origin \
    sensitive sha256 str string text true undefined unknown unset varchar void write wrong yield",
);
/// A phrase with one of these is a sentence about a password.
pub const FILLERS: List = List::new(
    "a an and are as at be by can cannot de enter for from has if in is it must no not of on or \
    please should than that the this to use used was when which will with without you your",
);

pub fn is_secret(name: &Name<'_>, place: Place, value: &str) -> bool {
    let shortest = match name.strength {
        Strength::Password => 4,
        Strength::Secret => 6,
        Strength::Maybe => 10,
        Strength::Faint => 20,
    };
    if value.len() < shortest
        || !is_literal(value)
        || is_location(value)
        || is_number(value)
        || NOT_VALUES.has(value.trim_end_matches('.'))
    {
        return false;
    }
    let place = if name.is_doubtful || name.is_plural && place == Place::Setting {
        Place::Open
    } else {
        place
    };
    match (name.strength, place) {
        (Strength::Faint, _) => is_generated(value),
        (Strength::Maybe, _) if is_login(name, value) || is_alternating(value) => true,
        (Strength::Maybe, Place::Setting) if name.is_variable() => {
            is_random(value) || is_credential(value)
        }
        (Strength::Maybe, _) => is_random(value) && randomness(value) >= 8 && !is_pattern(value),
        (_, Place::Setting) => !FILLERS.has(value),
        (_, Place::Quoted) if value.contains(' ') => is_passphrase(value),
        (_, Place::Quoted) => !is_label(name, value),
        (Strength::Password, Place::Open) => {
            is_credential(value) || value.len() >= 6 && value.bytes().all(|b| b.is_ascii_digit())
        }
        (Strength::Secret, Place::Open) => {
            is_random(value) || value.len() >= 10 && is_credential(value)
        }
    }
}

/// Written out in full: no variable, template, placeholder or mask.
pub fn is_literal(value: &str) -> bool {
    !value.is_empty() && (!is_reference(value) && !is_placeholder(value) || noise::is_noise(value))
}

/// With a vendor's prefix, only a name or an obvious stand-in is let through.
pub fn is_token(value: &str) -> bool {
    let rest = value.split_once(['-', '_']).map_or(value, |(_, rest)| rest);
    let is_name = randomness(rest) < if rest.contains(['-', '_']) { 0 } else { -20 };
    !is_name && !is_filler(value)
}

/// Random, or letters mixed with digits or symbols as people mix them in a password.
pub fn is_credential(value: &str) -> bool {
    const TERMS: List = List::new(
        "aes argon ascii base bcrypt cp ecdsa ed es hs http int ipv iso latin md oauth pbkdf pkcs \
        python rfc rs rsa sha ssl tls uint utf v x",
    );
    let has_symbol =
        value.trim_matches(['*', '?']).contains(['!', '@', '#', '$', '%', '^', '&', '*', '+']);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_term = words(value).any(|word| TERMS.has(word))
        || digits == 1
            && (value.contains(['_', '-', '.', ':']) || words(value).any(names::is_telling));
    let is_mixed = value.contains(char::is_alphabetic) && (has_symbol || digits > 0 && !is_term);
    value.len() >= 6
        && !value.contains(char::is_whitespace)
        && is_literal(value)
        && !is_pattern(value)
        && !is_location(value)
        && (is_mixed || is_random(value) && !(is_term && randomness(value) < 10))
}

/// Not made of words, and not just a number.
pub fn is_random(value: &str) -> bool {
    let is_hex = value.len() >= 16 && value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    let is_name = value.bytes().all(|b| b.is_ascii_alphabetic() || b"_-.".contains(&b));
    let has_both_cases = value.contains(char::is_lowercase) && value.contains(char::is_uppercase);
    // Names are full of abbreviations, which look random too.
    let needed = match is_name {
        true if value.contains(['_', '-', '.']) && !has_both_cases => 25,
        true => 5,
        false => 0,
    };
    value.len() >= 8
        && value.bytes().all(|b| b.is_ascii_graphic())
        && value.bytes().any(|b| b.is_ascii_alphabetic())
        && (is_hex || randomness(value) > needed)
        && !is_filler(value)
}

/// Letters and digits that take turns more often than in any name, even if they spell a word.
fn is_alternating(value: &str) -> bool {
    let turns =
        value.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
    value.len() >= 20
        && value.bytes().all(|b| b.is_ascii_alphanumeric())
        && turns.count() >= 5
        && randomness(value) > -10
}

/// `user:password`, under a name such as `BASIC_AUTH`.
fn is_login(name: &Name<'_>, value: &str) -> bool {
    words(name.text).any(|word| is_one_of(word, "auth cred creds credential credentials"))
        && value.split_once(':').is_some_and(|(user, password)| {
            user.chars().all(char::is_alphanumeric)
                && !password.contains([':', '('])
                && is_credential(password)
        })
}

/// Long, and in one of the encodings that keys are issued in.
pub fn is_generated(value: &str) -> bool {
    let is_hex = value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    value.len() >= 20
        && value.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=_-.~".contains(&b))
        && is_random(value)
        && (is_hex || randomness(value) >= 20)
}

/// Several words that are no sentence.
pub fn is_passphrase(value: &str) -> bool {
    let parts = || value.split(' ').filter(|part| !part.is_empty());
    let is_plain =
        |part: &str| part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-!".contains(&b));
    let is_sentence = words(value)
        .any(|word| FILLERS.has(word) || NOT_VALUES.has(word) || names::is_telling(word));
    let capitals = parts().filter(|part| part.starts_with(char::is_uppercase)).count();
    let is_phrase = parts().count() > 1
        && parts().all(is_plain)
        && (capitals != 1 || parts().any(is_credential));
    let squeezed = value.replace(' ', "");
    is_phrase && !is_sentence
        || randomness(&squeezed) >= 12
            && is_random(&squeezed)
            && !is_pattern(value)
            && parts().count() * 4 <= value.len()
}

/// A string that names the secret or a field for it, in any language.
fn is_label(name: &Name<'_>, value: &str) -> bool {
    const TRANSLATIONS: List = List::new(
        "adgangskode haslo heslo kennwort parola parole passord passwort salasana senha wachtwoord",
    );
    let unnumbered = value.strip_suffix(['1', '2']).unwrap_or(value);
    let is_name = unnumbered.bytes().all(|b| b.is_ascii_alphabetic() || b"_-.:/".contains(&b));
    let is_foreign = !value.is_ascii() && !value.contains(|c: char| c.is_ascii_digit());
    let stem = |word: &str| word.trim_end_matches(['s', 'S']).to_ascii_lowercase();
    let is_own = |word: &str| {
        names::is_telling(word)
            && (name.is_plural || words(name.text).any(|own| stem(own) == stem(word)))
    };
    // `my-very-secret-key` is one, but `x-api-key` is a header.
    let is_phrase = value.matches('-').count() >= 2
        && !value.starts_with(['x', 'X', '-'])
        && !value.contains('.')
        && !name.is_plural;
    let is_constant = value.contains('_') && !value.contains(char::is_lowercase);
    is_foreign && value.starts_with(|c: char| !c.is_ascii_lowercase())
        || TRANSLATIONS.has(value)
        || is_pattern(value)
        || is_name && !is_phrase && !is_random(value) && (is_constant || words(value).any(is_own))
}

/// A regular expression or a format, as a lexer's tokens are.
pub fn is_pattern(value: &str) -> bool {
    let classes = [r"\d", r"\s", r"\w", r"\b", r"\S", r"\.", ".*", ".+", "[^", "%s", "%d", "{}"];
    ["a-z", "A-Z", "0-9"].iter().any(|range| value.contains(range) && value.contains('['))
        || value.contains("(?:")
        || value.matches('|').count() >= 6
        || value.starts_with("/^") && value[2..].contains("$/")
        || classes.iter().map(|class| value.matches(class).count()).sum::<usize>() * 8
            > value.len().max(8)
}

/// A version, a colour or a short constant in hex.
fn is_number(value: &str) -> bool {
    let value = value.trim_end_matches(',');
    // A lock file of pnpm lists a package's peers after its version.
    let version = value.split("(@").next().unwrap_or_default();
    let version = version.trim_start_matches(['^', '~', '>', '=', 'v']);
    let is_version =
        version.contains('.') && version.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    let is_hex = |digits: &str| digits.len() <= 8 && digits.bytes().all(|b| b.is_ascii_hexdigit());
    is_version || value.strip_prefix("0x").or(value.strip_prefix('#')).is_some_and(is_hex)
}

fn is_location(value: &str) -> bool {
    const EXTENSIONS: List = List::new(
        "asc cfg conf crt der env go gpg html ini java jks js json key md php pem pfx pub py rb rs \
        sh toml ts tsx txt xml yaml yml",
    );
    let is_path = ["/", "./", "../", "~/", "C:\\"].iter().any(|start| value.starts_with(start));
    let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.has(extension));
    let is_plain = value.bytes().all(|b| b.is_ascii_alphanumeric() || b"/\\._-~:".contains(&b));
    let scheme = value.split_once("://").map(|(scheme, _)| scheme);
    scheme.is_some_and(|it| it.bytes().all(|b| b.is_ascii_lowercase() || b"+:3".contains(&b)))
        || value.starts_with("arn:")
        || value.split_once('@').is_some_and(|(user, host)| {
            is_one_of(host.rsplit('.').next().unwrap_or_default(), "com org net io")
                && host.contains('.')
                && randomness(user) < 15
        })
        || is_plain
            && (is_file
                || is_path && (randomness(value) < 0 || !value.contains(char::is_uppercase)))
}

/// A variable or a template of a shell, a programming language or a deployment tool.
fn is_reference(value: &str) -> bool {
    const BRACKETS: [(&str, &str); 11] = [
        ("${", "}"),
        ("$(", ")"),
        ("{{", "}}"),
        ("#{", "}"),
        ("%{", "}"),
        ("%(", ")"),
        ("\\(", ")"),
        ("{", "}"),
        ("<", ">"),
        ("[", "]"),
        ("(", ")"),
    ];
    let is_named = |inside: &str| {
        let is_short = inside.len() <= 4 && inside.bytes().all(|b| b.is_ascii_alphanumeric());
        is_short || !inside.contains(['^', '~', '#', ';']) && randomness(inside) < 5
    };
    let bare = value.trim_start_matches('\\');
    let is_variable = bare.strip_prefix(['$', '%']).is_some_and(|name| {
        let is_plain =
            name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_:./$%@->[]'\"".contains(&b));
        let is_lettered = name.len() <= 2 || !name.contains(|c: char| c.is_ascii_digit());
        let is_capitals = !name.contains(char::is_lowercase);
        is_plain
            && (is_capitals && name.contains('_')
                || (is_lettered || is_capitals || name.contains('_')) && is_named(name))
    });
    let is_template = BRACKETS.iter().any(|(open, close)| {
        // A template with a space in it has been cut at that space.
        let opened = bare.strip_prefix(open).map(|it| it.strip_suffix(close).unwrap_or(it));
        let is_whole = opened.is_some_and(|inside| {
            let is_plain = inside.bytes().all(|b| b.is_ascii_alphanumeric() || b"_. ".contains(&b));
            let is_closed = bare.ends_with(close);
            is_closed && is_plain && open.len() == 2
                || (is_closed || !inside.contains(|c: char| c.is_ascii_digit())) && is_named(inside)
        });
        let within = || value.split_once(open)?.1.split_once(close);
        is_whole
            || open.len() == 2
                && within().is_some_and(|(inside, _)| {
                    !inside.is_empty() && is_named(inside) && randomness(value) < 15
                })
    });
    // In `"password='" + password + "'"`, the code between two strings looks quoted.
    let is_spliced = value.starts_with(['"', '\''])
        && value.ends_with(['"', '\''])
        && value.contains(['+', '.'])
        && randomness(value) < 10;
    is_variable
        || is_template
        || noise::is_template(value) && randomness(value) < 15
        || is_spliced
        || value.starts_with("&lt;") && value.contains("&gt;")
        || ["${{", "<%=", "process.env", "os.environ"].iter().any(|it| value.contains(it))
}

fn is_placeholder(value: &str) -> bool {
    const STAND_INS: List = List::new(
        "changeit changeme dummy example fake filtered here masked mock placeholder redacted \
        replace sample todo your",
    );
    let is_name = value.bytes().all(|b| !b.is_ascii_punctuation() || b"_-.:".contains(&b));
    is_filler(value)
        || names::is_telling(value)
        || is_one_of(value, "value")
        || value.contains(MASK)
        || value.contains("...") && (is_name || value.ends_with("..."))
        || value.contains('…')
        || !value.contains(char::is_alphanumeric) && value.len() < 10
        || is_name && words(value).any(|word| STAND_INS.has(word)) && randomness(value) < 0
}

/// Ends as `xxxx` and `****` do, or is all zeros.
fn is_filler(value: &str) -> bool {
    ["xxxx", "XXXX", "****", "••••", "----", "0000000000000000"]
        .iter()
        .any(|it| value.ends_with(it))
        || is_one_of(value, "x xx xxx")
}
