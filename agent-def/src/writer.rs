//! Writes a definition as a Markdown agent file.

use serde_json::{Value, json};

use crate::rights::implied_spawns;
use crate::{Definition, Spawns, yaml};

impl Definition {
    /// A file with valid YAML that [`parse`](crate::parse) reads back as this definition, less
    /// what is [`unsupported`](Self::unsupported).
    pub fn to_markdown(&self) -> String {
        let mut head = String::new();
        let mut put = |key: &str, value: Value| head.push_str(&entry(key, value));
        put("name", json!(self.name));
        put("description", json!(self.description));
        if let Some(tools) = &self.tools {
            put("tools", list(tools));
        }
        if !self.disallowed_tools.is_empty() {
            put("disallowedTools", list(&self.disallowed_tools));
        }
        let tools = self.tools.as_deref().unwrap_or_default();
        match &self.spawns {
            Some(Spawns::Any) => put("spawns", json!("*")),
            Some(Spawns::Only(names)) => put("spawns", list(names)),
            None if implied_spawns(tools, &self.disallowed_tools).is_some() => {
                put("spawns", Value::Null);
            }
            None => {}
        }
        if !self.model.is_empty() {
            put("model", list(&self.model));
        }
        let words = [
            ("thinkingLevel", self.thinking_level.as_deref()),
            ("role", self.role.as_deref()),
            ("target", self.target.as_deref()),
            ("permissionMode", self.read_only.then_some("plan")),
        ];
        for (key, word) in words.into_iter().filter(|(_, word)| word.is_some()) {
            put(key, json!(word));
        }
        if !self.skills.is_empty() {
            put("skills", list(&self.skills));
        }
        if let Some(turns) = self.max_turns {
            put("maxTurns", json!(turns));
        }
        if let Some(output) = &self.output {
            put("output", output.clone());
        }
        format!("---\n{head}---\n\n{}\n", self.system_prompt)
    }
}

/// A comma list, which is what Claude Code's own files use.
fn list(names: &[String]) -> Value {
    if names.is_empty() { json!([]) } else { json!(names.join(", ")) }
}

/// A value with line breaks is written as JSON, so that no line of it can pass for a key or a fence.
fn entry(key: &str, value: Value) -> String {
    let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c);
    let json = value.to_string();
    if !json.contains("\\n") && !json.contains(is_unprintable) {
        return yaml::write(&json!({ key: value }));
    }
    let escape = |c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    format!("{key}: {}\n", json.chars().map(escape).collect::<String>())
}
