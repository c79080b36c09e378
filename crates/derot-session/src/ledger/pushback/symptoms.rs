//! The problems that the user has reported, and the fixes that they said did not work.

use derot_language::reaction::Reaction;
use derot_shell::checks::CheckKind;
use derot_text::bounded::Latest;
use derot_text::words::Words;
use derot_text::{page, text};
use serde::{Deserialize, Serialize};

use crate::ledger::Fact;
use crate::ledger::calls::Class;
use crate::ledger::talk::Quote;

/// After this many other requests, the user has moved on from a symptom.
const MOVED_ON: u32 = 2;
/// Up to this many, "it still fails" is taken to be about it, as after "commit" and "deploy it".
const FORGOTTEN: u32 = 4;
/// Words for symptoms that a compiler or a linter can show.
const STATIC: &str = "build*|compil*|lint*|type*|tsc|clippy|format*|ci|warning*|import*";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Symptoms {
    /// Oldest first. Only the latest can be open. Those with no failed fix go when the next comes.
    pub all: Latest<Symptom, 20>,
    /// What the agent has done since the latest report.
    pub attempt: Attempt,
    /// The request that led to the attempt, for when no symptom is known.
    request: Option<Quote>,
    /// The user has asked for something else, so the next edit starts a new attempt.
    next_request: Option<Quote>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Symptom {
    /// The user's first words on it. `None` if it was first mentioned as a failed fix.
    pub report: Option<Quote>,
    pub rounds: Latest<Round, 12>,
    /// How many other requests the user has made since they last spoke of it.
    pub other_requests: u32,
    pub is_solved: bool,
    /// It began with a report of a problem. If not, the first round is new work and no fix.
    pub began_as_problem: bool,
    /// A compiler or a linter could show it.
    is_static: bool,
}

/// A fix, and the user's report that it did not work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub attempt: Attempt,
    pub verdict: Quote,
    /// What the user added to that before the agent had answered.
    pub addition: Option<Quote>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub paths: Latest<String, 6>,
    /// Its first change to code.
    pub change: String,
    /// The start of the agent's account of it, unverified.
    pub account: String,
    /// What has run since its latest edit: a compiler or linter, and anything that runs the code.
    has_static_check: bool,
    has_run: bool,
    /// Whether its latest edit is of the present turn.
    is_fresh: bool,
}

impl Attempt {
    /// One sentence, with at most `chars` of the agent's account.
    pub fn describe(&self, chars: usize) -> String {
        let files = page::some(&self.paths, 3);
        let edits = match self.change.as_str() {
            _ if self.paths.is_empty() => "no edit to code is in the log".to_owned(),
            "" => format!("edits to {files}"),
            change => format!("edits to {files}, starting with {change}"),
        };
        match text::shorten(&self.account, chars).as_str() {
            "" => format!("{edits}."),
            account => format!("{edits}; the agent said \"{account}\" (unverified)."),
        }
    }
}

impl Symptom {
    /// Whether it is what the session is about now.
    pub fn is_open(&self) -> bool {
        !self.is_solved && self.other_requests < MOVED_ON
    }

    /// The user's latest words on it.
    pub fn latest(&self) -> Option<&Quote> {
        self.rounds.last().map(|round| &round.verdict).or(self.report.as_ref())
    }
}

impl Symptoms {
    /// The symptom that the user has not said is gone, unless they left it long ago.
    pub fn unsolved(&self) -> Option<&Symptom> {
        self.all.last().filter(|it| !it.is_solved && it.other_requests <= FORGOTTEN)
    }

    /// The open symptom, if a fix for it has failed.
    pub fn in_loop(&self) -> Option<&Symptom> {
        self.all.last().filter(|it| it.is_open() && !it.rounds.is_empty())
    }

    /// Whether this turn edited code after a failed fix, and then ran nothing that could show the
    /// symptom.
    pub fn has_untried_fix(&self) -> bool {
        let Attempt { has_static_check, has_run, is_fresh, .. } = self.attempt;
        let is_tried = |symptom: &Symptom| has_run || (has_static_check && symptom.is_static);
        is_fresh && self.in_loop().is_some_and(|it| it.other_requests == 0 && !is_tried(it))
    }

    pub(super) fn observe(&mut self, fact: &Fact) {
        let attempt = &mut self.attempt;
        match fact {
            Fact::Edited(edit) if edit.may_fix() => {
                if let Some(request) = self.next_request.take() {
                    (*attempt, self.request) = (Attempt::default(), Some(request));
                }
                attempt.paths.add_missing([text::excerpt(&edit.path, 120)]);
                if attempt.change.is_empty() && !edit.diff.imports_only {
                    attempt.change.clone_from(&edit.diff.summary);
                }
                (attempt.has_static_check, attempt.has_run, attempt.is_fresh) =
                    (false, false, true);
            }
            Fact::Checked(run) if matches!(run.kind, CheckKind::Build | CheckKind::Lint) => {
                attempt.has_static_check = true;
            }
            // An unknown command, an MCP tool or a subagent may well have tried the fix out.
            Fact::Checked(_) | Fact::MaybeChecked => attempt.has_run = true,
            Fact::Finished(call) if call.class == Class::Look && call.label.contains("curl ") => {
                attempt.has_run = true;
            }
            _ => {}
        }
    }

    pub(super) fn follow(&mut self, prompt: Prompt<'_>) {
        let Prompt { reaction, quote, .. } = prompt;
        // Later turns only commit or explain, so the account is that of the turn with the edits.
        if std::mem::take(&mut self.attempt.is_fresh) || self.attempt.paths.is_empty() {
            self.attempt.account = prompt.reply.unwrap_or(&self.attempt.account).to_owned();
        }
        let is_static = || prompt.has_error || Words::new(&quote.text).has(STATIC);
        match reaction {
            Reaction::Again => {
                let is_new =
                    self.request.is_some() && self.all.last().is_none_or(|it| !it.is_open());
                if is_new || self.unsolved().is_none() {
                    let request = self.request.take();
                    self.open(request, false);
                }
                let Some(symptom) = self.all.last_mut() else { return };
                (symptom.other_requests, symptom.is_static) = (0, symptom.is_static || is_static());
                let attempt = std::mem::take(&mut self.attempt);
                // With no fix in between, the user is only adding to their report.
                match symptom.rounds.last_mut().filter(|_| !prompt.is_answered) {
                    Some(round) => round.addition = Some(quote.clone()),
                    None => symptom.rounds.push(Round {
                        attempt,
                        verdict: quote.clone(),
                        addition: None,
                    }),
                }
            }
            // More detail, such as the error that the agent asked for, is no new symptom.
            Reaction::Failure | Reaction::Problem
                if self.attempt.paths.is_empty() && self.in_loop().is_some() => {}
            Reaction::Failure | Reaction::Problem => {
                self.open(Some(quote.clone()), true);
                self.all.last_mut().into_iter().for_each(|it| it.is_static = is_static());
                self.attempt = Attempt::default();
            }
            Reaction::Solved => {
                self.all.last_mut().into_iter().for_each(|it| it.is_solved = true);
                return self.next_request = Some(quote.clone());
            }
            Reaction::Other if prompt.is_request => {
                if let Some(symptom) = self.all.last_mut() {
                    symptom.other_requests = symptom.other_requests.saturating_add(1);
                }
                return self.next_request = Some(quote.clone());
            }
            Reaction::Other | Reaction::Correction => return,
        }
        (self.request, self.next_request) = (None, None);
    }

    pub(super) fn withdraw(&mut self, stands: impl Fn(&Quote) -> bool) {
        if let Some(symptom) = self.all.last_mut()
            && let Some(round) = symptom.rounds.take(|round| !stands(&round.verdict))
        {
            self.attempt = round.attempt;
        }
        for round in self.all.iter_mut().flat_map(|symptom| symptom.rounds.last_mut()) {
            round.addition.take_if(|addition| !stands(addition));
        }
        self.all.retain(|symptom| symptom.latest().is_some_and(&stands));
    }

    pub(super) fn trim(&mut self) {
        self.all.keep_last(1);
    }

    fn open(&mut self, report: Option<Quote>, began_as_problem: bool) {
        self.all.retain(|symptom| !symptom.rounds.is_empty());
        let (rounds, other_requests, is_solved, is_static) = Default::default();
        self.all.push(Symptom {
            report,
            rounds,
            other_requests,
            is_solved,
            began_as_problem,
            is_static,
        });
    }
}

#[derive(Clone, Copy)]
pub(super) struct Prompt<'a> {
    pub reaction: Reaction,
    pub quote: &'a Quote,
    /// The start of the reply that it answers.
    pub reply: Option<&'a str>,
    /// The agent has said or done something since the prompt before.
    pub is_answered: bool,
    /// It asks for something, and is no mere "yes" or "go on".
    pub is_request: bool,
    pub has_error: bool,
}
