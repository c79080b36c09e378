//! Context windows of known models, for logs that do not state one.

/// The first entry found in a model's name counts, so the narrower ones come first.
const WINDOWS: &[(&str, u64)] = &[
    ("[1m]", 1_000_000),
    ("claude-opus-5", 1_000_000),
    ("claude-sonnet-5", 1_000_000),
    ("claude-haiku-5", 1_000_000),
    ("claude-fable-5", 1_000_000),
    ("claude-mythos-5", 1_000_000),
    ("claude-opus-4-7", 1_000_000),
    ("claude-opus-4-8", 1_000_000),
    ("claude-opus-4", 200_000),
    ("claude-sonnet-4", 200_000),
    ("claude-haiku-4", 200_000),
    ("claude-3", 200_000),
    ("gemini-", 1_048_576),
    ("gemma-4", 256_000),
    ("gpt-6", 272_000),
    ("gpt-5", 272_000),
    ("gpt-4-1", 1_047_576),
    ("gpt-4o", 128_000),
];

pub fn window(model: &str) -> Option<u64> {
    let model = normalise(model);
    WINDOWS.iter().find(|(name, _)| model.contains(name)).map(|(_, window)| *window)
}

/// Providers write one model as `claude-opus-4-6` or `Claude-Opus-4.6`.
pub(crate) fn normalise(model: &str) -> String {
    model.to_ascii_lowercase().replace('.', "-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_match_in_any_provider_s_spelling() {
        assert_eq!(super::window("us.anthropic.claude-opus-4-6-v1"), Some(200_000));
        assert_eq!(super::window("claude-opus-4.7"), Some(1_000_000));
        assert_eq!(super::window("claude-opus-4-6[1m]"), Some(1_000_000));
        assert_eq!(super::window("local-llama"), None);
    }
}
