//! What each known program reads, writes and prints.

mod files;
mod git;
mod inline;
mod search;
mod sed;
mod text;

use derot_text::disk::Entry;

use super::Walk;
use super::stream::{Content, Stream};
use crate::shell::args::Call;

impl Walk<'_> {
    /// The program's output, or `None` if it is not known. `content` is what its arguments hold.
    pub(super) fn known_program(
        &mut self,
        call: &Call,
        content: &Content,
        input: &Stream,
    ) -> Option<Stream> {
        if call.program == "git" {
            return Some(self.git(call, input));
        } else if let Some(role) = self.edit_files(call, input) {
            self.role = Some(role);
            return Some(Stream::default());
        }
        self.search(call, content, input)
            .or_else(|| self.text_tool(call, content, input))
            .or_else(|| self.write_in_passing(call, input))
    }

    /// Goes by the disk where there is one, and else by whether the name has an extension.
    fn is_file(&self, path: &str) -> bool {
        match self.workspace.disk.entry(&self.locate(path)) {
            Entry::File => true,
            Entry::Folder => false,
            Entry::Missing | Entry::Unknown => {
                derot_text::paths::file_name(path).trim_end_matches('.').contains('.')
            }
        }
    }
}
