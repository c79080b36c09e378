//! The line that best explains a failure, in output of no known format.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use derot_text::{secrets, text};

use super::output::{Lines, Says};
use super::{Failure, signature};

/// The line of any failed call's output that best names its cause, with a signature.
///
/// It is `vague` when no line names a cause.
pub fn cause(output: &str) -> Failure {
    const EDGE: usize = 16 * 1024;
    let (start, end) = (text::head(output, EDGE), text::tail(output, EDGE));
    let edges = if output.len() > 2 * EDGE { format!("{start}\n{end}") } else { output.to_owned() };
    let plain = text::plain(&edges);
    let masked = secrets::mask_by_line(&plain);
    let lines = Lines::new(&masked);
    let found = lines.marks().into_iter().filter_map(|mark| match mark.says {
        Says::Found(found) => Some(found),
        _ => None,
    });
    if let Some(found) = found.min_by_key(|found| found.brief) {
        return found.failure();
    }
    let (rank, line) = best(&lines.bare);
    let is_whole = lines.bare.iter().filter(|line| !line.is_empty()).count() == 1;
    Failure { vague: rank < Rank::Error && !is_whole, ..signature::failure(None, line, None, true) }
}

/// Whether a text holds a diagnostic or an error message, and does not only mention failing.
pub fn states_error(output: &str) -> bool {
    let plain = text::plain(text::tail(output, 32 * 1024));
    let lines = Lines::new(&plain);
    lines.marks().iter().any(|mark| matches!(mark.says, Says::Found(_)))
        || best(&lines.bare).0 >= Rank::Error
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Plain,
    /// Mentions failing.
    Hint,
    /// Starts as an error message does.
    Error,
    /// The tool never got to work, or an exception ended it.
    Fatal,
}

/// The first line of the highest rank, but the last of exceptions and plain lines.
pub(super) fn best<'a>(lines: &[&'a str]) -> (Rank, &'a str) {
    let mut best = (Rank::Plain, "no output");
    let middle = 400..lines.len().saturating_sub(400);
    let mut in_traceback = false;
    for (_, line) in
        lines.iter().enumerate().filter(|(i, line)| !line.is_empty() && !middle.contains(i))
    {
        // A passing test explains no failure, even with "error" in its name or as the last line.
        if line.contains(" PASSED") || line.starts_with("--- PASS") || line.ends_with("... ok") {
            best.1 = if best.1 == "no output" { "no error is shown" } else { best.1 };
            continue;
        }
        let ends_traceback = in_traceback && is_exception(line);
        in_traceback = in_traceback && !ends_traceback || line.starts_with("File \"");
        let rank = if ends_traceback { Rank::Fatal } else { rank(line) };
        if rank > best.0 || rank == best.0 && (ends_traceback || rank == Rank::Plain) {
            best = (rank, line);
        }
    }
    best
}

/// `TypeError: …`, `AssertionError [ERR_ASSERTION]: …` or a bare `KeyboardInterrupt`.
pub fn is_exception(line: &str) -> bool {
    let end = line.bytes().position(|b| !b.is_ascii_alphanumeric() && b != b'.' && b != b'_');
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    let endings = [
        "Error",
        "Exception",
        "Exit",
        "Interrupt",
        "DoesNotExist",
        "NotFound",
        "Configured",
        "Failed",
    ];
    (rest.is_empty() || rest.starts_with(':') || rest.starts_with(" ["))
        && endings.iter().any(|end| name.ends_with(end))
}

/// A sandbox or the network said no.
pub(super) fn is_refusal(message: &str) -> bool {
    Signs::of(message).refusal
}

/// A missing tool, bad usage or a refusal.
pub(super) fn is_environmental(message: &str) -> bool {
    let signs = Signs::of(message);
    signs.refusal || signs.unusable
}

const REFUSALS: &str = "operation not permitted|read-only file system|listen eperm|getaddrinfo enotfound|eai_again|\
    could not resolve host|failure in name resolution|network is unreachable|no space left on device|\
    connect to the docker daemon";
const UNUSABLE: &str = "command not found|is not recognized as|missing script|script not found|_no_script|\
    no rule to make target|no such command|could not find `cargo.toml`|unrecognized argument|\
    unrecognized subcommand|unrecognized option|unknown option|unknown flag|unexpected argument|\
    flag provided but not defined|: error: argument |is not expected in this context|\
    file or directory not found|can't open file|does not contain recipe|error no task |\
    does not contain main module|go.mod file not found|are not trusted|executable file not found|\
    could not determine executable|no_importer_manifest|permission denied|no such host|bad interpreter|\
    no matches found|no module named 'pytest'";
/// These only repeat that something else failed.
const EPILOGUES: &str = "error: script |error: recipe |error task failed|error command failed|\
    error: could not compile|error: test failed|error: failed to push|npm err|husky - |elifecycle|: *** [| exited with code";
const ERRORS: &str = ": error|no such file";
const HINTS: &str = "error|fail|cannot |could not |unable to |not found|invalid|timed out";

/// Which of the lists above a line has a phrase from.
struct Signs {
    refusal: bool,
    unusable: bool,
    epilogue: bool,
    error: bool,
    hint: bool,
}

impl Signs {
    fn of(line: &str) -> Self {
        const LISTS: [&str; 5] = [REFUSALS, UNUSABLE, EPILOGUES, ERRORS, HINTS];
        // A hook reads a few lines, sooner than the searcher is built.
        const LINES_BEFORE_SEARCHER: usize = 100;
        static LINES: AtomicUsize = AtomicUsize::new(0);
        static PHRASES: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
            let phrases = LISTS
                .iter()
                .enumerate()
                .flat_map(|(i, list)| list.split('|').map(move |text| (text, i)));
            let (phrases, lists): (Vec<_>, Vec<_>) = phrases.unzip();
            let kind = Some(AhoCorasickKind::ContiguousNFA);
            (
                AhoCorasick::builder().kind(kind).ascii_case_insensitive(true).build(phrases).ok(),
                lists,
            )
        });
        let line = text::head(line, 400);
        let mut seen = [false; LISTS.len()];
        if LINES.load(Relaxed) < LINES_BEFORE_SEARCHER {
            LINES.fetch_add(1, Relaxed);
            let line = line.to_ascii_lowercase();
            seen = LISTS.map(|list| list.split('|').any(|phrase| line.contains(phrase)));
        } else {
            let (searcher, lists) = &*PHRASES;
            for found in searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(line)) {
                seen[lists[found.pattern()]] = true;
            }
        }
        let [refusal, unusable, epilogue, error, hint] = seen;
        let speaker = line.split(' ').next().unwrap_or_default();
        let from_shell =
            || ["sh:", "env:", "(eval):", "timeout:"].iter().any(|shell| speaker.contains(shell));
        let is_missing = (error || line.ends_with("not found")) && from_shell()
            || hint && line.contains("ommand \"") && line.contains("\" not found")
            // An import error quotes the name; `python -m` does not.
            || speaker.ends_with(':') && line[speaker.len()..].strip_prefix(" No module named ").is_some_and(|name| !name.starts_with('\''));
        Self { refusal, unusable: unusable || is_missing, epilogue, error, hint }
    }
}

fn rank(line: &str) -> Rank {
    let starts = |prefixes: &[&str]| {
        prefixes.iter().any(|prefix| {
            line.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        })
    };
    if starts(&["warn", "hint:", "at ", "+", "(pass)", "✓", "✔"]) || is_from_startup_file(line)
    {
        return Rank::Plain;
    }
    let signs = Signs::of(line);
    let openings = [
        "error",
        "fatal",
        "panic:",
        "[error]",
        "e   ",
        "! [",
        "conflict (",
        "segmentation fault",
        "internalerror",
    ];
    if signs.refusal || signs.unusable {
        Rank::Fatal
    } else if !signs.epilogue && (signs.error || is_exception(line) || starts(&openings)) {
        Rank::Error
    } else if signs.hint || signs.epilogue {
        Rank::Hint
    } else {
        Rank::Plain
    }
}

/// A broken line in the user's shell set-up complains at every command, and is no cause of anything.
fn is_from_startup_file(line: &str) -> bool {
    let file = line.split(':').next().unwrap_or_default();
    let ends = ["/.bashrc", "/.bash_profile", "/.profile", "/.zshrc", "/.zshenv", "/.zprofile"];
    file.starts_with('/')
        && (file.contains("/shell-snapshots/") || ends.iter().any(|end| file.ends_with(end)))
}
