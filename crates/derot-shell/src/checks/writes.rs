//! Whether a command's output says that one of its writes did not happen.
//!
//! The exit code cannot tell: it belongs to the line's last command, which is seldom the write.

use derot_text::{paths, text};

use crate::shell::{Script, Step, Write};

const REFUSALS: [&str; 6] = [
    "no such file or directory",
    "permission denied",
    "read-only file system",
    "operation not permitted",
    "not a directory",
    "is a directory",
];
/// These complain of a redirect that they could not open. zsh calls itself `(eval)` in an agent.
const SHELLS: [&str; 5] = ["bash", "zsh", "sh", "dash", "(eval)"];
/// These complain of their own files. `cat` and `echo` write only through a redirect.
const WRITERS: [&str; 6] = ["sed", "tee", "cp", "mv", "install", "touch"];

/// `write` is one of those that `step` of `script` makes.
pub fn write_failed(script: &Script, step: &Step, write: &Write, output: &str) -> bool {
    let name = paths::file_name(&write.path);
    // The shell uses the same words for a script that was written and then cannot be run.
    let is_run = || script.steps.iter().any(|step| program(step) == name);
    text::head(output, 4_096).lines().any(|line| {
        let Some((speaker, complaint)) = line.split_once(':') else { return false };
        let speaker = paths::file_name(speaker);
        let is_writer = SHELLS.contains(&speaker) && !is_run()
            || WRITERS.contains(&speaker) && speaker == program(step)
            || speaker.ends_with("Error") && program(step).starts_with("python");
        let mut words = complaint.split([' ', ':', '\'', '"', '‘', '’']);
        is_writer
            && words.any(|word| paths::file_name(word) == name)
            && REFUSALS.iter().any(|refusal| complaint.to_lowercase().contains(refusal))
    })
}

fn program(step: &Step) -> &str {
    paths::file_name(step.text.split(' ').next().unwrap_or_default())
}
