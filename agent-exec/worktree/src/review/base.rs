//! Which change to review, and the commits that it lies between.

use std::path::Path;
use std::time::Instant;

use crate::Error;
use crate::repository::Repository;

/// The value of `--diff`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DiffSpec {
    /// The uncommitted work or, where none can be sent, the branch against the default branch.
    Bare,
    /// The branch against the default branch, and the uncommitted work with it.
    Whole,
    /// From the merge base with this revision to the working tree.
    Base(String),
    /// From `HEAD`, or from the merge base with this revision, to the index.
    Staged(Option<String>),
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

    /// Whether it names revisions that the repository around `cwd` can compare.
    pub fn names_revisions_in(&self, cwd: &Path, deadline: Option<Instant>) -> bool {
        let (base, tip) = match self {
            Self::Bare | Self::Whole | Self::Staged(_) => return false,
            Self::Base(base) => (base, "HEAD"),
            Self::Range { base, tip } => (base, tip.as_str()),
        };
        Repository::discover(cwd, deadline)
            .and_then(|(found, _)| Commits::between(&found, base, tip))
            .is_ok()
    }
}

/// The usual names of a default branch, the likeliest first.
const USUAL: [&str; 3] = ["main", "master", "trunk"];

/// Names of a default branch that is often kept beside one of those.
const LONG_LIVED: [&str; 5] = ["develop", "development", "dev", "next", "canary"];

/// Committed work: what `tip` has gained since it left its base.
pub(crate) struct Commits {
    pub(crate) merge_base: String,
    pub(crate) tip: String,
    pub(crate) base_name: String,
    pub(crate) tip_name: String,
}

impl Commits {
    /// A branch's local copy is often stale, so its remote copies have a say in the merge base.
    pub(crate) fn between(repository: &Repository, base: &str, tip: &str) -> Result<Self, Error> {
        let tip_id = resolve(repository, tip)?;
        let is_known = repository.commit(base)?.is_some();
        let mut bases = Vec::from_iter(is_known.then_some(base));
        let may_be_a_branch = base != "HEAD" && !base.contains(['~', '^']);
        let refs = if may_be_a_branch { Refs::read(repository)? } else { Refs(Vec::new()) };
        for copy in refs.remote_copies(base) {
            // One that has the tip already, as after a push, would make the change look empty.
            let is_ancestor =
                || repository.git("merge-base").args(["--is-ancestor", &tip_id, copy]).answer();
            if !is_known || is_ancestor()?.is_none() {
                bases.push(copy);
            }
        }
        if bases.is_empty() {
            return Err(unknown(repository, base));
        }
        Self::since_nearest(repository, &bases, tip_id, tip)
    }

    /// The current branch against the default one or, on that one, against its upstream. `None`
    /// when the branch is the default one and has no upstream, or is all that there is.
    /// With `unpushed`, the commits that only the local default branch has count as the branch's.
    pub(crate) fn of_branch(
        repository: &Repository,
        unpushed: bool,
    ) -> Result<Option<Self>, Error> {
        let (refs, head) = (Refs::read(repository)?, repository.branch()?);
        let keys = r"^(init\.defaultbranch|remote\..*\.(fetch|url))$";
        let settings =
            repository.git("config").args(["--get-regexp", keys]).answer()?.unwrap_or_default();
        let configured = settings
            .lines()
            .filter_map(|line| line.strip_prefix("init.defaultbranch "))
            .next_back();
        let is_clone =
            is_shallow(repository) || settings.lines().any(|line| line.starts_with("remote."));
        let has_every_branch = settings.contains("refs/heads/*:");

        // A clone of one branch may announce that branch, whichever is the default. So does a clone
        // of somebody's checkout, which makes the current branch the last guess.
        let is_sure =
            |name: &str| name != short(&head) || (has_every_branch && LONG_LIVED.contains(&name));
        let (sure, last_guess) = (
            refs.announced().filter(|name| is_sure(name)),
            refs.announced().filter(|_| has_every_branch),
        );
        let names = sure.into_iter().chain(USUAL).chain(configured).chain(last_guess);
        let copies = |name: &str| {
            let local = refs.find(&format!("refs/heads/{name}")).map(|local| local.name.as_str());
            Vec::from_iter(local.into_iter().chain(refs.remote_copies(name)))
        };
        let mut bases = match names.map(copies).find(|copies| !copies.is_empty()) {
            Some(copies) => copies,
            None if !is_clone && refs.0.len() == 1 && refs.0[0].name == head => return Ok(None),
            None => return Err(Error::NoDefaultBranch),
        };
        bases.retain(|base| *base != head);
        if unpushed && bases.iter().any(|base| remote_branch(base).is_some()) {
            bases.retain(|base| remote_branch(base).is_some());
        }
        if bases.is_empty() {
            return Ok(None);
        }
        Self::since_nearest(repository, &bases, resolve(repository, "HEAD")?, short(&head))
            .map(Some)
    }

    fn since_nearest(
        repository: &Repository,
        bases: &[&str],
        tip: String,
        tip_name: &str,
    ) -> Result<Self, Error> {
        let (base_name, tip_name) = (short(bases[0]).to_owned(), tip_name.to_owned());
        match repository.git("merge-base").arg(&tip).args(bases).answer()? {
            Some(merge_base) => Ok(Self { merge_base, tip, base_name, tip_name }),
            None => Err(Error::NoMergeBase(base_name, tip_name)),
        }
    }

    pub(crate) fn description(&self) -> String {
        format!("{} against {}", self.tip_name, self.base_name)
    }
}

fn resolve(repository: &Repository, revision: &str) -> Result<String, Error> {
    match repository.commit(revision)? {
        Some(id) => Ok(id),
        None if revision == "HEAD" => Err(Error::NoCommit(repository.root.clone())),
        None => Err(unknown(repository, revision)),
    }
}

fn is_shallow(repository: &Repository) -> bool {
    repository.common_dir().join("shallow").exists()
}

fn unknown(repository: &Repository, revision: &str) -> Error {
    let error = if is_shallow(repository) { Error::NotInShallowClone } else { Error::BadRevision };
    error(revision.to_owned())
}

/// The local and remote branches.
struct Refs(Vec<Ref>);

struct Ref {
    name: String,
    /// What a symbolic ref stands for.
    target: String,
    upstream: String,
}

impl Refs {
    fn read(repository: &Repository) -> Result<Self, Error> {
        let format = "--format=%(refname) %(symref) %(upstream)";
        let git = repository.git("for-each-ref").args([format, "refs/heads", "refs/remotes"]);
        let each = |line: &str| {
            let mut words = line.split(' ');
            let [name, target, upstream] =
                [(); 3].map(|()| words.next().unwrap_or_default().to_owned());
            Ref { name, target, upstream }
        };
        Ok(Self(git.answer()?.unwrap_or_default().lines().map(each).collect()))
    }

    fn find(&self, name: &str) -> Option<&Ref> {
        self.0.iter().find(|known| known.name == name)
    }

    /// The project's own remotes. Any other may be a contributor's fork, whose default branch
    /// holds the very commits under review, so it counts only where these are missing.
    fn remotes(&self) -> Vec<&str> {
        let mut all: Vec<_> =
            self.0.iter().filter_map(|r| Some(remote_branch(&r.name)?.0)).collect();
        all.dedup();
        let own: Vec<_> =
            ["origin", "upstream"].into_iter().filter(|name| all.contains(name)).collect();
        if own.is_empty() { all } else { own }
    }

    /// The default branch, as a remote names it.
    fn announced(&self) -> Option<&str> {
        let head = |remote| self.find(&format!("refs/remotes/{remote}/HEAD"));
        self.remotes().into_iter().find_map(|remote| Some(remote_branch(&head(remote)?.target)?.1))
    }

    fn remote_copies(&self, branch: &str) -> Vec<&str> {
        let upstream =
            self.find(&format!("refs/heads/{branch}")).map(|local| local.upstream.clone());
        let upstream =
            upstream.filter(|name| remote_branch(name).is_some_and(|(_, own)| own == branch));
        let named =
            self.remotes().into_iter().map(|remote| format!("refs/remotes/{remote}/{branch}"));
        let copies = upstream.into_iter().chain(named).filter_map(|name| self.find(&name));
        let mut copies: Vec<_> = copies.map(|copy| copy.name.as_str()).collect();
        copies.dedup();
        copies
    }
}

/// The remote and the branch of `refs/remotes/REMOTE/BRANCH`.
fn remote_branch(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("refs/remotes/")?.split_once('/')
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/")).unwrap_or(name)
}
