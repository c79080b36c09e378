//! `cargo xtask layout`: writes `hook.ld` from a trace of the hooks. It needs valgrind and nm.
//!
//! A function is named without its hash, so the list holds for any build. One that is out of date
//! costs only time.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::derot::{self, Derot};

/// A name that more than so many times its own size shares, such as a generic's, is left out.
const MOST_SHARED: u64 = 200;

#[derive(clap::Args)]
pub struct Args {
    /// The release binary to trace [default: build it]
    #[arg(long, value_name = "PATH")]
    derot: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<bool> {
    let binary = args.derot.clone().map_or_else(|| derot::build("release"), Ok)?.canonicalize()?;
    let ran = trace(&binary)?;
    let symbols = Command::new("nm").arg("--print-size").arg(&binary).output()?.stdout;
    let hashes = regex::Regex::new(r"(17h)[0-9a-f]{16}E.*|(Cs)[0-9A-Za-z]{10,11}_")?;
    // For each name, the bytes that ran and all that have it.
    let mut sizes = BTreeMap::<String, (u64, u64)>::new();
    for line in String::from_utf8(symbols)?.lines() {
        let [_, size, "t" | "T", symbol] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let name = hashes.replace_all(symbol, "${1}${2}*");
        let (size, entry) =
            (u64::from_str_radix(size, 16)?, sizes.entry(name.into_owned()).or_default());
        *entry = (entry.0 + if ran.contains(symbol) { size } else { 0 }, entry.1 + size);
    }
    let mut names: Vec<_> =
        sizes.into_iter().filter(|(_, (ran, all))| ran * MOST_SHARED > *all).collect();
    ensure!(!names.is_empty(), "the trace shows no function of the binary's");
    names.sort_by_key(|(_, (ran, all))| (all / ran).ilog2());
    let lines: String = names.iter().map(|(name, _)| format!("*(.text.*{name})\n")).collect();
    let script = format!(
        "/* Made by `cargo xtask layout`. */\nSECTIONS {{ .text.hook : {{\n{lines}}} }} INSERT BEFORE .text;\n"
    );
    fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/derot/hook.ld"), script)?;
    println!("{} names", names.len());
    Ok(true)
}

fn trace(binary: &Path) -> Result<HashSet<String>> {
    let folder = tempfile::tempdir()?;
    let (wrapper, log, traces) = (
        folder.path().join("derot"),
        folder.path().join("log.jsonl"),
        folder.path().join("traces"),
    );
    let wrap = |tracer: &str| {
        fs::write(&wrapper, format!("#!/bin/sh\nexec {tracer} '{}' \"$@\"\n", binary.display()))?;
        Ok(fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755))?)
    };
    fs::create_dir(&traces)?;
    wrap("")?;
    let derot = Derot::new(Some(&wrapper))?;
    fs::write(&log, derot.command().args(["demo", "--log"]).output()?.stdout)?;
    let flags = "-q --tool=callgrind --demangle=no --compress-strings=no --separate-recs=1";
    super::hooks::exercise(&derot, &[log], || {
        wrap(&format!("valgrind {flags} --callgrind-out-file={}/%p", traces.display()))
    })?;
    let mut ran = HashSet::new();
    for trace in fs::read_dir(traces)? {
        ran.extend(
            fs::read_to_string(trace?.path())?
                .lines()
                .filter_map(|it| it.strip_prefix("fn="))
                .map(str::to_owned),
        );
    }
    Ok(ran)
}
