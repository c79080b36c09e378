//! The real binary, with a scratch home, a cleared environment and a scratch project.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod audit;
mod bad_input;
mod behaviour;
mod check;
mod checkpoint;
mod compact;
mod doctor;
mod export;
mod extras;
mod handoff;
mod hooks;
mod init;
mod last_session;
mod leaks;
mod learn;
mod lint;
mod machine;
mod manual;
mod mcp;
mod meaning;
mod mute;
mod note;
mod notes;
mod pack;
mod pin;
mod plugin;
mod probe;
mod proxy;
mod questions;
mod readers;
mod readme;
mod recall;
mod replay;
mod report;
mod resume;
mod review;
mod runs;
mod samples;
mod sandbox;
mod secret_files;
mod server;
mod sessions;
mod shrink;
mod signals;
mod sizes;
mod stored;
mod suggest;
mod task;
mod trust;
mod uninstall;
mod watch;
mod windows;
mod worktree;

#[test]
fn every_test_file_is_registered() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli");
    for entry in std::fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(module) = name.strip_suffix(".rs").filter(|module| *module != "main") {
            assert!(include_str!("main.rs").contains(&format!("mod {module};")), "{name}");
        }
    }
}
