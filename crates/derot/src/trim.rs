//! Output on its way to being shrunk: held while it is small, then saved and scanned as it comes.

use anyhow::Result;
use derot_app::app;
use derot_store::outputs::{Outputs, Saved, Writer};
use derot_text::env::Env;
use derot_text::text::Decoder;
use derot_views::shrink::{Scan, Summary};

/// Output is decoded this many bytes at a time, so that its text takes little memory.
const CHUNK: usize = 64 << 10;

pub struct Trim<'a> {
    outputs: &'a Outputs<'a>,
    limit: usize,
    /// Each piece with whether it is standard error's, until they pass the limit.
    pub held: Vec<(Vec<u8>, bool)>,
    size: usize,
    large: Option<(Scan, Writer)>,
    /// For standard output and standard error, which need not have the same encoding.
    decoders: [Decoder; 2],
}

impl<'a> Trim<'a> {
    pub fn new(outputs: &'a Outputs<'a>, limit: usize) -> Self {
        Self {
            outputs,
            limit,
            held: Vec::new(),
            size: 0,
            large: None,
            decoders: Default::default(),
        }
    }

    /// After an error nothing is saved, and `held` has all that came in.
    pub fn take(&mut self, bytes: &[u8], is_stderr: bool) -> Result<()> {
        if let Some((scan, writer)) = &mut self.large {
            let decoder = &mut self.decoders[usize::from(is_stderr)];
            for chunk in bytes.chunks(CHUNK) {
                let text = decoder.decode(chunk, false);
                scan.feed(&text, is_stderr);
                // Both streams go into one file, so UTF-16 is saved as UTF-8. Other bytes stay.
                writer.write(if decoder.is_utf16() { text.as_bytes() } else { chunk });
            }
            return Ok(());
        }
        match self.held.last_mut() {
            Some((last, stream)) if *stream == is_stderr => last.extend(bytes),
            _ => self.held.extend((!bytes.is_empty()).then(|| (bytes.to_vec(), is_stderr))),
        }
        self.size += bytes.len();
        if self.size > self.limit {
            self.large = Some((Scan::default(), self.outputs.writer()?));
            for (bytes, is_stderr) in std::mem::take(&mut self.held) {
                self.take(&bytes, is_stderr)?;
            }
        }
        Ok(())
    }

    /// What is held, as text.
    pub fn held_text(&self) -> String {
        let mut decoders = <[Decoder; 2]>::default();
        let decode = |(bytes, is_stderr): &(Vec<u8>, bool)| {
            decoders[usize::from(*is_stderr)].decode(bytes, false)
        };
        let text: String = self.held.iter().map(decode).collect();
        decoders.iter_mut().fold(text, |text, decoder| text + &decoder.decode(&[], true))
    }

    /// `None` for output within the limit.
    pub fn finish(&mut self, exit: Option<i32>) -> Result<Option<(Summary, Saved)>> {
        let Some((mut scan, writer)) = self.large.take() else { return Ok(None) };
        for (decoder, is_stderr) in self.decoders.iter_mut().zip([false, true]) {
            scan.feed(&decoder.decode(&[], true), is_stderr);
        }
        let summary = scan.summary(exit);
        let saved = self.outputs.finish(writer)?;
        self.outputs.purge(app::now(), &[&saved.id]);
        Ok(Some((summary, saved)))
    }
}

/// How a command of the agent's reaches this binary.
pub fn program(env: &Env) -> String {
    let is_found = derot_store::process::is_installed(env, "derot");
    let own =
        std::env::current_exe().ok().and_then(|path| path.into_os_string().into_string().ok());
    let is_plain = |path: &String| path.len() < 80 && !path.contains([' ', '\'', '"', '$', '`']);
    own.filter(|_| !is_found).filter(is_plain).unwrap_or_else(|| "derot".to_owned())
}
