//! Control flow: how lists, pipes, branches and loops join the statuses and outputs of their parts.

use std::borrow::Cow;
use std::rc::Rc;

use super::stream::Stream;
use super::words::Arguments;
use super::{Context, Shell, Walk};
use crate::shell::Role;
use crate::shell::args::Call;
use crate::shell::syntax::{Join, Node};
use crate::shell::wiring::{Filter, Status, Stderr, View};

/// Past this length, wiring a pipe would take quadratic time.
const MAX_PIPE: usize = 32;

impl Walk<'_> {
    /// Walks a node, and returns its output.
    pub(super) fn node(&mut self, node: &Node, input: &Stream, context: &Context) -> Stream {
        let first = self.steps.len();
        match node {
            Node::Command(command) => self.command(command, input, context),
            Node::Sequence(nodes) => self.sequence(nodes, input, context),
            Node::Chain(first, rest) => self.chain(first, rest, input, context),
            Node::Pipe(nodes) => self.pipe(nodes, input, context),
            Node::Subshell(node) => self.subshell(|walk| walk.node(node, input, context)),
            Node::Not(node) => {
                let output = self.node(node, input, &Context { tested: true, ..context.clone() });
                self.last = Status::default();
                output
            }
            Node::Background(node) => {
                let output = self.subshell(|walk| walk.node(node, input, context));
                // It may not have finished, so whatever it printed proves nothing.
                let lost = View { stderr: Stderr::Lost, ..context.diverted(String::new()).view };
                self.steps[first..].iter_mut().for_each(|step| step.wiring.view = lost.clone());
                self.last = Status::default();
                output
            }
            Node::Redirected(node, redirects) => {
                let inside =
                    Context { view: self.view(&context.view, redirects), ..context.clone() };
                let run = |walk: &mut Self, input: &Stream| walk.node(node, input, &inside);
                let output = self.redirected(redirects, input, context, run);
                self.add_writes_to(first);
                output
            }
            Node::If(arms, otherwise) => self.branches(arms, otherwise.as_deref(), input, context),
            Node::For(name, values, body) => {
                let Arguments { all, content, .. } = self.expand(values, context);
                let names = all.into_iter().map(Cow::into_owned).collect();
                let values = Stream { names, ..Stream::of(content) };
                self.turns(std::slice::from_ref(body), Some(name), &values, input, context)
            }
            Node::Function(name, body) => {
                self.functions.insert(name.clone(), Rc::new((**body).clone()));
                self.sequence(&[], input, context)
            }
            Node::Repeat(nodes) if reads_lines(nodes) => {
                self.turns(nodes, None, input, input, context)
            }
            Node::Repeat(nodes) => self.repeat(nodes, input, context),
        }
    }

    fn sequence(&mut self, nodes: &[Node], input: &Stream, context: &Context) -> Stream {
        let mut context = context.clone();
        // Steps whose failure would have ended the script early.
        let mut fatal = Status::default();
        let mut last = Status::default();
        let mut exits = self.exits.take();
        let mut may_have_left = false;
        let mut outputs = Vec::new();
        for node in nodes {
            outputs.push(self.node(node, input, &context));
            last = self.last.clone();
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
        (self.exits, self.last) = (exits, both(&fatal, &last));
        Stream::joined(outputs)
    }

    fn chain(
        &mut self,
        first: &Node,
        rest: &[(Join, Node)],
        input: &Stream,
        context: &Context,
    ) -> Stream {
        let context = &Context { tested: true, ..context.clone() };
        let mut outputs = vec![self.node(first, input, context)];
        for (join, node) in rest {
            let status = self.last.clone();
            if *join == Join::And {
                let context = Context { because: None, ..context.behind(&status) };
                outputs.push(self.node(node, input, &context));
                self.last = both(&status, &self.last);
                continue;
            }
            outputs.push(self.node(node, input, &context.instead_of(&status)));
            let gives_up = self.steps.last().is_some_and(|step| {
                step.text.split(' ').next() == Some("exit") && step.text != "exit 0"
            });
            if gives_up {
                (self.exits, self.last) = (Some(status.clone()), status);
            } else {
                self.last.proves.clear();
            }
        }
        Stream::joined(outputs)
    }

    fn pipe(&mut self, nodes: &[Node], input: &Stream, context: &Context) -> Stream {
        self.is_too_long |= nodes.len() > MAX_PIPE && !context.hidden;
        let mut views = vec![context.view.clone(); nodes.len()];
        for (i, node) in nodes.iter().enumerate().take(MAX_PIPE).skip(1).rev() {
            let mut view = views[i].clone();
            let filter = match node {
                Node::Command(command) => {
                    view = self.view(&view, &command.redirects);
                    let words: Vec<_> = command.words.iter().map(|w| w.value.as_str()).collect();
                    Call::new(&words).and_then(|call| Filter::of(&call))
                }
                _ => Some(Filter::Other),
            };
            view.filters.splice(..0, filter);
            views[i - 1] = View { stderr: context.view.stderr, ..view };
        }
        let (mut stream, mut status) = (input.clone(), Status::default());
        for (i, (node, view)) in nodes.iter().zip(views).enumerate() {
            stream.is_given |= i > 0;
            let context = Context { view, piped: i > 0 || context.piped, ..context.clone() };
            stream = self.subshell(|walk| walk.node(node, &stream, &context));
            status =
                if self.shell.pipefail { both(&status, &self.last) } else { self.last.clone() };
        }
        self.last = status;
        stream
    }

    fn branches(
        &mut self,
        arms: &[(Node, Node)],
        otherwise: Option<&Node>,
        input: &Stream,
        context: &Context,
    ) -> Stream {
        let (mut context, mut outputs, mut blames) = (context.clone(), Vec::new(), Vec::new());
        for (test, body) in arms {
            outputs.push(self.node(test, input, &Context { tested: true, ..context.clone() }));
            let inside = Context { optional: true, because: None, ..context.behind(&self.last) };
            context = context.instead_of(&self.last);
            outputs.push(self.node(body, input, &inside));
            blames.extend(&self.last.blames);
        }
        if let Some(body) = otherwise {
            outputs.push(self.node(body, input, &context));
            blames.extend(&self.last.blames);
        }
        self.prove_nothing(blames);
        Stream::joined(outputs)
    }

    fn repeat(&mut self, nodes: &[Node], input: &Stream, context: &Context) -> Stream {
        let context = Context { optional: true, repeats: true, ..context.clone() };
        let (mut outputs, mut blames) = (Vec::new(), Vec::new());
        for node in nodes {
            outputs.push(self.node(node, input, &context));
            blames.extend(&self.last.blames);
        }
        self.prove_nothing(blames);
        Stream::joined(outputs)
    }

    /// After a branch or a loop, success does not show which of its steps ran.
    fn prove_nothing(&mut self, blames: Vec<usize>) {
        self.exits = self.exits.take().map(|_| Status::default());
        self.last = Status { proves: Vec::new(), blames };
    }

    /// Each value gets a turn, for its files. The steps come from one more turn with no value, so
    /// that a check in the body is known as typed and not by one of the values. A value goes to the
    /// variable `name`, or else to the body's input.
    fn turns(
        &mut self,
        body: &[Node],
        name: Option<&str>,
        values: &Stream,
        input: &Stream,
        context: &Context,
    ) -> Stream {
        name.inspect(|name| self.set(name, Stream::default()));
        let names = values.listed();
        if names.is_empty() {
            return self.repeat(body, input, context);
        }
        let (before, mut outputs) = (self.shell.clone(), Vec::new());
        for (turn, text) in names.into_iter().enumerate() {
            if turn == 0 || self.spend(1) {
                let value = Stream { content: values.content.clone(), ..Stream::exact(text) };
                name.inspect(|name| self.set(name, value.clone()));
                let input =
                    if name.is_some() { input } else { &Stream { is_given: true, ..value } };
                outputs.push(self.hidden(|walk| walk.repeat(body, input, &Context::hidden())));
            }
        }
        if !context.hidden {
            let (first, accesses) = (self.steps.len(), self.effects.accesses.len());
            let (writes, copies) = (std::mem::take(&mut self.writes), self.copies.clone());
            let after = std::mem::replace(&mut self.shell, before);
            self.repeat(body, &Stream::default(), context);
            // That turn is not one that the shell makes, so only its steps are kept.
            self.effects.accesses.truncate(accesses);
            self.shell = Shell { statuses: std::mem::take(&mut self.shell.statuses), ..after };
            for step in &mut self.steps[first..] {
                if let Role::Edit(writes) = &mut step.role {
                    writes.retain(|write| !write.path.contains('*'));
                }
            }
            (self.writes, self.copies) = (writes, copies);
            self.add_writes_to(first);
        }
        Stream::joined(outputs)
    }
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
}

/// Whether a loop is `while read …`.
fn reads_lines(nodes: &[Node]) -> bool {
    matches!(nodes, [Node::Command(test), _] if test.words.iter().any(|word| word.value == "read"))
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
