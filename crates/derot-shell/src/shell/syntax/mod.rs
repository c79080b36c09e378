//! Shell syntax as a small tree, with no opinion on what any command does.
//!
//! The grammar is brush-parser's. Its tokenizer recurses without a limit and leaves substitutions
//! as text, so `lexer` feeds it instead, and keeps the input within the limits below.

mod lexer;
pub(super) mod rough;

use brush_parser::{ParserOptions, ast};

/// Here-documents count toward this, and toward none of the other limits.
pub const MAX_BYTES: usize = 1 << 20;
/// Words and operators in one command line.
pub const MAX_TOKENS: usize = 4096;
/// Substitutions, subshells, groups, loops and conditions inside one another. A `case` counts twice.
pub const MAX_DEPTH: usize = 10;

/// Why a line cannot be followed in full, least serious first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// A syntax error, or a construct that we do not model.
    Syntax,
    TooDeep,
    TooLarge,
}

impl Unread {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Syntax => "it does not parse as a shell line",
            Self::TooDeep => "it is nested too deeply",
            Self::TooLarge => "it has too many commands, words or files",
        }
    }
}

pub fn read(source: &str) -> Result<Node, Unread> {
    if source.len() > MAX_BYTES { Err(Unread::TooLarge) } else { lexer::read(source) }
}

/// For callers that do not care why it fails.
pub fn parse(source: &str) -> Option<Node> {
    read(source).ok()
}

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Command(Command),
    /// Joined by `;` or line ends. Also a `{ }` group.
    Sequence(Vec<Node>),
    /// Joined by `&&` and `||`.
    Chain(Box<Node>, Vec<(Join, Node)>),
    Pipe(Vec<Node>),
    Not(Box<Node>),
    Background(Box<Node>),
    Subshell(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    /// Tests with their bodies, then the `else`.
    If(Vec<(Node, Node)>, Option<Box<Node>>),
    /// Runs any number of times: the inside of a loop, or the arms of a `case`.
    Repeat(Vec<Node>),
    /// The variable, its values and the body.
    For(String, Vec<Word>, Box<Node>),
    /// A definition, which runs nothing.
    Function(String, Box<Node>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    And,
    Or,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// Leading `NAME=value` words included.
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Word {
    /// As typed.
    pub raw: String,
    /// Without quotes. Expansions stay as typed, but `$(cat <<EOF)` is its document.
    pub value: String,
    /// Holds an expansion, so `value` is not what the program receives.
    pub dynamic: bool,
    pub substitutions: Vec<Node>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Redirect {
    Write {
        fd: i32,
        target: Word,
        append: bool,
    },
    /// `2>&1` is `fd: 2, onto: 1`.
    Merge {
        fd: i32,
        onto: i32,
    },
    Read(Word),
    /// A here-document or here-string.
    Document(Word),
}

impl Word {
    /// The name and value of `NAME=value`.
    pub fn assignment(&self) -> Option<(&str, &str)> {
        assignment(&self.value).filter(|(name, _)| self.raw.starts_with(name))
    }

    fn literal(text: &str) -> Self {
        Self { raw: text.to_owned(), value: text.to_owned(), ..Self::default() }
    }
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let end = word.bytes().position(|b| !b.is_ascii_alphanumeric() && b != b'_')?;
    let (name, rest) = word.split_at(end);
    let value = rest.strip_prefix('=').or_else(|| rest.strip_prefix("+="))?;
    name.starts_with(|c: char| !c.is_ascii_digit()).then_some((name, value))
}

/// Builds the tree for one level of substitution. The grammar sees `words[n]` as `w{n}`.
fn build(tokens: &[brush_parser::Token], words: Vec<Word>) -> Option<Node> {
    if tokens.is_empty() {
        return Some(Node::Sequence(Vec::new()));
    } else if tokens.len() == words.len() {
        // Nothing but words. The grammar is the slowest part of reading a line.
        return Some(Node::Command(Command { words, redirects: Vec::new() }));
    }
    let program = brush_parser::parse_tokens(tokens, &ParserOptions::default()).ok()?;
    Builder { words }.items(program.complete_commands.iter().flat_map(|list| &list.0))
}

struct Builder {
    words: Vec<Word>,
}

impl Builder {
    fn items<'a>(
        &mut self,
        items: impl Iterator<Item = &'a ast::CompoundListItem>,
    ) -> Option<Node> {
        let nodes = items.map(|ast::CompoundListItem(chain, separator)| {
            let node = self.chain(chain)?;
            Some(match separator {
                ast::SeparatorOperator::Async => Node::Background(Box::new(node)),
                ast::SeparatorOperator::Sequence => node,
            })
        });
        Some(one_or(nodes.collect::<Option<_>>()?, Node::Sequence))
    }

    fn list(&mut self, list: &ast::CompoundList) -> Option<Node> {
        self.items(list.0.iter())
    }

    fn chain(&mut self, chain: &ast::AndOrList) -> Option<Node> {
        let first = self.pipeline(&chain.first)?;
        let rest = chain.additional.iter().map(|link| match link {
            ast::AndOr::And(next) => Some((Join::And, self.pipeline(next)?)),
            ast::AndOr::Or(next) => Some((Join::Or, self.pipeline(next)?)),
        });
        let rest: Vec<_> = rest.collect::<Option<_>>()?;
        Some(if rest.is_empty() { first } else { Node::Chain(Box::new(first), rest) })
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Option<Node> {
        let parts = pipeline.seq.iter().map(|command| self.command(command));
        let node = one_or(parts.collect::<Option<_>>()?, Node::Pipe);
        Some(if pipeline.bang { Node::Not(Box::new(node)) } else { node })
    }

    fn command(&mut self, command: &ast::Command) -> Option<Node> {
        match command {
            ast::Command::Simple(simple) => {
                let mut command = Command::default();
                for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
                    self.item(item, &mut command)?;
                }
                command.words.extend(simple.word_or_name.as_ref().map(|name| self.word(name)));
                for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
                    self.item(item, &mut command)?;
                }
                Some(Node::Command(command))
            }
            ast::Command::Compound(compound, None) => self.compound(compound),
            ast::Command::Compound(compound, Some(list)) => {
                let mut redirects = Vec::new();
                for redirect in &list.0 {
                    self.redirect(redirect, &mut redirects)?;
                }
                Some(Node::Redirected(Box::new(self.compound(compound)?), redirects))
            }
            ast::Command::Function(function) => {
                let body = self.compound(&function.body.0).unwrap_or(Node::Sequence(Vec::new()));
                Some(Node::Function(self.word(&function.fname).value, Box::new(body)))
            }
            ast::Command::ExtendedTest(..) => None,
        }
    }

    fn compound(&mut self, compound: &ast::CompoundCommand) -> Option<Node> {
        use ast::CompoundCommand as C;
        Some(match compound {
            C::BraceGroup(group) => self.list(&group.list)?,
            C::Subshell(subshell) => Node::Subshell(Box::new(self.list(&subshell.list)?)),
            C::ForClause(clause) => {
                let name = self.named(&clause.variable_name).value;
                let values = clause.values.iter().flatten().map(|word| self.word(word)).collect();
                Node::For(name, values, Box::new(self.list(&clause.body.list)?))
            }
            C::CaseClause(clause) => {
                let inner = self.word(&clause.value).substitutions.into_iter();
                let mut nodes: Vec<_> = inner.map(Box::new).map(Node::Subshell).collect();
                let arms = clause.cases.iter().filter_map(|case| case.cmd.as_ref());
                nodes.push(Node::Repeat(arms.map(|arm| self.list(arm)).collect::<Option<_>>()?));
                Node::Sequence(nodes)
            }
            C::WhileClause(clause) | C::UntilClause(clause) => {
                Node::Repeat(vec![self.list(&clause.0)?, self.list(&clause.1.list)?])
            }
            C::IfClause(clause) => {
                let mut arms = vec![(self.list(&clause.condition)?, self.list(&clause.then)?)];
                let mut otherwise = None;
                for arm in clause.elses.iter().flatten() {
                    match &arm.condition {
                        Some(test) => arms.push((self.list(test)?, self.list(&arm.body)?)),
                        None => otherwise = Some(Box::new(self.list(&arm.body)?)),
                    }
                }
                Node::If(arms, otherwise)
            }
            C::Arithmetic(_) | C::ArithmeticForClause(_) | C::Coprocess(_) => return None,
        })
    }

    fn item(&mut self, item: &ast::CommandPrefixOrSuffixItem, into: &mut Command) -> Option<()> {
        match item {
            ast::CommandPrefixOrSuffixItem::Word(word) => into.words.push(self.word(word)),
            ast::CommandPrefixOrSuffixItem::IoRedirect(redirect) => {
                self.redirect(redirect, &mut into.redirects)?;
            }
            _ => return None,
        }
        Some(())
    }

    fn redirect(&mut self, redirect: &ast::IoRedirect, into: &mut Vec<Redirect>) -> Option<()> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect as Io};
        let both = |target, append| {
            [Redirect::Write { fd: 1, target, append }, Redirect::Merge { fd: 2, onto: 1 }]
        };
        match redirect {
            Io::HereString(_, word) => into.push(Redirect::Document(self.word(word))),
            Io::OutputAndError(word, append) => into.extend(both(self.word(word), *append)),
            Io::File(fd, _, Target::Fd(onto)) => {
                into.push(Redirect::Merge { fd: fd.unwrap_or(1), onto: *onto });
            }
            Io::File(fd, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let (fd, target) = (fd.unwrap_or(1), self.word(word));
                match (kind, target.value.parse()) {
                    (Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput, _) => {
                        into.push(Redirect::Read(target));
                    }
                    (Kind::DuplicateOutput, Ok(onto)) => into.push(Redirect::Merge { fd, onto }),
                    (Kind::DuplicateOutput, _) if target.value == "-" => {
                        let target = Word::literal("/dev/null");
                        into.push(Redirect::Write { fd, target, append: false });
                    }
                    (Kind::DuplicateOutput, _) => into.extend(both(target, false)),
                    _ => {
                        let append = matches!(kind, Kind::Append);
                        into.push(Redirect::Write { fd, target, append });
                    }
                }
            }
            Io::HereDocument(..) | Io::File(_, _, Target::ProcessSubstitution(..)) => return None,
        }
        Some(())
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        self.named(&word.value)
    }

    fn named(&mut self, stand_in: &str) -> Word {
        let index = stand_in.strip_prefix('w').and_then(|n| n.parse::<usize>().ok());
        match index.and_then(|index| self.words.get_mut(index)) {
            Some(slot) => std::mem::take(slot),
            // A reserved word used as an argument.
            None => Word::literal(stand_in),
        }
    }
}

fn one_or(nodes: Vec<Node>, many: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(many, |[node]| node)
}
