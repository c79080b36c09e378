//! `derot man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_mangen::Man;
use derot_app::terminal;
use derot_store::write::Keep;
use derot_text::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The command whose page to print, such as `task add` [default: derot's own]
    command: Vec<String>,
    /// Write every page to this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "FOLDER", conflicts_with = "command")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, mut root: clap::Command) -> Result<()> {
    root.build();
    let Some(folder) = &args.output else {
        let command = args.command.iter().try_fold(&root, |it, name| it.find_subcommand(name));
        let unknown = || {
            format!("there is no command `{}`\n`derot --help` lists them", args.command.join(" "))
        };
        return terminal::data(&page(command.with_context(unknown)?)?.1);
    };
    let (mut left, mut written) = (vec![&root], 0);
    while let Some(command) = left.pop() {
        let (name, text) = page(command)?;
        terminal::save(Some(&folder.join(name)), &text, Keep::Shared)?;
        left.extend(command.get_subcommands());
        written += 1;
    }
    terminal::note(&format!("wrote {} to {}", count(written, "page"), folder.display()));
    Ok(())
}

/// Its file's name, and its text.
fn page(command: &clap::Command) -> Result<(String, String)> {
    let man = Man::new(command.clone()).source(concat!("derot ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    man.render(&mut text)?;
    Ok((man.get_filename(), String::from_utf8(text)?))
}
