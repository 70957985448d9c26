//! Why a target can't be used as it was asked to be.

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Error {
    #[error("The program of the target \"{0}\" was not found.")]
    NoProgram(String),
    #[error("The settings of the target \"{target}\" are wrong: {why}.")]
    BadTarget { target: String, why: String },
    #[error("The schema is not valid: {0}.")]
    BadSchema(String),
    #[error("The settings in {} can't be read, so their rules can't be kept: {why}.", .path.display())]
    Settings { path: std::path::PathBuf, why: String },
    #[error("The target can't be held to the run's limits: {0}.")]
    Unenforceable(String),
    #[error("{0}.")]
    TooOld(String),
    #[error("Cannot {0}.")]
    Command(String),
}

impl Error {
    /// An adapter for `map_err`.
    pub(crate) fn command<E: std::fmt::Display>(action: &str) -> impl FnOnce(E) -> Self {
        move |cause| Self::Command(format!("{action}: {cause}"))
    }
}
