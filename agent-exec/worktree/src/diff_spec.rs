//! Which change to review, and the commits that it lies between.

use crate::Error;
use crate::repository::Repository;

/// The value of `--diff`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffSpec {
    /// The uncommitted work or, on a clean tree, the branch against the default branch.
    Bare,
    /// From the merge base with this revision to the working tree.
    Base(String),
    /// Commits only: from the merge base of the two to `tip`.
    Range {
        /// What the commits are compared with.
        base: String,
        /// The last of the commits.
        tip: String,
    },
}

impl DiffSpec {
    /// Reads nothing, `BASE`, `A...B` or `A..B`. Both ranges mean the commits that `B` has and `A`
    /// lacks, and a side left out is `HEAD`.
    pub fn parse(value: Option<&str>) -> Self {
        let Some(value) = value.filter(|value| !value.is_empty()) else { return Self::Bare };
        let side = |name: &str| if name.is_empty() { "HEAD" } else { name }.to_owned();
        match value.split_once("...").or_else(|| value.split_once("..")) {
            Some((base, tip)) => Self::Range { base: side(base), tip: side(tip) },
            None => Self::Base(value.to_owned()),
        }
    }
}

/// Committed work: what `tip` has gained since it left its base.
pub(crate) struct Commits {
    pub(crate) merge_base: String,
    pub(crate) tip: String,
    pub(crate) description: String,
}

impl Commits {
    pub(crate) fn between(repository: &Repository, base: &str, tip: &str) -> Result<Self, Error> {
        Self::since_nearest(repository, &[base], tip, (base, tip))
    }

    /// The current branch against the default one or, on that one, against its upstream. `None`
    /// when there is nothing to compare with.
    pub(crate) fn of_branch(repository: &Repository) -> Result<Option<Self>, Error> {
        let refs = repository
            .git("for-each-ref")
            .args(["--format=%(refname) %(symref) %(upstream)", "refs/heads", "refs/remotes"])
            .answer()?
            .unwrap_or_default();
        let refs: Vec<Vec<&str>> = refs.lines().map(|line| line.split(' ').collect()).collect();
        let find = |name: &str| refs.iter().find(|fields| fields[0] == name);
        let existing = |name: &str| find(name).map(|fields| fields[0]);
        let follow = |name: &str, column: usize| existing(find(name)?.get(column)?);

        let head = repository.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
        let head = head.as_deref().unwrap_or("HEAD");
        let upstream = follow(head, 2);
        let remotes = ["origin", "upstream"].into_iter();
        let remotes = remotes.chain(refs.iter().filter_map(|r| Some(remote_branch(r[0])?.0)));
        let announced = remotes
            .filter_map(|remote| follow(&format!("refs/remotes/{remote}/HEAD"), 1))
            .find_map(|name| Some(remote_branch(name)?.1));
        let configured = repository.git("config").arg("init.defaultBranch").answer()?;
        let names = [announced, Some("main"), Some("master"), configured.as_deref(), Some("trunk")];
        // The local copy may be stale or ahead, so every copy has a say in the merge base.
        let copies = |name: &str| -> Vec<&str> {
            let local = existing(&format!("refs/heads/{name}"));
            let all = refs.iter().map(|fields| fields[0]);
            let remote = all.filter(|r| remote_branch(r).is_some_and(|(_, branch)| branch == name));
            local.into_iter().chain(remote).collect()
        };
        let default = names.into_iter().flatten().map(copies).find(|copies| !copies.is_empty());

        let bases = match (default, upstream) {
            (Some(copies), _) if copies[0] != head => copies,
            (_, Some(upstream)) => vec![upstream],
            (Some(copies), None) => copies[1..].to_vec(),
            (None, None) if refs.iter().all(|fields| fields[0] == head) => Vec::new(),
            (None, None) => return Err(Error::NoDefaultBranch),
        };
        let Some(base) = bases.first() else { return Ok(None) };
        Self::since_nearest(repository, &bases, "HEAD", (short(base), short(head))).map(Some)
    }

    fn since_nearest(
        repository: &Repository,
        bases: &[&str],
        tip: &str,
        (base_name, tip_name): (&str, &str),
    ) -> Result<Self, Error> {
        let resolve = |revision: &str| match repository.commit(revision)? {
            Some(id) => Ok(id),
            None if revision == "HEAD" => Err(Error::NoCommit(repository.root.clone())),
            None => Err(Error::BadRevision(revision.to_owned())),
        };
        let tip = resolve(tip)?;
        let bases = bases.iter().map(|base| resolve(base)).collect::<Result<Vec<_>, _>>()?;
        let merge_base = repository.git("merge-base").arg(&tip).args(bases).answer()?;
        let merge_base =
            merge_base.ok_or_else(|| Error::NoMergeBase(base_name.into(), tip_name.into()))?;
        Ok(Self { merge_base, tip, description: format!("{tip_name} against {base_name}") })
    }
}

/// The remote and the branch of `refs/remotes/REMOTE/BRANCH`.
fn remote_branch(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("refs/remotes/")?.split_once('/')
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/")).unwrap_or(name)
}
