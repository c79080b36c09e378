//! `derot statusline`: the verdict, pushback, tokens against the working budget and the top finding.

use std::time::Duration;

use anyhow::{Context, Result};
use derot_app::terminal::{self, DIM, PLAIN};
use derot_live::hook::Trigger;
use derot_live::world::Need;
use derot_session::event::{Event, Kind, Origin, Place, Sink, Usage};
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_text::env::Env;
use derot_text::text::{self, tokens};

use super::follow;
use super::machine::Machine;
use super::trace::Trace;
use crate::view::behaviour;

const FINDING_CHARS: usize = 70;

pub fn line(env: Env, payload: &[u8], trace: &Trace) -> Result<String> {
    let parsed =
        derot_agents::hosts().find_map(|agent| Some((agent, agent.parse_status(payload)?)));
    let (agent, hook) = parsed.context("this is no status line's payload")?;
    // As in a hook, nothing is freed: the process is about to end.
    let machine = &*Box::leak(Box::new(Machine::new(env, agent, hook, trace)?));
    machine.lock(Duration::ZERO);
    let session = Box::leak(follow::follow(machine, Need::Latest));
    // The host's figure is newer than the log's.
    if let Trigger::Status(Some(prompt)) = machine.hook.trigger {
        let kind = Kind::Usage(Usage { prompt, output: 0 });
        session.analysis.event(Event { place: Place::default(), origin: Origin::Own, kind });
    }
    let mut health = session.health();
    health.findings.retain(|finding| finding.active && !finding.signal.preview);
    let used = session.analysis.ledger.size();
    let verdict = match health.verdict {
        _ if !health.findings.is_empty() => health.verdict,
        Verdict::Healthy if session.complete => Verdict::Healthy,
        _ => Verdict::Unknown,
    };
    let colour = machine.app.env.get("NO_COLOR").is_none();
    let (dim, style) =
        if colour { (DIM, terminal::verdict_style(verdict)) } else { (PLAIN, PLAIN) };
    let (used, budget) =
        (used.map_or("?".to_owned(), |size| size.to_string()), tokens(health.window.budget));
    let ledger = &session.analysis.ledger;
    let mut verdict = format!("{style}{}{style:#}", behaviour::verdict(verdict, health.rests_on));
    if ledger.context.tokens().is_none() && ledger.counts.responses + session.skipped.0 == 0 {
        verdict += &format!(" {dim}until the first reply{dim:#}");
    }
    let mut parts = vec![format!("{dim}derot{dim:#} {verdict}")];
    let pushback = ledger.pushback.failures + ledger.pushback.corrections;
    parts.extend((pushback > 0).then(|| format!("pushback {pushback}")));
    if !ledger.files.unproven.is_empty() {
        parts.push(format!("{} unchecked", text::count(ledger.files.unproven.total(), "file")));
    }
    parts.push(format!("{used}/{budget}"));
    let top = health
        .findings
        .iter()
        .rev()
        .max_by_key(|it| (it.signal.kind == SignalKind::Fault, it.grave));
    if let Some(finding) = top {
        let message = brief(&finding.message);
        parts.push(format!("{dim}{}: {message}{dim:#}", finding.signal.name));
    }
    Ok(parts.join(&format!(" {dim}·{dim:#} ")) + "\n")
}

/// Paths lose their folders before the sentence loses its end, which says what went wrong.
fn brief(message: &str) -> String {
    let message = message.replace('`', "");
    let is_long = message.chars().count() > FINDING_CHARS;
    let words = message.split(' ').map(|word| match word.rsplit_once('/') {
        Some((_, name)) if is_long && name.trim_matches('.').contains('.') => name,
        _ => word,
    });
    text::shorten(&words.collect::<Vec<_>>().join(" "), FINDING_CHARS)
}

#[cfg(test)]
mod tests {
    use super::brief;

    #[test]
    fn a_long_finding_keeps_its_end_and_a_short_one_its_paths() {
        let long = "you reported that 4 fixes to packages/shop/src/cart/index.ts did not work";
        assert_eq!(brief(long), "you reported that 4 fixes to index.ts did not work");
        assert_eq!(brief("`go test ./...` fails in src/a.go"), "go test ./... fails in src/a.go");
    }
}
