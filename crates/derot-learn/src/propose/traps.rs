//! `trap`: an error of the surroundings that several sessions ran into, with what got past it.

use std::collections::BTreeMap;

use derot_text::text;

use super::{Change, Evidence, Proposal, ProposalKind};
use crate::digest::PastSession;
use crate::errors::{Message, Remedy};
use crate::known::{self, Fix, KnownError};

struct Met<'a> {
    message: &'a Message,
    evidence: Vec<Evidence>,
    fixes: Vec<Fix>,
    /// The failures of one session count once as evidence until they are got past.
    repeats: usize,
}

pub fn propose(sessions: &[&PastSession]) -> Vec<Proposal> {
    let mut by_key: BTreeMap<u64, Met<'_>> = BTreeMap::new();
    for (session, mishap, fix) in known::settled(sessions).into_iter().filter(|it| it.1.may_recur())
    {
        let message = &mishap.message;
        let new = || Met { message, evidence: Vec::new(), fixes: Vec::new(), repeats: 0 };
        let met = by_key.entry(message.key).or_insert_with(new);
        let command = text::code(&text::shorten(&mishap.command.text(), 70));
        met.evidence.push(Evidence::new(
            session,
            mishap.at,
            format!("{command}: {}", message.text),
        ));
        met.repeats += mishap.times - 1;
        // An edit mends the error for good, so there is nothing to warn of.
        met.fixes.extend(fix.filter(|it| !matches!(it.remedy, Remedy::Edit(_))));
    }
    by_key.into_values().filter_map(proposal).collect()
}

fn proposal(Met { message, evidence, fixes, repeats }: Met<'_>) -> Option<Proposal> {
    let known = KnownError::new(message, fixes)?;
    let error = text::code(&text::shorten(&message.text, 90));
    let Fix { program, remedy, .. } = known.fixes.first()?;
    let text = match remedy {
        Remedy::Instead { failed, worked } => {
            format!(
                "Use {}, not {}, which fails with {error}.",
                text::code(worked),
                text::code(failed)
            )
        }
        Remedy::Add { command, flags } => {
            format!(
                "Add {} to {}, or it fails with {error}.",
                text::code(flags),
                text::code(command)
            )
        }
        Remedy::Without(word) if message.text.starts_with(word) => {
            format!("Leave out {}, which fails with {error}.", text::code(word))
        }
        Remedy::Without(word) => {
            format!(
                "Run {} without {}, which fails with {error}.",
                text::code(program),
                text::code(word)
            )
        }
        Remedy::Retry => {
            "When git finds its lock file there already, try again before you remove it.".to_owned()
        }
        Remedy::After(commands) => {
            let commands = text::code(&commands.join(" && "));
            format!("When {} fails with {error}, run {commands} first.", text::code(program))
        }
        Remedy::In(dir) => {
            let place =
                if dir.is_empty() { "the project's root".to_owned() } else { text::code(dir) };
            format!("When {} fails with {error}, run it in {place}.", text::code(program))
        }
        Remedy::Edit(_) => return None,
    };
    let key = message.key.to_string();
    let mut proposal = Proposal::new(ProposalKind::Trap, &key, text, Change::Trap(known), evidence);
    proposal.times += repeats;
    proposal.why = format!("the agent ran into it {}", proposal.how_often());
    (proposal.sessions >= if message.is_environmental() { 2 } else { 3 }).then_some(proposal)
}
