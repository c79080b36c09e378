//! The `usage` of a response, as Anthropic's API reports it.

use derot_session::event;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Set on an iteration only.
    r#type: Option<Step>,
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    /// The requests that the server made to give this one response.
    iterations: Option<Vec<Usage>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Message,
    FallbackMessage,
    /// An advisor's or a summariser's request, which has a context of its own.
    #[serde(other)]
    Aside,
}

impl Usage {
    /// `None` if it reports no input. The input at the top is a sum over the iterations, so the
    /// context's size is that of the last one that the main model made.
    pub fn sizes(&self) -> Option<event::Usage> {
        let main = self.iterations.iter().flatten().filter(|it| it.r#type != Some(Step::Aside));
        let prompt = main.rev().chain([self]).map(Self::input).find(|input| *input > 0)?;
        Some(event::Usage { prompt, output: self.output_tokens.unwrap_or(0) })
    }

    fn input(&self) -> u64 {
        [self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add)
    }
}
