//! `derot hook` and `derot statusline`, which a host runs. They drive the engine in `derot-live`:
//! `machine` answers its questions, and `effects` carries out what it decides.
//!
//! Invariant: they exit 0, whatever happens, and record the cause for `derot doctor`.

mod effects;
pub mod follow;
mod hint;
mod input;
mod machine;
mod recent;
mod status;
mod trace;

use std::ffi::OsString;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result};
use derot_agents::Host;
use derot_app::app;
use derot_live::Input;
use derot_live::hook::Trigger;
use derot_text::env::Env;
use derot_text::text;

use self::machine::Machine;
use self::trace::Trace;

/// Runs the command if it is one of the two, and says whether it was.
pub fn intercept(mut args: impl Iterator<Item = OsString>) -> bool {
    let Some(command) = args.next().filter(|name| name == "hook" || name == "statusline") else {
        return false;
    };
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into_owned()).collect();
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return false;
    }
    run(command == "statusline", &args);
    true
}

pub fn run(is_status: bool, args: &[String]) {
    std::sync::LazyLock::force(&follow::STARTED);
    let env = app::environment();
    let agent = args.iter().find_map(|name| derot_agents::named(name)?.integration().host);
    let name = agent.map_or(if is_status { "statusline" } else { "hook" }, |agent| agent.name());
    let (trace, on_panic) = (Trace::new(&env, name), Trace::new(&env, name));
    if env.get("DEROT_OFF").is_some_and(|value| value != "0") {
        // A host may take a closed pipe for a failure.
        input::read().ok();
        trace.line("why", || "DEROT_OFF is set".to_owned());
        return trace.finish();
    }
    panic::set_hook(Box::new(move |panic| {
        on_panic.fault(format!("derot {panic}"));
        on_panic.finish();
    }));
    if let Some(unknown) = args.iter().find(|arg| *arg != name) {
        trace.fault(format!("unknown argument `{unknown}`"));
    }
    let work = AssertUnwindSafe(|| {
        let payload = input::read()?;
        match is_status {
            true => status::line(env, &payload, &trace),
            false => answer(
                env,
                agent.context("no known agent was named: run `derot init` again")?,
                &payload,
                &trace,
            ),
        }
    });
    match panic::catch_unwind(work) {
        Ok(Ok(text)) => {
            let mut out = std::io::stdout().lock();
            out.write_all(text.as_bytes()).and_then(|()| out.flush()).ok();
        }
        Ok(Err(error)) => trace.fault(format!("{error:#}")),
        Err(_) => {}
    }
    trace.finish();
}

fn answer(env: Env, agent: &'static dyn Host, payload: &[u8], trace: &Trace) -> Result<String> {
    let Some(hook) = agent.parse(&env, payload).map_err(anyhow::Error::msg)? else {
        trace.line("why", || {
            let fields = serde_json::from_slice::<serde_json::Value>(payload).unwrap_or_default();
            format!("derot has no use for the event {}", fields["hook_event_name"])
        });
        return Ok(String::new());
    };
    trace.hook(&hook);
    // Never freed: the process is about to end, and freeing a ledger takes as long as reading it.
    let machine = &*Box::leak(Box::new(Machine::new(env, agent, hook, trace)?));
    let (app, hook) = (&machine.app, &machine.hook);
    trace.line("project", || {
        let guards = text::count(machine.config().policy.guards.len(), "guard");
        let trust = if machine.trust.has_record() { "" } else { ", not trusted" };
        format!("{}{trust}, with {guards} besides the defaults", machine.project().root.display())
    });
    trace.line("log", || match machine.log() {
        Some(log) => log.path.display().to_string(),
        None => "none found, so only the hooks' payloads are known".to_owned(),
    });
    if let Some(state) = trace.state.as_ref().filter(|_| !hook.session.is_empty()) {
        match &hook.trigger {
            Trigger::BeforeTool(tool) if tool.call.is_ours() => {
                state.note_asking(agent.name(), machine.project(), &hook.session)
            }
            Trigger::BeforeTool(_) | Trigger::AfterTool(..) | Trigger::Request(_) => {}
            _ => state.note_fired(agent.name(), machine.project(), &hook.session),
        }
    }
    if let (Trigger::Start(_) | Trigger::Prompt(_), Some(record)) = (&hook.trigger, &machine.record)
    {
        // Without it, a session counts as live for a while after its last line.
        record.note_host().ok();
    }
    let input = Input {
        hook,
        agent: agent.name(),
        host: agent.capabilities(),
        channels: agent.channels(hook),
        config: &app.engine_config(machine.config(), machine.trust.has_record()),
        now: app.now,
    };
    let decision = derot_live::drive(&input, machine, |effect| {
        machine
            .perform(effect)
            .map_err(|error| format!("{error:#}"))
            .inspect_err(|it| trace.fault(it))
    });
    trace.decision(&decision);
    Ok(agent.answer(hook, &decision.answer))
}
