//! One simple command: it is run for its effects, and then recorded as steps.

use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::among;

use super::launch::SHELLS;
use super::stream::{Stream, from_start};
use super::words::{Arguments, variable};
use super::{Context, Walk};
use crate::shell::args::Call;
use crate::shell::effects::FOUND;
use crate::shell::syntax::{Command, Redirect, Word};
use crate::shell::wiring::{Fails, Filter, Prints, Report, Status, Stderr, View, Wiring};
use crate::shell::{How, MAX_STEPS, MAX_TEXT_BYTES, Role, Step, Write, roles, wrappers};

const MAX_TARGET_BYTES: usize = 1024;

impl Walk<'_> {
    pub(super) fn command(
        &mut self,
        command: &Command,
        input: &Stream,
        context: &Context,
    ) -> Stream {
        self.spend(1 + (command.words.len() + input.names.len() + input.content.len()) / 64);
        let before = self.last.clone();
        let assigned = if only_assigns(command) { command.words.len() } else { 0 };
        let (assignments, words) = command.words.split_at(assigned);
        assignments.iter().for_each(|word| self.assign(word, &before, context));
        let arguments = self.expand(words, context);
        if context.hidden || self.is_too_long {
            return self.run(command, &arguments, input, context, None).0;
        }

        let words = assignments.iter().map(|word| word.value.as_str());
        let words: Vec<&str> = words.chain(arguments.unlisted.iter().map(AsRef::as_ref)).collect();
        let inner = wrappers::unwrap(&words);
        let raw: Vec<_> = command.words.iter().map(|word| word.raw.as_str()).collect();
        let text = context.text.clone();
        let text = text.unwrap_or_else(|| text::head(&raw.join(" "), MAX_TEXT_BYTES).to_owned());
        let dir = self.moved(&self.shell.dir, &inner.dirs);
        let view = self.view(&context.view, &command.redirects);
        let named = [&words, &inner.words];
        let named =
            named.into_iter().find_map(|words| roles::named_check(words, self.named_checks));
        let child = named.is_none().then(|| {
            let is_wrapped = Call::new(&words).is_some_and(|call| !among(call.program, SHELLS));
            let text = is_wrapped.then(|| text.clone()).or(context.text.clone());
            Context { view: view.clone(), text, tested: false, ..context.clone() }
        });
        let (output, first) = self.run(command, &arguments, input, context, child);
        if self.steps.len() > first {
            // It started a shell, whose commands are the steps.
            self.add_writes_to(first);
            return output;
        }

        let role = named.map(Role::Check).or(self.role.take()).unwrap_or_else(|| roles::of(&inner));
        let dir = from_start(&dir);
        let roles = self.with_writes(role, dir, inner.remote || self.shell.remote);
        let (call, count) = (Call::new(&inner.words), roles.len());
        for (i, role) in roles.into_iter().enumerate() {
            let mut wiring = Wiring {
                after: context.after.clone(),
                optional: context.optional,
                filter: context.piped,
                fails: Fails::Seldom,
                ..Wiring::default()
            };
            if let Some(call) = call.filter(|_| i + 1 == count) {
                wiring.fails = roles::fails(&call, &role);
                wiring.prints = self.prints(&call, command, &role, &view, context, &before);
                wiring.view = view.clone();
            }
            let derot = call.as_ref().and_then(wrappers::derot_verb);
            let dir = (!dir.is_empty()).then(|| dir.to_owned());
            self.steps.push(Step { text: text.clone(), dir, role, derot, wiring });
        }
        self.is_too_long |= self.steps.len() > MAX_STEPS;
        let index = vec![self.steps.len() - 1];
        let own = Status { proves: index.clone(), blames: index };
        self.last = match call {
            // `out=$(pytest)` has the status of `pytest`.
            None if command.words.iter().any(|word| !word.substitutions.is_empty()) => {
                return output;
            }
            Some(Call { program: "exit", args, .. }) => {
                let status = self.status_in(args.first().unwrap_or(&"$?"), &before).map(|it| it.1);
                self.exits = Some(status.clone().unwrap_or_default());
                status.unwrap_or(own)
            }
            _ => own,
        };
        output
    }

    /// Returns the output, and how many steps there were when the program itself started.
    fn run(
        &mut self,
        command: &Command,
        arguments: &Arguments,
        input: &Stream,
        context: &Context,
        child: Option<Context>,
    ) -> (Stream, usize) {
        let mut first = 0;
        let output = self.redirected(&command.redirects, input, context, |walk, input| {
            (first, walk.role, walk.child_context) = (walk.steps.len(), None, child);
            let words: Vec<&str> = arguments.all.iter().map(AsRef::as_ref).collect();
            match (words.as_slice(), command.redirects.as_slice()) {
                // `$(< file)` is the file, and `> file` empties it.
                ([], [Redirect::Read(_)]) => input.clone(),
                ([], _) => Stream::exact(String::new()),
                _ => walk.launch(&words, &arguments.content, input),
            }
        });
        self.child_context = None;
        (output, first)
    }

    /// The roles of a command's steps: those that hold its writes, and then its own.
    fn with_writes(&mut self, role: Role, dir: &str, remote: bool) -> Vec<Role> {
        let has_written = self.writes.iter().any(|write| write.how != How::Capture);
        let (saved, written): (Vec<_>, Vec<_>) =
            self.take_writes().into_iter().partition(|write| write.how == How::Capture);
        let only_edits = matches!(role, Role::Edit(_)) || role == Role::Look && has_written;
        // In a container or below an unknown folder, paths do not mean what they seem to.
        let is_lost = remote || !dir.is_empty() && !is_plain_path(dir);
        let edit = if is_lost && written.is_empty() { Role::Unknown } else { Role::Edit(written) };
        let own = match role {
            Role::Check(_) | Role::Look | Role::Wait | Role::Setup => role,
            Role::Revert(_) if is_lost => Role::Unknown,
            _ if remote => Role::Unknown,
            role => role,
        };
        let saved = (!saved.is_empty()).then_some(Role::Edit(saved));
        let edit = (only_edits || has_written).then_some(edit);
        let mut roles: Vec<_> =
            [saved, edit, (!only_edits).then_some(own)].into_iter().flatten().collect();
        roles.dedup();
        roles
    }

    /// Adds the waiting writes to the steps from `first` on, which made them together: the turns
    /// of a loop, or a group whose output is redirected.
    pub(super) fn add_writes_to(&mut self, first: usize) {
        let Some(last) = self.steps[first..].last().cloned() else { return };
        let mut writes = self.take_writes();
        let steps = &mut self.steps[first..];
        let known: Vec<_> = steps.iter().flat_map(|step| step.role.writes()).collect();
        let is_log =
            |it: &Write| it.how == How::Capture && paths::nature(&it.path) == Nature::Scratch;
        writes.retain(|new| !is_log(new) && known.iter().all(|it| it.path != new.path));
        writes.dedup();
        // The last edit whose files could not be told is the likeliest to have made them.
        let edits = steps.iter_mut().filter_map(|step| match &mut step.role {
            Role::Edit(writes) => Some(writes),
            _ => None,
        });
        match edits.max_by_key(|writes| writes.is_empty()) {
            _ if writes.is_empty() => {}
            Some(own) => own.extend(writes),
            None => {
                let wiring =
                    Wiring { after: last.wiring.after, fails: Fails::Seldom, ..Wiring::default() };
                self.steps.push(Step { role: Role::Edit(writes), wiring, ..last });
                self.is_too_long |= self.steps.len() > MAX_STEPS;
            }
        }
    }

    /// The waiting writes whose files can be told, at least as a pattern.
    pub(super) fn take_writes(&mut self) -> Vec<Write> {
        let told = |write: Write| match write.how {
            _ if is_plain_path(&write.path) => Some(write),
            How::Substitute { .. } | How::Lines(_) | How::Modify => {
                Some(Write { path: as_pattern(&write.path)?, how: How::Modify })
            }
            _ => None,
        };
        self.writes.drain(..).filter_map(told).collect()
    }

    /// Finds `$?` or a copy of it in `text`, with its offset.
    pub(super) fn status_in(&self, text: &str, before: &Status) -> Option<(usize, Status)> {
        let at = text.find('$')?;
        let name = text[at + 1..].trim_start_matches('{');
        if name.starts_with('?') {
            return Some((at, before.clone()));
        } else if name.starts_with("PIPESTATUS[0]") || name.starts_with("pipestatus[1]") {
            let end = *before.blames.last()?;
            let first = self.steps.get(..=end)?.iter().rposition(|step| !step.wiring.filter)?;
            return Some((at, Status { proves: vec![first], blames: vec![first] }));
        }
        Some((at, self.shell.statuses.get(variable(&text[at + 1..])?.0)?.clone()))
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
            let mut views = self.steps.iter_mut().rev().map(|step| &mut step.wiring.view);
            let is_named = |to: &str| !to.is_empty() && call.args.contains(&to);
            if let Some(earlier) = views.find(|it| it.diverted.as_deref().is_some_and(is_named)) {
                let own = if is_echo { None } else { Filter::of(call) };
                earlier.diverted = None;
                earlier.filters.extend(own.into_iter().chain(view.filters.iter().cloned()));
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
            let report = Report { text: start.to_owned(), has_code: true, status };
            self.effects.script.reports.extend(usable.then_some(report));
            return Prints::Little;
        } else if !usable || line.is_empty() || line.contains('%') {
            return Prints::Little;
        }
        let report = |status| Report { text: line.to_owned(), has_code: false, status };
        self.effects.script.reports.extend(context.because.clone().map(report));
        Prints::Line(line.to_owned())
    }

    /// How much of a command's output reaches the log after these redirects.
    pub(super) fn view(&self, outer: &View, redirects: &[Redirect]) -> View {
        let mut view = outer.clone();
        for redirect in redirects {
            match redirect {
                Redirect::Write { target, .. }
                    if among(&target.value, "/dev/stdout /dev/stderr /dev/tty") => {}
                Redirect::Write { fd: 1, target, .. } => {
                    let to = self.fill_in(&target.value, &mut Stream::default());
                    view.diverted =
                        Some(text::head(&to, MAX_TARGET_BYTES).replace("/dev/null", ""));
                }
                Redirect::Write { fd: 2, .. } => view.stderr = Stderr::Lost,
                Redirect::Merge { fd: 2, onto: 1 } => view.stderr = Stderr::Merged,
                _ => {}
            }
        }
        view
    }
}

/// `A=1 B=2`, or `export A=1`.
fn only_assigns(command: &Command) -> bool {
    let assigns = |word: &Word| word.assignment().is_some();
    command.words.iter().all(assigns)
        || command.words.iter().any(assigns)
            && among(&command.words[0].value, "export local declare readonly typeset")
}

/// A path with no variable, glob or placeholder in it. Brackets pass: web routes are named with them.
pub(super) fn is_plain_path(path: &str) -> bool {
    !path.is_empty() && !path.contains(['$', '`', '*', '?', '{', '\n'])
}

/// `src/$folder/$name.py` as `src/**/*.py`. `None` if not even the first folder can be told.
fn as_pattern(path: &str) -> Option<String> {
    let is_told = !path.starts_with('$') || path.starts_with(FOUND);
    (is_told && path.contains(['$', '*']) && !path.contains(['`', '{', '\n', ' '])).then_some(())?;
    let mut parts: Vec<_> = path.split('/').map(str::to_owned).collect();
    let name = parts.pop()?;
    parts.iter_mut().filter(|part| part.contains('$')).for_each(|part| *part = "**".to_owned());
    parts.push(match name.rsplit_once('$') {
        Some((_, end)) => format!("*{}", end.rfind('.').map_or("", |dot| &end[dot..])),
        None => name,
    });
    Some(parts.join("/"))
}
