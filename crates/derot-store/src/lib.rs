//! Internal to derot.
