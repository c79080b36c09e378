//! What a name says of its value, going by all its words.

use std::ops::Range;

use super::words::{List, is_one_of, words};
use crate::slice::tail;

/// One of these is in every name that says something.
pub const HINTS: &[&str] = &[
    "pass", "pw", "psw", "psk", "secret", "token", "key", "auth", "cred", "sig", "salt", "pepper",
    "_pat", "jwt", "bearer", "appid", "_cookie", "code=",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Nearly always something else, as a bare `key` is. Only a long generated value counts.
    Faint,
    /// As often something else, such as a lexer's token. Only a random value counts.
    Maybe,
    Secret,
    /// Chosen by a person, so it may be short or a plain word.
    Password,
}

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub strength: Strength,
    /// Unknown words follow the telling one. They may say whose secret it is (`PASSWORD_STRIPE`) or
    /// make it something else (`password_widget`), so the value has to look like a secret.
    pub is_doubtful: bool,
    pub is_plural: bool,
}

/// After the telling word, these name a fact about the secret.
pub const ATTRIBUTES: List = List::new(
    "address algorithm alias arn at attribute checksum class column commit count digest dir \
    directory enabled endpoint env error expiration expires expiry field file filename fingerprint \
    format hash hashed hasher hashers header hint id identifier ids index kind label len length \
    lifetime limit location max message method min mode msg name names param path pattern placeholder \
    policy prefix prompt provider pub public ref regex region required revision sha size source stdin \
    suffix text thumbprint timeout title ttl type types uri url usage user username uuid var version",
);
/// After the telling word, these change nothing.
const VARIANTS: List = List::new(
    "admin b base current default dev development hex live local new old plain plaintext prod \
    production qa raw root stage staging str string test val value",
);
const SECRET_KEYS: List = List::new(
    "access account admin api app application auth client consumer decryption deploy encryption hmac \
    jwt licence license master priv private role secret service shared signing subscription",
);
const SECRET_TOKENS: List = List::new(
    "access admin api app auth bearer bot deploy github gitlab npm oauth personal private refresh \
    secret security session slack vault",
);
/// Kinds of key that are no secret.
const OPEN_KEYS: List = List::new(
    "cache foreign gpg host idempotency lookup object partition pgp pub public publishable recv row \
    site socket sort ssh unique verifying",
);
/// These name a scheme more often than the secret that it carries.
const CARRIERS: List = List::new("appid bearer cookie jwt pat");
const ACCOUNTS: List = List::new(
    "account admin app auth bind broker database db default dest email ftp http key keystore ldap login \
    mail master mongo mqtt my mysql pg postgres proxy rabbit rabbitmq redis require root sa sftp smtp \
    sql src ssh store sudo user vpn wifi",
);

/// The whole name of which `hint` is a part.
pub fn around(text: &str, hint: Range<usize>) -> Range<usize> {
    let in_name = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-');
    let bytes = text.as_bytes();
    let mut start = hint.start - bytes[..hint.start].iter().rev().take_while(in_name).count();
    // The letter of an escaped newline or tab is no part of it.
    if start < hint.start && text[..start].ends_with('\\') {
        start += 1;
    }
    start..hint.end + bytes[hint.end..].iter().take_while(in_name).count()
}

impl<'a> Name<'a> {
    /// `before` is the text in front of the name, where its first word may stand apart, as in
    /// "API key" and `stripe.key`.
    pub fn read(before: &str, text: &'a str) -> Option<Self> {
        let apart = tail(before, 24)
            .strip_suffix([' ', '.'])
            .and_then(|it| words(&it[it.trim_end_matches(char::is_alphanumeric).len()..]).last());
        let mut name =
            Self { text, strength: Strength::Faint, is_doubtful: false, is_plural: false };
        let (mut found, mut previous, mut is_joined) = (None, apart.unwrap_or_default(), false);
        let mut set_aside = None;
        for word in words(tail(text, 80)) {
            let singular = word.strip_suffix(['s', 'S']).filter(|it| !it.ends_with(['s', 'S']));
            let own = name.strength_of(singular.unwrap_or(word), previous, is_joined);
            // In `secret_jwt` the last word only says what the secret is for.
            if let Some(strength) = own.filter(|_| found.is_none() || !CARRIERS.has(word)) {
                // In `password_key` the last word decides, and in `secret_token` both agree.
                (found, name.is_doubtful, name.is_plural) =
                    (Some(strength), false, singular.is_some());
            } else if is_one_of(word, "id") && is_one_of(previous, "secret") {
                // Vault's name for the password of a role.
                found = Some(Strength::Maybe);
            } else if ATTRIBUTES.has(word) && !(is_one_of(word, "user") && name.is_variable()) {
                set_aside = found.take().or(set_aside);
            } else if found.is_none() && set_aside >= Some(Strength::Secret) {
                // In `API_KEY_URL_SHORTENER`, the attribute was the start of a service's name.
                found = Some(Strength::Faint);
            } else if !VARIANTS.has(word) && !word.starts_with(char::is_numeric) {
                name.is_doubtful = true;
            }
            (previous, is_joined) = (word, true);
        }
        name.strength = match found? {
            Strength::Secret | Strength::Password if name.is_doubtful && !name.is_variable() => {
                found?.min(if text.len() > 24 { Strength::Maybe } else { Strength::Password })
            }
            Strength::Maybe if name.is_doubtful && !name.is_variable() => Strength::Faint,
            strength => strength,
        };
        Some(name)
    }

    /// In capitals, as variables of the environment and constants are.
    pub fn is_variable(&self) -> bool {
        !self.text.contains(char::is_lowercase)
    }

    pub fn is_flag(&self) -> bool {
        self.text.starts_with('-')
    }

    fn strength_of(&self, word: &str, previous: &str, is_joined: bool) -> Option<Strength> {
        let is_variable = is_joined && self.is_variable();
        let stem = |ends: &str| ends.split(' ').find_map(|end| strip_end(word, end));
        // Words may be run together, as in `apikey` and `PGPASSWORD`.
        let qualifier =
            |stem: &'_ str, list: &List| list.has(if stem.is_empty() { previous } else { stem });
        if stem("password passwd passphrase passcode passwort").is_some() {
            Some(Strength::Password)
        } else if let Some(stem) = stem("pass pwd pswd pw psk") {
            let is_sure = qualifier(stem, &ACCOUNTS)
                && (is_joined || !stem.is_empty() || !is_one_of(previous, "key default my"));
            let is_short_form = !is_one_of(word, "pass") && !matches!(self.text, "PWD");
            match stem {
                _ if is_sure => Some(Strength::Password),
                "" if is_variable || is_short_form || self.is_flag() => Some(Strength::Password),
                "" => Some(Strength::Maybe),
                _ => None,
            }
        } else if stem("secret").is_some() || is_one_of(word, "masterauth") {
            // A Helm chart's `existingSecret` is the name of one.
            (!is_one_of(previous, "existing")).then_some(Strength::Secret)
        } else if CARRIERS.has(word) {
            Some(Strength::Faint)
        } else if let Some(stem) = stem("token") {
            let is_sure = qualifier(stem, &SECRET_TOKENS) || self.is_flag();
            Some(if is_sure { Strength::Secret } else { Strength::Maybe })
        } else if let Some(stem) = stem("key") {
            let is_spoken = is_one_of(previous, "my our the your this new");
            match stem {
                _ if qualifier(stem, &SECRET_KEYS) => Some(Strength::Secret),
                _ if qualifier(stem, &OPEN_KEYS) => None,
                "" if is_one_of(previous, "primary") => Some(Strength::Faint),
                "" if is_joined || is_spoken || self.is_variable() => Some(Strength::Maybe),
                _ => Some(Strength::Faint),
            }
        } else if is_one_of(word, "auth authorization credential cred") {
            Some(Strength::Maybe)
        } else {
            (is_one_of(word, "salt pepper") && (is_variable || SECRET_KEYS.has(previous)))
                .then_some(Strength::Maybe)
        }
    }
}

/// Whether a word is one that makes a name telling.
pub fn is_telling(word: &str) -> bool {
    const TELLING: List = List::new(
        "apikey auth credential credentials key keys pass passphrase passwd password passwords pw \
        pwd secret secrets token tokens",
    );
    TELLING.has(word)
}

fn strip_end<'a>(word: &'a str, end: &str) -> Option<&'a str> {
    let (stem, own) = word.split_at_checked(word.len().checked_sub(end.len())?)?;
    own.eq_ignore_ascii_case(end).then_some(stem)
}
