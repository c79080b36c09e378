//! Every log reads, and its counts equal those of an independent reader.
//!
//! `differences.tsv` lists the values in which that reader was shown to be wrong, and why.

use anyhow::Result;

use super::corpus::{AGENTS, Log};
use super::report::Report;
use super::table::{self, Share};

pub fn run(logs: &[Log], reports: &[Result<Report>]) -> Result<bool> {
    let known = super::rows::<4>("differences.tsv")?;
    let mut explained = Vec::new();
    let (mut rows, mut problems, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for agent in AGENTS {
        let (mut read, mut equal) = (Share::default(), Share::default());
        for (log, report) in logs.iter().zip(reports).filter(|(log, _)| log.agent == agent) {
            let name = &log.name;
            read.count(report.as_ref().is_ok_and(|report| report.agent == agent));
            match report {
                Err(error) => problems.push(format!("{name}: {error:#}")),
                Ok(r) if r.agent != agent => problems.push(format!("{name}: read as {}", r.agent)),
                Ok(report) => {
                    unknown.extend(report.reason.iter().map(|why| format!("{name}: {why}")));
                    let differences = differences(log, report);
                    if !log.expected.is_empty() {
                        equal.count(differences.is_empty());
                    }
                    for (column, found) in differences {
                        let expected = log.expected[column];
                        let line = format!("{name}: {column} is {found}, expected {expected}");
                        match known.iter().find(|row| row[..3] == [name, column, &found]) {
                            Some([.., reason]) => explained.push(format!("{line}: {reason}")),
                            None => problems.push(line),
                        }
                    }
                }
            }
        }
        rows.push(vec![agent.to_owned(), read.to_string(), equal.to_string()]);
    }
    table::print("Counts", &["Agent", "Logs read", "Equal to expected.tsv"], &rows);
    table::list("Differences", &problems);
    table::list("Differences with a known cause", &explained);
    table::list("Read, with the verdict `unknown`", &unknown);
    Ok(problems.is_empty())
}

/// Each column in which the report differs, with the value that derot gave.
fn differences<'a>(log: &'a Log, report: &Report) -> Vec<(&'a str, String)> {
    let differ = |(column, expected): (&'a String, &u64)| {
        let found = match column.as_str() {
            "peak_tokens" => report.context.peak,
            "last_tokens" => report.context.tokens,
            "bad_lines" => report.counts.get("skipped_lines").copied(),
            other => report.counts.get(other).copied(),
        };
        let shown = found.map_or("null".to_owned(), |found| found.to_string());
        (found.unwrap_or(0) != *expected).then_some((column.as_str(), shown))
    };
    log.expected.iter().filter_map(differ).collect()
}
