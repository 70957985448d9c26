//! One vocabulary of tools, and each vendor's names for them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A tool that a child can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    /// Reads a file.
    Read,
    /// Searches the text of files.
    Grep,
    /// Finds and lists files.
    Glob,
    /// Changes part of a file.
    Edit,
    /// Writes a whole file.
    Write,
    /// Fetches a web page.
    WebFetch,
    /// Searches the web.
    WebSearch,
    /// Runs commands, in a sandbox beside the target. A target's own shell is never granted.
    Shell,
    /// Starts other agents.
    Task,
    /// Returns a structured answer, in whatever way the target has.
    SubmitResult,
}

/// A set of tools.
pub type Tools = BTreeSet<Tool>;

impl Tool {
    /// Every tool.
    pub const ALL: [Self; 10] = {
        use Tool::*;
        [Read, Grep, Glob, Edit, Write, WebFetch, WebSearch, Shell, Task, SubmitResult]
    };

    /// Its name in depute's own vocabulary.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Grep => "grep",
            Self::Glob => "glob",
            Self::Edit => "edit",
            Self::Write => "write",
            Self::WebFetch => "web_fetch",
            Self::WebSearch => "web_search",
            Self::Shell => "shell",
            Self::Task => "task",
            Self::SubmitResult => "submit_result",
        }
    }

    /// Whether it changes files.
    pub fn writes(self) -> bool {
        matches!(self, Self::Edit | Self::Write)
    }

    /// Whether it reaches the web.
    pub fn is_web(self) -> bool {
        matches!(self, Self::WebFetch | Self::WebSearch)
    }
}

/// What one entry of a tool list stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// `*`.
    Everything,
    /// These tools, whole.
    Whole(&'static [Tool]),
    /// Part of these tools, as in `Edit(docs/**)`, which not every target can express.
    Part(&'static [Tool]),
    /// An MCP server's tool, or anything else that is never granted.
    Foreign,
}

/// The names that agent files commonly use for tools, and those that the targets add.
pub(crate) struct Vocabulary(pub(crate) Vec<&'static (Tool, &'static str)>);

/// A name without its case and its separators.
pub(crate) fn key_of(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['_', '-'], "")
}

impl Vocabulary {
    pub(crate) fn meaning(&self, written: &str) -> Meaning {
        use Tool::*;
        let (name, scope) = written.split_once('(').unwrap_or((written, ""));
        let key = key_of(name);
        // Copilot writes a tool after its set, as in `edit/createFile`.
        let sets = ["read/", "search/", "edit/", "execute/", "web/", "runcommands/"];
        let own = sets.iter().find_map(|set| {
            key.strip_prefix(set).map(|tool| if tool == "*" { &set[..set.len() - 1] } else { tool })
        });
        let tools: &[Tool] = match own.unwrap_or(&key) {
            "*" if scope.is_empty() => return Meaning::Everything,
            "read" | "readfile" | "readmanyfiles" | "view" | "notebookread" => &[Read],
            "grep" | "grepsearch" | "searchfilecontent" | "astgrep" | "textsearch"
            | "searchfiles" => &[Grep],
            "glob" | "find" | "ls" | "list" | "listdir" | "listdirectory" | "filesearch"
            | "listfiles" | "findfiles" => &[Glob],
            "search" => &[Grep, Glob],
            "codebase" => &[Read, Grep, Glob],
            "edit" | "multiedit" | "replace" | "editfile" | "astedit" => &[Edit],
            "write" | "writefile" | "create" | "createfile" => &[Write],
            "applypatch" | "patch" | "editfiles" => &[Edit, Write],
            "webfetch" | "fetch" => &[WebFetch],
            "websearch" | "googlewebsearch" => &[WebSearch],
            "web" => &[WebFetch, WebSearch],
            "bash" | "shell" | "runshellcommand" | "shelltool" | "execute" | "runcommands"
            | "runinterminal" | "terminal" => &[Shell],
            // Their parentheses name agents, which the definition's `spawns` already holds.
            "task" | "agent" | "invokeagent" | "spawnagent" => return Meaning::Whole(&[Task]),
            "submitresult" | "structuredoutput" => &[SubmitResult],
            _ => match self.0.iter().find(|(_, own)| key_of(own) == key) {
                Some((tool, _)) => std::slice::from_ref(tool),
                None => return Meaning::Foreign,
            },
        };
        match scope.trim_end().trim_end_matches(')').trim() {
            "" | "*" | "**" | "**/*" | "./**" => Meaning::Whole(tools),
            _ => Meaning::Part(tools),
        }
    }

    /// The tools that an allow list names. Part of a tool allows none of it.
    pub(crate) fn allowed_by(&self, list: &[String]) -> Tools {
        self.named(list, |_| &[])
    }

    /// The tools that a deny list names. Part of a tool denies all of it.
    pub(crate) fn denied_by(&self, list: &[String]) -> Tools {
        self.named(list, |tools| tools)
    }

    fn named(&self, list: &[String], part: fn(&'static [Tool]) -> &'static [Tool]) -> Tools {
        let tools = list.iter().flat_map(|written| match self.meaning(written) {
            Meaning::Everything => &Tool::ALL[..],
            Meaning::Whole(tools) => tools,
            Meaning::Part(tools) => part(tools),
            Meaning::Foreign => &[],
        });
        tools.copied().collect()
    }
}
