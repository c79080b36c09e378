//! `derot recall` on questions about the corpus's messages, with all of it as one project's history.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::raw::Raw;
use super::search;
use super::table::{self, Share};
use crate::derot::Derot;

/// The questions to tune on. The misses of the others are never shown, so that nothing is fitted to them.
const TUNE: &str = "tune";
const MEASURE: &str = "measure";

/// With a `model`, everything is asked again with search by meaning on.
pub fn run(derot: &Derot, logs: &[Raw<'_>], model: Option<&Path>) -> Result<bool> {
    let names = logs.iter().map(|log| log.log.name.clone());
    let paths: HashMap<String, PathBuf> = names.zip(search::install(derot, logs)?).collect();
    let questions = super::rows::<5>("questions.tsv")?;
    let (mut rows, mut misses, mut is_met) = (Vec::new(), Vec::new(), true);
    for model in [None].into_iter().chain(model.map(Some)) {
        let (name, target) =
            if model.is_some() { ("with the model", 55) } else { ("no model", 30) };
        model.map(|folder| derot.search_by_meaning(folder)).transpose()?;
        for wanted in [MEASURE, TUNE] {
            let mut shares = [Share::default(); 2];
            for [_, log, line, queries @ ..] in questions.iter().filter(|row| row[0] == wanted) {
                let path = paths.get(log).with_context(|| format!("the corpus has no {log}"))?;
                let (path, line) = (path.to_string_lossy(), line.parse::<u64>()?);
                for (query, share) in queries.iter().zip(&mut shares) {
                    let hits = search::hits(derot, query)?;
                    let found = hits.iter().any(|hit| hit["path"] == *path && hit["line"] == line);
                    share.count(found);
                    misses.extend((!found && wanted == TUNE).then(|| format!("{name}: {query}")));
                }
            }
            let [keywords, reworded] = shares;
            is_met &= wanted == TUNE || keywords.reaches(85) && reworded.reaches(target);
            let (keywords, reworded) = (keywords.to_string(), reworded.to_string());
            rows.push(vec![wanted.into(), name.into(), keywords, reworded, format!("{target}%")]);
        }
    }
    let columns =
        ["Set", "Search", "Keywords in the top five (target 85%)", "Reworded", "Its target"];
    table::print("Questions", &columns, &rows);
    table::list("Missed, of those to tune on", &misses);
    search::uninstall(derot);
    Ok(is_met)
}
