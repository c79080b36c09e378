//! Finds the secrets that a change to a file would add to the repository.

use derot_text::paths::{self, Nature};
use derot_text::{secret_files, secrets};

/// A made-up password in a test or an example is rarely longer than this.
const SAMPLE_BYTES: usize = 19;

/// The line of the first secret in `text` that is new. `is_known` says whether the repository holds
/// a value already, in which case committing it again gives nothing away.
pub fn first_new_secret(path: &str, text: &str, is_known: impl Fn(&str) -> bool) -> Option<usize> {
    let is_code = matches!(paths::nature(path), Nature::Source | Nature::Test);
    let is_secrets_file = secret_files::version_holds_secrets(path, text);
    let (_, spans) = secrets::overwrite(text);
    let first = spans.into_iter().find(|span| {
        // A private key spans lines, and any one of them identifies it.
        let value = text[span.clone()].lines().max_by_key(|line| line.len()).unwrap_or_default();
        // Masking hides `postgres:postgres@localhost` too, as that costs nothing. Here a false alarm
        // costs an attempt, so plain words, calls and the short passwords of tests are let through.
        let is_words = value.chars().all(|c| c.is_ascii_lowercase() || "-_ ".contains(c));
        let is_sample = match paths::nature(path) {
            Nature::Test => value.len() <= SAMPLE_BYTES || is_phrase(value),
            // A test needs a password that works, but a manual has no use for a random one.
            Nature::Docs => value.len() <= SAMPLE_BYTES && !is_random(value) || is_phrase(value),
            _ => false,
        };
        let is_stand_in = value.len() <= SAMPLE_BYTES && is_words || is_sample;
        let has_bracket = value.contains(['(', '[']) || text[span.end..].starts_with(['(', '[']);
        let is_call = is_code && text[..span.start].ends_with(' ') && has_bracket;
        let is_stand_in = is_stand_in || is_call || value.starts_with('<') && value.ends_with('>');
        (!is_stand_in || is_secrets_file) && !is_known(value)
    });
    first.map(|span| text[..span.start].matches('\n').count() + 1).or_else(|| {
        // In a file such as `.env`, a long random word is a secret under any name.
        let mut lines = secret_files::is_listed(path).then_some(text)?.lines();
        let has_new_token = |line: &str| {
            let mut words = line.split(|c: char| c.is_whitespace() || "=:,\"'".contains(c));
            words.any(|word| secret_files::has_token(word) && !is_known(word))
        };
        // A certificate is random too, and public.
        let is_public = !is_secrets_file && text.contains("-----BEGIN ");
        lines.position(has_new_token).filter(|_| !is_public).map(|index| index + 1)
    })
}

/// Whether a binary file, such as a database, holds a new secret among its readable strings.
pub fn has_new_secret_in_binary(text: &str, is_known: impl Fn(&str) -> bool) -> bool {
    let strings = text.split(|c: char| !c.is_ascii_graphic() && c != ' ');
    let strings: Vec<&str> = strings.filter(|it| it.len() > SAMPLE_BYTES).collect();
    // Programs are full of messages about passwords and keys, so only a random value counts.
    let is_harmless = |value: &str| !secret_files::has_token(value) || is_known(value);
    first_new_secret("strings", &strings.join("\n\n"), is_harmless).is_some()
}

/// Words and small numbers, as in `test-secret-key-123`.
fn is_phrase(value: &str) -> bool {
    let is_word = |word: &str| {
        word.bytes().all(|b| b.is_ascii_lowercase())
            || word.len() <= 4 && word.bytes().all(|b| b.is_ascii_digit())
    };
    value.split(['-', '_', ' ']).all(is_word)
}

/// Whether a short value changes between small letters, capitals and other signs as no word does.
fn is_random(value: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let changes = value.as_bytes().windows(2).filter(|it| class(it[0]) != class(it[1])).count();
    let spells_password =
        ["pass", "ssw", "secret"].iter().any(|it| value.to_lowercase().contains(it));
    value.len() >= 12 && changes * 5 >= value.len() * 2 && !spells_password
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_count_everywhere_and_stand_ins_only_in_secrets_files() {
        let key = format!("# Pay\nkey = \"sk_{}_{}\"\n", "live", "a1B2c3D4e5F6".repeat(2));
        let password = format!("password = \"{}\"\n", ["Zq7", "Lm2Xv9Kp4"].concat());
        let stock = "url = \"postgres://app:postgres@localhost/shop\"\n";
        for (path, text, line) in [
            ("pay.py", &*key, Some(2)),
            ("tests/test_pay.py", &key, Some(2)),
            ("README.md", &key, Some(2)),
            ("db.py", &password, Some(1)),
            (".env", &password, Some(1)),
            (".env", &format!("PORT=80\nMAPS={}\n", "a1B2c3D4e5F6".repeat(2)), Some(2)),
            ("DEPLOY.md", &password, Some(1)),
            ("README.md", "password = \"MyP@ssw0rd123\"\n", None),
            ("tests/test_login.py", &password, None),
            ("test_auth.py", "SECRET_KEY = \"test-secret-key-for-unit-tests-123\"\n", None),
            ("db.py", "password = base64.b16encode(random_bytes[8:])\n", None),
            ("db.py", "url = \"socks5h://<username>:<password>@proxy-host\"\n", None),
            ("compose.yml", stock, None),
            ("pay.py", "key = os.environ[\"STRIPE_KEY\"]\n", None),
        ] {
            assert_eq!(first_new_secret(path, text, |_| false), line, "{path}: {text}");
        }
        assert_eq!(first_new_secret("pay.py", &key, |value| key.contains(value)), None);
    }
}
