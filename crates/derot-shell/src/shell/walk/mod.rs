//! Follows a syntax tree as the shell would. One walk gives the steps, wired to one another, and
//! the files that they read and write.
//!
//! Every branch is taken, and a program that is not known touches nothing and prints nothing of
//! its input. A command that is typed once is one step, however often a loop runs it.

mod command;
mod flow;
mod launch;
mod programs;
mod stream;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;

use derot_text::text;

use self::stream::{Content, Stream};
use super::args::Call;
use super::effects::Effects;
use super::syntax::{self, Node, Unread};
use super::wiring::{Status, View, Wiring};
use super::workspace::{START, Workspace};
use super::{How, MAX_TEXT_BYTES, Role, Script, Step, Write, wrappers};

/// Scripts, functions and `-exec` inside one another.
const MAX_DEPTH: usize = 8;
/// Bounds the work that a short line can ask for through loops, functions and expansions. Guards
/// get more, since a glob on their disk may match thousands of files.
const FUEL: usize = 4096;
const GUARD_FUEL: usize = 32_768;

/// Without `for_guards`, only the script is filled in.
pub(super) fn line(
    line: &str,
    named_checks: &[String],
    workspace: &Workspace,
    dir: String,
    for_guards: bool,
) -> Effects {
    let mut walk = Walk {
        named_checks,
        workspace,
        for_guards,
        effects: Effects::default(),
        steps: Vec::new(),
        writes: Vec::new(),
        role: None,
        child_context: None,
        is_too_long: false,
        shell: Shell { dir, ..Shell::default() },
        last: Status::default(),
        exits: None,
        copies: BTreeMap::new(),
        functions: BTreeMap::new(),
        depth: 0,
        fuel: if for_guards { GUARD_FUEL } else { FUEL },
    };
    let output = walk.script(line, &Stream::default(), &Context::default());
    walk.show(&output);
    if walk.is_too_long || walk.steps.is_empty() && walk.effects.unread.is_some() {
        walk.collapse(line);
    }
    let script = Script { steps: walk.steps, exit: walk.last, ..walk.effects.script };
    Effects { script, ..walk.effects }
}

struct Walk<'a> {
    named_checks: &'a [String],
    workspace: &'a Workspace<'a>,
    /// Whether accesses and invocations are noted. The ledger needs neither.
    for_guards: bool,
    effects: Effects,
    steps: Vec<Step>,
    /// Writes that wait for the step of the command that made them.
    writes: Vec<Write>,
    /// The role of the program just launched, if following it has shown one.
    role: Option<Role>,
    /// If the command being launched starts a shell, the context of that shell's commands.
    child_context: Option<Context>,
    /// The line has more steps, or a longer pipe, than can be kept.
    is_too_long: bool,
    shell: Shell,
    /// What `$?` holds. Walking any node sets it.
    last: Status,
    /// The status that an `exit` in the command just walked hands on.
    exits: Option<Status>,
    /// Files that this line has filled from others.
    copies: BTreeMap<String, Content>,
    functions: BTreeMap<String, Rc<Node>>,
    depth: usize,
    fuel: usize,
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone, Default)]
struct Shell {
    dir: String,
    earlier_dirs: Vec<String>,
    /// In a container, where paths are not the project's.
    remote: bool,
    errexit: bool,
    pipefail: bool,
    variables: Rc<BTreeMap<String, Rc<Stream>>>,
    /// Variables that hold a copy of `$?`.
    statuses: BTreeMap<String, Status>,
    /// Files whose values are now in the environment.
    sourced: Content,
}

#[derive(Clone, Default)]
struct Context {
    /// Its commands are no steps of their own, as in a function. Their effects still count.
    hidden: bool,
    after: Vec<usize>,
    optional: bool,
    /// In a loop, one run's success says nothing about another's.
    repeats: bool,
    /// `set -e` does not act in a condition.
    tested: bool,
    piped: bool,
    view: View,
    /// This runs because these failed.
    because: Option<Status>,
    /// The wrapper to show in place of the commands of its `sh -c`.
    text: Option<String>,
}

impl Context {
    fn hidden() -> Self {
        Self { hidden: true, ..Self::default() }
    }

    fn diverted(&self, to: String) -> Self {
        let view = View { diverted: Some(to), ..View::default() };
        Self { view, piped: false, because: None, ..self.clone() }
    }
}

impl Walk<'_> {
    fn script(&mut self, source: &str, input: &Stream, context: &Context) -> Stream {
        match syntax::read(source) {
            Ok(node) => self.node(&node, input, context),
            Err(why) => {
                self.leave_unread(why);
                self.node(&syntax::rough::parse(source), input, &Context::hidden())
            }
        }
    }

    fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = (self.shell.clone(), self.exits.take());
        let output = run(self);
        (self.shell, self.exits) = outer;
        output
    }

    /// Runs commands that are no steps, and so must leave the statuses alone.
    fn hidden(&mut self, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = (self.last.clone(), self.exits.take());
        let output = run(self);
        (self.last, self.exits) = outer;
        output
    }

    /// Runs something that the line holds as text or by name, if the limits allow.
    fn nested(&mut self, cost: usize, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if self.depth >= MAX_DEPTH {
            self.leave_unread(Unread::TooDeep);
        } else if self.spend(cost) {
            self.depth += 1;
            let output = run(self);
            self.depth -= 1;
            return output;
        }
        Stream::default()
    }

    /// False once the fuel is used up.
    fn spend(&mut self, cost: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(cost);
        if self.fuel == 0 {
            self.leave_unread(Unread::TooLarge);
        }
        self.fuel > 0
    }

    fn leave_unread(&mut self, why: Unread) {
        self.effects.unread = self.effects.unread.max(Some(why));
    }

    /// Makes the whole line one unknown step, after one with all the writes that were seen.
    fn collapse(&mut self, line: &str) {
        let mut writes = self.take_writes();
        writes.splice(..0, self.steps.iter().flat_map(|step| step.role.writes()).cloned());
        // The shell runs nothing of a line with a syntax error.
        writes.retain(|_| self.effects.unread != Some(Unread::Syntax));
        // A rough reading may have missed part of what is written.
        let is_vague = |how: &How| matches!(how, How::Capture | How::Delete);
        writes.iter_mut().filter(|it| !is_vague(&it.how)).for_each(|it| it.how = How::Modify);
        let text = text::head(line, MAX_TEXT_BYTES);
        let words: Vec<&str> = text.split_whitespace().collect();
        let inner = wrappers::unwrap(&words).words;
        let derot = Call::new(&inner).as_ref().and_then(wrappers::derot_verb);
        let step = |role| Step {
            text: text.to_owned(),
            dir: None,
            role,
            derot: derot.clone(),
            wiring: Wiring::default(),
        };
        let edit = (!writes.is_empty()).then_some(Role::Edit(writes));
        self.steps = edit.into_iter().chain([Role::Unknown]).map(step).collect();
        let last = vec![self.steps.len() - 1];
        self.last = Status { proves: last.clone(), blames: last };
        self.effects.script.reports.clear();
    }
}
