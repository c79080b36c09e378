//! Gathers what a brief is made from: the notes, and what git has seen since the handoff.

use derot_store::git::Git;
use derot_store::notes::Note;
use derot_store::project::Project;
use derot_views::brief;
use derot_views::handoff::Stamp;

pub struct Notes {
    pub state: Option<Note>,
    pub progress: Option<Note>,
    pub handoff: Option<Note>,
}

impl Notes {
    pub fn brief(&self, project: &Project, room: usize) -> String {
        self.brief_for(None, project, room)
    }

    pub fn brief_for(
        &self,
        task: Option<brief::Task<'_>>,
        project: &Project,
        room: usize,
    ) -> String {
        let handoff = self.handoff.as_ref();
        let stamp = handoff.and_then(|note| Stamp::find(&note.text).ok().flatten());
        let git = Git(&project.root);
        let (repo, log) = (git.repo(), git.log());
        let written_at = || handoff.and_then(|note| git.last_commit_of(&note.path));
        let base = stamp.and_then(|stamp| stamp.head).or_else(written_at);
        let since = base.as_deref().and_then(|base| git.since(base));
        let sources = brief::Sources {
            task,
            handoff: handoff.map(borrow),
            state: self.state.as_ref().map(borrow),
            progress: self.progress.as_ref().map(borrow),
            git: repo.as_ref().map(|repo| brief::Git {
                repo,
                log: &log,
                base: base.as_deref().map(|base| (base, since.as_ref())),
                written: handoff.and_then(|note| note.modified),
            }),
        };
        brief::write(&sources, room)
    }
}

fn borrow(note: &Note) -> brief::Note<'_> {
    brief::Note { path: &note.path, text: &note.text }
}
