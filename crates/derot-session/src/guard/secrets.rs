//! The `secrets` default: no read may put a secrets file before the model.

use derot_text::paths;
use derot_text::secret_files::{holds_secrets, is_listed, version_holds_secrets};
use derot_text::words::among;

use super::deeds::{Access, Act, Deeds, Search, Versions};
use super::glob::{self, Glob};
use super::scene::Scene;
use super::{Denial, Entry, Ground};

const MAX_SEARCHED_BYTES: usize = 64 << 10;

pub(super) fn denial(deeds: &Deeds, allow_read: &[String], scene: &Scene) -> Option<Denial> {
    let is_allowed = |path: &str| {
        allow_read.iter().any(|pattern| {
            let (glob, name) = (scene.glob(pattern), scene.name(path));
            glob.matches(&name) || glob.matches_file_name(&name)
        })
    };
    let exposed = |access: &Access| {
        let is_secret =
            |path: &str| shows_secrets(path, access.versions, scene) && !is_allowed(path);
        // A search for files by a listed name is harmless if all that it can find is harmless.
        let is_guarded = |path: &String| match path.split_once("/**/") {
            Some((folder, name))
                if is_listed(path) && scene.disk.entry(folder) == Entry::Folder =>
            {
                scene.any_below(folder, name, &is_secret) || scene.is_exhausted() && is_secret(path)
            }
            _ => is_secret(path),
        };
        match &access.act {
            Act::Search(search) => {
                searched(&access.path, search, scene).into_iter().find(is_guarded)
            }
            _ => scene.aliases(access).into_iter().find(is_guarded),
        }
    };
    let path = deeds.accesses.iter().filter(|access| access.shown).find_map(exposed)?;
    Some(Denial::new(Ground::Secrets, "secrets", &format!("reading {}", scene.name(&path))))
}

fn shows_secrets(path: &str, versions: Versions, scene: &Scene) -> bool {
    let now = || holds_secrets(path, scene.disk);
    let ever = || {
        let history = is_listed(path).then(|| scene.disk.history(path))??;
        Some(version_holds_secrets(path, &history))
    };
    match versions {
        Versions::Current => now(),
        Versions::Committed => ever().unwrap_or_else(now),
        Versions::Both => now() || ever() == Some(true),
    }
}

/// The listed files directly in a folder of which a search is sure to print a line.
fn searched(folder: &str, search: &Search, scene: &Scene) -> Vec<String> {
    let any_fits = |globs: &[String], name: &str| {
        let mut globs = globs.iter().flat_map(|glob| glob::braces(glob));
        globs.any(|glob| glob::fits(glob.trim_start_matches("**/"), name))
    };
    let is_ignored = |path: &str| {
        [folder, &scene.root].iter().any(|folder| {
            let rules = scene.disk.head(&format!("{folder}/.gitignore"), MAX_SEARCHED_BYTES);
            let name = paths::below(folder, path).unwrap_or(path);
            rules.unwrap_or_default().lines().any(|rule| Glob::new(rule).matches(name))
        })
    };
    let names = scene.list(folder).into_iter().map(|(name, _)| name).filter(|name| {
        is_listed(&format!("{folder}/{name}"))
            && (search.only.is_empty() || any_fits(&search.only, name))
            && !any_fits(&search.skip, name)
    });
    let paths = names.map(|name| format!("{folder}/{name}")).filter(|path| {
        scene.disk.head(path, MAX_SEARCHED_BYTES).is_some_and(|text| finds(search, &text))
            && !(search.obeys_gitignore && is_ignored(path))
    });
    paths.collect()
}

/// Only the alternatives that are plain text are tried, on the lines that set a value.
fn finds(search: &Search, text: &str) -> bool {
    let cased = |text: &str| if search.ignore_case { text.to_lowercase() } else { text.to_owned() };
    let is_plain = |c: char| c.is_alphanumeric() || "_-=:/@ ".contains(c);
    let patterns = search.patterns.iter().filter(|pattern| !pattern.contains('('));
    let literals = patterns.flat_map(|pattern| pattern.split('|')).take(64);
    let literals = literals.map(|literal| cased(literal.trim_end_matches('\\')));
    let text = cased(text);
    literals.into_iter().any(|literal| {
        let mut lines =
            text.lines().filter(|line| line.contains(['=', ':']) && !line.starts_with('#'));
        lines.any(|line| match literal.strip_prefix('^') {
            _ if among(&literal, ". .* .+") => true,
            Some(start) => start.chars().all(is_plain) && line.starts_with(start),
            None => literal.chars().all(is_plain) && line.contains(&literal),
        })
    })
}
