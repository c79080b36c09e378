//! Command patterns. They match a parsed command: its program, its operands in order, and its
//! flags wherever they stand.

use derot_shell::shell::args::Call;
use derot_shell::shell::effects::Invocation;
use derot_shell::shell::syntax::{self, Node};
use derot_shell::shell::workspace::Workspace;
use derot_shell::shell::wrappers::GIT_FLAGS;
use derot_text::words::among;
use derot_text::{paths, text};

use super::glob::fits_stars;

/// Programs whose arguments are only ever talked about.
const MENTIONS: &str = "echo printf cat head tail less more bat nl wc ls stat file test [ [[ grep \
    egrep rg sed awk find which type man diff derot";
/// Programs that have no subcommand, so that an operand may stand anywhere.
const PLAIN: &str = "rm rmdir mv cp ln chmod chown cat touch kill pkill killall curl wget ssh scp \
    rsync dd psql mysql sqlite3 pytest";
/// Spellings of one flag: the program with its subcommand, then the flags.
const SYNONYMS: [(&str, &str); 6] = [
    ("rm", "-r -R --recursive"),
    ("rm", "-f --force"),
    ("git", "-f --force"),
    ("git add", "-A --all"),
    ("git commit", "-n --no-verify"),
    ("git push", "-d --delete"),
];

pub(super) struct Pattern {
    settings: Vec<String>,
    program: String,
    args: Vec<String>,
}

impl Pattern {
    pub fn check(pattern: &str) -> Result<(), String> {
        Self::new(pattern).map(drop).ok_or_else(|| {
            let shown = text::excerpt(pattern, 80);
            format!("`{shown}` is not one command; leave out pipes, chains and redirects")
        })
    }

    /// The invocations that any of the patterns matches.
    pub fn find_all<'a>(
        patterns: &[String],
        runs: &'a [Invocation],
        workspace: &Workspace,
    ) -> Vec<&'a Invocation> {
        let patterns = patterns.iter().filter(|_| !runs.is_empty());
        let patterns: Vec<_> = patterns.filter_map(|pattern| Self::new(pattern)).collect();
        runs.iter().filter(|run| patterns.iter().any(|it| it.matches(run, workspace))).collect()
    }

    fn new(pattern: &str) -> Option<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || " -_./*=:@+,~".contains(c);
        let mut words: Vec<String> = if pattern.chars().all(is_plain) {
            pattern.split_whitespace().map(str::to_owned).collect()
        } else {
            let Node::Command(command) = syntax::parse(pattern)? else { return None };
            command.redirects.is_empty().then_some(())?;
            command.words.into_iter().map(|word| word.value).collect()
        };
        let at = words.iter().position(|word| syntax::assignment(word).is_none())?;
        let args = words.split_off(at + 1);
        Some(Self { program: words.pop()?, settings: words, args })
    }

    fn matches(&self, run: &Invocation, workspace: &Workspace) -> bool {
        let words: Vec<&str> = run.words.iter().map(String::as_str).collect();
        let Some(call) = Call::new(&words) else { return false };
        // A project's own script may not know `--help`.
        if call.has("--help") && !call.path.contains('/') {
            return false;
        }
        let is_set = |wanted: &String| run.settings.iter().any(|set| fits_stars(wanted, set));
        let args = without_prose(&call);
        let call = Call { args: &args, ..call };
        let wanted = self.args.join(" ");
        let by_program = self.is_program(&call, &run.dir, workspace)
            && (self.has_args(&call)
                || wanted.contains('*') && fits_stars(&wanted, &args.join(" ")));
        let by_text = || {
            let whole = format!("{} {wanted}", self.program);
            self.program.starts_with('*')
                && !among(call.program, MENTIONS)
                && fits_stars(whole.trim_end(), &format!("{} {}", call.path, args.join(" ")))
        };
        self.settings.iter().all(is_set) && (by_program || by_text())
    }

    fn is_program(&self, call: &Call, dir: &str, workspace: &Workspace) -> bool {
        let wanted = [self.program.as_str()];
        let name = Call::new(&wanted).map_or("", |wanted| wanted.program);
        if self.program == "*" {
            return !among(call.program, MENTIONS);
        } else if !call.path.contains('/') {
            // `./test` is not the shell's `test`.
            let is_local = self.program.contains('/') && !self.program.starts_with('/');
            return fits_stars(name, call.program) && (!is_local || name.contains('.'));
        }
        let tail = match paths::is_absolute(&self.program) {
            true => workspace.locate(dir, &self.program),
            false => format!("*/{}", self.program.trim_start_matches("./")),
        };
        let path = workspace.locate(dir, call.path);
        !self.program.contains('/') && fits_stars(name, call.program)
            || fits_stars(&tail, &path)
            || workspace.disk.real(&path).is_some_and(|real| fits_stars(&tail, &real))
    }

    fn has_args(&self, call: &Call) -> bool {
        let (flags, operands): (Vec<&str>, Vec<&str>) =
            self.args.iter().map(String::as_str).partition(|arg| is_flag(arg));
        let verb = call.subcommand(GIT_FLAGS);
        let command = format!("{} {}", call.program, verb.program);
        let mut rest = call.args;
        // Otherwise `git push` would match `git stash push`.
        let mut leads = !among(call.program, PLAIN);
        if call.program == "git" && !verb.program.is_empty() {
            rest = &rest[rest.len() - verb.args.len() - 1..];
        }
        for wanted in operands {
            if wanted == "*" {
                leads = false;
                continue;
            }
            let is_value =
                |at: usize| at > 0 && is_flag(rest[at - 1]) && !rest[at - 1].contains('=');
            let is_it = |arg: &str| fits_stars(tidy(wanted), tidy(arg));
            let stops = |at: &usize| {
                let arg = rest[*at];
                is_it(arg) || leads && !is_flag(arg) && !arg.starts_with('+') && !is_value(*at)
            };
            match (0..rest.len()).find(stops).filter(|at| is_it(rest[*at])) {
                Some(at) => rest = &rest[at + 1..],
                None if self.is_attached(wanted, call) => {}
                None => return false,
            }
            leads = false;
        }
        flags.iter().all(|flag| has_flag(call, &command, flag))
    }

    /// Whether the pattern's `--flag value` is given as `--flag=value`.
    fn is_attached(&self, value: &str, call: &Call) -> bool {
        let pairs = self.args.windows(2).filter(|pair| is_flag(&pair[0]) && pair[1] == value);
        pairs.map(|pair| pair.join("=")).any(|flag| call.args.iter().any(|a| fits_stars(&flag, a)))
    }
}

fn has_flag(call: &Call, command: &str, flag: &str) -> bool {
    let is_given = |flag: &str| {
        let mut letters = flag.strip_prefix('-').unwrap_or_default().chars();
        let by_letter =
            letters.next().filter(|c| c.is_ascii_alphabetic() && letters.next().is_none());
        let in_cluster = |letter| {
            let mut clusters = call.args.iter().filter_map(|arg| arg.strip_prefix('-'));
            // Longer ones are words, as in `find -delete`.
            clusters.any(|c| c.len() <= 4 && !c.starts_with('-') && c.contains(letter))
        };
        let apart = |(name, value)| call.values(name).any(|given| fits_stars(value, given));
        call.has(flag)
            || call.args.iter().any(|arg| fits_stars(flag, arg))
            || by_letter.is_some_and(in_cluster)
            || flag.split_once('=').is_some_and(apart)
    };
    let in_any_spelling = |flag: &str| {
        let own = SYNONYMS.iter().filter(|(of, _)| *of == command || *of == call.program);
        let mut others =
            own.filter(|(_, all)| among(flag, all)).flat_map(|(_, all)| all.split(' '));
        is_given(flag) || others.any(is_given)
    };
    let letters = &flag[1..];
    in_any_spelling(flag)
        || (2..=4).contains(&letters.len())
            && letters.bytes().all(|b| b.is_ascii_alphabetic())
            && letters.chars().all(|letter| in_any_spelling(&format!("-{letter}")))
}

/// The arguments without messages, titles and search terms, which only mention things.
fn without_prose<'a>(call: &Call<'a>) -> Vec<&'a str> {
    let flags = match call.program {
        "git" | "jj" | "hg" => "-m -am -qm --message --grep",
        "gh" | "glab" => "-t --title -b --body --notes --description",
        _ => "",
    };
    let is_prose = |at: usize| at > 0 && among(call.args[at - 1], flags);
    (0..call.args.len()).filter(|at| !is_prose(*at)).map(|at| call.args[at]).collect()
}

fn is_flag(arg: &str) -> bool {
    arg.len() > 1 && arg.starts_with('-')
}

/// `./db/` is `db`.
fn tidy(arg: &str) -> &str {
    Some(arg.trim_start_matches("./").trim_end_matches('/'))
        .filter(|a| !a.is_empty())
        .unwrap_or(arg)
}
