//! The little that differs between finding agents and finding commands.

use agent_def::{Definition, Family, Parsed, Parser, Problem, Template};
use serde::Serialize;

use crate::bundled;
use crate::folder::Candidate;

/// A workflow command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Command {
    /// Its file's name, after any sub-folders: `git/commit.md` is `git:commit`.
    pub name: String,
    /// Its description and prompt.
    #[serde(flatten)]
    pub template: Template,
}

/// How much of a file is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Summary,
    Full,
}

pub(crate) trait Kind: Sized + Send {
    const NOUN: &'static str;
    /// Only agents have Codex roles and Gemini drafts, and only they state their own names.
    const IS_AGENT: bool;
    const BUNDLED: &'static [&'static str];

    /// Where a family keeps them.
    fn folders(family: Family) -> &'static [&'static str];
    fn parse(bytes: &[u8], file: &Candidate, detail: Detail) -> Result<Parsed<Self>, Problem>;
    fn bundled(name: &str, detail: Detail) -> Option<Self>;
    fn name(&self) -> &str;
}

impl Kind for Definition {
    const NOUN: &'static str = "agent";
    const IS_AGENT: bool = true;
    const BUNDLED: &'static [&'static str] = &bundled::AGENTS;

    fn folders(family: Family) -> &'static [&'static str] {
        if family == Family::Opencode { &["agents", "agent"] } else { &["agents"] }
    }

    fn parse(bytes: &[u8], file: &Candidate, detail: Detail) -> Result<Parsed, Problem> {
        let (role, own_name) = (file.role.as_deref(), name_by_file(file));
        let may_lack_description = matches!(file.family, Some(Family::Opencode | Family::Cursor));
        let parser = Parser {
            omit_prompt: detail == Detail::Summary,
            name: role.map(|role| role.name.as_str()).or(own_name.as_deref()),
            family: file.family,
            description: role
                .and_then(|role| role.description.as_deref())
                .or(own_name.as_deref().filter(|_| may_lack_description)),
        };
        parser.parse(bytes, file.format)
    }

    fn bundled(name: &str, detail: Detail) -> Option<Self> {
        bundled::agent(name, detail == Detail::Summary)
    }

    fn name(&self) -> &str {
        &self.name
    }
}

/// What an agent without a `name` is called, where its tool goes by the file.
fn name_by_file(file: &Candidate) -> Option<String> {
    let stem = file.path.file_stem()?.to_string_lossy();
    match file.family? {
        Family::Opencode => Some(file.namespace.replace(':', "/") + &stem),
        Family::Copilot | Family::Cursor | Family::Agents => {
            Some(stem.strip_suffix(".agent").unwrap_or(&stem).to_owned())
        }
        _ => None,
    }
}

impl Kind for Command {
    const NOUN: &'static str = "command";
    const IS_AGENT: bool = false;
    const BUNDLED: &'static [&'static str] = &["init"];

    fn folders(family: Family) -> &'static [&'static str] {
        match family {
            Family::Codex => &["commands", "prompts"],
            Family::Xcsh | Family::Claude | Family::Gemini => &["commands"],
            _ => &[],
        }
    }

    fn parse(bytes: &[u8], file: &Candidate, _: Detail) -> Result<Parsed<Self>, Problem> {
        let Parsed { definition: template, warnings } = Template::parse(bytes, file.format)?;
        let stem = file.path.file_stem().unwrap_or_default();
        let name = format!("{}{}", file.namespace, stem.display());
        if name.contains(char::is_control) {
            return Err(Problem::new("the name holds a control character", "rename the file"));
        }
        Ok(Parsed { definition: Self { name, template }, warnings })
    }

    fn bundled(name: &str, _: Detail) -> Option<Self> {
        (name == "init").then(|| Self { name: name.to_owned(), template: bundled::init() })
    }

    fn name(&self) -> &str {
        &self.name
    }
}
