//! The errors that earlier sessions got past, and the line that tells an agent of one.

use std::collections::BTreeMap;

use derot_session::event::{Status, ToolResult};
use derot_text::marks::SIGNATURE;
use derot_text::time::{self, MINUTE, Millis};
use derot_text::{paths, text};
use serde::{Deserialize, Serialize};

use crate::digest::{self, PastSession};
use crate::errors::{Class, Message, Mishap, Remedy};

/// The table is read whenever a command fails, so it keeps only the latest errors.
const MAX_ERRORS: usize = 300;
/// One error may have several fixes, as when `python` is missing for a test run and for a script.
const MAX_FIXES: usize = 3;
/// A session that starts later than this does not finish another's fix.
const HANDED_OVER_WITHIN: Millis = 3 * 24 * 60 * MINUTE;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownErrors(Vec<KnownError>);

/// It is stored, in an accepted trap.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownError {
    pub key: u64,
    pub error: String,
    /// The one that worked most often comes first.
    pub fixes: Vec<Fix>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    /// The program that failed, without its wrappers.
    pub program: String,
    pub remedy: Remedy,
    /// Where it last worked.
    pub agent: String,
    pub session: String,
    pub path: String,
    pub line: Option<u64>,
    pub time: Millis,
}

/// Every failure in the history, oldest first, with its fix if it has one.
pub fn settled<'a>(
    sessions: &[&'a PastSession],
) -> Vec<(&'a PastSession, &'a Mishap, Option<Fix>)> {
    let mut all = Vec::new();
    for (index, session) in sessions.iter().enumerate() {
        for mishap in &session.digest.mishaps {
            let by_the_next = || {
                let next = sessions[index + 1..].iter().find(|it| !it.digest.opening.is_empty())?;
                let gap = next.started() - session.time_of(mishap.at);
                // If it failed there too, that session's own record tells what helped.
                let met_it = next.digest.mishaps.iter().any(|it| it.message == mishap.message);
                (mishap.is_open() && !met_it && (0..HANDED_OVER_WITHIN).contains(&gap))
                    .then_some(())?;
                let mut open = mishap.clone();
                open.carry_over();
                next.digest.opening.iter().for_each(|(at, next)| open.follow(*at, next));
                Some((*next, open.remedy?))
            };
            let fixed = mishap.remedy.clone().map(|it| (*session, it)).or_else(by_the_next);
            let fix = fixed.map(|(by, (at, remedy))| Fix {
                program: mishap.command.program().0,
                remedy,
                agent: by.agent.clone(),
                session: by.id.clone(),
                path: by.path.clone(),
                line: at.line,
                time: by.time_of(at),
            });
            all.push((*session, mishap, fix));
        }
    }
    all
}

impl KnownErrors {
    pub fn of(sessions: &[PastSession]) -> Self {
        let mut by_key: BTreeMap<u64, (&Message, Vec<Fix>)> = BTreeMap::new();
        for (_, Mishap { message, .. }, fix) in settled(&digest::in_order(sessions)) {
            by_key.entry(message.key).or_insert((message, Vec::new())).1.extend(fix);
        }
        let known = by_key.into_values().filter_map(|(it, fixes)| KnownError::new(it, fixes));
        let mut all = Self(known.collect());
        all.keep_latest();
        all
    }

    /// Adds what an older table knows besides, from the logs that `is_kept` still allows.
    pub fn fill_from(&mut self, older: Self, is_kept: impl Fn(&Fix) -> bool) {
        for mut known in older.0 {
            if self.0.iter().all(|it| it.key != known.key) {
                known.fixes.retain(&is_kept);
                self.0.extend((!known.fixes.is_empty()).then_some(known));
            }
        }
        self.keep_latest();
    }

    pub fn get(&self, key: u64) -> Option<&KnownError> {
        self.0.iter().find(|known| known.key == key)
    }

    fn keep_latest(&mut self) {
        self.0.sort_by_key(|it| std::cmp::Reverse(it.fixes.iter().map(|fix| fix.time).max()));
        self.0.truncate(MAX_ERRORS);
    }
}

impl KnownError {
    /// `found` is oldest first. `None` if it is empty.
    pub(crate) fn new(message: &Message, found: Vec<Fix>) -> Option<Self> {
        let mut counted: Vec<(usize, Fix)> = Vec::new();
        for fix in found {
            let same = counted.iter().position(|(_, it)| it.remedy == fix.remedy);
            let before = same.map_or(0, |at| counted.remove(at).0);
            counted.insert(0, (before + 1, fix));
        }
        counted.sort_by_key(|(times, _)| std::cmp::Reverse(*times));
        let mut fixes: Vec<Fix> = Vec::new();
        for (_, fix) in counted {
            if fixes.len() < MAX_FIXES && fixes.iter().all(|it| it.program != fix.program) {
                fixes.push(fix);
            }
        }
        (!fixes.is_empty()).then(|| Self { key: message.key, error: message.text.clone(), fixes })
    }

    /// The fix that suits the shell line which has just given this error.
    pub fn fix_for(&self, line: &str, message: &Message, result: &ToolResult) -> Option<&Fix> {
        let runs = |program: &str| {
            let words = line.split(|c: char| c.is_whitespace() || ";|&()".contains(c));
            let bare = |word| paths::file_name(word).trim_end_matches(['3', '.']);
            words.map(bare).any(|word| word == program.trim_end_matches(['3', '.']))
        };
        let is_untried = |fix: &&Fix| match &fix.remedy {
            // The shorter command is part of the longer one, so only the longer one tells them apart.
            Remedy::Instead { failed, worked } => failed.contains(worked) || !line.contains(worked),
            Remedy::Add { flags, .. } => !line.contains(flags),
            Remedy::After(commands) => !commands.iter().all(|it| line.contains(it)),
            Remedy::Without(word) => line.contains(word),
            Remedy::Retry | Remedy::In(_) | Remedy::Edit(_) => true,
        };
        // With no exit code to go by, the output may only quote the error, as a log file does.
        let is_own = matches!(&message.class, Class::Missing(name) if runs(paths::file_name(name)))
            || result.status == Status::Failed && message.is_environmental();
        let for_any = |fix: &&Fix| match &fix.remedy {
            Remedy::Instead { failed, .. } => failed.split(' ').next().is_some_and(runs),
            Remedy::Add { .. } => false,
            _ => true,
        };
        let untried = || self.fixes.iter().filter(is_untried);
        let exact = untried().find(|fix| runs(&fix.program));
        exact.or_else(|| untried().find(for_any).filter(|_| is_own))
    }
}

impl Fix {
    /// What the agent is told. The error is not repeated: the agent has just read it.
    pub fn line(&self) -> String {
        let date = time::date(self.time).map(|date| format!(", {date}")).unwrap_or_default();
        format!(
            "{SIGNATURE} Known error: in an earlier session here ({} {}{date}), {}.",
            self.agent,
            text::short_id(&self.session),
            self.remedy.story()
        )
    }
}
