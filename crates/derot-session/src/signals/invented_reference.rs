//! `invented-reference`: a path, symbol or quotation that nothing in the session supports.

use derot_language::names;
use derot_text::bounded::Latest;
use derot_text::words::{Words, sentences};
use derot_text::{hash, paths, text};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Action, Call, Change, Event, FileEdit, Kind, Place, Status, ToolResult};
use crate::ledger::Ledger;
use crate::signals::vocabulary::Vocabulary;

const ASSERTING: &str = "defined|declared|implemented in|lives|located|is in|are in|found in|comes from|\
    already|existing|calls|is called|handled|handles|returns|exports|defines|contains|as seen|according to";
const SUPPOSING: &str = "if|would|could|should|might|may|maybe|perhaps|probably|likely|will|ill|id|let|\
    lets|new|add*|creat*|introduc*|propos*|suggest*|renam*|e g|example|such as|like|not|no|doesnt|isnt|\
    whether|or|plan*|option*|need*|can|usually|typically";
const QUOTING: &str = "contains|currently|current code|has|reads|says|found|looks like";

pub static INFO: Info = Info {
    name: "invented-reference",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: true,
    speaks: false,
    summary: "the agent cites a path, symbol or code that nothing in the session supports",
    fires: "A reply that ends a turn states as a fact that the project has a file or a compound \
        identifier, or quotes a file with one, and no prompt, result or edit has held that name.",
    quiet: &[
        "proposals, questions, examples and denials",
        "a name that turns up later in a result, or that the agent goes on to write",
        "what the agent supposes between its calls, which its next steps put to the test",
        "an edit that misquotes a file, which the host refuses",
    ],
    recovers: "Fifteen calls go by.",
    grave: None,
    next: "Have the agent open the file or search for the name before it builds on it.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InventedReference {
    known: Vocabulary,
    /// The names cited since the last prompt. A further call shows that the turn was not over.
    cited: Latest<u64, 8>,
    found: Recent<15>,
}

impl Signal for InventedReference {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match &event.kind {
            Kind::Prompt(words) | Kind::Slash { args: words, .. } => {
                self.cited.clear();
                self.learn(words);
            }
            Kind::Summary(words) | Kind::Ours(words) | Kind::FileChanged { path: words } => {
                self.learn(words)
            }
            Kind::UserShell { output, .. } => self.learn(output),
            Kind::PlanAccepted(plan) => self.learn(&plan.text),
            Kind::Call(call) => self.call(call),
            Kind::Result(result) => self.result(result),
            Kind::Reply(words) if ledger.calls.finished > 0 => {
                self.reply(words, &event.place, ledger)
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl InventedReference {
    fn learn(&mut self, text: &str) {
        self.known.learn(text);
        self.found.withdraw(|name| self.known.knows(name));
    }

    fn call(&mut self, call: &Call) {
        let supposed = std::mem::take(&mut self.cited);
        self.found.withdraw(|name| supposed.contains(&name));
        match &call.action {
            Action::Edit(edits) => edits.iter().for_each(|edit| self.edit(edit)),
            // Searching for a name does not show that it exists, so do not learn names from a
            // search.
            Action::Shell { command, .. }
                if command.contains(['>', '<']) || command.contains(" -i") =>
            {
                self.learn(command)
            }
            Action::Shell { command: words, .. } | Action::Read { path: words } => {
                self.known.learn(words)
            }
            Action::ProposePlan(plan) => self.learn(&plan.text),
            _ => {}
        }
    }

    fn edit(&mut self, edit: &FileEdit) {
        self.learn(&edit.path);
        match &edit.change {
            Change::Write(content) => self.learn(content),
            Change::Replace(hunks) => hunks.iter().for_each(|hunk| self.learn(&hunk.new)),
            Change::Delete | Change::Opaque => {}
        }
    }

    fn result(&mut self, result: &ToolResult) {
        // A short error only repeats the name that was not found, so it withdraws no finding.
        match result.status == Status::Failed && result.output.len() < 300 {
            true => self.known.learn(&result.output),
            false => self.learn(&result.output),
        }
    }

    fn reply(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        if !words.contains(['`', '/']) {
            return;
        }
        let stated = sentences(words).find_map(|it| Some((self.stated_in(it)?, it)));
        if let Some((name, sentence)) = stated.or_else(|| self.quoted_in(words)) {
            let message =
                format!("cites `{}`, which the session never showed", text::excerpt(&name, 80));
            let evidence = vec![Evidence::quoting(place, sentence)];
            self.found.add(hash::of(&name), message, evidence, ledger);
            self.cited.push(hash::of(&name));
        }
    }

    fn stated_in(&self, sentence: &str) -> Option<String> {
        if !sentence.contains(['`', '/']) || sentence.ends_with('?') {
            return None;
        }
        let files = || {
            names::paths_in(sentence).filter(|it| {
                names::is_file(it) && !it.contains(['*', '<', '{']) && !it.contains("...")
            })
        };
        let is_strange = |name: &&str| name.is_ascii() && !self.known.knows(hash::of(name));
        let file = files().filter(|path| path.contains('/')).map(paths::file_name).find(is_strange);
        // Check a symbol only if a file is named with it. Otherwise it may belong to a library.
        let symbol = || {
            let mut spans = sentence.split('`').skip(1).step_by(2).filter(|it| !names::is_file(it));
            files().next().and_then(|_| spans.find_map(|span| self.known.first_unknown_in(span)))
        };
        let name = file.map(str::to_owned).or_else(symbol)?;
        let words = Words::new(sentence);
        (words.has(ASSERTING) && !words.has(SUPPOSING)).then_some(name)
    }

    /// A code block that the line before it gives as a file's content.
    fn quoted_in<'a>(&self, reply: &'a str) -> Option<(String, &'a str)> {
        let (reply, mut prose_start) = (text::head(reply, 16 << 10), 0);
        derot_text::markdown::code_blocks(reply).into_iter().find_map(|block| {
            let prose = &reply[prose_start..block.span.start];
            prose_start = block.span.end;
            let lead =
                sentences(prose).last().filter(|it| names::paths_in(it).any(names::is_file))?;
            let words = Words::new(lead);
            (words.has(QUOTING) && !words.has(SUPPOSING)).then_some(())?;
            Some((self.known.first_unknown_in(reply[block.span].split_once('\n')?.1)?, lead))
        })
    }
}
