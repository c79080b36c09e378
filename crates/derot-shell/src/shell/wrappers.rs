//! Programs that only run another program: `env`, `timeout`, `npx`, `uv run`, `docker exec`.

use derot_text::words::among;

use super::args::{Call, skip_flags};
use super::syntax::assignment;

pub(super) const MAX_WRAPPERS: usize = 16;
/// Git's flags that come before its subcommand and take a value.
pub const GIT_FLAGS: &str = "-C -c --git-dir --work-tree";
pub(super) const XARGS_FLAGS: &str = "-I -n -P -L -d -s -a -E";

/// What is left when the wrappers are gone.
#[derive(Debug, Default)]
pub struct Inner<'a> {
    pub words: Vec<&'a str>,
    /// Where each wrapper starts among the words given, and then the command itself.
    pub starts: Vec<usize>,
    /// Folders that flags move to, each relative to the one before.
    pub dirs: Vec<&'a str>,
    /// Workspace packages that the command is limited to.
    pub packages: Vec<&'a str>,
    /// In a container, where paths are not the project's.
    pub remote: bool,
}

pub fn unwrap<'a>(words: &'a [&'a str]) -> Inner<'a> {
    peel(words, true)
}

/// The same, but `xargs` is left on, for a caller that knows what it is fed.
pub(super) fn unwrap_to_xargs<'a>(words: &'a [&'a str]) -> Inner<'a> {
    peel(words, false)
}

fn peel<'a>(all: &'a [&'a str], takes_xargs: bool) -> Inner<'a> {
    let (mut inner, mut words, mut fed) = (Inner::default(), all, false);
    while inner.starts.len() < MAX_WRAPPERS {
        words = &words[words.iter().take_while(|word| assignment(word).is_some()).count()..];
        let Some(call) = Call::new(words) else { break };
        inner.starts.push(all.len() - words.len());
        let wrapped = wrapped(call, &mut inner).filter(|_| takes_xargs || call.program != "xargs");
        let Some(wrapped) = wrapped.filter(|rest| !rest.is_empty()) else {
            inner.dirs.extend(own_dirs(call));
            break;
        };
        fed |= call.program == "xargs";
        words = wrapped;
    }
    inner.words = words.to_vec();
    // Stands for the arguments that `xargs` adds.
    inner.words.extend(fed.then_some("$@"));
    inner
}

/// derot's subcommand, if the call is of derot.
pub(super) fn derot_verb(call: &Call<'_>) -> Option<String> {
    let verb = || derot_text::text::head(call.subcommand(DEROT_FLAGS).program, 40).to_owned();
    (call.program == "derot").then(verb)
}

const DEROT_FLAGS: &str = "--profile --color";

/// Flags of npm, pnpm, yarn and bun that take a value.
pub(crate) const PACKAGE_FLAGS: &str =
    "--filter -F --workspace --prefix -C --dir --cwd --loglevel --reporter --env-file";

/// The command inside one wrapper, which is always the end of its arguments.
fn wrapped<'a>(call: Call<'a>, inner: &mut Inner<'a>) -> Option<&'a [&'a str]> {
    let args = call.args;
    let after = |verbs: &str, valued: &str| {
        let sub = call.subcommand(valued);
        among(sub.program, verbs).then(|| skip_flags(sub.args, valued))
    };
    let after_marker =
        |markers: &str| args.get(args.iter().position(|arg| among(arg, markers))? + 1..);
    let mut dir_flags = "";
    let rest = match call.program {
        "command" if call.has("-v -V") => return None,
        "command" | "builtin" | "exec" | "nohup" | "setsid" | "unbuffer" | "caffeinate"
        | "chronic" | "cross-env" | "corepack" | "winpty" => skip_flags(args, ""),
        "env" => {
            dir_flags = "-C --chdir";
            skip_flags(args, "-u --unset -C --chdir")
        }
        "time" => skip_flags(args, "-f -o"),
        "sudo" | "doas" => skip_flags(args, "-u -g"),
        "nice" | "ionice" | "stdbuf" | "xvfb-run" => skip_flags(args, "-n -c -o -e -s"),
        "timeout" | "gtimeout" | "flock" | "taskset" => {
            skip_flags(args, "-s --signal -k --kill-after -w").get(1..)?
        }
        "xargs" => skip_flags(args, XARGS_FLAGS),
        "npx" | "bunx" | "pnpx" | "uvx" => skip_flags(args, "-p --package --from --with --python"),
        "derot" if call.subcommand(DEROT_FLAGS).program == "shrink" => after_marker("--")?,
        "c8" | "nyc" => skip_flags(args, "-r --reporter"),
        "rtk" => match skip_flags(args, "") {
            [verb, rest @ ..] if among(verb, "proxy test err summary") => rest,
            rest => rest,
        },
        "npm" | "pnpm" | "yarn" | "bun" => {
            let (sub, before) = call.split(PACKAGE_FLAGS);
            let (package, rest) = match (sub.program, sub.args) {
                ("exec" | "dlx" | "x", rest) => (None, skip_flags(rest, "-p --package")),
                ("workspace", [package, "exec", rest @ ..]) => (Some(*package), rest),
                _ => return None,
            };
            inner.packages.extend(before.values("--filter -F --workspace").chain(package));
            inner.dirs.extend(before.values("--prefix -C --dir --cwd"));
            rest
        }
        "uv" => {
            dir_flags = "--directory";
            let valued = "--with --python -p --extra --group --directory --project --package \
                --env-file --from --with-requirements";
            match args {
                ["tool", "run", rest @ ..] => skip_flags(rest, valued),
                _ => after("run", valued)?,
            }
        }
        "poetry" | "pipenv" | "pdm" | "rye" | "pipx" | "pixi" | "hatch" | "conda" | "mamba"
        | "micromamba" => {
            dir_flags = "-C --directory --cwd";
            after("run", "-C --directory --cwd -n --name -p --prefix -e --environment")?
        }
        "python" | "pypy" | "py" => {
            let rest = skip_flags(args, "-W -X");
            (args[..args.len() - rest.len()].last() == Some(&"-m")).then_some(rest)?
        }
        "coverage" => after("run", "--source --rcfile --include --omit")?,
        "bundle" | "rbenv" | "pyenv" | "asdf" | "composer" | "opam" => after("exec", "")?,
        "rustup" => after("run", "")?.get(1..)?,
        "direnv" => after("exec", "")?.get(1..)?,
        "go" => after("tool", "").filter(|rest| {
            rest.first().is_some_and(|tool| among(tool, "golangci-lint staticcheck gotestsum"))
        })?,
        "mise" | "rtx" if args.first().is_some_and(|verb| among(verb, "exec x")) => {
            after_marker("--")?
        }
        "dotenv" | "dotenvx" | "op" | "doppler" | "infisical" | "devbox" => after_marker("--")?,
        "nix" => after_marker("-c --command")?,
        "docker" | "podman" | "docker-compose" => {
            let valued = "-f --file -p --project-name --profile -e --env --env-file -w --workdir \
                -u --user -v --volume --name --network --platform --entrypoint --mount";
            let mut sub = call.subcommand(valued);
            if sub.program == "compose" {
                sub = sub.subcommand(valued);
            }
            let (container, flags) = sub.split(valued);
            (among(sub.program, "exec run") && !flags.has("-d --detach")).then_some(())?;
            inner.remote = true;
            container.args
        }
        _ => return None,
    };
    inner.dirs.extend(Call { args: &args[..args.len() - rest.len()], ..call }.values(dir_flags));
    Some(rest)
}

/// Folders that the program's own flags name.
fn own_dirs(call: Call<'_>) -> Vec<&str> {
    match call.program {
        "git" => call.split(GIT_FLAGS).1.values("-C").collect(),
        "make" | "gmake" | "go" | "ninja" | "mise" => call.values("-C --directory --cd").collect(),
        "npm" | "pnpm" | "yarn" | "bun" => call.values("--prefix -C --dir --cwd").collect(),
        "cargo" => {
            let manifests = call.values("--manifest-path");
            manifests.filter_map(|path| Some(path.rsplit_once('/')?.0)).collect()
        }
        _ => Vec::new(),
    }
}
