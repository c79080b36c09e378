//! The files of the model that `recall` searches by meaning with. That search is on while they are
//! here, and only files with the expected hashes get here.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use derot_embed::{File, Model, NAME, VOCABULARY, WEIGHTS};
use derot_text::env::Env;
use derot_text::paths;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::write::{self, Keep};

/// The weights come last, so that nothing is on until all is there.
pub const FILES: [File; 2] = [VOCABULARY, WEIGHTS];

pub struct ModelFolder(PathBuf);

impl ModelFolder {
    /// `None` without a home folder.
    pub fn of(env: &Env) -> Option<Self> {
        Some(Self(env.xdg("XDG_CACHE_HOME", ".cache")?.join("derot/models").join(NAME)))
    }

    pub fn is_on(&self) -> bool {
        self.path(&WEIGHTS).exists()
    }

    /// Whether the file is here and unharmed.
    pub fn has(&self, file: &File) -> bool {
        fs::read(self.path(file)).is_ok_and(|content| sha256(&content) == file.sha256)
    }

    /// `origin` says where the content came from.
    pub fn keep(&self, file: &File, content: &[u8], origin: &str) -> Result<(), Error> {
        let found = sha256(content);
        if found != file.sha256 {
            return Err(Error::Refused(format!(
                "{origin} is not {NAME}'s {}, so it was not kept\nits SHA-256 is {found}, and should be {}",
                file.path, file.sha256
            )));
        }
        write::replace(&self.path(file), content, Keep::Private)
    }

    pub fn remove(&self) -> Result<(), Error> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::io("remove", &self.0)),
        }
    }

    /// Checks only the sizes, since hashing would take as long as the rest of a query.
    pub fn load(&self) -> Result<Model, Error> {
        for file in &FILES {
            let path = self.path(file);
            if fs::metadata(&path).map_err(Error::io("read", &path))?.len() != file.bytes {
                return Err(Error::content(&path, "it is damaged"));
            }
        }
        let (weights, path) = (self.path(&WEIGHTS), self.path(&VOCABULARY));
        let vocabulary = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        Model::load(&weights, vocabulary)
            .map_err(|error| Error::content(&weights, error.to_string()))
    }

    fn path(&self, file: &File) -> PathBuf {
        self.0.join(paths::file_name(file.path))
    }
}

fn sha256(content: &[u8]) -> String {
    let hash = Sha256::digest(content);
    hash.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}
