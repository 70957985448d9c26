//! What the file system says about a path, never following a link.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::fcntl::OFlag;

use crate::error::{At, Error, if_present};

/// The distinctions that git draws between paths.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, borsh::BorshSerialize, borsh::BorshDeserialize,
)]
pub(crate) enum Kind {
    Absent,
    File,
    Executable,
    Link,
    Directory,
    /// A pipe, socket or device.
    Special,
}

impl Kind {
    /// As git writes it, for the kinds that git stores.
    pub(crate) fn git_mode(self) -> Option<&'static str> {
        match self {
            Self::File => Some("100644"),
            Self::Executable => Some("100755"),
            Self::Link => Some("120000"),
            Self::Absent | Self::Directory | Self::Special => None,
        }
    }

    pub(crate) fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    pub(crate) fn has_content(self) -> bool {
        self.is_regular() || self == Self::Link
    }
}

/// Changes whenever its file does, to the precision of the file system's clock. The default is
/// the stamp of an absent file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub(crate) mode: u32,
    pub(crate) len: u64,
    pub(crate) inode: u64,
    /// The inode's change time in nanoseconds, which unlike the modification time can't be set.
    pub(crate) changed: u64,
}

impl From<Metadata> for Stamp {
    fn from(meta: Metadata) -> Self {
        let changed = meta.ctime().wrapping_mul(1_000_000_000).wrapping_add(meta.ctime_nsec());
        Self { mode: meta.mode(), len: meta.len(), inode: meta.ino(), changed: changed as u64 }
    }
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Result<Self, Error> {
        Ok(if_present(fs::symlink_metadata(path)).at(path)?.map(Self::from).unwrap_or_default())
    }

    /// Whether both stamp one state of one file. An archive doesn't keep every file's size.
    pub(crate) fn is_same(&self, other: Self) -> bool {
        *self == Self { len: self.len, ..other }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.mode & 0o170_000 {
            0 => Kind::Absent,
            0o100_000 if self.mode & 0o100 != 0 => Kind::Executable,
            0o100_000 => Kind::File,
            0o120_000 => Kind::Link,
            0o040_000 => Kind::Directory,
            _ => Kind::Special,
        }
    }

    /// The content of the stamped path: a file's bytes, a link's target, otherwise nothing.
    pub(crate) fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        Ok(match self.kind() {
            Kind::File | Kind::Executable => {
                // The flags matter if a link or a pipe took the file's place since the stamp.
                let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
                Box::new(File::options().read(true).custom_flags(flags).open(path)?.take(self.len))
            }
            Kind::Link => {
                Box::new(io::Cursor::new(fs::read_link(path)?.into_os_string().into_vec()))
            }
            _ => Box::new(io::empty()),
        })
    }

    /// As [`Self::open`], for a tree in which somebody may just now be putting a link in the place of
    /// a folder. No link below `root` is followed.
    pub(crate) fn open_below(&self, root: &Path, path: &Path) -> io::Result<Box<dyn Read>> {
        if !self.kind().is_regular() {
            return self.open(&root.join(path));
        }
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let step = |dir, name| nix::fcntl::openat(dir, name, flags, nix::sys::stat::Mode::empty());
        let file = path.iter().try_fold(File::open(root)?.into(), step)?;
        Ok(Box::new(File::from(file).take(self.len)))
    }

    pub(crate) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.open(path)?.read_to_end(&mut content)?;
        Ok(content)
    }
}

/// How much of a file git looks at to call it binary.
pub(crate) const SNIFF_BYTES: usize = 8000;

pub(crate) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(SNIFF_BYTES)].contains(&0)
}
