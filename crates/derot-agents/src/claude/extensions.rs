//! The skills and MCP servers in Claude Code's attachments, and the calls that use them.

use derot_session::event::{Kind, Meta};
use derot_text::words::among;

use super::wire::{Block, Json, member, part};
use crate::extensions;

/// The listing does not mark the skills that come with the client.
const BUILT_IN: &str = "init review security-review simplify loop schedule claude-api update-config \
    keybindings-help verify code-review run fewer-permission-prompts less-permission-prompts batch \
    debug deep-research statusline insights team-onboarding claude-developer-platform dataviz \
    claude-in-chrome artifact-design artifact-capabilities artifact-diagramming design design-sync \
    workflow-authoring";

pub fn loaded(kind: &str, attachment: Json<'_>) -> Vec<Kind> {
    let list = |name| part::<Vec<String>>(member(attachment, name));
    match kind {
        "skill_listing" => {
            let listing: String = part(member(attachment, "content"));
            extensions::skills(&listing, |name, _| among(name, BUILT_IN))
        }
        "deferred_tools_delta" => extensions::tools(&list("addedNames")),
        "mcp_instructions_delta" => {
            let each = list("addedNames").into_iter().zip(list("addedBlocks"));
            each.map(|(server, text)| extensions::instructions(&server, &text)).collect()
        }
        _ => Vec::new(),
    }
}

/// A plugin's kinds of subagent are named as its skills are.
pub fn used(call: &Block<'_>) -> Option<Kind> {
    let key = match &*call.name {
        "Skill" => "skill",
        "SlashCommand" => "command",
        "Task" | "Agent" => "subagent_type",
        _ => return None,
    };
    let name: String = part(member(call.input, key));
    let name = name.trim_start_matches('/').split_whitespace().next()?;
    Some(Kind::Meta(Meta::UsedSkill(name.to_owned())))
}
