//! `secret`: which of the values that derot masks are worth an alarm.
//!
//! Masking takes anything that might be a secret, since a needless mask costs little. A finding asks
//! the user to replace a credential, so it leaves out placeholders, stock logins and public keys.

use std::ops::Range;

use derot_notes::lines::{line_start, next_line};
use derot_text::words::{Words, among};

const PLACEHOLDERS: [&str; 10] =
    ["...", "…", "***", "xxxx", "00000000", "your_", "your-", "redacted", "placeholder", "replace"];
/// Keys that are meant to be shipped to browsers, by how they start and by what their line says.
const PUBLIC_KEYS: [&str; 3] = ["phc_", "pk_live_", "pk_test_"];
const PUBLIC_LINES: [&str; 4] = ["_public_", "publishable", "anon_key", ".sentry.io"];
const STOCK: [&str; 19] = [
    "password", "passwd", "pass", "secret", "changeme", "admin", "postgres", "mysql", "root",
    "guest", "user", "test", "demo", "local", "dev", "abc", "def", "qwerty", "key",
];
const CALLED: [&str; 9] =
    ["key", "secret", "token", "pass", "pwd", "auth", "bearer", "credential", "://"];
const MADE_UP: &str = "test testing demo dummy fake sample example mock local dev change";
const ALGORITHMS: &str = "argon2 argon2id pbkdf2 sha256 sha512 base64 aes256 ed25519 oauth2";
const ON_THIS_MACHINE: &str =
    "localhost|127 0 0 1|example com|example org|test com|default|seed*|local|locally|demo";
/// So many letters and digits in a row were made by a machine.
const GENERATED: usize = 16;

/// `span` is where masking found a secret in `text`.
pub fn is_likely_real(text: &str, span: &Range<usize>) -> bool {
    let value = &text[span.clone()];
    let lower = value.to_lowercase();
    let before = derot_text::text::tail(&text[line_start(text, span.start)..span.start], 120);
    let after = derot_text::text::head(&text[span.end..next_line(text, span.end)], 120);
    let around = format!("{before} {after}").to_lowercase();
    let parts = || lower.split(|c: char| !c.is_alphanumeric());
    // The body of a private key is long enough to hold a placeholder's letters by chance.
    if value.len() < 200 && PLACEHOLDERS.iter().any(|mark| lower.contains(mark))
        || PUBLIC_KEYS.iter().any(|start| value.starts_with(start))
        || PUBLIC_LINES.iter().any(|mark| around.contains(mark))
    {
        return false;
    }
    // Letters and digits alone may be a hash, an id or a wallet's address.
    let is_bare = value.bytes().all(|b| b.is_ascii_alphanumeric())
        && !["AKIA", "ASIA", "AIza"].iter().any(|start| value.starts_with(start));
    let is_called_secret = CALLED.iter().any(|word| around.contains(word));
    let is_address = value.starts_with("0x") && value.len() == 42;
    if is_address || is_bare && !is_called_secret {
        return false;
    }
    if value.len() >= 20 && parts().any(|part| part.len() >= GENERATED) {
        return true;
    }
    let own = STOCK.iter().fold(lower.clone(), |rest, word| rest.replace(word, ""));
    let is_stock = own.len() < lower.len() && own.matches(char::is_alphabetic).count() <= 3;
    // Words such as `from_the_vault` describe a secret. One that was chosen has something odd in it.
    let is_odd = |part: &str| {
        let has = |test: fn(char) -> bool| part.chars().skip(1).any(test);
        part.len() >= 6
            && has(char::is_alphabetic)
            && (has(char::is_numeric) || has(char::is_uppercase) && has(char::is_lowercase))
            && !among(&part.to_lowercase(), ALGORITHMS)
    };
    let is_chosen = value.split(['-', '_', '.', ' ', '/', ':']).any(is_odd);
    !(is_stock
        || !is_chosen
        || parts().any(|part| among(part, MADE_UP))
        || Words::new(&around).has(ON_THIS_MACHINE))
}
