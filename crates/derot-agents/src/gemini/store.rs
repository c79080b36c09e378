//! Finds chats: `tmp/<project>/chats/session-*`, with subagents in a folder named for their parent.
//!
//! A project's folder is named by a slug, or, when older, by the SHA-256 of the project's path.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use derot_text::env::Env;
use derot_text::text;
use sha2::{Digest, Sha256};

use super::Gemini;
use super::header::Header;
use crate::prefix::Fields;
use crate::{Error, Log, files, json};

/// Slugs by project path.
type Registry = BTreeMap<String, String>;

pub fn home(env: &Env) -> Option<PathBuf> {
    Some(env.path("GEMINI_CLI_HOME").or_else(|| env.home())?.join(".gemini"))
}

pub fn discover(home: &Path, project: Option<&Path>) -> Vec<Log> {
    let registry = registry(home);
    let hash = project.map(|project| project_hash(&project.to_string_lossy()));
    let mut found = Vec::new();
    for folder in files::entries(&home.join("tmp")) {
        let inside = match (project, root(&folder, &registry)) {
            (None, _) => true,
            (Some(project), Some(root)) if Path::new(&root).starts_with(project) => true,
            (Some(_), Some(_)) => continue,
            (Some(_), None) if is_hash(&folder) && name(&folder) != hash.as_deref() => continue,
            (Some(_), None) => is_hash(&folder),
        };
        let chats = chats(&folder.join("chats"), 1);
        found.extend(chats.filter(|(_, header)| inside || header.project_hash == hash));
    }
    one_each(found)
}

pub fn subagents(parent: &Log) -> Vec<Log> {
    let mut folders = parent.path.ancestors().skip(1).take(2);
    let all = folders.find(|folder| folder.ends_with("chats")).map(files::entries);
    let own = all.into_iter().flatten().filter(|folder| name(folder) == Some(&parent.id));
    one_each(own.flat_map(|folder| chats(&folder, 0)).collect())
}

/// The project that a chat in the store belongs to.
pub fn project_of(chat: &Path) -> Option<String> {
    let chat = std::path::absolute(chat).ok()?;
    let folder = chat.ancestors().skip(1).take(2).find(|dir| dir.ends_with("chats"))?.parent()?;
    root(folder, &registry(folder.parent()?.parent()?))
}

pub fn project_hash(project: &str) -> String {
    Sha256::digest(project).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn log(path: &Path, header: &Header) -> Result<Log, Error> {
    let absolute = std::path::absolute(path).map_err(|e| Error::unreadable(path, e))?;
    let nested = |folder: &&Path| folder.parent().is_some_and(|chats| chats.ends_with("chats"));
    let parent = absolute.parent().filter(nested).filter(|_| header.subagent).and_then(name);
    let id = header.id.clone().or_else(|| Some(path.file_stem()?.to_str()?.to_owned()));
    Log::of_file(&Gemini, path, id.unwrap_or_default(), parent.map(str::to_owned))
}

fn chats(dir: &Path, depth: usize) -> impl Iterator<Item = (PathBuf, Header)> + use<> {
    let is_chat = |path: &PathBuf| path.extension().is_some_and(|e| e == "json" || e == "jsonl");
    let paths = files::walk(dir, depth).into_iter().filter(is_chat);
    paths.filter_map(|path| Header::of_file(&path).map(|header| (path, header)))
}

/// Resuming a document leaves it beside the new journal, and clearing the context starts a file.
fn one_each(chats: Vec<(PathBuf, Header)>) -> Vec<Log> {
    let mut by_id = BTreeMap::new();
    for (path, header) in chats {
        let Ok(log) = log(&path, &header) else { continue };
        let rank = (!header.subagent, !header.document, log.modified);
        if by_id.get(&log.id).is_none_or(|(best, _)| *best <= rank) {
            by_id.insert(log.id.clone(), (rank, log));
        }
    }
    by_id.into_values().map(|(_, log)| log).collect()
}

fn registry(home: &Path) -> Registry {
    let text = files::head(&home.join("projects.json"), 16 << 20).unwrap_or_default();
    Fields::of(&json::repair(&text)).get("projects").unwrap_or_default()
}

fn root(folder: &Path, registry: &Registry) -> Option<String> {
    let marker = files::head(&folder.join(".project_root"), 4 << 10).unwrap_or_default();
    let marked = text::decode(&marker).trim().to_owned();
    if !marked.is_empty() {
        return Some(marked);
    }
    let (name, hashed) = (name(folder)?, is_hash(folder));
    let mut projects = registry.iter();
    let found =
        projects.find(|(path, slug)| *slug == name || (hashed && project_hash(path) == name));
    found.map(|(path, _)| path.clone())
}

fn name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

fn is_hash(folder: &Path) -> bool {
    name(folder).is_some_and(|name| name.len() == 64 && name.bytes().all(|b| b.is_ascii_hexdigit()))
}
