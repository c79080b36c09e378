//! Output that derot left out, kept raw and owner-only under the hash of its content.
//!
//! It goes in the project's local folder, which a sandboxed agent can reach; outside a project, or
//! where that cannot be written, in the user's cache folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use derot_text::env::Env;
use derot_text::hash;
use derot_text::time::{self, MINUTE, Millis};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::NamedTempFile;

use crate::notes::{LOCAL, Notes};
use crate::write::{self, Keep};
use crate::{Error, project};

/// The folder's name holds the format's version: files of raw bytes, and a list of purged ids.
const FOLDER: &str = "output-1";
const PURGED: &str = "purged";
const REMEMBERED: usize = 5_000;

pub struct Outputs<'a> {
    notes: Notes<'a>,
    /// The folders in the order in which they are tried, each with whether it is the project's.
    folders: Vec<(PathBuf, bool)>,
}

pub struct Writer {
    file: BufWriter<NamedTempFile>,
    folder: PathBuf,
    hash: hash::Running,
    room: u64,
    written: u64,
    is_cut: bool,
}

pub struct Saved {
    pub id: String,
    /// Set if only so many bytes could be kept.
    pub cut_at: Option<u64>,
}

impl<'a> Outputs<'a> {
    pub fn new(notes: Notes<'a>, env: &Env) -> Self {
        let own = notes.project.inside(&format!("{LOCAL}/{FOLDER}")).ok().map(|path| (path, true));
        let users =
            env.xdg("XDG_CACHE_HOME", ".cache").map(|dir| (dir.join("derot").join(FOLDER), false));
        let mut folders: Vec<_> = own.into_iter().chain(users).collect();
        if ![".git", ".derot"].iter().any(|name| notes.project.root.join(name).exists()) {
            folders.reverse();
        }
        Self { notes, folders }
    }

    pub fn writer(&self) -> Result<Writer, Error> {
        let mut last = Error::Refused("there is no folder to save output in".to_owned());
        for (folder, is_own) in &self.folders {
            let hidden = if *is_own { self.notes.hide_local() } else { Ok(()) };
            let make =
                || write::private_folder(folder).and_then(|()| NamedTempFile::new_in(folder));
            match hidden.and_then(|()| make().map_err(Error::io("write", folder))) {
                Ok(file) => {
                    let (file, folder) = (BufWriter::new(file), folder.clone());
                    let (hash, room) = (hash::Running::new(), self.notes.config.saved.max_size.0);
                    return Ok(Writer { file, folder, hash, room, written: 0, is_cut: false });
                }
                Err(error) => last = error,
            }
        }
        Err(last)
    }

    /// Gives the output its id. Call `purge` once everything that belongs together is saved.
    pub fn finish(&self, mut writer: Writer) -> Result<Saved, Error> {
        writer.is_cut |= writer.file.flush().is_err();
        let (id, (file, _)) = (hash::id(writer.hash.digest()), writer.file.into_parts());
        let path = writer.folder.join(&id);
        let size = file.persist(&path).map_err(|e| e.error).and_then(|file| file.metadata());
        let size = size.map_err(Error::io("write", &path))?.len();
        Ok(Saved { id, cut_at: writer.is_cut.then_some(size) })
    }

    /// Saves texts that belong together. Returns the size at which one had to be cut, if any.
    pub fn save_all(&self, texts: &[impl AsRef<[u8]>], now: Millis) -> Result<Option<u64>, Error> {
        let saved =
            texts.iter().map(|text| self.save(text.as_ref())).collect::<Result<Vec<_>, _>>()?;
        self.purge(now, &Vec::from_iter(saved.iter().map(|it| &*it.id)));
        Ok(saved.iter().find_map(|it| it.cut_at))
    }

    fn save(&self, content: &[u8]) -> Result<Saved, Error> {
        let id = hash::id(hash::of(content));
        let known = self
            .folders
            .iter()
            .find_map(|(folder, _)| File::options().append(true).open(folder.join(&id)).ok());
        let is_whole =
            |file: &File| file.metadata().is_ok_and(|meta| meta.len() == content.len() as u64);
        if known.filter(is_whole).is_some_and(|file| file.set_modified(SystemTime::now()).is_ok()) {
            return Ok(Saved { id, cut_at: None });
        }
        let mut writer = self.writer()?;
        writer.write(content);
        self.finish(writer)
    }

    /// Removes what is too old, and then the oldest until the rest fits. `spared` ids stay.
    pub fn purge(&self, now: Millis, spared: &[&str]) {
        let limits = self.notes.config.saved;
        for (folder, _) in &self.folders {
            let mut files = listed(folder);
            files.sort_by_key(|file| {
                (!spared.contains(&&*file.name), std::cmp::Reverse(file.modified))
            });
            let (mut size, mut purged) = (0u64, Vec::new());
            for file in files.iter().filter(|file| file.name != PURGED) {
                // A file with no id yet is being written, or was left by a kill.
                let is_saved = is_id(&file.name);
                size = size.saturating_add(if is_saved { file.size } else { 0 });
                let is_over = is_saved && size > limits.max_size.0;
                let is_old = now - file.modified
                    > if is_saved { limits.max_age.0 } else { 24 * 60 * MINUTE };
                if (is_old || is_over)
                    && !spared.contains(&&*file.name)
                    && fs::remove_file(folder.join(&file.name)).is_ok()
                {
                    let why = if is_old { "for its age" } else { "to make room" };
                    purged.extend(is_saved.then(|| {
                        format!("{} on {}, {why}", file.name, time::date(now).unwrap_or_default())
                    }));
                }
            }
            if !purged.is_empty() {
                purged.extend(purged_in(folder).lines().map(str::to_owned));
                purged.truncate(REMEMBERED);
                write::replace(
                    &folder.join(PURGED),
                    (purged.join("\n") + "\n").as_bytes(),
                    Keep::Cache,
                )
                .ok();
            }
        }
    }

    /// Finds an output by its id, or by four or more of the id's first characters.
    pub fn find(&self, id: &str) -> Result<PathBuf, Error> {
        let fits = |name: &str| id.len() >= 4 && is_id(name) && name.starts_with(id);
        let mut found = self.all();
        found.retain(|file| fits(&file.name));
        found.dedup_by_key(|file| file.name.clone());
        let lists: String = self.folders.iter().map(|(folder, _)| purged_in(folder)).collect();
        let purged =
            lists.lines().filter_map(|line| line.split_once(' ')).find(|(name, _)| fits(name));
        let id = derot_text::text::excerpt(id, 40);
        Err(Error::Refused(match (&found[..], purged) {
            ([one], _) => return Ok(one.path.clone()),
            ([], Some((_, when))) => format!(
                "the output {id} was purged {when}\nrun its command again; `max_age` and `max_size` under [saved] keep output longer"
            ),
            ([], None) => {
                format!("no output {id} is saved here: it was purged, or is another project's")
            }
            _ => format!("`{id}` starts several ids; give more of it"),
        }))
    }

    pub fn all(&self) -> Vec<Listed> {
        let files = self.folders.iter().flat_map(|(folder, _)| listed(folder));
        files.filter(|file| is_id(&file.name)).collect()
    }
}

impl Writer {
    /// What does not fit the cap or the disk is dropped, and `finish` says so.
    pub fn write(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
        if !self.is_cut {
            let fits = bytes.len().min((self.room - self.written).try_into().unwrap_or(usize::MAX));
            self.is_cut = self.file.write_all(&bytes[..fits]).is_err() || fits < bytes.len();
            self.written += fits as u64;
        }
    }
}

/// Reads a saved output. One that starts with the byte order mark of UTF-16 comes as UTF-8, and any
/// other comes byte for byte.
pub fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    let file = File::open(path)?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file)))
}

pub struct Listed {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    pub modified: Millis,
}

/// Regular files only: a link could lead anywhere.
fn listed(folder: &Path) -> Vec<Listed> {
    let file = |entry: fs::DirEntry| {
        let (meta, path) = (entry.metadata().ok().filter(fs::Metadata::is_file)?, entry.path());
        Some(Listed {
            name: entry.file_name().into_string().ok()?,
            size: meta.len(),
            modified: project::modified(&path)?,
            path,
        })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(file).collect()
}

fn purged_in(folder: &Path) -> String {
    let path = Some(folder.join(PURGED)).filter(|path| !path.is_symlink());
    path.and_then(|path| project::read_text(&path).ok()?).unwrap_or_default()
}

fn is_id(name: &str) -> bool {
    name.len() == 12 && name.bytes().all(|b| b.is_ascii_hexdigit())
}
