//! What the user has asked hooks to keep out of the context: long logs, and old results.

use derot_compact::Options;
use derot_session::event::{Action, Status, ToolResult};
use derot_text::{hash, marks, text};
use derot_views::shrink::worth::{self, Worth};
use derot_views::shrink::{self, Scan};
use serde_json::{Map, Value};

use super::Engine;
use crate::effect::Effect;
use crate::hook::Tool;
use crate::voice;

const BURIED_CHARS: usize = 600;

impl Engine<'_> {
    pub(super) fn shrink(&mut self, tool: &Tool, result: &ToolResult) {
        if let Some(Err(why)) = self.config.hooks.shrink.then(|| self.try_shrink(tool, result)) {
            self.why("shrink", why);
        }
    }

    /// The error says why the output is left as it is.
    fn try_shrink(&mut self, tool: &Tool, result: &ToolResult) -> Result<(), &'static str> {
        let (shown, room) =
            (&self.hook.shown, shrink::bytes_in(self.world.settings().max_tool_output()));
        let is_finished = matches!(result.status, Status::Ok | Status::Failed);
        if result.output.len() <= room && !shown.is_cut || !is_finished {
            return Err("the output is short, or the call did not finish");
        }
        let worth = worth::of(&tool.call, &result.output, self.config.checks);
        if worth == Worth::Never {
            return Err("the output is what the agent asked to see");
        }
        let output = match &shown.whole {
            Some(_) => self
                .world
                .whole_output()
                .ok_or("the host's copy of the output is too large, or gone")?,
            None => result.output.clone(),
        };
        let is_lost = shown.is_cut && shown.whole.is_none();
        let mut scan = Scan::default();
        scan.feed(&output, false);
        // Readers imply an exit code for any tool, but only a command has one.
        let summary =
            scan.summary(result.exit.filter(|_| matches!(tool.call.action, Action::Shell { .. })));
        let is_wanted = match shown.is_replaceable {
            true => worth == Worth::Always || summary.is_repetitive(),
            false => {
                summary.has_failed()
                    || result.status == Status::Failed
                    || is_lost && !summary.has_verdict
            }
        };
        if !is_wanted || output.len() <= room && !is_lost {
            return Err("a summary would not help");
        }
        let (derot, id) = (self.world.program(), hash::id(hash::of(&output)));
        let cut_at = self
            .perform(Effect::SaveOutputs(vec![output]))
            .or(Err("the output could not be saved"))?;
        let way_back = voice::way_back(&derot, &id, cut_at);
        if shown.is_replaceable {
            self.answer.output = Some(summary.text(room, &way_back));
            return Ok(());
        }
        let buried = summary
            .first_failures(BURIED_CHARS)
            .map(|it| format!("Quoted from that output: {it}. "));
        let way = match &tool.call.action {
            Action::Shell { command, .. } if is_lost => again(&derot, command),
            _ => {
                buried.as_ref().and(Some(way_back)).ok_or("the host shows every failure itself")?
            }
        };
        self.tell_agent(format!("{} {}{way}", marks::SIGNATURE, buried.unwrap_or_default()));
        Ok(())
    }

    pub(super) fn prune(&mut self, messages: &str) {
        match self.config.hooks.prune.then(|| self.stubs(messages)) {
            Some(Ok(stubs)) if !stubs.is_empty() => {
                self.answer.output = Some(Value::from(stubs).to_string())
            }
            Some(Ok(_)) => self.why("prune", "the request is within the working budget"),
            Some(Err(cause)) => self.why("prune", cause),
            None => self.why("prune", "it is turned off"),
        }
    }

    /// The texts that take the place of old results, by the id of their call.
    fn stubs(&mut self, messages: &str) -> Result<Map<String, Value>, String> {
        let messages: Value =
            serde_json::from_str(messages).or(Err("the request has no messages"))?;
        let settings = self.world.settings();
        let budget = settings.working_budget(settings.window.or(self.hook.limits.context));
        let options = Options::within(budget).keep_recent(settings.keep_recent()).results_only();
        let compacted = derot_compact::compact(&messages, &options).map_err(|it| it.to_string())?;
        let left_out = Vec::from_iter(compacted.left_out.into_iter().map(|piece| piece.text));
        if !left_out.is_empty() && self.perform(Effect::SaveOutputs(left_out)) != Ok(None) {
            return Err("what would be left out could not be saved whole".to_owned());
        }
        let [old, new] =
            [&messages, &compacted.messages].map(|list| list.as_array().into_iter().flatten());
        let stub =
            |new: &Value| Some((new["tool_call_id"].as_str()?.to_owned(), new["content"].clone()));
        Ok(old.zip(new).filter(|(old, new)| old != new).filter_map(|(_, new)| stub(new)).collect())
    }
}

/// Says how to run the command again through `shrink`. derot never rewrites a command itself.
fn again(derot: &str, command: &str) -> String {
    let is_simple = !command.contains(['|', '&', ';', '<', '>', '(', '\n', '=']);
    let words = match text::excerpt(command, 200) {
        shown if shown != command => "sh -c 'COMMAND'".to_owned(),
        shown if is_simple => shown,
        shown => format!("sh -c '{}'", shown.replace('\'', r"'\''")),
    };
    format!(
        "The host cut that output, and failures may be in what it dropped; {} shows them all.",
        text::code(&format!("{derot} shrink -- {words}"))
    )
}
