//! Single files as the base of a change has them, for the rules that a branch must not rewrite.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::error::{At, Error};
use crate::raw_path::{fields, from_bytes, to_bytes};
use crate::repository::Repository;

const MOST_LINK_HOPS: usize = 8;
const GENERATED: &str = "linguist-generated";

/// A temporary folder that holds those files of a commit that have been asked for.
pub struct BaseFiles<'a> {
    repository: &'a Repository,
    /// The files that have not been fetched: whether each is a link, and its object.
    unfetched: BTreeMap<PathBuf, (bool, String)>,
    root: PathBuf,
    _delete_on_drop: TempDir,
}

impl<'a> BaseFiles<'a> {
    pub(super) fn of(repository: &'a Repository, commit: &str) -> Result<Self, Error> {
        let listing = repository.git("ls-tree").args(["-r", "-z", commit]).output()?;
        let entry = |line: &[u8]| {
            let (about, path) = line.split_at(memchr::memchr(b'\t', line)?);
            let (mode, id) = str::from_utf8(about).ok()?.split_once(" blob ")?;
            let path = from_bytes(&path[1..]);
            let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
            is_plain.then(|| (path.to_owned(), (mode == "120000", id.to_owned())))
        };
        let dir = tempfile::tempdir().at(&std::env::temp_dir())?;
        let root = dir.path().canonicalize().at(dir.path())?;
        Ok(Self {
            repository,
            unfetched: fields(&listing).filter_map(entry).collect(),
            root,
            _delete_on_drop: dir,
        })
    }

    /// The folder, which stands for the repository's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The commit's files that have not been fetched, from its root.
    pub fn unfetched(&self) -> impl Iterator<Item = &Path> {
        self.unfetched.keys().map(PathBuf::as_path)
    }

    /// Writes these files, and what the links on their way lead to. Of a folder it writes the
    /// Markdown files. A path starts at the root. Returns whether it wrote anything.
    ///
    /// # Errors
    ///
    /// When git fails, or the folder can't be written.
    pub fn fetch(&mut self, mut wanted: Vec<PathBuf>) -> Result<bool, Error> {
        let count = self.unfetched.len();
        for _ in 0..MOST_LINK_HOPS {
            let paths: Vec<_> = wanted
                .iter()
                .filter_map(|path| self.resolved(path))
                .flat_map(|path| self.needed_for(&path))
                .collect();
            let entries: Vec<_> =
                paths.iter().filter_map(|path| self.unfetched.remove_entry(path)).collect();
            let ids: Vec<_> = entries.iter().map(|(_, (_, id))| id.as_str()).collect();
            let blobs = self.repository.blobs(&ids)?;
            let mut has_link = false;
            for (path, (is_link, id)) in &entries {
                let (file, content) =
                    (self.root.join(path), blobs.get(id.as_str()).map_or(&[][..], Vec::as_slice));
                let dir = file.parent().unwrap_or(&self.root);
                // Only a damaged tree has a file below a link, which must not lead the write elsewhere.
                if dir.ancestors().take_while(|dir| *dir != self.root).any(Path::is_symlink) {
                    continue;
                }
                fs::create_dir_all(dir).at(dir)?;
                if *is_link {
                    std::os::unix::fs::symlink(from_bytes(content), &file).at(&file)?;
                    wanted.push(path.clone());
                    has_link = true;
                } else {
                    std::io::Write::write_all(&mut fs::File::create_new(&file).at(&file)?, content)
                        .at(&file)?;
                }
            }
            if !has_link {
                break;
            }
        }
        Ok(self.unfetched.len() < count)
    }

    /// With `..` and the links that have been fetched resolved. `None` if it leads out of the root.
    fn resolved(&self, path: &Path) -> Option<PathBuf> {
        let (mut real, mut hops) = (PathBuf::new(), 0);
        let mut rest: Vec<PathBuf> = path.iter().rev().map(PathBuf::from).collect();
        while let Some(part) = rest.pop() {
            match (part.components().next(), self.root.join(&real).join(&part).read_link()) {
                (Some(Component::Normal(_)), Ok(target)) if hops < MOST_LINK_HOPS => {
                    rest.extend(target.iter().rev().map(PathBuf::from));
                    hops += 1;
                }
                (Some(Component::Normal(name)), _) => real.push(name),
                (Some(Component::ParentDir), _) if real.pop() => {}
                (Some(Component::CurDir), _) => {}
                _ => return None,
            }
        }
        Some(real).filter(|real| !real.as_os_str().is_empty())
    }

    /// The file at `path` or a link above it, and the Markdown files and links below it.
    fn needed_for(&self, path: &Path) -> Vec<PathBuf> {
        let after = self.unfetched.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        let below = after.take_while(|(own, _)| own.starts_with(path));
        let below = below.filter(|(own, (is_link, _))| {
            *is_link || own.extension().is_some_and(|own| own == "md")
        });
        path.ancestors().map(Path::to_owned).chain(below.map(|(own, _)| own.clone())).collect()
    }

    /// Those of `paths` that the commit's `.gitattributes` files mark as `linguist-generated`.
    ///
    /// # Errors
    ///
    /// When git fails.
    pub fn generated(&mut self, paths: &[&Path]) -> Result<HashSet<PathBuf>, Error> {
        let files: Vec<_> = self
            .unfetched()
            .filter(|path| path.ends_with(".gitattributes"))
            .map(Path::to_owned)
            .collect();
        self.fetch(files.clone())?;
        let has_mark = |file: &PathBuf| {
            fs::read(self.root.join(file))
                .is_ok_and(|text| memchr::memmem::find(&text, GENERATED.as_bytes()).is_some())
        };
        if !files.iter().any(has_mark) {
            return Ok(HashSet::new());
        }
        // With no index, git has only the folder to take attributes from.
        let copy =
            Repository::open(&self.root, &self.repository.git_dir, self.repository.deadline)?;
        let git = copy
            .git("check-attr")
            .env("GIT_INDEX_FILE", self.root.join(".git-index"))
            .args(["-z", "--stdin", GENERATED]);
        let output = git
            .input(
                paths.iter().flat_map(|path| [to_bytes(path), b"\0"]).collect::<Vec<_>>().concat(),
            )
            .output()?;
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let marked =
            fields.as_chunks().0.iter().filter(|[_, _, value]| matches!(*value, b"set" | b"true"));
        Ok(marked.map(|[path, _, _]| from_bytes(path).to_owned()).collect())
    }
}
