//! `missing-file`: the text refers to a file as existing, and it does not.

use std::collections::{BTreeMap, BTreeSet};

use derot_notes::Topic;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::{Words, among};

use super::mentions::{Form, Mention};
use super::{Finding, Severity, World};

/// Before a path, these say that it is still to be made.
const TO_MAKE: &str = "create creates creating add adds write writes generate generates new \
    introduce extract split move rename save saves copy output outputs scaffold produce produces";
/// Anywhere in its sentence, these say that it is gone, elsewhere or only an example.
pub(super) const UNREAL: &str = "remov*|delet*|renam*|moved|replac*|dropped|no longer|formerly|\
    previously|was|old|legacy|not exist*|doesnt exist|missing|not found|no such|not yet|will|would|\
    planned|propos*|future|todo|eg|e g|example*|such as|like|if|optional*|generated|gitignored|\
    ignored|untracked|temporary|upstream|their|instead of|never|dont|do not|stash*";
pub(super) const UNREAL_HEADINGS: &str = "example*|remov*|delet*|planned|propos*|future|to create|\
    new files|template*|upstream|external|roadmap|ideas";
/// Without one of these, a bare word such as `coverage.py` may be a product.
const ABOUT_FILES: &str = "in see file edit edited updated fixed changed added created done";
/// Under a heading or a lead with one of these, a file may be what the work is to make.
const PLANS: &str = "add|create|implement|write|build|extract|task|plan|design|needed|to be";
const DOCUMENTS: &str = "md mdx mdc json toml yaml yml txt csv xml ini cfg lock rst";
const STAND_INS: &str = "foo bar baz xxx xx nn x path your my example name file yyyy";
/// A path that git has never had is a pattern if a word of it is one of these.
const IN_PATTERNS: &str = "name specific some my your foo example n nnn xxxx mm dd slug";
/// Around a path that git has never had, these say that it is a pattern, is made while something
/// runs, or lives somewhere else.
const NEVER_HERE: &str = "naming|named|convention*|camelcase|pascalcase|kebab|snake_case|suffix*|\
    prefix*|pattern|check for|look for|looks for|archives|stored|stores|saved|written|writes|\
    creates|produces|generates|output*|runtime|your|pr|branch|repo|repository|server at|on the server";
/// A document with one of these in its path describes files that may not be made yet.
const PLAN_NAMES: &str = "plan|plans|spec|specs|design|proposal*|rfc*|prd";
const MADE_BY_TOOLS: &str = "dist build out target coverage tmp temp logs vendor origin upstream";
/// A note needs this many paths before missing ones can suggest that it is about another project.
const ENOUGH_TO_TELL: usize = 6;

pub enum Missing {
    Some(Vec<Finding>),
    /// So many that the text is likely about another project.
    Most(Finding),
}

/// With `is_history`, a missing file is accepted if git once had it.
pub fn missing(note: &str, mentions: &[Mention], world: &dyn World, is_history: bool) -> Missing {
    let tree = Tree::new(note, world);
    let named: Vec<(&Mention, String)> = mentions
        .iter()
        .flat_map(|it| paths_in(it).into_iter().map(move |path| (it, path)))
        .collect();
    let mut by_path: BTreeMap<&str, Vec<&Mention>> = BTreeMap::new();
    named.iter().for_each(|(mention, path)| by_path.entry(path).or_default().push(mention));
    let all = by_path.len();
    by_path.retain(|path, _| !tree.has(path));
    let found = all - by_path.len();
    // If any sentence says that a file is planned or gone, do not report its other mentions either.
    by_path.retain(|_, mentions| mentions.iter().all(|it| is_asserted(it)));
    let missing = by_path.keys().filter(|path| !is_pattern_or_personal(path)).count();
    if missing >= ENOUGH_TO_TELL && missing >= found * 9 {
        let message = format!("{} of the {all} files that it names are not here", all - found);
        let help = "is it about another project or branch? Its files, commits and commands were not checked";
        return Missing::Most(Finding::warning("other-project", None, message).help(help));
    }
    let all_mentions = mentions;
    let finding = |(path, mentions): (&str, Vec<&Mention>)| {
        let mention = mentions.first()?;
        let severity = tree.severity(path, mention).filter(|_| !world.is_ignored(path))?;
        let was_here = world.once_had(path);
        if was_here && is_history || !was_here && !tree.should_have(path, mention, all_mentions) {
            return None;
        }
        let last = world.last_commit_of(path);
        let message = format!("{} does not exist", text::code(path));
        let help = match (tree.namesake(path), last) {
            (Some(other), _) => Some(format!("there is {}", text::code(other))),
            (None, last) => last.map(|commit| format!("git last saw it in {commit}")),
        };
        Some(Finding {
            help,
            ..Finding::new("missing-file", severity, mention.span.clone(), message)
        })
    };
    Missing::Some(by_path.into_iter().filter_map(finding).collect())
}

/// The project's paths that a mention names, tidied.
pub fn paths_in(mention: &Mention) -> Vec<String> {
    let text = mention.text.as_str();
    match mention.form {
        Form::Link => path(&text.replace("%20", " ")).into_iter().collect(),
        Form::Word => {
            path(text).filter(|path| has_extension(path) && !is_product(path)).into_iter().collect()
        }
        Form::Code if !text.contains(' ') => path(text).into_iter().collect(),
        Form::Code | Form::Shell => super::commands::scripts(text).filter_map(path).collect(),
    }
}

/// `src/cart.py` for `./src/cart.py:12`; `None` for a URL, a glob or a path outside the project.
pub(crate) fn path(text: &str) -> Option<String> {
    let path = text.split([':', '#']).next()?;
    let is_url = text[path.len()..].starts_with("://") || text.starts_with("mailto:");
    let path = path.strip_prefix("./").unwrap_or(path);
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+ ".contains(c));
    let first = path.split('/').next()?;
    let is_host = path.contains('/') && first.trim_start_matches('.').contains('.');
    let is_file = has_extension(path) || path.ends_with('/') && path.len() > 2;
    (is_plain
        && is_file
        && !is_url
        && !is_host
        && !paths::is_absolute(path)
        && !path.contains("..."))
    .then(|| path.to_owned())
}

pub fn has_extension(path: &str) -> bool {
    paths::file_name(path).rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && !stem.starts_with(['.', '-'])
            && (among(extension, DOCUMENTS)
                || paths::nature(&format!("a.{extension}")) == Nature::Source)
    })
}

/// As in "React/Next.js".
fn is_product(path: &str) -> bool {
    path.ends_with(".js") && path.split('/').all(|part| part.starts_with(char::is_uppercase))
}

/// As in `_test.go`, `ComponentName.css` or `settings.local.json`.
fn is_pattern_or_personal(path: &str) -> bool {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(path.chars()).zip(path.chars()) {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    path.starts_with('_') && !path.contains('/')
        || path.contains(".local.")
        || path.contains("worktrees/")
        || spaced.contains("yyyy")
        || spaced.split([' ', '/', '.', '-', '_']).any(|word| among(word, IN_PATTERNS))
}

fn is_done(mention: &Mention) -> bool {
    mention.topic == Some(Topic::Done) || mention.before.contains("[x]")
}

fn is_asserted(mention: &Mention) -> bool {
    let is_to_make = mention.follows(TO_MAKE, 6)
        || mention.before.contains("[ ]")
        || Words::new(&mention.after).starts("new|to be|to create")
        || mention.is_under(PLANS);
    !(is_to_make && !is_done(mention)
        || mention.topic == Some(Topic::Failed)
        || mention.before.contains("Tried and failed")
        || mention.follows("no not without", 3)
        || mention.is_near(UNREAL)
        || mention.is_under(UNREAL_HEADINGS))
}

struct Tree<'a> {
    world: &'a dyn World,
    note: &'a str,
    folder: &'a str,
    /// Files and folders by their last part.
    by_name: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Tree<'a> {
    fn new(note: &'a str, world: &'a dyn World) -> Self {
        let mut by_name: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for file in world.files() {
            let folders = file.match_indices('/').map(|(at, _)| &file[..at]);
            for path in folders.chain([file.as_str()]) {
                by_name.entry(paths::file_name(path)).or_default().insert(path);
            }
        }
        let folder = note.rsplit_once('/').map_or("", |(folder, _)| folder);
        Self { world, note, folder, by_name }
    }

    /// People leave out a path's first folders, and some in the middle.
    fn has(&self, path: &str) -> bool {
        let tidy = paths::resolve("", path);
        let shortens = |full: &&str| {
            let mut parts = full.split('/');
            tidy.split('/')
                .filter(|part| *part != "..")
                .all(|part| parts.any(|other| other == part))
        };
        // Git lists a submodule as one file, and it may not be checked out.
        let mut folders = tidy.match_indices('/').map(|(at, _)| &tidy[..at]);
        self.world.exists(&tidy)
            || folders.any(|folder| self.world.files().iter().any(|file| file == folder))
            || self.world.exists(&paths::resolve(self.folder, path))
            || self.named(&tidy).any(|full| shortens(&full))
    }

    fn named(&self, path: &str) -> impl Iterator<Item = &'a str> {
        self.by_name.get(paths::file_name(path)).into_iter().flatten().copied()
    }

    fn namesake(&self, path: &str) -> Option<&'a str> {
        self.named(path).next().filter(|_| self.named(path).count() == 1)
    }

    /// `None` if the text may well not be a path in this project.
    fn severity(&self, path: &str, mention: &Mention) -> Option<Severity> {
        let lower = path.to_lowercase();
        let first = path.split('/').next().unwrap_or_default();
        if lower.split(['/', '.', '-', '_']).any(|part| among(part, STAND_INS))
            || paths::nature(path) == Nature::Scratch
            || among(first, MADE_BY_TOOLS)
            || path.starts_with("../")
        {
            return None;
        }
        let is_code = matches!(paths::nature(path), Nature::Source | Nature::Test);
        let has_folder = path.trim_end_matches('/').contains('/');
        let is_sure = match (has_folder, mention.form) {
            (_, Form::Link | Form::Shell) => true,
            (true, _) => self.by_name.contains_key(first) || is_code,
            (false, _) if mention.looks_outside => false,
            (false, Form::Word)
                if mention.topic != Some(Topic::Done) && !mention.follows(ABOUT_FILES, 2) =>
            {
                false
            }
            // `Node.js` and `response.json` look like files, but usually are not.
            (false, _) => is_code && !path.starts_with(char::is_uppercase) && self.has_such(path),
        };
        let is_planned =
            mention.topic == Some(Topic::NextSteps) || mention.before.contains("Next:");
        is_sure.then_some(if is_planned { Severity::Warning } else { Severity::Error })
    }

    /// For a path that git has never had. That is how an invented file looks, but also a pattern, a
    /// program's output and another project's file, so the text must leave no doubt.
    fn should_have(&self, path: &str, mention: &Mention, all: &[Mention]) -> bool {
        if is_pattern_or_personal(path) {
            return false;
        }
        if is_done(mention) || mention.form == Form::Link {
            return true;
        }
        if mention.form == Form::Shell {
            // "How to run one test" is usually shown on a made-up file.
            return paths::nature(path) != Nature::Test || mention.topic == Some(Topic::Verify);
        }
        let is_anchored = path.split_once('/').is_some_and(|(it, _)| self.by_name.contains_key(it));
        let is_page = path.ends_with(".html") || path.ends_with(".css");
        mention.in_english
            && !mention.is_near(NEVER_HERE)
            && !mention.follows("as", 1)
            && !mention.is_under("naming|convention*|output*")
            && !Words::new(&self.note.replace('_', " ")).has(PLAN_NAMES)
            && (is_anchored || !is_page && !self.is_among_strangers(mention, all))
    }

    /// Whether its section names other files too, and the project has none of them.
    fn is_among_strangers(&self, mention: &Mention, all: &[Mention]) -> bool {
        let is_file = |text: &str| !text.contains(' ') && text.trim_matches('.').contains('.');
        let is_other = |it: &&Mention| {
            it.section == mention.section && it.form == Form::Code && it.text != mention.text
        };
        let others = all.iter().filter(is_other).filter(|it| is_file(&it.text)).take(50);
        let others: Vec<bool> = others.map(|it| self.has(&it.text)).collect();
        others.len() >= 2 && !others.contains(&true)
    }

    fn has_such(&self, name: &str) -> bool {
        let extension = &name[name.rfind('.').unwrap_or_default()..];
        self.by_name.keys().any(|other| other.ends_with(extension))
    }
}
