//! Which earlier session, if any, a new session's prompt continues.
//!
//! A brief that nobody wanted costs more than one that is missing, so every doubt ends in loading
//! nothing. Shared words alone are weak evidence, since all work on one project shares many.

mod cues;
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
use self::subject::Source;
pub use self::subject::Subject;
use self::terms::{RARE, Term, terms};

/// No more of a prompt is read.
const MAX_BYTES: usize = 1_500;
/// The score at which a session fits. It is the share of the prompt that the session covers, and the
/// bonuses in `Wish::fit`.
const FITS: f32 = 0.6;
/// A session fits as well as the best one if it covers this share of what that one covers.
const AS_WELL: f32 = 0.8;
/// A shorter start of an id could be a word or a number.
const ID_CHARS: usize = 8;

/// The recent sessions that did work on this checkout and branch.
#[derive(Debug, Clone, Default)]
pub struct Recent {
    /// The latest first.
    pub sessions: Vec<Earlier>,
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
    /// Words that could be the start of a session's id.
    ids: Vec<String>,
    /// It opens by asking for something that is not there yet.
    adds: bool,
    /// It runs a command of the user's, whose questions the next prompts will answer.
    is_command: bool,
    opening: Opening,
}

struct Fit {
    score: f32,
    /// The weight of the prompt's terms that the session has.
    covered: f32,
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
        let start = Words::new(text::head(words, 60));
        let is_new = |word: &&str| among(word, "add create implement write build make new");
        Self {
            cues,
            terms,
            ids: ids.filter(|word| word.len() >= ID_CHARS).map(str::to_owned).collect(),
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
            _ => cue > Cue::None || self.cues.points || self.terms.len() + self.ids.len() > 0,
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
            [] => self.latest(recent).map_or(Choice::NewWork, Choice::One),
            [one] => Choice::One(one),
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
        let name = recent.branch.as_deref().filter(|branch| is_topic(branch));
        let is_particular = self.cues.cue >= Cue::GoesOn && !self.cues.is_bare;
        name.filter(|_| !is_particular && self.opening != Opening::Begun).is_some_and(|name| {
            // What stands before a slash is the branch's author or kind.
            let name = terms(name.rsplit('/').next().unwrap_or(name));
            let is_shared = |term: &Term| name.iter().any(|it| it.key == term.key);
            self.cues.points || (!self.adds && self.own_terms(recent).any(is_shared))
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
        (is_meant && self.cues.is_bare || self.is_about_branch(recent)).then_some(latest)
    }

    /// Without the words of the project's name.
    fn own_terms(&self, recent: &Recent) -> impl Iterator<Item = &Term> {
        let of_project = terms(&recent.project);
        self.terms.iter().filter(move |term| of_project.iter().all(|it| it.key != term.key))
    }

    fn fit(&self, earlier: &Earlier, recent: &Recent) -> Fit {
        let (subject, cue) = (&earlier.subject, self.cues.cue);
        let source = |term: &Term| subject.terms.get(&term.key).copied();
        let shared = self.own_terms(recent).filter_map(|term| Some((term, source(term)?)));
        let shared = Vec::from_iter(shared);
        let weigh = |counts: &dyn Fn(&Term, Source) -> f32| -> f32 {
            shared.iter().map(|(term, source)| term.weight * counts(term, *source)).sum()
        };
        let total: f32 = self.own_terms(recent).map(|term| term.weight).sum();
        let covered = weigh(&|_, source| f32::from(source >= Source::Asked));
        let is_anchor = |term: &Term, source| term.weight >= RARE && source >= Source::Made;
        let anchors = weigh(&|term, source| source.weight() * f32::from(is_anchor(term, source)));

        let is_named = cue >= Cue::GoesOn && !self.cues.is_bare && covered >= total / 2.0;
        if shared.iter().any(|(_, source)| *source == Source::Own) || (is_named && covered > 0.0) {
            return Fit { score: 1.0, covered };
        }
        // One shared word is too little for "Add a wishlist to the cart".
        let telling = shared.iter().filter(|(_, source)| *source >= Source::Asked);
        let words = BTreeSet::from_iter(telling.map(|(term, _)| term.word)).len();
        let has_reason = cue >= Cue::Refers || (recent.is_on_topic() && !self.adds);
        let names_file = shared.iter().any(|it| is_anchor(it.0, it.1) && it.0.key.starts_with('='));
        if anchors == 0.0 || (words < 2 && !has_reason) {
            return Fit { score: 0.0, covered };
        }
        let is_just_before = earlier.age < 60 * MINUTE && recent.sessions.first() == Some(earlier);
        let bonuses = [
            (0.3, recent.is_on_topic()),
            (0.2, cue >= Cue::Refers),
            (0.2, names_file),
            (0.1, subject.is_unfinished && !self.adds),
            (0.2, is_just_before && !self.adds),
            (-0.2, self.adds && !has_reason),
        ];
        let bonus: f32 = bonuses.iter().filter(|it| it.1).map(|it| it.0).sum();
        let share = weigh(&|_, source| source.weight()) / (total + 1.0);
        Fit { score: share + 0.1 * anchors.min(2.0) + bonus, covered }
    }
}

impl Recent {
    fn is_on_topic(&self) -> bool {
        self.branch.as_deref().is_some_and(is_topic)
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
