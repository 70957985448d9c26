//! What a run consumed.

use serde::{Deserialize, Serialize};

/// Tokens and money. A figure that the target doesn't report is absent, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Everything sent to the model, cached or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// The part of the input that came from the provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    /// Everything that the model produced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// The target's own estimate, in US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Both together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        fn sum<T: Copy>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            a.zip(b).map(|(a, b)| add(a, b)).or(a).or(b)
        }
        Self {
            input_tokens: sum(self.input_tokens, other.input_tokens, u64::saturating_add),
            cached_tokens: sum(self.cached_tokens, other.cached_tokens, u64::saturating_add),
            output_tokens: sum(self.output_tokens, other.output_tokens, u64::saturating_add),
            cost_usd: sum(self.cost_usd, other.cost_usd, |a, b| a + b),
        }
    }

    /// What a running total gained since `before`. A total that fell was counted from zero again.
    pub(crate) fn since(self, before: Self) -> Self {
        fn gain<T: PartialOrd + std::ops::Sub<Output = T>>(
            now: Option<T>,
            before: Option<T>,
        ) -> Option<T> {
            match (now, before) {
                (Some(now), Some(before)) if now >= before => Some(now - before),
                (now, _) => now,
            }
        }
        Self {
            input_tokens: gain(self.input_tokens, before.input_tokens),
            cached_tokens: gain(self.cached_tokens, before.cached_tokens),
            output_tokens: gain(self.output_tokens, before.output_tokens),
            cost_usd: gain(self.cost_usd, before.cost_usd),
        }
    }
}
