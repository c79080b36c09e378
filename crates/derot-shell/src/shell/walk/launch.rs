//! Starts a program. Those that run other commands or change the shell are followed here:
//! wrappers, shells, `xargs`, `cd`.

use derot_text::paths;
use derot_text::words::among;

use super::stream::{Content, Stream};
use super::words::sounds_secret;
use super::{Context, Walk};
use crate::shell::args::{Call, skip_flags};
use crate::shell::effects::{FOUND, Invocation, Operation};
use crate::shell::syntax::{Unread, assignment};
use crate::shell::{Role, TEMPORARY, wrappers};

pub(super) const SHELLS: &str = "sh bash zsh dash ksh";
const MAX_INVOCATIONS: usize = 32_768;

impl Walk<'_> {
    /// `content` is what the words hold of files, as in `echo $(cat file)`.
    pub(super) fn launch(&mut self, words: &[&str], content: &Content, input: &Stream) -> Stream {
        let inner = wrappers::unwrap_to_xargs(words);
        if inner.starts.len() >= wrappers::MAX_WRAPPERS {
            self.leave_unread(Unread::TooDeep);
        }
        let run = |walk: &mut Self| {
            for start in &inner.starts {
                walk.invoked(&words[*start..], &words[..*start]);
            }
            let call = Call::new(&inner.words);
            call.map(|call| walk.program(call, content, input)).unwrap_or_default()
        };
        if inner.dirs.is_empty() && !inner.remote {
            return run(self);
        }
        self.subshell(|walk| {
            walk.shell.dir = walk.moved(&walk.shell.dir, &inner.dirs);
            walk.shell.remote |= inner.remote;
            run(walk)
        })
    }

    /// The folder after each of these moves in turn.
    pub(super) fn moved(&self, dir: &str, moves: &[&str]) -> String {
        moves.iter().fold(dir.to_owned(), |dir, to| self.workspace.locate(&dir, to))
    }

    /// Runs a command once for each name, or with them all where it has no `placeholder`.
    pub(super) fn for_each(&mut self, words: &[&str], placeholder: &str, given: &Stream) -> Stream {
        let mut names = given.listed();
        self.limit(&mut names);
        names.extend(names.is_empty().then(|| format!("./{FOUND}/*")));
        // The command reads the files that it is given, and not the pipe.
        self.child_context.iter_mut().for_each(|context| context.piped = false);
        let mut run = |words: Vec<String>| {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let launch = |walk: &mut Self| walk.launch(&words, &given.content, &Stream::default());
            self.nested(1 + words.len() / 8, |walk| walk.subshell(launch))
        };
        if placeholder.is_empty() || !words.iter().any(|word| word.contains(placeholder)) {
            return run(words.iter().map(|word| (*word).to_owned()).chain(names).collect());
        }
        let filled =
            |name: &String| words.iter().map(|w| w.replacen(placeholder, name, 8)).collect();
        Stream::joined(names.iter().map(|name| run(filled(name))))
    }

    /// Runs code that is not cut into steps, such as that of `eval`.
    pub(super) fn hidden_script(&mut self, source: &str, input: &Stream) -> Stream {
        let run = |walk: &mut Self| walk.script(source, input, &Context::hidden());
        let output = self.nested(1 + (source.len() >> 8), |walk| walk.hidden(run));
        self.role = Some(Role::Unknown);
        output
    }

    /// `before` has the settings and wrappers that lead up to `words`.
    fn invoked(&mut self, words: &[&str], before: &[&str]) {
        if self.effects.invocations.len() >= MAX_INVOCATIONS {
            self.leave_unread(Unread::TooLarge);
        } else if self.for_guards {
            let settings = before.iter().filter(|word| assignment(word).is_some());
            self.effects.invocations.push(Invocation {
                words: words.iter().map(|word| (*word).to_owned()).collect(),
                settings: settings.map(|word| (*word).to_owned()).collect(),
                dir: self.locate("."),
                step: self.steps.len(),
            });
        }
    }

    /// Notes that a file is run as a program, by an interpreter.
    fn invoked_script(&mut self, words: &[&str]) {
        let Some((script, args)) = words.split_first() else { return };
        let path = if script.contains('/') { (*script).to_owned() } else { format!("./{script}") };
        self.invoked(&[&[path.as_str()], args].concat(), &[]);
    }

    fn program(&mut self, call: Call, content: &Content, input: &Stream) -> Stream {
        if let Some(body) = self.functions.get(call.path).cloned() {
            self.set_arguments(call.args);
            let run = |walk: &mut Self| walk.node(&body, input, &Context::hidden());
            let output = self.nested(8, |walk| walk.hidden(run));
            self.role = Some(Role::Unknown);
            return output;
        }
        let is_own = call.path.contains('/') && !paths::is_absolute(call.path);
        match call.program {
            "python" | "pypy" | "py" | "node" | "bun" | "deno" | "tsx" | "ts-node" | "ruby"
            | "perl" | "php" => {
                let known = self.known_program(&call, content, input);
                return known.unwrap_or_else(|| self.interpreter(&call, input));
            }
            // A project's `./cat` is not the system's.
            _ if is_own && !call.path.contains("bin/") => {}
            "cd" | "pushd" | "popd" => self.change_dir(&call),
            "pwd" => return Stream::exact(self.shell.dir.clone()),
            "mktemp" => return Stream::exact(format!("{TEMPORARY}{}", self.steps.len())),
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish" | "pwsh" | "powershell" => {
                return self.subshell(|walk| walk.shell_program(&call, input));
            }
            "eval" => {
                self.shell.sourced.extend(content);
                let source = call.args.join(" ");
                // What a substitution gives is not known, and it has run already.
                if !source.starts_with("$(") {
                    return self.hidden_script(&source, input);
                }
            }
            "source" | "." => {
                self.invoked_script(call.args);
                let read = self.read(call.args.first().copied());
                self.shell.sourced.extend(read.content.iter().chain(content));
            }
            "export" if !call.operands("").is_empty() => self.shell.sourced.extend(content),
            "env" | "printenv" | "export" | "set" if matches!(call.args, [] | ["-p"]) => {
                return Stream::of(self.shell.sourced.clone());
            }
            "printenv" if call.args.iter().any(|name| sounds_secret(name)) => {
                return Stream::of(self.shell.sourced.clone());
            }
            "set" => self.set_options(call.args),
            "read" => {
                // With several variables, as in `IFS== read name value`, the last gets the rest.
                let mut names = call.operands("-d -p -n -t -u");
                let last = names.pop().unwrap_or("REPLY");
                let line = input.text.as_deref().filter(|_| names.is_empty());
                let text = line.and_then(|text| text.lines().next()).map(str::to_owned);
                names.into_iter().for_each(|name| self.set(name, Stream::default()));
                self.set(last, Stream { text, ..Stream::of(input.content.clone()) });
            }
            "busybox" | "watch" => {
                let words = skip_flags(call.args, "-n --interval");
                let output = self.nested(1, |walk| walk.launch(words, content, input));
                self.role.take_if(|_| call.program == "watch");
                return output;
            }
            "xargs" => {
                let words = skip_flags(call.args, wrappers::XARGS_FLAGS);
                let flags = Call { args: &call.args[..call.args.len() - words.len()], ..call };
                let attached = flags.args.iter().find_map(|flag| flag.strip_prefix("-I"));
                let usual = if flags.has("-i --replace") { "{}" } else { "" };
                return match words {
                    [] => input.clone(),
                    _ => {
                        self.for_each(words, flags.value("-I").or(attached).unwrap_or(usual), input)
                    }
                };
            }
            _ => return self.known_program(&call, content, input).unwrap_or_default(),
        }
        Stream::default()
    }

    fn shell_program(&mut self, call: &Call, input: &Stream) -> Stream {
        let is_flag = |arg: &&&str| arg.starts_with(['-', '+']) || among(arg, "pipefail errexit");
        let (flags, operands) = call.args.split_at(call.args.iter().take_while(is_flag).count());
        let flags = Call { args: flags, ..*call };
        let (source, input) = match operands {
            [source, rest @ ..] if flags.has_letter('c') || flags.has("-Command") => {
                self.set_arguments(rest.get(1..).unwrap_or_default());
                let name = rest.first().map(|name| Stream::exact((*name).to_owned()));
                self.set("0", name.unwrap_or_default());
                (Some(*source), input)
            }
            _ if flags.has("-n") => (None, input),
            [_, ..] if !flags.has("-s") => {
                self.invoked_script(operands);
                (None, input)
            }
            _ => {
                let reads = input.content.iter().map(|at| &self.effects.accesses[*at]);
                let scripts = reads.filter(|read| read.operation == Operation::Read).take(8);
                let scripts: Vec<_> = scripts.map(|read| read.path.clone()).collect();
                scripts.iter().for_each(|script| self.invoked_script(&[script]));
                (input.text.as_deref(), &Stream::default())
            }
        };
        let Some(source) = source else { return Stream::default() };
        // Where `xargs` starts the shell many times, only the first gives steps.
        let Some(context) = self.child_context.take().filter(|_| among(call.program, SHELLS))
        else {
            return self.hidden_script(source, input);
        };
        (self.shell.errexit, self.shell.pipefail) = (flags.has_letter('e'), flags.has("pipefail"));
        self.shell.statuses.clear();
        let output =
            self.nested(1 + (source.len() >> 8), |walk| walk.script(source, input, &context));
        self.role = Some(Role::Unknown);
        output
    }

    fn interpreter(&mut self, call: &Call, input: &Stream) -> Stream {
        let (script, flags) = call.split("-W -X --input-type -r --require --import");
        let is_code = |flag: &&str| among(flag, "-c -e -E --eval -p --print -pe");
        let code = match script.program {
            "" | "-" => input.text.as_deref(),
            code if flags.args.last().is_some_and(is_code) => Some(code),
            _ => {
                let skipped = flags.args.len() + usize::from(script.program == "run");
                if !flags.has("--check -c -l") {
                    self.invoked_script(&call.args[skipped..]);
                }
                None
            }
        };
        // Only Python's `-c` takes code. To the others it means "check this file's syntax".
        let code = code.filter(|_| call.program.starts_with("py") || !flags.has("-c"));
        let prints = flags.has("-p --print -pe");
        code.map(|code| self.inline_script(code, prints, input)).unwrap_or_default()
    }

    fn change_dir(&mut self, call: &Call) {
        let to = call.operands("").first().copied().unwrap_or("~");
        let to = match to == "-" || call.program == "popd" {
            true => self.shell.earlier_dirs.pop().unwrap_or_else(|| "$OLDPWD".to_owned()),
            false => self.workspace.locate(&self.shell.dir, to),
        };
        let from = std::mem::replace(&mut self.shell.dir, to);
        if call.program != "popd" && self.shell.earlier_dirs.len() < 32 {
            self.shell.earlier_dirs.push(from);
        }
    }

    fn set_options(&mut self, args: &[&str]) {
        for (i, flag) in args.iter().enumerate().filter(|(_, arg)| arg.starts_with(['-', '+'])) {
            let (on, option) = (flag.starts_with('-'), args.get(i + 1).copied());
            if flag.contains('e') || option == Some("errexit") {
                self.shell.errexit = on;
            }
            if option == Some("pipefail") {
                self.shell.pipefail = on;
            }
        }
    }

    fn set_arguments(&mut self, args: &[&str]) {
        for n in 0..4 {
            let value = args.get(n).map(|arg| Stream::exact((*arg).to_owned()));
            self.set(&(n + 1).to_string(), value.unwrap_or_default());
        }
        self.set("@", Stream::listing(args.iter().map(|arg| (*arg).to_owned()).collect()));
    }
}
