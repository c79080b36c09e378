//! A session's plain rules, as the user states and lifts them.
//!
//! Invariant: hearing the same words twice in a row equals hearing them once, since a hook hears a
//! prompt from its payload, and again when the log has it.

use std::collections::BTreeMap;

use derot_text::words::sentences;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use crate::ban::{Ban, Span};
use crate::installers;
use crate::requests::{Bearing, Message, is_new_request};
use crate::translate::{MAX_BYTES, translate};
use crate::typed::typed_sentences;

const MAX_RULES: usize = 32;
const MAX_EXCEPTIONS: usize = 24;
/// "For now" is over after this many further requests.
const AWHILE: u8 = 5;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlainRules {
    /// Oldest first, with those that are set aside.
    pub all: Vec<PlainRule>,
    /// A fingerprint of the latest words that were heard while there was a rule.
    pub heard: u64,
}

/// It is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlainRule {
    /// The user's own words.
    pub sentence: String,
    pub ban: Ban,
    pub span: Span,
    pub source: Source,
    /// The line of the log that states it.
    pub line: Option<u64>,
    /// The paths or packages that the user has asked for all the same.
    pub exceptions: Vec<String>,
    state: State,
    /// How many requests have followed it.
    age: u8,
    /// For `Ban::LinesOver`: the lines added to each file.
    pub added: BTreeMap<String, u32>,
    /// For `Ban::Before`: a bit for each of its checks that may have run since the last edit.
    pub may_have_run: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Prompt,
    /// With the pin's key.
    Pin(u64),
    /// The user stated it in an earlier session, which this one carries on.
    Carried,
    /// The log shows that a hook stopped a call for it. That is how a log knows of a project's pin.
    /// Breaches of it are recorded, but it stops nothing.
    Stop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    InForce,
    /// Until the next request.
    Waived,
    /// Only a pinned or carried rule is kept in this state, so that its source does not bring it back.
    Lifted,
}

#[derive(Debug, Clone, Copy)]
pub enum Speech<'a> {
    /// What the user typed, and the agent's question before it.
    Typed { words: &'a str, asked: &'a str, line: Option<u64> },
    /// The agent's words, which the user picked or accepted. They lift rules, and state none.
    Accepted { words: &'a str, asked: &'a str },
}

impl PlainRules {
    pub fn in_force(&self) -> impl Iterator<Item = &PlainRule> {
        self.all.iter().filter(|rule| rule.state == State::InForce)
    }

    pub fn hear(&mut self, speech: Speech<'_>) {
        let (Speech::Typed { words, asked, .. } | Speech::Accepted { words, asked }) = speech;
        let stated = match speech {
            Speech::Typed { line, .. } => {
                let sentences = typed_sentences(words);
                sentences.iter().flat_map(|it| PlainRule::of(it, Source::Prompt, line)).collect()
            }
            Speech::Accepted { .. } => Vec::new(),
        };
        if self.all.is_empty() && stated.is_empty() {
            return;
        }
        let (message, fingerprint) = (Message::new(words), hash::of(words.trim()));
        let is_repeat = std::mem::replace(&mut self.heard, fingerprint) == fingerprint;
        let is_typed = matches!(speech, Speech::Typed { .. });
        if !is_repeat {
            self.grow_older(&message, is_typed && is_new_request(words));
        }
        let assents = message.assents() || !is_typed && !message.declines();
        let question = assents.then(|| Message::new(asked));
        for rule in &mut self.all {
            let bearing = match message.bearing(&rule.ban) {
                _ if stated.iter().any(|new: &PlainRule| new.ban == rule.ban) => continue,
                _ if is_typed && message.withdraws_all() => Bearing::Withdraws,
                bearing if !is_typed => bearing.min(Bearing::Mentions),
                bearing => bearing,
            };
            let is_granted = question.as_ref().is_some_and(|it| it.is_about(&rule.ban));
            let is_unread = is_granted || message.is_foreign();
            rule.meet(
                bearing.max(if is_unread { Bearing::Mentions } else { Bearing::None }),
                &message,
            );
        }
        for rule in stated {
            self.state(rule, &message, is_repeat);
        }
        self.all.retain(|rule| rule.state != State::Lifted || rule.source != Source::Prompt);
    }

    /// Makes the rules of pins those of `pins`, each a key and a text.
    pub fn set_pins(&mut self, pins: &[(u64, &str)]) {
        self.all.retain(|rule| match rule.source {
            Source::Pin(key) => pins.iter().any(|pin| pin.0 == key),
            _ => true,
        });
        pins.iter().for_each(|(key, words)| self.pin(*key, words));
    }

    /// The rules that go on holding in a session that carries this one on. Pins travel by themselves.
    pub fn to_carry(&self) -> Vec<PlainRule> {
        let lasts = |rule: &&PlainRule| {
            rule.is_typed() && rule.state != State::Lifted && rule.span > Span::Request
        };
        let carried = |rule: &PlainRule| PlainRule {
            source: Source::Carried,
            line: None,
            state: State::InForce,
            ..rule.clone()
        };
        self.all.iter().filter(lasts).map(carried).collect()
    }

    /// Makes the carried rules those of `carried`. One that is here already stays as it stands.
    pub fn set_carried(&mut self, carried: &[PlainRule]) {
        let is_same = |a: &PlainRule, b: &PlainRule| {
            a.source == b.source && a.sentence == b.sentence && a.ban == b.ban
        };
        self.all.retain(|rule| {
            rule.source != Source::Carried || carried.iter().any(|it| is_same(it, rule))
        });
        for rule in carried {
            if !self.all.iter().any(|it| is_same(it, rule)) {
                self.add(rule.clone());
            }
        }
    }

    /// The carried rules as they stand, with those that were lifted.
    pub fn carried(&self) -> Vec<PlainRule> {
        self.all.iter().filter(|rule| rule.source == Source::Carried).cloned().collect()
    }

    pub fn pin(&mut self, key: u64, words: &str) {
        if self.all.iter().all(|rule| rule.source != Source::Pin(key)) {
            self.add_standing(words, Source::Pin(key));
        }
    }

    /// The agent may have pinned a sentence that is a rule already, which then goes too.
    pub fn unpin(&mut self, key: u64, words: &str) {
        self.remove(|rule| rule.source == Source::Pin(key) || rule.sentence == words);
    }

    /// `unpin:` takes a part of a plain rule's sentence too, or `all`.
    pub fn unpin_typed(&mut self, part: &str) {
        self.remove(|rule| rule.is_named_by(part));
    }

    /// Takes note of a rule for which the log shows a stop.
    pub fn note_stop(&mut self, sentence: &str) {
        if self.all.iter().all(|rule| rule.sentence != sentence) {
            self.add_standing(sentence, Source::Stop);
        }
    }

    /// Forgets what the user typed from this line on, and then took back.
    pub fn withdraw(&mut self, line: u64) {
        self.all.retain(|rule| rule.line < Some(line));
    }

    fn add_standing(&mut self, words: &str, source: Source) {
        let rules = sentences(words).flat_map(|it| PlainRule::of(it, source, None));
        for rule in rules.filter(|rule| !matches!(rule.ban, Ban::ChangingAnything { .. })) {
            self.all.retain(|old| old.source != Source::Stop || old.ban != rule.ban);
            self.add(PlainRule { span: Span::Standing, ..rule });
        }
    }

    fn remove(&mut self, is_meant: impl Fn(&PlainRule) -> bool) {
        self.all.retain(|rule| !is_meant(rule) || rule.source == Source::Carried);
        self.all.iter_mut().filter(|it| is_meant(it)).for_each(|it| it.state = State::Lifted);
    }

    fn add(&mut self, rule: PlainRule) {
        self.all.push(rule);
        self.all.drain(..self.all.len().saturating_sub(MAX_RULES));
    }

    /// Ends the rules, and the exceptions to them, whose time is up.
    fn grow_older(&mut self, message: &Message, is_request: bool) {
        let latest =
            self.all.iter().map(|rule| rule.age).min().filter(|_| message.withdraws_last());
        for rule in &mut self.all {
            let is_withdrawn = Some(rule.age) == latest;
            rule.age = rule.age.saturating_add(u8::from(is_request));
            let is_over = match rule.span {
                Span::Request => is_request || matches!(rule.ban, Ban::ChangingAnything { .. }),
                Span::Awhile => rule.age > AWHILE || message.approves(),
                Span::Session | Span::Standing => false,
            };
            if is_over || is_withdrawn {
                rule.state = State::Lifted;
            } else if is_request && rule.state == State::Waived {
                rule.state = State::InForce;
            }
        }
    }

    fn state(&mut self, mut rule: PlainRule, message: &Message, is_repeat: bool) {
        if let Ban::ChangingAnything { docs } = &mut rule.ban {
            *docs &= !message.wants_prose();
        }
        let is_same = |old: &&mut PlainRule| old.key() == rule.key() && old.source == rule.source;
        if let Some(old) = self.all.iter_mut().find(is_same).filter(|_| is_repeat) {
            old.line = old.line.or(rule.line);
            return;
        }
        // "Never commit" is not shortened by "don't commit yet".
        let alike = self.all.iter().filter(|old| old.ban == rule.ban && old.state != State::Lifted);
        rule.span = alike.map(|old| old.span).fold(rule.span, Span::max);
        for old in self.all.iter_mut().filter(|old| rule.replaces(old)) {
            old.state = State::Lifted;
        }
        // "Commit this, and then don't commit" holds from the next request on, while "don't commit
        // yet; test it, then commit" is over by then.
        match message.bearing(&rule.ban) {
            // An item under "Don't:" reads as a request when it stands alone.
            _ if !message.holds(&rule.sentence) && rule.sentence.starts_with("Don't ") => {}
            Bearing::Requests | Bearing::Withdraws if rule.span < Span::Session => return,
            Bearing::Requests | Bearing::Withdraws => rule.meet(Bearing::Mentions, message),
            // "I said leave it alone, revert that" needs one more edit. No other mention outweighs
            // a rule in the same prompt.
            Bearing::Mentions if message.undoes() => rule.meet(Bearing::Mentions, message),
            Bearing::Mentions | Bearing::None => rule.meet(Bearing::None, message),
        }
        self.add(rule);
    }
}

impl PlainRule {
    /// The same for the same words with the same meaning.
    pub fn key(&self) -> u64 {
        hash::of(format!("{}{:?}", self.sentence, self.ban))
    }

    /// Whether `unpin:` with these words means this rule, though it is no pin.
    pub fn is_named_by(&self, part: &str) -> bool {
        let part = part.trim_matches(['"', '.', ' ']).to_lowercase();
        let is_part = !part.is_empty() && self.sentence.to_lowercase().contains(&part);
        self.is_typed() && (is_part || part == "all")
    }

    fn is_typed(&self) -> bool {
        matches!(self.source, Source::Prompt | Source::Carried)
    }

    fn of(sentence: &str, source: Source, line: Option<u64>) -> Vec<Self> {
        let rule = |it: crate::Translation| Self {
            sentence: text::excerpt(sentence, MAX_BYTES),
            ban: it.ban,
            span: it.span,
            source,
            line,
            exceptions: Vec::new(),
            state: State::InForce,
            age: 0,
            added: BTreeMap::new(),
            may_have_run: 0,
        };
        translate(sentence).into_iter().map(rule).collect()
    }

    fn meet(&mut self, bearing: Bearing, message: &Message) {
        self.state = match bearing {
            _ if self.state == State::Lifted => return,
            Bearing::Withdraws => State::Lifted,
            Bearing::Requests if self.span < Span::Standing => State::Lifted,
            Bearing::Requests | Bearing::Mentions => State::Waived,
            Bearing::None => self.state,
        };
        for name in message.exceptions(&self.ban) {
            let name = text::excerpt(&name, 120);
            self.exceptions.retain(|known| *known != name);
            self.exceptions.push(name);
        }
        self.exceptions.drain(..self.exceptions.len().saturating_sub(MAX_EXCEPTIONS));
    }

    fn replaces(&self, old: &Self) -> bool {
        let family = |names: &[String]| installers::family(names.first()?);
        match (&self.ban, &old.ban) {
            (Ban::LinesOver(_), Ban::LinesOver(_)) => true,
            // "Use npm" ends "use pnpm", but "don't use yarn" does not.
            (Ban::Installers(new), Ban::Installers(old)) if new.len() > 1 => {
                family(new) == family(old)
            }
            (new, old) => new == old,
        }
    }
}
