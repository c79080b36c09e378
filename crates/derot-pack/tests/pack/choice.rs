use derot_pack::{Error, Request};

use crate::{Project, filler, has, shown};

const TAX: &str = "def apply_tax(total):\n    rate = lookup_region(total)\n    total *= rate\n    return total\n\n";

#[test]
fn with_room_for_one_file_the_better_is_kept_and_the_other_named() {
    let project = Project::of([
        ("tax.py", TAX.to_owned() + &filler("a", 12)),
        ("cart.py", "# tax comes later\n".to_owned() + &filler("b", 11)),
    ]);
    let pack = project.pack("apply_tax is wrong", 560);
    assert_eq!(shown(&pack), ["tax.py"]);
    assert_eq!((pack.slices[0].start, pack.slices[0].end), (1, 77));
    has(&pack, &["cart.py"]);
    assert_eq!(shown(&project.pack("apply_tax is wrong", 2_000)), ["cart.py", "tax.py"]);
}

#[test]
fn a_big_file_gives_the_function_and_its_neighbours_whole() {
    let project =
        Project::of([("shop.py", filler("a", 200) + "# Adds it.\n" + TAX + &filler("b", 200))]);
    let pack = project.pack("applying taxes", 170);
    has(&pack, &["`shop.py` lines 1195-1212 of 2406\n```py\ndef a199(row):\n", TAX]);
}

#[test]
fn a_language_with_no_grammar_gives_a_window() {
    let text = "set a 1\n".repeat(500) + "set voucher 2\n" + &"set b 3\n".repeat(500);
    let pack = Project::of([("shop.tcl", text)]).pack("voucher", 400);
    assert!(pack.slices.iter().any(|it| (it.start..=it.end).contains(&501)), "{}", pack.text);
}

#[test]
fn callers_and_callees_come_along_and_strangers_do_not() {
    let project = Project::of([
        (
            "tax.py",
            "def tax_owed(total):\n    return lookup_region(total)\n\ndef finish(x):\n    return tax_owed(x)\n",
        ),
        ("geo.py", "def lookup_region(place):\n    return 2\n"),
        ("till.py", "def ring(sale):\n    return finish(sale)\n"),
        ("mail.py", "def send(letter):\n    return 1\n"),
    ]);
    let pack = project.pack("tax", 2_000);
    let mut paths = shown(&pack);
    assert_eq!(paths.pop(), Some("tax.py"));
    paths.sort_unstable();
    assert_eq!(paths, ["geo.py", "till.py"]);
}

#[test]
fn the_next_files_are_outlined() {
    let far = "class Ledger:\n    def post_tax(self):\n".to_owned() + &"        pass\n".repeat(50);
    let project = Project::of([("tax.py", TAX.repeat(150)), ("ledger.py", far)]);
    let pack = project.pack("apply_tax in tax.py", 1_500);
    assert_eq!(shown(&pack), ["tax.py"]);
    has(&pack, &["ledger.py\n  1 class Ledger\n    2 def post_tax(self)\n"]);
}

#[test]
fn a_path_and_line_in_the_task_are_followed() {
    let project = Project::of([("src/a.py", filler("a", 300)), ("src/b.py", filler("b", 300))]);
    let pack = project.pack("it crashes at b.py:1000", 200);
    assert!(
        pack.slices.iter().any(|it| it.path == "src/b.py" && (it.start..=it.end).contains(&1_000))
    );
}

#[test]
fn no_task_or_no_match_gives_a_map_with_the_most_used_last() {
    let project = Project::of([
        ("geo.py", "def lookup_region(place):\n    return 2\n"),
        ("src/tax.py", TAX),
        ("README.md", "A shop\n"),
    ]);
    for task in ["", "zeppelin"] {
        let pack = project.pack(task, 1_000);
        assert!(pack.is_map && pack.slices.is_empty());
        has(
            &pack,
            &[
                "README.md\ngeo.py\nsrc/tax.py\n",
                "1 def apply_tax(total)\ngeo.py\n  1 def lookup_region",
            ],
        );
        assert_eq!(pack.text.contains("nothing matches `zeppelin`"), !task.is_empty());
    }
}

#[test]
fn a_map_of_many_files_lists_folders() {
    let project = Project::of((0..300).map(|n| (format!("data/part{}/row{n}.csv", n % 3), "1\n")));
    has(&project.pack("", 300), &["data/part0/ (100 files)\n"]);
}

#[test]
fn globs_choose_the_files() {
    let project = Project::of(
        ["src/tax.py", "src/old/tax.py", "web/tax.js", "$tax.py"].map(|path| (path, TAX)),
    );
    let (include, exclude) = (vec!["*.py".to_owned()], vec!["src/old".to_owned()]);
    let pack = project.ask(&Request { include, exclude, ..Request::new("tax", 2_000) }).unwrap();
    let mut paths = shown(&pack);
    paths.sort_unstable();
    assert_eq!(paths, ["$tax.py", "src/tax.py"]);
}

#[test]
fn nothing_to_show_is_an_error() {
    let project = Project::of([(".env", "A=1\n")]);
    assert!(
        matches!(project.ask(&Request::new("tax", 500)), Err(Error::Empty(why)) if why.contains("secrets"))
    );
    project.write("tax.py", TAX);
    assert!(matches!(project.ask(&Request::new("tax", 30)), Err(Error::Budget { budget: 30, .. })));
}

#[test]
fn a_line_too_long_for_the_budget_gives_way() {
    let project = Project::of([("tax.py", "apply_tax(); ".repeat(600)), ("b.py", TAX.to_owned())]);
    assert_eq!(shown(&project.pack("apply_tax in tax.py", 500)), ["b.py"]);
}

#[test]
fn a_limit_in_bytes_holds_too() {
    let request = Request { max_bytes: Some(3_000), ..Request::new("tax", 8_000) };
    let pack = Project::of([("tax.py", TAX.repeat(300))]).ask(&request).unwrap();
    assert!((2_000..=3_000).contains(&pack.text.len()), "{}", pack.text.len());
}
