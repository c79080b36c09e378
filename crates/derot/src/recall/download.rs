//! Fetches one of the model's files, from Hugging Face or from a folder. The caller checks its hash.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use derot_app::terminal::progress;
use derot_embed::{File, NAME, REPOSITORY, REVISION};
use derot_text::env::Env;
use derot_text::paths;
use ureq::http::Uri;

use crate::http;

const HUB: &str = "https://huggingface.co";
const TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MOST_REDIRECTS: usize = 5;
const MB: u64 = 1_000_000;

/// A file's content, and words for where it came from.
pub type Fetched = (Vec<u8>, String);

/// The folder may be a copy of the repository, or hold just the files.
pub fn from_folder(folder: &Path, file: &File) -> Result<Fetched> {
    let places = [file.path, paths::file_name(file.path)].map(|name| folder.join(name));
    let path = places.iter().find(|path| path.is_file()).with_context(|| {
        format!("{} has no {}\nit is a file of {HUB}/{REPOSITORY}", folder.display(), file.path)
    })?;
    let content = fs::File::open(path).and_then(|from| read(from, file, "reading"));
    let origin = path.display().to_string();
    Ok((content.with_context(|| format!("cannot read {origin}"))?, origin))
}

/// `HF_ENDPOINT` names a mirror, as it does for Hugging Face's own clients.
pub fn from_hub(env: &Env, file: &File) -> Result<Fetched> {
    let hub = env.get("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/');
    let url = http::parse(&format!("{hub}/{REPOSITORY}/resolve/{REVISION}/{}", file.path));
    let url = url.context("HF_ENDPOINT is no HTTP or HTTPS URL")?;
    // The rest of a mirror's address may hold a password.
    let host = url.host().unwrap_or_default().to_owned();
    let content = get(url, file).map_err(|cause| {
        anyhow::anyhow!(
            "cannot download {} from {host}: {cause:#}\nwith a copy of {REPOSITORY} in a folder, add --from FOLDER",
            file.path
        )
    })?;
    Ok((content, format!("what {host} sent")))
}

/// The hub sends large files on to another host. That is safe to follow here: the request holds no
/// secret, and the hash vouches for the answer.
fn get(mut url: Uri, file: &File) -> Result<Vec<u8>> {
    for _ in 0..=MOST_REDIRECTS {
        let response = http::client(&url, TIMEOUT).get(&url).call()?;
        let (status, headers) = (response.status(), response.headers());
        let Some(next) = headers.get("location").filter(|_| status.is_redirection()) else {
            ensure!(status.is_success(), "it answered {status}");
            return Ok(read(response.into_body().into_reader(), file, "downloading")?);
        };
        let next = match (next.to_str()?, url.scheme(), url.authority()) {
            (path, Some(scheme), Some(host)) if path.starts_with('/') => {
                format!("{scheme}://{host}{path}")
            }
            (whole, ..) => whole.to_owned(),
        };
        url = http::parse(&next).context("it redirects to no HTTP or HTTPS URL")?;
    }
    bail!("it redirects more than {MOST_REDIRECTS} times")
}

fn read(from: impl Read, file: &File, verb: &str) -> std::io::Result<Vec<u8>> {
    // One byte too many is enough to spoil the hash.
    let (mut from, mut content) = (from.take(file.bytes + 1), Vec::new());
    progress::show(&format!("{verb} {NAME}: {{n}} of {} MB", file.bytes.div_ceil(MB)), |done| {
        while from.by_ref().take(MB).read_to_end(&mut content)? > 0 {
            done.fetch_add(1, Ordering::Relaxed);
        }
        Ok(content)
    })
}
