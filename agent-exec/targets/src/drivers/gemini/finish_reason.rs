//! Why the model stopped. Gemini CLI reports success even when the provider cut the answer short,
//! and the reason is in neither its stream nor its conversation. It is in a recording of the
//! provider's replies, and in its telemetry, and either can go to a file in the run's `TMPDIR`.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use serde_json::Value;
use serde_json::value::RawValue;

use super::sign_in;
use crate::Environment;
use crate::{Folders, Invocation, Turn, parse_json_line};

pub(super) const RECORDING_FLAG: &str = "record-responses";
const SYSTEM_SETTINGS: [&str; 4] = [
    "/etc/gemini-cli/settings.json",
    "/etc/gemini-cli/system-defaults.json",
    "/Library/Application Support/GeminiCli/settings.json",
    "/Library/Application Support/GeminiCli/system-defaults.json",
];

fn file(folders: &Folders) -> PathBuf {
    folders.tmp.join("replies.json")
}

/// While it records, the CLI doesn't ask a Google account which models it has. Telemetry has only
/// one destination. So an account uses telemetry, unless the user has a use for that.
pub(super) fn have_recorded(turn: &Turn, user: &Value, call: &mut Invocation) {
    let env = &turn.job.env;
    let has_key = matches!(sign_in::chosen_way(user), "gemini-api-key" | "vertex-ai" | "gateway");
    if turn.may_use(RECORDING_FLAG) && (has_key || has_telemetry(env, user, call)) {
        return call.option(&format!("--{RECORDING_FLAG}"), file(turn.folders).display());
    }
    call.set_env("GEMINI_TELEMETRY_ENABLED", "true");
    call.set_env("GEMINI_TELEMETRY_TARGET", "local");
    // Only then does it hold the replies. Its own summary says "stop" of one that broke off.
    call.set_env("GEMINI_TELEMETRY_LOG_PROMPTS", "true");
    call.set_env("GEMINI_TELEMETRY_OUTFILE", file(turn.folders));
}

fn has_telemetry(env: &Environment, user: &Value, call: &Invocation) -> bool {
    let is_on = |settings: &Value| settings["telemetry"]["enabled"] == true;
    let moved = ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"];
    let moved = moved.into_iter().filter_map(|name| env.get(name)).map(PathBuf::from);
    let mut system = moved.chain(SYSTEM_SETTINGS.map(PathBuf::from));
    is_on(user)
        || call.offered(env).any(|(name, value)| {
            name == "GEMINI_TELEMETRY_ENABLED" && (value == "true" || value == "1")
        })
        || system.any(|file| sign_in::settings_in(&file).is_ok_and(|settings| is_on(&settings)))
}

/// The provider's word for why the latest reply ended.
pub(super) fn last(folders: &Folders) -> Option<String> {
    let file = BufReader::new(File::open(file(folders)).ok()?);
    let entries = serde_json::Deserializer::from_reader(file).into_iter::<Box<RawValue>>();
    let entries = entries.map_while(Result::ok).filter(|entry| entry.get().contains("candidates"));
    entries.filter_map(|entry| reason(&parse_json_line(entry.get().as_bytes()).ok()?)).last()
}

/// `None` for an entry that is no turn. The CLI's requests for its own purposes are not streamed,
/// and have another role.
fn reason(entry: &Value) -> Option<String> {
    let event = &entry["attributes"];
    let logged = event["response_text"].as_str().filter(|_| event["role"] == "main");
    let logged: Option<Value> = logged.and_then(|text| parse_json_line(text.as_bytes()).ok());
    let mut chunks = logged.as_ref().unwrap_or(&entry["response"]).as_array()?.iter().rev();
    let reason = chunks.find_map(|chunk| chunk["candidates"][0]["finishReason"].as_str());
    Some(reason.unwrap_or("its reply broke off").to_owned())
}
