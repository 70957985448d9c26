//! The variables under which a user's CLIs are found, read and started.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use nix::unistd::{User, getuid};

/// A set of environment variables. It is cheap to clone, and prints without its values.
#[derive(Clone, PartialEq, Eq)]
pub struct Environment(Arc<BTreeMap<OsString, OsString>>);

impl Environment {
    /// A copy of this process's variables.
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The value of `name`, even if it is empty.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The value of `name`, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    /// `HOME`, or else what the system's list of users says. It is empty if neither knows.
    pub fn home(&self) -> PathBuf {
        let listed = || Some(User::from_uid(getuid()).ok()??.dir);
        self.get("HOME").map(PathBuf::from).or_else(listed).unwrap_or_default()
    }

    /// The folders of `PATH`.
    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        self.get("PATH").into_iter().flat_map(std::env::split_paths)
    }

    /// With these variables set. An empty value removes one.
    #[must_use]
    pub fn with(&self, own: &BTreeMap<String, String>) -> Self {
        if own.is_empty() {
            return self.clone();
        }
        let kept = self
            .iter()
            .filter(|(name, _)| !name.to_str().is_some_and(|name| own.contains_key(name)));
        let set = own.iter().filter(|(_, value)| !value.is_empty());
        kept.map(|(name, value)| (name.clone(), value.clone()))
            .chain(set.map(|(name, value)| (name.into(), value.into())))
            .collect()
    }

    /// Each name, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let owned = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(Arc::new(owned.collect()))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
