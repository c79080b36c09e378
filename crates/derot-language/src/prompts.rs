//! What kind of thing the user said.

use derot_text::text;
use derot_text::words::{Words, among, sentences};

/// Text beyond this many bytes of a prompt is assumed to be pasted, not typed.
const TYPED_BYTES: usize = 4_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    /// "continue", "thanks": says nothing about the work.
    Filler,
    /// "yes", "no": means something only beside the agent's question.
    Answer,
    Request,
}

pub fn weight(prompt: &str) -> Weight {
    const ANSWERS: &str = "y yes yeah yep yup sure ok okay no nope n do ahead lgtm agreed approved";
    const FILLER: &str = "continue resume proceed go on keep going carry thanks thank thx you hi \
        hello hey please pls it that this try again retry great good nice cool perfect sounds \
        looks lets and now can so then for awesome next";
    let words = Words::new(text::head(prompt, 200));
    let list = words.list();
    if !list.iter().all(|word| among(word, ANSWERS) || among(word, FILLER)) {
        Weight::Request
    } else if list.iter().any(|word| among(word, ANSWERS)) && !words.has("continue|thanks") {
        Weight::Answer
    } else {
        Weight::Filler
    }
}

/// A short prompt such as "ok, try it", which cannot be understood without the question before it.
pub fn needs_the_question(prompt: &str) -> bool {
    prompt.len() < 60
        && !prompt.contains('?')
        && Words::new(prompt).starts(
            "y|yes|yeah|yep|yup|sure|ok|okay|no|nope|do it|go ahead|both|please do|do that|do all|\
             lets do|go for it|sounds good|agreed|lgtm|all of them|fix them|fix all|proceed",
        )
}

/// The host's own commands, which ask nothing of the agent.
pub fn is_housekeeping(slash_command: &str) -> bool {
    among(
        slash_command,
        "add-dir agents chrome clear compact compress config context copy cost doctor effort exit \
         export fast feedback help hooks ide login logout mcp memory model new permissions plugin \
         plugins quit release-notes reload-plugins remote-control rename resume rewind sandbox \
         skills stats status statusline tasks terminal-setup theme todos upgrade usage vim",
    )
}

pub fn asks_only_for_a_plan(prompt: &str) -> bool {
    let words = Words::new(text::head(prompt, 1_000));
    let holds_back = "dont implement|do not implement|dont build|do not build|no code yet|\
        no changes yet|dont change anything|do not change anything|without implementing";
    let asks = "plan only|only a plan|only plan|just plan|just a plan|me a plan|write a plan|\
        make a plan|draft a plan|propose a plan|create a plan|up with a plan|plan out|plan how";
    (words.has("plan") && words.has(holds_back))
        || ((words.has(asks) || words.starts("plan|now plan"))
            && !words.has("implement|execute|then"))
}

/// The user says that something does not work.
pub fn reports_failure(prompt: &str) -> bool {
    const STILL: &str = "still not|still no|still doesnt|still does not|still dont|still isnt|\
        still didnt|still did not|still cant|still cannot|still wont|still fail*|still broken|\
        still see|still seeing|still get|still getting|still show*|still happen*|still crash*|\
        still hang*|still wrong|still error*|still throw*|still return*|still the same|still empty|\
        still missing|still stuck|still red|did still";
    const BROKEN: &str = "doesnt work|does not work|didnt work|did not work|not working|\
        isnt working|didnt help|did not help|didnt fix|did not fix|not fixed|same error|same issue|\
        same problem|same failure|no luck|is broken|its broken|something wrong|broke again|\
        fails again|failed again|failing again";
    let reports = |words: &Words| words.has(STILL) || words.has(BROKEN);
    let is_real = |words: Words| {
        reports(&words)
            && !words
                .has("if|whether|when|unless|in case|should|not sure|not clear|dont understand")
    };
    reports(&Words::new(text::head(prompt, TYPED_BYTES)))
        && typed(prompt).map(Words::new).any(is_real)
}

/// The user asks for one more thing to be built, and says nothing else. Such a request often describes
/// an error that the program should show, in the words of a failure.
pub fn only_asks_for_more(prompt: &str) -> bool {
    let is_order = |sentence: &str| {
        let words = Words::new(sentence);
        let leads = "thanks great good nice ok okay now also next then and please can could you";
        let verb = words.list().into_iter().find(|word| !among(word, leads));
        verb.is_none_or(|it| among(it, "add show display log print create implement raise throw"))
    };
    prompt.len() < 300 && !prompt.contains('\n') && {
        let mut all = sentences(prompt).peekable();
        all.peek().is_some() && prompt.is_ascii() && all.all(is_order)
    }
}

/// The user says that it works now.
pub fn confirms_success(prompt: &str) -> bool {
    const WORKS: &str = "it works|that works|this works|works now|working now|now works|worked|\
        fixed it|its fixed|is fixed|that did it|its working|is working|works great|works fine|\
        looks good|all good";
    Words::new(text::head(prompt, TYPED_BYTES)).has(WORKS)
        && typed(prompt).any(|sentence| {
            let words = Words::new(sentence);
            words.has(WORKS)
                && !sentence.ends_with('?')
                && !words
                    .has("not|never|if|whether|sure|how|before|but|until|nothing|check|verify|so")
        })
}

/// The user asks the agent to go on with earlier work, and sets no task of their own.
pub fn asks_to_carry_on(prompt: &str) -> bool {
    prompt.len() < 200
        && Words::new(prompt).has(
            "continue|carry on|go on|keep going|pick up|catch up|left off|where were we|\
             where we were|derot resume|resume work|resume where|handoff|last session|previous session",
        )
}

/// The user takes back their previous message: "Sorry, wrong chat." It must be a whole opening
/// clause, since "the link opens the wrong window" reports a bug.
pub fn retracts_last(prompt: &str) -> bool {
    const FILLER: &str = "sorry oops whoops oh please that this it was is the my in a for";
    const RETRACTIONS: &str = "wrong chat|wrong session|wrong thread|wrong window|wrong terminal|\
        wrong agent|wrong conversation|\
        meant another chat|meant another session|meant different chat|meant different session|\
        ignore last message|ignore previous message|disregard last message|\
        disregard previous message|ignore last prompt|ignore above|disregard above";
    let clauses = typed(text::head(prompt, 200)).flat_map(|it| it.split([',', ';', '-', '—', '(']));
    clauses.take(3).any(|clause| {
        let words = Words::new(clause);
        let mut words = words.list();
        words.retain(|word| !among(word, FILLER));
        Words::new(&words.join(" ")).is(RETRACTIONS)
    })
}

/// A document with a title and chapters. Some hosts log a slash command as its whole template.
pub fn is_template(prompt: &str) -> bool {
    prompt.starts_with("# ") && prompt.matches("\n## ").count() >= 2
}

/// Sentences that allow something, and so may lift a rule.
pub fn permissions(prompt: &str) -> impl Iterator<Item = &str> {
    let allows = "you can|you may|feel free|is fine|its fine|ok to|okay to|lifted|no longer|\
        forget what|ignore what|is allowed|go ahead and";
    typed(prompt).filter(move |s| s.len() < 300 && !s.ends_with('?') && Words::new(s).has(allows))
}

/// Whether a sentence names what a rule is about: its last words, where the object stands.
pub fn share_subject(rule: &str, sentence: &str) -> bool {
    let (rule, sentence) = (Words::new(rule), Words::new(sentence));
    let common = "a an the it that this to in on of for under any anything files file please now me you and or";
    rule.list()
        .iter()
        .rev()
        .filter(|word| !among(word, common))
        .take(2)
        .any(|word| sentence.has(word))
}

/// Whether the answer is a single unusual word, given to a question about a password or key.
pub fn gives_secret(question: &str, answer: &str) -> bool {
    let word = answer.trim();
    word.len() >= 6
        && !word.contains(char::is_whitespace)
        && !word.chars().all(|c| c.is_alphabetic() || c == '.')
        && Words::new(question).has("password|passphrase|secret|token|key|credential*|pin")
}

/// At most `chars` of a masked prompt. A long one is often a paste, whose point is its error or its end.
pub fn condense(masked: &str, chars: usize) -> String {
    let safe = text::still_safe(masked);
    let prompt = text::head(safe.trim(), 50_000);
    // A character has at most four bytes, and the rest allows for runs of spaces.
    let clip = |part: &str, chars: usize| {
        let start = text::head(part, 4 * chars + 256);
        let cut = if start.len() < part.len() { "…" } else { "" };
        text::shorten(&(text::one_line(start) + cut), chars)
    };
    let whole = clip(prompt, chars + 1);
    if whole.chars().count() <= chars && !whole.ends_with('…') {
        return whole;
    }
    let rest = &prompt[text::head(prompt, chars / 2).len()..];
    let rest = rest.split_once('\n').map_or("", |(_, later)| later);
    let later = || rest.lines().rev().filter(|line| line.trim().len() > 12);
    let is_error = |line: &&str| {
        let start = text::head(line, 40).trim_start_matches(|c: char| !c.is_alphanumeric());
        start.starts_with(['e', 'f', 'p', 'E', 'F', 'P'])
            && Words::new(text::head(line, 40)).starts("error|fatal|panic|fail*")
    };
    match later().find(is_error).or_else(|| later().next()) {
        Some(end) => {
            let end = clip(end, chars / 2);
            let start = clip(prompt, chars - end.chars().count());
            format!("{} […] {end}", start.trim_end_matches('…'))
        }
        None => text::shorten(&whole, chars),
    }
}

/// The sentences that were likely typed, and not pasted from a terminal.
fn typed(prompt: &str) -> impl Iterator<Item = &str> {
    sentences(text::head(prompt, TYPED_BYTES)).filter(|sentence| {
        let symbols = sentence.bytes().filter(|b| b"=[]{}<>|\\$\t".contains(b)).count();
        symbols < 3 && !sentence.starts_with(['❯', '/', '#', '+', '['])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighs_prompts() {
        assert_eq!(weight("continue please"), Weight::Filler);
        assert_eq!(weight("Yes, do it"), Weight::Answer);
        assert_eq!(weight("commit"), Weight::Request);
        assert_eq!(weight("修复购物车"), Weight::Request);
    }

    #[test]
    fn tells_reports_from_conditions() {
        assert!(reports_failure("hm, still seeing the old total"));
        assert!(!reports_failure("If it doesn't work, fall back to polling."));
        assert!(confirms_success("That fixed it, thanks"));
        assert!(!confirms_success("make sure it works"));
    }

    #[test]
    fn finds_what_lifts_a_rule() {
        let lifts = |prompt| permissions(prompt).any(|s| share_subject("Leave db/ alone.", s));
        assert!(lifts("You can edit db/ now.") && !lifts("You can start the server."));
    }

    #[test]
    fn a_paste_keeps_its_error() {
        let prompt =
            format!("why this?\n{}error: disk is full\nexit status 1", "copying a\n".repeat(90));
        let short = condense(&prompt, 120);
        assert!(short.starts_with("why this?") && short.ends_with("[…] error: disk is full"));
    }
}
