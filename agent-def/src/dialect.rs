//! The keys whose meaning depends on the tool that a file was written for.

use serde_json::Value;

use crate::fields::Field;
use crate::key::Key;
use crate::names::{self, Names};
use crate::{Family, Problem};

/// The fields as any other family would have written them.
pub(crate) fn translate(
    mut fields: Vec<Field>,
    family: Option<Family>,
) -> Result<Vec<Field>, Problem> {
    use Family::{Copilot, Opencode, Pi};
    let is_disabled =
        |field: &&Field| field.key == Key::Disable && names::switch(&field.value) == Some(true);
    if let Some(field) = fields.iter().find(is_disabled).filter(|_| family == Some(Opencode)) {
        return Err(Problem {
            line: field.line,
            ..Problem::new("`disable` switches it off", "remove that key to use it")
        });
    }
    let lists = |field: &Field, tool: &str| {
        field.key == Key::Tools && Names::read(&field.value).listed.iter().any(|own| own == tool)
    };
    let starts_agents = fields.iter().any(|field| lists(field, "agent"));
    fields.retain_mut(|field| {
        match (field.key, family) {
            // Where Copilot offers the agent, and the file in which pi saves its answer.
            (Key::Target, _) if field.value == "vscode" || field.value == "github-copilot" => {
                return false;
            }
            (Key::Output, Some(Pi)) if !field.value.is_object() => return false,
            // There a map switches tools off, and leaves the others on.
            (Key::Tools, Some(Opencode)) if field.value.is_object() => field.key = Key::Permission,
            (Key::Steps, Some(Opencode)) => field.key = Key::MaxTurns,
            (Key::Agents, Some(Copilot)) if starts_agents => field.key = Key::Spawns,
            (Key::Tools, Some(Copilot)) if lists(field, "edit") => {
                field.value = Value::from_iter([field.value.take(), "write".into()])
            }
            (Key::Model, Some(Copilot)) => {
                field.value =
                    Names::read(&field.value).listed.iter().map(|name| model_id(name)).collect()
            }
            (Key::Steps | Key::Disable | Key::Agents, _) => return false,
            _ => {}
        }
        true
    });
    Ok(fields)
}

/// The provider's name for a model that Copilot calls `Claude Sonnet 4.5 (copilot)`.
fn model_id(label: &str) -> String {
    let id = names::base(label).to_lowercase().replace(' ', "-");
    if id.starts_with("claude") { id.replace('.', "-") } else { id }
}
