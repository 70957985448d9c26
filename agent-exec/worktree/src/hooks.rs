//! The files from which git takes commands to run, wherever its settings have put them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::Error;
use crate::command::Git;
use crate::raw_path::{fields, from_bytes};
use crate::repository::GitDirs;

const HOOKS: [&str; 20] = [
    "applypatch-msg",
    "commit-msg",
    "fsmonitor-watchman",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-index-change",
    "post-merge",
    "post-rewrite",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-commit",
    "pre-merge-commit",
    "pre-push",
    "pre-rebase",
    "pre-receive",
    "prepare-commit-msg",
    "reference-transaction",
    "sendemail-validate",
    "update",
];

/// The active hooks folder of the working tree at `root`, the hooks in it that are links, and each
/// file of settings that git reads or would read there. They are absolute, and need not exist.
///
/// # Errors
///
/// When git cannot read its settings.
pub fn hooks_and_settings(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = Git::new(root, &[], "config").args(["-z", "--list", "--show-origin"]).output()?;
    let expand = |base: &Path, value: &[u8]| match (
        from_bytes(value).strip_prefix("~"),
        std::env::home_dir(),
    ) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => tidy(&base.join(from_bytes(value))),
    };
    let mut paths = Vec::new();
    let mut folder = GitDirs::of(root).map(|dirs| dirs.common.join("hooks"));
    for [origin, setting] in Vec::from_iter(fields(&listed)).as_chunks().0 {
        let Some(file) = origin.strip_prefix(b"file:").map(|file| expand(root, file)) else {
            continue;
        };
        let (key, value) =
            setting.split_at(memchr::memchr(b'\n', setting).unwrap_or(setting.len()));
        match (key, value.get(1..).unwrap_or_default()) {
            (_, b"") => {}
            (b"core.hookspath", value) => folder = Some(expand(root, value)),
            (b"core.fsmonitor", value) if value.contains(&b'/') => paths.push(expand(root, value)),
            // The condition of an `includeIf` may come to hold later.
            (key, value) if key.starts_with(b"include") && key.ends_with(b".path") => {
                paths.push(expand(file.parent().unwrap_or(root), value));
            }
            _ => {}
        }
        paths.push(file);
    }
    if let Some(folder) = folder {
        let hooks = HOOKS.map(|name| folder.join(name));
        if root.starts_with(&folder) {
            paths.extend(hooks);
        } else {
            paths.extend(hooks.into_iter().filter(|hook| fs::read_link(hook).is_ok()));
            // Husky's hooks, in `.husky/_`, each run the script of the same name one folder up.
            let above = folder.parent().filter(|above| folder.ends_with("_") && *above != root);
            paths.push(above.unwrap_or(&folder).to_owned());
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Without `.` and `..`.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                tidy = fs::canonicalize(tidy.join("..")).unwrap_or_else(|_| tidy.with_file_name(""))
            }
            other => tidy.push(other),
        }
    }
    tidy.components().collect()
}
