//! One process of an agent, from its prompt to its end.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use derot_agents::launcher::{self, AgentOutput};
use derot_app::app::App;
use derot_app::session::Session;
use derot_session::ledger::talk::Turn;
use derot_store::notes::Notes;
use derot_store::process::{Exit, Job, Spec};
use derot_text::text;
use derot_text::words::Words;

use super::command::{Output, POLL};
use super::follow::Follower;
use super::options::Runner;
use crate::tasks::{Failure, Reason, last_lines};

/// Longer lines of output are cut. No record that matters is this long.
const MAX_LINE: usize = 16 << 20;
const DENIED: &str = "permission denied|permissions denied|denied permission*|requires approval|\
need* permission|havent granted|not been granted|read only sandbox";

/// The project's own tests may speak of permissions and limits too.
const OF_A_TEST: &str = "expected|assert*|test|tests|test_*";

pub struct AgentProcess<'a> {
    job: Job,
    pub output: Output,
    errors: Output,
    read: u64,
    line: Vec<u8>,
    pub reported: AgentOutput,
    pub follower: Follower<'a>,
    pub started: Instant,
    /// How much it had printed and logged, and when that last grew.
    activity: (u64, Instant),
}

pub enum Ending {
    Finished,
    /// It crashed, or was stopped at a limit.
    Cut(Failure),
    Rotated(String),
    RateLimited(String),
    /// It could not work at all, so another attempt would fare no better.
    Unavailable(String),
    Interrupted,
}

pub struct Ended {
    pub how: Ending,
    pub reply: String,
    pub denied: Vec<String>,
    pub session: Option<Session>,
    pub tokens: u64,
    pub length: Duration,
}

impl<'a> AgentProcess<'a> {
    /// Starts the agent. Its prompt and output are saved under `runs/` in the local folder, in
    /// files named `stem.*`.
    pub fn start(
        app: &'a App,
        runner: &Runner,
        (notes, stem): (&Notes<'_>, &str),
        dir: &Path,
        env: &[(&str, String)],
        prompt: &str,
    ) -> Result<Self> {
        let file = |ending: &str, content| Output::new(notes, &format!("{stem}.{ending}"), content);
        let (input, output, errors) =
            (file("prompt.md", prompt)?, file("out", "")?, file("err", "")?);
        let follower = Follower::new(app, runner.agent, dir);
        let (program, args, input) = (runner.program, &runner.args, Some(&*input.path));
        let spec =
            Spec { program, args, dir, env, input, output: &output.path, errors: &errors.path };
        let job = Job::start(&spec).with_context(|| format!("cannot start {program}"))?;
        let (started, reported) = (Instant::now(), AgentOutput::default());
        Ok(Self {
            job,
            output,
            errors,
            read: 0,
            line: Vec::new(),
            reported,
            follower,
            started,
            activity: (0, started),
        })
    }

    /// Waits for it to exit, or for `watch` to end it. `watch` is told whether the log was just read.
    pub fn run(
        mut self,
        runner: &Runner,
        mut watch: impl FnMut(&Self, bool) -> Option<Ending>,
    ) -> Ended {
        let end = loop {
            if let Some(exit) = self.job.wait(POLL) {
                break Ok(exit);
            }
            if let Some(trouble) = self.output.overflow().or_else(|| self.errors.overflow()) {
                break Err(Ending::Cut(Failure::new(
                    Reason::Looped,
                    format!("the agent {trouble}"),
                )));
            }
            self.read_output(4 << 20);
            let has_read = self.follower.advance(&self.reported);
            let records = self.follower.session.as_ref().map_or(0, |session| session.tally.records);
            let amount = self.output.size() + self.errors.size() + records;
            if amount != self.activity.0 {
                self.activity = (amount, Instant::now());
            }
            if let Some(ending) = watch(&self, has_read) {
                break Err(ending);
            }
        };
        if end.is_ok() {
            self.read_output(u64::MAX);
            self.reported.add_line(&self.line);
        }
        let Self { job, output, errors, mut reported, mut follower, started, .. } = self;
        drop(job);
        follower.catch_up(&reported);
        let (printed, errors) = (output.text(), errors.text());
        let reply =
            if reported.agent.is_some() { std::mem::take(&mut reported.reply) } else { printed };
        let last_output = last_lines(&format!("{reply}\n{errors}"), 4);

        let ledger = follower.session.as_ref().map(|session| &session.analysis.ledger);
        for refusal in ledger.iter().flat_map(|ledger| ledger.talk.refusals.iter()) {
            if reported.denied.is_empty() {
                reported.deny(&refusal.what, refusal.reason.as_deref().unwrap_or_default());
            }
        }
        if let Some(Turn::Failed(quote)) =
            ledger.map(|ledger| &ledger.talk.turn).filter(|_| reported.agent.is_none())
        {
            reported.error = Some(quote.text.clone());
        }
        let tells_of_denial = |line: &&String| {
            let words = Words::new(line);
            let is_error = errors.contains(line.as_str()) || words.starts("error|permission*|i");
            reported.agent.is_none() && words.has(DENIED) && is_error && !words.has(OF_A_TEST)
        };
        if let Some(line) = last_output.iter().find(tells_of_denial) {
            reported.deny(line, line);
        }
        let refusal = match (&end, reported.agent.or(runner.agent)) {
            (Ok(Exit::Code(code)), Some(agent)) => agent.refusal(*code, &errors),
            _ => None,
        };
        refusal.iter().for_each(|refusal| reported.deny(refusal, ""));
        // An agent that refused to start for lack of permission has not crashed.
        let end = end.map(|exit| if refusal.is_some() { Exit::Code(0) } else { exit });
        let has_worked = ledger.is_some_and(|ledger| ledger.counts.tool_calls > 0);
        let how = end.map_or_else(
            |cut| cut,
            |exit| ending(runner, &exit, &reported, last_output, has_worked),
        );
        let (tokens, length) = (follower.tokens(), started.elapsed());
        Ended { how, reply, denied: reported.denied, session: follower.session, tokens, length }
    }

    pub fn idle(&self) -> Duration {
        self.activity.1.elapsed()
    }

    /// Reads up to `bytes` more of the output, and parses its complete lines.
    fn read_output(&mut self, bytes: u64) {
        let (mut file, mut new) = (&self.output.file, Vec::new());
        let read = file
            .seek(SeekFrom::Start(self.read))
            .and_then(|_| file.take(bytes).read_to_end(&mut new));
        self.read += read.unwrap_or(0) as u64;
        for piece in new.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() < MAX_LINE {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                if self.line.starts_with(b"{") {
                    self.reported.add_line(&self.line);
                }
                self.line.clear();
            }
        }
    }
}

fn ending(
    runner: &Runner,
    exit: &Exit,
    reported: &AgentOutput,
    last_output: Vec<String>,
    has_worked: bool,
) -> Ending {
    let said = last_output.last().map(|line| format!(": {line}")).unwrap_or_default();
    let exited = format!("{} {exit}{said}", runner.name());
    let limit = last_output.iter().find(|line| {
        *exit != Exit::Code(0) && launcher::is_rate_limit(line) && !Words::new(line).has(OF_A_TEST)
    });
    match (reported.error.as_deref().map(|error| text::excerpt(error, 400)), exit) {
        (Some(error), _) if launcher::is_rate_limit(&error) => Ending::RateLimited(error),
        (Some(error), _) if !has_worked => Ending::Unavailable(error),
        (Some(error), _) => {
            Ending::Cut(Failure::new(Reason::Crashed, format!("it ended on an API error: {error}")))
        }
        _ if reported.looped => {
            Ending::Cut(Failure::new(Reason::Looped, "its host stopped it for repeating one call"))
        }
        (_, Exit::Code(0)) => Ending::Finished,
        (_, Exit::NotStarted(_) | Exit::Code(126 | 127)) => Ending::Unavailable(exited),
        _ => match limit {
            Some(line) => Ending::RateLimited(line.clone()),
            // A real client that dies before it has a session has bad arguments or no login.
            None if runner.agent.is_some()
                && reported.session.is_none()
                && !has_worked
                && matches!(exit, Exit::Code(_)) =>
            {
                Ending::Unavailable(format!("{} {exit}: {}", runner.name(), last_output.join(" ")))
            }
            None => Ending::Cut(Failure {
                details: last_output,
                ..Failure::new(Reason::Crashed, exited)
            }),
        },
    }
}
