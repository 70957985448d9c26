//! The terms of a conversation, as they are stored.
//!
//! The types of policy and of agent files are free to change, so each is mirrored here under the
//! names that it has on disk. A new field in one of them stops this file from compiling. Add it
//! here too: an older record then reads with that field's default.

use std::path::PathBuf;
use std::time::Duration;

use agent_policy::{
    Access, Agent, Definition, Family, FollowUp, Preferences, Request, Role, Source, Spawns,
    Thinking, Unsupported,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredTerms(#[serde(with = "StoredFollowUp")] pub(crate) FollowUp);

#[derive(Serialize, Deserialize)]
#[serde(remote = "FollowUp")]
struct StoredFollowUp {
    #[serde(with = "StoredAgent")]
    agent: Agent,
    #[serde(with = "StoredRequest")]
    terms: Request,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Agent")]
struct StoredAgent {
    #[serde(with = "StoredDefinition")]
    definition: Definition,
    called: String,
    source: Source,
    family: Option<Family>,
    #[serde(with = "StoredPreferences")]
    preferences: Preferences,
    plugin_root: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Preferences", default = "Preferences::default")]
struct StoredPreferences {
    target: Option<String>,
    model: Option<String>,
    thinking: Option<Thinking>,
    shell: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Definition", default = "Definition::default")]
struct StoredDefinition {
    name: String,
    description: String,
    system_prompt: String,
    tools: Option<Vec<String>>,
    disallowed_tools: Vec<String>,
    spawns: Option<Spawns>,
    model: Vec<String>,
    thinking_level: Option<String>,
    output: Option<Value>,
    role: Option<String>,
    target: Option<String>,
    read_only: bool,
    skills: Vec<String>,
    max_turns: Option<u32>,
    unsupported: Vec<Unsupported>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Request", default = "Request::default")]
struct StoredRequest {
    prompt: String,
    cwd: PathBuf,
    target: Option<String>,
    role: Option<Role>,
    access: Option<Access>,
    model: Option<String>,
    thinking: Option<Thinking>,
    tools: Option<Vec<String>>,
    timeout: Option<Duration>,
    plan: bool,
    schema: Option<Value>,
    web: bool,
    isolate: bool,
    add_dirs: Vec<PathBuf>,
    check: Option<String>,
    rounds: Option<u32>,
    shell: bool,
}
