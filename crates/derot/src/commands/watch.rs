//! `derot watch`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use derot_app::app::App;
use derot_store::config::Span;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};

use crate::watch::fleet::Fleet;
use crate::watch::{Screen, draw};

const TICK: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// How lately a log must have been written for its session to be shown
    #[arg(long, value_name = "TIME", default_value = "30m")]
    live: Span,
    /// Also show signals that are still in preview
    #[arg(long)]
    preview: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    ensure!(
        io::stdout().is_terminal() && io::stdin().is_terminal(),
        "`derot watch` needs a terminal\nfor a list, run `derot sessions --all`"
    );
    app.here.checked_config()?;
    let mut screen = Screen::new(app, Fleet::new(args.live.0, args.preview));
    let mut terminal = ratatui::try_init().context("cannot set the terminal up")?;
    let outcome = show(&mut terminal, &mut screen);
    ratatui::restore();
    outcome
}

fn show(terminal: &mut DefaultTerminal, screen: &mut Screen<'_>) -> Result<()> {
    let mut is_stale = true;
    loop {
        if screen.refresh() || is_stale {
            terminal.draw(|frame| draw::draw(frame, screen))?;
        }
        is_stale = event::poll(TICK)?;
        let Some(Event::Key(key)) = is_stale.then(event::read).transpose()? else { continue };
        match key.code {
            _ if key.kind == KeyEventKind::Release => {}
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return Ok(()),
            KeyCode::Char('j') | KeyCode::Down => screen.choose(1),
            KeyCode::Char('k') | KeyCode::Up => screen.choose(-1),
            KeyCode::Char(' ') | KeyCode::PageDown => {
                screen.scroll = screen.scroll.saturating_add(5)
            }
            KeyCode::Char('b') | KeyCode::PageUp => screen.scroll = screen.scroll.saturating_sub(5),
            KeyCode::Char('t') | KeyCode::Tab => screen.turn(),
            KeyCode::Char('h') => {
                screen.hand_off();
                // A warning may have been printed over the screen.
                terminal.clear()?;
            }
            _ => {}
        }
    }
}
