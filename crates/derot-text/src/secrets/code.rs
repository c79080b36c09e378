//! Tells an expression from a secret where either could stand without quotes.

use super::words::randomness;

/// Whether `value` is a call, an index, a field, a type or a compound name. It ends at white space,
/// so it may be the start of a longer expression, if `goes_on` says that its line has more.
/// `is_dense` says that the code around it has no spaces, as in a minified file.
pub fn is_expression(value: &str, goes_on: bool, is_dense: bool) -> bool {
    // What a call's string holds says nothing about the call.
    let call = value
        .split_once("(\"")
        .or(value.split_once("('"))
        .filter(|(callee, _)| callee.len() >= 4 && randomness(callee) < 0);
    let is_callee =
        |it: &str| it.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.:![](".contains(&b));
    if call.is_some_and(|(callee, _)| is_callee(callee)) {
        return true;
    }
    let is_readable = identifiers(value).all(|name| name.len() < 5 || randomness(name) < 12);
    let Some((length, is_compound)) = parse(value, goes_on) else { return false };
    let (head, rest) = value.split_at(length);
    // People end a password in a question mark, but a name in code seldom ends in a number.
    if rest == "?" && head.ends_with(|c: char| c.is_ascii_digit()) && !goes_on {
        return false;
    }
    let ends = rest.bytes().all(|b| b",;:)]}>?".contains(&b));
    // In dense code the next argument or statement follows with no space.
    let is_lone_ampersand = rest.starts_with('&') && !rest.starts_with("&&");
    let is_followed = rest.starts_with([',', ';', ')', '}', '|', '&', '=', '?'])
        && !rest.contains(['#', '@', '^', '~', '%'])
        && (randomness(value) < 0 || is_dense && value.len() >= 16 && !is_lone_ampersand);
    let is_name = !head.contains(|c: char| c.is_ascii_digit())
        && head.contains(['_', '$'])
        && randomness(head) < 5;
    (is_readable || randomness(value) < -10)
        && (ends && (is_compound && randomness(value) < 30 || is_name) || is_followed)
}

/// The length of the operand at the start, and whether it is more than one name.
fn parse(value: &str, goes_on: bool) -> Option<(usize, bool)> {
    let unsigned = value.trim_start_matches(['&', '*', '!', '@', ':', '-', '+', '\\', '\'']);
    let mut rest = if value.len() - unsigned.len() <= 2 { unsigned } else { return None };
    let mut is_compound = rest.len() < value.len()
        && !value.contains(|c: char| c.is_ascii_digit())
        && randomness(rest) < 0;
    if rest.starts_with(|c: char| c.is_ascii_digit()) {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        return after.starts_with([',', '}']).then_some((value.len() - after.len(), false));
    }
    if !rest.starts_with(['(', '[', '{', '<']) {
        rest = past_identifier(rest)?;
    }
    loop {
        let member =
            ["::", "->", "?.", "!.", ".", "\\"].iter().find_map(|dot| rest.strip_prefix(dot));
        let group = rest.strip_prefix(['!', '?']).unwrap_or(rest);
        rest = if let Some(after) = member.and_then(past_identifier) {
            after
        } else if group.starts_with(['(', '[', '{', '<']) {
            past_group(group, goes_on)?
        } else {
            let rest = rest.strip_prefix('!').filter(|_| is_compound).unwrap_or(rest);
            return Some((value.len() - rest.len(), is_compound));
        };
        is_compound = true;
    }
}

fn past_identifier(text: &str) -> Option<&str> {
    let name = text.strip_prefix(['$', '#']).unwrap_or(text);
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        .then(|| name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'))
}

fn past_group(text: &str, goes_on: bool) -> Option<&str> {
    let (mut open, mut quote) = (Vec::new(), None);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            // After `<` or `&` it starts a lifetime.
            b'\'' if text[..at].ends_with(['<', '&']) => {}
            b'"' | b'\'' | b'`' => quote = Some(byte),
            b'(' => open.push(b')'),
            b'[' | b'{' | b'<' => open.push(byte + 2),
            b'>' if open.last() != Some(&b'>') => {}
            b')' | b']' | b'}' | b'>' if open.pop() != Some(byte) => return None,
            b')' | b']' | b'}' | b'>' if open.is_empty() => return Some(&text[at + 1..]),
            b'#' | b'^' | b'~' | b'\\' | b'%' => return None,
            _ => {}
        }
    }
    let is_cut = (goes_on || text.ends_with(['(', '[', '{', '<', ','])) && randomness(text) < 20;
    is_cut.then_some("")
}

fn identifiers(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}
