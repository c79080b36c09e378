//! Masks secrets in place: those with a known shape (`rules`), and values whose name says that they
//! are one (`named`).
//!
//! One pass over the text looks for literal hints, and most text has none. A rule's expression is
//! compiled only once its hint has been seen, because a hook cannot afford them all.

mod named;
mod rules;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use rules::RULES;

pub const MASK: &str = "[masked]";

/// Replaces each secret's own characters with [`MASK`]. Masking again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    // A mask ends a word, which can bare a secret that was glued to the one before it.
    for _ in 0..PASSES {
        let spans = find(&text);
        if spans.is_empty() {
            break;
        }
        text = Cow::Owned(replace(&text, spans));
    }
    text
}

/// A limit, so that no text takes more than linear time.
const PASSES: usize = 8;

struct Hints {
    /// `None` would take millions of hints.
    searcher: Option<AhoCorasick>,
    /// The rule and literal of each hint; those after the last are the words of `named`.
    rules: Vec<(usize, &'static str)>,
}

/// The faster searcher takes longer to build than a short run spends on searching.
const BYTES_BEFORE_DFA: usize = 256 << 10;
static SEARCHED: AtomicUsize = AtomicUsize::new(0);
static SMALL: LazyLock<Hints> = LazyLock::new(|| hints(AhoCorasickKind::ContiguousNFA));
static FAST: LazyLock<Hints> = LazyLock::new(|| hints(AhoCorasickKind::DFA));

fn hints(kind: AhoCorasickKind) -> Hints {
    let rules: Vec<_> = (RULES.iter().enumerate())
        .flat_map(|(index, rule)| rule.hints.iter().map(move |hint| (index, *hint)))
        .collect();
    let searcher = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(kind))
        .prefilter(false)
        .build(rules.iter().map(|(_, hint)| hint).chain(named::HINTS));
    Hints { searcher: searcher.ok(), rules }
}

fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut ran = [false; RULES.len()];
    let mut named_up_to = 0;
    let warm = SEARCHED.load(Relaxed) > BYTES_BEFORE_DFA
        || SEARCHED.fetch_add(text.len(), Relaxed) > BYTES_BEFORE_DFA;
    let hints = if warm { &*FAST } else { &*SMALL };
    for hit in hints.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(text)) {
        match hints.rules.get(hit.pattern().as_usize()) {
            Some(&(index, hint))
                if !ran[index] && RULES[index].is_hinted(text, hit.start(), hint) =>
            {
                ran[index] = true;
                rules::find(index, text, &mut spans);
            }
            None if hit.start() >= named_up_to => {
                let name = named::name_around(text, hit.range());
                let secret = named::secret_after(text, name.clone());
                named_up_to = secret.as_ref().unwrap_or(&name).end;
                spans.extend(secret);
            }
            _ => {}
        }
    }
    spans
}

fn replace(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut out = String::with_capacity(text.len());
    let mut done = None;
    for span in spans {
        let (start, end) =
            (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
        if done.is_none_or(|done| start > done) {
            out.push_str(&text[done.unwrap_or(0)..start]);
            out.push_str(MASK);
        }
        done = done.max(Some(end));
    }
    out.push_str(&text[done.unwrap_or(0)..]);
    out
}
