//! `grep` and its kin, and the programs that list files for others to act on.

use derot_text::words::among;
use derot_text::{paths, secret_files};

use crate::shell::args::Call;
use crate::shell::effects::{
    CHANGED, FOUND, HIDDEN, LineFilter, Operation, Scope, Search, search_index,
};
use crate::shell::walk::Walk;
use crate::shell::walk::stream::{Content, Stream};
use crate::shell::wildcards::braces;
use crate::shell::{roles, wrappers};

const GREP_VALUED: &str = "-e --regexp -f --file -A -B -C -m -d --context --after-context \
    --before-context --max-count --include --exclude --exclude-dir -g --glob --iglob -t --type -T \
    --type-not --max-depth -M --max-columns -j --sort --replace -Pattern";
/// The other parts of a `find` expression that leave its result a matter of names alone.
const PLAIN_TESTS: &str = "-type -not -o -or -print -print0 -delete -depth -mindepth";
const MAX_GLOBS: usize = 64;

impl Walk<'_> {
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
                let lists_folders = call.program == "ls" && !call.has("-d");
                let name = |path| match !lists_folders || self.is_file(path) {
                    true => str::to_owned(path),
                    false => format!("{path}/{FOUND}"),
                };
                Stream::listing(call.operands("").into_iter().map(name).collect())
            }
            _ => return None,
        })
    }

    /// `git grep` comes here with `git` as its path.
    pub(super) fn grep(&mut self, call: &Call, content: &Content, input: &Stream) -> Stream {
        let is_grep = call.path != "git" && call.program.ends_with("grep");
        let mut paths = call.operands(GREP_VALUED);
        let mut patterns: Vec<_> = call.values("-e --regexp -Pattern").collect();
        if patterns.is_empty() && !paths.is_empty() && !call.has("-f --file --files") {
            patterns.push(paths.remove(0));
        }
        let has = |letters, flags| has_switch(call, letters) || call.has(flags);
        let names_only = has(
            if call.program == "rg" { "l" } else { "lL" },
            "--files --files-with-matches --files-without-match --name-only",
        );
        // The ledger needs a search only for the files that it lists, or passes on.
        if !self.for_guards && !names_only && input.names.is_empty() {
            return Stream::default();
        } else if has("qc", "--quiet --silent --count --count-matches") {
            self.note_all(paths, &Operation::Peek);
            return Stream::default();
        }
        let recurses = !is_grep || has("rR", "--recursive recurse");
        if recurses && paths.is_empty() && (!input.is_given || is_grep || call.path == "git") {
            paths.push(".");
        }
        let lines = (self.for_guards && !call.has("--files")).then(|| line_filter(call, &patterns));
        let search = Search { lines, names_only, ..selection(call) };
        if names_only {
            self.note_all(paths.iter().copied(), &Operation::Peek);
            return self.list_files(&paths, &search, recurses);
        } else if paths.is_empty() {
            let output = self.filter_pipe(search.lines, input);
            return if prints_no_values(call, &patterns) { Stream::default() } else { output };
        }
        // Only some of the files that another program lists may have such a line.
        let (listed, named): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| path.contains("/**/") || search_index(path).is_some());
        let stdin = if named.is_empty() { &Stream::default() } else { input };
        let mut content = self.inputs(&named, content, stdin).content;
        for path in listed {
            let path = self.locate(path);
            let (folder, earlier) = match path.split_once("/**/") {
                Some((folder, name)) => (folder, &Search::of_globs([name.to_owned()])),
                None => self.effects.search_behind(&path).unwrap_or((&path, &search)),
            };
            let (lines, filters) = (search.lines.clone(), Vec::new());
            let search = Search { lines, filters, names_only, ..earlier.clone() };
            content.extend(self.search_below(folder.to_owned(), search));
        }
        for folder in named.iter().filter(|_| recurses) {
            content.extend(self.search_below(self.locate(folder), search.clone()));
        }
        Stream::of(if prints_no_values(call, &patterns) { Content::new() } else { content })
    }

    fn search_below(&mut self, folder: String, search: Search) -> Content {
        let mut content = Content::new();
        for glob in search.only.iter().filter(|glob| !search.skip.contains(glob)) {
            // To ask for secrets files by name is to read them, whatever they hold.
            let path = format!("{folder}/**/{}", paths::file_name(glob));
            let is_secret = self.for_guards && secret_files::is_listed(&path);
            content
                .extend(self.note(path, if is_secret { Operation::Read } else { Operation::Peek }));
        }
        content.extend(self.note(folder, Operation::Search(search)));
        content
    }

    /// The names that a search of these paths prints. Each points back to the search, so that a
    /// guard can find the files if something changes or prints them.
    pub(super) fn list_files(&mut self, paths: &[&str], search: &Search, recurses: bool) -> Stream {
        let mut names = Vec::new();
        for path in paths {
            if !recurses || self.is_file(path) {
                names.push((*path).to_owned());
                continue;
            }
            let found = format!("{path}/{FOUND}{}", self.effects.accesses.len());
            self.note(self.locate(path), Operation::Search(search.clone()));
            names.extend(search.only.iter().map(|it| format!("{found}/{}", paths::file_name(it))));
            names.extend(search.only.is_empty().then(|| format!("{found}/*")));
        }
        Stream::listing(names)
    }

    /// A `grep` in a pipe narrows what the searches before it print.
    fn filter_pipe(&mut self, filter: Option<LineFilter>, input: &Stream) -> Stream {
        let listings = input.names.iter().filter_map(|name| search_index(name));
        for at in listings.chain(input.content.iter().copied()) {
            if let Some(Operation::Search(search)) =
                self.effects.accesses.get_mut(at).map(|access| &mut access.operation)
                && search.filters.len() < 8
            {
                search.filters.extend(filter.clone());
            }
        }
        // Which of the other names are left cannot be told.
        let names = input
            .names
            .iter()
            .map(|name| name.replace("/**/", &format!("/{FOUND}/")).replace(CHANGED, FOUND));
        let names = names.filter(|name| name.contains(FOUND)).collect();
        Stream { names, ..Stream::of(input.content.clone()) }
    }

    fn find(&mut self, call: &Call) -> Stream {
        let args = &call.args[call.args.iter().take_while(|arg| among(arg, "-L -H -P")).count()..];
        let is_start = |arg: &&&str| !arg.starts_with(['-', '(', '!']);
        let (starts, mut rest) = args.split_at(args.iter().take_while(is_start).count());
        let (mut search, mut commands) =
            (Search { names_only: true, ..Search::default() }, Vec::new());
        let (mut is_known, mut negated) = (true, false);
        while let Some((arg, after)) = rest.split_first() {
            rest = after;
            let (value, prunes) =
                (rest.first().copied().unwrap_or_default(), rest.get(1) == Some(&"-prune"));
            match *arg {
                "-exec" | "-execdir" | "-ok" => {
                    let command;
                    (command, rest) =
                        rest.split_at(rest.iter().take_while(|a| !among(a, "; +")).count());
                    commands.push(command);
                }
                "-name" | "-iname" | "-path" if negated || prunes => {
                    rest = rest.get(1 + usize::from(prunes)..).unwrap_or_default();
                    search.skip.push(skipped_by_find(value, starts));
                }
                "-name" | "-iname" if search.only.len() < MAX_GLOBS => {
                    search.only.push(value.to_owned())
                }
                "-maxdepth" => search.skip.extend(below_depth(value)),
                test => {
                    is_known &= !negated && (!test.starts_with('-') || among(test, PLAIN_TESTS))
                }
            }
            negated = among(arg, "! -not");
        }
        let starts = if starts.is_empty() { &["."] } else { starts };
        let mut found = if is_known && !search.skip.is_empty() && call.value("-type") != Some("d") {
            self.list_files(starts, &search, true)
        } else {
            // `**` is every such file below, and `FOUND` some that cannot be told.
            let (between, any) =
                if is_known && search.skip.is_empty() { ("**", "*") } else { (FOUND, "$name") };
            search.only.extend(search.only.is_empty().then(|| any.to_owned()));
            let names =
                |start| search.only.iter().map(move |name| format!("{start}/{between}/{name}"));
            Stream::listing(starts.iter().flat_map(names).collect())
        };
        self.limit(&mut found.names);
        if call.has("-delete") {
            self.role = Some(self.remove(found.names.iter().map(String::as_str).collect()));
        }
        let Some(first) = commands.first() else { return found };
        let output = Stream::joined(commands.iter().map(|it| self.for_each(it, "{}", &found)));
        self.role.get_or_insert_with(|| roles::of(&wrappers::unwrap(first)));
        output
    }
}

/// Which files a recursive search looks at.
fn selection(call: &Call) -> Search {
    let is_grep = call.program.ends_with("grep");
    let globs = call.values("--include -g --glob --iglob").flat_map(braces).take(MAX_GLOBS);
    let mut search = Search::of_globs(globs);
    let globs = search.only.clone();
    let attached = call.args.iter().filter_map(|arg| arg.strip_prefix("-t"));
    let types = call.values("-t --type").chain(attached).filter(|_| !is_grep);
    search.only.extend(types.filter(|name| !name.is_empty()).map(Search::glob_of_type));
    search.skip.extend(call.values("--exclude").map(str::to_owned));
    search.skip.extend(call.values("--exclude-dir").map(|folder| format!("**/{folder}/*")));
    search.skip.extend(call.value("--max-depth").and_then(below_depth));
    if !is_grep && !call.has("--hidden -. -uu -uuu") && call.program != "ack" {
        search.skip.push(HIDDEN.to_owned());
    }
    search.scope = match call.path {
        "git" if !call.has("--untracked --no-index") => Scope::Tracked,
        "git" if call.has("--untracked") => Scope::NotIgnored,
        _ if is_grep || has_switch(call, "u") || call.has("--no-ignore --no-ignore-vcs") => {
            Scope::All
        }
        _ => Scope::NotIgnored,
    };
    if call.program == "rg" {
        search.override_with(&globs);
    }
    search
}

/// A glob for the files that lie deeper than this many levels.
fn below_depth(levels: &str) -> Option<String> {
    Some(format!(".{}/*", "/*".repeat(levels.parse::<u8>().ok()?.into())))
}

/// A pattern of `find` as a glob from where the search starts.
fn skipped_by_find(pattern: &str, starts: &[&str]) -> String {
    match starts.iter().find_map(|start| paths::below(start.trim_end_matches('/'), pattern)) {
        Some(rest) => format!("./{rest}"),
        None if pattern.starts_with("*/") => format!("*{pattern}"),
        None => pattern.to_owned(),
    }
}

fn line_filter(call: &Call, patterns: &[&str]) -> LineFilter {
    let has = |letters, flags| has_switch(call, letters) || call.has(flags);
    let is_fixed = call.program == "fgrep" || has("F", "--fixed-strings");
    let is_basic =
        among(call.program, "grep zgrep") && !has("EP", "--extended-regexp --perl-regexp");
    let extended = |pattern: &&str| match () {
        () if is_fixed => regex::escape(pattern),
        () if is_basic => from_basic(pattern),
        // The crate has no look-around, but the same lines match without it.
        () => pattern.replace("(?<=", "(?:").replace("(?=", "(?:").replace("\\K", ""),
    };
    let mut regex = patterns.iter().map(extended).collect::<Vec<_>>().join("|");
    if patterns.is_empty() {
        // They are in a file. This matches nothing.
        regex = "[a&&b]".to_owned();
    } else if has("x", "--line-regexp") {
        regex = format!("^(?:{regex})$");
    } else if has("w", "--word-regexp") {
        regex = format!(r"\b{{start-half}}(?:{regex})\b{{end-half}}");
    }
    let is_smart = call.program == "ag" || call.program == "rg" && has("S", "--smart-case");
    if has("i", "--ignore-case") || is_smart && !regex.contains(char::is_uppercase) {
        regex.insert_str(0, "(?i)");
    }
    LineFilter {
        regex,
        invert: has("v", "--invert-match"),
        only_matching: has("o", "--only-matching"),
        has_context: has("ABC", "--context --after-context --before-context"),
    }
}

/// In a basic regular expression, `(){}|+?` are special only after a backslash.
fn from_basic(pattern: &str) -> String {
    let (mut extended, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        let (is_escaped, c) =
            if c == '\\' { (true, chars.next().unwrap_or(c)) } else { (false, c) };
        extended.extend((is_escaped != "(){}|+?".contains(c)).then_some('\\'));
        extended.push(c);
    }
    extended
}

/// Whether any of these one-letter flags is given. Unlike `Call::has_letter`, this does not look
/// into the value in `-elocal` or `-tpy`.
fn has_switch(call: &Call, letters: &str) -> bool {
    call.args.iter().filter_map(|arg| arg.strip_prefix('-')).any(|cluster| {
        let mut switches =
            cluster.chars().take_while(|c| c.is_ascii_alphabetic() && !"egtT".contains(*c));
        switches.any(|c| letters.contains(c))
    })
}

/// Whether the search prints no more than comments and the names of variables.
fn prints_no_values(call: &Call, patterns: &[&str]) -> bool {
    let only_matching = has_switch(call, "o") || call.has("--only-matching");
    let is_valueless = |pattern: &&str| among(pattern, "^# =$");
    only_matching && patterns.iter().all(|pattern| stops_at_name(pattern))
        || !has_switch(call, "v") && !patterns.is_empty() && patterns.iter().all(is_valueless)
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
