//! The `secrets` default: no read may put a `.env` file or a private key before the model.

use super::deeds::{Access, Act, Deeds, Search};
use super::glob::{self, Glob};
use super::scene::Scene;
use super::{Denial, Entry, Ground};
use crate::paths;
use crate::shell::args::among;

/// Parts of a name that mark a file as made to be shared.
const EXAMPLES: &str = "example examples sample samples template templates tmpl tpl dist default \
    defaults schema j2 jinja stub dummy fake";
/// What follows `.env.` in code and docs about such files.
const NOT_VALUES: &str = "ts js mjs cjs py rb go rs md txt enc gpg age vault";
const MAX_SEARCHED_BYTES: usize = 64 << 10;

pub(super) fn denial(deeds: &Deeds, allow_read: &[String], scene: &Scene) -> Option<Denial> {
    let is_guarded = |path: &String| {
        is_secret(path, scene) && {
            let name = scene.name(path);
            let mut allowed = allow_read.iter().map(|pattern| scene.glob(pattern));
            !allowed.any(|glob| glob.matches(&name) || glob.matches_file_name(&name))
        }
    };
    let exposed = |access: &Access| match &access.act {
        Act::Search(search) => searched(&access.path, search, scene).into_iter().find(is_guarded),
        _ => scene.aliases(access).into_iter().find(is_guarded),
    };
    let path = deeds.accesses.iter().filter(|access| access.shown).find_map(exposed)?;
    Some(Denial::new(Ground::Secrets, "secrets", &format!("reading {}", scene.name(&path))))
}

fn is_secret(path: &str, scene: &Scene) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    let has = |list: &str| name.split(['.', '-', '_', '*']).any(|part| among(part, list));
    let is_fixture =
        || scene.name(path).split('/').any(|part| among(part, "testdata fixtures node_modules"));
    if has(EXAMPLES) && !name.ends_with(".key") && !name.ends_with(".pem")
        || name.ends_with(".example")
    {
        return false;
    } else if name == ".envrc" {
        // Most only name a tool chain.
        return scene.disk.head(path, MAX_SEARCHED_BYTES).is_none_or(|text| text.contains('='));
    } else if is_env(&name) {
        // A Python environment is often a folder of this name.
        return scene.disk.entry(path) != Entry::Folder && !is_fixture();
    }
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let in_ssh = path.contains("/.ssh/");
    if !in_ssh && !among(extension, "pem key p8 ppk priv") && !extension.is_empty() {
        return false;
    }
    let is_named_so = match extension {
        "" => {
            ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|id| stem.starts_with(id))
                || in_ssh && stem.starts_with("id_")
        }
        "pem" => stem.contains("key") || stem.contains("priv"),
        extension => among(extension, "key p8 ppk"),
    } && !has("pub public pubkey publickey");
    let start = scene.disk.head(path, 8 << 10).unwrap_or_default();
    let mut blocks = start.lines().filter(|line| line.starts_with("-----BEGIN ")).peekable();
    let holds_key = match blocks.peek() {
        Some(_) if extension.is_empty() && !start.starts_with("-----BEGIN ") => is_named_so,
        Some(_) => blocks.any(|line| line.contains("PRIVATE KEY")),
        None => is_named_so && scene.disk.entry(path) != Entry::Folder,
    };
    holds_key && !is_fixture()
}

fn is_env(name: &str) -> bool {
    let Some(rest) = name.strip_prefix(".env") else { return false };
    let extension = rest.rsplit('.').next().unwrap_or_default();
    rest.is_empty() || rest.starts_with(['.', '-', '_', '*', '~']) && !among(extension, NOT_VALUES)
}

/// The `.env` files directly in a folder of which a search is sure to print a line.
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
        is_env(name)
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
        let mut lines = text.lines().filter(|line| line.contains('=') && !line.starts_with('#'));
        lines.any(|line| match literal.strip_prefix('^') {
            _ if among(&literal, ". .* .+") => true,
            Some(start) => start.chars().all(is_plain) && line.starts_with(start),
            None => literal.chars().all(is_plain) && line.contains(&literal),
        })
    })
}
