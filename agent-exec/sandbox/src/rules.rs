//! What a command may do with each path.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each path stands for all below it too, and the rule on the longest path holds. A path that does
/// not exist has no effect.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Rules {
    /// These can be read and written.
    pub writable: Vec<PathBuf>,
    /// These can be read, though they lie in something hidden.
    pub readable: Vec<PathBuf>,
    /// These can't be changed or moved, though they lie in something writable. A link is kept as
    /// it is, and what it leads to is not meant. This needs [`has_exceptions`](crate::has_exceptions).
    pub read_only: Vec<PathBuf>,
    /// These can't be read. Without [`has_exceptions`](crate::has_exceptions) their names can still
    /// be listed, one in something writable can be overwritten, and a file that is later made in a
    /// directory above one can't be read.
    pub hidden: Vec<PathBuf>,
    /// Those of `hidden` that must stay so if somebody outside replaces them. On Linux, nothing that
    /// is later made in a directory above one can then be read.
    pub replaceable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

/// The paths at which access changes, with links resolved. A directory comes before its contents.
pub(crate) struct Layout(pub(crate) BTreeMap<PathBuf, Access>);

impl Rules {
    /// A command that starts in `cwd`, under these rules.
    ///
    /// Keep it for as long as its child lives. On a Windows drive under WSL2, dropping it takes
    /// away what the child may write there.
    ///
    /// # Errors
    ///
    /// Where there is no [`confinement`](crate::confinement), and where `read_only` can't be enforced.
    pub fn command(&self, program: &Path, cwd: &Path) -> io::Result<Command> {
        let replaceable = Layout::of(&Self { hidden: self.replaceable.clone(), ..Self::default() });
        let mut command = crate::native::command(program, cwd, &Layout::of(self), &replaceable)?;
        command.current_dir(cwd);
        Ok(command)
    }
}

impl Layout {
    pub(crate) fn of(rules: &Rules) -> Self {
        let real = |paths: &[PathBuf]| {
            paths.iter().flat_map(|path| path.canonicalize()).collect::<Vec<_>>()
        };
        let itself = |path: &PathBuf| {
            let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
            real.symlink_metadata().is_ok().then_some(real)
        };
        // A later list wins where two name the same path. Each gives a least and a most access.
        let lists = [
            (real(&rules.readable), Access::Read, Access::Write),
            (real(&rules.writable), Access::Write, Access::Write),
            (rules.read_only.iter().filter_map(itself).collect(), Access::Hidden, Access::Read),
            (real(&rules.hidden), Access::Hidden, Access::Hidden),
        ];
        let mut bounds = BTreeMap::<_, Vec<_>>::new();
        for (paths, least, most) in lists {
            paths.into_iter().for_each(|path| bounds.entry(path).or_default().push((least, most)));
        }
        let mut layout = Self(BTreeMap::new());
        for (path, bounds) in bounds {
            let inherited = layout.access(&path);
            let access = bounds
                .into_iter()
                .fold(inherited, |access, (least, most)| access.clamp(least, most));
            if access != inherited {
                layout.0.insert(path, access);
            }
        }
        layout
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|part| self.0.get(part).copied()).unwrap_or(Access::Read)
    }

    pub(crate) fn with(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(move |(_, own)| **own == access).map(|(path, _)| path.as_path())
    }

    /// The writable directories that lead to a path with less access. Renaming one would carry
    /// that path away from its name.
    pub(crate) fn directories_to_pin(&self) -> impl Iterator<Item = &Path> {
        let restricted = self.0.iter().filter(|(_, access)| **access != Access::Write);
        let is_movable =
            |dir: &&Path| self.access(dir) == Access::Write && !self.0.contains_key(*dir);
        restricted.flat_map(move |(path, _)| path.ancestors().skip(1).take_while(is_movable))
    }
}
