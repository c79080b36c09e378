//! Decides what one command does. Checks, git and edits have modules of their own.

use derot_text::words::among;

use super::args::Call;
use super::check::{Check, CheckKind, runners};
use super::syntax::{Command, assignment};
use super::wiring::Fails;
use super::wrappers::{self, Inner};
use super::{Role, edits, git, inline};

/// One role, or two for a script that both edits and may check. `piped` is set when the command
/// reads another program's output.
pub(super) fn of(
    inner: &Inner,
    words: &[&str],
    command: &Command,
    piped: bool,
    named: &[String],
) -> Vec<Role> {
    if let Some(check) = named_check(words, named).or_else(|| named_check(&inner.words, named)) {
        return vec![Role::Check(check)];
    }
    let Some(call) = Call::new(&inner.words) else { return vec![Role::Look] };
    let document = command.document().map(|word| word.value.as_str());
    if let Some(code) = inline::code(&call, document) {
        return inline::roles(code, piped);
    }
    let mut role = role(&call, command, piped);
    if let Role::Check(check) = &mut role {
        check.selection.extend(inner.packages.iter().map(|package| format!("--package={package}")));
    }
    vec![role]
}

pub(super) fn is_named(words: &[&str], named: &[String]) -> bool {
    named_check(words, named).is_some()
}

pub(super) fn fails(call: &Call, role: &Role) -> Fails {
    let answers = match call.program {
        "git" => git::answers(call),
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
        (Role::Look, "git") => git::prints_text(call),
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

fn role(call: &Call, command: &Command, piped: bool) -> Role {
    let program = call.program;
    // A project's `bin/test` or `./sort` is not the system's program of that name.
    let is_own = call.path.contains('/') && !derot_text::paths::is_absolute(call.path);
    if is_own && !only_describes(call) {
        return runners::role(call).or_else(|| by_verb(call)).unwrap_or(Role::Unknown);
    } else if program == "git" {
        return git::role(call, command);
    } else if let Some(role) = edits::role(call, command, piped) {
        return role;
    }
    match program {
        "tail" if call.has("-f -F --follow") => Role::Wait,
        "find" => find(call, command),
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

fn find(call: &Call, command: &Command) -> Role {
    let only_litter =
        call.values("-name").next().is_some() && call.values("-name").all(edits::is_generated);
    let role = match call.args.iter().position(|arg| among(arg, "-exec -execdir")) {
        Some(at) => {
            let words: Vec<_> =
                call.args[at + 1..].iter().copied().take_while(|arg| !among(arg, "; +")).collect();
            let inner = wrappers::unwrap(&words);
            let run = Call::new(&inner.words).filter(|run| run.program != "find");
            run.map_or(Role::Unknown, |run| role(&run, command, false))
        }
        None if call.has("-delete") => Role::Edit(Vec::new()),
        None => Role::Look,
    };
    if only_litter && matches!(role, Role::Edit(_)) { Role::Setup } else { role }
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

fn named_check(words: &[&str], named: &[String]) -> Option<Check> {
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
