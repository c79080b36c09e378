//! The command line, and the grouped help made from it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser};
use derot_session::settings::Profile;

use crate::commands::{Command, GROUPS, check};

/// Shows context rot in a coding agent's session, and hands its work to a fresh one.
#[derive(Parser)]
#[command(name = "derot", version, disable_help_subcommand = true, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Which set of thresholds to use
    #[arg(long, global = true, value_parser = profiles())]
    pub profile: Option<Profile>,

    #[command(flatten)]
    bare: check::Options,
}

impl Cli {
    pub fn read() -> Self {
        let mut definition = Self::command();
        definition = definition.clone().help_template(template(&definition));
        let cli =
            Self::from_arg_matches(&definition.get_matches_mut()).unwrap_or_else(|e| e.exit());
        if cli.command.is_some() && cli.bare != check::Options::default() {
            let kind = clap::error::ErrorKind::ArgumentConflict;
            definition.error(kind, "put the options after the command's name").exit();
        }
        cli
    }

    pub fn into_command(self) -> Command {
        self.command.unwrap_or(Command::Check(check::Args { session: None, options: self.bare }))
    }
}

fn profiles() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(["conservative", "standard", "aggressive"])
        .try_map(|name| name.parse::<Profile>())
}

/// clap lists commands under one heading only.
fn template(definition: &clap::Command) -> String {
    let styles = definition.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut text = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (group, names) in GROUPS {
        text += &format!("\n{header}{group}:{header:#}\n");
        for command in names.iter().filter_map(|name| definition.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            text += &format!("  {literal}{:<13}{literal:#}{about}\n", command.get_name());
        }
    }
    text + &format!("\n{header}Options:{header:#}\n{{options}}\n\nA bare `derot` is `derot check`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_argument_is_described() {
        let mut left = vec![Cli::command()];
        while let Some(command) = left.pop() {
            for argument in command.get_arguments().filter(|it| !it.is_hide_set()) {
                let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
                assert!(help.starts_with(char::is_alphabetic), "{command} {}", argument.get_id());
            }
            left.extend(command.get_subcommands().cloned());
        }
    }

    #[test]
    fn every_command_is_in_a_group() {
        let definition = Cli::command();
        let defined: Vec<_> = definition.get_subcommands().map(clap::Command::get_name).collect();
        let grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        assert_eq!(defined, grouped);
        definition.debug_assert();
    }
}
