//! What a run was told to do, with the defaults filled in.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use derot_agents::Launcher;
use derot_session::guard::Glob;
use derot_store::config::{RunSettings, Span, workflow};
use derot_text::env::Env;
use derot_text::time::{MINUTE, Millis};

#[derive(clap::Args)]
pub struct AgentArgs {
    /// The agent to start
    #[arg(long, value_name = "AGENT", conflicts_with = "agent_cmd")]
    #[arg(value_parser = PossibleValuesParser::new(derot_agents::launchers().map(|agent| agent.name())))]
    pub agent: Option<String>,
    /// A shell command to start instead; it gets the prompt on standard input
    #[arg(long, value_name = "CMD")]
    pub agent_cmd: Option<String>,
    /// Arguments for the agent, such as those that widen its permissions
    #[arg(last = true, value_name = "ARGS", conflicts_with = "agent_cmd")]
    pub extra: Vec<String>,
}

/// How a session is started.
pub struct Runner {
    /// `None` for the user's own command.
    pub agent: Option<&'static dyn Launcher>,
    pub program: &'static str,
    pub args: Vec<String>,
    pub has_extra: bool,
}

pub struct Options {
    pub runner: Runner,
    pub start: Option<String>,
    pub protect: Vec<String>,
    pub workflow: String,
    pub commit: String,
    pub pack: usize,
    pub rotate: bool,
    pub approval: bool,
    pub jobs: usize,
    pub max_sessions: Option<u32>,
    pub max_attempts: u32,
    pub max_stalls: u32,
    pub max_tool_calls: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_time: Duration,
    pub max_idle: Duration,
    pub max_wait: Duration,
    pub check_time: Duration,
}

impl AgentArgs {
    /// `None` if neither the command line nor the config names one.
    pub fn runner(&self, env: &Env, configured: Option<&str>) -> Result<Option<Runner>> {
        if let Some(command) = &self.agent_cmd {
            anyhow::ensure!(!command.trim().is_empty(), "--agent-cmd is empty");
            let args = vec!["-c".to_owned(), command.clone()];
            return Ok(Some(Runner { agent: None, program: "sh", args, has_extra: true }));
        }
        let Some(name) = self.agent.as_deref().or(configured) else { return Ok(None) };
        let agent = derot_agents::named(name)
            .and_then(|agent| agent.integration().launcher)
            .with_context(|| format!("there is no agent `{name}`"))?;
        let launch = agent.headless(&self.extra);
        if !is_installed(env, agent) {
            bail!("cannot start `{}`: it is not on the PATH", launch.program);
        }
        let has_extra = !self.extra.is_empty();
        Ok(Some(Runner {
            agent: Some(agent),
            program: launch.program,
            args: launch.args,
            has_extra,
        }))
    }

    /// The same, or else the only agent on this machine.
    pub fn some_runner(&self, env: &Env, configured: Option<&str>) -> Result<Runner> {
        let found: Vec<_> = derot_agents::launchers()
            .filter(|agent| is_installed(env, *agent))
            .map(|it| it.name())
            .collect();
        let only = found.first().copied().filter(|_| found.len() == 1);
        self.runner(env, configured.or(only))?.with_context(|| match found.is_empty() {
            true => "found no agent on the PATH\ninstall one, or give a command with --agent-cmd"
                .to_owned(),
            false => format!("which agent?\nadd --agent with one of {}", found.join(", ")),
        })
    }
}

impl Runner {
    pub fn name(&self) -> &'static str {
        self.agent.map_or("the agent", |agent| agent.name())
    }

    pub fn shown(&self) -> String {
        let quote = |word: &String| match word.contains([' ', '\'', '"', '*', '(']) {
            true => format!("'{}'", word.replace('\'', r"'\''")),
            false => word.clone(),
        };
        match self.agent {
            None => self.args.last().cloned().unwrap_or_default(),
            Some(_) => format!(
                "{} {}",
                self.program,
                self.args.iter().map(quote).collect::<Vec<_>>().join(" ")
            ),
        }
    }
}

impl Options {
    pub fn new(runner: Runner, settings: RunSettings, jobs: usize) -> Result<Self> {
        settings
            .protect
            .iter()
            .try_for_each(|glob| Glob::check(glob))
            .map_err(anyhow::Error::msg)?;
        Ok(Self {
            runner,
            check_time: check_time(&settings),
            start: settings.start.filter(|command| !command.trim().is_empty()),
            protect: settings.protect,
            workflow: settings.workflow.unwrap_or_else(|| workflow::DIRECT.to_owned()),
            commit: settings.commit.unwrap_or_else(|| "{title}".to_owned()),
            pack: settings.pack.map_or(4_000, |budget| budget.0),
            rotate: settings.rotate != Some(false),
            approval: settings.approval != Some(false),
            jobs,
            max_sessions: settings.max_sessions.map(NonZeroU32::get),
            max_attempts: settings.max_attempts.map_or(3, NonZeroU32::get),
            max_stalls: settings.max_stalls.map_or(5, NonZeroU32::get),
            max_tool_calls: settings.max_tool_calls.map(|n| n.get().into()),
            max_tokens: settings.max_tokens.map(|tokens| tokens.0),
            max_time: span(settings.max_time, 120 * MINUTE),
            max_idle: span(settings.max_idle, 30 * MINUTE),
            max_wait: span(settings.max_wait, 360 * MINUTE),
        })
    }
}

pub fn check_time(settings: &RunSettings) -> Duration {
    span(settings.check_time, 30 * MINUTE)
}

/// `45 s`, `2 h`.
pub fn shown(length: Duration) -> String {
    match length.as_secs() {
        0 => format!("{:.1} s", length.as_secs_f64()),
        seconds @ 1..120 => format!("{seconds} s"),
        _ => derot_text::time::span(length.as_millis().try_into().unwrap_or(Millis::MAX)),
    }
}

fn span(set: Option<Span>, default: Millis) -> Duration {
    Duration::from_millis(set.map_or(default, |span| span.0).unsigned_abs())
}

fn is_installed(env: &Env, agent: &dyn Launcher) -> bool {
    derot_store::process::is_installed(env, agent.headless(&[]).program)
}
