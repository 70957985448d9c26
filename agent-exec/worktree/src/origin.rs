//! The working tree that changes were made for, and whether it still is that tree.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::repository::Repository;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Of the root directory. A new clone at the same path has another.
    inode: u64,
    /// `None` outside git.
    branch: Option<String>,
}

impl Identity {
    pub(crate) fn of(root: &Path, repository: Option<&Repository>) -> Result<Self, Error> {
        Ok(Self {
            inode: fs::metadata(root).at(root)?.ino(),
            branch: repository.map(Repository::branch).transpose()?,
        })
    }
}

/// Refuses a `root` that is gone, or is not the tree and the branch that `then` describes.
pub(crate) fn check(root: &Path, then: Option<&Identity>) -> Result<(), Error> {
    let moved = || Error::Moved(root.to_owned());
    let inode = fs::metadata(root).map_err(|_| moved())?.ino();
    if then.is_some_and(|then| then.inode != inode) {
        return Err(moved());
    }
    let Some(then) = then.and_then(|then| then.branch.as_ref()) else { return Ok(()) };
    let now = Repository::discover(root, None)?.0.branch()?;
    let short = |name: &str| name.trim_start_matches("refs/heads/").to_owned();
    if now == *then {
        Ok(())
    } else {
        Err(Error::OtherBranch { root: root.to_owned(), then: short(then), now: short(&now) })
    }
}
