//! `derot pin`.

mod list;
mod offer;
mod project;
mod session;
mod suggest;

use std::path::Path;

use anyhow::{Error, Result, bail, ensure};
use clap::ArgGroup;
use derot_app::app::App;
use derot_app::terminal;
use derot_notes::constraints::ProjectPin;
use derot_session::guard::Glob;
use derot_store::config::{GuardTable, Strings};
use derot_text::{secrets, text};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("details").multiple(true).requires("text"))]
pub struct Args {
    /// The rule, in quotes; with --suggest, the session [default: list the pins]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Load the rule only once a matching file is touched
    #[arg(long, value_name = "GLOB", group = "details")]
    path: Option<String>,
    /// Also stop the agent from reading these files
    #[arg(long, value_name = "GLOB", group = "details")]
    deny_read: Vec<String>,
    /// Also stop the agent from changing these files
    #[arg(long, value_name = "GLOB", group = "details")]
    deny_write: Vec<String>,
    /// Also stop the agent from running this command
    #[arg(long, value_name = "PATTERN", group = "details")]
    deny_command: Vec<String>,
    /// Also hold this command back until the one in --require has passed
    #[arg(long, value_name = "PATTERN", group = "details", requires = "require")]
    before: Vec<String>,
    /// The command that must have passed since the last edit
    #[arg(long, value_name = "CMD", group = "details", requires = "before")]
    require: Vec<String>,
    /// List the pins
    #[arg(long, conflicts_with_all = ["text", "details"])]
    list: bool,
    /// Lift a pin and its guards: its text, a part of it, or its number in the list
    #[arg(long, value_name = "TEXT|NUMBER", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["text", "details", "list"])]
    remove: Option<String>,
    /// Rank what you said in a session by how much it reads like a standing rule
    #[arg(long, conflicts_with_all = ["details", "list", "remove"])]
    suggest: bool,
    /// Print JSON; after a change, the pins that there are now
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    app.here.checked_config()?;
    if args.suggest {
        return suggest::run(app, args.text.as_deref().map(Path::new), args.json);
    }
    match (&args.text, &args.remove) {
        (Some(words), _) => {
            let (rule, guard) = (rule(words, args.path.as_deref())?, guard(args)?);
            let is_plain = rule.path.is_none() && guard == GuardTable::default();
            match app.caller() {
                Some(agent) => session::request(app, agent, &rule.text, is_plain)?,
                None if app.is_run_by_agent() => bail!(
                    "only the user pins a rule for the project, and an agent is running this command\n\
                     run it in a terminal of your own"
                ),
                None => project::add(app, &rule, &guard)?,
            }
        }
        (_, Some(name)) => remove(app, name)?,
        _ => return list::show(app, args.json),
    }
    if args.json {
        list::show(app, true)?;
    }
    Ok(())
}

fn remove(app: &App, name: &str) -> Result<()> {
    ensure!(
        !app.is_run_by_agent(),
        "only the user lifts a pin, and an agent is running this command\n\
         type `unpin: TEXT` in the chat, or run this in a terminal of your own"
    );
    let name = ProjectPin::new(&terminal::safe(name), None).text;
    ensure!(!name.is_empty(), "say which pin to remove: its text or its number");
    let pins = list::all(app)?;
    // A guard outlives a pin that was deleted from the note by hand.
    if pins.iter().all(|pin| pin.rule.text != name) && project::remove_bare_guard(app, &name)? {
        return Ok(());
    }
    let pin = list::find(&pins, &name)?;
    match pin.scope {
        list::Scope::Project => project::remove(app, &pin.rule),
        list::Scope::Session => session::remove(app, &pin.rule),
    }
}

fn rule(words: &str, path: Option<&str>) -> Result<ProjectPin> {
    let is_option = words.starts_with('-') && !words.contains(char::is_whitespace);
    ensure!(!is_option, "there is no option {words}\nsee `derot pin --help`");
    let typed = ProjectPin::new(&text::plain(words), None).text;
    ensure!(!typed.is_empty(), "the rule is empty\ntry: derot pin \"Never edit db/\"");
    let rule = ProjectPin::checked(words, path).map_err(Error::msg)?;
    if let Some(path) = &rule.path {
        pattern("--path", path)?;
        Glob::check(path).map_err(Error::msg)?;
        ensure!(!path.contains('`'), "--path cannot hold a backtick; write ? in its place");
    }
    if rule.text != typed {
        terminal::warn("the rule holds what looks like a secret, which is masked in the pin");
    }
    Ok(rule)
}

fn guard(args: &Args) -> Result<GuardTable> {
    let flags = [
        ("--deny-read", &args.deny_read),
        ("--deny-write", &args.deny_write),
        ("--deny-command", &args.deny_command),
        ("--before", &args.before),
        ("--require", &args.require),
    ];
    for (flag, values) in flags {
        values.iter().try_for_each(|value| pattern(flag, value))?;
    }
    let guard = GuardTable {
        deny_read: Strings(args.deny_read.clone()),
        deny_write: Strings(args.deny_write.clone()),
        deny_command: Strings(args.deny_command.clone()),
        before: Strings(args.before.clone()),
        require: Strings(args.require.clone()),
        ..GuardTable::default()
    };
    if guard != GuardTable::default() {
        guard.check().map_err(Error::msg)?;
    }
    Ok(guard)
}

fn pattern(flag: &str, pattern: &str) -> Result<()> {
    ensure!(!pattern.trim().is_empty(), "{flag} is empty");
    ensure!(text::plain(pattern) == pattern, "{flag} holds a control character");
    // Refuse a secret instead of masking it, as a masked pattern would match nothing.
    ensure!(
        secrets::mask(pattern) == pattern,
        "{flag} holds what looks like a secret, so nothing was written\nwrite * in its place"
    );
    Ok(())
}
