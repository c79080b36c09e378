//! Output on its way to being shrunk: held while it is small, then saved and scanned as it comes.

use anyhow::Result;
use derot_core::env::Env;
use derot_core::shrink::{Scan, Summary};
use derot_store::outputs::{Outputs, Saved, Writer};

use crate::app;

pub struct Trim<'a> {
    outputs: &'a Outputs<'a>,
    limit: usize,
    /// Each piece with whether it is standard error's, until they pass the limit.
    pub held: Vec<(Vec<u8>, bool)>,
    size: usize,
    large: Option<(Scan, Writer)>,
}

impl<'a> Trim<'a> {
    pub fn new(outputs: &'a Outputs<'a>, limit: usize) -> Self {
        Self { outputs, limit, held: Vec::new(), size: 0, large: None }
    }

    /// After an error nothing is saved, and `held` has all that came in.
    pub fn take(&mut self, bytes: &[u8], is_stderr: bool) -> Result<()> {
        if let Some((scan, writer)) = &mut self.large {
            scan.feed(bytes, is_stderr);
            writer.write(bytes);
            return Ok(());
        }
        self.held.extend((!bytes.is_empty()).then(|| (bytes.to_vec(), is_stderr)));
        self.size += bytes.len();
        if self.size > self.limit {
            self.large = Some((Scan::default(), self.outputs.writer()?));
            for (bytes, is_stderr) in std::mem::take(&mut self.held) {
                self.take(&bytes, is_stderr)?;
            }
        }
        Ok(())
    }

    /// `None` for output within the limit, and for one that `is_wanted` turns down.
    pub fn finish(
        &mut self,
        exit: Option<i32>,
        is_wanted: impl FnOnce(&Summary) -> bool,
    ) -> Result<Option<(Summary, Saved)>> {
        let large = self.large.take().map(|(scan, writer)| (scan.summary(exit), writer));
        let Some((summary, writer)) = large.filter(|(summary, _)| is_wanted(summary)) else {
            return Ok(None);
        };
        let saved = self.outputs.finish(writer)?;
        self.outputs.purge(app::now(), &[&saved.id]);
        Ok(Some((summary, saved)))
    }
}

/// Saves what a compaction leaves out; an error unless all of it is kept.
pub fn keep(outputs: &Outputs<'_>, left_out: &[derot_compact::LeftOut]) -> Result<()> {
    for piece in left_out {
        let is_whole = outputs.save(piece.text.as_bytes())?.cut_at.is_none();
        anyhow::ensure!(
            is_whole,
            "what would be left out does not fit the disk, or `max_size` under [saved]"
        );
    }
    outputs.purge(app::now(), &left_out.iter().map(|piece| &*piece.id).collect::<Vec<_>>());
    Ok(())
}

/// How to get saved output back.
pub fn way_back(env: &Env, saved: &Saved) -> String {
    let part = saved.cut_at.map_or("All of it".to_owned(), |size| {
        format!("Its first {size} bytes, which is all that could be saved")
    });
    format!("{part}: `{} show {}`, with `--lines A-B` or `--grep PATTERN`.", program(env), saved.id)
}

/// How a command of the agent's reaches this binary.
pub fn program(env: &Env) -> String {
    let is_found = std::env::split_paths(&env.path("PATH").unwrap_or_default())
        .any(|dir| dir.join("derot").is_file());
    let own =
        std::env::current_exe().ok().and_then(|path| path.into_os_string().into_string().ok());
    let is_plain = |path: &String| path.len() < 80 && !path.contains([' ', '\'', '"', '$', '`']);
    own.filter(|_| !is_found).filter(is_plain).unwrap_or_else(|| "derot".to_owned())
}
