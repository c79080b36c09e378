//! Installs the clients at the versions in `xtask/npm/clients.json`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MANIFEST: &str = include_str!("../../npm/clients.json");

/// The folder that holds the clients' `node_modules`.
pub fn clients(given: Option<&Path>) -> Result<PathBuf> {
    let cache = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/hosts");
    let done = cache.join("installed.json");
    if given.is_none() && fs::read_to_string(&done).ok().as_deref() != Some(MANIFEST) {
        fs::create_dir_all(&cache)?;
        fs::write(cache.join("package.json"), MANIFEST)?;
        let status = Command::new("npm")
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
            .arg(&cache)
            .stdin(Stdio::null())
            .status()
            .context("cannot run npm")?;
        ensure!(status.success(), "npm could not install the clients");
        fs::write(&done, MANIFEST)?;
    }
    let dir = given.unwrap_or(&cache);
    let manifest: Value = serde_json::from_str(MANIFEST)?;
    for (name, pinned) in manifest["dependencies"].as_object().into_iter().flatten() {
        let path = dir.join("node_modules").join(name).join("package.json");
        let text = fs::read(&path).with_context(|| path.display().to_string())?;
        let found = &serde_json::from_slice::<Value>(&text)?["version"];
        ensure!(found == pinned, "{} is at {found}, not at {pinned}", path.display());
    }
    Ok(dir.canonicalize()?)
}
