//! What the machine offers and what its user has set.

use std::{collections::BTreeMap, path::PathBuf};

use crate::tool::Vocabulary;
use crate::{MAX_PROMPT_BYTES, PROTECTED, Tool};

/// The facts about a machine that a decision rests on.
#[derive(Clone, Debug)]
pub struct Host {
    /// Every target, in the order in which an installed one is picked.
    pub targets: Vec<TargetProfile>,
    /// The target for agents that name none.
    pub default_target: Option<String>,
    /// How deep runs may nest. At 1 a run starts no other.
    pub max_depth: u32,
    /// Whether the kernel can confine a child's writes.
    pub can_confine: bool,
    /// The user's home, with links resolved. No writer's directory may contain it.
    pub home: Option<PathBuf>,
    /// depute's settings and state, with links resolved. No writer may reach them.
    pub own_files: Vec<PathBuf>,
}

impl Host {
    /// A machine with these targets, a kernel that confines, and no nesting. Set `home` and
    /// `own_files` too, or no writer is kept from them.
    pub fn new(targets: Vec<TargetProfile>) -> Self {
        Self {
            targets,
            default_target: None,
            max_depth: 1,
            can_confine: true,
            home: None,
            own_files: Vec::new(),
        }
    }

    pub(crate) fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.targets.iter().flat_map(|target| target.tool_names).collect())
    }

    pub(crate) fn protected_names(&self) -> impl Iterator<Item = &&str> {
        PROTECTED.iter().chain(self.targets.iter().flat_map(|target| target.folders))
    }
}

/// What policy needs to know of a target.
#[derive(Clone, Debug)]
pub struct TargetProfile {
    /// Its name in requests.
    pub name: String,
    /// What keeps it within its grant.
    pub kind: TargetKind,
    /// Whether its program was found.
    pub installed: bool,
    /// The names of its vendor's models, in lower case. A `*` at either end stands for any text.
    pub model_names: &'static [&'static str],
    /// The `provider/` that may stand before one of those names.
    pub providers: &'static [&'static str],
    /// The names under which a project keeps its hooks and settings, besides [`PROTECTED`].
    pub folders: &'static [&'static str],
    /// Its own names for tools. Any agent file or request may use them.
    pub tool_names: &'static [(Tool, &'static str)],
    /// Aliases, and the model that each stands for.
    pub models: BTreeMap<String, String>,
    /// The longest prompt that it takes, in characters.
    pub max_prompt_chars: usize,
}

impl TargetProfile {
    /// An installed, confined command of the user's own.
    pub fn custom(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind: TargetKind::Custom { confine: true },
            installed: true,
            model_names: &[],
            providers: &[],
            folders: &[],
            tool_names: &[],
            models: BTreeMap::new(),
            max_prompt_chars: MAX_PROMPT_BYTES,
        }
    }
}

/// What keeps a target within its grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// A vendor's CLI that removes tools one by one, and that the kernel confines as well.
    Tools,
    /// A vendor's CLI that does everything through a shell in a sandbox of its own.
    Sandboxed,
    /// A command that only the kernel can hold.
    Custom {
        /// False when the user chose to let it run free.
        confine: bool,
    },
}
