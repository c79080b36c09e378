//! Turns a sentence into what it forbids.
//!
//! A clause is translated only if every word of it is understood, and nothing else in the sentence
//! makes it conditional or someone else's. An unknown word may be a condition, and a rule that
//! ignored it would stop what the user allows.

mod actions;
mod foreign;
mod forms;
mod generated;
mod objects;

pub(crate) use self::actions::{CHANGING, DEPENDENCIES};
pub(crate) use self::objects::glob;
pub use self::objects::{is_command, is_literal};
use crate::ban::{Ban, Span, Translation};
use crate::tokens::{Cursor, Kind, Token, tokens};

/// No longer sentence is read.
pub(crate) const MAX_BYTES: usize = 400;
/// These open an order, and add nothing to it.
pub(crate) const LEADS: &str = "please|pls|plz|and|but|so|then|also|just|ok|okay|oh|btw|now|again|yes|yeah|\
    always|you|agents|you must|you should|you need to|you have to|must|remember|remember to|\
    make sure|make sure to|make sure that|be sure|be sure to|be careful|ensure|ensure that|try|\
    i said|i want you to|can you|could you|lets|definitely|absolutely|important|for now|\
    from now on|going forward|in the future|whatever you do|dont forget to|do not forget to";
const CONDITIONS: &str = "if|when|whenever|unless|until|till|while|except|excepting|during|after|once|\
    otherwise|in case|other than|apart from|aside from|besides|where|depending";
/// Clauses of time that hold in any case.
const IDLE: &str = "when youre done|when you are done|when done|when you finish|when finished|\
    once youre done|once you are done|once done|after that|while youre at it|if possible|\
    if you can|if you dont mind";
/// Before a rule, these show that it is reported, supposed or meant for a program.
const HEARSAY: &str = "says|say|saying|wrote|writes|reads|states|tells|telling|tell|told me|he|she|\
    they said|according to|suppose|imagine|maybe|perhaps|should|would|shall|option|e.g|eg|example|\
    rule that|rule to|rule like|instruct|mode";
const SUBJECTS: &str = "i|we|they|it|the|a|an|this|that|these|those|there|my|our|some|users|people|\
    how|why|what|is|are|does|do i|can i|can we";
const LABELS: &str = "important note rule rules reminder remember thing constraint constraints critical \
    ps nb also please btw again caveat request condition requirement";
const STANDING: &str =
    "never|always|ever|from now on|going forward|in the future|each|every|anymore";
const AWHILE: &str = "yet|just yet|for now|right now|now|for the moment|at the moment|at this point|\
    at this stage|this time|for this|for this one|for this task|for this change|for this fix|today|\
    for the time being|in this pr|for this pr";
const EMPTY: &str = "please|pls|at all|ever|again|anymore|any more|directly|manually|by hand|yourself|\
    here|in this repo|in this repository|in this project|to this project|to the project|to git|\
    to the remote|to remote|to origin|to github|upstream|anywhere|either|though|tho|ok|okay|thanks|\
    for me|automatically|on your own|this session|in this session|from now on|going forward|\
    in the future|under any circumstances|no matter what|allowed|afterwards|at the end";

/// What a sentence forbids, in its order.
pub fn translate(sentence: &str) -> Vec<Translation> {
    split(sentence).0
}

/// The rules of a sentence, and its other words.
pub(crate) fn split(sentence: &str) -> (Vec<Translation>, Vec<Token<'_>>) {
    let tokens = tokens(sentence);
    let mut opening = Cursor(&tokens);
    opening.skip("ok|okay|so|and|but|also|now|please");
    let is_question = sentence.ends_with('?') && !opening.starts("can you|could you|would you");
    if is_question || sentence.len() > MAX_BYTES {
        return (Vec::new(), tokens);
    } else if let Some(found) = foreign::translate(sentence) {
        return (found, Vec::new());
    }
    let (mut found, mut others, mut at) = (Vec::new(), Vec::new(), 0);
    while at < tokens.len() {
        let mut cursor = Cursor(&tokens[at..]);
        match rule_at(&tokens[..at], &mut cursor) {
            Some(rules) => found.extend(rules),
            None if cursor.eat(IDLE) => {}
            None => others.extend(cursor.take(|_| Some(tokens[at].clone()))),
        }
        at = tokens.len() - cursor.0.len();
    }
    if Cursor(&others).has(CONDITIONS) {
        return (Vec::new(), tokens);
    }
    // "Never run `pytest`; use `uv run pytest`" recommends a command that the ban would match.
    let is_advised =
        |it: &String| others.iter().any(|t| t.kind == Kind::Code && t.text.contains(it));
    found.retain(|it| !matches!(&it.ban, Ban::Running(all) if all.iter().any(is_advised)));
    if Cursor(&others).has("for now|for the moment|this time|for this task") {
        found.iter_mut().for_each(|it| it.span = it.span.min(Span::Awhile));
    }
    (found, others)
}

/// The rule that starts at the cursor, if what comes `before` lets one start there.
fn rule_at(before: &[Token], cursor: &mut Cursor) -> Option<Vec<Translation>> {
    let start = *cursor;
    let by_hand = |rest: &mut Cursor| {
        let globs = generated::referred_to(before, rest)?;
        let Tail { span, has_exception } = tail(rest)?;
        let span = span.unwrap_or(Span::Standing);
        Some(vec![Translation { ban: Ban::Changing(globs), span, has_exception }])
    };
    if !Cursor(before).has(HEARSAY)
        && let Some(found) = cursor.attempt(by_hand)
    {
        return Some(found);
    }
    let is_aside = cursor.starts("without");
    if !(is_aside || starts_clause(before, start)) || !is_addressed(before, start) {
        return None;
    }
    let (actions, tail) = match is_aside {
        true => cursor.attempt(|rest| {
            rest.need("without")?;
            Some((actions::actions(rest)?, tail(rest)?))
        }),
        false => cursor.attempt(order),
    }?;
    let words = Cursor(&start.0[..start.0.len() - cursor.0.len()]);
    let asks = words.has("ask|check with|confirm with|approval") || tail.has_exception;
    let is_standing = words.has(STANDING) || Cursor(before).has("from now on|going forward");
    let translation = |(ban, longest): actions::Action| {
        let span = match tail.span {
            // Such a ban would stop nearly all later work, whatever the user asked for.
            _ if longest == Span::Request => Span::Request,
            Some(span) => span,
            None if words.has("for now|hold off") => Span::Awhile,
            None if is_standing || asks => Span::Standing,
            None if is_aside => Span::Request,
            None => longest.min(Span::Session),
        };
        Translation { ban, span, has_exception: asks }
    };
    Some(actions.into_iter().map(translation).collect())
}

/// A whole clause in one of the forms. Each is tried after each lead, since a word such as "must"
/// may be either.
fn order(cursor: &mut Cursor) -> Option<(Vec<actions::Action>, Tail)> {
    // These are complaints.
    let is_complaint = cursor.starts("you dont|you do not|you never|you always|you use|you run");
    if is_complaint && !cursor.starts(forms::NEEDLESS) {
        return None;
    }
    loop {
        let whole = |form: &forms::Form| cursor.attempt(|rest| Some((form(rest)?, tail(rest)?)));
        if let Some(found) = forms::ALL.iter().find_map(whole) {
            return Some(found);
        } else if !cursor.eat("you") {
            cursor.need(LEADS)?;
        }
    }
}

fn starts_clause(before: &[Token], cursor: Cursor) -> bool {
    before.last().is_none_or(Token::is_punctuation) || cursor.starts("and|but|so|please")
}

/// Whether the sentence so far leaves the clause an order to the agent, for all of its work.
fn is_addressed(before: &[Token], cursor: Cursor) -> bool {
    let mut opening = Cursor(before);
    opening.skip("ok|okay|so|and|but|also|now|yes|no");
    // "They edit and don't commit" shares its subject.
    let shares_subject = opening.starts(SUBJECTS)
        && before.last().is_some_and(|last| !last.is_punctuation())
        && !cursor.starts("please|but please|so");
    let is_labelled = |pair: &[Token]| pair[1].kind == Kind::Colon && !pair[0].is(LABELS);
    // "In CI, use npm".
    let is_limited = opening.starts("in|on|for|inside|under|with")
        && !opening
            .starts("for now|for this task|in this repo|in this project|in the future|in general");
    // "It is a rename, no code changes".
    let describes =
        opening.starts(SUBJECTS) && cursor.starts("no code|no edits|no file|no changes");
    !shares_subject
        && !describes
        && !is_limited
        && !before.windows(2).any(is_labelled)
        && !Cursor(before).has(HEARSAY)
}

#[derive(Default)]
struct Tail {
    span: Option<Span>,
    has_exception: bool,
}

/// The rest of a clause, if it says no more than how long the rule holds.
fn tail(cursor: &mut Cursor) -> Option<Tail> {
    let mut tail = Tail::default();
    loop {
        if cursor.eat(EMPTY) || cursor.eat(IDLE) {
            continue;
        } else if cursor.eat(AWHILE) {
            tail.span = Some(Span::Awhile);
        } else if let Some(span) = cursor.attempt(leave) {
            tail = Tail { span: Some(span), has_exception: true };
        } else {
            let ends = "because|since|as it|as i|as they|as we|so|but|just|and|ill|i will|its|theyre|let me";
            // "As the address is fixed" is a reason, and "as the bot" is not.
            let is_reason =
                cursor.starts("as the|as that|as this") && cursor.has("is|are|has|will");
            let is_over = cursor.0.first().is_none_or(Token::is_punctuation);
            return (is_over || is_reason || cursor.starts(ends)).then_some(tail);
        }
    }
}

/// "Unless I ask", "without my approval", "until I have reviewed it".
fn leave(cursor: &mut Cursor) -> Option<Span> {
    cursor.eat_comma();
    let is_once = cursor.starts("until|till|before");
    cursor.need("until|till|before|unless|without|when|if|after|once")?;
    let negated = cursor.has("not|dont|havent|didnt");
    let clause = cursor.rest_of_clause();
    let is_the_users = clause.starts(
        "i|ive|my|me|asking|asked|being|told|explicit|explicitly|permission|approval|checking|\
         confirming|the user|youre told|you are told|youre asked|you ask",
    );
    let says = "ask|asks|asked|asking|say|says|tell|told|permission|approval|approve|approved|ok|okay|\
        go-ahead|confirm|confirming|confirmation|with me|request|requested";
    match (is_the_users && !negated, clause.has(says)) {
        (true, true) => Some(if is_once { Span::Session } else { Span::Standing }),
        (true, false)
            if clause.has("review|reviewed|check|checked|tested|test|look|looked|seen") =>
        {
            Some(Span::Awhile)
        }
        _ => None,
    }
}

/// Whether a sentence forbids or requires tool calls, even if in a way that is not translated.
pub fn is_about_calls(sentence: &str) -> bool {
    let (found, tokens) = split(sentence);
    if !found.is_empty() {
        return true;
    }
    let (all, rests) = (Cursor(&tokens), (0..tokens.len()).map(|at| (at, Cursor(&tokens[at..]))));
    let is_code = |rest: Cursor| {
        rest.0.first().is_some_and(|it| it.kind == Kind::Code && is_command(it.text))
    };
    let mut bans = rests.clone().filter_map(|(at, mut rest)| {
        starts_clause(&tokens[..at], rest).then_some(())?;
        rest.skip("you|agents|we|please|and|but|so|important");
        rest.eat(forms::DONT).then_some(rest)
    });
    if let Some(mut ban) = bans.next() {
        let steps = "commit|push|force|force-push|merge|rebase|amend|deploy|publish|install";
        return match () {
            () if ban.eat(steps) => !ban.0.is_empty(),
            () if ban.eat(actions::RUNNING) => is_code(ban),
            () => {
                ban.eat(CHANGING)
                    && ban.rest_of_clause().0.iter().take(4).any(|it| glob(it).is_some())
            }
        };
    }
    let runs = rests.clone().any(|(_, mut rest)| rest.eat("run") && is_code(rest));
    let on_change = all.starts("if|when|whenever|after")
        && (all.has(CHANGING) || all.has("changes|changed|edits|modified|add|adding"));
    let gates = rests.clone().any(|(_, mut rest)| forms::gated(&mut rest).is_some());
    gates && all.has("run") && all.has("always|must") || runs && (on_change || all.has("always"))
}
