//! A passage as it is shown for a query.

use derot_store::index::Found;
use derot_text::text;
use derot_text::time::{self, Millis};
use derot_views::recall::pieces;
use derot_views::recall::query::Query;
use serde::Serialize;

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
pub struct Hit {
    /// For `show`.
    pub id: String,
    pub kind: String,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub path: String,
    pub line: Option<u64>,
    #[serde(serialize_with = "rfc3339")]
    pub time: Option<Millis>,
    pub title: String,
    pub text: String,
    pub failed: bool,
    /// Only some of the query's words are there, or they are far apart.
    pub partial: bool,
    /// The model found it, and the words alone would not have.
    pub by_meaning: bool,
    pub fix: Option<Fix>,
}

#[derive(Serialize)]
pub struct Fix {
    pub error: String,
    pub gone_in: String,
    pub line: Option<u64>,
    pub after: Vec<String>,
    pub steps: u64,
}

/// How a passage was found.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// It has the query's words in their order.
    Phrase,
    Words,
    /// By the vector of this piece of it.
    Meaning(usize),
}

impl Hit {
    pub fn new(
        query: &Query,
        found: Found,
        fixes: Vec<derot_views::recall::Fix>,
        route: Route,
    ) -> Self {
        let (text, within) = match route {
            Route::Meaning(piece) => (piece_of(&found, piece), 0),
            _ => best_line(query, &found),
        };
        // One run may show several failures, each with a fix of its own or none.
        let fits = |fix: &derot_views::recall::Fix| (query.names(&fix.error), fix.is_whole);
        let fix = fixes.into_iter().filter(|fix| fits(fix) != (false, false));
        let fix = fix.max_by_key(|fix| (fits(fix), query.overlap(&fix.error)));
        // Without the phrase, count only the line that is shown: a long file has most words somewhere.
        let is_whole = query.is_all_in(&found.title, &text)
            || route == Route::Phrase && query.is_all_in(&found.title, &found.text);
        let is_output = found.kind == "output";
        Self {
            id: if is_output { found.name.clone() } else { found.id },
            session: found.agent.is_some().then_some(found.name),
            line: found.line.map(|line| if is_output { line + within } else { line }),
            title: text::excerpt(&found.title, 160),
            fix: fix.map(|it| Fix {
                error: it.error,
                gone_in: it.gone_in,
                line: it.line,
                after: it.after,
                steps: it.steps,
            }),
            kind: found.kind,
            agent: found.agent,
            path: found.path,
            time: found.time,
            failed: found.failed,
            partial: !is_whole,
            by_meaning: matches!(route, Route::Meaning(_)),
            text,
        }
    }
}

/// The line to show, and its number from 0.
fn best_line(query: &Query, found: &Found) -> (String, u64) {
    let excerpt = query.excerpt(&found.text);
    let in_title = query.overlap(&found.title);
    let is_title = excerpt.as_ref().is_some_and(|it| in_title > query.overlap(&it.text))
        && in_title > query.overlap(&found.text);
    if let Some(excerpt) = excerpt.filter(|_| !is_title) {
        return (excerpt.text, excerpt.line as u64);
    }
    // With no matching line, show a command's last line, which says how it ended.
    let mut lines = found.text.lines().filter(|line| line.chars().any(char::is_alphanumeric));
    let telling = if found.kind == "command" { lines.next_back() } else { lines.next() };
    (text::excerpt(telling.unwrap_or_default(), 160), 0)
}

fn piece_of(found: &Found, piece: usize) -> String {
    let whole = pieces::whole(&found.title, &found.text);
    let piece = pieces::of(&whole).get(piece).copied().unwrap_or_default();
    text::excerpt(piece.strip_prefix(&found.title).unwrap_or(piece).trim_start(), 240)
}

fn rfc3339<S: serde::Serializer>(time: &Option<Millis>, to: S) -> Result<S::Ok, S::Error> {
    time.and_then(time::rfc3339).serialize(to)
}
