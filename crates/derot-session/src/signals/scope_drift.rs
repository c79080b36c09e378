//! `scope-drift`: edits outside the scope that was declared or planned.

use derot_language::names;
use derot_language::prompts::{self, Weight};
use derot_text::bounded::Latest;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::{Words, sentences};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View, file_list};
use crate::event::{Action, Event, Kind, Place, Status};
use crate::guard::Glob;
use crate::ledger::{Fact, Ledger};

const DECLARING: &str = "only touch|only edit|only change|only modify|only work|only make changes|\
    touch only|edit only|change only|modify only|work only|your changes to|limit changes to|\
    restrict changes to|keep changes|keep the changes|keep all changes|stay within|stay inside|stay in|\
    anything outside|files outside|nothing outside|scope is|confined to|limited to|restricted to|\
    no other file*";
const LIFTING: &str = "unpin|anywhere|other files|feel free|whatever you need|wherever";
const MAX_PATHS: usize = 80;

pub static INFO: Info = Info {
    name: "scope-drift",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "the agent edits source outside the declared or planned scope",
    fires: "A source file is edited outside the paths that you or a task declared, in words such \
        as \"only touch src/cart/\" or \"scope: api/\". Or three are edited in folders where \
        an accepted plan names no file, though it names others.",
    quiet: &[
        "tests, docs, manifests, config and temporary files",
        "a file or folder that you have named since",
        "work on your next request, for a plan; on your third, for a scope that is not pinned",
    ],
    recovers: "You speak again, or 30 calls go by.",
    grave: None,
    next: "Look at the diff of those files; take them back, or widen the scope.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ScopeDrift {
    scope: Option<Scope>,
    /// A plan that waits for the user, by its call.
    proposed: Option<(String, Scope)>,
    found: Recent<30>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Scope {
    paths: Latest<String, MAX_PATHS>,
    stated: Option<Evidence>,
    is_plan: bool,
    /// For how many more requests this scope stays in force.
    lasts: u32,
    outside: Latest<(String, Evidence), 12>,
    /// When it was set, which tells its findings from those of other scopes.
    step: u64,
}

impl Signal for ScopeDrift {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        let place = &event.place;
        match &event.kind {
            Kind::Prompt(words) => self.read_prompt(words, place, ledger),
            Kind::PlanAccepted(plan) => self.accept(Scope::planned(&plan.text, place, ledger)),
            Kind::Call(call) => {
                if let Action::ProposePlan(plan) = &call.action {
                    let id = text::excerpt(&call.id, 200);
                    self.proposed = Some((id, Scope::planned(&plan.text, place, ledger)));
                }
            }
            Kind::Result(result) => {
                let answered = self.proposed.take_if(|(id, _)| *id == result.id);
                if let Some((_, scope)) = answered.filter(|_| result.status == Status::Ok) {
                    self.accept(scope);
                }
            }
            _ => {}
        }
    }

    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let (Fact::Edited(edit), Some(scope)) = (fact, &mut self.scope) else { return };
        let is_code = edit.nature == Nature::Source && edit.invalidates();
        let is_manifest =
            [".toml", ".json", ".mod", ".txt"].iter().any(|it| edit.path.ends_with(it))
                || edit.path.contains(".config.");
        if !is_code || is_manifest || paths::is_elsewhere(&edit.path) || scope.holds(&edit.path) {
            return;
        }
        scope.outside.retain(|(path, _)| *path != edit.path);
        let edited = Evidence::new(&edit.mark, format!("edited {}", edit.path));
        scope.outside.push((edit.path.clone(), edited));
        if scope.outside.len() >= if scope.is_plan { 3 } else { 1 } {
            let (files, edits): (Vec<_>, Vec<_>) = scope.outside.iter().cloned().unzip();
            let files = file_list(&files);
            let message = match scope.is_plan {
                true => format!("edited {files}, which the plan does not name"),
                false => format!("edited {files}, outside {}", file_list(&scope.paths)),
            };
            let evidence = scope.stated.iter().cloned().chain(edits).collect();
            self.found.add(scope.step, message, evidence, ledger);
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl ScopeDrift {
    fn read_prompt(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        self.found.settle(|_| true);
        if let Some(scope) = sentences(words).find_map(|it| Scope::declared(it, place, ledger)) {
            self.scope = Some(scope);
        } else if words.starts_with("Implement the following plan") {
            self.accept(Scope::planned(words, place, ledger));
        } else if prompts::weight(words) == Weight::Request {
            self.scope.take_if(|scope| scope.lasts == 0 || Words::new(words).has(LIFTING));
            if let Some(scope) = &mut self.scope {
                scope.lasts -= 1;
                scope.take_in(text::head(words, 4_000));
            }
        }
    }

    /// A plan that names no source file sets no scope.
    fn accept(&mut self, plan: Scope) {
        let is_source =
            |path: &String| names::is_file(path) && paths::nature(path) == Nature::Source;
        self.scope =
            Some(plan).filter(|plan| plan.paths.iter().any(is_source) && plan.paths.dropped() == 0);
    }
}

impl Scope {
    fn declared(sentence: &str, place: &Place, ledger: &Ledger) -> Option<Self> {
        names::paths_in(sentence).next()?;
        let words = Words::new(sentence);
        let is_label = words.starts("scope|in scope|pin scope") && sentence.contains(':');
        let lasts = if words.starts("pin") { u32::MAX } else { 2 };
        (is_label || words.has(DECLARING)).then(|| {
            let stated = Some(Evidence::quoting(place, sentence));
            let mut scope = Self { stated, lasts, step: ledger.calls.finished, ..Self::default() };
            scope.take_in(sentence);
            scope
        })
    }

    fn planned(plan: &str, place: &Place, ledger: &Ledger) -> Self {
        let (stated, step) = (Some(Evidence::quoting(place, "the plan")), ledger.calls.finished);
        let mut scope = Self { stated, is_plan: true, step, ..Self::default() };
        let mut is_excluded = false;
        for line in text::head(plan, 64 << 10).lines() {
            let lead = line.trim_start_matches(['#', '*', '-', ' ']).to_lowercase();
            is_excluded = lead.starts_with("out of scope") || is_excluded && !line.starts_with('#');
            if !is_excluded {
                scope.take_in(line);
            }
        }
        scope
    }

    fn take_in(&mut self, words: &str) {
        self.paths.add_missing(names::paths_in(words).map(|path| text::excerpt(path, 200)));
    }

    fn holds(&self, path: &str) -> bool {
        self.paths.iter().any(|named| {
            // No plan lists every caller and neighbour that its change reaches.
            let folder = named.rsplit_once('/').filter(|_| self.is_plan && names::is_file(named));
            names::covers(named, path)
                || folder.is_some_and(|(folder, _)| names::covers(folder, path))
                || named.contains(['*', '{']) && Glob::new(named).matches(path)
        })
    }
}
