//! `derot review`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};
use derot_app::app::App;
use derot_app::session::select::select;
use derot_app::terminal::{self, Page, progress};
use derot_run::review_case::{self, Sources};
use derot_run::runner::agent_process::{AgentProcess, Ending};
use derot_run::runner::options::{AgentArgs, Options, shown};
use derot_run::tasks::evidence::Evidence;
use derot_run::tasks::review;
use derot_store::checkout::Checkout;
use derot_store::process;
use derot_text::text::{self, count};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = super::SESSION_HELP)]
    session: Option<PathBuf>,
    #[command(flatten)]
    agent: AgentArgs,
    /// The commit that the work started from [default: the last one before the session]
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
    /// A plan whose Evidence section to check [default: the one that the session accepted]
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Accepted for scripts; naming an agent is consent enough
    #[arg(long, short, hide = true)]
    yes: bool,
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    prompt: &'a str,
    evidence: &'a [Evidence],
    /// `pass` or `gaps`; `None` where no agent gave one.
    verdict: Option<&'a str>,
    gaps: &'a [String],
    reply: Option<&'a str>,
}

pub fn run(app: &App, args: &Args) -> Result<ExitCode> {
    let runner = args.agent.runner(&app.env, None)?;
    let selected = select(app, args.session.as_deref(), None)?;
    let (session, site) = (&selected.session, app.site_for(selected.session.project()));
    let notes = site.checked_notes()?;
    let case = review_case::of(
        app,
        session,
        &notes,
        &Sources { base: args.base.as_deref(), plan: args.plan.as_deref() },
    )?;
    let (prompt, id) = (case.prompt(None), text::short_id(session.id()));
    selected.announce("reviewing");

    let mut reply = None;
    if let Some(runner) = runner {
        let options = Options::new(runner, notes.config.run.clone(), 1)?;
        let (runner, interrupted) =
            (&options.runner, process::catch_signals().context("cannot catch signals")?);
        let stem =
            format!("review/{:08x}", derot_text::hash::of(format!("{id} {}", app.now)) as u32);
        let env = [("DEROT_PHASE", "review".to_owned())];
        let changes = || Checkout::open(notes.project).and_then(|it| it.patch_since("HEAD")).ok();
        let before = changes();
        let process =
            AgentProcess::start(app, runner, (&notes, &stem), &site.project.root, &env, &prompt)?;
        let watch = |process: &AgentProcess<'_>, _| match process.idle()
            > options.settings.max_idle.duration()
            || process.started.elapsed() > options.settings.max_time.duration()
        {
            true => Some(Ending::Unavailable(format!(
                "it had not ended after {}",
                shown(process.started.elapsed())
            ))),
            false => interrupted.load(Ordering::Relaxed).then_some(Ending::Interrupted),
        };
        let ended = progress::show(&format!("{} is reviewing", runner.name()), |_| {
            process.run(runner, watch)
        });
        if changes() != before {
            terminal::warn("files changed during the review; see `git diff`");
        }
        match ended.how {
            Ending::Finished => reply = Some(terminal::safe(ended.reply.trim())),
            Ending::Cut(failure) => bail!("the reviewer failed: {}", failure.text),
            Ending::RateLimited(why) | Ending::Unavailable(why) | Ending::Rotated(why) => {
                bail!("the reviewer failed: {why}")
            }
            Ending::Interrupted => bail!("interrupted"),
        }
    }
    let named = reply.as_deref().and_then(review::gaps);
    let gaps = [case.missing(), named.clone().unwrap_or_default()].concat();
    let verdict = if gaps.is_empty() { named.as_ref().map(|_| "pass") } else { Some("gaps") };
    match &reply {
        _ if args.json => {
            let (evidence, reply) = (&case.promised, reply.as_deref());
            terminal::json_document(&Document {
                prompt: &prompt,
                evidence,
                verdict,
                gaps: &gaps,
                reply,
            })?;
        }
        None => {
            terminal::print(&prompt)?;
            gaps.iter().for_each(|gap| terminal::warn(gap));
            terminal::note(&format!(
                "to have it reviewed, add --agent {}",
                session.log.agent.name()
            ));
        }
        Some(reply) => {
            let mut page = Page::new(&app.env);
            if named.is_none() {
                reply.lines().for_each(|line| page.line(terminal::PLAIN, line));
                terminal::warn("the reviewer gave no verdict, which is no pass");
            }
            gaps.iter().for_each(|gap| page.markdown(&format!("- {gap}")));
            match verdict {
                Some("pass") => page.line(terminal::GREEN, "The review found no gap that matters."),
                Some(_) => page.line(
                    terminal::RED,
                    &format!("The review found {}.", count(gaps.len(), "gap")),
                ),
                None => {}
            }
            terminal::print(&page.finish())?;
        }
    }
    Ok(ExitCode::from(u8::from(!gaps.is_empty() || reply.is_some() && named.is_none())))
}
