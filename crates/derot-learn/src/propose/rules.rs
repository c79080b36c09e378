//! `rule`: an instruction that the user gave in several sessions.

use std::collections::{BTreeMap, BTreeSet};

use derot_language::rules::LIKELY;
use derot_rules::{Ban, Span};
use derot_text::words::Words;

use super::{Change, Decisions, Evidence, InForce, Proposal, ProposalKind, distinct, sessions_in};
use crate::digest::PastSession;
use crate::speech::{Gist, Statement};

/// Two sessions are enough for a sentence that reads this much like a rule. Others need three.
const SURE: u8 = 60;
/// With one of these, everyday words make a rule after all.
const STANDING: &str = "always|never|before|every time|whenever|from now on|unless|next time|\
    in the future|going forward|dont|do not";
/// With one of these, an instruction is about the request that it is part of.
const FOR_NOW: &str = "yet|for now|this time|just tell|just let me know|just explain|worry|bother|\
    dont know|dont think|dont see|dont understand|dont care|never mind|nevermind";

struct Said<'a> {
    session: &'a PastSession,
    statement: &'a Statement,
    meaning: Meaning,
}

struct Meaning {
    gist: Gist,
    bans: Vec<Ban>,
}

/// `guards` are the proposals that already cover a rule.
pub fn propose(
    sessions: &[&PastSession],
    in_force: &InForce,
    decided: &Decisions,
    guards: &[Proposal],
) -> Vec<Proposal> {
    let closed =
        decided.closed.iter().filter(|it| it.kind != ProposalKind::Trap).map(|it| &it.text);
    let proposed = guards.iter().filter(|it| matches!(it.change, Change::PinWithGuard(_)));
    let settled = in_force.pins.iter().chain(closed).chain(proposed.map(|it| &it.text));
    let settled = Vec::from_iter(settled.map(|text| Meaning::of(text)));
    let is_settled = |meaning: &Meaning| settled.iter().any(|it| it.is_like(meaning));

    let said = said(sessions);
    let mut groups: Vec<Vec<&Said<'_>>> = Vec::new();
    let mut ranked = Vec::from_iter(said.iter().filter(|it| it.may_be_rule()));
    // The likeliest rules found the groups, so that no group drifts from one sentence to the next.
    ranked.sort_by_key(|it| std::cmp::Reverse(it.statement.score));
    for it in ranked {
        let is_near = |group: &&mut Vec<&Said<'_>>| {
            group.iter().take(2).any(|member| member.meaning.is_like(&it.meaning))
        };
        match groups.iter_mut().find(is_near) {
            Some(group) => group.push(it),
            None if it.statement.score >= LIKELY => groups.push(vec![it]),
            None => {}
        }
    }
    groups.retain(|group| group.len() > 1 && !group.iter().any(|it| is_settled(&it.meaning)));
    let mut all = Vec::from_iter(groups.iter().filter_map(|group| repeated(group, &said)));

    let mut by_means: BTreeMap<u64, Vec<&Said<'_>>> = BTreeMap::new();
    for it in &said {
        let is_proposed =
            || all.iter().flat_map(|it| &it.evidence).any(|known| known.text == it.statement.text);
        if let Some(means) = it.statement.means.as_ref().filter(|_| !is_proposed()) {
            by_means.entry(Gist::of(means).fingerprint()).or_default().push(it);
        }
    }
    let by_means = by_means.values().filter_map(|group| repeated_means(group));
    all.extend(by_means.filter(|it| !is_settled(&Meaning::of(&it.text))));
    all
}

/// Oldest first. A long prompt that is sent again and again brings its rules along, so each of its
/// sentences counts once.
fn said<'a>(sessions: &[&'a PastSession]) -> Vec<Said<'a>> {
    let (mut all, mut pasted) = (Vec::new(), BTreeSet::new());
    for session in sessions {
        for statement in &session.digest.statements {
            if !statement.is_in_long_prompt || pasted.insert(&statement.text) {
                all.push(Said { session, statement, meaning: Meaning::of(&statement.text) });
            }
        }
    }
    all
}

/// `group` starts with the sentence that reads most like a rule.
fn repeated(group: &[&Said<'_>], said: &[Said<'_>]) -> Option<Proposal> {
    let (best, evidence) = (group.first()?, evidence(group));
    let needed = if best.statement.score >= SURE { 2 } else { 3 };
    let latest = evidence.first()?.time;
    let is_reversal = |it: &Said<'_>| {
        it.statement.score >= LIKELY
            && it.session.time_of(it.statement.at) > latest
            && it.meaning.gist.opposes(&best.meaning.gist)
    };
    let is_typed = group.iter().any(|it| !it.statement.is_in_long_prompt);
    if sessions_in(&evidence) < needed || !is_typed || said.iter().any(is_reversal) {
        return None;
    }
    let first = group.iter().min_by_key(|it| it.session.time_of(it.statement.at))?;
    Some(proposal(first.meaning.gist.fingerprint(), as_pin(&common_part(best, group)), evidence))
}

/// A rule is often one part of a list of requests. This leaves out the parts that were seldom repeated.
fn common_part(best: &Said<'_>, group: &[&Said<'_>]) -> String {
    let whole = &best.statement.text;
    let clauses = Vec::from_iter(whole.split(", "));
    if clauses.len() < 3 || group.len() < 3 || whole.contains('`') {
        return whole.clone();
    }
    let is_kept = |(index, clause): &(usize, &&str)| {
        let gist = Gist::of(clause);
        let with_it = group.iter().filter(|it| it.meaning.gist.meets(&gist)).count();
        with_it * 2 > group.len()
            || *index == 0 && Words::new(clause).starts("before|after|when*|if")
    };
    let kept = Vec::from_iter(clauses.iter().enumerate().filter(is_kept).map(|(_, it)| *it));
    // Dropping an exception or a negation would change what the rest means.
    let is_safe =
        !kept.is_empty() && !Words::new(whole).has("unless|except|not|never|dont|no|only");
    if is_safe { kept.join(", ") } else { whole.clone() }
}

fn repeated_means(group: &[&Said<'_>]) -> Option<Proposal> {
    let evidence = evidence(group);
    let means =
        group.iter().filter_map(|it| it.statement.means.as_deref()).max_by_key(|it| it.len())?;
    let gist = Gist::of(means);
    (sessions_in(&evidence) >= 3 && !gist.is_routine())
        .then(|| proposal(gist.fingerprint(), format!("Use {means}."), evidence))
}

fn proposal(key: u64, text: String, evidence: Vec<Evidence>) -> Proposal {
    let proposal = Proposal::new(ProposalKind::Rule, &key.to_string(), text, Change::Pin, evidence);
    Proposal { why: format!("you said it {}", proposal.how_often()), ..proposal }
}

fn evidence(group: &[&Said<'_>]) -> Vec<Evidence> {
    let each =
        group.iter().map(|it| Evidence::new(it.session, it.statement.at, &it.statement.text));
    distinct(each.collect())
}

/// The sentence without the words that tied it to its moment.
pub fn as_pin(sentence: &str) -> String {
    let leads = "no,|no.|nope,|ok,|ok |okay,|yes,|also,|also |and |but |again,|again:|please |oh |btw |\
        remember,|remember:|note that |i told you,|i told you:|i told you to |as i said,";
    let mut rest = sentence.trim();
    while let Some(lead) = leads
        .split('|')
        .find(|lead| rest.get(..lead.len()).is_some_and(|start| start.eq_ignore_ascii_case(lead)))
    {
        rest = rest[lead.len()..].trim_start();
    }
    let stop =
        if rest.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '`') { "." } else { "" };
    // A name such as `pnpm` keeps its case.
    let verbs =
        "always|never|dont|do|use|we|you|stop|keep|make|run|write|avoid|only|no|when|before";
    match rest.split_at_checked(1).filter(|_| Words::new(rest).starts(verbs)) {
        Some((first, after)) => format!("{}{after}{stop}", first.to_uppercase()),
        None => format!("{rest}{stop}"),
    }
}

impl Said<'_> {
    fn may_be_rule(&self) -> bool {
        let (words, gist) = (Words::new(&self.statement.text), &self.meaning.gist);
        self.statement.score > 0
            && !gist.is_empty()
            && !words.has(FOR_NOW)
            && (!gist.is_routine() || words.has(STANDING))
            && derot_rules::translate(&self.statement.text)
                .iter()
                .all(|it| it.span >= Span::Session)
    }
}

impl Meaning {
    fn of(sentence: &str) -> Self {
        let bans = derot_rules::translate(sentence).into_iter().map(|it| it.ban).collect();
        Self { gist: Gist::of(sentence), bans }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.gist.is_like(&other.gist)
            || self.bans.iter().any(|ban| other.bans.iter().any(|it| agree(ban, it)))
    }
}

/// "Use pnpm" rules out every other package manager, and "never use npm" only one of them.
fn agree(a: &Ban, b: &Ban) -> bool {
    match (a, b) {
        (Ban::Installers(a), Ban::Installers(b)) => {
            a.iter().all(|it| b.contains(it)) || b.iter().all(|it| a.contains(it))
        }
        _ => a == b,
    }
}
