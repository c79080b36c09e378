//! Scripts on the command line: `python -c`, `node -e`, `python - <<EOF`.
//!
//! They are not parsed. Outside strings and comments, only calls that plainly name a file are seen.

use std::collections::BTreeMap;

use Token::{Name, Sign, Text};
use derot_text::words::among;

use super::{Content, Stream, Walk};
use crate::guard::deeds::Edit;

const MAX_TOKENS: usize = 20_000;
const PRINTS: &str = "print pprint puts log stdout";
/// In a statement that prints, any of these means that it may print less than the content.
const DIGESTS: &str = "len length in includes keys split partition bool any count sub replace match \
    test search findall sha256 createHash sorted list get";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Sign(char),
}

/// Notes what the code does, and returns what it prints. With `prints`, that is its value.
pub(super) fn follow(walk: &mut Walk, code: &str, prints: bool) -> Stream {
    if !walk.spend(code.len() >> 10) {
        return Stream::default();
    }
    let tokens = tokens(code);
    let mut paths: BTreeMap<&str, &str> = BTreeMap::new();
    let mut held: BTreeMap<&str, Content> = BTreeMap::new();
    let mut output = Stream::default();
    for statement in tokens.split(|token| matches!(token, Sign('\n' | ';' | ':' | '{'))) {
        let has =
            |list| statement.iter().any(|token| matches!(token, Name(name) if among(name, list)));
        let mut content = Content::new();
        for at in 0..statement.len() {
            content.extend(call(walk, statement, at, &paths).content);
            // `f.read()` and a bare `text` are the content; `values["PORT"]` is not.
            if let [Name(name), rest @ ..] = &statement[at..]
                && matches!(
                    rest,
                    [] | [Sign(')' | ','), ..]
                        | [
                            Sign('.'),
                            Name(
                                "read"
                                    | "readlines"
                                    | "strip"
                                    | "rstrip"
                                    | "toString"
                                    | "splitlines"
                            ),
                            ..
                        ]
                )
            {
                content.extend(held.get(name).into_iter().flatten());
            }
        }
        let bound = match statement {
            [.., Name("as"), Name(name)] => Some((*name, &[][..])),
            [Name("for"), Name(name), Name("in"), value @ ..]
            | [Name(name), Sign('='), value @ ..]
            | [Name("const" | "let" | "var"), Name(name), Sign('='), value @ ..] => {
                Some((*name, value))
            }
            _ => None,
        };
        if let Some((name, value)) = bound {
            let is_digest = value.iter().any(|t| matches!(t, Name(name) if among(name, DIGESTS)));
            let is_read =
                has("open read readlines read_text readFileSync readFile splitlines strip")
                    || value.len() == 1;
            held.insert(name, if is_read && !is_digest { content } else { Content::new() });
            match value {
                [Text(path)] | [.., Name("Path"), Sign('('), Text(path), Sign(')')] => {
                    paths.insert(name, path)
                }
                _ => paths.remove(name),
            };
        } else if (prints || has(PRINTS)) && !has(DIGESTS) {
            output.content.extend(content);
        }
    }
    output
}

/// Follows the call that starts at a token, if one does, and returns what it reads.
fn call(walk: &mut Walk, statement: &[Token], at: usize, paths: &BTreeMap<&str, &str>) -> Stream {
    let (before, [Name(name), Sign('('), args @ ..]) = statement.split_at(at) else {
        return Stream::default();
    };
    let (owner, receiver) = match before {
        [.., Name("Path"), Sign('('), Text(path), Sign(')'), Sign('.')] => ("", Some(*path)),
        [.., Name(owner), Sign('.')] => (*owner, paths.get(owner).copied()),
        _ => ("", None),
    };
    let (first, rest) = match args {
        [Text(path), Sign(',' | ')'), rest @ ..] => (Some(*path), rest),
        [Name(name), Sign(',' | ')'), rest @ ..] => (paths.get(name).copied(), rest),
        _ => (None, args),
    };
    let writes = |args: &[Token]| match args {
        [Text(mode), ..] | [Name("mode"), Sign('='), Text(mode), ..] => {
            mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+'])
        }
        _ => false,
    };
    match (*name, receiver) {
        ("open", Some(path)) if writes(args) => walk.write([path], Edit::Opaque),
        ("open" | "read_text" | "read_bytes", Some(path)) => walk.read([path]),
        ("write_text" | "write_bytes" | "touch", Some(path)) => walk.write([path], Edit::Opaque),
        ("unlink" | "rmdir", Some(path)) => walk.write([path], Edit::Remove),
        ("open" | "openSync", _) if writes(rest) => walk.write(first, Edit::Opaque),
        ("open" | "readFileSync" | "readFile" | "dotenv_values" | "file_get_contents", _) => {
            walk.read(first)
        }
        ("read" | "readlines", _) if owner == "File" => walk.read(first),
        ("write", _) if among(owner, "File Bun") => walk.write(first, Edit::Opaque),
        ("writeFileSync" | "writeFile" | "appendFileSync" | "appendFile", _) => {
            walk.write(first, Edit::Opaque)
        }
        ("unlink" | "unlinkSync" | "rmSync" | "rmtree", _) => walk.write(first, Edit::Remove),
        ("remove" | "rename" | "move", _) if among(owner, "os shutil") => {
            walk.write(first, Edit::Remove)
        }
        ("system" | "execSync" | "run" | "check_output", _)
            if among(owner, "os subprocess") || *name == "execSync" =>
        {
            let run = |line| walk.subshell(|walk| walk.inner_script(line, &Stream::default()));
            let output = first.map(run).unwrap_or_default();
            if *name == "system" {
                walk.show(&output);
            }
            output
        }
        _ => Stream::default(),
    }
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next().filter(|_| tokens.len() < MAX_TOKENS) {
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
            tokens.extend((first == '\n' || !first.is_whitespace()).then_some(Sign(first)));
            first.len_utf8()
        };
        code = &code[end..];
    }
    tokens
}
