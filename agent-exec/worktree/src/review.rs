//! The change under review, as text for a child that cannot run git.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::command::{DIFF_FLAGS, Git};
use crate::diff_spec::{Commits, DiffSpec};
use crate::error::{At, Error, if_present};
use crate::raw_path::{fields, from_bytes, names, to_bytes};
use crate::repository::Repository;
use crate::stamp::{Kind, SNIFF_BYTES, Stamp, is_binary};
use agent_policy::has_secret_name;

/// Untracked text past this size and the diff's own limit is named without being loaded.
const HUGE_FILE: usize = 8 << 20;
/// The most that the closing note of a cut diff takes.
const NOTE_BYTES: usize = 4096;

/// A change to review.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReviewDiff {
    /// The patch, with paths from the repository's root. If cut, it ends with a note that names
    /// the files left out.
    pub text: String,
    /// What was compared, such as `uncommitted changes` or `feature against main`.
    pub description: String,
    /// Whether part of the change did not fit.
    pub cut: bool,
    /// Untracked files that are not in the text because they look like secrets, or cannot be read
    /// to tell.
    pub withheld: Vec<String>,
}

impl ReviewDiff {
    /// Whether there is nothing to review.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

/// The change that `spec` selects in the whole repository around `cwd`, in at most `max_bytes`
/// (or the hundred or so that it takes to say it was cut).
///
/// # Errors
///
/// Outside a repository, for a revision that names no commit, and when git fails.
pub fn review_diff(cwd: &Path, spec: &DiffSpec, max_bytes: usize) -> Result<ReviewDiff, Error> {
    let (repository, _) = Repository::discover(cwd)?;
    let review = Review { repository: &repository, max_bytes };
    match spec {
        DiffSpec::Range { base, tip } => review.commits(Commits::between(&repository, base, tip)?),
        DiffSpec::Base(base) => {
            let commits = Commits::between(&repository, base, "HEAD")?;
            review.working_tree(&commits.merge_base, format!("the working tree against {base}"))
        }
        DiffSpec::Bare => {
            let head = repository.commit("HEAD")?;
            let from = repository.or_empty_tree(head.clone())?;
            let uncommitted = review.working_tree(&from, "uncommitted changes".to_owned())?;
            if !uncommitted.is_empty() || head.is_none() {
                return Ok(uncommitted);
            }
            let Some(commits) = Commits::of_branch(&repository)? else { return Ok(uncommitted) };
            Ok(ReviewDiff { withheld: uncommitted.withheld, ..review.commits(commits)? })
        }
    }
}

struct Review<'a> {
    repository: &'a Repository,
    max_bytes: usize,
}

/// What becomes of an untracked path.
enum Untracked {
    Sent,
    Withheld,
    TooLarge,
    NotAFile,
}

impl Review<'_> {
    fn commits(&self, commits: Commits) -> Result<ReviewDiff, Error> {
        let diff = || self.repository.git("diff-tree");
        let (text, cut) = self.render(diff, &[&commits.merge_base, &commits.tip], &[])?;
        Ok(ReviewDiff { text, cut, description: commits.description, withheld: Vec::new() })
    }

    /// Works on a copy of the index that also lists the untracked files, so one diff covers all.
    fn working_tree(&self, from: &str, description: String) -> Result<ReviewDiff, Error> {
        let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
        let index = std::path::absolute(scratch.path().join("index")).at(scratch.path())?;
        let real = self.repository.git_dir.join("index");
        if_present(copy_with_time(&real, &index)).at(&real)?;
        let git = |name| self.repository.git(name).env("GIT_INDEX_FILE", &index);
        git("update-index")
            .args(["-q", "--unmerged", "--ignore-submodules", "--refresh"])
            .answer()?;

        let (mut entries, mut withheld, mut too_large) = (Vec::new(), Vec::new(), Vec::new());
        // An entry with no file times is read from the working tree, so its id is never looked up.
        let entry = format!("100644 {}\t", "1".repeat(from.len()));
        for path in self.repository.untracked()? {
            match self.classify(&path).unwrap_or(Untracked::Withheld) {
                Untracked::Sent => {
                    entries.extend([entry.as_bytes(), to_bytes(&path), b"\0"].concat())
                }
                Untracked::Withheld => withheld.push(path),
                Untracked::TooLarge => too_large.push(path),
                Untracked::NotAFile => {}
            }
        }
        if !entries.is_empty() {
            git("update-index").args(["-z", "--index-info"]).input(&entries)?.output()?;
        }
        let (text, cut) = self.render(|| git("diff-index"), &[from], &too_large)?;
        Ok(ReviewDiff { text, cut, description, withheld: names(withheld) })
    }

    fn classify(&self, path: &Path) -> std::io::Result<Untracked> {
        let file = self.repository.root.join(path);
        let stamp = Stamp::from(fs::symlink_metadata(&file)?);
        match stamp.kind() {
            Kind::Link => return Ok(Untracked::Sent),
            kind if !kind.is_regular() => return Ok(Untracked::NotAFile),
            _ if has_secret_name(path) => return Ok(Untracked::Withheld),
            _ => {}
        }
        let (mut reader, mut content) = (stamp.open(&file)?, Vec::new());
        reader.by_ref().take(SNIFF_BYTES as u64).read_to_end(&mut content)?;
        // An attribute can have git show a binary file as text, so those are searched too.
        let limit = self.max_bytes.max(HUGE_FILE) as u64;
        if stamp.len > limit && !is_binary(&content) {
            return Ok(Untracked::TooLarge);
        }
        reader.take(self.max_bytes as u64).read_to_end(&mut content)?;
        Ok(if agent_policy::holds_credential(&content) {
            Untracked::Withheld
        } else {
            Untracked::Sent
        })
    }

    /// The patch, and whether it is cut.
    fn render(
        &self,
        diff: impl Fn() -> Git,
        revisions: &[&str],
        too_large: &[PathBuf],
    ) -> Result<(String, bool), Error> {
        let diff = |format: &[&str]| {
            diff().may_fetch().args(DIFF_FLAGS).args(format).args(revisions).arg("--")
        };
        let patch = diff(&["--patch"]).first_bytes(self.max_bytes.saturating_add(1))?;
        let mut text = String::from_utf8_lossy(&patch).into_owned();
        if text.len() <= self.max_bytes && too_large.is_empty() {
            return Ok((text, false));
        }

        let room = NOTE_BYTES.min(self.max_bytes / 2);
        let mut left_out = too_large.to_vec();
        if text.len() > self.max_bytes - room {
            let kept = &text.as_bytes()[..self.max_bytes - room];
            let end = memchr::memrchr(b'\n', kept).map_or(0, |newline| newline + 1);
            // A file is whole only if the next one's header starts within or right at the cut.
            let headers = memchr::memmem::find_iter(text.as_bytes(), "\ndiff --git ");
            let whole = headers.take_while(|&newline| newline < end).count();
            text.truncate(end);
            left_out.extend(files_after(&diff(&["--name-status", "-z"]).output()?, whole));
        }
        Ok((text + &cut_note(&left_out, room), true))
    }
}

/// Git trusts an entry only if it is older than the index, so the copy must not look newer.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let (mut source, mut copy) = (File::open(from)?, File::create(to)?);
    std::io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

/// The files of `--name-status` output that the patch's first `whole` sections do not finish.
fn files_after(statuses: &[u8], whole: usize) -> Vec<PathBuf> {
    let (mut fields, mut sections, mut files) = (fields(statuses), 0, Vec::new());
    while let Some(status) = fields.next() {
        // A file that became a link is shown as a deletion and an addition.
        sections += if status == b"T" { 2 } else { 1 };
        let path = fields.nth(usize::from(status.starts_with(b"R")));
        files.extend(path.filter(|_| sections > whole).map(|path| from_bytes(path).to_owned()));
    }
    files
}

fn cut_note(left_out: &[PathBuf], room: usize) -> String {
    let mut note = "[The diff is cut here. Left out, wholly or in part:".to_owned();
    let ending = |count| format!("\nand {count} more files]\n");
    for (named, path) in left_out.iter().enumerate() {
        let line = format!("\n{path:?}");
        let rest = ending(left_out.len() - named);
        if note.len() + line.len() + rest.len() > room {
            return note + &rest;
        }
        note += &line;
    }
    note + "]\n"
}
