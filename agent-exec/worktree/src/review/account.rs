//! Deciding, for every changed path, whether it is sent or why it is not.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::content::{has_binary_name, is_code, text};
use super::listing::{Candidate, Listing, Side};
use super::loading::{Loader, converted};
use super::{ChangedFile, Reason, ReviewOptions};
use crate::Error;
use crate::blobs::LfsPointer;
use crate::repository::Repository;
use crate::stamp::Kind;

/// A file before and after.
pub(super) type Texts = [(Kind, String); 2];

/// Paths start at the root of the outermost repository.
#[derive(Default)]
pub(super) struct Account {
    pub(super) sent: BTreeMap<PathBuf, Texts>,
    pub(super) skipped: Vec<(PathBuf, Reason)>,
}

impl Account {
    /// From `from` to the commit `to`, or without one to the working tree.
    pub(super) fn of(
        repository: &Repository,
        from: &str,
        to: Option<&str>,
        options: &ReviewOptions,
    ) -> Result<Self, Error> {
        let mut account = Self::default();
        account.add(repository, Path::new(""), (from, to), options).map(|()| account)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.skipped.is_empty()
    }

    fn add(
        &mut self,
        repository: &Repository,
        prefix: &Path,
        (from, to): (&str, Option<&str>),
        options: &ReviewOptions,
    ) -> Result<(), Error> {
        let listing = match to {
            Some(to) => Listing::of_commits(repository, from, to)?,
            None => Listing::of_working_tree(repository, from)?,
        };
        let mut loader = Loader::new(repository, &listing.files)?;
        let (mut sent, mut skipped) = (Vec::new(), listing.skipped);
        for (path, candidate) in &listing.files {
            match judge(repository, &mut loader, (prefix, path), candidate, options) {
                Ok(texts) => sent.extend(texts.map(|texts| (path.as_path(), texts))),
                Err(reason) => skipped.push((path.clone(), reason)),
            }
        }

        let gained_crlf = |(path, [old, new]): &&(&Path, Texts)| {
            listing.files[*path].new == Side::Disk
                && new.0.is_regular()
                && new.1.contains("\r\n")
                && !old.1.contains("\r\n")
        };
        let converted =
            converted(repository, sent.iter().filter(gained_crlf).map(|file| file.0).collect())?;
        for (_, [_, new]) in sent.iter_mut().filter(|(path, _)| converted.contains(path)) {
            new.1 = new.1.replace("\r\n", "\n");
        }
        sent.retain(|(_, [old, new])| old != new);

        let mut versions = Vec::new();
        for (label, recorded) in listing.versions.iter().filter(|_| options.every_version) {
            let mut loader = Loader::new(repository, recorded)?;
            for (path, _) in sent.iter().filter(|(path, _)| recorded.contains_key(*path)) {
                let name = format!("{} ({label})", prefix.join(path).display()).into();
                match judge(repository, &mut loader, (prefix, path), &recorded[*path], options) {
                    Ok(texts) => versions.extend(texts.map(|texts| (name, texts))),
                    Err(reason) => self.skipped.push((name, reason)),
                }
            }
        }
        self.sent.extend(versions);

        let mut changed: HashSet<&Path> =
            sent.iter().map(|file| file.0).chain(skipped.iter().map(|file| &*file.0)).collect();
        let undone = listing
            .recorded
            .iter()
            .filter(|path| !listing.submodules.contains_key(*path) && changed.insert(path));
        let undone: Vec<_> = undone.map(|path| (path.clone(), Reason::Undone)).collect();
        self.sent.extend(sent.into_iter().map(|(path, texts)| (prefix.join(path), texts)));
        self.skipped
            .extend(skipped.into_iter().chain(undone).map(|(path, why)| (prefix.join(path), why)));

        for (path, sides) in &listing.submodules {
            let count = self.sent.len() + self.skipped.len();
            self.add_submodule(repository, path, prefix, sides, options)?;
            // Its working tree is back at the old commit, and the recorded one is unread.
            let is_recorded = listing.recorded.contains(path) && sides[1] == Side::Disk;
            if is_recorded && count == self.sent.len() + self.skipped.len() {
                self.skipped.push((prefix.join(path), Reason::Undone));
            }
        }
        Ok(())
    }

    fn add_submodule(
        &mut self,
        outer: &Repository,
        path: &Path,
        prefix: &Path,
        [old, new]: &[Side; 2],
        options: &ReviewOptions,
    ) -> Result<(), Error> {
        let whole_path = prefix.join(path);
        if old == new {
            return Ok(());
        }
        if let (Some(id), Side::Absent) = (old.commit(), new) {
            let removal =
                [(Kind::File, format!("Subproject commit {id}\n")), (Kind::Absent, String::new())];
            // A file may have taken its place, and is then sent as a new one.
            self.sent.entry(whole_path).or_insert(removal);
            return Ok(());
        }
        if let Some(inner) = outer.nested(path)? {
            let commits = [old, new].into_iter().filter_map(Side::commit);
            if commits.map(|id| inner.commit(id)).collect::<Result<Option<Vec<_>>, _>>()?.is_some()
            {
                let from = inner.or_empty_tree(old.commit().map(str::to_owned))?;
                return self.add(&inner, &whole_path, (&from, new.commit()), options);
            }
        }
        self.skipped.push((whole_path, Reason::Submodule));
        Ok(())
    }
}

/// The texts to compare, or `None` if the file has not changed after all.
fn judge(
    repository: &Repository,
    loader: &mut Loader,
    (prefix, path): (&Path, &Path),
    candidate: &Candidate,
    options: &ReviewOptions,
) -> Result<Option<Texts>, Reason> {
    let mut old = loader.load(path, &candidate.old, None).ok_or(Reason::Unreadable)?;
    let mut new = loader.load(path, &candidate.new, candidate.mode).ok_or(Reason::Unreadable)?;
    let is_same_lfs_file = || {
        let pointer = LfsPointer::parse(&old.bytes)
            .filter(|_| candidate.new == Side::Disk && old.kind == new.kind);
        pointer
            .is_some_and(|pointer| pointer.describes(&repository.root.join(path)).unwrap_or(false))
    };
    if (old == new && new.is_whole) || is_same_lfs_file() {
        return Ok(None);
    }
    let is_deleted = new.kind == Kind::Absent;
    if let Some(filter) = candidate.filter.as_ref().filter(|name| *name != "lfs" && !is_deleted) {
        return Err(Reason::Filtered(filter.clone()));
    }
    // Where the old file was never fetched, the new one is compared with its pointer.
    let had_pointer = !loader.follow_pointer(&mut old);
    if !loader.follow_pointer(&mut new) {
        return Err(if has_binary_name(path) {
            Reason::Binary
        } else {
            Reason::Filtered("lfs".into())
        });
    }

    let [old_text, new_text] = [&old, &new].map(|side| text(&side.bytes));
    let was_text = old_text.is_some() && !old.bytes.is_empty() && !had_pointer;
    let new_text = match new_text {
        None if was_text || is_code(path, new.kind, &new.bytes) => return Err(Reason::NotText),
        Some(text) if old_text.is_some() || !is_deleted => text,
        _ => return Err(Reason::Binary),
    };
    let file = ChangedFile {
        path: &prefix.join(path),
        is_untracked: candidate.is_untracked || is_deleted,
        content: if is_deleted { &old.bytes } else { &new.bytes },
    };
    match (options.withhold)(&file) {
        Some(Reason::Secret) if is_deleted => return Err(Reason::RemovedSecret),
        Some(reason) => return Err(reason),
        None => {}
    }
    if !new.is_whole || (was_text && !old.is_whole) {
        return Err(Reason::TooLong);
    }
    Ok(Some([(old.kind, old_text.unwrap_or_else(|| "[binary]\n".into())), (new.kind, new_text)]))
}
