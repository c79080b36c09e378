//! Holds a call against a rule that the user stated in plain words. What only the session can tell,
//! such as whether a check has passed, is left to the ledger.

use derot_rules::{Ban, Needed, PlainRule, Step, installers};
use derot_shell::checks::CheckKind;
use derot_shell::shell::Role;
use derot_shell::shell::args::Call;
use derot_shell::shell::effects::{Change, Effects, Invocation, Operation};
use derot_shell::shell::workspace::Workspace;
use derot_shell::shell::wrappers::GIT_FLAGS;
use derot_text::paths::{self, Nature};
use derot_text::words::among;
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::{Attempt, Glob, NoDisk};

/// What a call would do to the project. Scratch folders and other repositories are left out.
pub struct Conduct<'a> {
    effects: Effects,
    workspace: Workspace<'a>,
}

/// The part of a call that a rule is about.
#[derive(Debug, Clone, PartialEq)]
pub struct Clash {
    /// As in `running git push`.
    pub what: String,
    /// The file, for a rule about files.
    pub path: Option<String>,
    /// It is a breach only if the session is on one of the rule's branches.
    pub(crate) needs_branch: bool,
}

/// How many lines an edit adds to a file and takes from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    pub path: String,
    pub added: u32,
    /// `None` if the file is written whole.
    pub removed: Option<u32>,
}

impl<'a> Conduct<'a> {
    pub fn of(attempt: &Attempt<'a>) -> Self {
        // With no look at the disk, a hook and a reader of the log come to the same result.
        let workspace = attempt.workspace(&NoDisk);
        let mut effects = attempt.effects(&[], &workspace);
        let is_inside = |run: &Invocation| {
            let mut words = run.words.iter().skip_while(|word| *word != "-C").skip(1);
            let given = words.next().filter(|_| run.words[0] == "git");
            let folder = workspace.locate(&run.dir, given.map_or(".", String::as_str));
            !paths::is_absolute(&workspace.name(&folder))
        };
        effects.invocations.retain(is_inside);
        Self { effects, workspace }
    }

    pub fn clash(&self, rule: &PlainRule) -> Option<Clash> {
        let matches = |globs: &[String], name: &str| {
            globs.iter().any(|glob| Glob::in_workspace(glob, &self.workspace).matches(name))
        };
        let is_covered =
            |globs, name: &str| matches(globs, name) && !matches(&rule.exceptions, name);
        match &rule.ban {
            Ban::Reading(globs) => {
                let reads = self.effects.accesses.iter();
                let shown = reads.filter(|it| it.operation == Operation::Read && it.shown);
                let name =
                    shown.map(|it| self.workspace.name(&it.path)).find(|it| is_covered(globs, it));
                name.map(|name| Clash::on_file("reading", name))
            }
            Ban::Changing(globs) => self.changing(|name, _| is_covered(globs, name)),
            Ban::ChangingOthers(globs) => self.changing(|name, change| {
                is_work(name, change, true)
                    && !matches(globs, name)
                    && !matches(&rule.exceptions, name)
            }),
            Ban::ChangingAnything { docs } => {
                self.changing(|name, change| is_work(name, change, *docs))
            }
            // A file that is written whole may be a new test.
            Ban::ChangingTests => self.changing(|name, change| {
                let is_new =
                    matches!(change, Change::Whole(_) | Change::Append(_) | Change::Copy(_));
                is_work(name, change, false) && paths::nature(name) == Nature::Test && !is_new
            }),
            Ban::Running(patterns) => self.runs(patterns).next().map(Clash::running),
            Ban::Checking(kind) => {
                let mut steps = self.effects.script.steps.iter();
                let step =
                    steps.find(|it| matches!(&it.role, Role::Check(it) if it.kind == *kind))?;
                Some(Clash::of(format!("running {}", step.text)))
            }
            Ban::Taking(step) => self.taking(*step).next().map(Clash::running),
            Ban::OnBranch(step, branches) => self.on_branch(*step, branches),
            Ban::Installers(names) => self.calls().find_map(|(run, words)| {
                let call = Call::new(&words)?;
                (names.iter().any(|name| name == call.program) && installers::is_used(&call))
                    .then(|| Clash::running(run))
            }),
            Ban::NewDependencies => self.new_dependency(&rule.exceptions),
            Ban::Before(steps, _) => {
                steps.iter().find_map(|step| self.taking(*step).next()).map(Clash::running)
            }
            Ban::LinesOver(_) => {
                Some(Clash::of(format!("changing {}", self.growth().first()?.path)))
            }
        }
    }

    /// Whether the call runs this check, or something that goes by its name.
    pub(crate) fn may_run(&self, check: &Needed) -> bool {
        let (kind, names) = match check {
            Needed::Kind(CheckKind::Test) => (Some(CheckKind::Test), "test spec"),
            Needed::Kind(CheckKind::Lint) => (Some(CheckKind::Lint), "lint check"),
            Needed::Kind(kind) => (Some(*kind), "build check"),
            Needed::Command(command) => {
                let mut words = command.rsplit(' ').map(paths::file_name);
                (None, words.find(|it| it.starts_with(char::is_alphabetic)).unwrap_or(command))
            }
        };
        self.effects.script.steps.iter().any(|step| {
            let is_named = || names.split(' ').any(|name| step.text.contains(name));
            match &step.role {
                Role::Check(ran) => {
                    Some(ran.kind) == kind || ran.kind == CheckKind::Mixed || is_named()
                }
                Role::Unknown | Role::Format => !step.text.starts_with("gh ") && is_named(),
                _ => false,
            }
        })
    }

    pub(crate) fn growth(&self) -> Vec<Growth> {
        let count = |text: &str| text.lines().count() as u32;
        let only_in = |text: &str, other: &str| {
            let others: std::collections::BTreeSet<&str> = other.lines().collect();
            text.lines().filter(|line| !others.contains(line)).count() as u32
        };
        let growth = |(path, change): (String, &Change)| {
            let (added, removed) = match change {
                Change::Whole(text) => (count(text), None),
                Change::Append(text) => (count(text), Some(0)),
                Change::Replace(pairs) => (
                    pairs.iter().map(|(old, new)| only_in(new, old)).sum(),
                    Some(pairs.iter().map(|(old, new)| only_in(old, new)).sum()),
                ),
                Change::Remove => (0, Some(u32::MAX)),
                _ => return None,
            };
            is_work(&path, change, true).then_some(Growth { path, added, removed })
        };
        self.writes().filter_map(growth).take(64).collect()
    }

    /// Taking changes back through git is no edit.
    fn writes(&self) -> impl Iterator<Item = (String, &Change)> {
        let reverts = self.effects.script.steps.iter().any(|it| matches!(it.role, Role::Revert(_)));
        self.effects.accesses.iter().filter_map(move |access| match &access.operation {
            Operation::Write(change) if !reverts => {
                Some((self.workspace.name(&access.path), change))
            }
            _ => None,
        })
    }

    fn changing(&self, is_banned: impl Fn(&str, &Change) -> bool) -> Option<Clash> {
        let (name, _) = self.writes().find(|(name, change)| is_banned(name, change))?;
        Some(Clash::on_file("changing", name))
    }

    fn runs(&self, patterns: &[String]) -> impl Iterator<Item = &Invocation> + use<'_, 'a> {
        let runs = Pattern::find_all(patterns, &self.effects.invocations, &self.workspace);
        runs.into_iter().filter(|run| !run.words.iter().any(|word| word == "--dry-run"))
    }

    fn taking(&self, step: Step) -> impl Iterator<Item = &Invocation> {
        let patterns: Vec<String> = step.patterns().iter().map(|it| (*it).to_owned()).collect();
        // These finish or undo a step that was taken before, or only look.
        let is_other = move |word: &String| match step {
            Step::Stash => among(word, "list show pop apply drop"),
            Step::Rebase => among(word, "--abort --continue --skip"),
            Step::Push => among(word, "--delete -d"),
            _ => false,
        };
        self.runs(&patterns).filter(move |run| !run.words.iter().any(is_other))
    }

    fn on_branch(&self, step: Step, branches: &[String]) -> Option<Clash> {
        let switches =
            self.effects.script.steps.iter().any(|it| matches!(it.role, Role::Switch { .. }));
        self.taking(step).find_map(|run| {
            let words: Vec<&str> = run.words.iter().map(String::as_str).collect();
            let verb = Call::new(&words)?.subcommand(GIT_FLAGS);
            let targets = if step == Step::Commit { Vec::new() } else { verb.operands("-o") };
            match targets.get(1).and_then(|target| target.rsplit([':', '+']).next()) {
                Some(name) if branches.iter().any(|it| it == name) => Some(Clash::running(run)),
                Some("HEAD") | None
                    if !switches && !verb.has("--tags") && !words.contains(&"-C") =>
                {
                    let is_here = run.dir == self.workspace.cwd;
                    is_here.then(|| Clash { needs_branch: true, ..Clash::running(run) })
                }
                _ => None,
            }
        })
    }

    /// The commands, but for pip as a part of uv.
    fn calls(&self) -> impl Iterator<Item = (&Invocation, Vec<&str>)> {
        let runs = &self.effects.invocations;
        let is_uvs = |run: &Invocation| {
            run.words[0] != "uv" && runs.iter().any(|it| it.step == run.step && it.words[0] == "uv")
        };
        runs.iter().filter(move |run| !is_uvs(run)).map(|run| {
            let words = run.words.iter().map(String::as_str);
            let is_module = run.words.get(1).is_some_and(|flag| flag == "-m");
            (run, words.skip(if is_module { 2 } else { 0 }).collect())
        })
    }

    fn new_dependency(&self, allowed: &[String]) -> Option<Clash> {
        let is_new = |name: &&str| {
            !allowed.iter().any(|it| it.len() > 2 && name.to_lowercase().contains(it))
        };
        let installed = self.calls().find_map(|(run, words)| {
            let call = Call::new(&words)?;
            installers::added(&call).iter().any(is_new).then(|| Clash::running(run))
        });
        installed.or_else(|| {
            self.writes().find_map(|(path, change)| {
                let names: Vec<&str> = match change {
                    _ if paths::is_absolute(&path) => return None,
                    Change::Replace(pairs) => {
                        let old: String = pairs.iter().flat_map(|(old, _)| [old, "\n"]).collect();
                        pairs
                            .iter()
                            .flat_map(|(_, new)| installers::added_to(&path, &old, new))
                            .collect()
                    }
                    Change::Append(text) => installers::added_to(&path, "", text),
                    _ => return None,
                };
                Some(Clash::of(format!("adding {} to {path}", names.into_iter().find(is_new)?)))
            })
        })
    }
}

impl Clash {
    fn of(what: String) -> Self {
        Self { what, path: None, needs_branch: false }
    }

    fn running(run: &Invocation) -> Self {
        Self::of(format!("running {}", run.words.join(" ")))
    }

    fn on_file(verb: &str, name: String) -> Self {
        let what = format!("{verb} {name}");
        Self { path: Some(name), ..Self::of(what) }
    }
}

/// Whether a change is to the project's own files, and is no program's output or leftover.
fn is_work(path: &str, change: &Change, with_docs: bool) -> bool {
    !paths::is_absolute(path)
        && match paths::nature(path) {
            Nature::Source | Nature::Test => true,
            Nature::Data => matches!(change, Change::Replace(_)),
            Nature::Docs => with_docs && !path.starts_with('.') && *change != Change::Opaque,
            Nature::Scratch => false,
        }
}
