//! Gathers what a reviewer of any session is given: the user's words, the rules, the diff and what
//! the log shows. The agent's own account of its work stays out.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use derot_app::app::{self, App};
use derot_app::session::Session;
use derot_app::{rules, terminal};
use derot_session::event::{Action, Change, Event, FileEdit, Kind, Origin, Sink, Status};
use derot_session::signals::SignalKind;
use derot_store::checkout::Checkout;
use derot_store::notes::Notes;
use derot_store::project;
use derot_text::{paths, text};
use derot_views::handoff;
use similar::TextDiff;

use crate::tasks::evidence::{CommandRun, Evidence, Facts, State};
use crate::tasks::plan;
use crate::tasks::review::Case;

/// Far more than a reviewer is shown.
const MAX_PATCH: usize = 1 << 20;

pub struct Sources<'a> {
    pub base: Option<&'a str>,
    pub plan: Option<&'a Path>,
}

pub fn of(app: &App, session: &Session, notes: &Notes<'_>, sources: &Sources<'_>) -> Result<Case> {
    let ledger = &session.analysis.ledger;
    let at_home = app.site_of(session.project()).is_some();
    let checkout = Checkout::open(notes.project).ok().filter(|_| at_home || sources.base.is_some());
    let base = match (&checkout, sources.base) {
        (checkout, Some(name)) => Some(
            checkout
                .as_ref()
                .and_then(|it| it.resolve(name))
                .with_context(|| format!("there is no commit `{name}`"))?,
        ),
        (Some(checkout), None) => ledger
            .about
            .started
            .and_then(|time| checkout.commit_before(time / 1_000))
            .or_else(|| checkout.resolve("HEAD")),
        (None, None) => None,
    };
    let in_git =
        checkout.as_ref().zip(base.as_ref()).map(|(checkout, base)| checkout.patch_since(base));
    let (mut patch, mut facts) = (in_git.transpose()?.unwrap_or_default(), Vec::new());
    let mut diff_command =
        format!("git diff {}", text::head(base.as_deref().unwrap_or("HEAD"), 12));
    if patch.is_empty() {
        let mut edits = Edits { root: session.project(), pending: HashMap::new(), patch };
        session.log.agent.read(&session.log, None, &mut edits)?;
        (patch, diff_command) =
            (edits.patch, format!("derot handoff {} --json", text::short_id(session.id())));
        facts.push("git shows no change here, so the diff is the log's edits in order, without those made in the shell.".to_owned());
    }
    ensure!(
        !patch.is_empty(),
        "there is nothing to review: neither git nor the log shows a change\nname the commit before the work with --base"
    );

    let ran = CommandRun::all_in(ledger);
    facts.extend(
        ran[..ledger.checks.all.len()]
            .iter()
            .map(|ran| format!("In the author's log: {}", ran.line())),
    );
    if ledger.checks.all.is_empty() {
        facts.push("The author's log shows no test, build or lint run.".to_owned());
    }
    let accepted = ledger
        .talk
        .plans
        .last()
        .and_then(|plan| plan.path.as_ref())
        .filter(|path| path.ends_with(".md"));
    let plan = match sources.plan {
        Some(path) => Some(app::read_file(path)?),
        None => accepted
            .filter(|_| at_home)
            .and_then(|path| project::read_text(&notes.project.root.join(path)).ok()?),
    };
    let found = Facts {
        ran: &ran,
        has_log: true,
        exists: &|path| {
            notes.project.inside(path).is_ok_and(|path| path.exists())
                || ledger.files.edited.contains_key(path)
        },
        mentions: &|words| checkout.as_ref().map_or(patch.contains(words), |it| it.mentions(words)),
    };
    let mut promised: Vec<Evidence> =
        plan.iter().flat_map(|plan| plan::promises(plan)).map(|it| found.piece(it)).collect();
    let health = session.health(app, notes.config);
    for finding in health
        .findings
        .iter()
        .filter(|it| it.active && !it.signal.preview && it.signal.kind == SignalKind::Fault)
    {
        match finding.signal.name {
            "unproven-claim" => promised.push(Evidence {
                promise: "proof of a claim".to_owned(),
                state: State::Missing,
                note: format!("the author {}", finding.message),
            }),
            name => facts.push(format!("{name}: {}", finding.message)),
        }
    }

    let mut rules = rules::load(Some(&app.trusted(notes)), session.record(app).as_ref());
    rules.take_in(ledger, notes.config.hooks.agent_pins);
    rules.errors.iter().for_each(|error| terminal::warn(&format!("a pin is left out: {error}")));
    let (request, rules) = handoff::asked(ledger, &rules.in_force(), &rules.lifted());
    let plan =
        plan.map(|plan| format!("\nThe agreed plan:\n{}", text::keep(&plan, plan::MAX_CHARS)));
    Ok(Case {
        request: request.into_iter().chain(plan).collect(),
        rules,
        patch,
        diff_command,
        facts,
        promised,
    })
}

/// The edits that went through, as a patch.
struct Edits<'a> {
    root: &'a str,
    pending: HashMap<String, Vec<FileEdit>>,
    patch: String,
}

impl Sink for Edits<'_> {
    fn event(&mut self, event: Event) {
        match event.kind {
            _ if event.origin == Origin::Rewound || self.patch.len() > MAX_PATCH => {}
            Kind::Call(call) => {
                if let Action::Edit(edits) = call.action {
                    self.pending.insert(call.id, edits);
                }
            }
            Kind::Result(result) => {
                let edits = self.pending.remove(&result.id).filter(|_| result.status == Status::Ok);
                for edit in edits.unwrap_or_default() {
                    let body =
                        diff_of(&edit.change, result.replaced.as_deref().unwrap_or_default());
                    let path =
                        text::one_line(paths::below(self.root, &edit.path).unwrap_or(&edit.path));
                    self.patch += &format!("diff --git a/{path} b/{path}\n{body}");
                }
            }
            _ => {}
        }
    }

    fn reset(&mut self) {
        self.pending.clear();
        self.patch.clear();
    }
}

/// `replaced` is what the file held before, for a change that wrote it whole.
fn diff_of(change: &Change, replaced: &str) -> String {
    let diff = |old: &str, new: &str| {
        TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).to_string()
    };
    match change {
        Change::Replace(hunks) => hunks.iter().map(|hunk| diff(&hunk.old, &hunk.new)).collect(),
        Change::Write(text) => diff(replaced, text),
        Change::Delete => "deleted file\n".to_owned(),
        Change::Opaque => "changed in a way that the log does not show\n".to_owned(),
    }
}
