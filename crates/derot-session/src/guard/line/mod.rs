//! Follows a command line as the shell would, noting what it runs, reads and writes.
//!
//! What a command reads travels on as a `Stream` through pipes, variables and files. Only what
//! reaches the line's own output is `shown`. Every branch is taken, and a program that is not
//! known touches nothing and prints nothing of its input.

mod files;
mod git;
mod inline;
mod launch;
mod rough;
mod search;
mod text;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use derot_shell::shell::syntax::{self, Command, Node, Redirect};
use derot_text::words::among;

use super::deeds::{Access, Act, Deeds, Edit};
use super::scene::Scene;

/// Scripts, functions and `-exec` inside one another.
const MAX_DEPTH: usize = 4;
/// Bounds the work that a short line can ask for through loops, functions and expansions.
const FUEL: usize = 4096;
const MAX_DEEDS: usize = 8192;
const MAX_NAMES: usize = 256;

pub(super) fn deeds<'a>(line: &'a str, dir: String, scene: &Scene) -> Deeds<'a> {
    let mut walk = Walk {
        scene,
        shell: Shell { dir: dir.clone(), ..Shell::default() },
        deeds: Deeds { line, dir, ..Deeds::default() },
        copies: BTreeMap::new(),
        functions: BTreeMap::new(),
        depth: 0,
        fuel: FUEL,
    };
    let output = walk.script(line, &Stream::default());
    walk.show(&output);
    walk.deeds
}

struct Walk<'a, 's> {
    scene: &'s Scene<'s>,
    deeds: Deeds<'a>,
    shell: Shell,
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
    variables: BTreeMap<String, Rc<Stream>>,
    /// Files whose values are now in the environment.
    sourced: Content,
}

/// Reads, by their place among the accesses.
type Content = BTreeSet<usize>;

/// What is known of a command's output, or of a variable's value.
#[derive(Debug, Clone, Default)]
struct Stream {
    content: Content,
    /// The paths that it lists.
    names: Vec<String>,
    /// All of it, where the line spells it out.
    text: Option<String>,
}

impl Stream {
    fn of(content: Content) -> Self {
        Self { content, ..Self::default() }
    }

    fn listing(mut names: Vec<String>) -> Self {
        names.truncate(MAX_NAMES);
        Self { names, ..Self::default() }
    }

    fn then(mut self, next: Self) -> Self {
        self.content.extend(next.content);
        self.names.extend(next.names);
        self.names.truncate(MAX_NAMES);
        Self { text: None, ..self }
    }
}

impl Walk<'_, '_> {
    fn script(&mut self, source: &str, input: &Stream) -> Stream {
        let node = syntax::parse(source).unwrap_or_else(|| rough::parse(source));
        self.node(&node, input)
    }

    /// Runs something that the line holds as text or by name, if the limits allow.
    fn nested(&mut self, cost: usize, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if self.depth >= MAX_DEPTH || !self.spend(cost) {
            return Stream::default();
        }
        self.depth += 1;
        let output = run(self);
        self.depth -= 1;
        output
    }

    fn spend(&mut self, cost: usize) -> bool {
        let had_any = self.fuel > 0;
        self.fuel = self.fuel.saturating_sub(cost);
        had_any
    }

    fn node(&mut self, node: &Node, input: &Stream) -> Stream {
        match node {
            Node::Command(command) => self.command(command, input),
            Node::Sequence(nodes) | Node::Repeat(nodes) => self.all(nodes.iter(), input),
            Node::Chain(first, rest) => {
                self.all([&**first].into_iter().chain(rest.iter().map(|(_, node)| node)), input)
            }
            Node::If(arms, otherwise) => {
                let arms = arms.iter().flat_map(|(test, body)| [test, body]);
                self.all(arms.chain(otherwise.as_deref()), input)
            }
            Node::Pipe(nodes) => nodes
                .iter()
                .fold(input.clone(), |input, node| self.subshell(|walk| walk.node(node, &input))),
            Node::Not(node) => self.node(node, input),
            Node::Background(node) | Node::Subshell(node) => {
                self.subshell(|walk| walk.node(node, input))
            }
            Node::Redirected(node, redirects) => {
                self.redirected(redirects, input, |walk, input| walk.node(node, input))
            }
            Node::For(name, values, body) => {
                let (values, content) = self.expand_all(values);
                let mut output = Stream::default();
                for (at, value) in values.into_iter().enumerate() {
                    if at == 0 || self.spend(1) {
                        self.set(name, Stream { text: Some(value), ..Stream::of(content.clone()) });
                        output = output.then(self.node(body, input));
                    }
                }
                if !self.shell.variables.contains_key(name) {
                    output = output.then(self.node(body, input));
                }
                output
            }
            Node::Function(name, body) => {
                self.functions.insert(name.clone(), Rc::new((**body).clone()));
                Stream::default()
            }
        }
    }

    fn all<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>, input: &Stream) -> Stream {
        nodes.map(|node| self.node(node, input)).reduce(Stream::then).unwrap_or_default()
    }

    fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = self.shell.clone();
        let output = run(self);
        self.shell = outer;
        output
    }

    fn command(&mut self, command: &Command, input: &Stream) -> Stream {
        self.spend(1 + command.words.len() / 8);
        self.redirected(&command.redirects, input, |walk, input| {
            if command.words.iter().all(|word| word.assignment().is_some()) {
                command.words.iter().for_each(|word| walk.assign(word));
                // `$(< file)` is the file, and `> file` empties it.
                return match command.redirects.as_slice() {
                    [Redirect::Read(_)] => input.clone(),
                    _ => Stream { text: Some(String::new()), ..Stream::default() },
                };
            } else if among(&command.words[0].value, "export local declare readonly typeset")
                && command.words.iter().any(|word| word.assignment().is_some())
            {
                command.words.iter().for_each(|word| walk.assign(word));
                return Stream::default();
            }
            let (words, content) = walk.expand_all(&command.words);
            walk.launch(&words, &content, input)
        })
    }

    fn redirected(
        &mut self,
        redirects: &[Redirect],
        input: &Stream,
        run: impl FnOnce(&mut Self, &Stream) -> Stream,
    ) -> Stream {
        let mut own_input = None;
        let mut targets = Vec::new();
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    let (paths, content) = self.expand_all(std::slice::from_ref(word));
                    let read = self.read(paths.iter().map(String::as_str));
                    own_input = Some(read.then(Stream::of(content)));
                }
                Redirect::Document(word) => own_input = Some(self.document(word)),
                Redirect::Write { fd, target, append } => {
                    let (paths, _) = self.expand_all(std::slice::from_ref(target));
                    let path = paths.first().map(|path| self.locate(path));
                    targets.extend(path.map(|path| (*fd, path, *append)));
                }
                Redirect::Merge { .. } => {}
            }
        }
        let mut output = run(self, own_input.as_ref().unwrap_or(input));
        for (fd, path, append) in targets {
            let sent = if fd == 1 { std::mem::take(&mut output) } else { Stream::default() };
            self.fill(path, &sent, append);
        }
        output
    }

    fn locate(&self, path: &str) -> String {
        self.scene.locate(&self.shell.dir, path)
    }

    /// Notes an access to a located path, and returns it as content.
    fn note(&mut self, path: String, act: Act) -> Content {
        let mut content = self.copies.get(&path).cloned().unwrap_or_default();
        if self.deeds.accesses.len() < MAX_DEEDS && !path.starts_with("/dev/") {
            content.insert(self.deeds.accesses.len());
            self.deeds.accesses.push(Access { shown: false, ..Access::shown(path, act) });
        }
        content
    }

    fn note_all<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>, act: &Act) -> Stream {
        let paths = paths.into_iter().filter(|path| !matches!(*path, "" | "-"));
        Stream::of(paths.flat_map(|path| self.note(self.locate(path), act.clone())).collect())
    }

    fn read<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Stream {
        self.note_all(paths, &Act::Read)
    }

    fn write<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>, edit: Edit) -> Stream {
        self.note_all(paths, &Act::Write(edit));
        Stream::default()
    }

    /// Sends a stream to a located file.
    fn fill(&mut self, path: String, stream: &Stream, append: bool) {
        if among(&path, "/dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2") {
            return self.show(stream);
        }
        let text = stream.text.clone().filter(|text| self.spend(text.len() >> 12));
        let edit = text.map_or(Edit::Opaque, if append { Edit::Append } else { Edit::Whole });
        self.carry(&path, &stream.content);
        self.note(path, Act::Write(edit));
    }

    fn carry(&mut self, path: &str, content: &Content) {
        if !content.is_empty() && !path.starts_with("/dev/") && self.copies.len() < MAX_NAMES {
            self.copies.entry(path.to_owned()).or_default().extend(content);
        }
    }

    fn show(&mut self, stream: &Stream) {
        stream.content.iter().for_each(|at| self.deeds.accesses[*at].shown = true);
    }
}
