//! Read-only file access that all readers share.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use derot_text::text;
use derot_text::time::Millis;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// OpenCode's catalogue of models is the largest file of settings, at about 6 MB.
const MAX_SETTINGS: u64 = 64 << 20;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A file's bytes, decompressed if they are zstd.
pub enum Content {
    Plain(File),
    Compressed(Box<Frames>),
}

impl Content {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut magic = [0; 4];
        let compressed = file.read_exact(&mut magic).is_ok() && magic == ZSTD_MAGIC;
        file.seek(SeekFrom::Start(0))?;
        if !compressed {
            return Ok(Self::Plain(file));
        }
        Ok(Self::Compressed(Box::new(Frames(Some(frame(io::BufReader::new(file))?)))))
    }

    /// The file, unless it is compressed and so cannot seek.
    pub fn plain(&self) -> Option<&File> {
        if let Self::Plain(file) = self { Some(file) } else { None }
    }
}

impl Read for Content {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buf),
            Self::Compressed(frames) => frames.read(buf),
        }
    }
}

type Frame = StreamingDecoder<io::BufReader<File>, FrameDecoder>;

/// Appending to a zstd file adds a frame, and the decoder stops after each.
pub struct Frames(Option<Frame>);

impl Read for Frames {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        while let Some(current) = &mut self.0 {
            let n = current.read(buf)?;
            if n > 0 || buf.is_empty() {
                return Ok(n);
            }
            if let Some(mut rest) = self.0.take().map(Frame::into_inner)
                && !io::BufRead::fill_buf(&mut rest)?.is_empty()
            {
                self.0 = Some(frame(rest)?);
            }
        }
        Ok(0)
    }
}

fn frame(source: io::BufReader<File>) -> io::Result<Frame> {
    StreamingDecoder::new(source).map_err(|e| io::Error::other(format!("bad zstd data: {e}")))
}

/// Up to `limit` bytes from the start, without a BOM.
pub fn head(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(1 << 16) as usize);
    Content::open(path)?.take(limit).read_to_end(&mut bytes)?;
    bytes.drain(..bytes.len() - text::without_bom(&bytes).len());
    Ok(bytes)
}

/// The text of a small file, such as a host's settings. `None` unless it is a regular file that can
/// be read.
pub fn read(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| head(path, MAX_SETTINGS).ok())??;
    Some(text::decode(&bytes).into_owned())
}

/// A folder's entries in name order; none if it cannot be listed.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The files under `dir` in name order, at most `depth` folders down.
pub fn walk(dir: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in entries(dir) {
        if path.is_file() {
            files.push(path);
        } else if depth > 0 {
            files.extend(walk(&path, depth - 1));
        }
    }
    files
}

/// Those of `walk`'s files that have this extension.
pub fn ending_in(extension: &str, dir: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = walk(dir, depth);
    files.retain(|path| path.extension().is_some_and(|it| it == extension));
    files
}

pub fn modified_after(path: &Path, time: Millis) -> bool {
    let modified = fs::metadata(path).and_then(|meta| meta.modified()).ok();
    let modified = modified.and_then(|modified| modified.duration_since(UNIX_EPOCH).ok());
    modified.is_some_and(|modified| modified.as_millis() as Millis > time)
}
