//! The role of a command, by its name and arguments. Git and the programs that edit get theirs
//! from the walk, which follows what they do to files.

use derot_text::words::among;

use super::Role;
use super::args::Call;
use super::check::{Check, CheckKind, runners};
use super::syntax::assignment;
use super::wiring::Fails;
use super::wrappers::{GIT_FLAGS, Inner};

pub(super) fn of(inner: &Inner) -> Role {
    let mut role = Call::new(&inner.words).map_or(Role::Look, |call| role(&call));
    if let Role::Check(check) = &mut role {
        check.selection.extend(inner.packages.iter().map(|package| format!("--package={package}")));
    }
    role
}

pub(super) fn fails(call: &Call, role: &Role) -> Fails {
    let answers = match call.program {
        "git" => {
            let verbs = "grep diff diff-index check-ignore merge-base config show-ref";
            among(call.subcommand(GIT_FLAGS).program, verbs) || call.has("--verify --error-unmatch")
        }
        "gh" => *role == Role::Wait,
        program => {
            among(
                program,
                "grep egrep fgrep rg ag ack zgrep diff cmp test [ [[ which type command pgrep \
                 pkill killall kill lsof pidof nc false printenv",
            ) || program.starts_with("((")
        }
    };
    match call.program {
        _ if answers => Fails::Answers,
        "echo" | "printf" | "true" | ":" | "export" | "unset" | "set" | "sleep" | "pwd"
        | "date" | "sort" | "uniq" | "tr" | "cut" => Fails::Seldom,
        "cd" | "pushd" | "popd" | "cat" | "tee" | "head" | "tail" | "wc" | "mkdir" | "touch"
        | "chmod" | "source" | "." | "cp" | "mv" | "rm" | "sed" | "nl" | "ls" => Fails::Aloud,
        _ => Fails::May,
    }
}

/// Whether the command shows files or logs.
pub(super) fn prints_text(call: &Call, role: &Role) -> bool {
    match (role, call.program) {
        (Role::Look, "git") => {
            let summaries =
                "--stat --shortstat --numstat --name-only --name-status --oneline --check --quiet";
            among(call.subcommand(GIT_FLAGS).program, "diff show log grep blame cat-file")
                && !call.has(summaries)
        }
        (Role::Look, program) => among(program, SHOWS_TEXT),
        (Role::Wait, program) => !among(program, "sleep wait ps pgrep lsof"),
        _ => false,
    }
}

const SHOWS_TEXT: &str = "cat sed grep rg head tail nl awk egrep fgrep ag ack zgrep zcat bat less \
    more diff jq yq gh glab sort cut strings tac find";
const LOOKS: &str = "ls cd echo printf true false : pwd wc uniq tr tree fd stat file du df which \
    type whereis command test [ [[ pushd popd set export unset local declare readonly read exit \
    return break continue shift trap alias shopt env printenv whoami id uname hostname basename \
    dirname realpath readlink cmp comm column paste fold rev seq expr bc od xxd hexdump base64 \
    md5 md5sum shasum sha1sum sha256sum man col nproc sw_vers eza exa tokei cloc nm objdump ldd \
    otool readelf locate mdfind zipinfo dig nslookup pydoc json.tool tee Get-Content \
    Get-ChildItem Select-String Select-Object Get-Location Test-Path dir findstr";
const WAITS: &str = "sleep wait watch ps pgrep pidof top lsof netstat ss jobs date uptime free \
    ping nc squeue qstat journalctl pg_isready wait-on Start-Sleep";
const SETS_UP: &str = "mkdir rmdir mktemp touch chmod chown ln kill pkill killall source . open \
    xdg-open disown ulimit umask apt apt-get brew dnf yum apk pacman venv virtualenv ensurepip \
    nvm fnm pyenv rbenv asdf rustup clear pbcopy";
const PACKAGE_TOOLS: &str = "npm pnpm yarn bun deno pip uv poetry pipenv pdm pipx conda mamba \
    micromamba cargo go gem bundle composer dotnet mise playwright pre-commit lefthook";

fn role(call: &Call) -> Role {
    let program = call.program;
    // A project's `bin/test` or `./sort` is not the system's program of that name.
    let is_own = call.path.contains('/') && !derot_text::paths::is_absolute(call.path);
    if is_own && !only_describes(call) {
        return runners::role(call).or_else(|| by_verb(call)).unwrap_or(Role::Unknown);
    }
    match program {
        "tail" if call.has("-f -F --follow") => Role::Wait,
        "gh" | "glab" => forge(call),
        "curl" | "wget" => request(call),
        _ if among(program, SHOWS_TEXT) || among(program, LOOKS) || program.starts_with("((") => {
            Role::Look
        }
        _ if among(program, WAITS) => Role::Wait,
        _ if only_describes(call) => Role::Look,
        _ if among(program, SETS_UP) => Role::Setup,
        _ => runners::role(call).or_else(|| by_verb(call)).unwrap_or(Role::Unknown),
    }
}

fn only_describes(call: &Call) -> bool {
    call.has("--help --version --list --collect-only --listTests --list-tests --showConfig --print-config -list")
        || matches!(call.args, ["-h" | "-V" | "-version" | "version"] | ["help", ..] | [_, "-h"])
}

/// Tools whose first operand says what they do.
fn by_verb(call: &Call) -> Option<Role> {
    let valued =
        "-f --file -p -n --namespace --context --profile -L -S --filter --prefix -C --dir --cwd";
    let mut sub = call.subcommand(valued);
    if among(sub.program, "compose pip mod tool pm container image") {
        sub = sub.subcommand(valued);
    }
    let (waits, looks, sets_up) = match call.program {
        "docker" | "podman" | "docker-compose" => (
            "ps logs stats top wait inspect",
            "images info config ls",
            "up down start stop restart rm rmi pull kill network volume tag login",
        ),
        "kubectl" | "oc" => ("get logs describe top wait rollout", "explain config", ""),
        "systemctl" | "launchctl" | "pm2" => {
            ("status is-active list logs", "", "start stop restart")
        }
        "tmux" => (
            "capture-pane ls list-sessions list-windows list-panes has-session",
            "display-message",
            "kill-session kill-server kill-window",
        ),
        "rtk" | "tar" | "unzip" if call.has("-l -t -tf -tzf -tvf") => return Some(Role::Look),
        program if among(program, PACKAGE_TOOLS) => (
            "",
            "ls list show view info why outdated freeze tree metadata search doc env tasks which \
             whoami root bin graph",
            "install i ci add remove uninstall sync lock update upgrade get tidy download fetch \
             clean restore link trust activate rebuild prune",
        ),
        _ => return None,
    };
    let bare_install = sub.program.is_empty() && among(call.program, "yarn bundle");
    [(waits, Role::Wait), (looks, Role::Look), (sets_up, Role::Setup)]
        .into_iter()
        .find_map(|(verbs, role)| among(sub.program, verbs).then_some(role))
        .or(bare_install.then_some(Role::Setup))
}

fn forge(call: &Call) -> Role {
    match call.operands("-R --repo").as_slice() {
        ["pr", "checks", ..] | ["run" | "ci", "watch" | "view" | "list" | "status", ..] => {
            Role::Wait
        }
        ["pr", "view", ..]
            if call.args.iter().any(|arg| arg.contains("statusCheck") || arg.contains("merge")) =>
        {
            Role::Wait
        }
        ["pr" | "mr", "checkout", ..] => Role::Switch { branch: None },
        ["api", ..] if call.has("-X --method --input") && !call.has("GET") => Role::Setup,
        ["api", rest @ ..]
            if rest.iter().any(|arg| arg.contains("/actions/") || arg.contains("check-runs")) =>
        {
            Role::Wait
        }
        ["api", "graphql", ..] if !call.args.iter().any(|arg| arg.contains("mutation")) => {
            Role::Look
        }
        ["api", ..] if call.has("-f -F --field --raw-field") && !call.has("GET") => Role::Setup,
        ["api" | "search" | "status", ..] | [_, "view" | "list" | "diff" | "status", ..] | [] => {
            Role::Look
        }
        _ => Role::Setup,
    }
}

/// A request may be how the work is verified, so only a plain download is known.
fn request(call: &Call) -> Role {
    let target = call.value("-o --output -O");
    if target.is_some_and(|path| path != "-" && !path.starts_with("/dev/")) {
        Role::Setup
    } else {
        Role::Unknown
    }
}

/// The check that the user's config names, if this is one.
pub(super) fn named_check(words: &[&str], named: &[String]) -> Option<Check> {
    let words = &words[words.iter().take_while(|word| assignment(word).is_some()).count()..];
    named.iter().find_map(|name| {
        let wanted = name.split_whitespace().skip_while(|word| assignment(word).is_some());
        let wanted: Vec<_> = wanted.map(|word| word.trim_matches(['"', '\''])).collect();
        let (start, rest) = words.split_at_checked(wanted.len()).filter(|_| !wanted.is_empty())?;
        let same =
            |(a, b): (&&str, &&str)| a.trim_start_matches("./") == b.trim_start_matches("./");
        let call = Call { path: name, program: name, args: rest };
        (start.iter().zip(&wanted).all(same) && !only_describes(&call))
            .then(|| Check::new(CheckKind::Mixed, name.trim(), &call))
    })
}
