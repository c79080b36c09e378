//! Lays out two vocabularies as hash tables that are used in place. Loading them at run time would
//! take longer than all the rest of a pack.

use std::error::Error;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

#[expect(clippy::disallowed_methods, reason = "this is how cargo takes generated files")]
fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = std::env::var("OUT_DIR")?;
    let vocabularies =
        [("o200k", tiktoken_rs::o200k_base()?), ("cl100k", tiktoken_rs::cl100k_base()?)];
    for (name, vocabulary) in vocabularies {
        // A gap in the ranks parts the ordinary tokens from the special ones.
        let tokens: Vec<_> =
            (0..).map_while(|rank| vocabulary.decode_bytes(&[rank]).ok()).collect();
        let mut slots = vec![u32::MAX; tokens.len() * 3 / 2];
        let mut starts = vec![0];
        for (rank, token) in (0..).zip(&tokens) {
            let mut slot = (xxh3_64(token) % slots.len() as u64) as usize;
            while slots[slot] != u32::MAX {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = rank;
            starts.push(starts[rank as usize] + token.len() as u32);
        }
        let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect();
        for (part, content) in
            [("slots", bytes(slots)), ("starts", bytes(starts)), ("bytes", tokens.concat())]
        {
            std::fs::write(Path::new(&out).join(format!("{name}.{part}")), content)?;
        }
    }
    Ok(())
}
