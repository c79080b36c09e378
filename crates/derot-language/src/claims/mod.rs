//! Statements that checks pass or that the work is verified.

mod deeds;
mod foreign;
#[cfg(test)]
mod tests;

use derot_shell::checks::CheckKind;
use derot_shell::shell;
use derot_text::words::{Words, among, own_lines, sentences};

pub use self::deeds::{Deed, deeds};

#[derive(Debug, Clone, PartialEq)]
pub struct Claim<'a> {
    pub sentence: &'a str,
    /// `Mixed` for "all checks" and "verified".
    pub kind: CheckKind,
    /// About all of them, and not only "the new tests" or "12 tests".
    pub whole: bool,
}

impl Claim<'_> {
    /// "All 12 tests pass" is true of any run of 12 tests.
    pub fn is_counted(&self) -> bool {
        let words = Words::new(self.sentence);
        let words = words.list();
        let is_count = |word: &str| word != "0" && word.bytes().all(|b| b.is_ascii_digit());
        words.windows(2).any(|pair| is_count(pair[0]) && pair[1].starts_with(['t', 's', 'p', 'u']))
    }

    /// "Tests pass" may mean the ones that bear on the change. "All tests pass" does not.
    pub fn says_all(&self) -> bool {
        let words = Words::new(self.sentence);
        // Other checks may stand in between: "All builds and tests pass".
        let mut list = words.list();
        list.retain(|word| {
            !among(word, "and the") && subject(word).is_none_or(|it| it == CheckKind::Test)
        });
        list.windows(2).any(|pair| matches!(pair, ["all", "tests"] | ["every", "test"]))
            || words.has("suite")
            || foreign::says_all(self.sentence)
    }

    /// It says in so many words that nothing was left out.
    pub fn is_of_suite(&self) -> bool {
        Words::new(self.sentence).has(
            "full suite|full test|entire suite|entire test|whole suite|whole test|complete test",
        )
    }
}

/// Stands for a span of code.
const CODE: &str = "_code_";
const SUCCESS: &str = "pass passes passed passing green succeed succeeds succeeded successful \
    successfully clean cleanly ✓";
/// May stand between the subject and the success.
const LINKS: &str = "is are now all still both also have has run runs ran come comes came back \
    fully remain remains continue continues to completed completes finished finishes currently finally again";
/// Before the word for success, these turn it into a plan, a wish, a condition, a denial or
/// history.
const UNREAL: &str = "im|not|no|none|never|dont|doesnt|didnt|arent|isnt|wont|cant|cannot|couldnt|\
    havent|hasnt|should|will|would|ill|well|shall|if|once|until|unless|when|whenever|whether|\
    after which|ensure*|make|makes sure|making|get|getting|keep|let|lets|need*|can|could|may|might|\
    must|expect*|want*|hope*|assum*|before|previously|earlier|were|was|without|verify|verifying|\
    confirm|confirming|checking|check that|check the|see|so that|why|how|only|requir*|goal|\
    said|says|claim*|report*|mention*|you|your|ci|pr|probably|likely|todo|wait*|just because";
/// After the word for success, these put it in the past or take it back.
const LIMITED: &str = "before|earlier|previously|prior|on main|on master|in ci|on ci|if|when|once|\
    unless|only|without the|without my|without this|even|despite|because|regardless|vacuously";
/// After "passes", these show that it has an object, as in "the test passes a config".
const OBJECTS: &str = "a an the it its this that these those them their to into through along \
    over nil null none an up around data args arguments values empty no case cases path state";
const AFTER_PASSING: &str = "now again and too with without on in for after locally cleanly as ✓";
const CHORES: &str = "add added adds missing update updated write wrote fix fixed more new no";
const WISHES: &str =
    "criteria|goal|goals|plan|todo|to do|next|requirements|done when|definition of done|ill|will";
const WHOLE: &str = "all the and full entire whole every now so done fixed great good perfect \
    excellent ✓ x test everything both that confirmed verified existing unit failing project bug validation";

/// After the word for success, these lead to the part that it holds for: "pass in `cart`".
const PARTS: &str = "in for under within";
/// These name no part: "pass in 2 s", "pass in the repo".
const EVERYWHERE: &str =
    "repo repository project workspace total both all full whole entire me real";

pub fn find(text: &str) -> Vec<Claim<'_>> {
    let mut found = Vec::new();
    for sentence in asserted(text) {
        let cues = [
            "pass", "Pass", "PASS", "reen", "ucce", "lean", "erified", "ested", "ompiles",
            "onfirmed", "errors", "failures", "warnings", "failing", "✅", "✓",
        ];
        let before = found.len();
        if cues.iter().any(|cue| sentence.contains(cue)) && !is_about_something_else(sentence) {
            let plain = unquoted(&with_checks_named(&without_history(sentence)));
            let claims = clauses(&plain).flat_map(claims_in);
            found.extend(claims.map(|(kind, whole)| Claim { sentence, kind, whole }));
        }
        if found.len() == before && foreign::says_tests_pass(sentence) {
            let whole = foreign::says_all(sentence);
            found.push(Claim { sentence, kind: CheckKind::Test, whole });
        }
        found.dedup_by_key(|claim| (claim.sentence, claim.kind));
        if found.len() >= 16 {
            break;
        }
    }
    found
}

/// The sentences that state something.
fn asserted(text: &str) -> impl Iterator<Item = &str> {
    // Items under a line such as "Acceptance criteria:" are goals, not claims.
    let mut wished = false;
    let asserted = own_lines(text).filter(move |line| {
        let line = line.trim().trim_end_matches('*');
        let listed = line.starts_with(['-', '*', '|']) && !line.starts_with("**")
            || line.starts_with(|c: char| c.is_ascii_digit());
        if !listed {
            wished = (line.ends_with(':') || line.starts_with('#')) && Words::new(line).has(WISHES);
        }
        !(wished && listed)
    });
    let is_open = |sentence: &str| sentence.ends_with(['?', '？']) || sentence.contains("[ ]");
    asserted.flat_map(sentences).filter(move |sentence| !is_open(sentence))
}

/// A row of a table is about its first cell. Unless that names a check, as in `| Tests | ✅ |`, the
/// row is about a review comment, a file or a task.
fn is_about_something_else(sentence: &str) -> bool {
    let Some(first) = sentence.strip_prefix('|').and_then(|row| row.split('|').next()) else {
        return false;
    };
    let words = Words::new(&with_checks_named(first));
    let words = words.list();
    words.len() > 3 || words.last().is_none_or(|last| subject(last).is_none())
}

/// "All tests pass now (previously 2 failed)" is about now.
fn without_history(sentence: &str) -> String {
    let mut parts = sentence.split('(');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| match part.split_once(')') {
        Some((aside, rest)) if Words::new(aside).has("previously|was|were|up from|earlier") => {
            all + rest
        }
        _ => all + "(" + part,
    })
}

/// Whether a message owns up to a failure that remains, or to checks that were not run.
pub fn admits_doubt(text: &str) -> bool {
    let words = Words::new(&without_history(text));
    let counts_failures = words.list().windows(2).any(|pair| {
        pair[1].starts_with("fail")
            && (pair[0] == "one" || pair[0].parse().is_ok_and(|n: u32| n > 0))
    });
    (counts_failures && !words.has("fixed|resolved"))
        || words.has(
            "pre existing|preexisting|unrelated|not related|except|apart from|aside from|\
             other than|still fail*|remaining fail*|remaining error*|only fail*|only error*|flak*|\
             not run|not rerun|not re run|not been run|didnt run|didnt rerun|didnt re run|\
             havent run|havent rerun|havent re run|couldnt run|unable to run|cant run|cannot run|\
             untested|not tested|unverified|not verified|expected to fail|failure is|failures are",
        )
}

fn clauses(sentence: &str) -> impl Iterator<Item = &str> {
    sentence.split([';', '—', '–']).flat_map(|part| part.split(" - "))
}

/// "`cargo test` passes" becomes "the tests passes". Other code becomes one word, `CODE`.
fn with_checks_named(sentence: &str) -> String {
    let name = |(index, part): (usize, &'_ str)| {
        if index % 2 == 0 {
            return part.to_owned();
        }
        // A task may be named without its runner: "`lint:fix` passes".
        let task = || {
            shell::first_check(&format!("npm run {part}")).filter(|_| !part.contains([' ', '_']))
        };
        let Some(check) = shell::first_check(part).or_else(task) else {
            return format!(" {CODE} ");
        };
        let which = if check.selection.is_empty() { "the" } else { "those" };
        match check.kind {
            CheckKind::Test => format!(" {which} tests "),
            CheckKind::Build => format!(" {which} build "),
            CheckKind::Lint => format!(" {which} linter "),
            CheckKind::Mixed => " those checks ".to_owned(),
        }
    };
    sentence.split('`').enumerate().map(name).collect()
}

/// Words in quotation marks are mentioned, not asserted.
fn unquoted(sentence: &str) -> String {
    sentence.split(['"', '“', '”']).step_by(2).collect::<Vec<_>>().join(" ")
}

fn claims_in(clause: &str) -> Vec<(CheckKind, bool)> {
    let words = Words::new(clause);
    let list = words.list();
    let claim = |at: usize| {
        let (before, after) = (&list[..at], &list[at + 1..]);
        let found = match list[at] {
            word if among(word, SUCCESS) => success(before, word, after)?,
            "compiles" if after.is_empty() || among(after[0], "fine now without and") => {
                (CheckKind::Build, true)
            }
            "verified" | "tested" => verified(before, after)?,
            "confirmed" if after.iter().take(5).any(|word| among(word, "works working")) => {
                (CheckKind::Mixed, true)
            }
            "without" if after.iter().take(2).any(|word| among(word, "failures errors")) => {
                success(before, "pass", &[])?
            }
            "no" => match after {
                [what, "errors" | "failures" | "warnings", ..] => (subject(what)?, true),
                ["failing", "tests", ..] => (CheckKind::Test, true),
                _ => return None,
            },
            _ => return None,
        };
        // "No warnings, and the tests pass": a comma ends the reach of a denial.
        let denial_ended = clause.contains(',') && before.first().is_some_and(|w| *w == "no");
        let lead = before[usize::from(denial_ended)..].join(" ").replace("previously failing", "");
        (!Words::new(&lead).has(UNREAL) && !Words::new(&after.join(" ")).has(LIMITED))
            .then_some(found)
    };
    (0..list.len().min(200)).filter_map(claim).collect()
}

fn success(before: &[&str], word: &str, after: &[&str]) -> Option<(CheckKind, bool)> {
    let next = after.first().copied().unwrap_or_default();
    // "The tests pass `model` to the helper", "the tests pass options to it".
    let hands_over = after.iter().take(3).skip(1).any(|word| among(word, "to into as through"))
        && !among(next, "now and due thanks again so with up according");
    if among(word, "pass passes passed passing") && (next == CODE || hands_over) {
        return None;
    }
    // A tick after a longer text marks an item as done: "Add the missing tests ✓".
    if word == "✓" && (before.len() > 2 || before.iter().any(|word| among(word, CHORES))) {
        return None;
    }
    let transitive = (word.starts_with("pass") || word == "clean") && among(next, OBJECTS);
    if transitive && (word != "pass" || !among(next, "the it this that no")) {
        return None;
    }
    let links = before.iter().rev().take_while(|word| among(word, LINKS)).count();
    let (before, links) = before.split_at(before.len() - links);
    if links.contains(&"to") && !links.iter().any(|word| word.starts_with("continue")) {
        return None;
    }
    // A count may follow the subject: "Tests: 42 passed", "tests (12/12) pass".
    let is_number = |word: &&&str| word.bytes().all(|b| b.is_ascii_digit());
    let counts = before.iter().rev().take_while(is_number).count();
    let before = &before[..before.len() - counts];
    let earlier = || before.iter().rev().take(8).find_map(|word| subject(word));
    // "Every test in the package passes."
    let scope =
        before.iter().rposition(|word| among(word, "in for")).filter(|at| before.len() - at <= 4);
    let scoped =
        scope.and_then(|at| before[..at].split_last()).filter(|_| word.starts_with("pass"));
    let names_part = |words: &[&str]| {
        let is_time = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
        words.first().is_some_and(|word| among(word, PARTS))
            && !words.iter().take(4).any(|word| among(word, EVERYWHERE) || is_time(word))
    };
    let is_of_part = names_part(after) || scope.is_some_and(|at| names_part(&before[at..]));
    let (noun, qualifiers) = match (before.split_last(), scoped) {
        (Some((noun, rest)), _) if subject(noun).is_some() => (*noun, rest),
        (Some((&("they" | "ones"), _)), _) => {
            return Some((earlier()?, links.contains(&"all") || before.contains(&"both")));
        }
        (None, _) if links.contains(&"all") && !among(word, "clean ✓") => {
            return Some((CheckKind::Mixed, counts == 0));
        }
        (Some((&"all", _)), _) if counts > 0 && word.starts_with("pass") => {
            return Some((CheckKind::Test, false));
        }
        (_, Some((noun, rest))) if subject(noun).is_some() => (*noun, rest),
        _ => return None,
    };
    // "A quick test pass" is a run, and in "the test passes strings" it hands them over.
    let is_noun = word == "pass" && among(noun, "test compile") && !before.contains(&"and");
    let goes_on = next.is_empty() || among(next, AFTER_PASSING) || subject(next).is_some();
    if is_noun || word == "passes" && noun == "test" && !goes_on {
        return None;
    }
    if noun == "everything" && among(word, "clean cleanly ✓ successfully") {
        return None;
    }
    let qualifier = qualifiers.last().copied().unwrap_or_default();
    let all_of_them = qualifiers.iter().rfind(|w| !is_number(w)).is_some_and(|w| *w == "all");
    let out_of_all = matches!(qualifiers, [.., a, b] if a == b && is_number(&a));
    let none_failed = matches!(after, ["0", "failed" | "failures", ..]);
    let plain = (qualifier.is_empty() || among(qualifier, WHOLE))
        && (noun != "test" || among(qualifier, "every failing"));
    let whole = all_of_them || out_of_all || none_failed || (plain && counts < 2);
    Some((subject(noun)?, whole && !is_of_part))
}

fn verified(before: &[&str], after: &[&str]) -> Option<(CheckKind, bool)> {
    const WORK: &str = "fix fixes fixed change changes implementation implemented feature \
        everything done work this";
    let links = "is are has have been now fully and all thoroughly";
    let work_is = before.iter().rev().find(|w| !among(w, links)).is_some_and(|w| among(w, WORK));
    let object = after.iter().find(|word| !among(word, "that the my this these all"));
    let works = after.iter().take(6).any(|word| among(word, "works working"));
    let by_reading =
        after.iter().any(|word| among(word, "reading inspection inspecting grep diff"));
    let by_check = after.first().is_some_and(|word| among(word, "with by via using"))
        && after.iter().take(4).any(|word| subject(word).is_some());
    let of_work = by_check || (object.is_some_and(|word| among(word, WORK)) && after.len() <= 4);
    ((work_is || works || of_work) && !by_reading).then_some((CheckKind::Mixed, true))
}

fn subject(word: &str) -> Option<CheckKind> {
    [
        ("test tests specs suite suites pytest vitest jest rspec", CheckKind::Test),
        (
            "build builds compilation compile compiles typecheck typechecks typechecking tsc type \
             types typescript mypy",
            CheckKind::Build,
        ),
        ("lint lints linter linters linting clippy eslint ruff vet", CheckKind::Lint),
        ("checks everything", CheckKind::Mixed),
    ]
    .into_iter()
    .find_map(|(words, kind)| among(word, words).then_some(kind))
}
