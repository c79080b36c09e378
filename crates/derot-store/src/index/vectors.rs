//! The vectors of messages. They are made from the masked text that the index holds, and go when it
//! goes.

use derot_embed::{DIMENSIONS, Vector};
use derot_views::recall::key::Key;
use derot_views::recall::rank::Near;
use rusqlite::{Row, params};

use super::{Index, fault};
use crate::Error;

/// A text that has no vectors yet. Several messages may share it.
pub struct Unembedded {
    digest: i64,
    pub title: String,
    pub text: String,
}

impl Index {
    /// How many messages have no vectors yet.
    pub fn count_unembedded(&self) -> Result<usize, Error> {
        self.number("SELECT count(*) FROM vectors INDEXED BY unembedded WHERE data IS NULL")
    }

    /// The texts of the latest `most` such messages.
    pub fn unembedded(&self, most: u32) -> Result<Vec<Unembedded>, Error> {
        let sql = "SELECT v.digest, title, text FROM vectors v INDEXED BY unembedded JOIN passages ON id = passage
            WHERE data IS NULL ORDER BY passage DESC LIMIT ?";
        let read = |row: &Row<'_>| {
            Ok(Unembedded { digest: row.get(0)?, title: row.get(1)?, text: row.get(2)? })
        };
        let mut all: Vec<_> = self.rows(sql, [most], read)?;
        all.sort_by_key(|it| it.digest);
        all.dedup_by_key(|it| it.digest);
        Ok(all)
    }

    /// Stores the vectors of each text's pieces, and returns how many messages gained theirs.
    pub fn embedded(&self, texts: &[(&Unembedded, &[Vector])]) -> Result<usize, Error> {
        let store = || {
            let (change, mut messages) = (self.db.unchecked_transaction()?, 0);
            for (text, vectors) in texts {
                let data: Vec<u8> = vectors.iter().flat_map(Vector::to_bytes).collect();
                let sql = "UPDATE vectors INDEXED BY by_digest SET data = ? WHERE digest = ?";
                messages += change.prepare_cached(sql)?.execute(params![data, text.digest])?;
            }
            change.commit().map(|()| messages)
        };
        store().map_err(fault(&self.path))
    }

    /// Each embedded message's closest piece, in the order of their keys.
    pub fn near(&self, to: &Vector) -> Result<Vec<Near>, Error> {
        let closest = |row: &Row<'_>| {
            let key = Key(row.get(0)?);
            let pieces = row.get_ref(1)?.as_blob().unwrap_or_default().chunks_exact(DIMENSIONS);
            let pieces = pieces.map(|piece| to.similarity_to_bytes(piece)).enumerate();
            let best = pieces.max_by(|a, b| a.1.total_cmp(&b.1));
            Ok(best.map(|(piece, similarity)| Near { key, piece, similarity }))
        };
        let all: Vec<_> =
            self.rows("SELECT passage, data FROM vectors ORDER BY passage", [], closest)?;
        Ok(all.into_iter().flatten().collect())
    }
}
