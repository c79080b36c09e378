//! The `secrets` default: no read may put a secrets file before the model.

use derot_shell::shell::effects::{Effects, FileAccess, Operation, Search, Versions};
use derot_shell::shell::workspace::Workspace;
use derot_text::secret_files::{has_token, holds_secrets, is_listed, version_holds_secrets};
use derot_text::secrets;

use super::protected::Protected;
use super::search::Finder;
use super::{Denial, Entry, Ground};

pub(super) fn denial(
    effects: &Effects,
    allow_read: &[String],
    workspace: &Workspace,
) -> Option<Denial> {
    let allowed = Protected::new(allow_read, true, workspace);
    let exposed = |access: &FileAccess| {
        let is_secret =
            |path: &str| shows_secrets(path, access.versions, workspace) && !allowed.covers(path);
        let found_by = |folder: &str, search: &Search| {
            let finder = Finder::new(folder, search, workspace);
            finder.files(folder, is_listed, may_hold_value).find(|path| is_secret(path))
        };
        let is_read = access.operation == Operation::Read;
        // A list of files by name is harmless if all that it can find is harmless.
        let is_guarded = |path: &String| match path.split_once("/**/") {
            Some((folder, name))
                if (is_read || is_listed(path))
                    && workspace.disk.entry(folder) == Entry::Folder =>
            {
                workspace.any_below(folder, name, &|it| is_listed(it) && is_secret(it))
                    || workspace.is_exhausted() && is_secret(path)
            }
            _ => is_secret(path),
        };
        let (path, way_round) = match (&access.operation, effects.search_behind(&access.path)) {
            (Operation::Search(search), _) => {
                (found_by(&access.path, search)?, " (a search that excludes it will pass)")
            }
            (_, Some((folder, search))) if search.lines.is_some() => {
                (found_by(folder, search)?, "")
            }
            (_, listing) => {
                let listed = || listing.filter(|_| is_read).and_then(|(at, it)| found_by(at, it));
                (workspace.aliases(access).into_iter().find(is_guarded).or_else(listed)?, "")
            }
        };
        Some(format!("reading {}{way_round}", workspace.name(&path)))
    };
    let what = effects.accesses.iter().filter(|access| access.shown).find_map(exposed)?;
    Some(Denial::new(Ground::Secrets, "secrets", &what))
}

fn shows_secrets(path: &str, versions: Versions, workspace: &Workspace) -> bool {
    let now = || holds_secrets(path, workspace.disk);
    let ever = || {
        let history = is_listed(path).then(|| workspace.disk.history(path))??;
        Some(version_holds_secrets(path, &history))
    };
    match versions {
        Versions::Current => now(),
        Versions::Committed => ever().unwrap_or_else(now),
        Versions::Both => now() || ever() == Some(true),
    }
}

/// False for a comment, a key's header, a name with nothing after it, and a plain setting.
fn may_hold_value(line: &str) -> bool {
    match line.split_once(['=', ':']) {
        Some((_, value)) if !value.trim().is_empty() => !is_plain_setting(line),
        // A line of a key, or a file that is nothing but its value.
        _ => !line.trim_start().starts_with(['#', '-']) && has_token(line),
    }
}

/// As `PORT=3000` or `NODE_ENV=test`: neither the name nor the value suggests a secret.
fn is_plain_setting(line: &str) -> bool {
    let Some((name, value)) = line.trim_start_matches("export ").split_once('=') else {
        return false;
    };
    let value = value.trim().trim_matches(['"', '\'']);
    let is_masked = |value: &str| {
        let line = format!("{name}={value}");
        secrets::mask(&line) != line
    };
    name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
        && value.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b"._:/-".contains(&b))
        && !has_token(line)
        && !is_masked(value)
        // Under a name that says secret, even a plain word is one.
        && !is_masked("hunter22")
}
