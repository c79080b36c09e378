//! The calls that were stopped for a plain rule, so that a second try passes.

use derot_rules::PlainRule;
use derot_text::hash;
use serde::{Deserialize, Serialize};

const MAX_STOPS: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stops(Vec<Stop>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Stop {
    rule: u64,
    /// A hash of the file, or of nothing for a command.
    target: u64,
    /// How many responses the log had at the time.
    responses: u64,
    /// The agent tried again. The user has been told, and the rule stops nothing more.
    is_broken: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    FirstTry,
    SecondTry,
    BrokenBefore,
}

impl Stops {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn judge(&self, rule: &PlainRule, path: Option<&str>, responses: u64) -> Verdict {
        let (key, target) = (rule.key(), hash::of(path.unwrap_or_default()));
        let mut earlier = self.0.iter().filter(|stop| stop.rule == key);
        // Calls of one response are all made before the agent has read the stop of the first.
        let is_known =
            |stop: &Stop| stop.target == target || stop.responses != responses || responses == 0;
        match () {
            () if earlier.clone().any(|stop| stop.is_broken) => Verdict::BrokenBefore,
            () if earlier.any(is_known) => Verdict::SecondTry,
            () => Verdict::FirstTry,
        }
    }

    pub fn record(
        &mut self,
        rule: &PlainRule,
        path: Option<&str>,
        responses: u64,
        is_broken: bool,
    ) {
        let target = hash::of(path.unwrap_or_default());
        self.0.push(Stop { rule: rule.key(), target, responses, is_broken });
        self.0.drain(..self.0.len().saturating_sub(MAX_STOPS));
    }

    /// After a new request, a call is no second try at one that the agent gave up. A rule that was
    /// broken stops calls again only if the user has `restated` it.
    pub fn rearm(&mut self, restated: &[u64]) {
        self.0.retain(|stop| stop.is_broken && !restated.contains(&stop.rule));
    }
}
