//! `derot explain`. The pages are made from the signals' own descriptions.

use anyhow::{Context, Result};
use derot_app::app::App;
use derot_app::terminal::{self, BOLD, DIM, Page};
use derot_session::signals::{self, Info, SignalKind};

#[derive(clap::Args)]
pub struct Args {
    /// The signal's name [default: list them]
    signal: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let find = |name: &String| {
        let names: Vec<_> = signals::ALL.iter().map(|signal| signal.name).collect();
        let signal = name.to_lowercase().replace('_', "-");
        let adverb = if signals::RETIRED.contains(&signal.as_str()) { " any more" } else { "" };
        signals::named(&signal).with_context(|| {
            format!("no signal is named `{name}`{adverb}; there are {}", names.join(", "))
        })
    };
    let one = args.signal.as_ref().map(find).transpose()?;
    let mut page = Page::new(&app.env);
    match one {
        _ if args.json => {
            let all = signals::ALL.iter().filter(|info| one.is_none_or(|one| one == **info));
            terminal::json_field("signals", &all.collect::<Vec<_>>())?;
        }
        Some(info) => describe(&mut page, info),
        None => {
            signals::ALL.iter().for_each(|info| page.entry(info.name, BOLD, 20, &summary(info)))
        }
    }
    terminal::print(&page.finish())
}

fn describe(page: &mut Page, info: &Info) {
    let kind = if info.kind == SignalKind::Fault { "fault" } else { "limit" };
    page.entry(
        info.name,
        BOLD,
        16.max(info.name.len() + 2),
        &format!("{} (a {kind})", summary(info)),
    );
    page.blank();
    page.entry("fires when", DIM, 16, info.fires);
    for (index, case) in info.quiet.iter().enumerate() {
        page.entry(if index == 0 { "lets pass" } else { "" }, DIM, 16, &format!("- {case}"));
    }
    page.entry("recovers when", DIM, 16, info.recovers);
    page.entry("grave when", DIM, 16, info.grave.unwrap_or("Never on its own."));
    let rot = info.points_to;
    page.entry("points to", DIM, 16, &format!("{}: {}.", rot.name(), rot.meaning()));
    page.entry("what to do", DIM, 16, info.next);
}

fn summary(info: &Info) -> String {
    format!("{}{}", info.summary, if info.preview { " [preview]" } else { "" })
}
