//! Fingerprints. They are saved, so the function must be the same in every build.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub fn of(bytes: impl AsRef<[u8]>) -> u64 {
    xxh3_64(bytes.as_ref())
}

/// `of`, for bytes that come in pieces.
pub type Running = xxhash_rust::xxh3::Xxh3;

/// Names saved output by its content. Part of the stored format.
pub fn id(hash: u64) -> String {
    format!("{:012x}", hash >> 16)
}

/// Extends a fingerprint; order matters.
pub fn chain(seed: u64, bytes: impl AsRef<[u8]>) -> u64 {
    xxh3_64_with_seed(bytes.as_ref(), seed)
}
