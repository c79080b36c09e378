use derot_session::event::{Action, Call, Status, ToolResult};
use derot_session::guard::Attempt;

use super::changes::{Changes, Delta, Tie};
use super::debug::Hunt;
use super::*;
use crate::voice::playbook as say;

const CRASH: &str = "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'fee'";

fn step_of(tool: &str, action: Action, argument: &str, result: &ToolResult) -> Option<Step> {
    let (id, tool) = (String::new(), tool.to_owned());
    let call = Call { id, tool, action, fingerprint: 0, bytes: 0, nested: false };
    let arguments = &[("url".to_owned(), argument.to_owned())];
    Step::of(
        &Attempt { call: &call, arguments, cwd: "/shop", root: "/shop", home: None },
        result,
        &[],
    )
}

fn ran(command: &str, exit: Option<i32>, output: &str) -> Option<Step> {
    let status = if exit.is_some_and(|code| code != 0) { Status::Failed } else { Status::Ok };
    let result = ToolResult { status, exit, output: output.to_owned(), ..ToolResult::default() };
    step_of("sh", Action::Shell { command: command.to_owned(), cwd: None }, "", &result)
}

fn hunt(hunt: &mut Hunt, command: &str, exit: Option<i32>, output: &str) -> debug::Due {
    let step = ran(command, exit, output).unwrap();
    hunt.step(&step, output, &Settings::default(), |_| Some("whole.txt".into()))
}

fn delta(removed: &str, added: &str) -> Delta {
    let lines = |text: &str| text.lines().map(str::to_owned).collect();
    Delta { removed: lines(removed), added: lines(added) }
}

#[test]
fn a_step_is_read_from_its_call() {
    let edited = |command, exit| ran(command, Some(exit), "").unwrap().edited;
    assert_eq!(edited("sed -i s/a/b/ cart.py && pytest > out.log", 1), ["cart.py"]);
    assert!(edited("sed -i s/a/b/ cart.py", 1).is_empty());
    assert!(edited("echo x > /tmp/a.py; echo x > ../b.py", 0).is_empty());
    assert_eq!(ran("derot note finding x", Some(0), ""), None);
    assert_eq!(ran("curl -s https://a.test/x", Some(0), "").unwrap().read, ["https://a.test/x"]);
    let read = |tool| {
        let search = Action::Search { query: String::new() };
        step_of(tool, search, "Sum up https://a.test/x.", &ToolResult::default()).unwrap().read
    };
    assert_eq!((read("web_fetch"), read("grep")), (vec!["https://a.test/x".to_owned()], vec![]));
}

#[test]
fn twenty_minutes_of_edits_are_flagged_once_and_waiting_does_not_count() {
    let (settings, mut refactor) = (Settings::default(), Refactor::default());
    let edit = Step { edited: vec!["cart.py".into()], ..Step::default() };
    assert_eq!(refactor.overdue(&edit, &settings, 100 * MINUTE), None);
    assert_eq!(refactor.overdue(&edit, &settings, 119 * MINUTE), None);
    refactor.resume(500 * MINUTE);
    assert_eq!(refactor.overdue(&edit, &settings, 500 * MINUTE), None);
    assert_eq!(refactor.overdue(&edit, &settings, 501 * MINUTE), Some((4, 20 * MINUTE)));
    assert_eq!(refactor.overdue(&edit, &settings, 550 * MINUTE), None);
    refactor.overdue(&ran("pytest", Some(0), "").unwrap(), &settings, 551 * MINUTE);
    assert_eq!(refactor.overdue(&edit, &settings, 600 * MINUTE), None);
    assert_eq!(refactor.overdue(&edit, &settings, 625 * MINUTE), Some((2, 25 * MINUTE)));
}

#[test]
fn a_definition_ties_changes_in_two_files_and_a_local_or_a_comment_does_not() {
    let ties = |path: &str, line: &str| {
        let mut changes = Changes::default();
        changes.record(path, Ok(&delta("", line)), 0, &Settings::default());
        let links = changes.links("other.py", &delta("", "    return price(cart)"));
        links.into_iter().map(|link| link.tie).collect::<Vec<_>>()
    };
    for (path, line) in [
        ("a.rs", "    pub(crate) const fn price(cart: u8) {"),
        ("a.py", "    async def price(self):"),
        ("a.py", "price = 3"),
        ("a.go", "func (c *Cart) price() int {"),
        ("a.js", "module.exports.price = () => 1"),
        ("a.ts", "export const price = 3"),
    ] {
        assert_eq!(ties(path, line), [Tie::Needs("price".into())], "{line}");
    }
    for (path, line) in [
        ("a.rs", "    let price = 3;"),
        ("a.py", "# def price():"),
        ("a.js", "const { price } = require('./a')"),
        ("a.md", "def price():"),
    ] {
        assert_eq!(ties(path, line), [], "{line}");
    }
}

#[test]
fn only_a_failure_of_the_code_stays_the_original_error() {
    let mut it = Hunt::default();
    assert!(!hunt(&mut it, "cat gone.py", Some(1), "cat: gone.py: No such file").caught);
    assert!(!hunt(&mut it, "python a.py", None, "0 errors, and nothing failed").caught);
    assert!(hunt(&mut it, "pyton a.py", Some(127), "sh: pyton: command not found").caught);
    assert!(hunt(&mut it, "python a.py", None, CRASH).caught);
    assert!(!hunt(&mut it, "python a.py", Some(1), "ValueError: other").caught);
    hunt(&mut it, "python b.py", Some(0), "");
    assert_eq!(it.seen.as_ref().unwrap().quote.text, CRASH);
    hunt(&mut it, "python a.py", Some(0), "");
    assert_eq!(it.seen, None);
    assert!((0..30).all(|_| hunt(&mut it, "ls", Some(0), "") == debug::Due::default()));
}

#[test]
fn a_command_that_derot_shrinks_is_work_and_derot_behind_a_wrapper_is_not() {
    let mut it = Hunt::default();
    assert!(hunt(&mut it, "derot shrink -- pytest", Some(1), "1 failed in 0.1s").caught);
    hunt(&mut it, "pytest", Some(0), "1 passed in 0.1s");
    assert_eq!(it.seen, None);
    for ours in ["timeout 9 derot note done x", "cd a && npx derot recall x | head"] {
        assert_eq!(ran(ours, Some(1), CRASH), None, "{ours}");
    }
}

#[test]
fn a_long_error_is_quoted_around_its_cause_and_within_bounds() {
    let noise: String = (0..900).map(|n| format!("compiling pièce {n}\n")).collect();
    for output in
        [format!("{noise}{CRASH}\n{noise}"), format!("KeyError: 'fee' {}", "é".repeat(9_000))]
    {
        let mut it = Hunt::default();
        hunt(&mut it, "python a.py", Some(1), &output);
        let quote = it.seen.unwrap().quote;
        assert!(
            quote.text.contains("KeyError: 'fee'") && output.contains(&quote.text),
            "{quote:?}"
        );
        assert!(quote.text.len() <= 1_200 && quote.whole.is_some());
    }
}

#[test]
fn the_texts() {
    let (settings, mut changes) = (Settings::default(), Changes::default());
    changes.record("cart.py", Ok(&delta("", "def total(xs):")), 0, &settings);
    changes.record("tax.py", Ok(&delta("", "rate = total(xs)")), 0, &settings);
    changes.record("fee.py", Ok(&delta("", "def fee():")), 0, &settings);
    changes.record(".env", Err("it is a secrets file"), 0, &settings);
    let links = changes.links("cart.py", &delta("def total(xs):", "def total(xs, f=fee()):"));
    let mut research = Research::default();
    ["a.md", "data.md", "b c.md"].iter().for_each(|name| _ = research.read(name));
    let uncited = research.uncited(&["docs/data.md:12".into()]);
    let mut it = Hunt::default();
    it.prompt("It crashes:\nKeyError: 'fee'", |_| None);
    hunt(&mut it, "python a.py", Some(1), CRASH);
    hunt(&mut it, "ls", Some(0), "");
    let rule =
        derot_session::pins::ActivePin { text: "Keep the API.".into(), path: None, note: None };
    let texts = [
        say::refactor(&settings),
        crate::voice::rules(crate::voice::Occasion::Confirm, &[rule], 1_000).unwrap(),
        say::unchecked(7, 21 * MINUTE),
        say::multi_file(&changes, Some("changes.md"), &settings),
        say::links("cart.py", &links, "changes.md"),
        changes.log(),
        say::research(&research, &uncited, "derot"),
        say::document(&uncited[..1], &uncited[1..], "derot"),
        say::debug(&Hunt::default(), None, &settings, "derot"),
        say::caught("derot"),
        say::restated(&it, Some("The key is misspelt."), "derot"),
        say::restated(&Hunt::default(), None, "derot"),
        say::closed(Playbook::Debug),
    ];
    insta::assert_snapshot!(texts.join("\n\n"));
}
