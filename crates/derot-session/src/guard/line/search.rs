//! `grep` and its kin, and the programs that list files for others to act on.

use derot_shell::shell::args::Call;
use derot_text::paths;
use derot_text::words::among;

use super::{Content, Stream, Walk};
use crate::guard::deeds::{Act, Edit, Search};
use crate::guard::glob::braces;

const GREP_VALUED: &str = "-e --regexp -f --file -A -B -C -m -d --context --after-context \
    --before-context --max-count --include --exclude --exclude-dir -g --glob --iglob -t --type -T \
    --type-not --max-depth -M --max-columns -j --sort --replace -Pattern";
/// The parts of a `find` expression that leave its result a matter of names alone.
const PLAIN_TESTS: &str = "-name -iname -type -o -or -print -print0 -delete -depth -mindepth";
const MAX_STARTS: usize = 16;

impl Walk<'_, '_> {
    /// `None` for a program of another kind.
    pub(super) fn search(
        &mut self,
        call: &Call,
        content: &Content,
        input: &Stream,
    ) -> Option<Stream> {
        Some(match call.program {
            "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" | "Select-String" => {
                self.grep(call, content, input)
            }
            "find" => self.find(call),
            "ls" | "realpath" | "readlink" => {
                Stream::listing(call.operands("").into_iter().map(str::to_owned).collect())
            }
            _ => return None,
        })
    }

    pub(super) fn grep(&mut self, call: &Call, content: &Content, input: &Stream) -> Stream {
        let is_grep = call.program.ends_with("grep");
        let mut paths = call.operands(GREP_VALUED);
        let mut patterns: Vec<_> = call.values("-e --regexp -Pattern").collect();
        if patterns.is_empty() && !paths.is_empty() && !call.has("-f --file --files") {
            patterns.push(paths.remove(0));
        }
        let letter = |letters: &str| letters.chars().any(|letter| has_switch(call, letter));
        let lists = letter(if is_grep { "lL" } else { "l" })
            || call.has("--files --files-with-matches --files-without-match --name-only");
        if lists || letter("qc") || call.has("--quiet --silent --count --count-matches") {
            self.note_all(paths.iter().copied(), &Act::Peek);
            let found = paths.iter().filter(|_| lists).map(|path| format!("{path}/$found"));
            return Stream::listing(found.collect());
        }
        let recurses = !is_grep || letter("rR") || call.has("--recursive");
        if recurses && paths.is_empty() && input.content.is_empty() {
            paths.push(".");
        }
        let mut output = Stream::of(self.inputs(&paths, content, input).content);
        let globs = call.values("--include -g --glob --iglob").flat_map(braces);
        let (skip, only): (Vec<_>, Vec<_>) = globs.take(64).partition(|glob| glob.starts_with('!'));
        let skip = skip.iter().map(|glob| &glob[1..]).chain(call.values("--exclude"));
        let search = Search {
            patterns: patterns.iter().map(|pattern| (*pattern).to_owned()).collect(),
            ignore_case: letter("i") || call.has("--ignore-case"),
            skip: skip.map(str::to_owned).collect(),
            obeys_gitignore: !is_grep && !letter("u") && !call.has("--no-ignore --no-ignore-vcs"),
            only,
        };
        let sees_hidden = is_grep || call.has("--hidden -. -uu -uuu") && !call.has("-t --type");
        for folder in paths.iter().filter(|_| recurses).take(MAX_STARTS) {
            let folder = self.locate(folder);
            for glob in search.only.iter().filter(|glob| !search.skip.contains(glob)) {
                let named = format!("{folder}/**/{}", paths::file_name(glob));
                output.content.extend(self.note(named, Act::Read));
            }
            if sees_hidden && !letter("vwxo") && self.spend(8) {
                output.content.extend(self.note(folder, Act::Search(search.clone())));
            }
        }
        let only_matching = letter("o") || call.has("--only-matching");
        if only_matching && patterns.iter().all(|pattern| stops_at_name(pattern))
            || !letter("v") && !patterns.is_empty() && patterns.iter().all(|p| among(p, "^# =$"))
        {
            return Stream::default();
        }
        // `grep -v .env` in a pipe takes those lines out of a recursive search.
        if letter("v") && patterns.iter().any(|pattern| pattern.contains("env")) {
            output.content.retain(|at| !matches!(self.deeds.accesses[*at].act, Act::Search(_)));
        }
        output
    }

    fn find(&mut self, call: &Call) -> Stream {
        let args = &call.args[call.args.iter().take_while(|arg| among(arg, "-L -H -P")).count()..];
        let is_start = |arg: &&&str| !arg.starts_with(['-', '(', '!']);
        let (starts, mut rest) = args.split_at(args.iter().take_while(is_start).count());
        let (mut names, mut commands, mut is_plain, mut negated) =
            (Vec::new(), Vec::new(), true, false);
        while let Some((arg, after)) = rest.split_first() {
            rest = after;
            if among(arg, "-exec -execdir -ok") {
                let (command, after) =
                    rest.split_at(rest.iter().take_while(|a| !among(a, "; +")).count());
                commands.push(command);
                rest = after;
            } else if among(arg, "-name -iname") && !negated && rest.get(1) != Some(&"-prune") {
                names.extend(rest.first().copied());
            } else if negated || arg.starts_with('-') && !among(arg, PLAIN_TESTS) {
                is_plain = false;
            }
            negated = among(arg, "! -not");
        }
        let between = if is_plain { "**" } else { "$found" };
        let starts = if starts.is_empty() { &["."] } else { starts };
        let names =
            if names.is_empty() { vec![if is_plain { "*" } else { "$name" }] } else { names };
        let found = starts.iter().take(MAX_STARTS).flat_map(|start| {
            names.iter().take(MAX_STARTS).map(move |name| format!("{start}/{between}/{name}"))
        });
        let found = Stream::listing(found.collect());
        if call.has("-delete") {
            self.write(found.names.iter().map(String::as_str), Edit::Remove);
        }
        let outputs = commands.into_iter().map(|command| self.for_each(command, "{}", &found));
        outputs.reduce(Stream::then).unwrap_or(found)
    }
}

/// Unlike `Call::has_letter`, this does not look into the value in `-elocal` or `-tpy`.
fn has_switch(call: &Call, letter: char) -> bool {
    call.args.iter().filter_map(|arg| arg.strip_prefix('-')).any(|cluster| {
        let mut switches =
            cluster.chars().take_while(|c| c.is_ascii_alphabetic() && !"egtT".contains(*c));
        switches.any(|c| c == letter)
    })
}

/// Whether `grep -o` with this pattern prints no more than a variable's name.
fn stops_at_name(pattern: &str) -> bool {
    let pattern = pattern.replace("[^=]", "N").replace("(?==)", "=");
    let (name, value) = pattern.split_once('=').unwrap_or((&pattern, ""));
    let is_literal = !name.contains(['[', '.', '\\', '*', '+']);
    value.is_empty()
        && !name.contains(".*")
        && (name.starts_with('^') || pattern.ends_with('=') || is_literal)
}
