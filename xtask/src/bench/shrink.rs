//! 1 GB through `derot shrink`, beside `cat` into a file, since both write all of it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};

use super::measure::race;
use super::{MB, mib, row};
use crate::derot::Derot;

const ERROR: &str = "cart.c:41: undefined reference to `total'";

pub fn run(derot: &Derot) -> Result<Vec<bool>> {
    let path = derot.scratch().join("build.log");
    let (mut file, mut size, mut seed) = (BufWriter::new(File::create(&path)?), 0, 1u64);
    while size < 1_000 * MB {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        // Words never seen before, so that every table that can fill does.
        let word: String =
            (0..6).map(|n| char::from(b'a' + (seed >> (20 + 7 * n)) as u8 % 26)).collect();
        let line = match seed >> 58 {
            0 => format!("{word} says something new\n"),
            1 => format!("ERROR worker {} lost its lease\n", seed % 1_000),
            _ => format!(
                "[{size}] INFO Building object src/part_{}.o with {} flags\n",
                seed % 9_999,
                seed % 7
            ),
        };
        let is_middle = size < 500 * MB && size + line.len() as u64 >= 500 * MB;
        let line = if is_middle { format!("{line}{ERROR}\n") } else { line };
        file.write_all(line.as_bytes())?;
        size += line.len() as u64;
    }
    drop(file);
    let shrink = || {
        let mut command = derot.command();
        command.args(["shrink", "--", "cat"]).arg(&path);
        command
    };
    ensure!(
        String::from_utf8(shrink().output()?.stdout)?.contains(ERROR),
        "the buried error is lost"
    );
    let mut copy = derot.isolated("sh");
    copy.args(["-c", r#"cat "$0" | cat > copy"#]).arg(&path);
    let [floor, ours] = race(1, [copy, shrink()])?;
    fs::remove_file(derot.project().join("copy"))?;
    let (seconds, ratio) = (ours.seconds, ours.seconds / floor.seconds);
    println!(
        "| 1 GB of output | `shrink` | {seconds:.1} s | `cat` {:.1} s | {ratio:.1} | none |",
        floor.seconds
    );
    Ok(vec![row(
        "1 GB of output",
        "its memory",
        [mib(ours), "64 MiB".into()],
        ours.mib / 64.0,
        1.0,
    )])
}
