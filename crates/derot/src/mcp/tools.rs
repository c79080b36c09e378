//! What each tool does. Its text is capped, and what it quotes is marked as quoted.

use std::io::{self, Write};

use anyhow::{Context, Error, Result, anyhow, ensure};
use derot_agents::AGENTS;
use derot_app::app::App;
use derot_app::notebook::{self, EntryKind, Options};
use derot_app::session::draft::{Handoff, Saved};
use derot_app::session::report::Report;
use derot_app::session::select::Selected;
use derot_app::{rules, terminal, trust};
use derot_live::voice;
use derot_pack::Request;
use derot_run::packs;
use derot_session::pins::NotPinned;
use derot_store::inbox;
use derot_store::index::Filter;
use derot_store::trust::Trust;
use derot_text::marks::{self, QUOTED};
use derot_text::text::{self, count};
use derot_views::recall::KINDS;
use derot_views::shrink;

use super::caller;
use super::schema::Arguments;
use crate::saved::{self, Selection};
use crate::view;
use crate::when::When;

const HITS: usize = 5;
const SHOWN_TOKENS: u64 = 4_000;
const PACK_TOKENS: u64 = 4_000;
/// Claude Code refuses a result of more than 25,000.
const MAX_PACK_TOKENS: u64 = 20_000;

pub fn health(app: &App, _: &Arguments) -> Result<String> {
    // A finding may quote a guard's reason, so the config is read as a hook reads it.
    app.here.config()?;
    let (project, profile) = (app.here.project.clone(), app.profile);
    let config = Trust::of(&app.env, &project).config();
    let mut app = App::with_config(app.env.clone(), project, config);
    app.profile = profile;
    let app = &app;
    let caller = caller::find(app, |_| true)?;
    let (selected, config) = (&caller.selected, app.here.config()?);
    let report =
        Report::new(&selected.session, &selected.shown, selected.session.health(app, config));
    let why = selected.choice.as_ref().map(|choice| choice.why);
    let shown = view::check::Shown { why, muted: &config.muted, ..Default::default() };
    let page = view::check::render(app, &report.with_preview(false), &shown);
    Ok(format!("{}{}", text::plain(&page), caller.doubt()))
}

pub fn pin(app: &App, given: &Arguments) -> Result<String> {
    let (notes, words) = (app.here.notes()?, given.text("text").unwrap_or_default().trim());
    ensure!(notes.config.hooks.agent_pins, "here only the user pins rules");
    let vouched =
        |it: &Selected| it.session.analysis.ledger.pins.in_user_words(words, Some(app.now));
    let caller = caller::find(app, |selected| vouched(selected).is_ok())?;
    let pin = vouched(&caller.selected).map_err(|why| anyhow!(voice::not_pinned(words, why)))?;
    let session = &caller.selected.session;
    let record = session.record(app).context("the session has nowhere to keep a pin")?;
    let mut rules = rules::load(None, Some(&record));
    rules.take_in(&session.analysis.ledger, true);
    ensure!(!rules.lifted().contains(&pin.key()), voice::not_pinned(words, NotPinned::Lifted));
    if !caller.has_hooks {
        record.keep_pin(&pin)?;
        return Ok(
            "Pinned for this session's handoffs. No hook ran, so none will restate it.".to_owned()
        );
    }
    // The hook after this call shows it to the user.
    let session = Some(session.log.id.clone());
    inbox::post(
        &notes,
        &derot_live::world::PinRequest { pin: words.to_owned(), session, time: app.now },
    )?;
    Ok("Pinned for this session.".to_owned())
}

pub fn note(app: &App, given: &Arguments) -> Result<String> {
    let kind = given.text("kind").and_then(EntryKind::named);
    let kind = kind.with_context(|| {
        format!("`kind` is one of {}", EntryKind::ALL.map(EntryKind::name).join(", "))
    })?;
    let options = Options {
        why: given.text("why"),
        track: given.text("track"),
        source: given.text("source"),
        supersedes: given.text("supersedes"),
        by_agent: true,
    };
    let words = given.text("text").unwrap_or_default();
    trust::before_writing(app, &app.here.project).ok();
    let noted = notebook::add(&app.here.notes()?, kind, words, &options, app.now)?;
    Ok(format!("{noted}{}", if noted.masked { "; a secret in it is masked" } else { "" }))
}

pub fn recall(app: &App, given: &Arguments) -> Result<String> {
    let query = match (given.text("id"), given.text("query")) {
        (Some(id), _) => return show(app, id.trim(), given),
        (_, query) => query.context("give `query` or `id`")?,
    };
    let time = |name| {
        let when = given.text(name).map(|text| text.parse::<When>()).transpose();
        when.map(|it| it.map(|when| when.time(app.now))).map_err(|why| anyhow!("`{name}`: {why}"))
    };
    let agents: Vec<_> = AGENTS.iter().map(|agent| agent.name()).collect();
    let filter = Filter {
        kinds: choices(given, "kind", &KINDS)?,
        agents: choices(given, "agent", &agents)?,
        since: time("since")?,
        before: time("before")?,
    };
    let mut hits = crate::recall::search(app, query, &filter, HITS)?;
    crate::recall::show::fit(&mut hits, crate::recall::BUDGET);
    Ok(match hits.is_empty() {
        true if !filter.is_empty() => "Nothing like it passes those filters.".to_owned(),
        true => "Nothing like it is in this project's sessions, notes or saved output.".to_owned(),
        false => {
            format!("{QUOTED}data, each hit after its id:\n{}", crate::recall::show::plain(&hits))
        }
    })
}

/// An argument's values, which are joined by commas.
fn choices(given: &Arguments, name: &str, known: &[&str]) -> Result<Vec<String>> {
    let chosen = given.text(name).into_iter().flat_map(|text| text.split(',')).map(str::trim);
    let chosen: Vec<_> = chosen.map(str::to_owned).collect();
    let is_known = chosen.iter().all(|it| known.contains(&&**it));
    ensure!(is_known, "`{name}` is one or more of {}", known.join(", "));
    Ok(chosen)
}

pub fn pack(app: &App, given: &Arguments) -> Result<String> {
    let budget = given.count("budget").unwrap_or(PACK_TOKENS).min(MAX_PACK_TOKENS);
    // The signature counts too.
    let budget = budget.saturating_sub(marks::SIGNATURE.len() as u64) as usize;
    let (mut request, notes) =
        (Request::new(given.text("task").unwrap_or_default(), budget), app.here.notes()?);
    // The notes and the config may hold words that wait for `derot trust`. The resources have the rest.
    request.omit = notes.own_files();
    Ok(format!("\n{}", packs::make(request, &notes)?.text))
}

pub fn handoff(app: &App, _: &Arguments) -> Result<String> {
    let (caller, notes) = (caller::find(app, |_| true)?.for_handoff(app)?, app.here.notes()?);
    let session = &caller.selected.session;
    let handoff = Handoff::new(app, &caller.selected, &notes)?;
    let Saved { path, for_model, .. } = handoff.save(app, session, &notes, false)?;
    let agent = session.log.agent.name();
    Ok(format!(
        "Wrote {path} from {agent} session {}. {}Add to it the reasons and the next step that it \
         lacks. Then ask the user to read it and run `derot resume --with {agent}`. It reads:\n\n{}",
        text::short_id(session.id()),
        caller.doubt(),
        terminal::safe(&for_model),
    ))
}

fn show(app: &App, id: &str, given: &Arguments) -> Result<String> {
    let selection = Selection {
        lines: given.text("lines").map(saved::range).transpose().map_err(Error::msg)?,
        grep: given.text("grep").map(saved::pattern).transpose().map_err(Error::msg)?,
        plain: true,
        ..Selection::default()
    };
    let mut start = Start { kept: Vec::new(), room: shrink::bytes_in(SHOWN_TOKENS), is_cut: false };
    let (written, read) = selection.copy(crate::recall::content(app, id)?, &mut start)?;
    let kept = text::decode(&start.kept);
    Ok(match (written, start.is_cut) {
        (0, _) => format!("None of its {} is asked for.", count(read, "line")),
        (_, false) => format!("{QUOTED}data:\n{kept}"),
        (_, true) => format!(
            "{QUOTED}data, only the first {} of {written} lines; narrow it with `lines` or `grep`:\n{kept}",
            kept.lines().count()
        ),
    })
}

/// Keeps the whole lines that fit, or the start of the first.
struct Start {
    kept: Vec<u8>,
    room: usize,
    is_cut: bool,
}

impl Write for Start {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.is_cut |= self.kept.len() + line.len() > self.room;
        if !self.is_cut || self.kept.is_empty() {
            self.kept.extend(&line[..line.len().min(self.room)]);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
