//! Finds again what a project's sessions, notes and saved output hold.

mod refresh;
pub mod show;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{BufRead, Cursor};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use derot_app::app::App;
use derot_app::terminal;
use derot_notes::superseded::Superseded;
use derot_store::git::Git;
use derot_store::index::{Found, Index};
use derot_store::notes::{NoteKind, Notes};
use derot_store::outputs::{self, Outputs};
use derot_text::text;
use derot_text::time::{self, Millis};
use derot_views::recall::query::Query;
use serde::Serialize;

pub const BUDGET: u64 = 800;
const CANDIDATES: usize = 60;
/// With this many hits, a looser query is not tried.
const ENOUGH: usize = 3;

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

/// Opens the index and brings it up to date. If the cache cannot be written, as in a sandbox, the
/// index is built in memory.
pub fn open(app: &App) -> Result<Index> {
    let notes = app.here.notes()?;
    let checkouts = checkouts(app);
    let kept = Index::path(&app.env, &checkouts[0])
        .context("HOME is not set")
        .and_then(|path| Ok(Index::open(&path)?));
    let mut index = kept.or_else(|error| {
        terminal::warn(&format!("{error}; everything is read anew each time"));
        Index::in_memory()
    })?;
    refresh::refresh(app, notes, &checkouts, &mut index)?;
    Ok(index)
}

/// The project's folder in each worktree, the main one first. They share one history.
fn checkouts(app: &App) -> Vec<PathBuf> {
    let root = &app.here.project.root;
    let has_others = root.join(".git").is_file() || root.join(".git/worktrees").is_dir();
    let mut all = if has_others { Git(root).checkouts() } else { Vec::new() };
    all.extend((!all.contains(root)).then(|| root.clone()));
    all
}

/// The best hits first, no two alike.
pub fn search(app: &App, text: &str, most: usize) -> Result<Vec<Hit>> {
    let (index, query) = (open(app)?, Query::new(text));
    let (mut hits, mut ids, mut looks) = (Vec::new(), HashSet::new(), HashSet::new());
    for (stage, expression) in query.expressions().iter().enumerate() {
        let partial = expression.contains(" OR ");
        if hits.len() >= if partial { 1 } else { ENOUGH.min(most) } {
            break;
        }
        let mut ranked = Vec::new();
        for found in index.search(expression, CANDIDATES.max(most))? {
            if !ids.insert(found.id.clone()) || partial && !query.is_near(&found.title, &found.text)
            {
                continue;
            }
            let fixes = if found.failed { index.fixes(&found)? } else { Vec::new() };
            let closeness = if stage == 0 { query.closeness(&found.title, &found.text) } else { 0 };
            // Rank decisions and notes first, and a failed command above text that only quotes its
            // error.
            let standing = match &*found.kind {
                _ if partial => 0,
                "decision" => 5,
                "note" => 4,
                "superseded" => 0,
                _ => 1 + u8::from(found.failed) + u8::from(!fixes.is_empty()),
            };
            ranked.push((Reverse((standing > 3, closeness, standing)), found, fixes));
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        let found = ranked.into_iter().map(|(_, found, fixes)| {
            let is_whole = stage == 0 && query.is_all_in(&found.title, &found.text);
            hit(&query, found, fixes, is_whole)
        });
        let look = |hit: &Hit| {
            (hit.kind.clone(), hit.session.clone(), hit.title.clone(), hit.text.clone())
        };
        let room = most - hits.len();
        hits.extend(found.filter(|hit| looks.insert(look(hit))).take(room));
    }
    // A session that read or wrote the note holds a copy of the decision.
    let notes = app.here.notes()?;
    let state = notes.shared(NoteKind::State).ok().flatten();
    let superseded = Superseded::read(state.as_ref().map_or("", |note| &note.text));
    for hit in hits.iter_mut().filter(|hit| hit.agent.is_some()) {
        if superseded.holds(hit.text.trim_start_matches(|c: char| !c.is_alphabetic())) {
            hit.kind = "superseded".to_owned();
        }
    }
    Ok(hits)
}

/// Saved output or a hit, by its id.
pub fn content(app: &App, id: &str) -> Result<Box<dyn BufRead>> {
    let notes = Notes { project: &app.here.project, config: app.here.config_or_default() };
    let missing = match Outputs::new(notes, &app.env).find(id) {
        Ok(path) => {
            let file =
                outputs::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(Box::new(file));
        }
        Err(missing) => missing,
    };
    // A mistyped id of saved output is no reason to build an index.
    let path = Index::path(&app.env, &checkouts(app)[0]);
    let is_unbuilt = path.is_some_and(|path| !path.exists()) && !app.is_run_by_agent();
    if is_unbuilt || id.len() < 4 || !id.bytes().all(|b| b.is_ascii_hexdigit()) {
        return Err(missing.into());
    }
    match &open(app)?.named(id)?[..] {
        [] => Err(missing.into()),
        [found] => {
            let lead = if found.kind == "command" { "$ " } else { "" };
            let title = if found.title.is_empty() {
                String::new()
            } else {
                format!("{lead}{}\n", found.title)
            };
            Ok(Box::new(Cursor::new(format!("{title}{}\n", found.text))))
        }
        _ => bail!("`{id}` starts several ids; give more of it"),
    }
}

/// `is_whole` if the passage has the query as a phrase.
fn hit(query: &Query, found: Found, fixes: Vec<derot_views::recall::Fix>, is_whole: bool) -> Hit {
    let is_title = query.overlap(&found.title) > query.overlap(&found.text);
    let excerpt = query.excerpt(&found.text).filter(|_| !is_title);
    let within = excerpt.as_ref().map_or(0, |it| it.line as u64);
    // With no matching line, show a command's last line, which says how it ended.
    let mut lines = found.text.lines().filter(|line| line.chars().any(char::is_alphanumeric));
    let telling = if found.kind == "command" { lines.next_back() } else { lines.next() };
    let text =
        excerpt.map_or_else(|| text::excerpt(telling.unwrap_or_default(), 160), |it| it.text);
    // One run may show several failures, each with a fix of its own or none.
    let fits = |fix: &derot_views::recall::Fix| (query.names(&fix.error), fix.is_whole);
    let fix = fixes.into_iter().filter(|fix| fits(fix) != (false, false));
    let fix = fix.max_by_key(|fix| (fits(fix), query.overlap(&fix.error)));
    // Count only the line that is shown, since a long file has most words somewhere.
    let partial = !is_whole && !query.is_all_in(&found.title, &text);
    let is_output = found.kind == "output";
    Hit {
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
        partial,
        text,
    }
}

fn rfc3339<S: serde::Serializer>(time: &Option<Millis>, to: S) -> Result<S::Ok, S::Error> {
    time.and_then(time::rfc3339).serialize(to)
}
