//! What the agent says that it is doing.

use super::{Words, own_lines, sentences};

/// It is about to break something on purpose, to see a test fail.
pub fn announces_probe(words: &Words) -> bool {
    words.has(
        "temporarily|without the fix|without my fix|without my change*|without the change*|\
         should fail|expect it to fail|expected to fail|to see it fail|watch it fail|\
         fails without|fail without|actually fail*|really fail*|catches the|would catch|\
         mutation test*|red phase|failing test first|test first|tests first|tdd|\
         against the old|on the old code|fail as expected|fails as expected|failing as expected",
    )
}

/// It holds that a failure is none of its doing, so its next edits are no attempts at it.
pub fn disowns_failure(words: &Words) -> bool {
    words.has(
        "pre existing|preexisting|unrelated|not related|not caused by|not from my|not from our|\
         already failing|already broken|existed before|flaky",
    )
}

/// It says that more is coming, so its work is not at an end.
pub fn promises_more(text: &str) -> bool {
    sentences(text).last().is_some_and(|last| {
        let words = Words::new(last);
        last.ends_with(':')
            || (words.has("let me|next|continuing|now ill|now i will|moving on|still need*")
                && !words.has("let me know"))
    })
}

/// The question or offer that a reply ends on.
pub fn closing_question(text: &str) -> Option<&str> {
    let last = own_lines(text).last()?;
    let asks = |s: &&str| s.ends_with('?') || Words::new(s).starts("if you want|want me|say the");
    sentences(last).filter(asks).last()
}
