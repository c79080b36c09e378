//! `derot learn`.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use derot_app::app::App;
use derot_app::session::select;
use derot_app::terminal::{self, BOLD, DIM, PLAIN, Page};
use derot_learn::{Change, Decisions, Proposal};
use derot_store::cache::Cache;
use derot_store::state::State;
use derot_store::trust::Trust;
use derot_text::text::{self, count};
use serde::Serialize;

use crate::learn::{self, decide, history, show};

#[derive(clap::Args)]
pub struct Args {
    /// Make the change that this proposal describes
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
    /// With one --accept, use these words in place of the proposal's
    #[arg(long, value_name = "TEXT", requires = "accept")]
    text: Option<String>,
    /// Never propose this again; for an accepted trap, stop telling sessions of it
    #[arg(long, value_name = "ID")]
    dismiss: Vec<String>,
    /// Only list the proposals, even on a terminal
    #[arg(long, conflicts_with_all = ["accept", "dismiss"])]
    list: bool,
    /// Read every log afresh
    #[arg(long)]
    no_cache: bool,
    /// Print JSON; after a decision, the proposals that are left
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    proposals: &'a [Proposal],
    traps: Vec<JsonTrap<'a>>,
    sessions_read: usize,
}

#[derive(Serialize)]
struct JsonTrap<'a> {
    id: &'a str,
    text: &'a str,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    app.here.checked_config()?;
    let decides = !args.accept.is_empty() || !args.dismiss.is_empty();
    ensure!(
        !decides || !app.is_run_by_agent(),
        "only the user decides on a proposal, and an agent is running this command\n\
         run it in a terminal of your own"
    );
    ensure!(args.text.is_none() || args.accept.len() == 1, "--text goes with a single --accept");
    let project = &app.here.project;
    let decisions = || State::open(&app.env).map(|it| it.decisions(project)).transpose();
    let mut decided = decisions()?.unwrap_or_default();
    let cache = Cache::open(&app.env).filter(|_| !args.no_cache);
    let logs = select::discover(app, Some(&project.root));
    let sessions = history::read(app, Some(project), &logs, cache.as_ref());
    let read = sessions.iter().filter(|it| !it.is_subagent).count();
    let mut proposals = learn::for_site(app, &app.here, &sessions, &decided);
    if decides {
        decide_by_id(app, args, &proposals, &decided)?;
        decided = decisions()?.unwrap_or_default();
        if args.json {
            proposals = learn::for_site(app, &app.here, &sessions, &decided);
        }
    }
    if args.json {
        let traps =
            decided.traps.iter().map(|it| JsonTrap { id: &it.id, text: &it.text }).collect();
        return terminal::json_document(&Json {
            proposals: &proposals,
            traps,
            sessions_read: read,
        });
    }
    if !decides {
        learn::mark_seen(app, &proposals);
        let is_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let asks = is_terminal && !args.list && !app.is_run_by_agent();
        present(app, &proposals, &decided, read, asks)?;
    }
    Ok(())
}

/// Every id is looked up first, so that a mistyped one changes nothing.
fn decide_by_id(app: &App, args: &Args, proposals: &[Proposal], decided: &Decisions) -> Result<()> {
    let find = |id: &String| proposals.iter().find(|it| it.id == *id);
    let is_trap = |id: &String| decided.traps.iter().any(|it| it.id == *id);
    let named =
        args.accept.iter().map(|id| (id, true)).chain(args.dismiss.iter().map(|id| (id, false)));
    for (id, accepts) in named {
        let shown = text::excerpt(id, 40);
        ensure!(
            accepts || !args.accept.contains(id),
            "{shown} cannot be both accepted and dismissed"
        );
        match decided.closed.iter().find(|it| it.id == *id) {
            None if find(id).is_none() => {
                bail!("there is no proposal {shown}\nsee `derot learn --list`")
            }
            Some(closed) if accepts && !closed.accepted => bail!("{shown} was dismissed"),
            Some(closed) if !accepts && closed.accepted && !is_trap(id) => {
                bail!("{shown} was accepted\nlift it with `derot pin --remove`")
            }
            _ => {}
        }
    }
    for proposal in proposals.iter().filter(|it| args.accept.contains(&it.id)) {
        decide::accept(app, proposal, args.text.as_ref().unwrap_or(&proposal.text))?;
    }
    for id in args.accept.iter().chain(&args.dismiss) {
        match (find(id), args.dismiss.contains(id)) {
            (Some(proposal), true) => decide::dismiss(app, proposal)?,
            (None, true) if is_trap(id) => decide::drop_trap(app, id)?,
            (None, _) => terminal::note(&format!("{id} was decided already")),
            (Some(_), false) => {}
        }
    }
    if !args.accept.is_empty() {
        mention_hooks(app);
    }
    Ok(())
}

fn present(
    app: &App,
    proposals: &[Proposal],
    decided: &Decisions,
    read: usize,
    asks: bool,
) -> Result<()> {
    let (mut page, sessions) = (Page::new(&app.env), count(read, "session"));
    match proposals.len() {
        0 if read == 0 => page.line(PLAIN, "This project has no sessions to learn from yet."),
        0 => page.line(PLAIN, &format!("Nothing to propose from {sessions}.")),
        n => page.line(BOLD, &format!("{} from {sessions}, best first", count(n, "proposal"))),
    }
    terminal::print(&page.finish())?;
    let mut has_accepted = false;
    for proposal in proposals {
        terminal::print(&format!("\n{}", show::whole(app, proposal)))?;
        if asks {
            let Some(accepted) = ask_about(app, proposal)? else { break };
            has_accepted |= accepted;
        }
    }
    let mut page = Page::new(&app.env);
    if !asks && !proposals.is_empty() {
        page.blank();
        page.line(PLAIN, "Decide with: derot learn --accept ID, or --dismiss ID");
    }
    if !decided.traps.is_empty() {
        page.blank();
        page.line(BOLD, "Traps that new sessions are told of");
        decided.traps.iter().for_each(|trap| page.entry(&trap.id, DIM, 8, &trap.text));
    }
    terminal::print(&page.finish())?;
    if has_accepted {
        mention_hooks(app);
    }
    Ok(())
}

/// Says whether it was accepted, or `None` if the user wants to stop.
fn ask_about(app: &App, proposal: &Proposal) -> Result<Option<bool>> {
    let is_advice = proposal.change == Change::Advice;
    let choices = if is_advice { "" } else { "[a]ccept, [e]dit, " };
    loop {
        let question = format!("{choices}[d]ismiss, [s]kip or [q]uit? [s] ");
        let Some(answer) = read_answer(&question)? else { return Ok(None) };
        let wording = match answer.to_lowercase().as_str() {
            "a" | "accept" | "y" | "yes" if !is_advice => proposal.text.clone(),
            "e" | "edit" if !is_advice => match read_answer("Your wording (empty to go back): ")? {
                Some(words) if words.is_empty() => continue,
                Some(words) => words,
                None => return Ok(None),
            },
            "d" | "dismiss" => return decide::dismiss(app, proposal).map(|()| Some(false)),
            "" | "s" | "skip" | "n" | "no" => return Ok(Some(false)),
            "q" | "quit" => return Ok(None),
            _ => continue,
        };
        return decide::accept(app, proposal, &wording).map(|()| Some(true));
    }
}

/// `None` at the end of the input.
fn read_answer(question: &str) -> Result<Option<String>> {
    terminal::tell(question);
    let mut answer = String::new();
    Ok((io::stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_owned()))
}

fn mention_hooks(app: &App) {
    if !Trust::of(&app.env, &app.here.project).is_reviewed() {
        terminal::note("this needs the hooks: run `derot init`, unless you have");
    }
}
