//! The rules that the user stated in plain words, and whether a call breaks one.

use derot_rules::{Ban, Needed, PlainRule, PlainRules, Speech};
use derot_shell::checks::{CheckKind, Outcome};
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::checks::Record;
use super::conditions::follows;
use super::{Fact, Ledger};
use crate::event::{Call, Status, ToolResult};
use crate::guard::condition::Wanted;
use crate::guard::plain::{Conduct, Growth};
use crate::guard::{Attempt, Denial, Ground};
use crate::pins::{ActivePin, By, PinCommand, Typed};

/// What a call will mean for the rules, once it has been carried out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    growth: Vec<Growth>,
    /// The required checks that it may run.
    checks: Vec<Needed>,
}

/// The number of lines that a file has now, where that can be told.
pub type Lines<'a> = &'a dyn Fn(&str) -> Option<u32>;

impl Ledger {
    /// Takes in a prompt that a person typed. Doing this twice in a row is harmless.
    pub fn hear(&mut self, prompt: &str, line: Option<u64>) {
        let mut plain = std::mem::take(&mut self.plain);
        self.hear_into(&mut plain, prompt, line);
        self.plain = plain;
    }

    /// The same for a copy of the rules.
    pub fn hear_into(&self, plain: &mut PlainRules, prompt: &str, line: Option<u64>) {
        let reply = self.talk.reply.as_ref().filter(|reply| !reply.superseded);
        let asked = reply.and_then(|reply| reply.question.as_deref()).unwrap_or_default();
        let Typed { orders, rest } = Typed::read(prompt);
        for order in orders {
            if let PinCommand::Unpin(part) = order {
                plain.unpin_typed(part);
            }
        }
        plain.hear(Speech::Typed { words: rest.trim(), asked, line });
    }

    /// Gives `plain` the rules of the pins in force, which a hook knows better than the log does.
    pub fn set_pins(&self, plain: &mut PlainRules, pins: &[ActivePin]) {
        // What the agent pinned was heard as a sentence, and lasts as long as that says.
        let is_heard = |key| self.pins.all.iter().any(|it| it.by == By::Agent && it.key() == key);
        let pins = pins.iter().filter(|pin| pin.path.is_none() && !is_heard(pin.key()));
        plain.set_pins(&pins.map(|pin| (pin.key(), pin.text.as_str())).collect::<Vec<_>>());
    }

    /// How a call breaks a rule, if it does.
    pub fn broken(&self, rule: &PlainRule, conduct: &Conduct, lines: Lines) -> Option<Denial> {
        let clash = conduct.clash(rule)?;
        let denial = |what: &str| Denial::new(Ground::Plain, &rule.sentence, what);
        match &rule.ban {
            Ban::OnBranch(_, branches) if clash.needs_branch => {
                let branch = self.about.branch.as_ref().filter(|it| branches.contains(it))?;
                Some(denial(&format!("on {branch}, {}", clash.what)))
            }
            Ban::Before(_, checks) => {
                let is_unmet = |(index, check): &(usize, &Needed)| {
                    !conduct.may_run(check)
                        && !self.has_passed(check, rule.may_have_run & bit(*index) != 0)
                };
                let name = match checks.iter().enumerate().find(is_unmet)?.1 {
                    Needed::Command(command) => text::code(command),
                    kind => kind.name().to_owned(),
                };
                Some(denial(&clash.what).requiring(&name))
            }
            Ban::LinesOver(most) => {
                let mut after = rule.clone();
                conduct.growth().iter().for_each(|it| self.grow(&mut after, it, lines(&it.path)));
                let [before, after] = [rule, &after].map(|it| it.added.values().sum::<u32>());
                (after > before.max(*most))
                    .then(|| denial(&format!("{}, which makes {after} added lines", clash.what)))
            }
            _ => Some(denial(&clash.what)),
        }
    }

    /// The plain rule that a call breaks, as far as a log can tell.
    pub fn plain_breach(&self, call: &Call) -> Option<Denial> {
        self.plain.in_force().next()?;
        let conduct = self.conduct(call);
        self.plain.in_force().find_map(|rule| self.broken(rule, &conduct, &|_| None))
    }

    pub(super) fn progress(&self, call: &Call) -> Option<Box<Progress>> {
        let (mut progress, conduct) =
            (Progress::default(), std::cell::LazyCell::new(|| self.conduct(call)));
        for rule in &self.plain.all {
            match &rule.ban {
                Ban::LinesOver(_) => progress.growth = conduct.growth(),
                Ban::Before(_, checks) => {
                    progress.checks.extend(checks.iter().filter(|it| conduct.may_run(it)).cloned())
                }
                _ => {}
            }
        }
        (progress != Progress::default()).then(|| Box::new(progress))
    }

    /// `facts` are those of the call that has ended.
    pub(super) fn follow_rules(
        &mut self,
        progress: Option<&Progress>,
        result: &ToolResult,
        facts: &[Fact],
    ) {
        let mut rules = std::mem::take(&mut self.plain.all);
        for rule in &mut rules {
            for fact in facts {
                match fact {
                    Fact::Edited(edit) if edit.invalidates() => rule.may_have_run = 0,
                    Fact::MaybeRanSuite { .. } => rule.may_have_run = u32::MAX,
                    Fact::Committed => rule.added.clear(),
                    _ => {}
                }
            }
            let Some(progress) = progress.filter(|_| !result.status.is_refusal()) else { continue };
            if let Ban::Before(_, checks) = &rule.ban {
                let ran = checks.iter().enumerate().filter(|(_, it)| progress.checks.contains(it));
                rule.may_have_run = ran.fold(rule.may_have_run, |all, (index, _)| all | bit(index));
            } else if matches!(rule.ban, Ban::LinesOver(_)) && result.status == Status::Ok {
                let replaced = result.replaced.as_ref().map(|old| old.lines().count() as u32);
                progress.growth.iter().for_each(|growth| self.grow(rule, growth, replaced));
            }
        }
        self.plain.all = rules;
    }

    /// The user's words also arrive in results, and so do derot's own stops.
    pub(super) fn hear_result(&mut self, result: &ToolResult) {
        if self.about.parent.is_none() {
            for answer in &result.answers {
                self.plain
                    .hear(Speech::Accepted { words: &answer.answer, asked: &answer.question });
            }
            if let Some(reason) =
                result.reason.as_ref().filter(|_| result.status == Status::Rejected)
            {
                self.hear(&derot_text::secrets::mask(reason), None);
            }
        }
        if result.status == Status::Denied
            && let Some(sentence) = Denial::sentence_in(&result.output)
        {
            self.plain.note_stop(sentence);
        }
    }

    /// Follows the log's own `pin:` and `unpin:` lines. The agent's pins were heard as sentences.
    pub(super) fn follow_pins(&mut self) {
        for pin in &self.pins.all {
            match (pin.lifted, pin.by) {
                (false, By::User) => self.plain.pin(pin.key(), &pin.text),
                (false, By::Agent) => {}
                (true, _) => self.plain.unpin(pin.key(), &pin.text),
            }
        }
    }

    fn conduct<'a>(&'a self, call: &'a Call) -> Conduct<'a> {
        let (cwd, root) = (&self.about.cwd, &self.about.project);
        Conduct::of(&Attempt { call, arguments: &[], cwd, root, home: None })
    }

    /// Counts the fewest lines that the edits can have added: a line that is removed is taken to be
    /// one that was added before.
    fn grow(&self, rule: &mut PlainRule, growth: &Growth, had: Option<u32>) {
        let own = rule.added.get(&growth.path).copied().unwrap_or(0);
        let now = match (growth.removed, had) {
            (Some(removed), _) => own.saturating_sub(removed).saturating_add(growth.added),
            (None, Some(had)) => own.saturating_add(growth.added).saturating_sub(had),
            (None, None) if self.files.read.iter().any(|(path, _)| *path == growth.path) => own,
            (None, None) => growth.added,
        };
        if rule.added.len() < 200 || own > 0 {
            rule.added.insert(text::excerpt(&growth.path, 400), now);
        }
    }

    /// Whether nothing shows that the check is due: it has run since the last edit without failing,
    /// or there has been no edit.
    fn has_passed(&self, check: &Needed, may_have_run: bool) -> bool {
        let is_it = |run: &&Record| match check {
            Needed::Kind(kind) => run.check.kind == *kind || run.check.kind == CheckKind::Mixed,
            Needed::Command(command) => {
                Wanted::new(command).is_met_by(&run.check, &run.ran.command)
            }
        };
        let edit = self.files.recent.iter().rev().find(|edit| edit.invalidates());
        let latest = self.checks.all.iter().rev().find(is_it);
        match latest.filter(|run| edit.is_none_or(|edit| follows(run, edit, self))) {
            Some(run) => run.outcome != Outcome::Failed,
            None => may_have_run || edit.is_none(),
        }
    }
}

fn bit(index: usize) -> u32 {
    1 << (index % 32)
}
