//! How often past sessions did what a drafted guard would deny. The disk has changed since, so
//! guards go by names alone.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use derot_app::app::App;
use derot_app::session::{Fold, select};
use derot_app::terminal::{self, progress};
use derot_session::analysis::Analysis;
use derot_session::event::{Call, Event, Kind, Origin, Sink};
use derot_session::guard::{Attempt, NoDisk, Own, Policy};
use derot_store::config::Config;
use derot_text::{paths, text};
use derot_views::audit::draft;

use super::report::Draft;

const SESSIONS: usize = 50;

/// Returns how many sessions were read: the project's newest, of every agent.
pub fn count_breaches(app: &App, config: &Config, drafts: &mut [Draft]) -> usize {
    if drafts.is_empty() {
        return 0;
    }
    let mut logs = select::discover(app, Some(&app.here.project.root));
    logs.retain(|log| log.parent.is_none());
    logs.sort_by_key(|log| std::cmp::Reverse((log.modified, log.id.clone())));
    logs.truncate(SESSIONS);
    let policies: Vec<Policy> = drafts.iter().map(|it| draft::policy_of(&it.guard)).collect();
    let guards = policies.iter().flat_map(|policy| policy.guards.clone()).collect();
    let all = Policy { guards, ..policies[0].clone() };
    progress::show(&format!("reading past sessions: {{n}} of {}", logs.len()), |read| {
        for log in &logs {
            let fold = Fold::resume(app, Analysis::new(config.setup()));
            let mut watch = Watch {
                fold,
                all: &all,
                each: &policies,
                waiting: HashMap::new(),
                found: Vec::new(),
            };
            if let Err(error) = log.agent.read(log, None, &mut watch) {
                terminal::warn(&format!("a session is left out: {error}"));
                continue;
            }
            read.fetch_add(1, Ordering::Relaxed);
            for (index, draft) in drafts.iter_mut().enumerate() {
                let own: Vec<&Breach> = watch.found.iter().filter(|it| it.draft == index).collect();
                let Some(last) = own.last() else { continue };
                let line = last.line.map(|line| format!(", line {line}")).unwrap_or_default();
                let place = format!("{} {}{line}", log.agent.name(), text::short_id(&log.id));
                draft.broken.times += own.len();
                draft.broken.sessions += 1;
                draft
                    .broken
                    .latest
                    .get_or_insert(format!("{} ({place})", text::excerpt(&last.what, 80)));
            }
        }
        read.load(Ordering::Relaxed) as usize
    })
}

struct Watch<'a> {
    fold: Fold<'a>,
    all: &'a Policy,
    each: &'a [Policy],
    /// Breaches by call id, until the call's result arrives. A call that is refused does not count.
    waiting: HashMap<String, Vec<Breach>>,
    found: Vec<Breach>,
}

struct Breach {
    draft: usize,
    what: String,
    line: Option<u64>,
}

impl Watch<'_> {
    fn denial(&self, policy: &Policy, call: &Call) -> Option<String> {
        let (app, ledger) = (self.fold.app, &self.fold.analysis.ledger);
        let root = paths::resolve("", &app.here.project.root.to_string_lossy());
        let cwd = Some(&ledger.about.cwd).filter(|cwd| !cwd.is_empty()).unwrap_or(&root);
        let attempt = Attempt { call, arguments: &[], cwd, root: &root, home: app.env.get("HOME") };
        let ruling = policy.judge(&attempt, &Own::default(), &NoDisk);
        let unmet = || ruling.conditions.iter().find_map(|it| it.unmet(ledger));
        Some(ruling.denial.or_else(unmet)?.what)
    }
}

impl Sink for Watch<'_> {
    fn event(&mut self, event: Event) {
        match &event.kind {
            Kind::Call(call) if matches!(event.origin, Origin::Own | Origin::Subagent) => {
                let checks = &mut self.fold.analysis.ledger.setup.checks;
                let unknown =
                    self.all.required().filter(|it| !checks.iter().any(|known| known == it));
                let unknown: Vec<String> = unknown.map(str::to_owned).collect();
                checks.extend(unknown);
                if self.denial(self.all, call).is_some() {
                    let breach = |(draft, policy)| {
                        Some(Breach {
                            draft,
                            what: self.denial(policy, call)?,
                            line: event.place.line,
                        })
                    };
                    let breaches = self.each.iter().enumerate().filter_map(breach).collect();
                    self.waiting.insert(call.id.clone(), breaches);
                }
            }
            Kind::Result(result) => {
                let breaches =
                    self.waiting.remove(&result.id).filter(|_| !result.status.is_refusal());
                self.found.extend(breaches.unwrap_or_default());
            }
            _ => {}
        }
        self.fold.event(event);
    }

    fn reset(&mut self) {
        self.fold.reset();
        (self.waiting, self.found) = Default::default();
    }
}
