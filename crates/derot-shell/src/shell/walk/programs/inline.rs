//! Scripts on the command line: `python -c`, `node -e`, `python - <<EOF`.
//!
//! They are not parsed. Outside strings and comments, only calls that plainly name a file are seen.

use std::collections::BTreeMap;

use Token::{Name, Sign, Text};
use derot_text::words::among;

use crate::shell::Role;
use crate::shell::effects::Change;
use crate::shell::walk::Walk;
use crate::shell::walk::stream::{Content, Origin, Stream};

const PRINTS: &str = "print pprint puts log stdout";
/// In a statement that prints, any of these means that it may print less than the content.
const DIGESTS: &str = "len length in includes keys split partition bool any count sub replace match \
    test search findall sha256 createHash sorted list get";
/// Methods that give all of a file's content.
const WHOLE: &str = "read readlines strip rstrip toString splitlines";
/// How far a call's arguments are followed.
const MAX_ARGUMENT_TOKENS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Sign(char),
}

/// What is known of a script so far.
#[derive(Default)]
struct Code<'a> {
    /// Variables that hold a literal string or path.
    strings: BTreeMap<&'a str, &'a str>,
    /// Variables that hold a file's content.
    contents: BTreeMap<&'a str, Content>,
    /// With no path where it cannot be told.
    writes: Vec<(Option<&'a str>, Change)>,
    /// Each call of `.replace(old, new)`; `None` where either is not literal.
    replacements: Vec<Option<(&'a str, &'a str)>>,
}

impl Walk<'_> {
    /// Notes what the code does, and returns what it prints. With `prints`, that is its value.
    pub(in crate::shell::walk) fn inline_script(
        &mut self,
        source: &str,
        prints: bool,
        input: &Stream,
    ) -> Stream {
        let tokens = if self.spend(source.len() >> 10) { tokens(source) } else { Vec::new() };
        let (mut code, mut output) = (Code::default(), Stream::default());
        for statement in tokens.split(|token| matches!(token, Sign('\n' | ';' | ':' | '{'))) {
            let mut content = Content::new();
            for at in 0..statement.len() {
                content.extend(self.inline_call(statement.split_at(at), &mut code).content);
                content.extend(code.content_at(&statement[at..]).into_iter().flatten());
            }
            let has = |list| has_name(statement, list);
            if let Some((name, value)) = binding(statement) {
                let is_whole = !content.is_empty()
                    && !has_name(value, DIGESTS)
                    && (value.len() == 1
                        || has(WHOLE)
                        || has("open read_text readFileSync readFile"));
                code.contents.insert(name, if is_whole { content } else { Content::new() });
                match code.string(value) {
                    Some(text) => code.strings.insert(name, text),
                    None => code.strings.remove(name),
                };
            } else if !content.is_empty() && (prints || has(PRINTS)) && !has(DIGESTS) {
                output.content.extend(content);
            }
        }
        self.role = Some(self.inline_writes(code, source, input));
        output
    }

    /// Notes the script's writes, and returns its role.
    fn inline_writes(&mut self, mut code: Code, source: &str, input: &Stream) -> Role {
        let mentions = |names: &[&str]| names.iter().any(|name| source.contains(name));
        // A script that makes its own scratch files is a test of something, and edits nothing.
        let is_trial = !code.writes.is_empty() && mentions(&["tempfile", "mkdtemp", "tmpdir"]);
        code.writes
            .retain(|(path, change)| path.is_some() || !is_trial && *change != Change::Remove);
        let is_filter = input.is_given && input.origin == Origin::Program && mentions(&["stdin"]);
        let mut role = match is_filter && code.writes.is_empty() {
            true if !mentions(&["assert", "subprocess"]) => Role::Look,
            _ => Role::Unknown,
        };
        if let ([(Some(_), change @ Change::Opaque)], [Some((old, new))]) =
            (&mut code.writes[..], &code.replacements[..])
        {
            *change = Change::Replace(vec![(unescaped(old), unescaped(new))]);
            if !mentions(&["subprocess", "os.system", "exec", "spawn"]) {
                role = Role::Edit(Vec::new());
            }
        }
        for (path, change) in code.writes {
            self.write([path.unwrap_or("$path")], change);
        }
        role
    }

    /// Follows the call that starts at a token, if one does, and returns what it reads.
    fn inline_call<'a>(
        &mut self,
        (before, rest): (&[Token<'a>], &[Token<'a>]),
        code: &mut Code<'a>,
    ) -> Stream {
        let [Name(name), Sign('('), rest @ ..] = rest else { return Stream::default() };
        let (owner, receiver) = match before {
            [.., Name("Path"), Sign('('), path, Sign(')'), Sign('.')] => {
                ("Path", code.string(&[*path]))
            }
            [.., Name(owner), Sign('.')] => (*owner, code.strings.get(owner).copied()),
            _ => ("", None),
        };
        let (first, second) = two_arguments(rest);
        let (path, other) = (code.string(first), code.string(second));
        let writes = |argument: &[Token]| match argument {
            [Text(mode)] | [Name("mode"), Sign('='), Text(mode)] => {
                mode.contains(['w', 'a', 'x', '+']) && mode.chars().all(|c| "rwaxbt+".contains(c))
            }
            _ => false,
        };
        let is_system = among(owner, "os shutil");
        match *name {
            "open" if !owner.is_empty() && writes(first) => code.write(receiver, Change::Opaque),
            "open" | "openSync" if writes(second) => code.write(path, Change::Opaque),
            "open" | "read_text" | "read_bytes" if receiver.is_some() => {
                return self.read(receiver);
            }
            "open" | "readFileSync" | "readFile" | "dotenv_values" | "file_get_contents" => {
                return self.read(path);
            }
            "read" | "readlines" if owner == "File" => return self.read(path),
            "write_text" | "write_bytes" => code.write(receiver, Change::Opaque),
            "touch" if receiver.is_some() => code.write(receiver, Change::Opaque),
            "write" if among(owner, "File Bun") => code.write(path, Change::Opaque),
            "writeFileSync" | "writeFile" | "appendFileSync" | "appendFile" => {
                code.write(path, Change::Opaque);
            }
            "unlink" | "rmdir" | "unlinkSync" | "rmSync" | "rmtree" => {
                code.write(receiver.or(path), Change::Remove);
            }
            "exec" if owner.is_empty() && path.is_some() => {
                let source = unescaped(path.unwrap_or_default());
                return self
                    .nested(1, |walk| walk.inline_script(&source, false, &Stream::default()));
            }
            "remove" if is_system => code.write(path, Change::Remove),
            "rename" | "move" if is_system => {
                code.write(path, Change::Remove);
                code.write(other, Change::Opaque);
            }
            "replace" if matches!(before, [.., Sign('.')]) => {
                code.replacements.push(path.zip(other))
            }
            "system" | "execSync" | "run" | "check_output"
                if among(owner, "os subprocess") || *name == "execSync" =>
            {
                let run = |line| self.subshell(|walk| walk.hidden_script(line, &Stream::default()));
                let output = path.map(run).unwrap_or_default();
                if *name == "system" {
                    self.show(&output);
                }
                return output;
            }
            _ => {}
        }
        Stream::default()
    }
}

impl<'a> Code<'a> {
    /// The value of `"a.py"`, of a variable that holds such, or of `Path(…)` around either.
    fn string(&self, expression: &[Token<'a>]) -> Option<&'a str> {
        match expression {
            [Text(text)] => Some(text),
            [Name(name)] => self.strings.get(name).copied(),
            [Name("Path"), Sign('('), path, Sign(')')]
            | [Name("pathlib"), Sign('.'), Name("Path"), Sign('('), path, Sign(')')] => {
                self.string(&[*path])
            }
            _ => None,
        }
    }

    /// `f.read()` and a bare `text` are a file's content; `values["PORT"]` is not.
    fn content_at(&self, tokens: &[Token<'a>]) -> Option<&Content> {
        let [Name(name), rest @ ..] = tokens else { return None };
        self.contents.get(name).filter(|_| match rest {
            [] | [Sign(')' | ','), ..] => true,
            [Sign('.'), Name(method), ..] => among(method, WHOLE),
            _ => false,
        })
    }

    fn write(&mut self, path: Option<&'a str>, change: Change) {
        let write = (path, change);
        if !self.writes.iter().rev().take(32).any(|earlier| *earlier == write) {
            self.writes.push(write);
        }
    }
}

/// The variable that a statement sets, and the expression that it is set to.
fn binding<'a, 't>(statement: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    match statement {
        [.., Name("as"), Name(name)] => Some((name, &[])),
        [Name("for"), Name(name), Name("in"), value @ ..]
        | [Name(name), Sign('='), value @ ..]
        | [Name("const" | "let" | "var"), Name(name), Sign('='), value @ ..] => Some((name, value)),
        _ => None,
    }
}

fn has_name(tokens: &[Token], list: &str) -> bool {
    tokens.iter().any(|token| matches!(token, Name(name) if among(name, list)))
}

/// The first two arguments of a call, given what follows its `(`.
fn two_arguments<'a, 't>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    let end = |tokens: &[Token]| {
        let mut depth = 0;
        let ends = |token: &Token| {
            depth += i32::from(matches!(token, Sign('(' | '[')));
            depth -= i32::from(matches!(token, Sign(')' | ']')));
            depth < 0 || depth == 0 && *token == Sign(',')
        };
        tokens.iter().take(MAX_ARGUMENT_TOKENS).position(ends).unwrap_or(tokens.len())
    };
    match tokens.split_at(end(tokens)) {
        (first, [Sign(','), rest @ ..]) => (first, &rest[..end(rest)]),
        (first, _) => (first, &[]),
    }
}

fn unescaped(text: &str) -> String {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        value.extend(match if c == '\\' { chars.next() } else { None } {
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('\n') => None,
            escaped => escaped.or(Some(c)),
        });
    }
    value
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let quote =
            ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| code.starts_with(quote));
        let end = if let Some(quote) = quote {
            let inside = &code[quote.len()..];
            let mut ends = inside.match_indices(quote).map(|(at, _)| at);
            let escapes =
                |at: &usize| inside[..*at].bytes().rev().take_while(|b| *b == b'\\').count();
            let Some(end) = ends.find(|at| escapes(at) % 2 == 0) else { break };
            tokens.push(Text(&inside[..end]));
            end + 2 * quote.len()
        } else if first == '#' || code.starts_with("// ") {
            code.find('\n').unwrap_or(code.len())
        } else if is_name(first) {
            let end = code.find(|c| !is_name(c)).unwrap_or(code.len());
            tokens.push(Name(&code[..end]));
            end
        } else {
            // A statement goes on in the next line after an open bracket or a comma.
            let ends = first == '\n' && !matches!(tokens.last(), Some(Sign('(' | ',')));
            tokens.extend((ends || !first.is_whitespace()).then_some(Sign(first)));
            first.len_utf8()
        };
        code = &code[end..];
    }
    tokens
}
