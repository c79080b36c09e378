//! How steps are joined, and what becomes of their output and exit codes.

use derot_text::words::among;
use serde::{Deserialize, Serialize};

use super::args::Call;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Wiring {
    /// Steps that must succeed for this one to start.
    pub after: Vec<usize>,
    /// Behind `||`, or in a loop or a branch: it may not have run even if those succeeded.
    pub optional: bool,
    /// It reads the step before it through a pipe.
    pub filter: bool,
    pub fails: Fails,
    pub prints: Prints,
    pub view: View,
}

/// What one exit code says about the steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// Zero means that all of these succeeded.
    pub proves: Vec<usize>,
    /// Any other code came from one of these.
    pub blames: Vec<usize>,
}

/// An exit code that the line prints: `echo "exit=$?"`, or `|| echo failed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The printed line, up to the code.
    pub text: String,
    /// Whether a code follows. If none does, the line itself means failure.
    pub has_code: bool,
    pub status: Status,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fails {
    #[default]
    May,
    /// Hardly ever, as `echo`.
    Seldom,
    /// Only with a complaint that names it, as `cd`.
    Aloud,
    /// Exit 1 means "no", as from `grep`.
    Answers,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prints {
    /// Nothing that could be taken for a check's output.
    #[default]
    Little,
    /// This line, which marks a place in the output.
    Line(String),
    /// Files or logs, which may quote anything.
    Text,
}

/// How much of a step's output reaches the log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Standard output goes elsewhere: to this file or `$variable`, or nowhere if empty.
    pub diverted: Option<String>,
    pub stderr: Stderr,
    pub filters: Vec<Filter>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stderr {
    /// Unfiltered, and in some hosts after all standard output.
    #[default]
    Apart,
    Merged,
    Lost,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    Head(usize),
    Tail(usize),
    /// Keeps lines that hold one of these, or with `invert` the others.
    Grep {
        patterns: Vec<String>,
        ignore_case: bool,
        invert: bool,
    },
    Other,
}

impl Filter {
    /// `None` for a program that passes everything on.
    pub(super) fn of(call: &Call) -> Option<Self> {
        Some(match call.program {
            "cat" | "tee" | "less" | "more" | "ts" => return None,
            "head" => line_count(call).map_or(Self::Other, Self::Head),
            "tail" => line_count(call).map_or(Self::Other, Self::Tail),
            _ if call.args.iter().map(|arg| arg.len()).sum::<usize>() > 512 => Self::Other,
            program
                if among(program, "grep egrep fgrep rg")
                    && !"clLqom".chars().any(|c| call.has_letter(c)) =>
            {
                let mut given: Vec<_> = call.values("-e --regexp").collect();
                if given.is_empty() {
                    given.extend(call.operands("-A -B -C --context").first());
                }
                let alternatives = given.iter().flat_map(|pattern| pattern.split('|'));
                Self::Grep {
                    patterns: alternatives.map(|text| text.replace(['\\', '(', ')'], "")).collect(),
                    ignore_case: call.has_letter('i'),
                    invert: call.has_letter('v'),
                }
            }
            _ => Self::Other,
        })
    }
}

fn line_count(call: &Call) -> Option<usize> {
    let Some(flag) = call.args.iter().find(|arg| arg.starts_with('-')) else { return Some(10) };
    let count = call.value("-n --lines").unwrap_or_else(|| flag.trim_start_matches(['-', 'n']));
    count.parse().ok().filter(|_| !count.starts_with('+'))
}
