//! A sentence as tokens, and a cursor that takes phrases off their front.

use derot_text::words::among;

#[derive(Debug, Clone, PartialEq)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, without the punctuation around it.
    pub text: &'a str,
    /// A word in lower case and without apostrophes. Empty for the other kinds.
    pub word: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Code,
    /// Several words in quotation marks, which are someone else's or only talked about.
    Quotation,
    Comma,
    /// A colon or an arrow. What comes before it says how to take what follows.
    Colon,
    /// Any other end of a clause.
    Stop,
}

impl Token<'_> {
    /// `words` are separated by spaces.
    pub fn is(&self, words: &str) -> bool {
        among(&self.word, words)
    }

    pub fn is_punctuation(&self) -> bool {
        matches!(self.kind, Kind::Comma | Kind::Colon | Kind::Stop)
    }
}

pub fn tokens(sentence: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (index, part) in sentence.split('`').enumerate() {
        if index % 2 == 1 {
            tokens.push(other(Kind::Code, part.trim()));
            continue;
        }
        for (index, part) in part.split(['"', '“', '”']).enumerate() {
            match index % 2 {
                1 if part.trim().contains(' ') => tokens.push(other(Kind::Quotation, part)),
                _ => part
                    .split_inclusive(['—', ',', ';'])
                    .flat_map(str::split_whitespace)
                    .for_each(|word| push_word(word, &mut tokens)),
            }
        }
    }
    tokens
}

fn push_word<'a>(written: &'a str, tokens: &mut Vec<Token<'a>>) {
    let is_mark = |c| ".,;:!?)—–…".contains(c);
    let text = written.trim_start_matches('(').trim_end_matches(is_mark);
    // Stars are emphasis, unless they belong to a glob.
    let text = match text.trim_matches('*') {
        bare if bare.trim_end_matches(is_mark).contains(['/', '.']) => text,
        bare => bare.trim_end_matches(is_mark),
    };
    let word = |text: &'a str| {
        let word = text.to_lowercase().replace('’', "'");
        // An opening quotation mark stays, so that the word matches nothing.
        let word = if word.starts_with('\'') { word } else { word.replace('\'', "") };
        Token { kind: Kind::Word, text, word }
    };
    tokens.extend(written.starts_with('(').then(|| other(Kind::Stop, "(")));
    match text.split_once('/') {
        _ if among(text, "& +") => tokens.push(word("and")),
        Some((first, second))
            if ["commit push merge", "main master develop trunk"]
                .iter()
                .any(|words| among(first, words) && among(second, words)) =>
        {
            tokens.extend([word(first), word("or"), word(second)])
        }
        _ if text.contains(char::is_alphanumeric) => tokens.push(word(text)),
        _ => {}
    }
    let end = written.trim_end_matches('*');
    if end.ends_with(':') || among(end, "-> => →") {
        tokens.push(other(Kind::Colon, ":"));
    } else if end.ends_with(',') {
        tokens.push(other(Kind::Comma, ","));
    } else if end.ends_with([';', '—', '–', ')', '…']) || end.ends_with("..") || among(end, "- --")
    {
        tokens.push(other(Kind::Stop, ";"));
    }
}

fn other(kind: Kind, text: &str) -> Token<'_> {
    Token { kind, text, word: String::new() }
}

/// The tokens that are still to be read.
#[derive(Debug, Clone, Copy)]
pub struct Cursor<'t>(pub &'t [Token<'t>]);

impl<'t> Cursor<'t> {
    /// Takes the longest of the `phrases`, which are separated by `|`, and says whether there was one.
    pub fn eat(&mut self, phrases: &str) -> bool {
        let first = self.0.first().map_or("", |token| &token.word);
        if first.is_empty() || !phrases.contains(first) {
            return false;
        }
        // Bytes are split far faster than characters, and a scan runs this for every sentence.
        let length = |phrase: &[u8]| {
            let mut tokens = self.0.iter();
            phrase.split(|byte| *byte == b' ').try_fold(0, |length, word| {
                (tokens.next()?.word.as_bytes() == word).then_some(length + 1)
            })
        };
        let all = phrases.as_bytes().split(|byte| *byte == b'|');
        let longest = all.filter(|it| it.starts_with(first.as_bytes())).filter_map(length).max();
        self.0 = &self.0[longest.unwrap_or(0)..];
        longest.is_some()
    }

    /// `eat`, for a phrase that must be there.
    pub fn need(&mut self, phrases: &str) -> Option<()> {
        self.eat(phrases).then_some(())
    }

    /// Takes any number of the `phrases`.
    pub fn skip(&mut self, phrases: &str) {
        while self.eat(phrases) {}
    }

    pub fn starts(mut self, phrases: &str) -> bool {
        self.eat(phrases)
    }

    /// Whether any of the `phrases` is still to come.
    pub fn has(self, phrases: &str) -> bool {
        (0..self.0.len()).any(|at| Self(&self.0[at..]).starts(phrases))
    }

    pub fn eat_comma(&mut self) -> bool {
        self.take(|token| (token.kind == Kind::Comma).then_some(())).is_some()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'t Token<'t>) -> Option<T>) -> Option<T> {
        let (first, rest) = self.0.split_first()?;
        read(first).inspect(|_| self.0 = rest)
    }

    /// Takes what `read` reads, or nothing if it fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// One item or more, joined by commas, "and" or "or".
    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![self.attempt(&item)?];
        let next = |cursor: &mut Self| {
            let is_joined = cursor.eat_comma() | cursor.eat("and|or|nor");
            is_joined.then(|| item(cursor))?
        };
        items.extend(std::iter::from_fn(|| self.attempt(next)));
        Some(items)
    }

    /// Takes the rest of the clause.
    pub fn rest_of_clause(&mut self) -> Self {
        let end = self.0.iter().position(Token::is_punctuation).unwrap_or(self.0.len());
        let clause;
        (clause, self.0) = self.0.split_at(end);
        Self(clause)
    }
}
