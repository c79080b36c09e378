//! The skills and MCP servers that a log shows to have been loaded. Only `learn` asks for them.

use std::collections::BTreeMap;

use derot_session::event::{Extension, ExtensionPart, Kind, Meta};
use derot_text::text;

/// Reads a list with one `- name: description` for each skill. `is_built_in` gets a skill's name and
/// its entry, and tells those that come with the host and cannot be turned off.
pub fn skills(listing: &str, is_built_in: impl Fn(&str, &str) -> bool) -> Vec<Kind> {
    let listing = format!("\n{listing}");
    let skill = |entry: &str| {
        let first = entry.lines().next()?;
        let name = first.split_once(": ").map_or(first, |(name, _)| name);
        // The last entry runs on into whatever follows the list.
        let entry = entry.split("\n#").next()?;
        (!name.contains(' ') && !name.is_empty() && !is_built_in(name, entry))
            .then(|| loaded(name, ExtensionPart::Skill, entry.len()))
    };
    listing.split("\n- ").skip(1).filter_map(skill).collect()
}

/// One for each server among the names of tools such as `mcp__github__get_issue`.
pub fn tools(names: &[String]) -> Vec<Kind> {
    let mut servers: BTreeMap<&str, usize> = BTreeMap::new();
    for name in names {
        if let Some((server, _)) = name.strip_prefix("mcp__").and_then(|it| it.split_once("__")) {
            *servers.entry(server).or_default() += name.len() + 1;
        }
    }
    servers.into_iter().map(|(name, bytes)| loaded(name, ExtensionPart::Tools, bytes)).collect()
}

/// Named as in the names of its tools.
pub fn instructions(server: &str, text: &str) -> Kind {
    let name = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    loaded(&name, ExtensionPart::Instructions, text.len())
}

fn loaded(name: &str, part: ExtensionPart, bytes: usize) -> Kind {
    Kind::Meta(Meta::Loaded(Extension {
        name: text::excerpt(name, 100),
        part,
        bytes: bytes as u64,
    }))
}
