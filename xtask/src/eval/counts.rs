//! Every log reads, and its counts equal those of an independent reader.

use anyhow::Result;

use super::corpus::{AGENTS, Log};
use super::report::Report;
use super::table::{self, Share};

pub fn run(logs: &[Log], reports: &[Result<Report>]) -> bool {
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
                    problems.extend(differences);
                }
            }
        }
        rows.push(vec![agent.to_owned(), read.to_string(), equal.to_string()]);
    }
    table::print("Counts", &["Agent", "Logs read", "Equal to expected.tsv"], &rows);
    table::list("Differences", &problems);
    table::list("Read, with the verdict `unknown`", &unknown);
    problems.is_empty()
}

fn differences(log: &Log, report: &Report) -> Vec<String> {
    let differ = |(column, expected): (&String, &u64)| {
        let found = match column.as_str() {
            "peak_tokens" => report.context.peak,
            "last_tokens" => report.context.tokens,
            "bad_lines" => report.counts.get("skipped_lines").copied(),
            other => report.counts.get(other).copied(),
        };
        let shown = found.map_or("null".to_owned(), |found| found.to_string());
        (found.unwrap_or(0) != *expected)
            .then(|| format!("{}: {column} is {shown}, expected {expected}", log.name))
    };
    log.expected.iter().filter_map(differ).collect()
}
