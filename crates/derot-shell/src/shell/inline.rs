//! Scripts given on the command line: `python -c`, `node -e`, `python - <<EOF`.
//!
//! They are not parsed. Only calls that plainly write a file are looked for.

use derot_text::words::among;

use super::args::Call;
use super::{How, Role, Write};

pub(super) fn code<'a>(call: &Call<'a>, document: Option<&'a str>) -> Option<&'a str> {
    let flags = match call.program {
        "python" | "pypy" | "py" => "-c",
        "node" | "bun" | "tsx" => "-e --eval -p --print",
        _ => return None,
    };
    let (script, before) = call.split("-W -X --input-type");
    match script.program {
        "" | "-" => document,
        code => before.args.last().is_some_and(|flag| among(flag, flags)).then_some(code),
    }
}

/// `piped` is set when the script reads another program's output.
pub(super) fn roles(code: &str, piped: bool) -> Vec<Role> {
    let mut writes: Vec<Write> = Vec::new();
    let mut untold = false;
    for target in targets(code).take(32) {
        match resolve(target, code, 3) {
            Some(path)
                if path.starts_with("/dev/") || writes.iter().any(|write| write.path == path) => {}
            Some(path) => writes.push(Write { path: path.to_owned(), how: How::Modify }),
            None => untold = true,
        }
    }
    if let ([write], Some(how)) = (writes.as_mut_slice(), replacement(code)) {
        write.how = how;
    }
    // A script that makes its own scratch files is a test of something, and edits nothing.
    let untold =
        untold && !["tempfile", "mkdtemp", "tmpdir"].iter().any(|name| code.contains(name));
    let runs_more =
        ["subprocess", "os.system", "exec", "spawn"].iter().any(|name| code.contains(name));
    if !untold && !runs_more && matches!(writes[..], [Write { how: How::Substitute { .. }, .. }]) {
        vec![Role::Edit(writes)]
    } else if untold || !writes.is_empty() {
        vec![Role::Edit(writes), Role::Unknown]
    } else if piped
        && code.contains("stdin")
        && !code.contains("assert")
        && !code.contains("subprocess")
    {
        vec![Role::Look]
    } else {
        vec![Role::Unknown]
    }
}

/// The script's only `.replace(old, new)`, where both are literals or variables set to one.
fn replacement(code: &str) -> Option<How> {
    let (_, arguments) =
        code.split_once(".replace(").filter(|(_, rest)| !rest.contains(".replace("))?;
    let value = |text| match string(text) {
        Some(found) => Some(found),
        None => {
            let (name, rest) = str::split_at(text, str::find(text, [',', ')'])?);
            let starts = [format!("\n{name} = "), format!("\n{name}=")];
            let (_, set) = starts.iter().find_map(|start| code.split_once(start.as_str()))?;
            Some((string(set)?.0, rest))
        }
    };
    let (old, rest) = value(arguments.trim_start())?;
    let (new, _) = value(rest.trim_start().strip_prefix(',')?.trim_start())?;
    Some(How::Substitute { old, new })
}

/// The value of the string that `text` starts with, and what follows it.
fn string(text: &str) -> Option<(String, &str)> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let (mut value, mut chars) = (String::new(), text[quote.len()..].chars());
    while !chars.as_str().starts_with(quote) {
        match chars.next()? {
            '\\' => value.extend(match chars.next()? {
                'n' => Some('\n'),
                't' => Some('\t'),
                c => (c != '\n').then_some(c),
            }),
            c => value.push(c),
        }
    }
    Some((value, &chars.as_str()[quote.len()..]))
}

/// The expressions that name written files.
fn targets(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter(|line| line.len() < 2000).filter_map(|line| {
        if let Some((before, arguments)) = line
            .rsplit_once("open(")
            .filter(|(_, rest)| rest.contains(", 'w'") || rest.contains(", \"w\""))
            .or_else(|| line.split_once("open("))
        {
            let arguments = derot_text::text::head(arguments, 300);
            let (path, rest) = match before
                .strip_suffix('.')
                .filter(|owner| !owner.ends_with("io") && !owner.ends_with("codecs"))
            {
                Some(owner) => (receiver(owner), arguments),
                None => arguments.split_once(',').unwrap_or_default(),
            };
            let mode = literal(rest.trim_start().trim_start_matches("mode="));
            if mode.is_some_and(|mode| among(mode, "w a wb ab w+ r+ wt x")) {
                return Some(path);
            }
        }
        if let Some((owner, _)) =
            line.split_once(".write_text(").or_else(|| line.split_once(".write_bytes("))
        {
            return Some(receiver(owner));
        }
        let calls = ["writeFileSync(", "appendFileSync(", "writeFile(", "Bun.write("];
        let (_, arguments) = calls.iter().find_map(|call| line.split_once(call))?;
        arguments.split(',').next()
    })
}

/// The last expression in `text`: `p`, or `Path("a.py")`.
fn receiver(text: &str) -> &str {
    match text.rfind("Path(").filter(|_| text.ends_with(')')) {
        Some(at) => &text[at..],
        None => text.rsplit([' ', ';', '\t']).next().unwrap_or(text),
    }
}

/// The path that an expression holds, through at most `hops` variables that are set once.
fn resolve<'a>(expression: &'a str, code: &'a str, hops: usize) -> Option<&'a str> {
    let text = expression.trim().trim_start_matches("pathlib.");
    let text = text.strip_prefix("Path(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    if let Some(path) = literal(text) {
        return super::edits::told(path).filter(|_| path.len() + 2 == text.len());
    }
    let mut values = code.split(['\n', ';']).filter_map(|statement| {
        let statement = statement.trim_start();
        let statement = ["const ", "let ", "var "]
            .iter()
            .find_map(|word| statement.strip_prefix(word))
            .unwrap_or(statement);
        statement.strip_prefix(text)?.trim_start().strip_prefix('=')
    });
    let value = values.next().filter(|_| !text.is_empty() && values.next().is_none())?;
    resolve(value, code, hops.checked_sub(1)?)
}

/// The content of the string that `text` starts with.
fn literal(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    Some(text[1..].split_once(quote)?.0)
}
