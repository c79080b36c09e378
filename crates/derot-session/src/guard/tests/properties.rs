use proptest::prelude::*;

use super::*;

const PIECES: &str = "cat|grep|-r|-o|sed|-i|s/=.*/|awk|cut|-d|find|-exec|-name|{}|xargs|-I|git|show|\
    push|rm|cp|mv|cd|sh|-c|eval|python|open(|print(|.env|db/|STATE.md|.host/settings.json|derot|\
    for f in|do|done|f()|f|read|source|export|a=|$a|${|$(|$@|`|'|\"|\\|(|)|{|}|,|[|]|*|**|~|..|/|\
    ;|&&|&|<|<<|>|>>|#|EOF|\n|-|--|=|:|%|é|file://";

fn text() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = PIECES.split('|').chain(["|"]).collect();
    let piece = (proptest::sample::select(pieces), proptest::bool::weighted(0.7));
    let join = |(piece, spaced)| format!("{piece}{}", if spaced { " " } else { "" });
    proptest::collection::vec(piece.prop_map(join), 0..16).prop_map(|pieces| pieces.concat())
}

fn policy(pattern: &str) -> Policy {
    let list = strings(&[pattern, "db/**", "git push"]);
    let require = Some(pattern.to_owned());
    let waits = Guard { before: list.clone(), require, ..Guard::default() };
    let denies = Guard {
        deny_read: list.clone(),
        deny_write: list,
        deny_command: strings(&[pattern]),
        ..Guard::default()
    };
    Policy { guards: vec![denies, waits], ..Policy::default() }
}

/// Commands that change the content of the file `%`.
const WRITERS: [&str; 24] = [
    "sed -i s/a/b/ %",
    "sed -i -e 1d -e 2d %",
    "perl -pi -e s/a+/b/ %",
    "echo x > %",
    "printf x >> %",
    "cat other.py > %",
    "./generate 2> %",
    "echo x | tee -a %",
    "ls | sponge %",
    ": > %",
    "rm -f %",
    "git rm %",
    "cp other.py %",
    "mv % moved.py",
    "install other.py %",
    "ln -sf other.py %",
    "truncate -s 0 %",
    "dd if=other.py of=%",
    "sort -o % other.py",
    "curl -o % localhost",
    "git checkout main -- %",
    "patch % fix.diff",
    "python -c \"open('%', 'w')\"",
    "node -e \"fs.unlinkSync('%')\"",
];

/// Ways to hand files to the command `@`, each with what stands for a file in it.
const FEEDERS: [(&str, &str); 10] = [
    ("@", "src/a.py"),
    ("f=b.py; @", "$f"),
    ("for f in a.py lib/b.py; do @; done", "$f"),
    ("for n in c{1..3} {d,e}; do @; done", "src/$n.py"),
    ("for d in x y; do (cd $d && @); done", "a.py"),
    ("for d in x y; do for f in a b; do @; done; done", "$d/$f.py"),
    ("edit() { @; }; edit a.py; edit b.py", "$1"),
    ("echo a.py | while read f; do @; done", "$f"),
    ("echo a.py b.py | xargs -I{} sh -c '@'", "{}"),
    ("eval '@'", "./src/../a.py"),
];

const SURROUNDINGS: [&str; 10] = [
    "@",
    "( @ )",
    "{ @; } 2>&1 | tail",
    "cd web && { @; }; cd ..",
    "if test -f a; then @; else ls; fi",
    "pytest || { @; }",
    "out=$( @ )",
    "bash <<'END'\n@\nEND\ntrue",
    "while true; do @; done",
    "{ @; } > /dev/null & wait",
];

fn editing_line() -> impl Strategy<Value = String> {
    use proptest::sample::select;
    let edit =
        (select(&WRITERS), select(&FEEDERS), select(&SURROUNDINGS), select(&SURROUNDINGS[..7]));
    let edit = edit.prop_map(|(writer, (feeder, file), outer, inner)| {
        let mut command = writer.replace('%', file);
        if feeder.contains("'@'") {
            command = command.replace('\'', r"'\''");
        }
        outer.replace('@', &inner.replace('@', &feeder.replace('@', &command)))
    });
    proptest::collection::vec(edit, 1..4).prop_map(|edits| edits.join("\n"))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn every_write_that_a_guard_sees_is_an_edit_in_the_ledger(line in editing_line()) {
        let case = shell(&line);
        let (_, mut written) = shown_and_written(&case.attempt());
        prop_assert!(!written.is_empty());
        written.sort_unstable();
        let ledger = ledger_of(Vec::new(), vec![(case, 0, "")]);
        prop_assert_eq!(written, ledger.files.edited.into_keys().collect::<Vec<_>>());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn no_call_or_pattern_causes_a_panic(text in text(), pattern in text()) {
        let (policy, disk) = (policy(&pattern), shop());
        let _ = policy.guards.iter().map(Guard::check).count();
        let mut server = tool("mcp__files__read_file", "");
        server.1.push(("path".into(), text.clone()));
        for case in [shell(&text), read(&text), replace("STATE.md", &text, &pattern), server] {
            let ruling = case.ruling(&policy, &disk);
            let unmet = ruling.conditions.iter().filter_map(|c| c.unmet(&Default::default()));
            for denial in unmet.chain(ruling.denial.clone()) {
                prop_assert!(denial.text().starts_with(derot_text::marks::SIGNATURE));
            }
        }
    }

    #[test]
    fn quoted_text_is_only_a_mention(text in text()) {
        let quoted = text.replace('\'', "");
        for line in [format!("echo '{quoted}'"), format!("git commit -m '{quoted}'")] {
            prop_assert_eq!(shell(&line).ruling(&policy("rm"), &shop()).denial, None);
        }
    }
}

#[test]
fn a_line_that_multiplies_itself_ends_and_is_read_to_its_end() {
    let loops = "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(9) + "cat $a" + &"; done".repeat(9);
    let calls = format!("f() {{ {}}}; f", "f; ".repeat(200));
    let doubled = "a=x; ".to_owned() + &"a=$a$a; ".repeat(200);
    let braces = "cat ".to_owned() + &"{a,b}".repeat(100);
    let long = "true; ".repeat(3000);
    let cases = [loops, calls, doubled + "true", braces, long + "true"];
    let cases = cases.iter().map(|line| shell(&format!("{line}; cat .env"))).collect();
    check(&Policy::default(), &shop(), cases, Vec::new());
}
