//! Keeps the user's sentences that are likeliest to be standing rules, from this session and from
//! the brief that it was started on. They are only ever quoted, and never become pins by themselves.

use derot_language::{prompts, rules};
use derot_text::text;

use super::Detail;
use super::talk::{Scored, Talk};
use crate::carried::{Carried, Dated};
use crate::event::Place;

const MAX_KEPT: usize = 12;

impl Talk {
    pub(super) fn collect_rules(&mut self, prompt: &str, place: &Place) {
        if self.detail < Detail::Handoff {
            return;
        }
        for found in rules::candidates(prompt).iter().filter(|found| found.score >= rules::LIKELY) {
            self.keep(found.text, found.score, place, None);
        }
        self.collect_permissions(prompt, place);
    }

    /// For words that the user has called a rule.
    pub(super) fn guess_for_sure(&mut self, words: &str, place: &Place) {
        self.keep(words, 100, place, None);
        let text = text::excerpt(words, rules::MAX_BYTES);
        self.constraints.iter_mut().for_each(|it| it.is_called_rule |= it.text == text);
    }

    /// A brief's quotations compete with the session's own, so a long chain keeps the likeliest.
    pub(super) fn take_over(&mut self, carried: Carried, place: Place) {
        let quoted = if self.detail < Detail::Handoff { &[][..] } else { &carried.rules };
        for (words, date) in quoted {
            let own = rules::candidates(words).iter().map(|found| found.score).max();
            let as_permission = prompts::permissions(words).find_map(|it| self.above_rules(it));
            let score = own.max(as_permission).unwrap_or(0).max(rules::LIKELY);
            self.keep(words, score, &place, Some(date.clone()));
        }
        // The prompt that brought the brief may be logged first, and may lift one of its rules.
        if let Some(last) = self.requests.last().map(|request| request.quote.clone()) {
            self.collect_permissions(&last.text, &last.place);
        }
        self.constraints.sort_by_key(|rule| rule.earlier.is_none());
        self.carried = Some((carried, place));
    }

    /// Keeps permissions that mention a rule's subject. The handoff shows both in order, and its
    /// reader decides whether the rule was lifted.
    fn collect_permissions(&mut self, prompt: &str, place: &Place) {
        if self.constraints.is_empty() {
            return;
        }
        for sentence in prompts::permissions(prompt) {
            if let Some(score) = self.above_rules(sentence) {
                self.keep(sentence, score, place, None);
            }
        }
    }

    /// A score just above those of the rules that a permission may lift.
    fn above_rules(&self, permission: &str) -> Option<u8> {
        let related =
            self.constraints.iter().filter(|it| prompts::share_subject(&it.text, permission));
        related.map(|rule| rule.score.saturating_add(1)).max()
    }

    fn keep(&mut self, sentence: &str, score: u8, place: &Place, earlier: Option<Dated>) {
        let (text, all) = (text::excerpt(sentence, rules::MAX_BYTES), &mut self.constraints);
        // What is said again in this session gets this session's date.
        all.retain(|known| known.text != text || known.earlier.is_none());
        if all.iter().all(|known| known.text != text) {
            all.push(Scored { text, place: place.clone(), score, earlier, is_called_rule: false });
        }
        if all.len() > MAX_KEPT {
            // Among equal scores, drop one from the middle. The earliest rules are what a
            // compaction loses first, and the latest are the most current.
            let rank = |at: &usize| (all[*at].score, at.abs_diff(MAX_KEPT / 2));
            all.remove((0..all.len()).min_by_key(rank).unwrap_or(0));
        }
    }
}
