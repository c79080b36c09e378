//! Splits a command line into words and operators, in one pass with bounded recursion.
//!
//! Quotes, here-documents and substitutions are resolved here. The grammar sees only operators,
//! reserved words and numbered stand-ins, so no text of the input can make it slow.

use brush_parser::{SourceSpan, Token};

use super::{MAX_DEPTH, MAX_TOKENS, Node, Redirect, Unread, Word, build};

pub(super) fn read(source: &str) -> Result<Node, Unread> {
    let span = SourceSpan::default();
    let mut lexer = Lexer { rest: source, tokens: 0, depth: 0, span, failure: Unread::Syntax };
    lexer.list(false).ok_or(lexer.failure)
}

/// Longest first.
const OPERATORS: [&str; 23] = [
    "<<<", "<<-", "&>>", ";;&", "&&", "||", ";;", ";&", "|&", "&>", ">>", ">|", ">&", "<&", "<>",
    "<<", "&", "|", ";", "(", ")", "<", ">",
];

struct Lexer<'a> {
    rest: &'a str,
    tokens: usize,
    depth: usize,
    /// One span for every token: the grammar only asks whether a number touches a redirect.
    span: SourceSpan,
    /// The cause, should reading fail.
    failure: Unread,
}

/// The tokens of the whole line, or of one substitution.
#[derive(Default)]
struct Level {
    tokens: Vec<Token>,
    words: Vec<Word>,
    /// Here-documents whose text starts on the next line: the tag's word, and whether tabs go.
    documents: Vec<(usize, bool)>,
    /// What closes each open construct.
    open: Vec<&'static str>,
    /// Whether the next word is an argument, and so not reserved.
    in_command: bool,
    /// Inside `[[ ]]`, operators are arguments.
    in_test: bool,
}

impl<'a> Lexer<'a> {
    /// Reads to the end of the input or, if `nested`, to the substitution's `)`.
    fn list(&mut self, nested: bool) -> Option<Node> {
        let mut level = Level::default();
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
            if self.tokens > MAX_TOKENS || self.depth + level.open.len() > MAX_DEPTH {
                let is_large = self.tokens > MAX_TOKENS;
                self.failure = if is_large { Unread::TooLarge } else { Unread::TooDeep };
                return None;
            }
            if self.rest.is_empty() {
                self.documents(&mut level);
                return if nested { None } else { build(&level.tokens, level.words) };
            } else if self.eat("\\\n") {
            } else if self.rest.starts_with('#') {
                self.take_until(|b| b == b'\n');
            } else if self.eat("\n") {
                self.documents(&mut level);
                self.push_operator("\n", &mut level);
            } else if nested && level.open.is_empty() && !level.in_test && self.eat(")") {
                return build(&level.tokens, level.words);
            } else {
                self.token(&mut level)?;
            }
        }
    }

    fn token(&mut self, level: &mut Level) -> Option<()> {
        let start = self.rest;
        if start.starts_with("((") && self.balanced(b'(', b')')?.ends_with("))") {
            // Arithmetic, which the grammar takes for a command's or a loop variable's name.
            self.push_word(Word::literal(self.since(start)), level);
            return Some(());
        }
        self.rest = start;
        let may_be_operator = start.starts_with(['&', '|', ';', '(', ')', '<', '>'])
            && !start.starts_with("<(")
            && !start.starts_with(">(");
        if may_be_operator {
            let operator = OPERATORS.into_iter().find(|operator| self.eat(operator))?;
            return self.operator(operator, level);
        }
        let word = self.deeper(level.open.len(), Self::word)?;
        let is_fd = word.raw.len() <= 2
            && word.raw.bytes().all(|b| b.is_ascii_digit())
            && self.rest.starts_with(['<', '>']);
        if is_fd || Self::reserved(&word.raw, level) {
            self.tokens += 1;
            level.tokens.push(Token::Word(word.raw, self.span.clone()));
        } else {
            level.in_test =
                word.raw != "]]" && (level.in_test || word.raw == "[[" && !level.in_command);
            self.push_word(word, level);
        }
        Some(())
    }

    /// Whether the grammar must see this word; tracks nesting as it goes.
    fn reserved(word: &str, level: &mut Level) -> bool {
        let before = |n: usize| level.tokens.iter().rev().nth(n).map_or("", Token::to_str);
        let after_name = matches!(before(1), "for" | "case" | "function");
        if level.in_command && !(after_name && matches!(word, "in" | "do" | "{")) {
            return false;
        }
        match word {
            "if" => level.open.push("fi"),
            "for" | "while" | "until" => level.open.push("done"),
            "{" => level.open.push("}"),
            // The grammar reads the last arm twice, so time doubles with each level.
            "case" => level.open.extend(["esac"; 2]),
            "fi" | "done" | "}" | "esac" => {
                for _ in 0..if word == "esac" { 2 } else { 1 } {
                    level.open.pop_if(|closer| *closer == word);
                }
            }
            "then" | "elif" | "else" | "do" | "in" | "function" | "!" | "time" => {}
            _ => return false,
        }
        level.in_command = word == "in" && before(1) == "for";
        true
    }

    fn operator(&mut self, operator: &'static str, level: &mut Level) -> Option<()> {
        match operator {
            _ if level.in_test => self.push_word(Word::literal(operator), level),
            "<<" | "<<-" | "<<<" => {
                self.rest = self.rest.trim_start_matches([' ', '\t']);
                let mut word = self.deeper(level.open.len(), Self::word)?;
                if operator == "<<<" {
                    word.value.push('\n');
                } else {
                    level.documents.push((level.words.len(), operator == "<<-"));
                }
                self.push_operator("<<<", level);
                self.push_word(word, level);
            }
            _ => {
                // The grammar cannot see the space in `( (`, and would take it for arithmetic.
                if operator == "(" && level.tokens.last().is_some_and(|it| it.to_str() == "(") {
                    self.push_operator("\n", level);
                }
                match operator {
                    "(" => level.open.push(")"),
                    ")" => drop(level.open.pop_if(|closer| *closer == ")")),
                    _ => {}
                }
                self.push_operator(operator, level);
            }
        }
        Some(())
    }

    fn push_operator(&mut self, operator: &str, level: &mut Level) {
        self.tokens += 1;
        level.in_command = operator.contains(['<', '>']);
        level.tokens.push(Token::Operator(operator.to_owned(), self.span.clone()));
    }

    fn push_word(&mut self, word: Word, level: &mut Level) {
        self.tokens += 1;
        level.in_command = true;
        level.tokens.push(Token::Word(format!("w{}", level.words.len()), self.span.clone()));
        level.words.push(word);
    }

    /// Replaces each waiting tag with its document. As in bash, the input's end closes one too.
    fn documents(&mut self, level: &mut Level) {
        for (index, strip_tabs) in level.documents.drain(..) {
            let Some(word) = level.words.get_mut(index) else { continue };
            let tag = std::mem::take(&mut word.value);
            while !self.rest.is_empty() {
                let start = self.rest;
                let line = self.take_until(|b| b == b'\n');
                self.eat("\n");
                let line = if strip_tabs { line.trim_start_matches('\t') } else { line };
                if line.trim_end_matches('\r') == tag {
                    break;
                } else if self.depth > 0
                    && line.strip_prefix(&tag).is_some_and(|r| r.starts_with(')'))
                {
                    self.rest = &start.trim_start_matches('\t')[tag.len()..];
                    break;
                }
                word.value.push_str(line);
                word.value.push('\n');
            }
            word.dynamic = word.raw == tag && word.value.contains(['$', '`', '\\']);
        }
    }

    fn word(&mut self) -> Option<Word> {
        let start = self.rest;
        let mut word = Word::default();
        if self.eat("<(") || self.eat(">(") {
            word.substitutions.push(self.nested()?);
            word.value.push_str("/dev/fd/63");
        }
        loop {
            word.value.push_str(self.take_until(|b| {
                matches!(b, b' ' | b'\t' | b'\r' | b'\n' | b'&' | b'|' | b';' | b'(' | b')')
                    || matches!(b, b'<' | b'>' | b'\\' | b'\'' | b'"' | b'$' | b'`')
            }));
            if self.eat("\\") {
                word.value.extend(self.next_char().filter(|c| *c != '\n'));
            } else if self.eat("'") {
                word.value.push_str(self.take_until(|b| b == b'\''));
                self.eat("'").then_some(())?;
            } else if self.eat("\"") {
                self.double_quoted(&mut word)?;
            } else if self.eat("$'") {
                self.c_quoted(&mut word)?;
            } else if self.rest.starts_with(['$', '`']) {
                self.expansion(&mut word)?;
            } else if self.rest.starts_with('(')
                && self.since(start).ends_with(['=', '@', '!', '+', '?', '*'])
            {
                // An array or an extended glob.
                word.value.push_str(self.balanced(b'(', b')')?);
                word.dynamic = true;
            } else {
                word.raw = self.since(start).to_owned();
                return (!word.raw.is_empty()).then_some(word);
            }
        }
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            word.value.push_str(self.take_until(|b| matches!(b, b'"' | b'\\' | b'$' | b'`')));
            if self.eat("\"") {
                return Some(());
            } else if self.eat("\\") {
                match self.next_char()? {
                    '\n' => {}
                    c @ ('"' | '\\' | '$' | '`') => word.value.push(c),
                    c => word.value.extend(['\\', c]),
                }
            } else {
                self.rest.chars().next()?;
                self.expansion(word)?;
            }
        }
    }

    fn c_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            word.value.push_str(self.take_until(|b| matches!(b, b'\'' | b'\\')));
            if self.next_char()? == '\'' {
                return Some(());
            }
            match self.next_char()? {
                'n' => word.value.push('\n'),
                't' => word.value.push('\t'),
                c @ ('\'' | '"' | '\\') => word.value.push(c),
                c => word.value.extend(['\\', c]),
            }
        }
    }

    /// Reads from a `$` or a backquote.
    fn expansion(&mut self, word: &mut Word) -> Option<()> {
        let start = self.rest;
        if self.eat("`") {
            let inner = self.take_until(|b| b == b'`');
            self.eat("`").then_some(())?;
            let rest = std::mem::replace(&mut self.rest, inner);
            word.substitutions.push(self.deeper(1, |lexer| lexer.list(false))?);
            self.rest = rest;
        } else if !start.starts_with("$((") && self.eat("$(") {
            let node = self.nested()?;
            if let Some(document) = printed_document(&node) {
                word.value.push_str(document.value.trim_end_matches('\n'));
                word.dynamic |= document.dynamic;
                return Some(());
            }
            word.substitutions.push(node);
        } else {
            self.eat("$");
            match self.rest.bytes().next() {
                Some(b'(') => drop(self.balanced(b'(', b')')?),
                Some(b'{') => drop(self.balanced(b'{', b'}')?),
                Some(b'?' | b'@' | b'*' | b'#' | b'!' | b'$') => drop(self.next_char()),
                Some(b) if b.is_ascii_alphanumeric() || b == b'_' => {}
                _ => {
                    word.value.push('$');
                    return Some(());
                }
            }
        }
        word.value.push_str(self.since(start));
        word.dynamic = true;
        Some(())
    }

    fn nested(&mut self) -> Option<Node> {
        self.tokens += 1;
        self.deeper(1, |lexer| lexer.list(true))
    }

    fn deeper<T>(&mut self, levels: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += levels;
        let found = read(self);
        self.depth -= levels;
        found
    }

    /// Takes from an opening bracket to its partner.
    fn balanced(&mut self, open: u8, close: u8) -> Option<&'a str> {
        let mut depth = 0_usize;
        let last = self.rest.bytes().position(|b| {
            depth = (depth + usize::from(b == open)).saturating_sub(usize::from(b == close));
            depth == 0
        })?;
        Some(self.take(last + 1))
    }

    /// `stop` may accept only ASCII.
    fn take_until(&mut self, stop: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().position(stop).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }
}

/// The document in `cat <<EOF`, the usual way to pass a long argument.
fn printed_document(node: &Node) -> Option<&Word> {
    let Node::Command(command) = node else { return None };
    match (command.words.as_slice(), command.redirects.as_slice()) {
        ([program], [Redirect::Document(document)]) if program.value == "cat" => Some(document),
        _ => None,
    }
}
