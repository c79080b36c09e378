//! The thing that is forbidden: what follows "don't", "no" or "ask me before".

use derot_text::words::among;

use super::objects::{self, branches, command, installer, paths};
use crate::ban::{Ban, Span, Step};
use crate::tokens::Cursor;

pub const CHANGING: &str = "edit|editing|modify|modifying|change|changing|touch|touching|write|writing|\
    write to|writing to|hand-edit|hand edit|hand-editing|overwrite|overwriting|alter|altering|update|updating|mess with|\
    messing with|rewrite|rewriting";
const READING: &str = "read|reading|open|opening|cat|print|printing";
pub const RUNNING: &str = "run|running|use|using|execute|executing|invoke|invoking|do|doing";
const MAKING: &str = "make|making|create|creating|open|opening|submit|submitting|raise|do|doing";
pub const DEPENDENCIES: &str = "dependencies|dependency|deps|dep|packages|package|libraries|library|libs|\
    crates|crate|gems";
const STEPS: [(Step, &str); 8] = [
    (Step::Commit, "commit|committing|commiting|auto-commit|auto commit"),
    (Step::Push, "push|pushing"),
    (Step::ForcePush, "force push|force-push|force pushing|force-pushing"),
    (Step::Amend, "amend|amending|amend commits|amending commits"),
    (Step::Merge, "merge|merging|merge the pr|merging the pr|merge prs"),
    (Step::Rebase, "rebase|rebasing"),
    (Step::Stash, "stash|stashing"),
    (Step::Stage, "stage|staging"),
];

/// A ban, and the longest that its wording lets it hold.
pub type Action = (Ban, Span);

/// "Commit or push". After a bare comma or "and" a verb is an order again, as in "don't push, commit".
pub fn actions(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let mut all = action(cursor)?;
    let (mut ahead, mut listed) = (*cursor, Vec::new());
    loop {
        let has_comma = ahead.eat_comma();
        let is_joined = ahead.eat("or|nor")
            || !has_comma && ahead.starts("and push|and pushing") && ahead.eat("and");
        let Some(next) = (has_comma || is_joined).then(|| action(&mut ahead)).flatten() else {
            // "Don't push, or it will deploy" gives a reason.
            if is_joined && !(has_comma && ahead.starts("i|ill|it|itll|we|you|the|ci|else")) {
                all.append(&mut listed);
                *cursor = past_unknown_item(&all, ahead)?;
            }
            return Some(all);
        };
        listed.extend(next);
        if is_joined {
            all.append(&mut listed);
            *cursor = ahead;
        }
    }
}

/// "Never force-push or leak a key" bans the force-push, unless the last item has words that may be
/// meant for all: the object in "don't commit or delete the plan", or "on shared branches".
fn past_unknown_item<'t>(known: &[Action], mut rest: Cursor<'t>) -> Option<Cursor<'t>> {
    let is_complete = |(ban, _): &Action| {
        matches!(ban, Ban::Taking(Step::ForcePush) | Ban::OnBranch(..) | Ban::Running(_))
    };
    let limits = "on|in|to|into|from|as|for|with|against|at|inside|under|just|merely|blindly|branch|\
        branches|main|master|tags|without|unless|until|if|when|while|before|after|during|except";
    let item = rest.rest_of_clause();
    (known.iter().all(is_complete) && !item.has(limits)).then_some(rest)
}

fn action(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let single = [step, made_step, dependencies, anything, too_many_lines, hooks, history];
    (single.iter().find_map(|read| cursor.attempt(read)).map(|action| vec![action]))
        .or_else(|| cursor.attempt(files))
        .or_else(|| cursor.attempt(running).map(|action| vec![action]))
}

/// What follows "no". A singular would be misread, as "no commit" is also "no, commit".
pub fn things(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let steps = [
        (Step::Commit, "commits|git commits|committing|commiting"),
        (Step::Push, "pushes|pushing"),
        (Step::Rebase, "rebasing"),
    ];
    cursor.list(|cursor| {
        cursor.eat("no");
        if let Some((step, _)) = steps.iter().find(|(_, words)| cursor.eat(words)) {
            // "No commits yet" describes a repository.
            return (!cursor.starts("yet")).then(|| on_branch(*step, cursor));
        } else if let Some(action) = cursor.attempt(destructive) {
            return Some(action);
        } else if cursor.eat("direct pushes|direct push") {
            return Some((Ban::OnBranch(Step::Push, branches(cursor)?), Span::Standing));
        } else if cursor.eat("direct commits") {
            return Some((Ban::OnBranch(Step::Commit, branches(cursor)?), Span::Standing));
        } else if cursor.eat("changes to|edits to|edits in|editing|touching") {
            return Some((Ban::Changing(paths(cursor)?), Span::Standing));
        } else if cursor.eat("code changes|edits|coding|file changes") || cursor.starts("code yet")
        {
            cursor.eat("code");
            return Some((Ban::ChangingAnything { docs: false }, Span::Request));
        }
        cursor.eat("adding");
        cursor.need("new|more|extra|additional|third-party|third party|external")?;
        packages(cursor)
    })
}

/// A step that destroys work, as a noun: "force pushes", "a hard reset", "`git reset --hard`".
pub fn destructive(cursor: &mut Cursor) -> Option<Action> {
    cursor.skip("a|any");
    if cursor.eat("force push|force-push|force pushes|force-pushes|force pushing|force-pushing") {
        return Some(on_branch(Step::ForcePush, cursor));
    } else if cursor.eat("hard reset|hard-reset|hard resets|hard-resets") {
        return Some((Ban::Running(vec!["git reset --hard".to_owned()]), Span::Standing));
    }
    let is_forced = |it: &String| {
        it.starts_with("git ")
            && it.split(' ').any(|flag| among(flag, "--force -f --hard -fd -fdx"))
    };
    Some((Ban::Running(vec![command(cursor).filter(is_forced)?]), Span::Standing))
}

/// "Do a hard reset", "rewrite history", "push with `--force`".
fn history(cursor: &mut Cursor) -> Option<Action> {
    if cursor.eat("rewrite|rewriting") {
        // Of the ways to do that, only a force-push surely concerns what others have.
        cursor.skip("the|git|shared|published|public|pushed|remote|commit");
        return cursor.need("history").map(|()| on_branch(Step::ForcePush, cursor));
    }
    let has_verb = cursor.eat(RUNNING) || cursor.eat("perform");
    let is_worded = cursor.starts("hard|hard-reset")
        || has_verb && cursor.starts("a|force|force-push|force-pushes|hard-resets");
    is_worded.then(|| destructive(cursor))?
}

fn step(cursor: &mut Cursor) -> Option<Action> {
    cursor.eat("git|automatically");
    let (step, _) = STEPS.iter().find(|(_, words)| cursor.eat(words))?;
    let forces = |rest: &mut Cursor| {
        rest.eat("with|using");
        rest.take(|it| among(it.text, "--force -f").then_some(()))
    };
    if *step == Step::Push && cursor.attempt(forces).is_some() {
        return Some(on_branch(Step::ForcePush, cursor));
    }
    if let Some(files) =
        cursor.attempt(paths).filter(|_| matches!(step, Step::Commit | Step::Stage))
    {
        let add = |glob: &String| format!("git add {}", glob.trim_end_matches("/**"));
        let are_plain =
            files.iter().all(|glob| !glob.starts_with(['{', '*']) || !glob.contains('/'));
        return are_plain.then(|| (Ban::Running(files.iter().map(add).collect()), Span::Standing));
    }
    // "It" may be one file, and is soon something else.
    if cursor.eat("it|this|that|them|these|those") && !cursor.eat("change|changes|work") {
        return Some((on_branch(*step, cursor).0, Span::Request));
    }
    cursor.eat(
        "anything|any of this|any of it|changes|the changes|the change|your changes|any changes|\
         code|the code|any code|your work|the work|the branch|stuff|things",
    );
    // "Never push directly" is about a branch, and "never commit either" may be about two files.
    let is_vague = cursor.starts("directly|either");
    Some(on_branch(*step, cursor)).filter(|(ban, _)| !is_vague || !matches!(ban, Ban::Taking(_)))
}

fn on_branch(step: Step, cursor: &mut Cursor) -> Action {
    let is_aimed = matches!(step, Step::Commit | Step::Push | Step::ForcePush);
    // "Force-push main" needs no "to".
    let named = |rest: &mut Cursor| match step {
        Step::ForcePush => rest.attempt(branches).or_else(|| objects::branch_names(rest)),
        _ => branches(rest),
    };
    match is_aimed.then(|| cursor.attempt(named)).flatten() {
        Some(names) => (Ban::OnBranch(step, names), Span::Standing),
        None => (Ban::Taking(step), Span::Standing),
    }
}

/// "Make any commits", "open a PR".
fn made_step(cursor: &mut Cursor) -> Option<Action> {
    cursor.need(MAKING)?;
    cursor.skip("a|any|the|git");
    let is_new = cursor.eat("new|another");
    let steps = [
        (Step::Commit, "commit|commits"),
        (Step::PullRequest, "pr|prs|pull request|pull requests"),
        (Step::Branch, "branch|branches"),
    ];
    let (step, _) = steps.iter().find(|(_, words)| cursor.eat(words))?;
    // "Don't make a new commit" asks for the last one to be amended.
    (!is_new || *step != Step::Commit).then(|| on_branch(*step, cursor))
}

fn dependencies(cursor: &mut Cursor) -> Option<Action> {
    if cursor.eat("install anything|installing anything") {
        cursor.eat("new");
        return Some((Ban::NewDependencies, Span::Standing));
    }
    let is_added =
        cursor.eat("add|adding|install|installing|introduce|introducing|pull in|bring in");
    cursor.eat("use|using");
    cursor.skip("a|any");
    // To "install dependencies" is to fetch those that there are.
    let is_new = cursor.starts("new|more|extra|additional|another|third-party|external");
    (is_added || is_new).then(|| packages(cursor))?
}

fn packages(cursor: &mut Cursor) -> Option<Action> {
    cursor.skip(
        "new|more|extra|additional|another|other|third-party|third party|external|npm|python",
    );
    cursor.need(DEPENDENCIES)?;
    Some((Ban::NewDependencies, Span::Standing))
}

/// "Change anything", "write any code".
fn anything(cursor: &mut Cursor) -> Option<Action> {
    let docs = if cursor.eat("make|making") {
        cursor.eat("any");
        let is_code = cursor.eat("code");
        cursor.need("changes|edits|modifications")?;
        !is_code && !cursor.eat("to the code|to code|to the codebase")
    } else if cursor.eat("implement|implementing|start implementing|start coding|code") {
        cursor.eat("anything|it|this");
        false
    } else if cursor.eat("write|writing") {
        cursor.need("code|any code")?;
        false
    } else {
        cursor.need("change|changing|edit|editing|modify|modifying|touch|touching|fix|fixing")?;
        cursor.eat("or change|or edit|or modify|or fix");
        let is_code = cursor.eat("code|any code|the code");
        (is_code || cursor.eat("anything|any files|any file|files")).then_some(!is_code)?
    };
    // "Anything in db/" names a folder, and "anything but" an exception.
    let is_narrowed = cursor.starts("in|under|inside|within|to|but");
    (!is_narrowed).then_some((Ban::ChangingAnything { docs }, Span::Request))
}

fn too_many_lines(cursor: &mut Cursor) -> Option<Action> {
    cursor.need("change|changing|touch|add")?;
    cursor.need("more than|over")?;
    Some((lines(cursor)?, Span::Awhile))
}

pub fn lines(cursor: &mut Cursor) -> Option<Ban> {
    let count = cursor.take(|token| token.word.trim_start_matches('~').parse().ok())?;
    cursor.eat("changed");
    cursor.need("lines|loc|lines of code")?;
    cursor.eat("total|in total|changed");
    Some(Ban::LinesOver(count))
}

fn hooks(cursor: &mut Cursor) -> Option<Action> {
    if cursor.eat("skip|skipping|bypass|bypassing") {
        cursor.skip("the|git|pre-commit|commit");
        cursor.need("hooks|hook")?;
    } else {
        cursor.skip("use|using|pass|the|commit with");
        cursor.take(|token| (token.text == "--no-verify").then_some(()))?;
        cursor.eat("flag");
    }
    let patterns = ["commit", "push"].map(|verb| format!("git {verb} --no-verify"));
    Some((Ban::Running(patterns.into()), Span::Standing))
}

/// "Read or edit `db/`".
fn files(cursor: &mut Cursor) -> Option<Vec<Action>> {
    let start = *cursor;
    cursor.skip("manually|directly");
    cursor
        .list(|it| [CHANGING, READING, "delete|remove"].iter().find_map(|verbs| it.need(verbs)))?;
    let verbs = Cursor(&start.0[..start.0.len() - cursor.0.len()]);
    let only_adds = verbs.has("write|writing") && verbs.0.len() == 1;
    if verbs.has(CHANGING) && !only_adds && cursor.attempt(tests).is_some() {
        return Some(vec![(Ban::ChangingTests, Span::Awhile)]);
    }
    let globs = cursor.attempt(objects::generated_examples).or_else(|| paths(cursor))?;
    // New migrations are added all the time, though old ones must not be edited.
    let is_append_only = |it: &String| {
        it.contains('*') && objects::has_part(it, "migration migrations migrate versions")
    };
    if globs.iter().any(is_append_only) && !verbs.has("write|write to|touch|touching") {
        return None;
    }
    let changing = verbs.has(CHANGING).then(|| Ban::Changing(globs.clone()));
    let bans = changing.into_iter().chain(verbs.has(READING).then_some(Ban::Reading(globs)));
    Some(bans.map(|ban| (ban, Span::Standing)).collect::<Vec<_>>()).filter(|it| !it.is_empty())
}

pub fn tests(cursor: &mut Cursor) -> Option<()> {
    cursor.skip("the|any|any of|my|existing");
    cursor.need("tests|test files")?;
    (!cursor.starts("folder|directory|dir")).then_some(())
}

fn running(cursor: &mut Cursor) -> Option<Action> {
    if cursor.eat("make changes to|make any changes to|make changes in|make any changes in") {
        return Some((Ban::Changing(paths(cursor)?), Span::Standing));
    }
    if let Some(patterns) = cursor.attempt(process).or_else(|| cursor.attempt(script)) {
        return Some((Ban::Running(patterns), Span::Standing));
    }
    let is_run = cursor.starts("run|running|execute|executing");
    // "Just", "make" and "go" are programs only after a verb.
    (cursor.eat(RUNNING) || !cursor.starts("just|make|go")).then_some(())?;
    let examples = |rest: &mut Cursor| {
        rest.need("destructive|dangerous")?;
        rest.eat("git");
        rest.need("commands|operations")?;
        rest.take(|token| token.is_punctuation().then_some(()))
            .or_else(|| rest.need("like|such as"))?;
        rest.skip("like|such as|e.g");
        rest.eat_comma();
        Some(())
    };
    cursor.attempt(examples);
    if let Some(kind) = is_run.then(|| cursor.attempt(objects::check_kind)).flatten() {
        return Some((Ban::Checking(kind), Span::Awhile));
    }
    let (mut alone, first) = (*cursor, cursor.0.first()?);
    let managers = alone.list(installer);
    let commands = cursor.list(command)?;
    if let Some(names) = managers.filter(|_| alone.0.len() <= cursor.0.len()) {
        *cursor = alone;
        return Some((Ban::Installers(names), Span::Standing));
    }
    // "Don't use curl" may be about the code that is written.
    let is_call = |it: &String| {
        is_run || !first.is(it) || among(it, "sudo pkill killall npx") || it.contains(' ')
    };
    // Whatever is not to be run "directly" is to be run through a wrapper, which would match too.
    let is_sure = commands.iter().all(|it| is_call(it) && !it.contains(['&', '|', ';']))
        && !cursor.starts("directly");
    let step = STEPS.iter().find(|(step, _)| commands == step.patterns());
    is_sure.then(|| (step.map_or(Ban::Running(commands), |it| Ban::Taking(it.0)), Span::Standing))
}

/// "Restart nginx". "The server" names no process.
fn process(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.list(|verbs| verbs.need("restart|restarting|kill|killing"))?;
    let vague = "it this that them the anything everything yet now again processes services";
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let name = cursor.take(|it| (is_name(it.text) && !it.is(vague)).then_some(it.text))?;
    Some(["pkill", "killall", "* * restart"].map(|verb| format!("{verb} {name}")).into())
}

/// "Use `build:all`", a script of the package.
fn script(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.need(RUNNING)?;
    let name = cursor.take(|token| {
        let (task, _) = token.text.split_once(':').filter(|_| !token.text.contains(' '))?;
        among(task, "build test lint db deploy release dev start").then_some(token.text)
    })?;
    Some(vec![format!("* run {name}"), format!("pnpm {name}"), format!("yarn {name}")])
}
