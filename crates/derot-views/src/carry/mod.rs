//! Which earlier session, if any, a new session's prompt continues.
//!
//! A brief that nobody wanted costs more than one that is missing, so every doubt ends in loading
//! nothing. Shared words alone are weak evidence, since all work on one project shares many.

mod cues;
mod fit;
mod subject;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use derot_language::prompts;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};
use derot_text::words::{Words, among};
use serde::{Deserialize, Serialize};

use self::cues::{Cue, Cues};
use self::fit::FITS;
pub use self::subject::Subject;
use self::terms::{RARE, Term, terms};

/// No more of a prompt is read.
const MAX_BYTES: usize = 1_500;
/// A session fits as well as the best one if it covers this share of what that one covers.
const AS_WELL: f32 = 0.8;
/// For this long, "the changes" are those that the latest session left.
const SAME_SITTING: Millis = 180 * MINUTE;
/// A shorter start of an id could be a word or a number.
const ID_CHARS: usize = 8;

/// The recent sessions that did work on this checkout and branch.
#[derive(Debug, Clone, Default)]
pub struct Recent {
    /// The latest first.
    pub sessions: Vec<Earlier>,
    /// Those that ended on another branch, the latest first.
    pub elsewhere: Vec<Earlier>,
    /// The name of the project's folder, whose words fit all of them.
    pub project: String,
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Earlier {
    pub agent: String,
    pub id: String,
    pub subject: Subject,
    /// How long ago it last did something.
    pub age: Millis,
    pub is_live: bool,
    /// The new session took its place in the same terminal.
    pub was_here: bool,
    /// It was on the present branch at some time.
    pub has_visited: bool,
    /// The session whose brief it was given.
    pub took_over: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Choice<'a> {
    NewWork,
    One(&'a Earlier),
    Several(Vec<&'a Earlier>),
}

/// What a session's prompts have amounted to so far. It is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Opening {
    /// Nothing, or greetings.
    #[default]
    Fresh,
    /// The user was told that several sessions fit.
    Choosing,
    /// A request with no subject, such as "git pull". A bare "continue" now means that request.
    Vague,
    /// A subject of its own, so that only plain words can bring in another session.
    Begun,
}

/// What a prompt says of earlier work.
pub struct Wish {
    cues: Cues,
    terms: Vec<Term>,
    phrases: BTreeSet<u32>,
    /// Words that could be the start of a session's id.
    ids: Vec<String>,
    /// Bare numbers that could be those of pull requests, as terms.
    numbers: Vec<String>,
    /// It opens by asking for something that is not there yet.
    adds: bool,
    /// It runs a command of the user's, whose questions the next prompts will answer.
    is_command: bool,
    opening: Opening,
}

impl Wish {
    pub fn of(prompt: &str, opening: Opening) -> Self {
        let prompt = text::head(prompt.trim(), MAX_BYTES);
        // A command's name says how to work, and its arguments say on what.
        let (command, arguments) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
        let is_command = command.strip_prefix(['/', '$']).is_some_and(|it| !it.contains('/'));
        let words = if is_command { arguments } else { prompt };
        let is_command = is_command && !prompts::is_housekeeping(&command[1..]);

        let mut cues = Cues::of(words);
        let unspaced = cues.found.iter().filter(|phrase| phrase.starts_with(terms::is_unspaced));
        let mut terms = terms(&unspaced.fold(words.to_owned(), |rest, it| rest.replace(it, " ")));
        let of_cues = self::terms(&cues.found.join(" "));
        terms.retain(|term| of_cues.iter().all(|it| it.key != term.key));
        if opening == Opening::Choosing && cues.cue < Cue::GoesOn {
            (cues.cue, cues.is_bare) = (Cue::GoesOn, false);
        }
        let ids = words.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
        let is_number = |word: &&str| (3..=6).contains(&word.len()) && word.parse::<u32>().is_ok();
        // Further on, numbers are those of lines and ports in a paste.
        let numbers =
            text::head(words, 120).split([' ', ',']).map(|it| it.trim_end_matches(['.', '?']));
        let start = Words::new(text::head(words, 60));
        let is_new = |word: &&str| among(word, "add create implement write build make new");
        Self {
            cues,
            terms,
            phrases: terms::phrases(&terms::with_repeats(words)).collect(),
            ids: ids.filter(|word| word.len() >= ID_CHARS).map(str::to_owned).collect(),
            numbers: numbers.filter(is_number).map(|number| format!("#{number}")).collect(),
            adds: start.list().iter().take(4).any(is_new),
            is_command,
            opening,
        }
    }

    /// Whether any session could fit, so that the logs are worth reading.
    pub fn may_continue(&self) -> bool {
        let cue = self.cues.cue;
        let says_enough = match self.opening {
            Opening::Begun => cue >= Cue::GoesOn,
            _ => {
                cue > Cue::None
                    || self.cues.points
                    || self.terms.len() + self.ids.len() + self.numbers.len() > 0
            }
        };
        says_enough && !self.cues.is_afresh
    }

    /// How the session stands after this prompt, if it was not given a brief or a choice.
    pub fn leaves(&self) -> Opening {
        match self.opening {
            _ if self.cues.is_afresh || self.is_command => Opening::Begun,
            // Whoever asked to continue and got nothing may well try again.
            opening if self.cues.is_filler => opening,
            opening if self.cues.is_bare && self.cues.cue >= Cue::GoesOn => opening,
            Opening::Fresh | Opening::Vague if self.terms.is_empty() => Opening::Vague,
            Opening::Choosing if self.terms.is_empty() => Opening::Choosing,
            _ => Opening::Begun,
        }
    }

    pub fn choose<'a>(&self, recent: &'a Recent) -> Choice<'a> {
        let is_named = |it: &&Earlier| self.ids.iter().any(|id| it.id.starts_with(id));
        let mut fitting = Vec::from_iter(recent.sessions.iter().filter(is_named));
        if fitting.is_empty() && !self.is_about_branch(recent) {
            fitting = self.best(recent);
        }
        // Of a line of sessions on one job, only the last knows how it stands.
        let all = fitting.clone();
        fitting.retain(|earlier| !all.iter().any(|later| later.follows(earlier, recent)));
        match fitting[..] {
            [] => {
                let meant = self.latest(recent).or_else(|| self.on_another_branch(recent));
                meant.map_or(Choice::NewWork, Choice::One)
            }
            [one] => Choice::One(one),
            [latest, ..] if self.is_at_branchs_job(recent) => Choice::One(latest),
            _ => Choice::Several(fitting),
        }
    }

    /// The sessions that fit the subject, and about as well as any.
    fn best<'a>(&self, recent: &'a Recent) -> Vec<&'a Earlier> {
        let fits = recent.sessions.iter().map(|earlier| (earlier, self.fit(earlier, recent)));
        let fits = Vec::from_iter(fits.filter(|(_, fit)| fit.score >= FITS));
        let most = fits.iter().map(|(_, fit)| fit.covered).fold(0.0, f32::max);
        fits.into_iter().filter(|it| it.1.covered >= most * AS_WELL).map(|it| it.0).collect()
    }

    /// Whether it speaks of the job that the branch is for. All sessions there were at that job, so the
    /// latest knows best, unless the prompt asks to continue with something in particular.
    fn is_about_branch(&self, recent: &Recent) -> bool {
        let name = recent.branch_terms();
        let is_shared = |term: &Term| name.iter().any(|it| it.key == term.key);
        self.is_at_branchs_job(recent)
            && (self.cues.points || (!self.adds && self.own_terms(recent).any(is_shared)))
    }

    /// Whether the branch is for one job, and the prompt picks no part of that job.
    fn is_at_branchs_job(&self, recent: &Recent) -> bool {
        let is_particular = self.cues.cue >= Cue::GoesOn && !self.cues.is_bare;
        recent.is_on_topic() && !is_particular && self.opening != Opening::Begun
    }

    /// Work also moves between branches. People put what a session left on a new branch, and come back
    /// to a session's work once its branch is merged.
    fn on_another_branch<'a>(&self, recent: &'a Recent) -> Option<&'a Earlier> {
        let goes_on = self.cues.cue >= Cue::GoesOn && self.cues.is_bare;
        let is_meant = self.is_about_branch(recent) || (goes_on && self.opening == Opening::Fresh);
        let is_fresh =
            |it: &&Earlier| it.age < SAME_SITTING || recent.elsewhere.first() == Some(it);
        let origin = recent.elsewhere.iter().filter(is_fresh).find(|it| recent.is_named_for(it));
        origin.filter(|_| is_meant && recent.sessions.is_empty()).or_else(|| {
            let mut visitors = recent.elsewhere.iter().filter(|it| it.has_visited);
            visitors.find(|it| self.opening != Opening::Begun && self.quotes(it, recent))
        })
    }

    /// For a prompt that points back, and whose subject picks no session.
    fn latest<'a>(&self, recent: &'a Recent) -> Option<&'a Earlier> {
        let latest = recent.sessions.iter().find(|it| it.was_here).or(recent.sessions.first())?;
        let is_meant = match self.cues.cue {
            Cue::Recalls => true,
            _ if self.opening != Opening::Fresh => false,
            Cue::GoesOn => true,
            // This cue is weak, so the whole prompt must be without a subject.
            Cue::Refers if self.terms.iter().all(|term| term.weight < RARE) => {
                recent.is_on_topic() || latest.subject.is_unfinished
            }
            _ => false,
        };
        let left_changes = latest.subject.has_changes && latest.age < SAME_SITTING && !self.adds;
        let is_meant = (is_meant && self.cues.is_bare)
            || (self.cues.means_changes && left_changes && self.opening != Opening::Begun)
            || self.is_about_branch(recent)
            || (self.is_at_branchs_job(recent) && self.touches_job(recent));
        is_meant.then_some(latest)
    }

    /// Without the words of the project's name.
    fn own_terms(&self, recent: &Recent) -> impl Iterator<Item = &Term> {
        let of_project = terms(&recent.project);
        self.terms.iter().filter(move |term| of_project.iter().all(|it| it.key != term.key))
    }
}

impl Recent {
    fn is_on_topic(&self) -> bool {
        self.branch.as_deref().is_some_and(is_topic)
    }

    /// What stands before a slash is the branch's author or kind.
    fn branch_terms(&self) -> Vec<Term> {
        let name = self.branch.as_deref().filter(|branch| is_topic(branch)).unwrap_or_default();
        terms(name.rsplit('/').next().unwrap_or(name))
    }
}

impl Earlier {
    /// As in `claude 7f3a9c2e`.
    pub fn name(&self) -> String {
        format!("{} {}", self.agent, text::short_id(&self.id))
    }

    /// Whether it was given the other's brief, or would have been by its own first request.
    fn follows(&self, earlier: &Self, recent: &Recent) -> bool {
        let source =
            |it: &&Self| recent.sessions.iter().find(|s| it.took_over.as_ref() == Some(&s.id));
        let mut line = std::iter::successors(Some(self), source).take(recent.sessions.len());
        self.age < earlier.age
            && (line.any(|it| it.id == earlier.id)
                || Wish::of(&self.subject.opening, Opening::Fresh).fit(earlier, recent).score
                    >= FITS)
    }
}

/// Whether a branch is for one piece of work, unlike those on which all work meets.
fn is_topic(branch: &str) -> bool {
    const SHARED: &str = "main master trunk dev devel develop development next staging stable \
        production prod hotfix canary beta";
    !among(branch, SHARED) && !branch.starts_with("release")
}
