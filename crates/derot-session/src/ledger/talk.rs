//! What the user asked for and decided, and what the agent last said. The two never mix.

use derot_language::abridge::abridge;
use derot_language::options::{self, Choice};
use derot_language::plans::{self, PlanStep};
use derot_language::prompts::{self, Weight};
use derot_language::replies;
use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{secrets, text};
use serde::{Deserialize, Serialize};

use super::Detail;
use super::files::Files;
use super::job::Job;
use super::trail::SUBSTANTIAL_BYTES;
use crate::carried::{Carried, Dated};
use crate::event::{Answer, Place, Plan};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Talk {
    /// The first prompt that asks for something.
    pub first: Option<Quote>,
    /// The very first prompt, for a session in which none asks for anything.
    pub opening: Option<Quote>,
    /// From the brief that the session was started on.
    pub carried: Option<(Carried, Place)>,
    pub job: Job,
    pub requests: Latest<Request, 8>,
    pub plans: Latest<PlanNote, 6>,
    pub answers: Latest<(Answer, Place), 24>,
    pub refusals: Latest<Refusal, 16>,
    /// The sentences likeliest to be standing rules, and those that may lift them, oldest first.
    pub constraints: Vec<Scored>,
    pub(super) detail: Detail,
    pub reply: Option<Reply>,
    /// The latest summary that a compaction wrote.
    pub summary: Option<Place>,
    pub turn: Turn,
    /// The reply that ended the latest finished turn.
    pub ended: Option<Place>,
    /// How many turns the user has begun, and when the latest.
    pub turns: (u64, Option<Millis>),
    /// The user has stopped the agent since then.
    pub interrupted: bool,
    /// What the agent last offered, and the number of requests at the time.
    offered: (Vec<Choice>, u64),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    pub place: Place,
}

/// A quotation, and how much it reads like a standing rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    pub text: String,
    pub place: Place,
    /// At least `rules::LIKELY`. A sentence that may lift a rule scores just above that rule, so
    /// that it is never dropped first.
    pub score: u8,
    /// Set if it came with a brief, at `place`.
    pub earlier: Option<Dated>,
    /// The user asked for it to be pinned, so it is no guess.
    #[serde(default)]
    pub is_called_rule: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub quote: Quote,
    pub state: RequestState,
    /// The agent's options that it names.
    pub picks: Vec<Choice>,
    /// More of a request that `quote` cuts short.
    pub longer: Option<String>,
    /// The agent's question that a bare yes or no answers.
    pub answers: Option<String>,
    /// The agent's message that a bare yes or no answers, if it says more than its question.
    pub offer: Option<Quote>,
    /// It asks for a plan, and not for the plan to be carried out.
    pub plan_only: bool,
    /// The number of the last edit before it.
    pub edits: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequestState {
    Open,
    Answered,
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanNote {
    pub title: String,
    pub path: Option<String>,
    /// Only the latest plan keeps its steps.
    pub steps: Vec<PlanStep>,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The call, in words.
    pub what: String,
    /// The title of the plan, if the call proposed one.
    pub plan: Option<String>,
    pub by: RefusedBy,
    pub reason: Option<String>,
    /// What the user said next, when the refusal came with no reason.
    pub then: Option<String>,
    pub place: Place,
    pub(super) fingerprint: u64,
    pub(super) explained: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusedBy {
    User,
    /// A permission rule, a hook or the sandbox.
    Rule,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub quote: Quote,
    pub question: Option<String>,
    pub promises_more: bool,
    /// Whether the user has spoken since.
    pub superseded: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Turn {
    #[default]
    Working,
    /// The last thing was a reply. Many logs never say more than this when a turn ends.
    Replied,
    Ended,
    Interrupted,
    Failed(Quote),
}

const REQUEST_CHARS: usize = 360;
const LONGER_CHARS: usize = 1_100;
const OFFER_CHARS: usize = 1_600;

impl PlanNote {
    pub(super) fn of(plan: &Plan, place: Place, detail: Detail) -> Self {
        let lines = || plan.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let title = lines().take(5).find(|line| line.starts_with('#')).or_else(|| lines().next());
        let title = title.unwrap_or("untitled").trim_start_matches(['#', ' ']);
        Self {
            title: text::excerpt(title.strip_prefix("Plan: ").unwrap_or(title), 160),
            path: plan.path.as_deref().map(|path| text::excerpt(path, 200)),
            steps: if detail == Detail::Handoff { plans::steps(&plan.text) } else { Vec::new() },
            place,
        }
    }
}

impl Talk {
    /// Whether the agent has had its say and waits for the user.
    pub fn is_waiting(&self) -> bool {
        match self.turn {
            Turn::Ended => true,
            Turn::Replied => self.reply.as_ref().is_some_and(|reply| !reply.promises_more),
            _ => false,
        }
    }

    /// Whether a brief that the agent fetches now is what the session is about. Some agents are told
    /// to read the brief before any task, and a new task must not take over the old one's goal.
    pub fn is_carrying_on(&self) -> bool {
        self.requests.last().is_none_or(|last| prompts::asks_to_carry_on(&last.quote.text))
    }

    /// A request's state, allowing for a turn whose end the log has not stated.
    pub fn state_of(&self, request: &Request) -> RequestState {
        match request.state {
            RequestState::Open if self.is_waiting() => RequestState::Answered,
            state => state,
        }
    }

    /// The prompt, or a mask if it is the password or key that the agent has just asked for.
    pub(super) fn without_secret<'a>(&self, prompt: &'a str) -> &'a str {
        let reply = self.reply.as_ref().filter(|reply| !reply.superseded);
        match reply.and_then(|reply| reply.question.as_ref()) {
            Some(question) if prompts::gives_secret(question, prompt) => secrets::MASK,
            _ => prompt,
        }
    }

    /// If the prompt takes back the one before it, forgets that one and returns its place.
    pub(super) fn retract(&mut self, prompt: &str) -> Option<Place> {
        let last = self.requests.last().filter(|_| prompts::retracts_last(prompt))?;
        let place = last.quote.place.clone();
        self.requests.retain(|request| request.quote.place != place);
        self.constraints.retain(|rule| rule.place != place);
        for quote in [&mut self.first, &mut self.opening, &mut self.job.request] {
            quote.take_if(|quote| quote.place == place);
        }
        Some(place)
    }

    /// `said` is the agent's latest message, in full.
    pub(super) fn prompt(
        &mut self,
        prompt: &str,
        place: Place,
        files: &Files,
        said: Option<&Quote>,
    ) {
        let said = said.filter(|_| self.is_waiting());
        self.begin_turn();
        (self.turns, self.interrupted) = ((self.turns.0 + 1, place.time), false);
        let prompt = self.without_secret(prompt);
        let last_reply = self.reply.as_mut().filter(|reply| !reply.superseded);
        let question = last_reply.and_then(|reply| {
            reply.superseded = true;
            reply.question.clone()
        });
        let (weight, edits) = (prompts::weight(prompt), files.recent.total());
        let quote = |chars| Quote { text: prompts::condense(prompt, chars), place: place.clone() };
        if prompt.len() < 60 && prompts::retracts_last(prompt) {
            return;
        }
        if self.opening.is_none() && !prompt.is_empty() {
            self.opening = Some(quote(80));
        }
        if let Some(refusal) = self.refusals.last_mut().filter(|refusal| !refusal.explained) {
            refusal.then = (weight == Weight::Request).then(|| quote(200).text);
            refusal.explained = true;
        }
        let offer = said.filter(|said| {
            let is_key = prompt.len() == 1 || prompt.parse::<u8>().is_ok();
            is_key
                || (prompt.len() < 100 && !options::named(prompt).is_empty())
                || (prompts::needs_the_question(prompt)
                    && (question.is_some() || replies::proposes(&said.text)))
        });
        if weight != Weight::Request
            && offer.is_none()
            && (weight == Weight::Filler || question.is_none())
        {
            // "Continue" takes up again whatever was stopped.
            return self.reopen();
        }
        let bare_command = prompt.starts_with('/') && !prompt.contains(' ');
        if self.first.is_none() && weight == Weight::Request && !bare_command {
            self.first = Some(quote(1_400));
        }
        self.collect_rules(prompt, &place);
        let picks = self.picks(prompt);
        let answers = question.filter(|_| picks.is_empty() && prompts::needs_the_question(prompt));
        let (state, plan_only) = (RequestState::Open, prompts::asks_only_for_a_plan(prompt));
        let asked = answers.as_ref().map_or(0, String::len);
        let offer = offer.filter(|said| picks.is_empty() && said.text.len() > asked + 40);
        let offer = offer.map(|said| Quote {
            text: abridge(&said.text, OFFER_CHARS),
            place: said.place.clone(),
        });
        let is_cut = prompt.len() > REQUEST_CHARS && self.detail == Detail::Handoff;
        let longer = is_cut.then(|| quote(LONGER_CHARS).text);
        let quote = quote(REQUEST_CHARS);
        self.requests.push(Request {
            quote,
            state,
            picks,
            longer,
            answers,
            offer,
            plan_only,
            edits,
        });
    }

    pub(super) fn trim(&mut self) {
        (self.first, self.carried, self.offered) = Default::default();
        self.constraints.clear();
        self.job = Job::default();
        self.requests.keep_last(1);
        self.requests.iter_mut().for_each(|it| (it.longer, it.offer) = (None, None));
        self.plans.keep_last(0);
        self.answers.keep_last(0);
        self.refusals.keep_last(0);
    }

    pub(super) fn withdraw(&mut self, line: u64) {
        let stands = |place: &Place| place.file.is_some() || place.line < Some(line);
        self.first.take_if(|quote| !stands(&quote.place));
        self.opening.take_if(|quote| !stands(&quote.place));
        self.job.request.take_if(|quote| !stands(&quote.place));
        self.requests.retain(|request| stands(&request.quote.place));
        self.constraints.retain(|quote| stands(&quote.place));
        self.plans.retain(|plan| stands(&plan.place));
        self.reply.iter_mut().for_each(|reply| reply.superseded = false);
    }

    pub(super) fn resumed(&mut self, brief: &str, place: Place) {
        self.begin_turn();
        self.job.begin(None, place.clone(), self.requests.total());
        self.take_over(Carried::from_brief(brief), place);
    }

    /// The user handed over a plan in place of a prompt.
    pub(super) fn start_plan(&mut self, plan: PlanNote) {
        self.begin_turn();
        self.accept(plan);
    }

    pub(super) fn accept(&mut self, plan: PlanNote) {
        // A host that clears the context for a plan first logs that plan as refused.
        self.refusals.retain(|refusal| {
            refusal.plan.as_ref() != Some(&plan.title) || refusal.reason.is_some()
        });
        self.plans.retain(|known| known.title != plan.title);
        self.plans.iter_mut().for_each(|earlier| earlier.steps.clear());
        self.job.begin(None, plan.place.clone(), self.requests.total());
        self.plans.push(plan);
    }

    pub(super) fn reply(&mut self, raw: &str, place: Place) {
        self.act();
        self.turn = Turn::Replied;
        let offered =
            if self.detail > Detail::Verdict { options::offered(raw) } else { Vec::new() };
        // A list is answered at once, or after a question about it.
        let is_aside = self.requests.last().is_some_and(|it| it.quote.text.ends_with('?'))
            && self.offered.1 < self.requests.total();
        if !offered.is_empty() || !is_aside {
            self.offered = (offered, self.requests.total());
        }
        self.reply = Some(Reply {
            quote: Quote { text: replies::gist(raw), place },
            question: replies::closing_question(raw).map(|asked| text::excerpt(asked, 240)),
            promises_more: replies::promises_more(raw),
            superseded: false,
        });
    }

    /// The agent did something, so whatever the user says next is not about an earlier refusal.
    pub(super) fn act(&mut self) {
        self.turn = Turn::Working;
        self.refusals.last_mut().into_iter().for_each(|refusal| refusal.explained = true);
    }

    pub(super) fn end_turn(&mut self) {
        if self.turn == Turn::Replied {
            // A notice from a background job can set a stopped agent going again.
            if self.reply.as_ref().is_some_and(|it| it.quote.text.len() >= SUBSTANTIAL_BYTES) {
                self.reopen();
            }
            self.settle(RequestState::Answered);
            self.turn = Turn::Ended;
            self.ended = self.reply.as_ref().map(|reply| reply.quote.place.clone());
        }
    }

    pub(super) fn interrupt(&mut self) {
        self.settle(RequestState::Interrupted);
        (self.turn, self.interrupted) = (Turn::Interrupted, true);
    }

    pub(super) fn fail(&mut self, message: &str, place: Place) {
        self.turn = Turn::Failed(Quote { text: text::excerpt(message, 160), place });
    }

    fn begin_turn(&mut self) {
        if self.is_waiting() {
            self.end_turn();
        }
        self.turn = Turn::Working;
    }

    fn reopen(&mut self) {
        let stopped = self.requests.last_mut().filter(|r| r.state == RequestState::Interrupted);
        stopped.into_iter().for_each(|request| request.state = RequestState::Open);
    }

    fn settle(&mut self, state: RequestState) {
        for request in self.requests.iter_mut().filter(|r| r.state == RequestState::Open) {
            request.state = state;
        }
    }

    /// After "how much work is 2?", "do 2" means the same option, whatever was listed in between.
    fn picks(&self, prompt: &str) -> Vec<Choice> {
        let asked = self.requests.last().filter(|request| request.quote.text.ends_with('?'));
        let (offered, when) = &self.offered;
        let known = asked.into_iter().flat_map(|request| &request.picks);
        let known = known.chain(offered.iter().filter(|_| self.requests.total() <= when + 1));
        let find = |label: char| known.clone().find(|choice| choice.label == label).cloned();
        // An item that ends in a colon only leads to the choices.
        let picked = options::named(prompt).into_iter().filter_map(find);
        picked.filter(|choice| !choice.text.ends_with(':')).take(3).collect()
    }
}
