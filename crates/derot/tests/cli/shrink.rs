use std::collections::BTreeMap;

use crate::sandbox::{Sandbox, fixture, has, lacks};

pub fn id_in(text: &str) -> &str {
    &text.split("derot show ").nth(1).expect(text)[..12]
}

pub fn noise(lines: std::ops::Range<usize>) -> String {
    lines.map(|n| format!("[{n}/9000] Building object src/part_{n}.o\n")).collect()
}

#[test]
fn every_fact_of_every_recorded_failure_survives() {
    let (sandbox, table) =
        (Sandbox::with_git(), std::fs::read_to_string(fixture("outputs/must-see.tsv")).unwrap());
    let mut facts = BTreeMap::<&str, Vec<&str>>::new();
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        facts.entry(row[0]).or_default().push(row[2]);
    }
    assert_eq!(facts.len(), 13);
    for (file, facts) in facts {
        let original = std::fs::read_to_string(fixture(&format!("outputs/{file}"))).unwrap();
        let text = sandbox.pipe(&["shrink"], original.as_bytes()).ok();
        has(&text, &facts);
        assert!(text.len() <= 7_000 && text.starts_with("[derot] FAILED"), "{file}: {text}");
        assert_eq!(sandbox.run(&["show", id_in(&text)]).ok(), original);
        let tight = sandbox.pipe(&["shrink", "--limit", "300"], original.as_bytes()).ok();
        assert!(tight.len() <= 1_050 && tight.starts_with("[derot] FAILED"), "{file}: {tight}");
        if file == "gcc.txt" {
            insta::assert_snapshot!(text.replace(env!("CARGO_BIN_EXE_derot"), "derot"));
        }
    }
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn small_output_passes_unchanged_with_its_streams_and_exit_code() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&[
        "shrink",
        "--",
        "sh",
        "-c",
        "printf '\\033[1m40 passed'; echo odd >&2; exit 2",
    ]);
    assert_eq!((run.code, &*run.out, &*run.err), (2, "\u{1b}[1m40 passed", "odd\n"));
    assert_eq!(sandbox.run(&["shrink", "--", "sh", "-c", "kill -9 $$"]).code, 137);
    assert_eq!(sandbox.run(&["shrink", "--", "no-such-program"]).code, 127);
    assert_eq!(std::fs::read_dir(&sandbox.project).unwrap().count(), 0);
}

#[test]
fn a_failed_run_never_reads_as_a_success() {
    let sandbox = Sandbox::new();
    sandbox.write("log", noise(0..900));
    let run = sandbox.run(&[
        "shrink",
        "--",
        "sh",
        "-c",
        "cat log; echo 'frobnicator went sideways' >&2; cat log; echo 40 passed; exit 2",
    ]);
    assert!(run.code == 2 && run.out.starts_with("[derot] FAILED, with exit code 2."), "{run:?}");
    has(&run.out, &["frobnicator went sideways", "like \"["]);
    let piped = format!("cat {} | cat", fixture("outputs/pytest-v.txt"));
    has(
        &sandbox.run(&["shrink", "--", "sh", "-c", &piped]).ok(),
        &["FAILED, going by its output, though the exit code was 0"],
    );
}

#[test]
fn one_diagnostic_is_found_in_any_mess_and_all_of_it_comes_back() {
    let (sandbox, error) = (Sandbox::with_git(), "cart.c:41: undefined reference to `total'");
    let bar: String = (0..5_000).map(|n| format!("\r\u{1b}[32m{n}% [====>   ]\u{1b}[0m")).collect();
    let binary: Vec<u8> =
        (0..50_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for input in [
        format!("{}{error}\n{}", noise(0..4_099), noise(4_100..9_000)).into_bytes(),
        format!("{}{error}\n{}", noise(0..60_000), noise(0..9_000)).into_bytes(),
        format!("{bar}\r\n\u{1b}[31m{error}\u{1b}[0m\r\n{bar}").into_bytes(),
        [&binary[..], format!("\n{error}\n").as_bytes(), &binary].concat(),
        format!("{0} {error}; {0}", "é, 12; ".repeat(100_000)).into_bytes(),
    ] {
        let text = sandbox.pipe(&["shrink"], &input).ok();
        has(&text, &[error]);
        assert!(text.len() <= 7_000 && !text.contains(['\u{1b}', '\r', '\0']));
        assert!(sandbox.derot(&["show", id_in(&text)]).output().unwrap().stdout == input);
        has(&sandbox.run(&["show", id_in(&text), "--grep", "reference to `total"]).ok(), &[error]);
    }
}

#[test]
fn with_too_many_failures_the_rare_kind_and_most_names_are_kept() {
    let failure = |n: usize| match n {
        70 => "FAILED test_a.py::test_70 - KeyError: 'zone'\n".to_owned(),
        n => format!(
            "FAILED test_a.py::test_{n} - assert {n} == 0, though the order {n} has been paid in full\n"
        ),
    };
    let text =
        Sandbox::new().pipe(&["shrink"], (0..120).map(failure).collect::<String>().as_bytes()).ok();
    has(&text, &["KeyError: 'zone'", "more look like errors"]);
    assert!((0..120).filter(|n| text.contains(&format!("test_{n}"))).count() > 90, "{text}");
}

#[test]
fn show_selects_masks_and_is_not_shrunk_again() {
    let sandbox = Sandbox::with_git();
    let (key, body) = (
        format!("ghp_{}", "a1B2c3D4e5F6".repeat(3)),
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7",
    );
    let input = format!(
        "{}error: bad {key}\n-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n",
        noise(1..500)
    );
    let text = sandbox.pipe(&["shrink"], input.as_bytes()).ok();
    let show = |flags: &[&str]| sandbox.run(&[&["show", &id_in(&text)[..6]], flags].concat());
    lacks(&(text.clone() + &show(&[]).ok() + &show(&["--lines", "502"]).ok()), &[&key, body]);
    assert_eq!(show(&["--raw"]).ok(), input);
    assert_eq!(show(&["--lines", "2-3"]).ok(), noise(2..4));
    assert_eq!(
        show(&["--grep", "[7/9000] B", "--lines", "5-9"]).ok(),
        format!("7:{}", noise(7..8))
    );
    assert_eq!(show(&["--grep", "part_9\\.", "-C", "1"]).ok().lines().count(), 3);
    assert_eq!((show(&["--grep", "("]).code, show(&["--lines", "900-"]).code), (1, 1));
    assert_eq!(
        sandbox
            .run(&["shrink", "--", env!("CARGO_BIN_EXE_derot"), "show", id_in(&text), "--raw"])
            .ok(),
        input
    );
    has(&sandbox.run(&["show", "../../config.toml"]).refused(), &["no output"]);
}

#[test]
fn a_value_on_the_line_after_its_name_is_masked() {
    let (sandbox, value) = (Sandbox::with_git(), "q8Zr2Lx9".repeat(3));
    let input =
        format!("{}error: rejected\n- name: DB_PASSWORD\n  value: {value}\n", noise(1..500));
    let text = sandbox.pipe(&["shrink"], input.as_bytes()).ok();
    has(&text, &["value: [masked]"]);
    let show = |flags: &[&str]| sandbox.run(&[&["show", id_in(&text)], flags].concat());
    assert_eq!(show(&["--lines", "502"]).ok(), "  value: [masked]\n");
    assert_eq!(show(&["--grep", "value"]).ok(), "502:  value: [masked]\n");
    assert_eq!(show(&["--grep", &value]).code, 1);
}

#[test]
fn saved_output_is_capped_and_a_purged_id_says_so() {
    let sandbox = Sandbox::with_git();
    sandbox.write(".derot/config.toml", "[saved]\nmax_size = \"50 kB\"\nmax_age = \"2 days\"\n");
    let save = |lines| sandbox.pipe(&["shrink"], noise(lines).as_bytes()).ok();
    let age = |text: &str, days: u64| {
        let file =
            std::fs::File::open(sandbox.project.join(".derot/local/output-1").join(id_in(text)))
                .unwrap();
        file.set_modified(
            std::time::SystemTime::now() - std::time::Duration::from_secs(days * 86_400),
        )
        .unwrap();
    };
    let (old, first) = (save(0..200), save(200..700));
    age(&old, 3);
    age(&first, 1);
    save(700..900);
    has(&sandbox.run(&["show", id_in(&old)]).refused(), &["was purged", "for its age"]);
    assert_eq!(sandbox.run(&["show", id_in(&first)]).ok(), noise(200..700));
    has(&save(0..2_000), &["Its first 50000 bytes"]);
    has(&sandbox.run(&["show", id_in(&first)]).refused(), &["to make room"]);
}

#[test]
fn what_cannot_be_saved_is_not_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write(".derot/local", "");
    crate::sandbox::put(&sandbox.home.join(".cache"), "");
    sandbox.write("log", noise(0..900));
    let run = sandbox.run(&["shrink", "--", "cat", "log"]);
    has(&run.err, &["could not be saved"]);
    assert_eq!(run.ok(), noise(0..900));
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}

#[test]
fn utf16_is_shrunk_shown_and_recalled_as_text() {
    let (error, value) = ("error CS0103: 上書き is not defined", ["Zq7Lm2Xv", "9Kp4Rt8W"].concat());
    let log = format!("{}{error}\nDB_PASSWORD={value}\n{}", noise(0..3_000), noise(0..900))
        .replace('\n', "\r\n");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let sandbox = Sandbox::with_git();
        let text = sandbox.pipe(&["shrink"], &utf16(&log, order)).ok();
        has(&text, &[error, "of 3902 lines"]);
        let id = id_in(&text);
        let check_saved = || {
            assert_eq!(sandbox.run(&["show", id, "--raw"]).ok(), log);
            has(&sandbox.run(&["show", id, "--grep", "上書き"]).ok(), &["3001:error CS0103"]);
            lacks(&(sandbox.run(&["show", id]).ok() + &text), &[&value]);
            has(&sandbox.run(&["recall", "CS0103"]).ok(), &[error]);
        };
        check_saved();
        // Earlier versions saved the bytes as they came.
        sandbox.write(&format!(".derot/local/output-1/{id}"), utf16(&log, order));
        check_saved();

        sandbox.write("log", utf16(&log, order));
        let mixed = sandbox.run(&["shrink", "--", "sh", "-c", "echo 'no disk' >&2; cat log"]).ok();
        has(&mixed, &[error, "no disk"]);
        has(&sandbox.run(&["show", id_in(&mixed)]).ok(), &[error, "no disk"]);
    }
}

#[test]
fn small_output_keeps_its_bytes_whatever_its_encoding() {
    let sandbox = Sandbox::new();
    for bytes in [utf16("café\r\n", u16::to_le_bytes), b"\xef\xbb\xbfcaf\xe9\r\n".to_vec()] {
        sandbox.write("log", &bytes);
        assert_eq!(sandbox.derot(&["shrink", "--", "cat", "log"]).output().unwrap().stdout, bytes);
    }
    let document = sandbox.pipe(&["shrink", "--json"], &utf16("café", u16::to_le_bytes)).json();
    assert_eq!(document["text"], "café");
}

#[test]
fn an_error_in_another_encoding_is_shown_and_saved_as_it_was() {
    let sandbox = Sandbox::with_git();
    let shift_jis = b"\x90\xc5\x82\xf0".repeat(20);
    let lines =
        [noise(0..900).as_bytes(), b"a.c:4: error: ", &shift_jis, b"\n", &shift_jis].concat();
    let input = [b"\xef\xbb\xbf", &lines[..]].concat();
    let text = sandbox.pipe(&["shrink"], &input).ok();
    has(&text, &["a.c:4: error: ", "text that is not UTF-8"]);
    assert!(sandbox.derot(&["show", id_in(&text)]).output().unwrap().stdout == input);
}
