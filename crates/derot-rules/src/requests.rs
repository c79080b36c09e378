//! Whether the user's words ask for what a rule forbids, or withdraw the rule.

use derot_shell::checks::CheckKind;
use derot_text::text;
use derot_text::words::{Words, among, sentences};

use crate::ban::{Ban, Needed, Step};
use crate::tokens::{Cursor, Kind, Token};
use crate::translate::{CHANGING, DEPENDENCIES, LEADS, glob, split};
use crate::typed::unbulleted;

const NEGATIONS: &str = "dont|not|never|without|avoid|stop|refrain|hold off|shouldnt|mustnt|alone|untouched|\
    unchanged|off limits|off-limits|hands off|stay out|stay away|keep out|myself|let me|before|\
    no new|no more|no commits|no pushing|no committing|no changes|no edits|instead of|rather than";
const PERMISSIONS: &str = "you can|you may|feel free|free to|is fine|are fine|its fine|is ok|is okay|are ok|\
    ok to|okay to|fine to|allowed|fair game|forget|ignore|disregard|never mind|nevermind|no longer|\
    lift|lifted|withdraw|scratch|drop the|doesnt apply|dont mind|dont worry|dont care|as needed";
const MORE_LEADS: &str = "go ahead|go on|time to|its time to|we can|can we|we need to|we should|i need you to|\
    id like you to|ready to|finally|next|first|alright|great|good|nice|cool|perfect|sure|no|actually|git";
const EDITING: &str = "add|fix|implement|create|remove|delete|rename|refactor|move|replace|make|apply|correct|\
    document|regenerate|generate|bump|rework|clean|adjust|convert|migrate|extract|build|put|set";
const UNDOING: &str = "revert|undo|restore|roll back|rollback|put it back|change it back";
const LOOKING: &str =
    "read|see|look|check|compare|follow|according|per|explain|show|summarize|summarise|review";
const ASKING_ABOUT: &str = "why|what|whats|which|who|where|when did|has|was|were|how many";
const ASSENT: &str = "y|yes|yeah|yep|yup|ya|sure|ok|okay|k|do|go|continue|i agree|please|fine|alright|\
    sounds good|proceed|agreed|approved|both|all|lets do|of course|absolutely|1|2|3|a|b|option";
const SHORT_ANSWER: usize = 40;
const APPROVAL: &str = "lgtm|looks good|look good|looks great|looks fine|all good|approved|go ahead|go for it|\
    ship it|works now|it works|that works|perfect|wrap up|wrap it up|finish up|reviewed";

/// How far words go against a rule, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bearing {
    None,
    /// They name the thing, and may want it.
    Mentions,
    Requests,
    Withdraws,
}

/// A message without the rules that it states, cut into clauses.
pub struct Message<'a> {
    text: &'a str,
    clauses: Vec<Vec<Token<'a>>>,
}

/// Whether a prompt starts something new, and is no mere "yes" or "continue".
pub fn is_new_request(prompt: &str) -> bool {
    let idle = "y yes yeah yep sure ok okay do it go on ahead continue resume proceed keep going carry \
        try again retry please thanks that and";
    !Words::new(text::head(prompt, 200)).list().iter().all(|word| among(word, idle))
}

impl<'a> Message<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut clauses: Vec<Vec<Token>> = Vec::new();
        let ends = [text::head(text, 12_000), text::tail(text, 2_000)];
        let parts = &ends[..if text.len() > 12_000 { 2 } else { 1 }];
        for sentence in parts.iter().flat_map(|part| sentences(part)) {
            clauses.push(Vec::new());
            let (_, tokens) = split(unbulleted(sentence));
            for (at, token) in tokens.iter().enumerate() {
                // A list goes on under its "don't": "don't commit, push or merge".
                let is_listed = clauses.last().is_some_and(|it| is_negated(Cursor(it)))
                    && (token.is("and") && at + 2 >= tokens.len()
                        || token.kind == Kind::Comma && Cursor(&tokens[at..]).has("or|nor"));
                if (token.is_punctuation() || token.is("and but then so")) && !is_listed {
                    clauses.push(Vec::new());
                } else if token.is("before without instead rather") && at > 0 {
                    // These deny only what follows them: "commit without running the tests".
                    let is_denied = clauses.last().is_some_and(|it| is_negated(Cursor(it)));
                    clauses.extend((!is_denied).then(Vec::new));
                    clauses.last_mut().into_iter().for_each(|it| it.push(token.clone()));
                } else if let Some(clause) = clauses.last_mut() {
                    clause.push(token.clone());
                }
            }
        }
        clauses.retain(|clause| !clause.is_empty());
        Self { text, clauses }
    }

    fn clauses(&self) -> impl Iterator<Item = Cursor<'_>> {
        self.clauses.iter().map(|clause| Cursor(clause))
    }

    fn has(&self, phrases: &str) -> bool {
        self.clauses().any(|clause| clause.has(phrases))
    }

    /// Whether it may say yes to whatever was asked. People do that in too many ways to list, so any
    /// short answer counts that does not say no.
    pub fn assents(&self) -> bool {
        let says_yes = self.clauses().next().is_some_and(|first| first.starts(ASSENT));
        (says_yes || self.text.len() <= SHORT_ANSWER) && !self.declines() || self.approves()
    }

    pub fn declines(&self) -> bool {
        self.clauses().next().is_none_or(|first| {
            first.starts("no|nope|nah|skip|leave|wait|later") || is_negated(first)
        })
    }

    pub fn undoes(&self) -> bool {
        self.has(UNDOING)
    }

    pub fn holds(&self, sentence: &str) -> bool {
        self.text.contains(sentence)
    }

    pub fn approves(&self) -> bool {
        self.clauses().any(|clause| clause.has(APPROVAL) && !is_negated(clause))
    }

    /// Whether it is mostly in a script that is not read, so that it may ask for anything.
    pub fn is_foreign(&self) -> bool {
        let letters = text::head(self.text, 400).chars().filter(|c| c.is_alphabetic());
        letters.clone().filter(|c| !c.is_ascii()).count() * 4 > letters.count()
    }

    /// "Forget that rule", with no word of which.
    pub fn withdraws_last(&self) -> bool {
        let phrases = "scratch that|forget that|ignore that rule|forget that rule|drop that rule|\
            never mind that|i take that back|forget what i said|ignore what i said|disregard that|\
            lift that rule|that rule no longer applies|i changed my mind";
        self.clauses()
            .any(|clause| clause.has(phrases) && !clause.has("about") && !is_negated(clause))
    }

    pub fn withdraws_all(&self) -> bool {
        self.clauses().any(|clause| {
            clause.has(PERMISSIONS)
                && clause.has("rules|restrictions|constraints")
                && !clause.has("about|dont")
        })
    }

    /// Whether it may want a document written.
    pub fn wants_prose(&self) -> bool {
        self.has("plan|write|report|notes|save|document|spec|proposal")
    }

    /// The files or packages that it asks for by name, which a ban then leaves out.
    pub fn exceptions(&self, ban: &Ban) -> Vec<String> {
        let clauses = self.clauses().filter(|it| !is_negated(*it) && !it.starts(ASKING_ABOUT));
        match ban {
            Ban::Changing(globs) | Ban::Reading(globs) => clauses
                .filter(|it| matches!(ban, Ban::Reading(_)) || !only_looks(*it))
                .flat_map(|clause| clause.0.iter().filter_map(glob))
                .filter(|it| !globs.iter().any(|glob| stem(glob) == stem(it)))
                .collect(),
            Ban::NewDependencies => clauses
                .flat_map(|clause| (0..clause.0.len()).map(move |at| Cursor(&clause.0[at..])))
                .filter_map(|mut rest| {
                    rest.need("add|install|use|using|with|try|switch to|pull in|bring in|except|except for")?;
                    rest.skip("the|a");
                    Some(rest.0.first()?.text.to_lowercase())
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn bearing(&self, ban: &Ban) -> Bearing {
        let of_clause = |clause: Cursor| {
            let is_permission = clause.has(PERMISSIONS)
                && !clause.has(
                    "you may not|not allowed|dont forget|not forget|dont ignore|not fine|not ok",
                );
            let mut order = clause;
            while order.eat(LEADS) || order.eat(MORE_LEADS) {}
            match ban {
                _ if clause.starts(ASKING_ABOUT) => Bearing::None,
                Ban::Before(_, checks) => skips(checks, clause),
                _ if is_negated(clause)
                    && !clause.has("forget|ignore|disregard|never mind|mind|worry") =>
                {
                    Bearing::None
                }
                Ban::Changing(_) if clause.has("can read|may read|can look") => Bearing::None,
                _ if is_permission && names(ban, clause) => Bearing::Withdraws,
                _ if is_negated(clause) => Bearing::None,
                _ if orders(ban, order) => Bearing::Requests,
                _ if may_need(ban, clause) => Bearing::Mentions,
                _ => Bearing::None,
            }
        };
        self.clauses().map(of_clause).max().unwrap_or(Bearing::None)
    }

    /// Whether it speaks of the thing at all. For the agent's question, which the user has answered.
    pub fn is_about(&self, ban: &Ban) -> bool {
        self.clauses().any(|clause| match ban {
            Ban::Before(_, checks) => skips(checks, clause) > Bearing::None,
            Ban::NewDependencies => names(ban, clause) || clause.has("install|installing"),
            _ => names(ban, clause) || may_need(ban, clause),
        })
    }
}

fn is_negated(clause: Cursor) -> bool {
    clause.has(NEGATIONS) && !clause.has("dont forget|do not forget|before you finish|before that")
}

fn only_looks(mut clause: Cursor) -> bool {
    clause.skip(LEADS);
    clause.starts(LOOKING) && !clause.has(CHANGING) && !clause.has("fix")
}

/// Whether the clause names the forbidden thing itself.
fn names(ban: &Ban, clause: Cursor) -> bool {
    let has_word = |word: &str| clause.0.iter().any(|it| it.text.split(' ').any(|it| it == word));
    match ban {
        Ban::Reading(globs) | Ban::Changing(globs) => {
            let is_it = |token: &Token, glob: &String| {
                let (said, meant) = (stem(token.text), stem(glob));
                let last = meant.rsplit('/').next().unwrap_or_default();
                !said.is_empty()
                    && [&*meant, last, last.split('.').next().unwrap_or_default()].contains(&&*said)
                    || meant == "docs" && token.is("documentation doc document")
                    || meant.contains("lock") && token.is("lockfile lock")
                    || meant.contains("workflows") && token.is("ci workflow")
                    || meant.strip_suffix('s') == Some(&said)
            };
            clause.0.iter().any(|token| globs.iter().any(|glob| is_it(token, glob)))
        }
        Ban::ChangingOthers(_) | Ban::ChangingAnything { .. } => false,
        Ban::ChangingTests => clause.has(kind_words(CheckKind::Test)),
        Ban::Checking(kind) => clause.has(kind_words(*kind)),
        Ban::Running(patterns) => patterns.iter().any(|pattern| {
            let mut words =
                pattern.split(' ').filter(|word| !among(word, "git npm run add commit push"));
            words.any(|word| has_word(word) || clause.has(word.trim_start_matches(['-', '.', '/'])))
        }),
        Ban::Taking(step) => {
            clause.has(step_words(*step)) || step.patterns().iter().any(|it| has_code(clause, it))
        }
        Ban::OnBranch(_, branches) => branches.iter().any(|branch| has_word(branch)),
        Ban::Installers(managers) => managers.iter().any(|name| has_word(name) || clause.has(name)),
        Ban::NewDependencies => clause.has(DEPENDENCIES),
        Ban::Before(..) => false,
        Ban::LinesOver(_) => clause.has("lines|limit|size|bigger|larger|go over"),
    }
}

/// Whether an order, without its opening words, is for the forbidden thing or plainly needs it.
fn orders(ban: &Ban, mut order: Cursor) -> bool {
    match ban {
        Ban::Taking(step) => {
            let is_made = order.eat("make|create|do|open|submit|raise|write|add|put up");
            order.skip("a|an|the|new|draft|one|separate|individual|meaningful|small|some");
            let is_noun =
                order.starts("commit message|commit messages|pr description|merge conflicts");
            !is_noun
                && (order.starts(step_words(*step))
                    || order.starts(needing(*step))
                        && (is_made || !order.starts("pr|prs|pull request")))
        }
        Ban::OnBranch(step, _) => order.starts(step_words(*step)) && names(ban, order),
        Ban::ChangingAnything { .. } => {
            (order.starts(EDITING) || order.starts(CHANGING))
                && !order.has("plan|report|summary|list|sure|proposal|suggestions|issue|sense")
        }
        Ban::Changing(_) | Ban::ChangingTests => {
            (order.starts(EDITING) || order.starts(CHANGING)) && names(ban, Cursor(&order.0[..order.0.len().min(5)]))
                // To "make the tests pass" or "fix the tests" is most often to fix the code.
                && !(*ban == Ban::ChangingTests && order.starts("make|fix"))
        }
        Ban::Reading(_) => order.starts(LOOKING) && names(ban, order),
        Ban::Running(_) | Ban::Checking(_) | Ban::Installers(_) => {
            order.starts("run|use|switch to|rerun|try") && names(ban, order)
        }
        // "Add a library for it" allows one, and "add zod" that one.
        Ban::NewDependencies | Ban::ChangingOthers(_) | Ban::Before(..) | Ban::LinesOver(_) => {
            false
        }
    }
}

/// Whether the clause may be a request for the thing, in words that are not understood.
fn may_need(ban: &Ban, clause: Cursor) -> bool {
    let rests = || (0..clause.0.len()).map(|at| (at, Cursor(&clause.0[at..])));
    match ban {
        Ban::Taking(step) => {
            rests().any(|(at, rest)| {
                let is_old =
                    at > 0 && clause.0[at - 1].is("the last this that previous latest your which");
                let is_named = rest.starts(step_words(*step)) || rest.starts(needing(*step));
                is_named && !is_old && !rest.starts("commit message|commit history|commit hash")
            }) || clause.0.first().is_some_and(|it| names_command(it, *step))
                || step.patterns().iter().any(|it| has_code(clause, it))
        }
        Ban::Changing(_) | Ban::ChangingTests if clause.has(UNDOING) => true,
        Ban::Changing(_) => {
            names(ban, clause) && !only_looks(clause) && !clause.has("generated|mine")
        }
        Ban::ChangingTests => {
            names(ban, clause) && (clause.has(CHANGING) || clause.has("add|wrong|outdated"))
        }
        Ban::ChangingAnything { .. } => clause.has(UNDOING),
        Ban::NewDependencies => names(ban, clause) || clause.has("install|upgrade|set up|setup"),
        _ => names(ban, clause),
    }
}

/// A slash command such as `/commit-push-pr`, or a skill such as `$ship`.
fn names_command(token: &Token, step: Step) -> bool {
    let is_it = |part| {
        [step_words(step), needing(step)].iter().any(|all| all.split('|').any(|it| it == part))
    };
    token.word.starts_with(['/', '$']) && token.word.split(['/', '$', ':', '-', '_']).any(is_it)
}

/// "Skip the linter", "push without testing".
fn skips(checks: &[Needed], clause: Cursor) -> Bearing {
    let is_named = |check: &Needed| match check {
        Needed::Kind(kind) => clause.has(kind_words(*kind)),
        Needed::Command(command) => {
            command.split(' ').any(|word| clause.has(word))
                || has_code(clause, command)
                || clause.has("tests|lint|linter|build")
        }
    };
    let is_named = checks.iter().any(is_named) || clause.has("checks");
    let is_skipped = clause.has("skip|skipping|ignore|no need|dont need|dont have to|dont bother|dont run|dont worry|forget|no longer")
        || clause.has("without") && !clause.has("never|dont|not");
    match () {
        () if clause.has("dont forget|dont skip|never skip|not skip") => Bearing::None,
        () if is_named && is_skipped && clause.has("anymore|no longer|forget|from now on") => {
            Bearing::Withdraws
        }
        () if is_named && is_skipped => Bearing::Mentions,
        () if clause
            .has("just push|just commit|anyway|as is|no verify|--no-verify|i ran|already ran") =>
        {
            Bearing::Mentions
        }
        () => Bearing::None,
    }
}

fn has_code(clause: Cursor, command: &str) -> bool {
    clause.0.iter().any(|token| token.kind == Kind::Code && token.text.starts_with(command))
}

/// `docs` for `@docs/` and `docs/**`.
fn stem(path: &str) -> String {
    path.trim_start_matches("./").trim_matches(['@', '*', '/']).to_lowercase()
}

fn step_words(step: Step) -> &'static str {
    match step {
        Step::Stage => "stage|staging|git add",
        Step::Commit => {
            "commit|commits|committing|commiting|comit|commmit|committed|commited|check it in"
        }
        Step::Amend => "amend|amending|reword|squash|fixup",
        Step::Push => "push|pushes|pushing|pushed|psuh|upload",
        Step::ForcePush => "force|force-push|force-pushing|--force",
        Step::PullRequest => "pr|prs|pull request|pull requests",
        Step::Merge => "merge|merging|land",
        Step::Rebase => "rebase|rebasing|squash",
        Step::Stash => "stash|stashing",
        Step::Branch => "branch|branches|worktree",
    }
}

/// Later steps, which cannot be taken without this one.
fn needing(step: Step) -> &'static str {
    match step {
        Step::Stage => "commit|push|amend|pr|pull request|ship|release",
        Step::Commit => {
            "push|amend|squash|pr|prs|pull request|ship|release|merge|land|publish|deploy|to git|this to git|in git|\
             into git|to github|onto github|on github|einchecken|committen|commite|commitea"
        }
        Step::Push | Step::Branch => {
            "pr|prs|pull request|ship|release|merge|land|publish|deploy|force push|force-push|to github|\
             onto github|on github|to gitlab|to the remote|to origin|pushen|pushe|pushea"
        }
        Step::PullRequest | Step::Merge => "ship",
        Step::Amend | Step::ForcePush | Step::Rebase | Step::Stash => "",
    }
}

fn kind_words(kind: CheckKind) -> &'static str {
    match kind {
        CheckKind::Test => "test|tests|testing|suite|specs|coverage",
        CheckKind::Lint => "lint|linter|linting|clippy",
        CheckKind::Build | CheckKind::Mixed => "build|building|rebuild|compile|typecheck",
    }
}
