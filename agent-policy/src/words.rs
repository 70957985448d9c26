//! The closed sets of words that a request chooses from.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A word that is not in its set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not one of {}", .known.join(", "))]
pub struct UnknownWord {
    given: String,
    known: &'static [&'static str],
}

macro_rules! words {
    ($(#[$doc:meta])* $set:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $set {
            $($(#[$about])* #[serde(rename = $word)] $variant,)+
        }

        impl $set {
            /// Every word, in ascending order.
            pub const NAMES: &'static [&'static str] = &[$($word),+];

            /// The word for it in flags and JSON.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl fmt::Display for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $set {
            type Err = UnknownWord;

            fn from_str(text: &str) -> Result<Self, UnknownWord> {
                match text.trim().to_ascii_lowercase().replace('-', "_").as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(UnknownWord { given: text.to_owned(), known: Self::NAMES }),
                }
            }
        }
    };
}

words! {
    /// What an agent is there for. The greater role is the stricter.
    Role {
        /// Does a job, and may be given write access.
        Worker = "worker",
        /// Judges work, and never writes.
        Reviewer = "reviewer",
        /// Answers questions, and never writes.
        Advisor = "advisor",
    }
}

words! {
    /// What a run may do to its working directory.
    Access {
        /// Nothing is changed.
        ReadOnly = "read_only",
        /// Files in the working directory, and only there, may be changed.
        WorkspaceWrite = "workspace_write",
    }
}

words! {
    /// How hard the model thinks. Each target takes the nearest level that it has.
    Thinking {
        /// Not at all.
        Off = "off",
        /// As little as it can.
        Minimal = "minimal",
        /// A little.
        Low = "low",
        /// A fair amount.
        Medium = "medium",
        /// Hard.
        High = "high",
        /// Very hard.
        XHigh = "xhigh",
        /// As hard as it can.
        Max = "max",
        /// Codex's level above that.
        Ultra = "ultra",
    }
}
