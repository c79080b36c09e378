//! One simple command: its steps, what it prints, and what it changes in the shell.

use std::borrow::Cow;

use derot_text::text;
use derot_text::words::among;

use super::{Context, Shell, Walk};
use crate::shell::args::{Call, join};
use crate::shell::syntax::{self, Command, Redirect, Word};
use crate::shell::wiring::{Fails, Filter, Prints, Report, Status, Stderr, View, Wiring};
use crate::shell::{MAX_STEPS, MAX_TEXT_BYTES, Role, Step, edits, roles, wrappers};

/// `sh -c` inside `sh -c`.
const MAX_SHELLS: usize = 3;
/// Keeps `a=$a$a` from growing without end.
const MAX_VALUE_BYTES: usize = 1024;

impl Walk<'_> {
    pub(super) fn command(&mut self, command: &Command, context: &Context) -> Option<Status> {
        let before = self.last.clone();
        let substituted = self.substitutions(command, context)?;
        let values: Vec<_> = command.words.iter().map(|word| self.expand(word)).collect();
        let words: Vec<&str> = values.iter().map(AsRef::as_ref).collect();
        let inner = wrappers::unwrap(&words);
        let raw: Vec<_> = command.words.iter().map(|word| word.raw.as_str()).collect();
        let text = context
            .text
            .clone()
            .unwrap_or_else(|| text::head(&raw.join(" "), MAX_TEXT_BYTES).to_owned());
        let dir =
            inner.dirs.iter().fold(self.shell.dir.clone(), |dir, to| join(dir.as_deref(), to));
        let view = self.redirected(&context.view, &command.redirects);
        let remote = context.remote || inner.remote;
        let call = Call::new(&inner.words);

        let source = call.and_then(|call| wrappers::shell_source(&call, command));
        if let Some((call, source)) = call.zip(source).filter(|_| context.shells < MAX_SHELLS)
            && !roles::is_named(&words, self.named_checks)
            && let Some(node) = syntax::parse(source)
        {
            let text = (inner.words.len() < words.len()).then_some(text).or(context.text.clone());
            let shells = context.shells + 1;
            let context = Context { view, remote, text, shells, tested: false, ..context.clone() };
            let (errexit, pipefail) = (call.has_letter('e'), call.has("pipefail"));
            let child = Shell { dir, errexit, pipefail, ..Shell::default() };
            let outer = std::mem::replace(&mut self.shell, child);
            let status = self.subshell(&node, &context);
            self.shell = outer;
            return status;
        }

        let mut wiring = Wiring {
            after: context.after.clone(),
            optional: context.optional,
            filter: context.piped,
            fails: Fails::Seldom,
            ..Wiring::default()
        };
        let from_program = context.piped
            && self.steps.last().is_some_and(|step| {
                !step.text.starts_with("echo")
                    && !step.text.starts_with("printf")
                    && step.text != "cat"
            });
        let targets: Vec<_> = command
            .redirects
            .iter()
            .filter_map(|redirect| match redirect {
                Redirect::Write { fd, target, append } => Some((*fd, self.expand(target), *append)),
                _ => None,
            })
            .collect();
        let mut found = roles::of(&inner, &words, command, from_program, self.named_checks);
        let redirected = edits::redirected(call, command, &targets, from_program);
        match redirected {
            Some(edit) if found == [Role::Look] && edits::is_authored(&edit) => found = vec![edit],
            Some(edit) => found.insert(0, edit),
            None => {}
        }
        let last = found.len().saturating_sub(1);
        for (i, role) in found.into_iter().enumerate() {
            let role = edits::placed(role, dir.as_deref(), remote);
            if let Some(call) = call.filter(|_| i == last) {
                wiring.fails = roles::fails(&call, &role);
                wiring.prints = self.prints(&call, command, &role, &view, context, &before);
                wiring.view = view.clone();
            }
            self.steps.push(Step {
                text: text.clone(),
                dir: dir.clone(),
                role,
                derot: call.as_ref().and_then(wrappers::derot_verb),
                wiring: wiring.clone(),
            });
        }
        let index = self.steps.len().checked_sub(1).filter(|index| *index < MAX_STEPS)?;
        let own = Status { proves: vec![index], blames: vec![index] };
        Some(self.builtin(call, command, before, substituted).unwrap_or(own))
    }

    /// Walks them, and returns the status of the last.
    fn substitutions(&mut self, command: &Command, context: &Context) -> Option<Option<Status>> {
        let redirected = command.redirects.iter().filter_map(|redirect| match redirect {
            Redirect::Write { target: word, .. }
            | Redirect::Read(word)
            | Redirect::Document(word) => Some(word),
            Redirect::Merge { .. } => None,
        });
        let mut status = None;
        for word in command.words.iter().chain(redirected) {
            for node in &word.substitutions {
                let to = word.assignment().map_or(String::new(), |(name, _)| format!("${name}"));
                status = Some(self.subshell(node, &context.diverted(to))?);
            }
        }
        Some(status)
    }

    /// Applies what changes the shell itself. Returns a status that the command passes on.
    fn builtin(
        &mut self,
        call: Option<Call>,
        command: &Command,
        before: Status,
        substituted: Option<Status>,
    ) -> Option<Status> {
        let Some(call) = call else {
            self.assign(command, &before);
            return substituted;
        };
        match call.program {
            "export" | "local" | "declare" | "readonly" => self.assign(command, &before),
            "cd" | "pushd" | "popd" => {
                let shell = &mut self.shell;
                let to = match call.operands("").first().copied().unwrap_or("~") {
                    to if to == "-" || call.program == "popd" => shell.earlier_dirs.pop().flatten(),
                    // The project's root is where lines nearly always start.
                    to if to.contains("--show-toplevel") => {
                        to.split_once(")/").and_then(|(_, rest)| join(None, rest))
                    }
                    to => join(shell.dir.as_deref(), to),
                };
                let from = std::mem::replace(&mut shell.dir, to);
                if call.program != "popd" {
                    shell.earlier_dirs.push(from);
                }
            }
            "set" => {
                for (i, flag) in
                    call.args.iter().enumerate().filter(|(_, a)| a.starts_with(['-', '+']))
                {
                    let (on, option) = (flag.starts_with('-'), call.args.get(i + 1).copied());
                    if flag.contains('e') || option == Some("errexit") {
                        self.shell.errexit = on;
                    }
                    if option == Some("pipefail") {
                        self.shell.pipefail = on;
                    }
                }
            }
            "exit" => {
                let status =
                    self.status_in(call.args.first().unwrap_or(&"$?"), &before).map(|(_, s)| s);
                self.exits = Some(status.clone().unwrap_or_default());
                return status;
            }
            _ => {}
        }
        None
    }

    fn assign(&mut self, command: &Command, before: &Status) {
        for word in &command.words {
            let Some((name, value)) = word.assignment() else { continue };
            let expanded = self.expand(word);
            let known = match expanded.split_once('=') {
                _ if value.starts_with("$(mktemp") => Some(format!("/tmp/{name}")),
                Some((_, value)) if !value.contains(['$', '`', ' ']) => Some(value.to_owned()),
                _ => None,
            };
            let status = self.status_in(value, before);
            let shell = &mut self.shell;
            shell.variables.retain(|(other, _)| other != name);
            shell.statuses.retain(|(other, _)| other != name);
            if shell.variables.len() + shell.statuses.len() < 64 {
                let known = known.filter(|value| value.len() <= MAX_VALUE_BYTES);
                shell.variables.extend(known.map(|value| (name.to_owned(), value)));
                shell.statuses.extend(status.map(|(_, status)| (name.to_owned(), status)));
            }
        }
    }

    /// Finds `$?` or a copy of it in `text`, with its offset.
    fn status_in(&self, text: &str, before: &Status) -> Option<(usize, Status)> {
        let at = text.find('$')?;
        let name = text[at + 1..].trim_start_matches('{');
        if name.starts_with('?') {
            return Some((at, before.clone()));
        } else if name.starts_with("PIPESTATUS[0]") || name.starts_with("pipestatus[1]") {
            let end = *before.blames.last()?;
            let first = self.steps.get(..=end)?.iter().rposition(|step| !step.wiring.filter)?;
            return Some((at, Status { proves: vec![first], blames: vec![first] }));
        }
        let (_, status) = self.shell.statuses.iter().find(|(known, _)| known == variable(name))?;
        Some((at, status.clone()))
    }

    fn prints(
        &mut self,
        call: &Call,
        command: &Command,
        role: &Role,
        view: &View,
        context: &Context,
        before: &Status,
    ) -> Prints {
        if view.diverted.is_some() || context.piped && call.program != "xargs" && !call.has("{} $@")
        {
            return Prints::Little;
        }
        let is_echo = among(call.program, "echo printf");
        if *role == Role::Look {
            // Output that an earlier step put aside is that step's own.
            let shown = |step: &&mut Step| {
                step.wiring
                    .view
                    .diverted
                    .as_ref()
                    .is_some_and(|to| !to.is_empty() && call.args.contains(&to.as_str()))
            };
            if let Some(step) = self.steps.iter_mut().rev().find(shown) {
                let own = if is_echo { None } else { Filter::of(call) };
                step.wiring.view.diverted = None;
                step.wiring
                    .view
                    .filters
                    .extend(own.into_iter().chain(view.filters.iter().cloned()));
                return Prints::Little;
            }
        }
        if !is_echo {
            return if roles::prints_text(call, role) { Prints::Text } else { Prints::Little };
        }
        let words = call.args.iter().skip_while(|arg| among(arg, "-n -e -ne -en --"));
        let text = words.copied().collect::<Vec<_>>().join(" ").replace("\\n", "\n");
        let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let usable = !context.repeats && view.filters.is_empty() && line.len() <= 200;
        if command.words.iter().any(|word| word.dynamic) {
            let Some((at, status)) = self.status_in(&text, before) else { return Prints::Text };
            let start = text[..at].split('%').next().unwrap_or_default().trim_start();
            if usable {
                self.reports.push(Report { text: start.to_owned(), has_code: true, status });
            }
            return Prints::Little;
        } else if !usable || line.is_empty() || line.contains('%') {
            return Prints::Little;
        }
        if let Some(status) = context.because.clone() {
            self.reports.push(Report { text: line.to_owned(), has_code: false, status });
        }
        Prints::Line(line.to_owned())
    }

    pub(super) fn redirected(&self, outer: &View, redirects: &[Redirect]) -> View {
        let mut view = outer.clone();
        for redirect in redirects {
            match redirect {
                Redirect::Write { target, .. }
                    if among(&target.value, "/dev/stdout /dev/stderr /dev/tty") => {}
                Redirect::Write { fd: 1, target, .. } => {
                    view.diverted = Some(
                        text::head(&self.expand(target), MAX_VALUE_BYTES).replace("/dev/null", ""),
                    );
                }
                Redirect::Write { fd: 2, .. } => view.stderr = Stderr::Lost,
                Redirect::Merge { fd: 2, onto: 1 } => view.stderr = Stderr::Merged,
                _ => {}
            }
        }
        view
    }

    /// Fills in the variables that this line has set.
    fn expand<'w>(&self, word: &'w Word) -> Cow<'w, str> {
        if !word.dynamic || word.value.len() > MAX_VALUE_BYTES {
            return Cow::Borrowed(&word.value);
        }
        let mut pieces = word.value.split('$');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let braced = piece.strip_prefix('{');
            let name = variable(braced.unwrap_or(piece));
            let rest = braced
                .map_or(Some(&piece[name.len()..]), |text| text[name.len()..].strip_prefix('}'));
            let set = self.shell.variables.iter().find(|(known, _)| known == name);
            let value = set.map(|(_, value)| value.as_str()).or(match name {
                "HOME" => Some("~"),
                "TMPDIR" => Some("/tmp"),
                "PWD" => Some("."),
                _ => None,
            });
            match value.zip(rest).filter(|_| out.len() <= MAX_VALUE_BYTES) {
                Some((value, rest)) => out.extend([value, rest]),
                None => out.extend(["$", piece]),
            }
        }
        Cow::Owned(out)
    }
}

/// The name that `text` starts with.
fn variable(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}
