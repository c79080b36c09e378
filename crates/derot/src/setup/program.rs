//! Finding programs as a shell would.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use derot_agents::install::command::ON_PATH;
use derot_text::env::Env;

/// The running binary. A link to it on the PATH is the better name: a package manager keeps the
/// link and moves the file with each version.
pub fn this(env: &Env) -> Result<String> {
    let real = std::env::current_exe().and_then(|path| path.canonicalize());
    let real = real.context("cannot tell where the derot binary is")?;
    let linked = on_path(env, ON_PATH).find(|path| path.canonicalize().is_ok_and(|p| p == real));
    linked.unwrap_or(real).into_os_string().into_string().map_err(|path| {
        anyhow!("the path {} is not UTF-8, so settings cannot name it\nmove derot", path.display())
    })
}

pub fn exists(env: &Env, program: &str) -> bool {
    match program.contains('/') {
        true => is_executable(Path::new(program)),
        false => on_path(env, program).next().is_some(),
    }
}

fn on_path(env: &Env, name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&env.path("PATH").unwrap_or_default()).collect();
    let paths = folders.into_iter().filter(|dir| dir.is_absolute()).map(move |dir| dir.join(name));
    paths.filter(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let runs = |meta: &std::fs::Metadata| std::os::unix::fs::MetadataExt::mode(meta) & 0o111 != 0;
    #[cfg(not(unix))]
    let runs = |_: &std::fs::Metadata| true;
    path.metadata().is_ok_and(|meta| meta.is_file() && runs(&meta))
}
