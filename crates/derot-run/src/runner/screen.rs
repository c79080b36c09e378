//! What a run must never commit: a secret, a change that a guard forbids, a file that may be the
//! user's, or the user's prompts. Every commit that a run makes or keeps is screened here, whether
//! it goes on the branch or under `refs/derot/`.

use anyhow::Result;
use derot_app::terminal;
use derot_store::checkout::{Change, OwnFile};
use derot_store::notes::{LOCAL, NoteKind};
use derot_text::{page, secret_files, secrets, text};
use derot_views::handoff::Stamp;

use super::worker::Worker;
use crate::tasks::{Failure, Reason, leaks};

/// A change that no commit may hold.
struct Refusal {
    /// From the top of the repository.
    path: String,
    reason: Reason,
    why: String,
}

impl Worker<'_> {
    /// Why the changes between two trees cannot be committed.
    pub fn screen(&self, from: &str, to: &str) -> Result<Option<Failure>> {
        let checkout = &self.workdir.checkout;
        let mut changes = checkout.changes(from, to)?;
        changes.retain(|change| !checkout.own.contains(&change.path));
        self.screen_changes(from, &changes)
    }

    pub fn screen_changes(&self, from: &str, changes: &[Change]) -> Result<Option<Failure>> {
        let refusals = self.refusals(from, changes)?;
        Ok(refusals.first().map(|first| {
            let others = refusals.iter().skip(1).take(10).map(|it| text::excerpt(&it.why, 400));
            Failure { details: others.collect(), ..Failure::new(first.reason, &first.why) }
        }))
    }

    /// HEAD, unless one of the agent's commits holds what a run may not commit. A later commit that
    /// takes it out again does not help, as it would stay in the history.
    pub fn screened_head(&self, floor: &str) -> Result<Option<String>> {
        let checkout = &self.workdir.checkout;
        let Some(head) = checkout.resolve("HEAD") else { return Ok(None) };
        let (unattributed, handoff) =
            (self.workdir.runs.unattributed()?.paths, self.handoff_path());
        let is_private = |path: &String| {
            unattributed.contains_key(path) || *path == handoff || path.contains(LOCAL)
        };
        for (commit, message) in checkout.commits_since(floor)? {
            let changes = checkout.changes(floor, &commit)?;
            let private = changes.iter().map(|change| change.path.clone()).find(is_private);
            let refused = self.refusals(floor, &changes)?.into_iter().next().map(|it| it.path);
            let in_message = (secrets::mask(&message) != message).then(|| "its message".to_owned());
            if let Some(what) = private.or(refused).or(in_message) {
                let (commit, what) = (text::head(&commit, 7), text::excerpt(&what, 200));
                let line =
                    format!("the agent's own commits are not kept, because of {what} in {commit}");
                self.warn(&line);
                return Ok(None);
            }
        }
        Ok(Some(head))
    }

    /// Saves a tree and the agent's commits, and returns the ref. What may not be committed goes
    /// into a local diff instead.
    pub fn keep(&self, tree: &str, why: &str) -> Result<String> {
        let (checkout, base, floor) = (&self.workdir.checkout, &self.attempt.base, self.floor());
        let refused = self.refusals(&floor, &checkout.changes(&floor, tree)?)?;
        let refused: Vec<String> = refused.into_iter().map(|it| it.path).collect();
        let mut kept = tree.to_owned();
        if !refused.is_empty() {
            kept = checkout.tree_without(tree, &floor, &refused)?;
            let name = format!("{}.{}.diff", self.work.sessions, text::head(tree, 7));
            let diff = self.save_file(&name, checkout.patch(&kept, tree, true)?)?;
            let paths = terminal::safe(&page::some(&refused, 4));
            self.warn(&format!("no commit may hold the change to {paths}; it is in {diff}"));
        }
        let (head, message) = (self.screened_head(&floor)?, format!("{}: {why}", self.task.id));
        Ok(checkout.save(&kept, (base, head.as_deref()), &self.task.id, &message)?)
    }

    /// Drops those of derot's own files that must stay uncommitted.
    pub fn screen_own(&self, mut files: Vec<OwnFile>) -> Vec<OwnFile> {
        let checkout = &self.run.home.checkout;
        files.retain(|(path, content)| {
            if checkout.text_at("HEAD", path).as_ref() == Some(content) {
                return true;
            }
            let quotes_prompts = *path == self.handoff_path()
                && (content.contains(derot_text::marks::HANDOFF)
                    || !matches!(Stamp::find(content), Ok(None)));
            let secret = leaks::first_new_secret(path, content, |it| checkout.has_text("HEAD", it));
            let why = match secret {
                _ if quotes_prompts => "it quotes your prompts".to_owned(),
                Some(line) => format!("its line {line} holds a secret"),
                None => return true,
            };
            self.warn(&format!("{path} is not committed, as {why}"));
            false
        });
        files
    }

    /// `path` is relative to the project.
    pub fn forbids(&self, path: &str) -> Option<String> {
        let (app, policy) = (self.run.app, &self.run.tasks.config.policy);
        let (root, home) = (app.here.project.root.to_string_lossy(), app.env.home());
        let denial =
            policy.write_denial(path, &root, home.as_deref().and_then(|it| it.to_str()))?;
        Some(format!("a guard forbids changing {} ({})", text::excerpt(path, 200), denial.rule))
    }

    fn handoff_path(&self) -> String {
        let path = self.notes().shared_path(NoteKind::Handoff);
        self.workdir.checkout.in_repository(&path)
    }

    fn refusals(&self, from: &str, changes: &[Change]) -> Result<Vec<Refusal>> {
        let checkout = &self.workdir.checkout;
        let texts = checkout.texts(changes)?;
        let refusal = |change: &Change| {
            let path = checkout.in_project(&change.path);
            let refuse = |reason, why| Some(Refusal { path: change.path.clone(), reason, why });
            let is_secrets_file = || match texts.get(&change.new) {
                Some(new) => secret_files::version_holds_secrets(&path, new),
                None => secret_files::is_listed(&path),
            };
            if let Some(why) = self.forbids(&path) {
                return refuse(Reason::Forbidden, why);
            } else if change.is_new && is_secrets_file() {
                let why = format!(
                    "{path} is a secrets file, which a run never commits; keep it out of git"
                );
                return refuse(Reason::Secret, why);
            }
            let (new, old) = (texts.get(&change.new)?, texts.get(&change.old).unwrap_or_default());
            let is_known = |value: &str| old.contains(value) || checkout.has_text(from, value);
            let spot = if text::head(new, 8_000).contains('\0') {
                leaks::has_new_secret_in_binary(new, is_known).then(|| path.clone())?
            } else {
                format!("line {} of {path}", leaks::first_new_secret(&path, new, is_known)?)
            };
            let why = format!(
                "{spot} holds a secret, which a run never commits; read it from the environment"
            );
            refuse(Reason::Secret, why)
        };
        Ok(changes.iter().filter_map(refusal).collect())
    }
}
