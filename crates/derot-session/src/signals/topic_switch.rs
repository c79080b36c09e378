//! `topic-switch`: a new subject begins in a context full of the old one.

use derot_language::likeness::Sketch;
use derot_text::bounded::Latest;
use derot_text::text::{self, tokens};
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind};
use crate::ledger::Ledger;

const LEAST_TOKENS: u64 = 20_000;
const ANNOUNCING: &str = "unrelated|different topic|new topic|switching gears|switch gears|\
    to something else|now something else|something different|completely different|separate task|new task|different task|changing topic*";
const TASKING: &str = "add|build|create|write|implement|design|redesign|set up|setup|make a|make an|fix|\
    refactor|migrate|translate|port|convert|generate|draft|configure|deploy|investigate|research|upgrade";
const ASKING: [&str; 8] =
    ["ok", "now", "next", "please", "can you", "could you", "lets", "i want to"];
const REFERRING: &str = "it|its|that|this|these|those|them|they|also|too|instead|again|still|same|above|\
    why|no|yes|ok|commit*|push|pr|merge|rebase|review*|branch|ci|plan|continue|you";

pub static INFO: Info = Info {
    name: "topic-switch",
    kind: SignalKind::Limit,
    points_to: Rot::Confusion,
    preview: true,
    speaks: false,
    summary: "you have turned to a new subject, with the old one still in the context",
    fires: "With 20k tokens or more of earlier work in the context, a request of yours says that \
        it is a new subject, or sets a task in five words or more of substance of which \
        hardly any occurs in the talk or the files so far.",
    quiet: &[
        "a request that refers back, as with \"it\", \"that\" or \"also\"",
        "questions, remarks, pasted text, links, and requests to commit, push or review",
    ],
    recovers: "Fifteen calls go by, or the context is compacted.",
    grave: None,
    next: "This is a good time to start fresh: the new subject needs none of the history.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TopicSwitch {
    /// Stems from the requests, the replies to them, and the files' paths.
    known: Latest<u32, 800>,
    found: Recent<15>,
}

impl Signal for TopicSwitch {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        let words = match &event.kind {
            Kind::Compaction(_) => return self.found.settle(|_| true),
            Kind::PlanAccepted(plan) => return self.learn(Sketch::of(&plan.text)),
            Kind::Prompt(words)
                if ledger.about.parent.is_none() && !derot_text::marks::is_ours(words) =>
            {
                words
            }
            _ => return,
        };
        let files = ledger.files.read.iter().map(|(path, _)| path).chain(&ledger.files.uncommitted);
        let reply = ledger.talk.reply.iter().map(|reply| &reply.quote.text);
        for text in files.rev().take(16).chain(reply) {
            self.learn(Sketch::of(&text.replace('_', " ")));
        }
        let (sketch, context) = (Sketch::of(words), &ledger.context);
        let grown =
            context.tokens().zip(context.base).map_or(0, |(now, base)| now.saturating_sub(base));
        if grown >= LEAST_TOKENS && self.is_new(words, &sketch) {
            let message =
                format!("a new subject, with {} of earlier work in the context", tokens(grown));
            let evidence = vec![Evidence::quoting(&event.place, words)];
            self.found.add(ledger.talk.turns.0, message, evidence, ledger);
        }
        self.learn(sketch);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl TopicSwitch {
    fn learn(&mut self, sketch: Sketch) {
        self.known.add_missing(sketch.0);
    }

    fn is_new(&self, words: &str, sketch: &Sketch) -> bool {
        let known = sketch.0.iter().filter(|stem| self.known.contains(stem)).count();
        let opening = Words::new(text::head(words, 40));
        opening.has(ANNOUNCING) && !opening.has("is unrelated|are unrelated|its unrelated|try")
            || sketch.size() >= 5
                && known * 3 <= sketch.size()
                && words.len() < 600
                // A link's parts would count as new words, whatever it points to.
                && !words.contains("://")
                && sets_task(words)
    }
}

fn sets_task(words: &str) -> bool {
    let words = Words::new(words).list().join(" ");
    let past = |rest, lead: &&str| {
        str::strip_prefix(rest, lead).and_then(|it| it.strip_prefix(' ')).unwrap_or(rest)
    };
    let task = Words::new(ASKING.iter().fold(&*words, past));
    task.starts(TASKING) && !task.has(REFERRING)
}
