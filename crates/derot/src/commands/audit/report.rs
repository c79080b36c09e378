//! Gathers an audit. Fields of its JSON may be added, and never removed or redefined.

use std::fs;
use std::path::Path;

use derot_agents::startup::{self, Loaded, Scene, Startup};
use derot_app::app::App;
use derot_app::terminal::safe;
use derot_session::guard::Guard;
use derot_session::ledger::context::BYTES_PER_TOKEN;
use derot_store::config::Config;
use derot_store::config::{GuardTable, Strings};
use derot_store::survey::Survey;
use derot_text::{secret_files, text};
use derot_views::audit::front::Fault;
use derot_views::audit::{self, Mode, Sort, draft};
use derot_views::lint::{self, Document, Finding, World};
use serde::Serialize;

use crate::view::findings::{self, Checked, Row};

#[derive(Default)]
pub struct Report {
    pub agents: Vec<Agent>,
    pub files: Vec<Checked>,
    pub lines: Vec<Line>,
    pub guards: Vec<Draft>,
    /// How many past sessions the drafts were held against.
    pub sessions: usize,
}

#[derive(Serialize)]
pub struct Agent {
    pub agent: &'static str,
    /// Before the first prompt, without its servers' tools.
    pub estimated_tokens: u64,
    pub files: Vec<File>,
    pub mcp_servers: Vec<Server>,
}

#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub skill: bool,
    pub mode: Mode,
    pub imported_by: Option<String>,
    pub lines: usize,
    pub estimated_tokens: u64,
    pub estimated_tokens_in_full: u64,
}

#[derive(Serialize)]
pub struct Server {
    pub name: String,
    pub path: String,
}

#[derive(Serialize)]
pub struct Line {
    path: String,
    line: usize,
    pub sort: Sort,
}

#[derive(Serialize)]
pub struct Draft {
    pub path: String,
    pub line: usize,
    pub reason: String,
    #[serde(flatten)]
    pub table: GuardTable,
    #[serde(skip)]
    pub guard: Guard,
    pub broken: Broken,
    pub applied: bool,
}

#[derive(Default, Serialize)]
pub struct Broken {
    pub times: usize,
    pub sessions: usize,
    /// As in `running git push (claude 7f3a9c2e, line 412)`.
    pub latest: Option<String>,
}

#[derive(Serialize)]
pub struct Json<'a> {
    agents: &'a [Agent],
    findings: Vec<Row<'a>>,
    lines: &'a [Line],
    guards: &'a [Draft],
    sessions_read: usize,
}

impl Report {
    pub fn gather(app: &App, config: &Config) -> Self {
        let project = &app.here.project;
        let world = Survey::new(project, &app.env);
        let scene = Scene { env: &app.env, root: &project.root, listed: world.files() };
        let startups = derot_agents::startups(&scene);
        let mut report =
            Self { agents: startups.iter().map(|it| agent(app, it)).collect(), ..Self::default() };

        // Each file once, in the widest mode in which any agent loads it, and the user's own first.
        let mut loaded: Vec<&Loaded> = startups.iter().flat_map(|it| &it.files).collect();
        loaded.sort_by_key(|file| {
            (own_path(app, &file.path).is_some(), file.mode, file.path.is_symlink())
        });
        let mut seen = std::collections::HashSet::new();
        loaded.retain(|file| seen.insert(fs::canonicalize(&file.path).ok()));
        for file in &loaded {
            report.check(app, file, &config.policy.guards, &world);
        }
        let rules = || loaded.iter().enumerate().filter(|(_, file)| !file.is_skill);
        let texts = rules()
            .map(|(at, it)| (report.files[at].shown.as_str(), &report.files[at].document, it.mode));
        for ((at, file), repeats) in rules().zip(audit::duplicates(&texts.collect::<Vec<_>>())) {
            report.files[at]
                .findings
                .extend(repeats.into_iter().filter(|_| own_path(app, &file.path).is_some()));
        }
        // One guard serves every agent, however many of their files state the rule.
        let mut rules = std::collections::HashSet::new();
        for file in &mut report.files {
            file.findings
                .retain(|it| it.rule != "should-be-guard" || rules.insert(it.message.clone()));
            file.findings.sort_by_key(|found| found.span.as_ref().map(|span| span.start));
        }
        for (path, fault) in startups.iter().flat_map(|it| &it.unreadable) {
            let shown = shown(app, path);
            if report.files.iter().all(|file| file.shown != shown) {
                // Its text stays out of the report, as a config may hold secrets.
                let document = Document::new(&shown, &"\n".repeat(fault.line));
                let findings = vec![at_line("unreadable", fault, &document)];
                report.files.push(Checked { shown, document, findings });
            }
        }
        report
    }

    pub fn document(&self) -> Json<'_> {
        Json {
            agents: &self.agents,
            findings: findings::rows(&self.files),
            lines: &self.lines,
            guards: &self.guards,
            sessions_read: self.sessions,
        }
    }

    fn check(&mut self, app: &App, file: &Loaded, known: &[Guard], world: &dyn World) {
        let (shown, own) = (shown(app, &file.path), own_path(app, &file.path));
        let document = Document::new(own.as_deref().unwrap_or(&shown), &file.text);
        let mut findings = Vec::from_iter(
            (!file.is_skill).then(|| audit::too_long(&document, file.mode)).flatten(),
        );
        let fault = file.fault.as_ref().map(|fault| at_line("front-matter", fault, &document));
        findings.extend(
            fault.map(|found| Finding {
                span: found.span.clone().filter(|_| own.is_some()),
                ..found
            }),
        );
        let is_meant = |name: &&String| own.is_some() && audit::is_meant_as_import(&document, name);
        for name in file.dead_imports.iter().filter(is_meant) {
            let span = document.text.find(name).map(|at| at..at + name.len());
            let message = format!("the import {} does not exist", text::code(name));
            findings.push(Finding::warning("dead-path", span, message));
        }
        if own.is_some() && !file.is_skill {
            let audited = audit::check(&document, file.mode, known, world);
            findings.extend(audited.findings);
            let line = |(at, sort)| Line { path: shown.clone(), line: document.line_of(at), sort };
            self.lines.extend(audited.lines.into_iter().map(line));
            for (span, guard) in audited.drafts {
                self.add_draft(&shown, document.line_of(span.start), guard);
            }
        }
        lint::sort(&mut findings);
        self.files.push(Checked { shown, document, findings });
    }

    fn add_draft(&mut self, path: &str, line: usize, guard: Guard) {
        let table = GuardTable {
            deny_read: Strings(guard.deny_read.clone()),
            deny_write: Strings(guard.deny_write.clone()),
            deny_command: Strings(guard.deny_command.clone()),
            before: Strings(guard.before.clone()),
            require: Strings(Vec::from_iter(guard.require.clone())),
            ..GuardTable::default()
        };
        let is_new = !self.guards.iter().any(|known| draft::covers(&known.guard, &guard));
        // Skip a guard with a masked secret in it: the stars would act as wildcards.
        if is_new && table.check().is_ok() && !draft::describe(&guard).contains("***") {
            let (path, reason, broken) = (path.to_owned(), guard.reason.clone(), Broken::default());
            self.guards.push(Draft { path, line, reason, table, guard, broken, applied: false });
        }
    }
}

fn agent(app: &App, startup: &Startup) -> Agent {
    let tokens = |bytes: usize| (bytes as f64 / BYTES_PER_TOKEN).ceil() as u64;
    let file = |file: &Loaded| File {
        path: shown(app, &file.path),
        skill: file.is_skill,
        mode: file.mode,
        imported_by: file.imported_by.as_deref().map(|path| shown(app, path)),
        lines: file.text.lines().count(),
        estimated_tokens: tokens(file.bytes),
        estimated_tokens_in_full: tokens(file.text.len()),
    };
    let server = |it: &startup::Server| Server {
        name: text::excerpt(&it.name, 60),
        path: shown(app, &it.config),
    };
    let files: Vec<File> = startup.files.iter().map(file).collect();
    Agent {
        agent: startup.name,
        estimated_tokens: files.iter().map(|file| file.estimated_tokens).sum(),
        files,
        mcp_servers: startup.servers.iter().map(server).collect(),
    }
}

/// The relative path of a rules file, if it is a text file inside the project. Only such files are
/// quoted: an import or a link may lead to any file on the machine, and those are only measured.
fn own_path(app: &App, path: &Path) -> Option<String> {
    let project = &app.here.project;
    let relative = path.strip_prefix(&project.root).ok()?.to_str()?.replace('\\', "/");
    let real = fs::canonicalize(project.inside(&relative).ok()?).ok()?;
    let name = real.file_name()?.to_str()?.to_lowercase();
    let is_prose =
        [".md", ".mdc", ".markdown", ".txt", "rules"].iter().any(|end| name.ends_with(end));
    (is_prose && !secret_files::is_listed(&name)).then_some(relative)
}

fn shown(app: &App, path: &Path) -> String {
    let path = path.strip_prefix(&app.here.project.root).unwrap_or(path);
    safe(&app.short_path(&path.to_string_lossy()))
}

fn at_line(rule: &'static str, fault: &Fault, document: &Document) -> Finding {
    let line = document.text.lines().nth(fault.line.saturating_sub(1));
    let span = line.map(|line| derot_notes::lines::span(&document.text, line));
    Finding::warning(rule, span, fault.cause.clone())
}
