//! The options of a run: the agent to start, and its settings.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use derot_agents::Launcher;
use derot_session::guard::Glob;
use derot_store::config::RunSettings;
use derot_text::env::Env;
use derot_text::time::Millis;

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
    pub jobs: usize,
    pub settings: RunSettings,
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
    pub fn new(runner: Runner, mut settings: RunSettings, jobs: usize) -> Result<Self> {
        settings
            .protect
            .iter()
            .try_for_each(|glob| Glob::check(glob))
            .map_err(anyhow::Error::msg)?;
        settings.start.take_if(|command| command.trim().is_empty());
        Ok(Self { runner, jobs, settings })
    }
}

/// `45 s`, `2 h`.
pub fn shown(length: Duration) -> String {
    match length.as_secs() {
        0 => format!("{:.1} s", length.as_secs_f64()),
        seconds @ 1..120 => format!("{seconds} s"),
        _ => derot_text::time::span(length.as_millis().try_into().unwrap_or(Millis::MAX)),
    }
}

fn is_installed(env: &Env, agent: &dyn Launcher) -> bool {
    derot_store::process::is_installed(env, agent.headless(&[]).program)
}
