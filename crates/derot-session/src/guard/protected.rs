//! Whether an access reaches a path that `deny_read` or `deny_write` protects.

use derot_shell::shell::effects::{Change, Effects, FileAccess, Operation, Search};
use derot_shell::shell::workspace::Workspace;
use derot_text::paths;

use super::search::Finder;
use super::{Entry, Glob};

pub(super) struct Protected<'a> {
    globs: Vec<Glob>,
    /// A pattern with no slash then also matches a file of that name outside the project.
    is_for_reads: bool,
    workspace: &'a Workspace<'a>,
}

impl<'a> Protected<'a> {
    pub fn new(patterns: &[String], is_for_reads: bool, workspace: &'a Workspace<'a>) -> Self {
        let globs = patterns.iter().map(|it| Glob::in_workspace(it, workspace)).collect();
        Self { globs, is_for_reads, workspace }
    }

    /// The path through which the access reaches something protected, if it does.
    pub fn reached_by(&self, access: &FileAccess, effects: &Effects) -> Option<String> {
        self.globs.first()?;
        match &access.operation {
            Operation::Search(search) => self.found_by(&access.path, search),
            Operation::Discard { kinds, pathspecs } => {
                let lost = self.workspace.disk.uncommitted(&access.path, pathspecs, kinds);
                lost.into_iter().find(|path| self.covers(path) || self.lies_in(path))
            }
            operation => {
                let removes = *operation == Operation::Write(Change::Remove);
                let is_hit = |path: &String| match path.split_once("/**/") {
                    _ if self.covers(path) => true,
                    Some((folder, name)) => {
                        self.workspace.any_below(folder, name, &|it| self.covers(it))
                    }
                    None => removes && self.lies_in(path),
                };
                if self.workspace.aliases(access).iter().any(is_hit) {
                    return Some(access.path.clone());
                }
                let (folder, search) = effects.search_behind(&access.path)?;
                self.found_by(folder, search)
            }
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        let name = self.workspace.name(path);
        let by_name = |glob: &Glob| self.is_for_reads && glob.matches_file_name(&name);
        self.globs.iter().any(|glob| glob.matches(&name) || by_name(glob))
    }

    /// Whether something protected is below this folder.
    fn lies_in(&self, folder: &str) -> bool {
        let exists = |base: String| self.workspace.disk.entry(&base) != Entry::Missing;
        self.globs.iter().any(|glob| self.base_in(glob, folder).is_some_and(exists))
            || self.workspace.any_below(folder, "*", &|path| self.covers(path))
    }

    fn found_by(&self, folder: &str, search: &Search) -> Option<String> {
        let finder = Finder::new(folder, search, self.workspace);
        // Starting at what a glob names saves walking the rest of a large tree.
        let start = |glob| self.base_in(glob, folder).unwrap_or_else(|| folder.to_owned());
        let mut starts: Vec<_> = self.globs.iter().map(start).collect();
        starts.sort_unstable_by(|a, b| b.cmp(a));
        starts.dedup();
        starts.iter().find_map(|start| finder.files(start, |it| self.covers(it), |_| true).next())
    }

    /// What a glob protects whole, if that is at or below the folder.
    fn base_in(&self, glob: &Glob, folder: &str) -> Option<String> {
        let base = self.workspace.locate(&self.workspace.root, &glob.base()?);
        paths::below(folder, &base).is_some().then_some(base)
    }
}
