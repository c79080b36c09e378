//! Scores how much one English sentence reads like a standing rule. Its strongest grammatical form gives
//! the base. Words that make it lasting add to that, and words that tie it to the current step
//! subtract.

use super::Reach;
use super::cues::*;
use super::lexicon::{Cues, Word};

/// A sentence's cues, by where they stand.
#[derive(Default)]
pub struct Shape {
    pub anywhere: Cues,
    /// At the start of a clause, where English puts an order.
    pub leading: Cues,
    /// At the start of the sentence.
    pub first: Cues,
    /// "Never …" or "always …" with a verb in its bare form.
    absolute: bool,
    /// "Stop using …".
    stop_doing: bool,
    words: usize,
}

impl Shape {
    pub fn of(words: &[Word<'_>]) -> Self {
        let mut shape = Self { words: words.len(), ..Self::default() };
        let (mut opens_at, mut idiom_ends, mut is_first) = (0, 0, true);
        for (at, word) in words.iter().enumerate() {
            if word.cues & IDIOM != 0 {
                shape.anywhere |= word.cues & HEDGE;
                (idiom_ends, is_first) = (at + word.span, false);
            }
            if at < idiom_ends {
                continue;
            }
            shape.anywhere |= word.cues;
            let leads = word.after_pause || at == opens_at;
            if leads {
                let next = words.get(at + word.span).filter(|next| !next.after_pause);
                // A bare "no" or "don't" answers a question.
                let cues = if next.is_some() { word.cues } else { word.cues & !(NO | BAN) };
                shape.leading |= cues;
                shape.first |= if is_first { cues } else { 0 };
                let next = next.map_or("", |next| next.text);
                shape.absolute |= cues & (NEVER | ALWAYS) != 0 && is_bare_verb(next);
                shape.stop_doing |= cues & STOP != 0 && ends(next, "ing");
            }
            if word.cues & JOIN != 0 || (leads && word.cues & (OPENER | REMIND) != 0) {
                opens_at = at + word.span;
            } else if at >= opens_at {
                is_first = false;
            }
        }
        shape
    }

    pub fn reach(&self) -> Reach {
        let has = |cues: Cues| self.anywhere & cues != 0;
        let leads = |cues: Cues| self.leading & cues != 0;
        // Later in a sentence, "always" tends to specify what the code must do.
        let opens = self.absolute && self.first & (NEVER | ALWAYS) != 0;
        let lasts = opens || has(STANDING | NAMED | PROJECT);
        let forbids = self.stop_doing || leads(BAN | NO | ONLY) || has(MUST_NOT | CONSENT);
        let prescribes = leads(MANNER | REMIND)
            || has(INVARIANT | CUSTOM | PREFERENCE | MUST | BOUND | CADENCE | HABIT | REPEATED)
            || has(AUTONOMY | RESERVED | RULES_FILE | WHENEVER);
        match () {
            () if lasts && !has(ONCE) => Reach::Lasting,
            () if self.first & REQUEST != 0 && !forbids => Reach::Step,
            () if lasts || self.absolute || forbids || prescribes => Reach::Unstated,
            () => Reach::Step,
        }
    }

    pub fn score(&self, sentence: &str) -> i32 {
        let has = |cues: Cues| self.anywhere & cues != 0;
        let leads = |cues: Cues| self.leading & cues != 0;
        let orders = leads(MANNER | VERB | BAN | ENSURE) || self.absolute;
        let directs = orders || has(MUST | SHOULD | MUST_NOT | PREFERENCE | BOUND);
        let forms = [
            (self.absolute, 75),
            (has(INVARIANT), 60),
            (leads(BAN), 55),
            (self.stop_doing, 55),
            (has(CONSENT) && directs, 55),
            (has(STANDING) && directs, 45),
            (has(WHENEVER) && directs, 45),
            (has(CADENCE) && orders, 40),
            (has(AUTONOMY) && (orders || leads(AUTONOMY)), 30),
            (has(HABIT) && leads(VERB) && !has(POINTER), 22),
            (has(NAMED), 40),
            (has(RULES_FILE) && (has(SHOULD | MUST | NEVER | ALWAYS) || leads(ENSURE)), 35),
            (has(WAIVED), if has(PRACTICE) { 28 } else { 20 }),
            (has(MUST_NOT), 38),
            (has(PREFERENCE), 40),
            (leads(MANNER) && has(QUALITY), 50),
            (leads(MANNER) && leads(NOT), 45),
            (leads(MANNER) && has(INSTEAD), 38),
            (leads(NO) && has(PRACTICE | EVERY) && !has(FAULT), 40),
            (leads(ONLY) && has(MANNER | VERB) || leads(MANNER) && has(ONLY), 35),
            (has(REPEATED), 35),
            (has(CUSTOM), 30),
            (has(MUST), 30),
            (has(WHEN) && orders, 28),
            (leads(REMIND), 25),
            (leads(ENSURE), 22),
            (leads(MANNER), 18),
            (leads(NO) && self.words <= 6, 20),
            (has(RESERVED), if orders { 38 } else { 20 }),
            (has(SHOULD), 12),
            (has(NEVER | ALWAYS), 15),
        ];
        let met = || forms.iter().filter(|(met, _)| *met).map(|(_, points)| *points);
        let Some(strongest) = met().max() else { return 0 };
        let asks = sentence.ends_with('?') || self.first & QUESTION != 0;
        let polite = asks && self.first & REQUEST != 0 && orders;
        let shouts = ["NEVER", "ALWAYS", "NOT", "MUST", "DON'T", "ONLY"];
        let shifts = [
            (met().filter(|points| *points >= 25).count() > 1, 8),
            (has(PRACTICE), 10),
            (has(EVERY), 8),
            (has(BOUND), 8),
            (has(STANDING | PROJECT), 12),
            (shouts.iter().any(|word| sentence.contains(word)), 8),
            (has(ONCE | LOOK_ONLY), -25),
            (has(POINTER) && !has(STANDING), -6),
            (has(FAULT) && !orders, -15),
            (has(HEDGE), -15),
            (has(PRODUCT), -16),
            (polite || self.first & REQUEST != 0, -10),
            (asks && !polite, -45),
            (self.words > 45, -10),
        ];
        strongest + shifts.iter().filter(|(met, _)| *met).map(|(_, points)| points).sum::<i32>()
    }
}

/// "Never returns" and "always failed" report; "never push" orders.
fn is_bare_verb(word: &str) -> bool {
    let inflected = (ends(word, "s") && !ends(word, "ss") && !ends(word, "us"))
        || (ends(word, "ed") && !ends(word, "eed") && !ends(word, "mbed"))
        || (ends(word, "ing") && word.len() > 5);
    let other = "the|a|an|been|seen|got|had|did|null|true|false|empty|on|in";
    !word.is_empty() && !inflected && !other.split('|').any(|o| o.eq_ignore_ascii_case(word))
}

fn ends(word: &str, ending: &str) -> bool {
    let end = word.len().checked_sub(ending.len()).and_then(|at| word.get(at..));
    end.is_some_and(|end| end.eq_ignore_ascii_case(ending))
}
