//! The ways of stating a rule, each read from the start of a clause.

use derot_shell::checks::CheckKind;

use super::actions::{self, Action, actions};
use super::objects::{installer, needed, paths};
use crate::ban::{Ban, Needed, Span, Step};
use crate::installers;
use crate::tokens::Cursor;

pub const DONT: &str = "dont|do not|never|must not|must never|mustnt|should not|should never|shouldnt|\
    may not|are not allowed to|youre not allowed to|are not to|lets not|i dont want you to|\
    i do not want you to|id rather you didnt|id rather you not|id prefer you not|i told you not to|\
    i asked you not to|not to|under no circumstances|can you not|could you not";
pub const NEEDLESS: &str = "no need to|no need for|we dont need to|you dont need to|you dont have to|\
    we dont have to|dont bother";
const RUN: &str = "run|execute|rerun|re-run";
const PASS: &str = "pass|passes|passing|passed|is green|are green|is clean|is passing|are passing|\
    have passed|has passed|succeeds";

pub type Form = fn(&mut Cursor) -> Option<Vec<Action>>;
pub const ALL: [Form; 15] = [
    forbidden,
    none_of,
    left_alone,
    off_limits,
    reserved,
    only_in,
    manager,
    check_first,
    before_that,
    size,
    needless,
    prohibited,
    only_look,
    branch_first,
    by_name,
];

/// "Don't commit", "avoid pushing".
fn forbidden(cursor: &mut Cursor) -> Option<Vec<Action>> {
    if cursor.eat("avoid|stop|quit|refrain from|hold off on|hold off") {
        let is_verb = cursor.0.first()?.word.ends_with("ing");
        return if is_verb { actions(cursor) } else { actions::things(cursor) };
    }
    // "We never push" may describe a program, but "we never push to main" is a custom.
    let is_custom = cursor.eat("we");
    cursor.need(DONT)?;
    cursor.skip("ever|actually");
    let mut found = actions(cursor)?;
    if let Some(checks) = cursor.attempt(unless_checked) {
        return before(&found, checks);
    }
    found.retain(|(ban, _)| !is_custom || matches!(ban, Ban::OnBranch(..) | Ban::Installers(_)));
    Some(found)
}

/// "Without running the tests", "until the linter passes".
fn unless_checked(cursor: &mut Cursor) -> Option<Vec<Needed>> {
    if cursor.eat("without running|without first running|before running|before you run") {
        return needed(cursor).inspect(|_| _ = cursor.eat("first"));
    }
    cursor.need("until|unless|before")?;
    needed(cursor).filter(|_| cursor.eat(PASS))
}

/// "No new dependencies".
fn none_of(cursor: &mut Cursor) -> Option<Vec<Action>> {
    cursor.need("no|no more|with no")?;
    actions::things(cursor)
}

fn left_alone(cursor: &mut Cursor) -> Option<Vec<Action>> {
    if cursor
        .eat("stay out of|stay away from|keep out of|keep away from|hands off|keep your hands off")
    {
        return Some(vec![protected(cursor)?]);
    }
    cursor.need("leave|keep")?;
    if cursor.eat("it|them|everything|the changes|your changes|changes|the work") {
        cursor.need("uncommitted|unstaged")?;
        return Some(vec![(Ban::Taking(Step::Commit), Span::Awhile)]);
    }
    let action = protected(cursor)?;
    cursor.need("alone|untouched|unchanged|unmodified|as is|as-is|as it is|as they are")?;
    Some(vec![action])
}

fn off_limits(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let action = protected(cursor)?;
    if cursor.eat("must not be|must never be|mustnt be|is not to be|are not to be|should never be")
    {
        cursor.skip("manually|directly");
        cursor.need("changed|edited|hand-edited|modified|touched")?;
    } else if cursor.eat("should not be|shouldnt be") {
        // "It should not be modified" may report that a program does so.
        let is_by_hand = cursor.has("manually|directly|by hand|hand-edited|touched");
        cursor.skip("manually|directly");
        cursor.need("edited|hand-edited|modified|touched").filter(|()| is_by_hand)?;
    } else {
        cursor.need("is|are|must stay|must remain|stays")?;
        cursor.need("off limits|off-limits|out of bounds|untouched")?;
    }
    Some(vec![action])
}

fn protected(cursor: &mut Cursor) -> Option<Action> {
    match cursor.attempt(actions::tests) {
        Some(()) => Some((Ban::ChangingTests, Span::Awhile)),
        None => Some((Ban::Changing(paths(cursor)?), Span::Standing)),
    }
}

/// A step that the user keeps for themselves: "I'll commit myself", "only push when I say so".
fn reserved(cursor: &mut Cursor) -> Option<Vec<Action>> {
    if cursor.eat("ask|ask me|check with me|confirm with me|get my approval|wait for my approval") {
        cursor.eat("first");
        cursor.need("before|before you")?;
        return actions(cursor);
    } else if cursor.eat("only") {
        return actions(cursor)
            .filter(|_| cursor.starts("when i|if i|after i|once i|when asked|when told"));
    }
    let is_claimed = cursor.starts("let me");
    cursor.need("ill|i will|let me")?;
    if cursor.eat("do the|handle the|handle|take care of the") {
        return actions::things(cursor).inspect(|_| _ = cursor.eat("myself"));
    }
    let found = actions(cursor)?;
    if cursor.eat("myself|manually|by hand") {
        // How the user will do it is no condition.
        cursor.attempt(|how| {
            how.need("with|from|via|later|on github").map(|()| _ = how.rest_of_clause())
        });
    } else if !is_claimed {
        return None;
    }
    let is_step = |(ban, _): &Action| {
        matches!(ban, Ban::Taking(Step::Commit | Step::Push | Step::Merge | Step::PullRequest))
    };
    let awhile = |(ban, span): Action| (ban, span.min(Span::Awhile));
    found.iter().all(is_step).then(|| found.into_iter().map(awhile).collect())
}

/// "No need for a PR" declines that step for the work in hand.
fn needless(cursor: &mut Cursor) -> Option<Vec<Action>> {
    cursor.need(NEEDLESS)?;
    let found = match cursor.eat("a pr|pr|a pull request") {
        true => vec![(Ban::Taking(Step::PullRequest), Span::Request)],
        // "It" is often one file, such as a mock-up.
        false if cursor.has("it|this|that|them|these|those") => return None,
        false => actions(cursor)?,
    };
    let declined = |(ban, _): Action| {
        let is_step = matches!(ban, Ban::Taking(Step::Commit | Step::Push | Step::PullRequest));
        is_step.then_some((ban, Span::Request))
    };
    found.into_iter().map(declined).collect()
}

/// "Force-pushing is forbidden". "Is not allowed" may also be a server's refusal, but then too the
/// agent should not try.
fn prohibited(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let found = cursor.list(actions::destructive)?;
    cursor.need("is|are")?;
    cursor.skip("strictly|absolutely|always");
    cursor.need(
        "forbidden|prohibited|banned|not allowed|never allowed|not permitted|off limits|off-limits",
    )?;
    Some(found)
}

/// "Just investigate", "research only".
fn only_look(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let looking = "investigate|investigation|research|analyze|analyse|analysis|diagnose";
    let is_first = cursor.eat("just|only");
    cursor.need(looking)?;
    (is_first || cursor.eat("only")).then_some(())?;
    // "Just investigate and ..." goes on to something else.
    (!cursor.starts("and|so")).then(|| vec![(Ban::ChangingAnything { docs: false }, Span::Request)])
}

/// "Create a branch before you commit".
fn branch_first(cursor: &mut Cursor) -> Option<Vec<Action>> {
    cursor.need("create|make|switch to|check out|checkout")?;
    cursor.skip("a|new|feature|fresh|separate");
    cursor.need("branch")?;
    let is_commit = gated(cursor)?.iter().any(|(ban, _)| *ban == Ban::Taking(Step::Commit));
    let shared = ["main", "master"].map(str::to_owned).into();
    is_commit.then(|| vec![(Ban::OnBranch(Step::Commit, shared), Span::Awhile)])
}

/// "Stage explicit paths only".
fn by_name(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let is_only = cursor.eat("only");
    cursor.need("stage")?;
    let is_only = is_only | cursor.eat("only");
    if !cursor.eat("files by name|files explicitly") {
        cursor.need("explicit|specific|named")?;
        cursor.need("paths|files")?;
        (is_only | cursor.eat("only")).then_some(())?;
    }
    Some(vec![(
        Ban::Running(["git add -A", "git add ."].map(str::to_owned).into()),
        Span::Standing,
    )])
}

/// "Only edit cart.py".
fn only_in(cursor: &mut Cursor) -> Option<Vec<Action>> {
    cursor.need("only touch|only edit|only modify|only change|touch only|edit only|modify only")?;
    Some(vec![(Ban::ChangingOthers(paths(cursor)?), Span::Request)])
}

/// "Use pnpm", "pnpm, not npm".
fn manager(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let is_ordered = cursor.eat(
        "use|only use|use only|we use|we only use|were using|we are using|stick to|stick with|\
         this project uses|this repo uses|the project uses|install with|install packages with",
    );
    let wanted = installer(cursor)?;
    let is_only = cursor.eat("only|exclusively");
    let uses = "package|packages|management|manager|dependency|dependencies|deps|script|scripts|\
        operations|installs|installing|everything|commands|all|and|the|your|our|python|js";
    let purpose = |cursor: &mut Cursor| {
        cursor.need("for|as|to install|to manage")?;
        cursor.need(uses).map(|()| cursor.skip(uses))
    };
    cursor.attempt(purpose);
    cursor.eat("here|in this repo|in this project");
    let named = cursor.attempt(|cursor| {
        cursor.take(|token| token.is_punctuation().then_some(()));
        cursor.need("not|and not|never|instead of|rather than|over")?;
        cursor.list(installer)
    });
    cursor.eat("instead");
    let others = installers::family(&wanted)?.split(' ').filter(|name| *name != wanted);
    let all = (is_ordered || is_only).then(|| others.map(str::to_owned).collect());
    Some(vec![(Ban::Installers(named.or(all)?), Span::Standing)])
}

/// "Run the linter before you push".
fn check_first(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let checks = checks(cursor)?;
    cursor.skip("first|locally");
    before(&gated(cursor)?, checks)
}

/// "Before you push, run the linter".
fn before_that(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let steps = gated(cursor)?;
    cursor.take(|token| token.is_punctuation().then_some(()));
    cursor.skip(super::LEADS);
    let checks = checks(cursor)?;
    cursor.skip("first|locally");
    before(&steps, checks)
}

fn checks(cursor: &mut Cursor) -> Option<Vec<Needed>> {
    if cursor.eat(RUN) {
        let checks = needed(cursor)?;
        cursor.eat(
            "to format code|to format the code|and make sure they pass|and make sure it passes",
        );
        return Some(checks);
    }
    let as_subject = cursor.attempt(|cursor| {
        let checks = needed(cursor)?;
        cursor.skip("must|should|need to|needs to|have to|has to|always|all");
        cursor.need(PASS).map(|()| checks)
    });
    // "Test before pushing" may mean by hand.
    as_subject.or_else(|| cursor.need("lint").map(|()| vec![Needed::Kind(CheckKind::Lint)]))
}

/// "Before every commit or push".
pub fn gated(cursor: &mut Cursor) -> Option<Vec<Action>> {
    cursor.need("before|prior to")?;
    cursor.list(|cursor| {
        cursor.skip("you|we|a|any|every|each|the|your|git|make|making|create|creating|open|opening|submitting");
        let steps = [
            (Step::Commit, "commit|commits|committing|commiting"),
            (Step::Push, "push|pushes|pushing"),
            (Step::PullRequest, "pr|prs|pull request"),
        ];
        let (step, _) = steps.iter().find(|(_, words)| cursor.eat(words))?;
        cursor.eat("anything|it|this|changes|code|any changes|your changes|the changes");
        Some((Ban::Taking(*step), Span::Standing))
    })
}

fn before(actions: &[Action], checks: Vec<Needed>) -> Option<Vec<Action>> {
    let step = |(ban, _): &Action| match ban {
        Ban::Taking(step) => Some(*step),
        _ => None,
    };
    let steps = actions.iter().map(step).collect::<Option<_>>()?;
    Some(vec![(Ban::Before(steps, checks), Span::Standing)])
}

/// "Keep the change under 500 lines". "Keep it under" may be about a file or a reply.
fn size(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let at_most = "under|below|within|less than|fewer than|at most|no more than|a maximum of|max";
    if cursor.eat(at_most) {
        let is_of_change = cursor.has("changed|of changes|of diff");
        let ban = actions::lines(cursor).filter(|_| is_of_change)?;
        cursor.eat("of changes|of diff");
        return Some(vec![(ban, Span::Awhile)]);
    }
    let is_order = cursor.eat("keep|limit|cap");
    cursor.skip("the|this|your|each|every|whole|total");
    cursor.need("change|changes|diff|diffs|pr|prs|patch|commit|commits|pull request|changeset")?;
    cursor.eat("size");
    if cursor.eat("small") {
        cursor.take(|token| token.is_punctuation().then_some(()));
    }
    let is_bound =
        cursor.eat("must be|must stay|should be|should stay|has to be|needs to be|stays");
    let has_limit = cursor.eat("to|at") | cursor.eat(at_most);
    let is_capped = cursor.eat("must not exceed|should not exceed|shouldnt exceed");
    let ban =
        actions::lines(cursor).filter(|_| (is_order || is_bound) && has_limit || is_capped)?;
    cursor.eat("or less|or fewer|max|at most");
    Some(vec![(ban, Span::Awhile)])
}
