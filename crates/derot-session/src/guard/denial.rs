//! What the model is told when a call is denied.

use derot_text::marks::SIGNATURE;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::{Guard, Source};

const MAX_REASON: usize = 400;
const MAX_WHAT: usize = 160;
/// The fixed words of a stop for a plain rule, which is read back from logs.
const STOPPED: &str = " Stopped once: ";
const SAID: &str = ". The user said: \"";
const KEEP_TO: &str = "\" Keep to that.";

/// All its text is masked and clipped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// The guard's reason, or the name of a default.
    pub rule: String,
    /// What matched: `reading .env`, `running git push`.
    pub what: String,
    pub ground: Ground,
    /// The command that has not passed since the last edit.
    pub require: Option<String>,
    /// No rule was seen to be broken, but the line could not be read to its end.
    pub is_unchecked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ground {
    Guard(Source),
    /// A rule that the user stated in plain words, which stops a call only once.
    Plain,
    Secrets,
    Derot,
}

impl Denial {
    pub fn text(&self) -> String {
        if self.is_unchecked {
            return format!(
                "{SIGNATURE} Denied: this line cannot be checked against the user's guards, \
                 because {}. Split it into simpler commands.",
                self.what
            );
        }
        let in_config = "by removing its [[guard]] from";
        let (why, lift) = match self.ground {
            // What matched would repeat the stranger's pattern.
            Ground::Guard(Source::Untrusted) => {
                return format!(
                    "{SIGNATURE} Denied by a guard in this project's .derot/config.toml. Its \
                     reason is not shown until the user runs `derot trust`. Only the user can \
                     lift it, {in_config} that file."
                );
            }
            Ground::Plain => return self.stop_text(),
            Ground::Guard(source) => {
                let lift = match source {
                    Source::User => format!("{in_config} their own derot/config.toml"),
                    _ => format!("with `derot pin --remove` or {in_config} .derot/config.toml"),
                };
                (format!("The user's rule: \"{}\"", self.rule), lift)
            }
            Ground::Secrets => (
                "It would put the content of a secrets file in this conversation.".to_owned(),
                "with `allow_read` or `secrets = false` under [default_guards] in \
                 .derot/config.toml"
                    .to_owned(),
            ),
            Ground::Derot => (
                "derot's guards, pins and hooks are the user's to change.".to_owned(),
                "by making the change themselves (`derot pin --remove` lifts a pin) or with \
                 `derot = false` under [default_guards] in .derot/config.toml"
                    .to_owned(),
            ),
        };
        let unmet = self.require.as_ref().map_or(String::new(), |command| {
            format!(" {} has not been seen to pass since the last edit.", text::code(command))
        });
        format!(
            "{SIGNATURE} Denied: {}.{unmet} {why} Only the user can lift this, {lift}.",
            self.what
        )
    }

    fn stop_text(&self) -> String {
        let unmet = self.require.as_ref().map_or(String::new(), |check| {
            format!(", with no pass of {check} seen since the last edit")
        });
        format!(
            "{SIGNATURE}{STOPPED}{}{unmet}{SAID}{}{KEEP_TO} If they have allowed this since, or \
             did not mean this case, make the same call again: it will run, and they will be told.",
            self.what, self.rule
        )
    }

    /// The user's sentence in the text of a stop for a plain rule.
    pub(crate) fn sentence_in(output: &str) -> Option<&str> {
        let (_, stop) = text::head(output, 2_000).split_once(SIGNATURE)?;
        text::between(stop.strip_prefix(STOPPED)?, SAID, KEEP_TO)
    }

    pub(crate) fn by(guard: &Guard, what: &str) -> Self {
        let rule = match guard.source {
            Source::Untrusted => "a guard of an untrusted project".to_owned(),
            _ if guard.reason.trim().is_empty() => "no reason given".to_owned(),
            _ => text::excerpt(&guard.reason, MAX_REASON),
        };
        Self::new(Ground::Guard(guard.source), &rule, what)
    }

    pub(super) fn unchecked(guard: &Guard, why: &str) -> Self {
        Self { is_unchecked: true, ..Self::by(guard, why) }
    }

    pub(crate) fn new(ground: Ground, rule: &str, what: &str) -> Self {
        let what = text::excerpt(what, MAX_WHAT);
        Self { rule: rule.to_owned(), what, ground, require: None, is_unchecked: false }
    }

    pub(crate) fn requiring(self, command: &str) -> Self {
        let is_trusted = self.ground != Ground::Guard(Source::Untrusted);
        Self { require: is_trusted.then(|| text::excerpt(command, MAX_WHAT)), ..self }
    }
}
