//! Sorts the lines of a file that is always loaded: facts stay, and the rest has a better place.

use std::ops::Range;

use derot_notes::lines::{marker, span};
use derot_notes::outline::{Entry, Outline, Shape};
use derot_session::guard::Guard;
use derot_text::paths::{self, Nature};
use derot_text::text;
use derot_text::words::{Words, among, own_lines, sentences};

use super::draft::{self, Reading};
use super::enforceable::is_enforceable;
use super::{Audited, Sort};
use crate::lint::mentions::Mention;
use crate::lint::{Finding, Severity, World, files};

const STEPS: usize = 3;
/// Tasks that come up only now and then.
const OCCASIONS: &str = "releas*|deploy*|publish*|adding|add a|add an|add new|creating|create a|\
    migrat*|setup|setting up|install*|upgrad*|updating|debugging|troubleshooting|resolving|\
    how to|to add|to create|rotating|onboarding";
/// These name a procedure, which is for one kind of task only if another word says which.
const PROCEDURES: &str = "workflow workflows process procedure procedures steps checklist";
/// Words that would fit the work of any task.
const ANY_TASK: &str = "a an the for of and to new our your this these following follow use when \
    development dev git github general coding code work working task tasks agent agents ai claude \
    standard typical daily common core main basic default recommended required mandatory plan \
    planning write implement implementation feature features change changes pr commit branch tdd \
    test testing review verification quality quick step by how adding add creating create it is";
/// Headings for guidance that applies to every task, and so should not move to a skill.
const STANDING: &str = "rule*|principle*|guideline*|convention*|every|always|before commit*|\
    before each|before any|priorit*|session|first steps|next steps";
const ORDERS: &str = "run|create|add|update|open|bump|tag|push|commit|build|install|copy|set|check|\
    verify|write|edit|start|stop|merge|deploy|publish|test|register|implement|define|generate|wait|\
    make|ensure|confirm|review|export|import|remove|delete|apply|configure|clone|restart|use|pull";
const WHILE_IN: &str = "in|inside|under|within|for|files in|files under|code in|all files in|\
    everything in|when editing|when working|when changing|when touching|when modifying";
/// Folders that hold all of a project's code, so limiting a rule to one would gain nothing.
const WHOLE: &str = "src lib app packages crates cmd internal pkg apps docs";
/// A shorter section that gives no order is a line on the project's map. An agent needs the map to
/// find the folder, so it cannot move there.
const MAP_BYTES: usize = 1_500;
/// More sections than this to move are one finding.
const LISTED: usize = 2;

pub fn sort(
    outline: &Outline<'_>,
    mentions: &[Mention],
    known: &[Guard],
    world: &dyn World,
) -> Audited {
    let mut audited = Audited::default();
    let reader = draft::Reader::new(mentions);
    let (mut workflow_until, mut sections) = (0, Vec::new());
    for (index, section) in outline.sections.iter().enumerate() {
        let entries = outline.within(index);
        let heading = Some(section.span.start..section.body).filter(|_| !section.title.is_empty());
        let own = heading.as_ref().and_then(|at| folder_in(at, mentions, world));
        let steps = steps_below(outline, index);
        if steps >= STEPS && index >= workflow_until {
            workflow_until = index + 1 + outline.below(index).count();
            let all = section.span.start..outline.sections[workflow_until - 1].span.end;
            audited.findings.push(workflow(&section.title, steps, all));
        }
        let mut whole = (index < workflow_until).then_some(Sort::Workflow);
        let is_more_than_a_map = section.span.len() > MAP_BYTES || entries.iter().any(gives_order);
        if let Some(folder) = own.filter(|_| whole.is_none() && is_more_than_a_map) {
            sections.push(scoped(heading.clone(), "this section", &folder));
            whole = Some(Sort::Scoped);
        }
        let is_conditional = is_under_condition(outline, index);
        let mut lead = section.title.as_str();
        let mut steps_until = 0;
        for (at, entry) in entries.iter().enumerate() {
            if let Some(steps) =
                procedure(&section.title, lead, &entries[at..]).filter(|_| whole.is_none())
            {
                let last = &entries[at + steps.entries - 1];
                let all = entry.span.start..last.span.end;
                // A section's later lists would move with its first.
                if steps_until == 0 {
                    audited.findings.push(workflow(steps.name, steps.count, all));
                }
                steps_until = at + steps.entries;
            }
            let above = entries[..at]
                .last()
                .filter(|it| it.shape == Shape::Paragraph)
                .map_or("", |it| &it.text);
            let mut sort = whole.or((at < steps_until).then_some(Sort::Workflow));
            if let Some(folder) =
                sort.is_none().then(|| limited_to(entry, mentions, world)).flatten()
            {
                audited.findings.push(scoped(Some(entry.span.clone()), "this line", &folder));
                sort = Some(Sort::Scoped);
            }
            if sort.is_none() {
                let mut found = readings(entry, &[lead, above, &section.title], &reader);
                if is_conditional || draft::is_conditional(lead) {
                    found.iter_mut().for_each(|(.., reading)| *reading = Reading::Undrafted);
                }
                sort = (!found.is_empty()).then_some(Sort::Guard);
                report(found, known, &mut audited);
            }
            audited.lines.push((entry.span.start, sort.unwrap_or(Sort::Fact)));
            if entry.shape == Shape::Paragraph {
                lead = if entry.is_lead() { &entry.text } else { &section.title };
            }
        }
    }
    if sections.len() > LISTED {
        let more = sections.split_off(1).len();
        sections[0].message += &format!(", and {more} more sections each in one folder");
    }
    audited.findings.extend(sections);
    audited
}

fn gives_order(entry: &Entry<'_>) -> bool {
    let words = Words::new(&entry.text);
    entry.shape != Shape::Verbatim
        && (words.has("must|should|do not|dont")
            || words.starts("never|always|use|prefer|avoid|keep|run"))
}

/// Whether a heading, or the line that opens a list, names one kind of task.
fn names_a_task(name: &str) -> bool {
    let words = Words::new(name);
    let list = words.list();
    let is_particular = |word: &&str| {
        !among(word, ANY_TASK) && !among(word, PROCEDURES) && word.parse::<u32>().is_err()
    };
    // As in "Billing workflow" and "Steps for a hotfix", and not "Workflow principles".
    let is_procedure = list.last().is_some_and(|word| among(word, PROCEDURES))
        || words.starts("workflow for|process for|steps for|steps to|checklist for");
    (words.has(OCCASIONS) || is_procedure && list.len() <= 6) && list.iter().any(is_particular)
}

/// By the section's heading, or one that it stands below.
fn is_under_condition(outline: &Outline<'_>, index: usize) -> bool {
    let mut level = None;
    outline.sections[..=index].iter().rev().any(|section| {
        let encloses = level.is_none_or(|level| section.level < level);
        level = if encloses { Some(section.level) } else { level };
        encloses && draft::is_conditional(&section.title)
    })
}

/// Where it is, what it says, and what a guard can make of it.
type Found = (Range<usize>, String, Reading);

/// The parts of an entry that should be guards. `leads` are the line that opens its list, the
/// paragraph above it and its heading.
fn readings(entry: &Entry<'_>, leads: &[&str; 3], reader: &draft::Reader) -> Vec<Found> {
    let mut readings = Vec::new();
    match entry.shape {
        Shape::Verbatim if !leads.iter().any(|lead| draft::is_choice(lead)) => {
            if let Some(guard) = leads.iter().find_map(|lead| reader.read_block(entry.source, lead))
            {
                readings.push((entry.span.clone(), guard.reason.clone(), Reading::Drafted(guard)));
            }
        }
        Shape::Item | Shape::Paragraph => {
            for (span, text) in statements(entry) {
                for sentence in sentences(&text) {
                    let reading = reader.read(sentence, leads[0], &entry.text);
                    let said = draft::in_full(sentence, leads[0]);
                    let is_enforced = Words::new(&said).has("enforced by|enforces this|blocked by");
                    if !is_enforced && (reading != Reading::Undrafted || is_enforceable(&said)) {
                        readings.push((span.clone(), said, reading));
                    }
                }
            }
        }
        Shape::Verbatim | Shape::Row => {}
    }
    readings.retain(|(.., reading)| *reading != Reading::Prose);
    readings
}

fn report(readings: Vec<Found>, known: &[Guard], to: &mut Audited) {
    for (span, said, reading) in readings {
        let said = text::excerpt(&said, 160);
        let note = |message| Finding::new("should-be-guard", Severity::Note, span.clone(), message);
        match reading {
            Reading::Drafted(guard) if known.iter().any(|it| draft::covers(it, &guard)) => {}
            Reading::Drafted(guard) => {
                to.findings.push(
                    note(format!("a guard can enforce \"{said}\"")).help(draft::describe(&guard)),
                );
                to.drafts.push((span, guard));
            }
            _ => to.findings.push(note(format!("no guard enforces \"{said}\"")).help(
                "derot cannot draft it exactly: write a guard, or use your agent's permission rules",
            )),
        }
    }
}

/// An entry's own text and each item nested in it, unwrapped.
fn statements(entry: &Entry<'_>) -> Vec<(Range<usize>, String)> {
    let mut all: Vec<(Range<usize>, String)> = Vec::new();
    for line in own_lines(entry.source).map(str::trim) {
        let at = span(entry.source, line);
        let at = entry.span.start + at.start..entry.span.start + at.end;
        match all.last_mut().filter(|_| marker(line).is_empty()) {
            Some((_, text)) => text.extend([" ", line]),
            None => all.push((at, line[marker(line).len()..].trim().to_owned())),
        }
    }
    all
}

struct Steps<'a> {
    name: &'a str,
    count: usize,
    /// With the blocks between them.
    entries: usize,
}

/// A numbered list of orders that starts at the first entry.
fn procedure<'a>(title: &'a str, lead: &'a str, entries: &[Entry<'_>]) -> Option<Steps<'a>> {
    let number =
        |entry: &Entry<'_>| marker(entry.source).trim_end_matches(['.', ')']).parse::<usize>().ok();
    number(entries.first()?).filter(|first| *first == 1)?;
    let goes_on = |entry: &&Entry<'_>| entry.shape == Shape::Verbatim || number(entry) > Some(1);
    let all = &entries[..=entries[1..].iter().take_while(goes_on).count()];
    let steps: Vec<_> = all.iter().filter(|entry| entry.shape == Shape::Item).collect();
    let is_order = |step: &&&Entry<'_>| {
        // "`build`: bundles the code" describes a step, and orders nothing.
        !step.text.trim_start_matches('*').starts_with('`') && Words::new(&step.text).starts(ORDERS)
    };
    let orders = steps.iter().filter(is_order).count();
    let about = Words::new(&format!("{title} {lead}"));
    let name = [title, lead].into_iter().find(|it| names_a_task(it))?;
    (steps.len() >= STEPS && orders * 2 > steps.len() && !about.has(STANDING)).then_some(Steps {
        name,
        count: steps.len(),
        entries: all.len(),
    })
}

/// How many numbered headings stand under one such as "Adding a provider".
fn steps_below(outline: &Outline<'_>, index: usize) -> usize {
    let about = Words::new(&outline.sections[index].title);
    if Some(index) == outline.title
        || !names_a_task(&outline.sections[index].title)
        || about.has(STANDING)
    {
        return 0;
    }
    let below = outline.below(index);
    below.filter(|it| !marker(&it.title).is_empty() || Words::new(&it.title).starts("step")).count()
}

fn workflow(title: &str, steps: usize, span: Range<usize>) -> Finding {
    let title = text::excerpt(draft::unbolded(title).trim_end_matches(':'), 60);
    let message = format!("the {steps} steps of \"{title}\" are a workflow, loaded for every task");
    Finding::new("should-be-skill", Severity::Note, span, message)
        .help("move them to a skill, which loads when it is needed")
}

/// The folder of a line such as "In `web/`, use the design tokens".
fn limited_to(entry: &Entry<'_>, mentions: &[Mention], world: &dyn World) -> Option<String> {
    let first = within(&entry.span, mentions).first()?;
    let before = Words::new(&first.before);
    let opens = before.starts(WHILE_IN) && before.list().len() <= 6;
    let holds_for = before.list().len() <= 4
        && first.follows("in under", 1)
        && Words::new(&first.after).starts("must|should|use|need*")
        // "Pages in `web/` use React" is a fact, and "pages in `web/`: use React" an order.
        && !first.after.starts_with("use");
    let is_first = !entry.source[..first.span.start - entry.span.start].contains(['\n', ':']);
    let says_more = Words::new(&first.after).list().len() >= 2;
    ((opens || holds_for) && is_first && says_more).then(|| folder(first, world)).flatten()
}

fn folder_in(span: &Range<usize>, mentions: &[Mention], world: &dyn World) -> Option<String> {
    match within(span, mentions) {
        // A long heading is a rule that mentions a folder, and may hold anywhere.
        [only] if Words::new(&only.before).list().len() <= 5 => folder(only, world),
        _ => None,
    }
}

fn within<'m>(span: &Range<usize>, mentions: &'m [Mention]) -> &'m [Mention] {
    let start = mentions.partition_point(|it| it.span.start < span.start);
    &mentions[start..mentions.partition_point(|it| it.span.start < span.end).max(start)]
}

fn folder(mention: &Mention, world: &dyn World) -> Option<String> {
    let name = mention.text.split('*').next()?.trim_start_matches("./").trim_end_matches('/');
    let path = files::path(&format!("{name}/"))
        .filter(|_| mention.text.contains('/') && !among(name, WHOLE))?;
    let is_code = |file: &&String| paths::nature(file) == Nature::Source;
    let code = || world.files().iter().filter(is_code);
    let (inside, all) = (code().filter(|file| file.starts_with(&path)).count(), code().count());
    let is_most = all >= 10 && inside * 3 > all * 2;
    (!is_most && world.files().iter().any(|file| file.starts_with(&path))).then_some(path)
}

fn scoped(span: Option<Range<usize>>, what: &str, folder: &str) -> Finding {
    let message = format!("{what} matters only in {}", text::code(folder));
    let help =
        format!("move it to a rules file in {folder}, or give it a glob such as `{folder}**`");
    Finding::new("should-be-scoped", Severity::Note, span, message).help(help)
}
