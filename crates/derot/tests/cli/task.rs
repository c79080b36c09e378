use crate::sandbox::{Sandbox, fixture, has};

const FILE: &str = ".derot/tasks.toml";

#[test]
fn tasks_are_added_listed_and_proven_without_git() {
    let sandbox = Sandbox::new();
    assert_eq!((sandbox.board().len(), sandbox.exists(".derot")), (0, false));
    assert_eq!(
        sandbox
            .run(&["task", "add", "Add the cart", "--verify", "test -f cart.py", "--track", "api"])
            .ok(),
        "add-the-cart\n"
    );
    sandbox.add("pay", &["--after", "add-the-cart", "--track", "api"]);
    sandbox.run(&["task", "add", "Write the docs"]).ok();
    assert_eq!(sandbox.run(&["task", "next"]).ok(), "add-the-cart\tAdd the cart\n");
    assert_eq!(sandbox.run(&["task", "done", "add-the-cart"]).code, 1);
    sandbox.write("cart.py", "");
    ["add-the-cart", "write-the-docs"]
        .iter()
        .for_each(|id| drop(sandbox.run(&["task", "done", id]).ok()));
    assert_eq!(sandbox.run(&["task", "next", "--json"]).json()["task"]["id"], "pay");
    insta::assert_snapshot!(sandbox.run(&["task", "list"]).ok());

    let verified =
        || sandbox.board().iter().map(|task| task["verified"] == true).collect::<Vec<_>>();
    assert_eq!(verified(), [true, false, false]);
    sandbox.write(FILE, sandbox.read(FILE).replacen("test -f cart.py", "test -s cart.py", 1));
    assert_eq!(verified(), [false; 3]);
    has(&sandbox.work("true", &[]).refused(), &["not in a git repository"]);
}

#[test]
fn faults_point_at_their_line_and_change_nothing() {
    let sandbox = Sandbox::new();
    let task = |id: &str, more: &str| format!("[[task]]\nid = \"{id}\"\n{more}\n");
    for (text, error) in [
        (
            task("a", "after = [\"b\"]") + &task("b", "after = \"a\""),
            ":6: the tasks form a cycle: a after b after a",
        ),
        (
            task("a", "") + &task("b", "after = [\"z\"]"),
            ":6: `b` comes after `z`, and no task has that id",
        ),
        (task("a", "") + &task("A", ""), ":5: the id `A` is taken, at line 2"),
        (task("../a", ""), ":2: `../a` is no id"),
        (task("a", "status = \"finished\""), ":3: `status` must be"),
        (task("a", "verify = \" \""), ":2: task `a` has an empty `verify`"),
        (task("a", "scope = ["), ":3:"),
        ("\n[[task]]\ntitle = \"x\"\n".to_owned(), ":2: `id` must be given"),
        ("[[tasks]]\nid = \"a\"\n".to_owned(), ":1: expected `[[task]]` tables"),
        ("version = 2\n".to_owned(), ":1: version 2 needs a newer derot"),
    ] {
        sandbox.write(FILE, &text);
        for args in [&["task", "list"][..], &["task", "add", "New"]] {
            has(&sandbox.run(args).refused(), &[&format!("{FILE}{error}")]);
        }
        assert_eq!(sandbox.read(FILE), text);
    }
    sandbox.write(FILE, task("a", "verfy = \"x\""));
    has(&sandbox.run(&["task", "list"]).err, &[":3: the key `verfy` is not known"]);
    has(&sandbox.run(&["task", "add", "B", "--after", "z"]).refused(), &["no task has the id `z`"]);
    has(&sandbox.run(&["task", "add", "B", "--id", "b", "--after", "b"]).refused(), &["cycle"]);
}

#[test]
fn edits_keep_every_other_byte() {
    let sandbox = Sandbox::new();
    let text = "\u{feff}# mine\r\n[[task]] # first\r\nid='a'\r\nverify = \"\"\"\r\ntrue\r\ntrue\"\"\" # two lines";
    sandbox.write(FILE, text);
    sandbox.run(&["task", "done", "a"]).ok();
    sandbox.run(&["task", "add", "B \"quoted\"", "--details", "one\ntwo"]).ok();
    let now = sandbox.read(FILE);
    assert!(now.starts_with(text) && !now.replace("\r\n", "").contains('\n'), "{now:?}");
    assert_eq!(
        (&sandbox.board()[0]["verified"], &sandbox.board()[1]["details"]),
        (&true.into(), &"one\ntwo".into())
    );
}

#[test]
fn twenty_adds_at_once_lose_none() {
    let sandbox = Sandbox::with_git();
    let adds: Vec<_> =
        (0..20).map(|_| sandbox.derot(&["task", "add", "Same title"]).spawn().unwrap()).collect();
    adds.into_iter().for_each(|add| assert!(add.wait_with_output().unwrap().status.success()));
    assert_eq!(sandbox.board().len(), 20);
}

#[test]
fn three_kinds_of_list_are_imported_once() {
    let checklist = "# Plan\n## API\n- [x] Add login\n- [ ] Add cart (verify: `make cart`)\n  - [ ] with totals\n\
        ```\n- [ ] an example\n```\n## Site\n1. [ ] Add page\n- no box\n";
    let ralph = r#"{"project": "Shop", "userStories": [
        {"id": "US-2", "title": "Pay", "description": "As a buyer", "acceptanceCriteria": ["Cards work"], "priority": 2, "passes": false, "dependsOn": ["US 1"]},
        {"id": "US 1", "title": "Browse", "priority": 1, "passes": true}]}"#;
    let features = r#"[{"category": "style", "description": "Dark mode works", "steps": ["Open", "Look"], "passes": false}]"#;
    let sandbox = Sandbox::new();
    for list in [checklist, ralph, features, checklist, ralph] {
        sandbox.pipe(&["task", "import", "-"], list.as_bytes()).ok();
    }
    insta::assert_snapshot!(sandbox.read(FILE));
    assert!(sandbox.board().iter().all(|task| task["verified"] == false));
    for (list, cause) in [
        ("Just prose.", "no task"),
        ("{\"features\": [", "not JSON"),
        ("[{}]", "item 1 has no"),
        (r#"[{"title": "X", "after": "y"}]"#, "after `y`"),
    ] {
        has(&sandbox.pipe(&["task", "import", "-"], list.as_bytes()).refused(), &[cause]);
    }
}

#[test]
fn the_first_format_still_opens() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, std::fs::read(fixture("formats/tasks-1.toml")).unwrap());
    assert_eq!(sandbox.run(&["task", "list"]).err, "");
    assert_eq!(sandbox.statuses(), "cart=done pay=blocked docs=todo");
    assert_eq!(sandbox.board()[0]["verified"], true);
}
