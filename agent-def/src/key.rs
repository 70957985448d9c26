//! The keys that mean something, in every spelling that people use.

use crate::Unsupported;

/// A key that a definition understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Name,
    Description,
    Tools,
    /// The spelling of commands and skills. It stands in where `tools` has no value.
    AllowedTools,
    DisallowedTools,
    Spawns,
    Model,
    Thinking,
    Output,
    Role,
    Target,
    PermissionMode,
    SandboxMode,
    ReadOnly,
    /// Qwen Code's `permissionMode`.
    ApprovalMode,
    /// OpenCode's table of what each tool may do.
    Permission,
    /// These three mean something only in their own [dialect](crate::dialect).
    Steps,
    Disable,
    Agents,
    Skills,
    MaxTurns,
    Unsupported(Unsupported),
}

impl Key {
    /// Ignores case, `-`, `_` and spaces.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let mut letters = [0; 24];
        let mut length = 0;
        for byte in name.bytes().filter(|byte| !b"-_ ".contains(byte)) {
            *letters.get_mut(length)? = byte.to_ascii_lowercase();
            length += 1;
        }
        Some(match &letters[..length] {
            b"name" => Self::Name,
            b"description" => Self::Description,
            b"tools" => Self::Tools,
            b"allowedtools" => Self::AllowedTools,
            b"disallowedtools" | b"deniedtools" | b"excludetools" => Self::DisallowedTools,
            b"spawns" => Self::Spawns,
            b"model" => Self::Model,
            b"thinkinglevel" | b"thinking" | b"effort" => Self::Thinking,
            b"modelreasoningeffort" | b"reasoningeffort" => Self::Thinking,
            b"output" => Self::Output,
            b"role" => Self::Role,
            b"target" => Self::Target,
            b"permissionmode" => Self::PermissionMode,
            b"sandboxmode" => Self::SandboxMode,
            b"readonly" => Self::ReadOnly,
            b"approvalmode" => Self::ApprovalMode,
            b"permission" => Self::Permission,
            b"steps" | b"maxsteps" => Self::Steps,
            b"disable" => Self::Disable,
            b"agents" => Self::Agents,
            b"skills" => Self::Skills,
            b"maxturns" => Self::MaxTurns,
            other => Self::Unsupported(Unsupported::named(other)?),
        })
    }

    /// The restriction that `name` is one slip of the finger away from, with its right spelling.
    pub(crate) fn misspelt(name: &str) -> Option<(Self, &'static str)> {
        [
            (Self::AllowedTools, "tools"),
            (Self::DisallowedTools, "disallowedTools"),
            (Self::Spawns, "spawns"),
            (Self::PermissionMode, "permissionMode"),
            (Self::SandboxMode, "sandbox_mode"),
            (Self::ApprovalMode, "approvalMode"),
            (Self::Permission, "permission"),
            (Self::ReadOnly, "readonly"),
        ]
        .into_iter()
        .find(|(_, right)| {
            name.get(..1) == right.get(..1)
                && name.len().abs_diff(right.len()) <= 1
                && strsim::osa_distance(name, right) == 1
        })
    }

    /// Whether losing this key would give the agent more rights.
    pub(crate) fn restricts(self) -> bool {
        use Key::*;
        matches!(
            self,
            Tools
                | AllowedTools
                | DisallowedTools
                | Spawns
                | Role
                | PermissionMode
                | SandboxMode
                | ApprovalMode
                | Permission
                | ReadOnly
        )
    }

    /// Whether its value is a list of names.
    pub(crate) fn is_list(self) -> bool {
        use Key::{AllowedTools, DisallowedTools, Model, Skills, Spawns, Tools};
        matches!(self, Tools | AllowedTools | DisallowedTools | Spawns | Model | Skills)
    }
}

/// The start of a `key: value` line.
#[derive(Clone, Copy)]
pub(crate) struct KeyLine<'a> {
    pub(crate) name: &'a str,
    pub(crate) key: Option<Key>,
    /// Where in the line the value starts.
    pub(crate) value_at: usize,
    /// Whether YAML takes it for a key too. Known keys also pass as `key=x`, `key:x`, `**key**: x`.
    pub(crate) is_yaml: bool,
}

impl<'a> KeyLine<'a> {
    /// Reads a line whose key, if it has one, starts at its first character.
    pub(crate) fn read(line: &'a str) -> Option<Self> {
        let start = line.trim_start_matches(['"', '\'', '*']);
        let end = match start.starts_with("<<:") {
            true => 2,
            false if !start.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '$') => {
                return None;
            }
            false => start.find(|c: char| !c.is_alphanumeric() && !" _-.$/".contains(c))?,
        };
        let name = start[..end].trim_end();
        let after = start[end..].trim_start_matches(['"', '\'', '*', ' ', '\t']);
        let value = after.strip_prefix([':', '=', '：'])?;
        let is_yaml = after.starts_with(':')
            && !line.starts_with('*')
            && value.chars().next().is_none_or(|c| matches!(c, ' ' | '\t' | '\n'));
        let value = if line.starts_with("**") { value.trim_start_matches('*') } else { value };
        let key = Key::named(name);
        let value_at = line.len() - value.len();
        (is_yaml || key.is_some()).then_some(Self { name, key, value_at, is_yaml })
    }

    /// Keys are written in lower case, and sentences are not.
    pub(crate) fn is_lower_case(&self) -> bool {
        self.name.starts_with(|c: char| c.is_ascii_lowercase() || "_$<".contains(c))
            && !self.name.contains(' ')
    }
}
