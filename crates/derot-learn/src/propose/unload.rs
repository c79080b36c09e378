//! `unload`: skills and MCP servers that many sessions loaded and none used.

use std::collections::{BTreeMap, BTreeSet};

use derot_session::event::{Extension, ExtensionPart};
use derot_session::ledger::context::BYTES_PER_TOKEN;
use derot_text::{page, text};

use super::{Change, Evidence, Proposal, ProposalKind};
use crate::at::At;
use crate::digest::PastSession;

const MIN_SESSIONS: usize = 10;
/// Something smaller gets no proposal of its own, and is listed with the others.
const WORTH_TOKENS: u64 = 500;

/// What the user can turn off as one: a server, a plugin with all of its skills, or a skill.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    noun: &'static str,
    name: String,
}

#[derive(Default)]
struct Loads<'a> {
    /// Each session that loaded it, oldest first, with the bytes that it took there.
    by: Vec<(&'a PastSession, At, u64)>,
    is_used: bool,
}

pub fn propose(sessions: &[&PastSession]) -> Vec<Proposal> {
    let used =
        BTreeSet::from_iter(sessions.iter().flat_map(|it| &it.digest.used).map(|it| plain(it)));
    let agents = BTreeSet::from_iter(sessions.iter().map(|it| it.agent.as_str()));
    let mut all = Vec::new();
    for agent in agents {
        let is_counted = |it: &&PastSession| {
            it.agent == agent
                && !it.is_subagent
                && it.digest.has_worked
                && !it.digest.loaded.is_empty()
        };
        let own = Vec::from_iter(sessions.iter().copied().filter(is_counted));
        let mut units = loads(&own, &used);
        // What the newest session did not load is gone already.
        let is_current =
            |it: &Loads<'_>| it.by.last().zip(own.last()).is_some_and(|(a, b)| a.0.path == b.path);
        units.retain(|(_, it)| !it.is_used && it.by.len() >= MIN_SESSIONS && is_current(it));
        units.sort_by_key(|(_, it)| std::cmp::Reverse(it.tokens()));
        let large = units.iter().take(2).take_while(|(_, it)| it.tokens() >= WORTH_TOKENS).count();
        let (large, small) = units.split_at(large);
        all.extend(large.chunks(1).chain([small]).filter_map(|units| proposal(agent, units)));
    }
    all
}

fn loads<'a>(sessions: &[&'a PastSession], used: &BTreeSet<String>) -> Vec<(Unit, Loads<'a>)> {
    let mut units: BTreeMap<Unit, Loads<'_>> = BTreeMap::new();
    for session in sessions {
        for (at, extension) in
            session.digest.loaded.iter().filter(|it| !it.1.name.contains("derot"))
        {
            let loads = units.entry(Unit::of(extension)).or_default();
            let bare = extension.name.rsplit(':').next().unwrap_or_default();
            loads.is_used |= used.contains(&plain(&extension.name)) || used.contains(&plain(bare));
            match loads.by.last_mut().filter(|(last, ..)| last.path == session.path) {
                Some((.., bytes)) => *bytes += extension.bytes,
                None => loads.by.push((session, *at, extension.bytes)),
            }
        }
    }
    // A plugin may also bring things that no listing shows, such as a kind of subagent.
    for (unit, loads) in units.iter_mut().filter(|(unit, _)| unit.noun == "plugin") {
        loads.is_used |=
            used.iter().any(|name| name.starts_with(&format!("{}_", plain(&unit.name))));
    }
    Vec::from_iter(units)
}

fn proposal(agent: &str, units: &[(Unit, Loads<'_>)]) -> Option<Proposal> {
    let fewest = units.iter().map(|(_, loads)| loads).min_by_key(|it| it.by.len())?;
    let tokens = text::tokens(units.iter().map(|(_, it)| it.tokens()).sum());
    let mut by_noun: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (unit, _) in units {
        by_noun.entry(unit.noun).or_default().push(text::code(&unit.name));
    }
    let lists = by_noun.iter().map(|(noun, names)| {
        format!("the {noun}{} {}", if names.len() > 1 { "s" } else { "" }, page::some(names, 8))
    });
    let names = Vec::from_iter(lists).join("; ");
    let (key, it) = match units {
        [(unit, _)] => (format!("{agent} {unit:?}"), "it"),
        _ => (agent.to_owned(), "them"),
    };
    let evidence = fewest.by.iter().map(|(session, at, _)| {
        Evidence::new(session, *at, format!("loaded {it} without using {it}"))
    });
    let text =
        format!("Save about {tokens} tokens in each of {agent}'s requests here: turn off {names}.");
    let proposal =
        Proposal::new(ProposalKind::Unload, &key, text, Change::Advice, evidence.collect());
    let why =
        format!("{} loaded {it}, and none used {it}", text::count(proposal.sessions, "session"));
    (proposal.sessions >= MIN_SESSIONS).then_some(Proposal { why, ..proposal })
}

impl Unit {
    fn of(Extension { name, part, .. }: &Extension) -> Self {
        let (noun, name) = match (part, name.split_once(':')) {
            (ExtensionPart::Skill, Some((plugin, _))) => ("plugin", plugin.to_owned()),
            (ExtensionPart::Skill, None) => ("skill", name.clone()),
            _ => ("MCP server", name.clone()),
        };
        Self { noun, name }
    }
}

impl Loads<'_> {
    /// In the newest session.
    fn tokens(&self) -> u64 {
        self.by.last().map_or(0, |(.., bytes)| (*bytes as f64 / BYTES_PER_TOKEN).ceil() as u64)
    }
}

/// Hosts write other characters of a name as underscores in the names of its tools.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_").to_lowercase()
}
