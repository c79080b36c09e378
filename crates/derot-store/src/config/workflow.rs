//! The phases that a task goes through, each in a session of its own.

use std::collections::BTreeMap;

/// The built-in workflow with every phase.
pub const FULL: &str = "full";
/// The built-in workflow of one session.
pub const DIRECT: &str = "direct";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Phase {
    pub name: String,
    pub kind: PhaseKind,
    /// The user's own words for it.
    pub prompt: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PhaseKind {
    /// Changes nothing, and passes its reply on.
    Notes,
    Plan,
    Implement,
    Review,
}

/// `[workflows]` and `[phases]` of the config.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Workflows {
    pub lists: BTreeMap<String, Vec<String>>,
    pub prompts: BTreeMap<String, String>,
}

impl Workflows {
    pub fn phases(&self, workflow: &str) -> Result<Vec<Phase>, String> {
        let names: Vec<&str> = match (self.lists.get(workflow), workflow) {
            (Some(names), _) => names.iter().map(String::as_str).collect(),
            (None, FULL) => vec!["research", "plan", "implement", "review"],
            (None, DIRECT) => vec!["implement"],
            (None, _) => {
                let known = [DIRECT, FULL].into_iter().chain(self.lists.keys().map(String::as_str));
                let known = known.collect::<Vec<_>>().join(", ");
                return Err(format!("there is no workflow `{workflow}`; there are {known}"));
            }
        };
        let fault = |cause: &str| format!("the workflow `{workflow}` {cause}");
        let phase = |name: &&str| {
            let prompt = self.prompts.get(*name).cloned();
            let kind = match *name {
                "plan" => PhaseKind::Plan,
                "implement" => PhaseKind::Implement,
                "review" => PhaseKind::Review,
                _ if !derot_text::paths::is_safe_name(name) => {
                    return Err(fault("has a phase with a bad name"));
                }
                _ if *name == "research" || prompt.is_some() => PhaseKind::Notes,
                _ => {
                    return Err(fault(&format!(
                        "has a phase `{name}` that [phases] does not give"
                    )));
                }
            };
            Ok(Phase { name: (*name).to_owned(), kind, prompt })
        };
        let phases = names.iter().map(phase).collect::<Result<Vec<_>, _>>()?;
        let late = names.iter().skip_while(|name| !matches!(**name, "implement" | "review"));
        match late.copied().collect::<Vec<_>>()[..] {
            _ if (1..names.len()).any(|n| names[..n].contains(&names[n])) => {
                Err(fault("has a phase twice"))
            }
            ["implement"] | ["implement", "review"] => Ok(phases),
            _ => Err(fault("must end with `implement`, or with `implement` and `review`")),
        }
    }
}
