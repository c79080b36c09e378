//! The symbol graph's edges: the names that a file uses, and those that it defines.
//!
//! Definitions are told by the words around them, in any language, since parsing every file of a
//! large repository would take many seconds.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// Sorted hashes.
#[derive(Default)]
pub struct Names {
    pub used: Vec<u32>,
    pub defined: Vec<u32>,
}

impl Names {
    pub fn of(text: &str) -> Self {
        let (bytes, mut names, mut before) = (text.as_bytes(), Self::default(), 0..0);
        // Most names repeat, and this spares sorting them.
        let mut seen = [0; 512];
        identifiers(bytes, |span| {
            if span.len() > 2 {
                let name = hash(&bytes[span.clone()]);
                if std::mem::replace(&mut seen[name as usize % 512], name) != name {
                    names.used.push(name);
                }
                if is_definition(bytes, &before, &span) {
                    names.defined.push(name);
                }
            }
            before = span;
        });
        for list in [&mut names.used, &mut names.defined] {
            list.sort_unstable();
            list.dedup();
            list.shrink_to_fit();
        }
        names
    }

    pub fn uses(&self, name: u32) -> bool {
        self.used.binary_search(&name).is_ok()
    }

    pub fn defines(&self, name: u32) -> bool {
        self.defined.binary_search(&name).is_ok()
    }
}

/// The top bit tells a plain word, for `is_word`.
pub fn hash(name: &[u8]) -> u32 {
    xxh3_64(name) as u32 >> 1 | u32::from(name.iter().all(u8::is_ascii_lowercase)) << 31
}

/// Whether a name is an ordinary word such as `line`, which a file may hold without using its
/// definition.
pub fn is_word(name: u32) -> bool {
    name >> 31 == 1
}

pub fn identifiers(bytes: &[u8], mut found: impl FnMut(Range<usize>)) {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut end = 0;
    while let Some(gap) = bytes[end..].iter().position(is_part) {
        let start = end + gap;
        end = start + bytes[start..].iter().take_while(|byte| is_part(byte)).count();
        if !bytes[start].is_ascii_digit() {
            found(start..end);
        }
    }
}

fn is_definition(bytes: &[u8], before: &Range<usize>, name: &Range<usize>) -> bool {
    let (gap, next) = (&bytes[before.end..name.start], &bytes[name.end..]);
    let keyword = if gap == b" " { &bytes[before.clone()] } else { b"" };
    let opens_body = || {
        let next = next.trim_ascii_start();
        next.first().is_some_and(|byte| b"{<(:=".contains(byte))
            || [&b"struct"[..], b"interface", b"extends", b"implements"]
                .iter()
                .any(|it| next.starts_with(it))
    };
    match keyword {
        b"fn" | b"def" | b"func" | b"fun" => return true,
        b"define" => return bytes[..before.start].ends_with(b"#"),
        b"class" | b"module" | b"function" | b"struct" | b"enum" | b"trait" | b"interface"
        | b"type" => {
            return opens_body()
                || next.starts_with(b"\n") && bytes[name.start].is_ascii_uppercase();
        }
        b"const" | b"static" => {
            let start = &bytes[..before.start];
            let is_outer = [&b"\n"[..], b"export ", b"pub "].iter().any(|it| start.ends_with(it));
            return (is_outer || start.is_empty()) && opens_body();
        }
        _ if !next.starts_with(b"(") || gap.ends_with(b".") => return false,
        _ => {}
    }
    // A function with no keyword: `int total(cart) {`.
    const REACH: usize = 160;
    let start = &bytes[name.start.saturating_sub(REACH)..name.start];
    let start = &start[memchr::memrchr(b'\n', start).map_or(0, |at| at + 1)..];
    let is_head = start.starts_with(b"func (") && start.ends_with(b") ")
        || !start.iter().any(|byte| b"(=!/#\"'".contains(byte))
            && !matches!(
                keyword,
                b"if" | b"while" | b"match" | b"return" | b"new" | b"in" | b"else"
            )
            && !matches!(
                &bytes[name.clone()],
                b"for" | b"while" | b"switch" | b"catch" | b"func" | b"function"
            );
    let next = &next[..next.len().min(REACH * 3)];
    is_head && {
        let mut depth = 0;
        let close = next.iter().position(|byte| {
            depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
            depth == 0
        });
        close.is_some_and(|close| {
            let rest = &next[close + 1..];
            let line = rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii();
            rest.trim_ascii_start().starts_with(b"{")
                || line.ends_with(b"{") && !line.starts_with(b".")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_definitions_from_uses() {
        for (text, expected) in [
            ("pub fn total(cart: &Cart) { sum(cart) }\nstruct Cart {}", "total Cart"),
            ("class Cart(Base):\n    def add(self):\n        save(self)", "Cart add"),
            ("static int total(struct cart *c,\n  int n)\n{\n  if(ready(c)) {\n  sum(c);", "total"),
            ("func (c *Cart) Add(n int) error {\n\tsave(c)\n}", "Add"),
            ("export const total = () => {\n  const inner = 1\n  it('adds', () => {\n})", "total"),
            ("// the type of a class that has a function name", ""),
        ] {
            let mut expected: Vec<_> =
                expected.split_whitespace().map(|it| hash(it.as_bytes())).collect();
            expected.sort_unstable();
            assert_eq!(Names::of(text).defined, expected, "{text}");
        }
    }
}
