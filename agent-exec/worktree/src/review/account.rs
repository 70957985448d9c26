//! Deciding, for every changed path, whether it is sent or why it is not.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::baseline::Texts;
use super::content::{has_binary_name, is_code, text_of};
use super::listing::{Candidate, Listing, Side};
use super::loading::{Content, Loader, converted};
use super::{ChangedFile, Reason, ReviewOptions};
use crate::blobs::LfsPointer;
use crate::repository::Repository;
use crate::stamp::Kind;
use crate::{ChangeSet, Error};

/// The later side of a comparison.
#[derive(Clone, Copy)]
pub(super) enum To<'a> {
    Commit(&'a str),
    Index,
    WorkingTree,
}

/// Paths start at the root of the outermost repository.
#[derive(Default)]
pub(super) struct Account {
    pub(super) sent: BTreeMap<PathBuf, Texts>,
    pub(super) skipped: Vec<(PathBuf, Reason)>,
}

impl Account {
    /// From the commit or tree `from`.
    pub(super) fn of(
        repository: &Repository,
        from: &str,
        to: To,
        options: &ReviewOptions,
    ) -> Result<Self, Error> {
        let mut account = Self::default();
        account.add(repository, Path::new(""), (from, to), options).map(|()| account)
    }

    /// What a run changed.
    pub(super) fn of_change_set(set: &ChangeSet, options: &ReviewOptions) -> Result<Self, Error> {
        let mut account = Self::default();
        for [before, after] in set.changes() {
            let path = &before.path;
            let [old, new] = [before, after].map(|entry| {
                let kind =
                    Some(entry.kind()).filter(|kind| kind.has_content()).unwrap_or(Kind::Absent);
                set.archive.read(entry).map(|bytes| Content { kind, bytes, is_whole: true })
            });
            let (old, new) = (old?, new?);
            if old != new {
                let is_new = old.kind == Kind::Absent;
                let texts = texts_of(path, [old, new], (is_new, false), options);
                match if (options.select)(path) { texts } else { Err(Reason::Excluded) } {
                    Ok(texts) => drop(account.sent.insert(path.to_path_buf(), texts)),
                    Err(reason) => account.skipped.push((path.to_path_buf(), reason)),
                }
            }
        }
        Ok(account)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.skipped.is_empty()
    }

    fn add(
        &mut self,
        repository: &Repository,
        prefix: &Path,
        (from, to): (&str, To),
        options: &ReviewOptions,
    ) -> Result<(), Error> {
        let mut listing = match to {
            To::Commit(to) => Listing::of_commits(repository, from, to)?,
            To::Index => Listing::of_index(repository, from)?,
            To::WorkingTree => Listing::of_working_tree(repository, from)?,
        };
        let unwanted =
            listing.files.extract_if(.., |path, _| !(options.select)(&prefix.join(path)));
        listing.skipped.extend(unwanted.map(|(path, _)| (path, Reason::Excluded)));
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
                return self.add(
                    &inner,
                    &whole_path,
                    (&from, new.commit().map_or(To::WorkingTree, To::Commit)),
                    options,
                );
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

    texts_of(&prefix.join(path), [old, new], (candidate.is_untracked, had_pointer), options)
        .map(Some)
}

/// The two sides of a changed file as text, unless they are not to be sent.
fn texts_of(
    path: &Path,
    [old, new]: [Content; 2],
    (is_untracked, had_pointer): (bool, bool),
    options: &ReviewOptions,
) -> Result<Texts, Reason> {
    let is_deleted = new.kind == Kind::Absent;
    let [old_text, new_text] = [&old, &new].map(|side| text_of(&side.bytes));
    let was_text = old_text.is_some() && !old.bytes.is_empty() && !had_pointer;
    let new_text = match new_text {
        None if was_text || is_code(path, new.kind, &new.bytes) => return Err(Reason::NotText),
        Some(text) if old_text.is_some() || !is_deleted => text,
        _ => return Err(Reason::Binary),
    };
    let file = ChangedFile {
        path,
        is_untracked: is_untracked || is_deleted,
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
    Ok([(old.kind, old_text.unwrap_or_else(|| "[binary]\n".into())), (new.kind, new_text)])
}
