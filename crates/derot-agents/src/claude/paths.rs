//! Where Claude Code keeps its logs.

use std::path::{Path, PathBuf};

use derot_text::env::Env;

use super::Claude;
use super::wire::Record;
use crate::{Log, files, jsonl};

/// A longer folder name is cut here and given a hash.
const MAX_NAME: usize = 200;

pub fn stores(env: &Env) -> Vec<PathBuf> {
    let roots = match env.path("CLAUDE_CONFIG_DIR") {
        Some(dir) => vec![dir],
        None => {
            // Some 1.0 releases kept their data in the XDG folder.
            let xdg = env.xdg("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("claude"));
            let home = env.home().map(|home| home.join(".claude"));
            home.into_iter().chain(xdg.filter(|dir| dir.is_dir())).collect()
        }
    };
    roots.into_iter().map(|root| root.join("projects")).collect()
}

/// `wanted` is asked before a log is opened to see which folder it belongs to.
pub fn discover(env: &Env, project: Option<&Path>, wanted: impl Fn(&Log) -> bool) -> Vec<Log> {
    let prefix = project.map(folder_name).unwrap_or_default();
    let mut logs = Vec::new();
    for dir in stores(env).iter().flat_map(|store| files::entries(store)) {
        let name = name(&dir);
        if !name.starts_with(&prefix) {
            continue;
        }
        // The name is lossy: `shop-api` may be a folder in `shop`, or its sibling.
        let belongs = |log: &Log| {
            project.is_none_or(|project| match start_folder(&log.path) {
                Some(cwd) if cwd.starts_with(project) => true,
                Some(cwd) => name == prefix && folder_name(&cwd) != prefix,
                None => name == prefix,
            })
        };
        for path in files::entries(&dir) {
            if is_log(&path) {
                logs.extend(session(&path).filter(&wanted).filter(belongs));
            } else {
                logs.extend(in_side_folder(&path).filter(&wanted).filter(belongs));
            }
        }
    }
    logs
}

pub fn subagents(log: &Log) -> Vec<Log> {
    if log.parent.is_some() {
        return Vec::new();
    }
    // Before 2.1, subagents' logs lay beside their parents'.
    let beside = log.path.parent().map(files::entries).unwrap_or_default();
    let old = beside.iter().filter(|path| is_log(path) && name(path).starts_with("agent-"));
    old.filter_map(|path| session(path))
        .filter(|child| child.parent.as_ref() == Some(&log.id))
        .chain(in_side_folder(&log.path.with_extension("")))
        .collect()
}

/// The first value that `pick` finds among the records at the start of a log.
pub fn first<T>(head: &[u8], pick: impl Fn(Record<'_>) -> Option<T>) -> Option<T> {
    jsonl::first_records(head).find_map(|text| pick(Record::parse(&text)?))
}

fn in_side_folder(dir: &Path) -> impl Iterator<Item = Log> + use<> {
    let parent = name(dir);
    let paths = files::ending_in("jsonl", &dir.join("subagents"), 2).into_iter();
    paths.filter_map(move |path| Log::of_file(&Claude, &path, id(&path), Some(parent.clone())).ok())
}

fn session(path: &Path) -> Option<Log> {
    let parent = name(path)
        .starts_with("agent-")
        .then(|| from_start(path, |r| Some(r.session_id.to_string()).filter(|id| !id.is_empty())));
    Log::of_file(&Claude, path, id(path), parent.flatten()).ok().filter(|log| log.bytes > 0)
}

fn start_folder(path: &Path) -> Option<PathBuf> {
    from_start(path, |record| (!record.cwd.is_empty()).then(|| PathBuf::from(&*record.cwd)))
}

fn from_start<T>(path: &Path, pick: impl Fn(Record<'_>) -> Option<T>) -> Option<T> {
    [16 << 10, 4 << 20].into_iter().find_map(|limit| first(&files::head(path, limit).ok()?, &pick))
}

fn folder_name(project: &Path) -> String {
    let unit = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    project.to_string_lossy().encode_utf16().take(MAX_NAME).map(unit).collect()
}

fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

fn id(path: &Path) -> String {
    name(path).trim_end_matches(".jsonl").trim_start_matches("agent-").to_owned()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
