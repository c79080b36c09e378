//! Sorts the settings of a project's config into those that count and those that wait.

use std::collections::{BTreeMap, BTreeSet};

use super::Trust;
use super::record::{Digest, InForce};
use super::removal::{Cause, Removals};
use crate::config::PROJECT_CONFIG;
use crate::config::setting::{Effect, Setting};

#[derive(Default)]
pub(crate) struct Settings {
    pub allowed: Vec<Setting>,
    pub waiting: Vec<Setting>,
    /// In force, though the file has lost them.
    pub kept: Vec<Setting>,
}

impl Trust {
    /// `is_damaged` if part of the file cannot be read. What it seems to lack then stays in force.
    pub(crate) fn sort_settings(&self, text: &str, is_damaged: bool) -> Settings {
        let all = Setting::all_in(text);
        let all: Vec<_> = all.into_iter().map(|it| (Digest::of_setting(&it.line), it)).collect();
        let is_open = |setting: &Setting| match setting.effect {
            Effect::Tightens | Effect::Loosens => false,
            Effect::Tunes => !self.is_reviewed(),
            Effect::Guards | Effect::MovesNotes | Effect::Quiets => true,
        };
        let open = all.iter().filter(|(_, it)| is_open(it)).map(|(digest, _)| digest.clone());
        let mut waiting = self.waiting_among(open, PROJECT_CONFIG, &digests);
        let is_accepted = |it| self.record.borrow().iter().any(|all| all.accepted.contains(it));
        let loose = all.iter().filter(|(it, of)| of.effect == Effect::Loosens && !is_accepted(it));
        waiting.extend(loose.map(|(digest, _)| digest.clone()));

        let (waiting, allowed): (Vec<_>, Vec<_>) =
            all.iter().partition(|(digest, _)| waiting.contains(digest));
        let settings =
            |of: Vec<&(Digest, Setting)>| of.into_iter().map(|it| it.1.clone()).collect();
        Settings {
            kept: self.keep_settings(&allowed, is_damaged),
            allowed: settings(allowed),
            waiting: settings(waiting),
        }
    }

    /// Notes what is in force now, and returns what has gone from the file but must stay.
    fn keep_settings(&self, allowed: &[&(Digest, Setting)], is_damaged: bool) -> Vec<Setting> {
        let start = self.last_in_force();
        let InForce { settings: before, kept: kept_before, .. } = &start;
        let present: BTreeMap<&Digest, &Setting> =
            allowed.iter().filter(|(_, it)| is_watched(it)).map(|(key, it)| (key, it)).collect();
        let gone = || before.iter().filter(|(digest, _)| !present.contains_key(digest));
        let is_news = !is_damaged && gone().any(|(digest, _)| !kept_before.contains(digest));
        let removals = is_news.then(|| Removals::of(&self.project, PROJECT_CONFIG, &digests));
        let (mut kept, mut taken_back) = (BTreeMap::new(), BTreeSet::new());
        for (digest, line) in gone() {
            let Some(setting) = Setting::all_in(line).pop() else { continue };
            let removals = removals.as_ref().filter(|_| !kept_before.contains(digest));
            match (setting.effect, removals.map_or(Cause::Others, |it| it.cause(digest))) {
                (Effect::Loosens, Cause::Edit | Cause::Others) => drop(taken_back.insert(digest)),
                (_, Cause::Others) => drop(kept.insert(digest, setting)),
                _ => {}
            }
        }
        let now: BTreeSet<&Digest> = present.keys().chain(kept.keys()).copied().collect();
        let was_kept = before.keys().filter(|digest| kept_before.contains(digest));
        let is_same = now.into_iter().eq(before.keys()) && was_kept.eq(kept.keys().copied());
        if !is_damaged && !is_same && self.has_record() {
            let mut lines = in_force(present.values().copied());
            lines.extend(kept.iter().map(|(digest, it)| ((*digest).clone(), it.line.clone())));
            let saved = self.update(|record| {
                // Once a loosening setting has been removed, it must be accepted again if it comes
                // back.
                record.accepted.retain(|digest| !taken_back.contains(digest));
                let here = record.checkouts.entry(self.checkout()).or_insert_with(|| start.clone());
                here.kept.retain(|digest| !before.contains_key(digest));
                here.kept.extend(kept.keys().copied().cloned());
                here.settings = lines.clone();
            });
            saved.ok();
        }
        kept.into_values().collect()
    }
}

pub(super) fn digests(config: &str) -> BTreeSet<Digest> {
    Setting::all_in(config).iter().map(|setting| Digest::of_setting(&setting.line)).collect()
}

/// The masked copies that the record keeps.
pub(super) fn in_force<'a>(all: impl Iterator<Item = &'a Setting>) -> BTreeMap<Digest, String> {
    let watched = all.filter(|setting| is_watched(setting));
    watched.map(|setting| (Digest::of_setting(&setting.line), setting.masked())).collect()
}

/// Whether it matters when this setting disappears.
fn is_watched(setting: &Setting) -> bool {
    !matches!(setting.effect, Effect::Quiets | Effect::Tunes)
}
