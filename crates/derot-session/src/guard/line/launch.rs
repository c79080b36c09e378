//! Commands that run other commands or change the shell: wrappers, shells, `xargs`, `cd`.

use derot_shell::shell::args::{Call, skip_flags};
use derot_shell::shell::syntax::assignment;
use derot_shell::shell::wrappers::{self, Inner};
use derot_text::words::among;

use super::{Content, MAX_DEEDS, Stream, Walk, inline};
use crate::guard::deeds::{Act, Run};

const MAX_WRAPPERS: usize = 16;
const INTERPRETERS: &str = "python pypy py node bun deno tsx ts-node ruby perl php";

impl Walk<'_, '_> {
    /// `content` is what the words hold of files, as in `echo $(cat file)`.
    pub(super) fn launch(&mut self, words: &[String], content: &Content, input: &Stream) -> Stream {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (mut words, mut settings) = (words.as_slice(), Vec::new());
        let mut outer_dir = None;
        let mut output = Stream::default();
        for _ in 0..MAX_WRAPPERS {
            let (set, rest) =
                words.split_at(words.iter().take_while(|w| assignment(w).is_some()).count());
            settings.extend(set.iter().map(|word| (*word).to_owned()));
            let Some(call) = Call::new(rest) else { break };
            self.ran(rest, &settings);
            let mut inner = Inner::default();
            let wrapped = match call.program {
                "xargs" => None,
                "busybox" | "watch" => Some(skip_flags(call.args, "-n --interval")),
                _ => wrappers::wrapped(call, &mut inner),
            };
            let Some(wrapped) = wrapped.filter(|rest| !rest.is_empty()) else {
                output = self.program(call, content, input);
                break;
            };
            // A container's folders are not the project's.
            for dir in inner.dirs.into_iter().chain(inner.remote.then_some("$container")) {
                let dir = self.locate(dir);
                outer_dir.get_or_insert(std::mem::replace(&mut self.shell.dir, dir));
            }
            words = wrapped;
        }
        if let Some(dir) = outer_dir {
            self.shell.dir = dir;
        }
        output
    }

    /// Runs a command once for each name, or with them all where it has no `placeholder`.
    pub(super) fn for_each(&mut self, words: &[&str], placeholder: &str, given: &Stream) -> Stream {
        let unknown = ["$name".to_owned()];
        let names = if given.names.is_empty() { &unknown } else { given.names.as_slice() };
        let mut run = |words: Vec<String>| {
            self.nested(words.len(), |walk| {
                walk.subshell(|walk| walk.launch(&words, &given.content, &Stream::default()))
            })
        };
        if placeholder.is_empty() || !words.iter().any(|word| word.contains(placeholder)) {
            return run(words
                .iter()
                .map(|word| (*word).to_owned())
                .chain(names.to_vec())
                .collect());
        }
        let filled =
            |name: &String| words.iter().map(|w| w.replacen(placeholder, name, 8)).collect();
        names.iter().map(|name| run(filled(name))).reduce(Stream::then).unwrap_or_default()
    }

    fn ran(&mut self, words: &[&str], settings: &[String]) {
        if self.deeds.runs.len() < MAX_DEEDS {
            let words = words.iter().map(|word| (*word).to_owned()).collect();
            let (settings, dir) = (settings.to_vec(), self.shell.dir.clone());
            self.deeds.runs.push(Run { words, settings, dir });
        }
    }

    /// Notes that a file is run as a program, by an interpreter.
    fn ran_script(&mut self, words: &[&str]) {
        let Some((script, args)) = words.split_first() else { return };
        let path = if script.contains('/') { (*script).to_owned() } else { format!("./{script}") };
        self.ran(&[&[path.as_str()], args].concat(), &[]);
    }

    fn program(&mut self, call: Call, content: &Content, input: &Stream) -> Stream {
        if let Some(body) = self.functions.get(call.path).cloned() {
            return self.nested(8, |walk| {
                walk.set_arguments(call.args);
                walk.node(&body, input)
            });
        }
        match call.program {
            // A project's `bin/cat` is not the system's.
            _ if call.path.contains('/')
                && !call.path.starts_with('/')
                && !call.path.contains("bin/") => {}
            "cd" | "pushd" | "popd" => self.change_dir(&call),
            "pwd" => return spelled(self.shell.dir.clone()),
            "mktemp" => return spelled("/tmp/$temporary".to_owned()),
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish" | "pwsh" | "powershell" => {
                return self.subshell(|walk| walk.shell_program(&call, input));
            }
            "eval" => {
                self.shell.sourced.extend(content);
                let source = call.args.join(" ");
                // What a substitution gives is not known, and it has run already.
                if !source.starts_with("$(") {
                    return self.inner_script(&source, input);
                }
            }
            "source" | "." => {
                self.ran_script(call.args);
                let read = self.read(call.args.first().copied());
                self.shell.sourced.extend(read.content.iter().chain(content));
            }
            "export" if !call.operands("").is_empty() => self.shell.sourced.extend(content),
            "env" | "printenv" | "export" | "set"
                if among(&call.args.concat(), "-p") || call.args.is_empty() =>
            {
                return Stream::of(self.shell.sourced.clone());
            }
            "printenv" if call.args.iter().any(|name| super::words::sounds_secret(name)) => {
                return Stream::of(self.shell.sourced.clone());
            }
            "read" => {
                // With several variables, as in `IFS== read name value`, the last gets the rest.
                let mut names = call.operands("-d -p -n -t -u");
                let last = names.pop().unwrap_or("REPLY");
                names.into_iter().for_each(|name| self.set(name, Stream::default()));
                self.set(last, Stream { text: None, ..input.clone() });
            }
            "xargs" => {
                let words = skip_flags(call.args, "-I -n -P -L -d -s -a -E");
                let flags = Call { args: &call.args[..call.args.len() - words.len()], ..call };
                let attached = flags.args.iter().find_map(|flag| flag.strip_prefix("-I"));
                let placeholder = flags.value("-I").or(attached).unwrap_or_default();
                return if words.is_empty() {
                    input.clone()
                } else {
                    self.for_each(words, placeholder, input)
                };
            }
            "git" => return self.subshell(|walk| walk.git(&call, input)),
            program => {
                let known = self.search(&call, content, input);
                let known = known.or_else(|| self.change_files(&call, input));
                let known = known.or_else(|| self.text_tool(&call, content, input));
                return known.unwrap_or_else(|| match among(program, INTERPRETERS) {
                    true => self.interpreter(&call, input),
                    false => Stream::default(),
                });
            }
        }
        Stream::default()
    }

    pub(super) fn inner_script(&mut self, source: &str, input: &Stream) -> Stream {
        self.nested(1 + (source.len() >> 8), |walk| walk.script(source, input))
    }

    fn shell_program(&mut self, call: &Call, input: &Stream) -> Stream {
        let is_flag = |arg: &&&str| arg.starts_with(['-', '+']) || among(arg, "pipefail errexit");
        let (flags, operands) = call.args.split_at(call.args.iter().take_while(is_flag).count());
        let flags = Call { args: flags, ..*call };
        match operands {
            [source, rest @ ..] if flags.has_letter('c') || flags.has("-Command") => {
                self.set_arguments(rest.get(1..).unwrap_or_default());
                self.set(
                    "0",
                    rest.first().map(|name| spelled((*name).to_owned())).unwrap_or_default(),
                );
                return self.inner_script(source, input);
            }
            _ if flags.has("-n") => {}
            [_, ..] if !flags.has("-s") => self.ran_script(operands),
            _ => {
                let reads = input.content.iter().map(|at| &self.deeds.accesses[*at]);
                let scripts = reads.filter(|read| read.act == Act::Read).take(8);
                let scripts: Vec<_> = scripts.map(|read| read.path.clone()).collect();
                scripts.iter().for_each(|script| self.ran_script(&[script]));
                if let Some(source) = &input.text {
                    return self.inner_script(source, &Stream::default());
                }
            }
        }
        Stream::default()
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
                    self.ran_script(&call.args[skipped..]);
                }
                None
            }
        };
        let prints = flags.has("-p --print -pe");
        code.map(|code| inline::follow(self, code, prints)).unwrap_or_default()
    }

    fn change_dir(&mut self, call: &Call) {
        let to = call.operands("").first().copied().unwrap_or("~");
        let to = match to == "-" || call.program == "popd" {
            true => self.shell.earlier_dirs.pop().unwrap_or_else(|| "$OLDPWD".to_owned()),
            false => self.locate(to),
        };
        let from = std::mem::replace(&mut self.shell.dir, to);
        if call.program != "popd" && self.shell.earlier_dirs.len() < 32 {
            self.shell.earlier_dirs.push(from);
        }
    }

    fn set_arguments(&mut self, args: &[&str]) {
        for n in 0..4 {
            let value = args.get(n).map(|arg| spelled((*arg).to_owned()));
            self.set(&(n + 1).to_string(), value.unwrap_or_default());
        }
        self.set("@", Stream::listing(args.iter().map(|arg| (*arg).to_owned()).collect()));
    }
}

pub(super) fn spelled(text: String) -> Stream {
    Stream { text: Some(text), ..Stream::default() }
}
