use derot_pack::{Format, Request, Skip};

use crate::{Project, filler, has, shown};

#[test]
fn one_huge_line_is_skipped_and_changes_nothing_else() {
    let project = Project::of([("tax.py", "def tax(): pass\n".to_owned() + &filler("a", 40))]);
    let before = project.pack("tax", 4_000);
    project.write("tax.json", "tax ".repeat(12_500_000));
    let after = project.pack("tax", 4_000);
    assert_eq!(after.text.replace("\nSkipped: `tax.json` (too large).\n", ""), before.text);
    assert_eq!((after.skipped[0].why, after.slices), (Skip::TooLarge, before.slices));
}

#[test]
fn secrets_are_masked_and_the_lines_keep_their_numbers() {
    let token = ["ghp_", "Zx81Kq0Lm3Vt7Rb2Nc9Wd4Ys6Hf5Gj1Pa8Ue"].concat();
    let row = "MIIEowIBAAKCAQEA7Zx81Kq0Lm3Vt7Rb2Nc9Wd4Ys6Hf5Gj1Pa8UeQ3kD9sLm2Xc";
    let key = [
        "-----BEGIN RSA PRIVATE",
        " KEY-----\n",
        &format!("{row}\n").repeat(90),
        "-----END RSA PRIVATE KEY-----",
    ]
    .concat();
    let project = Project::of([
        ("keys.py", format!("KEY = \"\"\"{key}\"\"\"\ndef deploy(to=\"{token}\"):\n    pass\n")),
        (".env.local", "DEPLOY=plain-words\n".to_owned()),
        (".env.example", "DEPLOY=\n".to_owned()),
    ]);
    for (task, budget) in [("deploy", 8_000), ("keys.py:50", 300), ("", 1_000), (&token, 1_000)] {
        let text = project.pack(task, budget).text;
        assert!(![&token, row, "plain-words"].iter().any(|it| text.contains(it)), "{text}");
    }
    let pack = project.pack("deploy", 8_000);
    has(&pack, &["def deploy(to=\"[masked]\"):", "`.env.local` (secrets)", "DEPLOY=\n"]);
    assert_eq!(pack.slices.last().map(|it| (it.start, it.end)), Some((1, 94)));
}

#[test]
fn odd_bytes_cost_only_themselves() {
    let project = Project::of([
        ("a.txt", &b"\xef\xbb\xbftax caf\xe9\r\n\x1b[31mred\rover\nlast"[..]),
        ("b.bin", b"tax\0"),
        ("c.js", "tax;".repeat(9_000).as_bytes()),
    ]);
    let pack = project.pack("tax", 1_000);
    has(&pack, &["\ntax caf\u{fffd}\nred over\nlast\n", "`b.bin` (binary)", "`c.js` (minified)"]);
    assert_eq!(pack.slices[0].end, 3);
}

#[cfg(unix)]
#[test]
fn links_are_not_followed_and_any_name_is_read() {
    use std::os::unix::ffi::OsStrExt;
    let outside = Project::of([("tax.py", "tax = 'outside'\n")]);
    let project = Project::of([("a\n## b `c` \"<d>\".py", "tax = 1\n")]);
    let root = project.0.path();
    std::os::unix::fs::symlink(outside.0.path().join("tax.py"), root.join("tax.py")).unwrap();
    std::os::unix::fs::symlink(outside.0.path(), root.join("more")).unwrap();
    // Some file systems refuse such a name.
    let odd =
        std::fs::write(root.join(std::ffi::OsStr::from_bytes(b"caf\xe9.py")), "tax = 2\n").is_ok();
    let pack = project.pack("tax", 1_000);
    assert_eq!((shown(&pack).len(), pack.text.contains("outside")), (1 + usize::from(odd), false));
    has(&pack, &["## `` a\\n## b `c` \"<d>\".py ``\n", "`more`, `tax.py` (link)"]);
    let xml = project.ask(&Request { format: Format::Xml, ..Request::new("tax", 1_000) }).unwrap();
    has(&xml, &["<file path=\"a\\n## b `c` &quot;&lt;d>&quot;.py\""]);
}

#[test]
fn gitignore_holds_outside_git() {
    let project = Project::of([
        (".gitignore", "*.log\n!keep.log\n"),
        ("a.log", "tax\n"),
        ("keep.log", "tax\n"),
    ]);
    assert_eq!(shown(&project.pack("tax", 1_000)), ["keep.log"]);
}

#[test]
fn deep_or_broken_code_is_still_packed() {
    let deep = format!("tax = {}1{}\n", "(\n".repeat(20_000), ")\n".repeat(20_000));
    let project = Project::of([("deep.js", deep), ("broken.rs", "fn tax( { ] <<\n".repeat(2_000))]);
    assert_eq!(shown(&project.pack("tax", 60_000)).len(), 2);
}
