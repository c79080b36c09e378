//! Finds the tool calls that a code-mode script spells out, for those that Codex does not log.
//!
//! This is no JavaScript parser. It skips strings and comments, and reads literal arguments.

use serde_json::{Map, Value};

const MAX_CALLS: usize = 64;
const MAX_DEPTH: usize = 8;

/// Each `tools.NAME(…)` in source order. What is computed in its argument is null.
pub fn calls(source: &str) -> Vec<(&str, Value)> {
    let mut calls = Vec::new();
    let mut scanner = Scanner(source);
    while !scanner.0.is_empty() && calls.len() < MAX_CALLS {
        match scanner.name() {
            "tools" if scanner.eat('.') => {
                let tool = scanner.name();
                if scanner.eat('(') {
                    calls.push((tool, scanner.value(0)));
                }
            }
            "" => scanner.skip_token(),
            _ => {}
        }
    }
    calls
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn value(&mut self, depth: usize) -> Value {
        let value = if depth > MAX_DEPTH {
            Value::Null
        } else if self.eat('{') {
            let mut fields = Map::new();
            self.list('}', |scanner| {
                let key = scanner.string().unwrap_or_else(|| scanner.name().to_owned());
                scanner.eat(':');
                fields.insert(key, scanner.value(depth + 1));
            });
            Value::Object(fields)
        } else if self.eat('[') {
            let mut items = Vec::new();
            self.list(']', |scanner| items.push(scanner.value(depth + 1)));
            Value::Array(items)
        } else if let Some(text) = self.string() {
            Value::String(text)
        } else {
            self.name().parse::<u64>().map_or(Value::Null, Value::from)
        };
        if self.skip_expression() { Value::Null } else { value }
    }

    fn list(&mut self, close: char, mut item: impl FnMut(&mut Self)) {
        while !self.eat(close) {
            item(self);
            if !self.eat(',') {
                self.eat(close);
                return;
            }
        }
    }

    /// Moves to the end of the current expression, and says whether there was more of it.
    fn skip_expression(&mut self) -> bool {
        let (mut open, mut skipped) = (0_usize, false);
        loop {
            self.skip_space();
            match self.0.chars().next() {
                None => return skipped,
                Some(',' | ')' | ']' | '}') if open == 0 => return skipped,
                Some('(' | '[' | '{') => open += 1,
                Some(')' | ']' | '}') => open -= 1,
                Some(_) => {}
            }
            self.skip_token();
            skipped = true;
        }
    }

    fn skip_token(&mut self) {
        if self.string().is_none() {
            let mut chars = self.0.chars();
            chars.next();
            self.0 = chars.as_str();
        }
    }

    /// A template's `${…}` stays as written, which reads as a shell variable.
    fn string(&mut self) -> Option<String> {
        self.skip_space();
        let mut chars = self.0.chars();
        let quote = chars.next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
        let mut text = String::new();
        while let Some(c) = chars.next().filter(|c| *c != quote && (*c != '\n' || quote == '`')) {
            text.extend(if c == '\\' { unescape(&mut chars) } else { Some(c) });
        }
        self.0 = chars.as_str();
        Some(text)
    }

    fn name(&mut self) -> &'a str {
        self.skip_space();
        let end = self.0.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let (name, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        self.0 = rest;
        name
    }

    fn eat(&mut self, mark: char) -> bool {
        self.skip_space();
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn skip_space(&mut self) {
        loop {
            self.0 = self.0.trim_start();
            let end = match self.0.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return,
            };
            self.0 = self.0.split_once(end).map_or("", |(_, rest)| rest);
        }
    }
}

fn unescape(chars: &mut std::str::Chars<'_>) -> Option<char> {
    match chars.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        '\n' => None,
        'u' => char::from_u32(u32::from_str_radix(&chars.take(4).collect::<String>(), 16).ok()?),
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn literals_are_read_and_the_rest_is_null() {
        let source = r#"// tools.no({})
            const note = "tools.no()";
            await Promise.all([
              tools.exec_command({cmd: 'echo "a\tb"', workdir: root + "/x", "wait": 10,}),
              tools.update_plan({plan: [{step: `one`, status}]}),
              tools.apply_patch(patches[0]),
            ]);"#;
        let expected = [
            ("exec_command", json!({"cmd": "echo \"a\tb\"", "workdir": null, "wait": 10})),
            ("update_plan", json!({"plan": [{"step": "one", "status": null}]})),
            ("apply_patch", Value::Null),
        ];
        assert_eq!(calls(source), expected);
    }

    proptest::proptest! {
        #[test]
        fn any_source_ends(source in r#"(tools\.a\(|[\[\]{}(),:'"`\\/*é1u \n]){0,60}"#) {
            assert!(calls(&source).len() <= source.matches("tools.").count());
        }
    }
}
