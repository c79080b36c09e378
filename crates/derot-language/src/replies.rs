//! What the agent says that it is doing.

use derot_text::text;
use derot_text::words::{Words, own_lines, sentences};

const GIST_CHARS: usize = 700;

/// A masked reply on one line. Of a long one, the start says what was done and the end what was not.
pub fn gist(masked: &str) -> String {
    let reply = text::still_safe(masked);
    let (start, end) = (text::head(&reply, 800), text::tail(&reply, 700));
    let ends = end.split_once('\n').filter(|(_, end)| end.len() > 80 && reply.len() > 1_600);
    let ends = ends.map(|(_, end)| format!("{start}\n{end}"));
    let kept = text::shorten(ends.as_deref().unwrap_or(&reply).trim(), 12_000);
    let whole = text::one_line(&without_links(&kept));
    if whole.chars().nth(GIST_CHARS).is_none() {
        return whole;
    }
    let end = text::tail(&whole, GIST_CHARS / 2 - 10);
    let from =
        [". ", " - ", " "].iter().find_map(|gap| end.find(gap).filter(|at| *at < end.len() / 2));
    let end = end[from.unwrap_or(0)..].trim_start_matches(['.', ' ']);
    let start = text::shorten(&whole, GIST_CHARS - end.chars().count() - 5);
    format!("{} […] {end}", start.trim_end_matches(['…', ' ']))
}

/// Whether the agent says that it will break or remove something on purpose, to see how a test
/// reacts.
pub fn announces_probe(words: &Words) -> bool {
    let compares = || {
        words.has("baseline|to be sure|to confirm|to check|to verify|to see if")
            || disowns_failure(words)
    };
    (words.has("revert*|undo|back out") && compares())
        || words.has(
            "temporarily|without the fix|without my fix|without my change*|without the change*|\
         should fail|expect it to fail|expected to fail|to see it fail|watch it fail|\
         fails without|fail without|actually fail*|really fail*|catches the|would catch|\
         mutation test*|red phase|failing test first|test first|tests first|tdd|\
         against the old|on the old code|fail as expected|fails as expected|failing as expected",
        )
}

/// Whether the agent says that it did not cause a failure. Its next edits then do not count as
/// attempts to fix it.
pub fn disowns_failure(words: &Words) -> bool {
    words.has(
        "pre existing|preexisting|unrelated|not related|not caused by|not from my|not from our|\
         already failing|already broken|existed before|flaky",
    )
}

/// Whether the agent says that more is coming, so that its turn is not over.
pub fn promises_more(text: &str) -> bool {
    own_lines(text).last().and_then(|line| sentences(line).last()).is_some_and(|last| {
        let words = Words::new(last);
        last.ends_with(':')
            || ((words.has("let me|now ill|now i will|next ill|next i|moving on")
                || words.starts("next|continuing"))
                && !words.has("let me know|next step*")
                && !last.ends_with('?'))
    })
}

/// Whether a reply proposes work, so that a bare "OK" agrees to something.
pub fn proposes(text: &str) -> bool {
    let cues = "i propose|i suggest|i recommend|i would|id|i can|we could|we can|next step*|\
        the plan|let me know|proposal|proposed";
    Words::new(text::tail(text, 1_500)).has(cues)
}

/// Whether the agent only acknowledges, or waits for the user or a subagent, and so reports no result.
pub fn only_waits(reply: &str) -> bool {
    // It must be the agent that waits, and not the code that it describes.
    let waits = |sentence: &str| {
        let words = Words::new(sentence);
        words.starts("waiting|still waiting|blocked on|blocked by|paused|pausing|stopping here")
            || words.has(
                "i need|ill need|i will need|ill wait|i will wait|let me wait|im waiting|\
                 i am waiting|im still waiting|im blocked|i am blocked|ill pause|i will pause|\
                 im pausing|ive paused|im stopping here",
            )
    };
    let clauses = || sentences(reply).flat_map(|sentence| sentence.split([',', ';', '—']));
    let words = Words::new(reply);
    words.is("ok|okay|understood|noted|got it|stopped|no response requested")
        || Words::new(text::tail(reply, 200)).has("ill be notified|agents are still|agent is still")
        || reply.len() < 400
            && !words.has("done|fixed|finished|complete*|implemented|works")
            && clauses().any(waits)
}

/// Whether the agent asks for evidence, such as the output of logging that it has added.
pub fn asks_for_output(reply: &str) -> bool {
    // "Share" and "paste" also describe code, so they count only where they are said to the user.
    let asks = |clause: &str| {
        let words = Words::new(clause.trim_start_matches(|c: char| !c.is_alphabetic()));
        words.starts("paste|share")
            || words.has(
                "send me|show me|tell me what|and paste|then paste|please paste|you paste|\
                 please share|you share|and share the|and share what|then share the",
            )
    };
    Words::new(reply).has("log|logs|logged|logging|output|console|debug*")
        && sentences(reply).flat_map(|sentence| sentence.split([',', ':', '—'])).any(asks)
}

/// The question or offer that a reply ends on.
pub fn closing_question(text: &str) -> Option<&str> {
    let last = own_lines(text).last()?;
    let asks = |s: &&str| s.ends_with('?') || Words::new(s).starts("if you want|want me|say the");
    let questions: Vec<&str> = sentences(last).filter(asks).collect();
    match questions[..] {
        // "Or leave it?" makes no sense without the first choice.
        [.., first, second] if Words::new(second).starts("or") => {
            let (start, end) = (last.rfind(first)?, last.rfind(second)? + second.len());
            last.get(start..end).or(Some(second))
        }
        _ => questions.last().copied(),
    }
}

/// `[cart.py](/long/path/cart.py)` becomes `[cart.py]`.
pub(super) fn without_links(text: &str) -> String {
    let mut parts = text.split("](/");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + "]" + part.split_once(')').map_or(part, |(_, rest)| rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_waits_is_no_agent_that_waits() {
        for reply in ["Understood, waiting for your go-ahead.", "I'm blocked until CI is back."] {
            assert!(only_waits(reply), "{reply}");
        }
        for reply in ["I made the client wait for the lock.", "Blocked users now get a 403."] {
            assert!(!only_waits(reply), "{reply}");
        }
    }

    #[test]
    fn only_a_request_to_the_user_asks_for_output() {
        for reply in ["Reload and paste the console output.", "It logs each step.\n2. Share those."]
        {
            assert!(asks_for_output(reply), "{reply}");
        }
        for reply in ["Both login forms share the validator.", "The paste handler logs less."] {
            assert!(!asks_for_output(reply), "{reply}");
        }
    }
}
