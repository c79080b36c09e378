//! How well a prompt's subject fits an earlier session.

use std::collections::BTreeSet;

use derot_text::time::{MINUTE, Millis};

use super::cues::Cue;
use super::subject::Source;
use super::terms::{RARE, Term, terms};
use super::{Earlier, Opening, Recent, SAME_SITTING, Wish};

/// The score at which a session fits. It is the share of the prompt that the session covers, and the
/// bonuses in `Wish::fit`.
pub const FITS: f32 = 0.6;
/// So many phrases in common with one session alone are no coincidence.
const PHRASES: usize = 3;
/// A session that ended this recently was probably cleared in the middle of a job.
const JUST_NOW: Millis = 20 * MINUTE;

pub struct Fit {
    pub score: f32,
    /// The weight of the prompt's terms that the session has.
    pub covered: f32,
}

impl Wish {
    pub(super) fn fit(&self, earlier: &Earlier, recent: &Recent) -> Fit {
        let (subject, cue) = (&earlier.subject, self.cues.cue);
        let shared = self.shared(earlier, recent);
        let weigh = |counts: &dyn Fn(&Term, Source) -> f32| -> f32 {
            shared.iter().map(|(term, source)| term.weight * counts(term, *source)).sum()
        };
        let total: f32 = self.own_terms(recent).map(|term| term.weight).sum();
        let covered = weigh(&|_, source| f32::from(source >= Source::Asked));
        let is_anchor = |term: &Term, source| term.weight >= RARE && source >= Source::Made;
        let anchors = weigh(&|term, source| source.weight() * f32::from(is_anchor(term, source)));

        let is_named = cue >= Cue::GoesOn && !self.cues.is_bare && covered >= total / 2.0;
        let is_its_number = |number| subject.terms.get(number) == Some(&Source::Own);
        if shared.iter().any(|(_, source)| *source == Source::Own)
            || self.numbers.iter().any(is_its_number)
            || (is_named && covered > 0.0)
        {
            return Fit { score: 1.0, covered };
        } else if self.is_routine(recent) {
            return Fit { score: 0.0, covered };
        } else if self.opening != Opening::Begun && self.follows_up(earlier, recent) {
            return Fit { score: 1.0, covered };
        }
        // One shared word is too little for "Add a wishlist to the cart".
        let telling = shared.iter().filter(|(_, source)| *source >= Source::Asked);
        let words = BTreeSet::from_iter(telling.map(|(term, _)| term.word)).len();
        let has_reason = cue >= Cue::Refers || (recent.is_on_topic() && !self.adds);
        let names_file = shared.iter().any(|it| is_anchor(it.0, it.1) && it.0.is_name());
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

    /// Whether it is a stock prompt, with which the user has opened a session before. Its words then
    /// fit that session well, and say nothing of the work.
    fn is_routine(&self, recent: &Recent) -> bool {
        let is_same = |earlier: &Earlier| {
            let opening = terms(&earlier.subject.opening);
            let same = self.terms.iter().filter(|it| opening.iter().any(|old| old.key == it.key));
            same.count() * 10 >= self.terms.len() * 7
        };
        self.cues.cue == Cue::None
            && self.terms.len() >= 8
            && recent.sessions.iter().chain(&recent.elsewhere).any(is_same)
    }

    /// Whether it takes up what was said in the session. The share that `fit` goes by misses this in a
    /// long prompt, most of whose words are new.
    fn follows_up(&self, earlier: &Earlier, recent: &Recent) -> bool {
        let is_latest = recent.sessions.first() == Some(earlier);
        let shared = self.shared(earlier, recent);
        let own = |least: Source| {
            let is_own = |(term, source): &&(&Term, Source)| {
                term.weight >= RARE && *source >= least && recent.is_own(term, earlier)
            };
            BTreeSet::from_iter(shared.iter().filter(is_own).map(|it| it.0.word)).len()
        };
        let phrases = self.own_phrases(earlier, recent);
        // A long prompt has more words that can match by chance.
        let enough = 2 + self.terms.len() / 20;
        let is_warm = is_latest && earlier.age < SAME_SITTING && !self.adds;
        (phrases >= PHRASES && own(Source::Mentioned) > 0)
            || (is_warm && self.cues.cue >= Cue::Refers && own(Source::Mentioned) > 0)
            || (is_warm && earlier.age < JUST_NOW && own(Source::Discussed) + phrases >= enough)
    }

    /// Whether it leaves no doubt that it is about the session, wherever that one ended.
    pub(super) fn quotes(&self, earlier: &Earlier, recent: &Recent) -> bool {
        let shared = self.shared(earlier, recent);
        let has_name = shared.iter().any(|(term, source)| {
            term.is_name() && *source >= Source::Asked && recent.is_own(term, earlier)
        });
        shared.iter().any(|(term, source)| *source == Source::Own && term.is_name())
            || (has_name && self.own_phrases(earlier, recent) >= PHRASES)
    }

    /// Whether it has a word of the work on the branch. Where that is one job, this is enough.
    pub(super) fn touches_job(&self, recent: &Recent) -> bool {
        let is_telling = |(term, source): &(&Term, Source)| {
            term.weight >= RARE && (*source >= Source::Made || term.is_name())
        };
        !self.adds
            && recent.sessions.iter().any(|it| self.shared(it, recent).iter().any(is_telling))
    }

    fn shared(&self, earlier: &Earlier, recent: &Recent) -> Vec<(&Term, Source)> {
        let source = |term: &Term| earlier.subject.terms.get(&term.key).copied();
        self.own_terms(recent).filter_map(|term| Some((term, source(term)?))).collect()
    }

    /// How many of its phrases are in this session, and in no other.
    fn own_phrases(&self, earlier: &Earlier, recent: &Recent) -> usize {
        let is_own = |it: &&u32| recent.besides(earlier).all(|s| !s.subject.phrases.contains(it));
        self.phrases.intersection(&earlier.subject.phrases).filter(is_own).count()
    }
}

impl Recent {
    /// Whether the branch's name is made of the words of this session's work.
    pub(super) fn is_named_for(&self, earlier: &Earlier) -> bool {
        let name = self.branch_terms();
        let has = |term: &Term, least| earlier.subject.terms.get(&term.key) >= Some(&least);
        let weigh =
            |least| name.iter().filter(|it| has(it, least)).map(|it| it.weight).sum::<f32>();
        let total: f32 = name.iter().map(|term| term.weight).sum();
        let is_likely = match earlier.age < SAME_SITTING {
            true => weigh(Source::Mentioned) >= total * 0.6,
            false => name.len() > 1 && name.iter().all(|term| has(term, Source::Made)),
        };
        is_likely && name.iter().any(|term| term.weight >= RARE && has(term, Source::Discussed))
    }

    /// Whether a term sets this session apart: most of the others do not have it.
    fn is_own(&self, term: &Term, earlier: &Earlier) -> bool {
        let with = self.besides(earlier).filter(|it| it.subject.terms.contains_key(&term.key));
        with.count() * 3 <= self.besides(earlier).count()
    }

    fn besides(&self, earlier: &Earlier) -> impl Iterator<Item = &Earlier> {
        self.sessions.iter().chain(&self.elsewhere).filter(|it| it.id != earlier.id)
    }
}
