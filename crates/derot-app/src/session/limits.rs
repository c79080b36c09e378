//! A session's window and compaction point, for every command and hook.
//!
//! A hook knows more than a command: its payload may state the window, and it runs in the host's
//! environment. So each hook saves what it has found, and commands use that for as long as the
//! session stays with the same model.

use std::path::PathBuf;

use derot_agents::Log;
use derot_agents::limits::Query;
use derot_agents::{Agent, models};
use derot_live::hook::Hook;
use derot_session::ledger::about::About;
use derot_session::settings::Settings;
use derot_session::window::{Limits, ModelLimits, Source};
use derot_store::record::SessionRecord;
use derot_store::state::State;
use derot_text::text;
use serde::{Deserialize, Serialize};

use crate::app::App;

/// The facts from a session's log that its limits depend on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Logged {
    session: String,
    subagent: Option<String>,
    model: Option<String>,
    provider: Option<String>,
    folder: Option<PathBuf>,
    window: Option<u64>,
}

/// What the latest hook found. It is kept in the session's record.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Learnt {
    /// A payload and the log may spell one model differently, and the log may lag.
    told_model: Option<String>,
    logged_model: Option<String>,
    told: ModelLimits,
    /// What `limits` was worked out from.
    query: Query,
    pub limits: Limits,
}

impl Logged {
    pub fn of(log: Option<&Log>, about: &About) -> Self {
        let parent = about.parent.as_ref().or(log.and_then(|log| log.parent.as_ref()));
        let id = about.id.as_ref().or(log.map(|log| &log.id)).cloned().unwrap_or_default();
        Self {
            session: parent.unwrap_or(&id).clone(),
            subagent: parent.map(|_| id),
            model: about.model.clone(),
            provider: about.provider.clone(),
            folder: Some(PathBuf::from(&about.first_cwd)).filter(|folder| folder.is_absolute()),
            window: about.window,
        }
    }

    /// For a command.
    pub fn limits(&self, app: &App, agent: &dyn Agent, settings: &Settings) -> Limits {
        let record = State::open(&app.env).map(|state| state.record(agent.name(), &self.session));
        let learnt = Learnt::read(record.as_ref(), self.subagent.as_deref());
        let learnt = learnt.filter(|learnt| learnt.is_about(self.model.as_deref()));
        let query = self.query(learnt.as_ref().unwrap_or(&Learnt::default()), settings);
        match learnt {
            Some(learnt) if learnt.query == query => learnt.limits,
            learnt => self.ask_host(app, agent, query, learnt.unwrap_or_default().told),
        }
    }

    /// For a hook. Hooks that run often read the host's settings again only if the model has
    /// changed.
    pub fn learn(
        mut self,
        app: &App,
        agent: &dyn Agent,
        settings: &Settings,
        hook: &Hook,
        before: Option<&Learnt>,
    ) -> Learnt {
        let model = hook.model.as_deref().map(|model| text::excerpt(model, 120));
        let before = before.filter(|before| {
            let names = model.as_ref().zip(before.told_model.as_ref());
            before.is_about(self.model.as_deref()) && names.is_none_or(|(now, then)| now == then)
        });
        let mut learnt = before.cloned().unwrap_or_default();
        learnt.told_model = model.or(learnt.told_model);
        learnt.logged_model.clone_from(&self.model);
        if hook.limits.context.is_some() {
            learnt.told = hook.limits;
        }
        learnt.query = self.query(&learnt, settings);
        if !hook.trigger.is_frequent() || before != Some(&learnt) {
            self.folder.get_or_insert_with(|| hook.project.as_ref().unwrap_or(&hook.cwd).clone());
            learnt.limits = self.ask_host(app, agent, learnt.query.clone(), learnt.told);
        }
        learnt
    }

    /// The question for the host, still without the folder.
    fn query(&self, learnt: &Learnt, settings: &Settings) -> Query {
        // A payload is newer than the log, but may hold an alias that says nothing of the model.
        let told = learnt.told_model.as_ref();
        let known = told.filter(|model| models::window(model).is_some());
        let bare = |context| ModelLimits { context, ..ModelLimits::default() };
        Query {
            model: known.or(self.model.as_ref()).or(told).cloned(),
            provider: self.provider.clone(),
            folder: None,
            // The user's config comes first, then a hook's payload, then the log.
            stated: match (settings.window, learnt.told.context) {
                (Some(own), told) if Some(own) != told => bare(Some(own)),
                (_, Some(_)) => learnt.told,
                _ => bare(self.window),
            },
        }
    }

    fn ask_host(&self, app: &App, agent: &dyn Agent, query: Query, told: ModelLimits) -> Limits {
        let mut limits = app.host_limits(agent, Query { folder: self.folder.clone(), ..query });
        if told.context.is_some() {
            limits.source = Source::Host;
        } else if self.window.is_some() && limits.window == self.window {
            limits.source = Source::Log;
        }
        limits
    }
}

impl Learnt {
    /// A file that cannot be read counts as absent, since the next hook writes it again.
    pub fn read(record: Option<&SessionRecord>, subagent: Option<&str>) -> Option<Self> {
        record?.limits(subagent).ok()?
    }

    fn is_about(&self, logged: Option<&str>) -> bool {
        let told = self.told_model.as_deref().map(|model| model.trim_end_matches("[1m]"));
        let names = [told, self.logged_model.as_deref()];
        logged.is_none() || names == [None, None] || names.contains(&logged)
    }
}
