//! Sorts the lines of a file that is always loaded: facts stay, and the rest has a better place.

use std::ops::Range;

use derot_notes::lines::{marker, span};
use derot_notes::outline::{Entry, Outline, Shape};
use derot_session::guard::Guard;
use derot_text::text;
use derot_text::words::{Words, among, own_lines, sentences};

use super::draft::{self, Reading};
use super::{Audited, Sort};
use crate::lint::mentions::Mention;
use crate::lint::{Finding, Severity, World, files};

const STEPS: usize = 3;
const PROCEDURES: &str = "workflow*|process|procedure*|how to|steps|releas*|deploy*|publish*|adding|\
    creating|migrat*|setup|setting up|upgrad*|debugging|troubleshooting|to add|to create|checklist";
/// Headings for guidance that applies to every task, and so should not move to a skill.
const STANDING: &str = "rule*|principle*|guideline*|convention*|every|always|before commit*|\
    before each|before any|priorit*|session";
const ORDERS: &str = "run|create|add|update|open|bump|tag|push|commit|build|install|copy|set|check|\
    verify|write|edit|start|stop|merge|deploy|publish|test|register|implement|define|generate|wait|\
    make|ensure|confirm|review|export|import|remove|delete|apply|configure|clone|restart|use|pull";
const WHILE_IN: &str = "in|inside|under|within|for|files in|files under|code in|all files in|\
    everything in|when editing|when working|when changing|when touching|when modifying";
/// Folders that hold all of a project's code, so limiting a rule to one would gain nothing.
const WHOLE: &str = "src lib app packages crates cmd internal pkg apps";

pub fn sort(
    outline: &Outline<'_>,
    mentions: &[Mention],
    known: &[Guard],
    world: &dyn World,
) -> Audited {
    let mut audited = Audited::default();
    let reader = draft::Reader::new(mentions);
    let mut workflow_until = 0;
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
        if let Some(folder) = own.filter(|_| whole.is_none() && !entries.is_empty()) {
            audited.findings.push(scoped(heading.clone(), "this section", &folder));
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
                audited.findings.push(workflow(&section.title, steps.count, all));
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
    audited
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
                    readings.push((span.clone(), draft::unbolded(sentence), reading));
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
            _ => to.findings.push(note(format!("nothing enforces \"{said}\""))),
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

struct Steps {
    count: usize,
    /// With the blocks between them.
    entries: usize,
}

/// A numbered list of orders that starts at the first entry.
fn procedure(title: &str, lead: &str, entries: &[Entry<'_>]) -> Option<Steps> {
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
    let is_named = about.has(PROCEDURES) && orders * 2 > steps.len();
    let is_plain = steps.len() > STEPS && orders * 4 >= steps.len() * 3;
    (steps.len() >= STEPS && (is_named || is_plain) && !about.has(STANDING))
        .then_some(Steps { count: steps.len(), entries: all.len() })
}

/// How many numbered headings stand under one such as "Adding a provider".
fn steps_below(outline: &Outline<'_>, index: usize) -> usize {
    let about = Words::new(&outline.sections[index].title);
    if !about.has(PROCEDURES) || about.has(STANDING) {
        return 0;
    }
    let below = outline.below(index);
    below.filter(|it| !marker(&it.title).is_empty() || Words::new(&it.title).starts("step")).count()
}

fn workflow(title: &str, steps: usize, span: Range<usize>) -> Finding {
    let title = text::excerpt(title, 60);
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
        && Words::new(&first.after).starts("must|should|use|need*");
    let is_first = !entry.source[..first.span.start - entry.span.start].contains(['\n', ':']);
    let says_more = Words::new(&first.after).list().len() >= 2;
    ((opens || holds_for) && is_first && says_more).then(|| folder(first, world)).flatten()
}

fn folder_in(span: &Range<usize>, mentions: &[Mention], world: &dyn World) -> Option<String> {
    match within(span, mentions) {
        [only] => folder(only, world),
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
    world.files().iter().any(|file| file.starts_with(&path)).then_some(path)
}

fn scoped(span: Option<Range<usize>>, what: &str, folder: &str) -> Finding {
    let message = format!("{what} matters only in {}", text::code(folder));
    let help =
        format!("move it to a rules file in {folder}, or give it a glob such as `{folder}**`");
    Finding::new("should-be-scoped", Severity::Note, span, message).help(help)
}
