//! A person at a client's terminal interface, played through a private tmux.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::mock::Step;
use super::stage::{Stage, until};

/// A client that gets Enter close behind other keys takes it for part of a paste.
const PRESS_AGAIN: Duration = Duration::from_millis(700);

pub struct Terminal<'a>(&'a Stage);

impl<'a> Terminal<'a> {
    /// Starts the client and waits for its prompt.
    pub fn open(stage: &'a Stage, flags: &[&str]) -> Result<Self> {
        let terminal = Self::run(stage, &[&[stage.client.name()], flags].concat())?;
        terminal.wait("the client to start", |screen| screen.contains(stage.client.ready()))?;
        Ok(terminal)
    }

    pub fn run(stage: &'a Stage, command: &[&str]) -> Result<Self> {
        let terminal = Self(stage);
        // What a client says as it dies stays on the screen.
        let keep = ["start-server", ";", "set", "-g", "remain-on-exit", "on", ";"];
        let start = ["new-session", "-d", "-x", "140", "-y", "50", "env"];
        terminal.tmux(&[&keep[..], &start, command].concat())?;
        Ok(terminal)
    }

    /// One turn. Its last step must say something that no other turn does.
    pub fn turn(&self, prompt: &str, steps: Vec<Step>) -> Result<()> {
        let (mock, client) = (&self.0.mock, self.0.client);
        let last_words = steps.last().and_then(|step| step.text.lines().last());
        let last_words = last_words.context("a turn must end with words")?.to_owned();
        mock.expect(prompt, steps);
        self.enter(prompt, |_| mock.has_begun())?;
        self.wait(&format!("the end of the turn {prompt:?}"), |screen| {
            mock.has_ended() && screen.contains(&last_words) && !screen.contains(client.busy())
        })
    }

    /// Types `text`, and presses Enter until it is `taken`.
    pub fn enter(&self, text: &str, taken: impl Fn(&str) -> bool) -> Result<()> {
        let end = text.lines().last().unwrap_or_default();
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p", "-r"])?;
        self.wait("the typed text to show", |screen| screen.contains(end))?;
        // Enter picks from a list of commands, which lags behind the text.
        let mut pressed = text.starts_with('/').then(|| Instant::now() + PRESS_AGAIN);
        self.wait(&format!("the client to take {text:?}"), |screen| {
            let done = taken(screen);
            if !done && pressed.is_none_or(|at| at.elapsed() > PRESS_AGAIN) {
                pressed = self.tmux(&["send-keys", "Enter"]).ok().map(|_| Instant::now());
            }
            done
        })
    }

    pub fn wait(&self, what: &str, mut holds: impl FnMut(&str) -> bool) -> Result<()> {
        let mut screen = String::new();
        let waited = until(what, || {
            screen = self.screen()?;
            anyhow::ensure!(!screen.contains("Pane is dead"), "the client ended before {what}");
            Ok(holds(&screen))
        });
        let lines: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
        waited.map_err(|error| anyhow::anyhow!("{error:#}; the screen:\n{}", lines.join("\n")))
    }

    pub fn type_line(&self, line: &str) -> Result<()> {
        self.tmux(&["send-keys", "-l", line, ";", "send-keys", "Enter"]).map(drop)
    }

    pub fn screen(&self) -> Result<String> {
        self.tmux(&["capture-pane", "-p"])
    }

    fn tmux(&self, args: &[&str]) -> Result<String> {
        let socket = self.0.root.join("tmux").display().to_string();
        self.0.run("tmux", &[&["-f", "/dev/null", "-S", &socket], args].concat())
    }
}
