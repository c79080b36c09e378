//! The shape of a rollout's records. Values stay unparsed until a record's type asks for them.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::raw::Raw;

/// The envelope around every record, except in the oldest logs.
#[derive(Deserialize)]
pub struct Line<'a> {
    #[serde(default, borrow, rename = "type")]
    pub kind: Raw<'a>,
    #[serde(default, borrow)]
    pub timestamp: Raw<'a>,
    #[serde(default, borrow)]
    pub ordinal: Raw<'a>,
    #[serde(default, borrow)]
    pub metadata: Raw<'a>,
    #[serde(borrow)]
    pub payload: Option<Payload<'a>>,
}

/// The fields of every kind of payload and item, so that one pass reads any, in any key order.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    #[serde(rename = "type")]
    pub kind: Raw<'a>,
    pub action: Raw<'a>,
    pub aggregated_output: Raw<'a>,
    pub arguments: Raw<'a>,
    pub call_id: Raw<'a>,
    pub changes: Raw<'a>,
    pub codex_error_info: Raw<'a>,
    pub command: Raw<'a>,
    pub content: Raw<'a>,
    pub cwd: Raw<'a>,
    pub encrypted_content: Raw<'a>,
    pub error: Raw<'a>,
    pub exit_code: Raw<'a>,
    pub id: Raw<'a>,
    pub info: Raw<'a>,
    pub input: Raw<'a>,
    pub invocation: Raw<'a>,
    pub item: Option<Box<Payload<'a>>>,
    pub message: Raw<'a>,
    pub model: Raw<'a>,
    pub model_context_window: Raw<'a>,
    pub name: Raw<'a>,
    pub namespace: Raw<'a>,
    pub num_turns: Raw<'a>,
    pub output: Output,
    pub reason: Raw<'a>,
    pub result: Raw<'a>,
    pub role: Raw<'a>,
    pub server: Raw<'a>,
    pub status: Raw<'a>,
    pub stderr: Raw<'a>,
    pub stdout: Raw<'a>,
    pub success: Raw<'a>,
    pub summary: Raw<'a>,
    pub text: Raw<'a>,
    pub thread_name: Raw<'a>,
    pub tool: Raw<'a>,
    pub turn_id: Raw<'a>,
    pub usage: Raw<'a>,
    pub user_facing_hint: Raw<'a>,
}

impl Payload<'_> {
    /// Events name their call in `call_id`, items in `id`.
    pub fn call(&self) -> Option<String> {
        self.call_id.get().or_else(|| self.id.get())
    }
}

/// The texts of a call's output. They are most of a log and always needed, so they are unescaped in
/// the first pass.
#[derive(Default)]
pub struct Output(pub Vec<String>);

impl<'de> Deserialize<'de> for Output {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Output {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, or content parts")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut parts: A) -> Result<Self, A::Error> {
        while let Some(Self(texts)) = parts.next_element()? {
            self.0.extend(texts);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "text" | "content" => self.0.extend(fields.next_value::<Self>()?.0),
                _ => _ = fields.next_value::<Raw>()?,
            }
        }
        Ok(self)
    }
}

/// Envelope types that tell nothing about the work.
pub const QUIET_RECORDS: &str = "dynamic_tools_updated inter_agent_communication_metadata \
    realtime_item retained_context security_risk_score timing_record world_state";

pub const QUIET_RESPONSE_ITEMS: &str = "additional_tools compaction compaction_summary \
    compaction_trigger configuration_update context_compaction ghost_snapshot \
    image_generation_call other";

/// Events that repeat another record, or are about the interface.
pub const QUIET_EVENTS: &str = "agent_message agent_message_content_delta agent_message_delta \
    agent_reasoning agent_reasoning_delta agent_reasoning_raw_content \
    agent_reasoning_raw_content_delta agent_reasoning_section_break apply_patch_approval_request \
    background_event collab_agent_interaction_begin collab_agent_interaction_end \
    collab_agent_spawn_begin collab_agent_spawn_end collab_close_begin collab_close_end \
    collab_resume_begin collab_resume_end collab_waiting_begin collab_waiting_end \
    context_compacted deprecation_notice dynamic_tool_call_request dynamic_tool_call_response \
    elicitation_request exec_approval_request exec_command_begin exec_command_output_delta \
    guardian_assessment guardian_warning hook_completed hook_started image_generation_begin \
    image_generation_end item_started mcp_startup_complete mcp_startup_update mcp_tool_call_begin \
    model_reroute model_verification patch_apply_begin patch_apply_updated plan_delta plan_update \
    raw_response_completed raw_response_item realtime_conversation_closed \
    realtime_conversation_list_voices_response realtime_conversation_realtime \
    realtime_conversation_sdp realtime_conversation_started reasoning_content_delta \
    reasoning_raw_content_delta request_permissions request_user_input safety_buffering \
    session_configured shutdown_complete stream_error sub_agent_activity terminal_interaction \
    thread_goal_updated thread_settings_applied turn_diff turn_moderation_metadata undo_completed \
    undo_started view_image_tool_call warning web_search_begin web_search_end";

pub const QUIET_ITEMS: &str = "AgentMessage Reasoning CollabAgentToolCall ContextCompaction \
    DynamicToolCall Extension FunctionCallOutput HookPrompt ImageGeneration ImageView Sleep \
    SubAgentActivity WebSearch";
