//! Follows a syntax tree as the shell would, turning commands into wired steps.

mod command;

use super::args::Call;
use super::syntax::{Join, Node};
use super::wiring::{Filter, Report, Status, Stderr, View};
use super::{Script, Step};

pub(super) fn script(node: &Node, named_checks: &[String]) -> Option<Script> {
    let mut walk = Walk { named_checks, ..Walk::default() };
    let exit = walk.node(node, &Context::default())?;
    Some(Script { steps: walk.steps, exit, reports: walk.reports })
}

#[derive(Default)]
struct Walk<'a> {
    named_checks: &'a [String],
    steps: Vec<Step>,
    reports: Vec<Report>,
    shell: Shell,
    /// What `$?` holds.
    last: Status,
    /// The status that an `exit` in the command just walked hands on.
    exits: Option<Status>,
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone, Default)]
struct Shell {
    dir: Option<String>,
    earlier_dirs: Vec<Option<String>>,
    errexit: bool,
    pipefail: bool,
    variables: Vec<(String, String)>,
    /// Variables that hold a copy of `$?`.
    statuses: Vec<(String, Status)>,
}

#[derive(Clone, Default)]
struct Context {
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
    /// On another machine or in a container.
    remote: bool,
    /// The wrapper to show in place of the commands of its `sh -c`.
    text: Option<String>,
    shells: usize,
}

impl Context {
    fn behind(&self, status: &Status) -> Self {
        let mut next = self.clone();
        if !self.repeats {
            next.after = union(&self.after, &status.proves);
        }
        next
    }

    fn instead_of(&self, status: &Status) -> Self {
        Self { optional: true, because: Some(status.clone()), ..self.clone() }
    }

    fn diverted(&self, to: String) -> Self {
        let view = View { diverted: Some(to), ..View::default() };
        Self { view, piped: false, because: None, ..self.clone() }
    }
}

impl Walk<'_> {
    fn node(&mut self, node: &Node, context: &Context) -> Option<Status> {
        let status = match node {
            Node::Command(command) => self.command(command, context)?,
            Node::Sequence(nodes) => self.sequence(nodes, context)?,
            Node::Chain(first, rest) => self.chain(first, rest, context)?,
            Node::Pipe(nodes) => self.pipe(nodes, context)?,
            Node::Subshell(node) => self.subshell(node, context)?,
            Node::Not(node) => {
                self.node(node, &Context { tested: true, ..context.clone() })?;
                Status::default()
            }
            Node::Background(node) => {
                let first = self.steps.len();
                self.subshell(node, context)?;
                // It may not have finished, so whatever it printed proves nothing.
                self.steps[first..].iter_mut().for_each(|step| step.wiring.view = hidden());
                Status::default()
            }
            Node::Redirected(node, redirects) => {
                let view = self.redirected(&context.view, redirects);
                self.node(node, &Context { view, ..context.clone() })?
            }
            Node::If(arms, otherwise) => {
                let mut context = context.clone();
                let mut blames = Vec::new();
                for (test, body) in arms {
                    let test = self.node(test, &Context { tested: true, ..context.clone() })?;
                    let inside = Context { optional: true, because: None, ..context.behind(&test) };
                    blames.extend(self.node(body, &inside)?.blames);
                    context = context.instead_of(&test);
                }
                if let Some(body) = otherwise {
                    blames.extend(self.node(body, &context)?.blames);
                }
                self.exits = self.exits.take().map(|_| Status::default());
                Status { proves: Vec::new(), blames }
            }
            Node::For(_, values, body) => {
                let before = values.iter().flat_map(|word| &word.substitutions);
                let before = before.map(|node| Node::Subshell(Box::new(node.clone())));
                let nodes: Vec<_> = before.chain([Node::Repeat(vec![(**body).clone()])]).collect();
                self.sequence(&nodes, context)?
            }
            Node::Function(..) => self.sequence(&[], context)?,
            Node::Repeat(nodes) => {
                let context = Context { optional: true, repeats: true, ..context.clone() };
                let mut blames = Vec::new();
                for node in nodes {
                    blames.extend(self.node(node, &context)?.blames);
                }
                self.exits = self.exits.take().map(|_| Status::default());
                Status { proves: Vec::new(), blames }
            }
        };
        self.last = status.clone();
        Some(status)
    }

    fn sequence(&mut self, nodes: &[Node], context: &Context) -> Option<Status> {
        let mut context = context.clone();
        // Steps whose failure would have ended the script early.
        let mut fatal = Status::default();
        let mut last = Status::default();
        let mut exits = self.exits.take();
        let mut may_have_left = false;
        for node in nodes {
            last = self.node(node, &context)?;
            let ends = match self.exits.take() {
                Some(status) => {
                    exits = Some(Status::default());
                    let early = std::mem::replace(&mut may_have_left, status.proves.is_empty());
                    may_have_left |= early;
                    if early { Status { proves: Vec::new(), ..status } } else { status }
                }
                None if may_have_left || !self.shell.errexit || context.tested => {
                    last.proves.retain(|_| !may_have_left);
                    continue;
                }
                // `set -e` lets `a && b` fail at `a`.
                None if matches!(node, Node::Chain(..)) => {
                    Status { proves: Vec::new(), ..last.clone() }
                }
                None => last.clone(),
            };
            context = context.behind(&ends);
            fatal = both(&fatal, &ends);
        }
        self.exits = exits;
        Some(both(&fatal, &last))
    }

    fn chain(&mut self, first: &Node, rest: &[(Join, Node)], context: &Context) -> Option<Status> {
        let context = &Context { tested: true, ..context.clone() };
        let mut status = self.node(first, context)?;
        for (join, node) in rest {
            self.last = status.clone();
            if *join == Join::And {
                let next =
                    self.node(node, &Context { because: None, ..context.behind(&status) })?;
                status = both(&status, &next);
                continue;
            }
            let next = self.node(node, &context.instead_of(&status))?;
            let gives_up = self.steps.last().is_some_and(|step| {
                step.text.split(' ').next() == Some("exit") && step.text != "exit 0"
            });
            if gives_up {
                self.exits = Some(status.clone());
            } else {
                status = Status { proves: Vec::new(), ..next };
            }
        }
        Some(status)
    }

    fn pipe(&mut self, nodes: &[Node], context: &Context) -> Option<Status> {
        let mut views = vec![context.view.clone(); nodes.len()];
        // Past this length, a pipe's cost would be quadratic and its output unreadable anyway.
        (nodes.len() <= 32).then_some(())?;
        for (i, node) in nodes.iter().enumerate().skip(1).rev() {
            let mut view = views[i].clone();
            let filter = match node {
                Node::Command(command) => {
                    view = self.redirected(&view, &command.redirects);
                    let words: Vec<_> = command.words.iter().map(|w| w.value.as_str()).collect();
                    Call::new(&words).and_then(|call| Filter::of(&call))
                }
                _ => Some(Filter::Other),
            };
            view.filters.splice(..0, filter);
            views[i - 1] = View { stderr: context.view.stderr, ..view };
        }
        let mut status = Status::default();
        for (i, (node, view)) in nodes.iter().zip(views).enumerate() {
            let piped = i > 0 || context.piped;
            let next = self.subshell(node, &Context { view, piped, ..context.clone() })?;
            status = if self.shell.pipefail { both(&status, &next) } else { next };
        }
        Some(status)
    }

    fn subshell(&mut self, node: &Node, context: &Context) -> Option<Status> {
        let outer = (self.shell.clone(), self.exits.take());
        let status = self.node(node, context);
        (self.shell, self.exits) = outer;
        status
    }
}

fn hidden() -> View {
    View { diverted: Some(String::new()), stderr: Stderr::Lost, filters: Vec::new() }
}

fn both(a: &Status, b: &Status) -> Status {
    Status { proves: union(&a.proves, &b.proves), blames: union(&a.blames, &b.blames) }
}

fn union(a: &[usize], b: &[usize]) -> Vec<usize> {
    let mut all = [a, b].concat();
    all.sort_unstable();
    all.dedup();
    all
}
