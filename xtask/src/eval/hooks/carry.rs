//! Puts the first prompts of real sessions before the hook, with the earlier logs of their checkout as
//! they were at that time, and compares the briefs that it loads with `continuations.tsv`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::stage::{self, Heard};
use crate::derot::Derot;
use crate::eval::table::{self, Share};
use crate::train::data::{Labelled, Session};

/// At least this percentage of the briefs must be wanted, and this many continuations get theirs.
const WANTED: usize = 90;
const FOUND: usize = 60;
/// `unpublished` continues a session that is not among the logs. `unsure` counts for neither figure.
const VERDICTS: [&str; 4] = ["continues", "new", "unpublished", "unsure"];
/// Older logs are left out, since derot would not open them.
const RECENT: Duration = Duration::from_secs(4 * 24 * 3_600);
/// After this long a session is no longer live, so derot need not be told of its end.
const LIVE: Duration = Duration::from_secs(600);

struct Log {
    session: Session,
    text: String,
    folder: String,
    started: Timestamp,
}

/// `folder` has `sessions.tsv`, and each of its sessions as `N.jsonl`.
pub fn run(derot: &Derot, folder: &Path, verdicts: Option<&Path>) -> Result<bool> {
    // An absolute path takes the place of this crate's folder.
    let verdicts = verdicts.map(std::path::absolute).transpose()?;
    let file = verdicts.as_deref().map_or("continuations.tsv".into(), Path::to_string_lossy);
    let cases = crate::eval::rows::<4>(&file)?;
    let mut by_owner = BTreeMap::<String, Vec<Session>>::new();
    for session in Labelled(folder).sessions()? {
        by_owner.entry(session.owner.clone()).or_default().push(session);
    }
    for [number, _, verdict, _] in &cases {
        ensure!(VERDICTS.contains(&&**verdict), "{file}: `{verdict}` is none of {VERDICTS:?}");
        let is_known = by_owner.values().flatten().any(|it| it.number == *number);
        ensure!(is_known, "{file}: session {number} is not in {}", folder.display());
    }
    let (mut wanted, mut found) = (Share::default(), Share::default());
    let mut by_verdict = BTreeMap::<&str, Share>::new();
    let (mut wrong, mut missed) = (Vec::new(), Vec::new());
    for sessions in by_owner.into_values() {
        let is_own = |case: &&[String; 4]| sessions.iter().any(|it| it.number == case[0]);
        let own = Vec::from_iter(cases.iter().filter(is_own));
        let logs = sessions.into_iter().filter(|_| !own.is_empty()).map(Log::read);
        let logs = logs.collect::<Result<Vec<_>>>()?;
        for [number, lines, verdict, continues] in own {
            let log = logs.iter().find(|log| log.session.number == *number).context("no log")?;
            let told =
                play(derot, log, lines, &logs).with_context(|| format!("session {number}"))?;
            let loaded = told.split_once("carrying on from ").and_then(|it| it.1.split(' ').nth(1));
            let is_right = loaded.is_some_and(|id| continues.split(' ').any(|it| id == name(it)));
            by_verdict.entry(verdict).or_default().count(loaded.is_some());
            if let Some(id) = loaded.filter(|_| verdict != "unsure") {
                wanted.count(is_right);
                wrong.extend((!is_right).then(|| format!("{number} ({verdict}) got {id}")));
            }
            if verdict == "continues" {
                found.count(is_right);
                let how = [("nothing was loaded", " (several fit)"), ("still live", " (live)")];
                let how = how.iter().find(|it| told.contains(it.0)).map_or("", |it| it.1);
                missed.extend((!is_right).then(|| format!("{number}{how}")));
            }
        }
    }
    let mut rows = vec![
        vec!["Briefs that were wanted".to_owned(), wanted.to_string()],
        vec!["Continuations that got theirs".to_owned(), found.to_string()],
    ];
    let row = |(verdict, share): (_, &Share)| {
        vec![format!("Given a brief: {verdict}"), share.to_string()]
    };
    rows.extend(by_verdict.iter().map(row));
    table::print("Carrying on", &["Measure", "Result"], &rows);
    table::list("Not wanted", &wrong);
    table::list("Missed", &missed);
    Ok(wanted.reaches(WANTED) && found.reaches(FOUND))
}

/// What the user is told at the prompts on these lines.
fn play(derot: &Derot, log: &Log, lines: &str, logs: &[Log]) -> Result<String> {
    let scratch = tempfile::tempdir_in(derot.scratch())?;
    let base = log.folder.rsplit(['/', '\\']).next().unwrap_or_default();
    let (home, project) = (scratch.path().join("home"), scratch.path().join("work").join(base));
    let git = |args: &[&str]| -> Result<()> {
        let output = derot.isolated("git").current_dir(&project).args(args).output()?;
        ensure!(output.status.success(), "git {args:?} failed");
        Ok(())
    };
    fs::create_dir_all(&project)?;
    git(&["init", "-q"])?;
    let hook = |log: &Log, path: &Path, mut payload: Value| -> Result<Heard> {
        payload["session_id"] = json!(name(&log.session.number));
        (payload["transcript_path"], payload["cwd"]) = (json!(path), json!(project));
        let output = stage::call(derot, &log.session.agent, &home, &project, &payload)?;
        Ok(Heard::new(&payload, 0, &output.stdout))
    };

    let records = Vec::from_iter(log.text.split_inclusive('\n'));
    let mut told = String::new();
    for (index, line) in lines.split(' ').enumerate() {
        let at = line.parse::<usize>()? - 1;
        let record = records.get(at).context("the log is too short")?;
        let now = time_of(record).context("the prompt has no time")?;
        let is_before = |it: &&Log| it.folder == log.folder && it.started < log.started;
        for earlier in logs.iter().filter(is_before).filter(|_| index == 0) {
            let (text, last) = earlier.until(now);
            let age = now.duration_since(last).unsigned_abs();
            if age < RECENT {
                let path = earlier.put(text, &home, &project)?;
                File::options().append(true).open(&path)?.set_modified(SystemTime::now() - age)?;
                if age < LIVE && text.len() == earlier.text.len() {
                    hook(earlier, &path, json!({"hook_event_name": "SessionEnd"}))?;
                }
            }
        }
        let branch = field(record, "gitBranch").or(field(records[0], "branch"));
        if let Some(branch) = branch.filter(|it| !it.is_empty()) {
            git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        }
        let path = log.put(&records[..at].concat(), &home, &project)?;
        let payload = json!({"hook_event_name": "UserPromptSubmit", "prompt": words(record)?});
        told += &hook(log, &path, payload)?.user;
    }
    Ok(told)
}

impl Log {
    fn read(session: Session) -> Result<Self> {
        let path = session.path.display().to_string();
        let text =
            String::from_utf8_lossy(&fs::read(&session.path).context(path.clone())?).into_owned();
        let folder = field(&text, "cwd").unwrap_or_default().to_owned();
        let started =
            text.lines().find_map(time_of).with_context(|| format!("{path} has no time"))?;
        Ok(Self { session, text, folder, started })
    }

    /// The lines that had been written by then, and the time of the last.
    fn until(&self, now: Timestamp) -> (&str, Timestamp) {
        let (mut end, mut cut) = (self.text.len(), self.text.len());
        for line in self.text.split_inclusive('\n').rev() {
            end -= line.len();
            match time_of(line) {
                Some(time) if time <= now => return (&self.text[..cut], time),
                Some(_) => cut = end,
                None => {}
            }
        }
        (&self.text[..cut], self.started)
    }

    /// Puts a part of the log where its agent would, as a session of the scratch project.
    fn put(&self, part: &str, home: &Path, project: &Path) -> Result<std::path::PathBuf> {
        let (project, name) = (project.to_string_lossy(), name(&self.session.number));
        let mut text = part.replace(&self.folder, &project);
        let path = if self.session.agent == "codex" {
            let id = field(&self.text, "id").context("the log has no id")?;
            text = text.replacen(&format!("\"id\":\"{id}\""), &format!("\"id\":\"{name}\""), 1);
            home.join(format!(".codex/sessions/2026/01/01/rollout-{name}.jsonl"))
        } else {
            let folder = project.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            home.join(format!(".claude/projects/{folder}/{name}.jsonl"))
        };
        fs::create_dir_all(path.parent().context("no folder")?)?;
        fs::write(&path, text)?;
        Ok(path)
    }
}

fn name(number: &str) -> String {
    format!("s{number}")
}

/// The first string under this key, as it is written. Parsing every record would take minutes.
fn field<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    json.split_once(&format!("\"{key}\":\""))?.1.split('"').next()
}

fn time_of(record: &str) -> Option<Timestamp> {
    field(record, "timestamp")?.parse().ok()
}

fn words(record: &str) -> Result<String> {
    let record: Value = serde_json::from_str(record)?;
    let places = [
        &record["message"]["content"],
        &record["payload"]["content"],
        &record["payload"]["message"],
        &record["attachment"]["prompt"],
        &record["content"],
    ];
    Ok(match places.into_iter().find(|it| !it.is_null()).context("the line holds no prompt")? {
        Value::Array(blocks) => {
            Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n")
        }
        text => text.as_str().unwrap_or_default().to_owned(),
    })
}
