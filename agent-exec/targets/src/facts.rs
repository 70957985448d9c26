//! What doesn't change about a CLI.

use agent_policy::{MAX_PROMPT_BYTES, TargetKind, Tool};

/// A driver's constants. Start from [`Facts::DEFAULT`], which claims nothing of a CLI.
pub struct Facts {
    /// The driver's name. A vendor's CLI is also a target of this name, and has it on `PATH`.
    pub name: &'static str,
    /// What keeps it within its grant.
    pub kind: TargetKind,
    /// What its own rules hold it to.
    pub enforces: Enforces,
    /// The names under which a project keeps its hooks and settings. No writer may change them.
    pub folders: &'static [&'static str],
    /// Its names for the tools that can be granted. Agent files may use them on any target.
    pub tools: &'static [(Tool, &'static str)],

    /// The version that is pinned for the tests.
    pub tested_version: &'static str,
    /// The oldest version that the tests run on.
    pub oldest_version: &'static str,

    /// How to sign in, as a sentence.
    pub sign_in: &'static str,
    /// The variables that hold its keys. `setup` forwards them even while they are unset.
    pub keys: &'static [&'static str],
    /// Parts of the names of other variables that choose its account or provider.
    pub account_variables: &'static [&'static str],
    /// Variables by which this CLI, as a parent, would change how a child behaves.
    pub markers: &'static [&'static str],

    /// The names of its vendor's models, in lower case. A `*` at either end stands for any text.
    pub model_names: &'static [&'static str],
    /// The `provider/` that may stand before one of those.
    pub providers: &'static [&'static str],
    /// What `pi/smol` stands for, unless the user says otherwise.
    pub small_model: Option<&'static str>,
    /// The longest prompt that it takes.
    pub max_prompt_chars: usize,

    /// It prints one JSON event a line. Otherwise its whole output is the answer.
    pub has_events: bool,
    /// It can continue a conversation.
    pub has_conversations: bool,
    /// It can be given images.
    pub takes_images: bool,
    /// It has a limit on turns of its own. Otherwise they are counted in what it has
    /// [`Saved`](crate::Saved).
    pub limits_turns: bool,
    /// When it reports a result, its stream has told all that it has [`Saved`](crate::Saved).
    pub stream_is_complete: bool,

    /// How it is given an MCP server, if it has `mcp add` and `mcp remove`.
    pub registration: Option<Registration>,
}

impl Facts {
    /// A command that only the kernel holds, and whose output is its answer.
    pub const DEFAULT: Self = Self {
        name: "",
        kind: TargetKind::Custom { confine: true },
        enforces: Enforces::NOTHING,
        folders: &[],
        tools: &[],
        tested_version: "",
        oldest_version: "",
        sign_in: "",
        keys: &[],
        account_variables: &[],
        markers: &[],
        model_names: &[],
        providers: &[],
        small_model: None,
        max_prompt_chars: MAX_PROMPT_BYTES,
        has_events: false,
        has_conversations: false,
        takes_images: false,
        limits_turns: false,
        stream_is_complete: false,
        registration: None,
    };

    /// Whether it runs a `command` of the user's, whose own files we don't know.
    pub fn is_custom(&self) -> bool {
        matches!(self.kind, TargetKind::Custom { .. })
    }
}

/// What `setup` needs to know of a CLI.
pub struct Registration {
    /// The flags that make its `mcp add` and `mcp remove` act for the user, not one project.
    pub user_scope: &'static [&'static str],
    /// It starts a server without its own variables, unless the server's entry names them.
    pub strips_environment: bool,
    /// Part of the error of `mcp remove` for an unknown name, if that fails at all.
    pub not_registered: Option<&'static str>,
    /// What its user should know about calling the tools, in a sentence or two.
    pub advice: &'static str,
}

/// What a target's own rules hold it to. The kernel, or a look at its changes, must do the rest.
#[derive(Clone, Copy, Debug)]
pub struct Enforces {
    /// Its model opens nothing outside the workspace and the toolchains. Otherwise the kernel hides
    /// the rest of home from the CLI itself, but for the invocation's `readable` and `writable`.
    pub workspace: bool,
    /// It neither opens nor searches a hidden path.
    pub hiding: bool,
    /// It changes no existing path that must stay as it is.
    pub read_only: bool,
    /// It makes no new path that is protected.
    pub new_protected_paths: bool,
    /// It makes no new path that matches one of the user's rules.
    pub new_denied_paths: bool,
    /// It has no shell, so it can't unpack git's history.
    pub no_shell: bool,
}

impl Enforces {
    /// It has no rules of its own.
    pub const NOTHING: Self = Self {
        workspace: false,
        hiding: false,
        read_only: false,
        new_protected_paths: false,
        new_denied_paths: false,
        no_shell: false,
    };
}
