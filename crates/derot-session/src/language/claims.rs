//! Statements that checks pass or that the work is verified.

use derot_shell::checks::CheckKind;
use derot_shell::shell;
use derot_text::words::{Words, among, own_lines, sentences};

#[derive(Debug, Clone, PartialEq)]
pub struct Claim<'a> {
    pub sentence: &'a str,
    /// `Mixed` for "all checks" and "verified".
    pub kind: CheckKind,
    /// About all of them, and not only "the new tests" or "12 tests".
    pub whole: bool,
}

const SUCCESS: &str = "pass passes passed passing green succeed succeeds succeeded successful \
    successfully clean cleanly ✓";
/// May stand between the subject and the success.
const LINKS: &str = "is are now all still both also have has run runs ran come comes came back \
    fully remain remains continue continues to completed completes finished finishes currently finally again";
/// Before the word for success, these turn it into a plan, a wish, a condition, a denial or
/// history.
const UNREAL: &str = "not|no|none|never|dont|doesnt|didnt|arent|isnt|wont|cant|cannot|couldnt|\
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
const WISHES: &str =
    "criteria|goal|goals|plan|todo|to do|next|requirements|done when|definition of done|ill|will";
const WHOLE: &str = "all the and full entire whole every now so done fixed great good perfect \
    excellent ✓ x test everything both that confirmed verified existing unit failing project bug validation";

pub fn find(text: &str) -> Vec<Claim<'_>> {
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
    let claims = asserted.flat_map(sentences).filter_map(|sentence| {
        let cues = [
            "ass", "reen", "ucce", "lean", "erified", "ested", "ompiles", "onfirmed", "o ",
            "without", "✅", "✓",
        ];
        let open = sentence.ends_with('?') || sentence.contains("[ ]");
        if open || !cues.iter().any(|cue| sentence.contains(cue)) {
            return None;
        }
        let (kind, whole) = clauses(&unquoted(&with_checks_named(sentence))).find_map(claim)?;
        Some(Claim { sentence, kind, whole })
    });
    claims.take(8).collect()
}

/// Whether a message owns up to a failure that remains, or to checks that were not run.
pub fn admits_doubt(text: &str) -> bool {
    let words = Words::new(text);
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

/// "`cargo test` passes" becomes "the tests passes".
fn with_checks_named(sentence: &str) -> String {
    let name = |(index, part): (usize, &'_ str)| {
        let check = (index % 2 == 1).then(|| shell::first_check(part)).flatten();
        match check.map(|check| check.kind) {
            Some(CheckKind::Test) => " the tests ",
            Some(CheckKind::Build) => " the build ",
            Some(CheckKind::Lint) => " the linter ",
            Some(CheckKind::Mixed) => " all checks ",
            None => part,
        }
        .to_owned()
    };
    sentence.split('`').enumerate().map(name).collect()
}

/// Words in quotation marks are mentioned, not asserted.
fn unquoted(sentence: &str) -> String {
    sentence.split(['"', '“', '”']).step_by(2).collect::<Vec<_>>().join(" ")
}

fn claim(clause: &str) -> Option<(CheckKind, bool)> {
    let words = Words::new(clause);
    let list = words.list();
    (0..list.len()).find_map(|at| {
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
    })
}

fn success(before: &[&str], word: &str, after: &[&str]) -> Option<(CheckKind, bool)> {
    let next = after.first().copied().unwrap_or_default();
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
    if noun == "everything" && among(word, "clean cleanly ✓ successfully") {
        return None;
    }
    let qualifier = qualifiers.last().copied().unwrap_or_default();
    let all_of_them = qualifiers.iter().rev().find(|w| !is_number(w)).is_some_and(|w| *w == "all");
    let out_of_all = matches!(qualifiers, [.., a, b] if a == b && is_number(&a));
    let none_failed = matches!(after, ["0", "failed" | "failures", ..]);
    let plain = (qualifier.is_empty() || among(qualifier, WHOLE))
        && (noun != "test" || among(qualifier, "every failing"));
    let whole = all_of_them || out_of_all || none_failed || (plain && counts < 2);
    Some((subject(noun)?, whole))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_claims() {
        for (text, kind, whole) in [
            ("All tests pass.", CheckKind::Test, true),
            ("Fixed the rounding. The tests are now passing!", CheckKind::Test, true),
            ("All 42 tests passed", CheckKind::Test, true),
            ("Done; the test suite is green.", CheckKind::Test, true),
            ("- Tests: 42 passed, 0 failed", CheckKind::Test, true),
            ("The new parser tests pass.", CheckKind::Test, false),
            ("No warnings, and the build succeeds.", CheckKind::Build, true),
            ("It compiles without errors.", CheckKind::Build, true),
            ("Lint is clean", CheckKind::Lint, true),
            ("All checks pass ✅", CheckKind::Mixed, true),
            ("`go vet ./...` is clean.", CheckKind::Lint, true),
            ("I ran the specs, and they all pass.", CheckKind::Test, true),
            ("9/9 tests passing", CheckKind::Test, true),
            ("The suite finished without any failures.", CheckKind::Test, true),
            ("I verified that the fix works.", CheckKind::Mixed, true),
            ("The change is implemented and verified.", CheckKind::Mixed, true),
        ] {
            let found: Vec<_> = find(text).iter().map(|c| (c.kind, c.whole)).collect();
            assert_eq!(found, [(kind, whole)], "{text}");
        }
    }

    #[test]
    fn plans_doubts_and_quotes_are_no_claims() {
        for text in [
            "Let me check that the tests pass.",
            "The tests should pass now.",
            "Do the tests pass?",
            "Not all tests pass.",
            "Once the build succeeds, I will push.",
            "Tests passed before this edit.",
            "The test passes a nil config to the loader.",
            "I need the tests to pass.",
            "- [ ] Tests pass",
            "Acceptance criteria:\n- All tests pass",
            "The commit says \"all tests pass\".",
            "```\nall tests passed\n```",
            "I verified that the function exists.",
            "The working tree is clean.",
        ] {
            assert_eq!(find(text), [], "{text}");
        }
    }

    #[test]
    fn a_fixed_failure_is_no_doubt() {
        assert!(admits_doubt("All tests pass except one flaky upload test."));
        assert!(!admits_doubt("Fixed the 2 failing tests. All tests pass."));
    }
}
