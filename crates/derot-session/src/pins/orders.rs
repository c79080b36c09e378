//! Finds the `pin:`, `pin project:` and `unpin:` lines of a message, skipping those inside code
//! fences, quotations and tags.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PinCommand<'a> {
    Pin(&'a str),
    PinToProject(&'a str),
    Unpin(&'a str),
}

/// A person's prompt, taken apart.
pub struct Typed<'a> {
    pub orders: Vec<PinCommand<'a>>,
    /// The prompt without them, so that no quotation of it brings back a lifted pin.
    pub rest: Cow<'a, str>,
}

impl<'a> Typed<'a> {
    pub fn read(prompt: &'a str) -> Self {
        if !may_have_orders(prompt) {
            return Self { orders: Vec::new(), rest: prompt.into() };
        }
        let (mut orders, mut rest) = (Vec::new(), String::new());
        let mut closer = None::<String>;
        for (at, line, is_code) in derot_text::markdown::lines(prompt) {
            if closer.is_some() {
                closer = closer.take_if(|end| !line.contains(end.as_str()));
            } else if let Some(order) = order(line).filter(|_| !is_code) {
                orders.push(order);
                continue;
            } else if !is_code {
                closer =
                    opens(line, derot_text::text::head(&prompt[at + line.len()..], LOOK_AHEAD));
            }
            rest.push_str(line);
        }
        Self { orders, rest: rest.into() }
    }

    /// Whether there is so much else in the prompt that an order may have come in with a paste.
    /// Most hosts do not mark what was pasted.
    pub fn may_hold_paste(&self) -> bool {
        let lines = self.rest.lines().filter(|line| !line.trim().is_empty());
        self.rest.len() > TYPED_AT_MOST.0 || lines.count() > TYPED_AT_MOST.1
    }
}

/// What an agent's reply asks to have pinned. Models like to put such a line in bold or as code.
pub fn requests(reply: &str) -> impl Iterator<Item = PinCommand<'_>> {
    let lines = derot_text::words::own_lines(if may_have_orders(reply) { reply } else { "" });
    lines.filter_map(|line| {
        let line = derot_text::words::unbulleted(line.trim());
        let line = line.strip_prefix('`').and_then(|l| l.strip_suffix('`')).unwrap_or(line);
        match order(line.trim_matches('*'))? {
            PinCommand::Pin(words) => Some(PinCommand::Pin(words.trim_start_matches(['*', ' ']))),
            order @ PinCommand::PinToProject(_) => Some(order),
            PinCommand::Unpin(_) => None,
        }
    })
}

/// The bytes and lines that a message may have besides its orders, and still pass for typed.
const TYPED_AT_MOST: (usize, usize) = (600, 3);

/// How far off the end of a quotation or a tag is looked for.
const LOOK_AHEAD: usize = 32 << 10;

/// A full-width colon is what Chinese and Japanese keyboards give.
const COLONS: [char; 2] = [':', '：'];

/// A cheap test first, since nearly every message has no such line.
fn may_have_orders(message: &str) -> bool {
    let follows_verb = |(at, _)| {
        let before = message[..at].trim_end_matches(' ').as_bytes();
        before.last_chunk::<3>().is_some_and(|word| word.eq_ignore_ascii_case(b"pin"))
            || before.last_chunk::<11>().is_some_and(|it| it.eq_ignore_ascii_case(b"pin project"))
    };
    COLONS.into_iter().any(|colon| message.match_indices(colon).any(follows_verb))
}

fn order(line: &str) -> Option<PinCommand<'_>> {
    let text = line.trim_start_matches(' ');
    let (verb, words) = text.split_once(COLONS).filter(|_| line.len() - text.len() < 4)?;
    let (verb, words) = (verb.trim_end_matches(' '), words.trim());
    // A number alone is a pasted setting. In capitals, so is one word, or a number with a remark
    // after it: that is someone's PIN, which must not be repeated.
    let is_rule = match verb {
        "PIN" if words.is_ascii() => {
            words.contains(' ') && !words.split(' ').next()?.contains(|c: char| c.is_ascii_digit())
        }
        _ => true,
    };
    match verb.to_ascii_lowercase().as_str() {
        "pin" if is_rule && words.contains(char::is_alphabetic) => Some(PinCommand::Pin(words)),
        "pin project" => Some(PinCommand::PinToProject(words)),
        "unpin" => Some(PinCommand::Unpin(words)),
        _ => None,
    }
}

/// What will end the quotation or tag that this line leaves open.
fn opens(line: &str, following: &str) -> Option<String> {
    let line = derot_text::words::unbulleted(line.trim());

    let tag = line.strip_prefix('<').and_then(|rest| rest.split([' ', '>']).next());
    let quote = line.rmatch_indices('"').next().filter(|_| line.matches('"').count() % 2 == 1);
    let end = match (tag, quote) {
        (Some(name), _) if !line.contains(&format!("</{name}")) => format!("</{name}"),
        // A quotation mark right after a digit or letter opens nothing, as in `15" screen`.
        (_, Some((at, _))) if !line[..at].ends_with(char::is_alphanumeric) => "\"".to_owned(),
        _ if line.matches('“').count() > line.matches('”').count() => "”".to_owned(),
        _ => return None,
    };
    following.contains(&end).then_some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_are_whole_lines() {
        let typed =
            Typed::read("Fix it.\r\npin: Never edit db/.  \r\nUnpin: old\nthe pin: is loose");
        assert_eq!(typed.orders, [PinCommand::Pin("Never edit db/."), PinCommand::Unpin("old")]);
        assert_eq!(typed.rest, "Fix it.\r\nthe pin: is loose");
    }

    #[test]
    fn the_word_counts_however_it_is_typed() {
        for line in ["PIN: Use pnpm.", "PIn:Use pnpm.", "pin : Use pnpm.", "pin：Use pnpm."] {
            assert_eq!(Typed::read(line).orders, [PinCommand::Pin("Use pnpm.")], "{line}");
        }
        assert_eq!(Typed::read("Pin Project: a").orders, [PinCommand::PinToProject("a")]);
        assert_eq!(Typed::read("UNPIN: all").orders, [PinCommand::Unpin("all")]);
    }

    #[test]
    fn what_is_quoted_orders_nothing() {
        for quoted in [
            "```\npin: a\n```",
            "````md\n```\npin: a\n```\n````",
            "~~~\n```\npin: a\n~~~",
            "see ```\npin: a\n```",
            "> pin: a",
            "    pin: a",
            "\"pin: a\"",
            "It says \"first\npin: a\nlast\"",
            "\"\"\"\npin: a\n\"\"\"",
            "<pasted id=1>\npin: a\n</pasted>",
            "pin: 13",
            "PIN: secret",
            "PIN: 4821 for the test card",
        ] {
            let prompt = format!("A 27\" screen.\n{quoted}\npin: say \"b\"");
            assert_eq!(Typed::read(&prompt).orders, [PinCommand::Pin("say \"b\"")], "{quoted}");
        }
        assert_eq!(Typed::read("```\npin: a").orders, []);
    }

    #[test]
    fn an_agent_may_dress_its_request() {
        let reply = "**pin:** One.\n`pin: Two.`\n- pin: Three.\nunpin: Four.\n> pin: Five.";
        assert_eq!(
            requests(reply).collect::<Vec<_>>(),
            ["One.", "Two.", "Three."].map(PinCommand::Pin)
        );
    }
}
