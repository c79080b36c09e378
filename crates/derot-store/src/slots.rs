//! A cache entry that a hook replaces on every call, faster than a file can be renamed over another.
//!
//! It has two files, written in turn and in place. Each has a checksum, so a kill in the middle of a
//! write leaves the older one to be read. The caller keeps other writers out.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use derot_text::hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::Cache;
use crate::{Error, write};

const FOLDER: &str = "live";
/// The generation, the length of the content, and its checksum.
const HEAD: usize = 24;
const MAX_CONTENT: u64 = 64 << 20;
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3_600);

pub struct Slots {
    paths: [PathBuf; 2],
    files: [Option<File>; 2],
    /// Seeds the checksum, so that an entry from another build counts as absent.
    build: u64,
    /// The slot that was read, and the highest generation that either file claims.
    read: Option<usize>,
    generation: u64,
    buffer: Vec<u8>,
}

impl Cache {
    pub fn slots(&self, key: &str) -> Slots {
        let path = |slot| self.dir.join(format!("{FOLDER}/{:016x}.{slot}", hash::of(key)));
        let paths = [path(0), path(1)];
        let files =
            [0, 1].map(|slot| File::options().read(true).write(true).open(&paths[slot]).ok());
        let build = hash::of(&self.build);
        Slots { paths, files, build, read: None, generation: 0, buffer: Vec::new() }
    }

    /// Removes the entries of sessions that have long been idle.
    pub fn prune_slots(&self) {
        let is_old = |path: &Path| {
            let age = fs::metadata(path).and_then(|meta| meta.modified()).map(|t| t.elapsed());
            matches!(age, Ok(Ok(age)) if age > MAX_AGE)
        };
        let entries = fs::read_dir(self.dir.join(FOLDER)).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(|path| is_old(path)) {
            fs::remove_file(path).ok();
        }
    }
}

impl Slots {
    pub fn get<T: DeserializeOwned>(&mut self) -> Option<T> {
        let heads = [0, 1].map(|slot| self.files[slot].as_ref().and_then(head));
        let generation = |slot: usize| heads[slot].map(|[generation, ..]| generation);
        self.generation = generation(0).max(generation(1)).unwrap_or(0);
        let newer = usize::from(generation(1) > generation(0));
        [newer, 1 - newer].into_iter().find_map(|slot| {
            let ([generation, length, sum], mut file) = (heads[slot]?, self.files[slot].as_ref()?);
            self.buffer.clear();
            // With room to write the next entry, which is a little longer.
            self.buffer.reserve(length.min(MAX_CONTENT) as usize + 4_096);
            self.buffer.resize(length.min(MAX_CONTENT) as usize, 0);
            file.read_exact(&mut self.buffer).ok()?;
            (hash::chain(self.build ^ generation, &self.buffer) == sum).then_some(())?;
            self.read = Some(slot);
            postcard::from_bytes(&self.buffer).ok()
        })
    }

    /// Call `get` first: it finds out which of the two files must be kept.
    pub fn put(&mut self, value: &impl Serialize) -> Result<(), Error> {
        let slot = self.read.map_or(0, |slot| 1 - slot);
        let (path, mut bytes) = (&self.paths[slot], std::mem::take(&mut self.buffer));
        bytes.clear();
        bytes.resize(HEAD, 0);
        let mut bytes =
            postcard::to_extend(value, bytes).map_err(|e| Error::content(path, e.to_string()))?;
        self.generation = self.generation.wrapping_add(1);
        let content = &bytes[HEAD..];
        let head = [
            self.generation,
            content.len() as u64,
            hash::chain(self.build ^ self.generation, content),
        ];
        bytes[..HEAD].copy_from_slice(head.map(u64::to_le_bytes).as_flattened());
        let file = self.files[slot].take().map_or_else(|| create(path), Ok);
        self.read = Some(slot);
        let written = file.and_then(|mut file| file.rewind().and_then(|()| file.write_all(&bytes)));
        written.map_err(Error::io("write", path))
    }
}

fn head(mut file: &File) -> Option<[u64; 3]> {
    let mut fields = [[0; 8]; 3];
    file.read_exact(fields.as_flattened_mut()).ok()?;
    Some(fields.map(u64::from_le_bytes))
}

fn create(path: &Path) -> io::Result<File> {
    write::private_folder(path.parent().unwrap_or(path))?;
    write::private_file().write(true).create(true).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_cut_at_any_byte_leaves_the_old_entry_or_the_new() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(&[("HOME", folder.path())].into_iter().collect()).unwrap();
        let save = |text: &str| {
            let mut slots = cache.slots("key");
            slots.get::<String>();
            slots.put(&text).unwrap();
            slots.paths[slots.read.unwrap()].clone()
        };
        let oldest = fs::read(save("the oldest, which is the longest")).unwrap();
        save("old");
        let path = save("new");
        let whole = fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            let torn = [&whole[..cut], &oldest[cut..]].concat();
            write::replace(&path, &torn, write::Keep::Cache).unwrap();
            let read = cache.slots("key").get::<String>().unwrap();
            assert_eq!(read, if torn == whole { "new" } else { "old" }, "{cut}");
        }
    }
}
