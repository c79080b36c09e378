//! What the agent says that it is doing.

use derot_text::text;
use derot_text::words::{Words, own_lines, sentences};

const GIST_CHARS: usize = 700;

/// A reply on one line. Of a long one, the start says what was done and the end what was not.
pub fn gist(reply: &str) -> String {
    // Cut the middle of a long reply before masking it, for speed, unless a secret may span the
    // cut.
    let (start, end) = (text::head(reply, 800), text::tail(reply, 700));
    let ends = end
        .split_once('\n')
        .filter(|(_, end)| end.len() > 80 && reply.len() > 1_600 && !reply.contains("KEY-----"));
    let ends = ends.map(|(_, end)| format!("{start}\n{end}"));
    let whole =
        text::one_line(&without_links(&text::keep(ends.as_deref().unwrap_or(reply), 12_000)));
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
    let words = Words::new(reply);
    words.is("ok|okay|understood|noted|got it|paused|stopped|no response requested")
        || Words::new(text::tail(reply, 200)).has("ill be notified|agents are still|agent is still")
        || reply.len() < 400
            && !words.has("done|fixed|finished|complete*|implemented|works")
            && words.has("i need|ill need|i will need|wait|waiting|blocked|paus*|stopping here")
}

/// Whether the agent asks for evidence, such as the output of logging that it has added.
pub fn asks_for_output(reply: &str) -> bool {
    let words = Words::new(reply);
    words.has("paste|send me|share|show me|tell me what") && words.has("log*|output|console|debug*")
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
