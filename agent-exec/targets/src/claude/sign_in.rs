//! The user's settings that decide whose account a request uses, and where it goes.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Claude, config_dir, settings_in};
use crate::settings_file::{home, variable};
use crate::{Invocation, Result, Turn, Vendor};

/// Commands that it runs to get a key.
const HELPERS: [&str; 5] =
    ["apiKeyHelper", "proxyAuthHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// What else `--restricted` would drop, and sign-in or billing needs.
const FORWARDED: [&str; 4] = ["model", "modelOverrides", "forceLoginMethod", "forceLoginOrgUUID"];
/// The switch for each cloud, its variables, and the token caches under home that it renews.
const CLOUDS: [(&str, &str, &[&str]); 4] = [
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "AWS_*", &[".aws/sso/cache", ".aws/cli/cache"]),
    ("CLAUDE_CODE_USE_BEDROCK", "AWS_*", &[".aws/sso/cache", ".aws/cli/cache"]),
    ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_APPLICATION_CREDENTIALS", &[]),
    ("CLAUDE_CODE_USE_FOUNDRY", "AZURE_*", &[".azure"]),
];
/// Claude Code renews a subscription's token this long before it expires.
const RENEWAL_LEAD: Duration = Duration::from_secs(5 * 60);

/// Where the Console's sign-in is kept.
pub(super) fn console_dir() -> PathBuf {
    variable("ANTHROPIC_CONFIG_DIR").map_or_else(|| home().join(".config/anthropic"), PathBuf::from)
}

pub(super) fn steers_requests(settings: &Value) -> bool {
    let is_steering = |name: &String| {
        let name = name.to_ascii_uppercase();
        name.ends_with("_PROXY")
            || (name.starts_with("ANTHROPIC_") && !name.contains("MODEL"))
            || ["CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_"]
                .iter()
                .any(|start| name.starts_with(start))
    };
    HELPERS.iter().any(|key| settings.get(key).is_some())
        || settings["env"].as_object().is_some_and(|env| env.keys().any(is_steering))
}

/// The settings to pass on, and what the CLI then needs of the environment and the disk.
pub(super) fn forward(turn: &Turn, call: &mut Invocation) -> Result<Value> {
    let (dir, mut settings) = (config_dir(), json!({}));
    for file in std::iter::once(&dir.join("settings.json")).chain(&turn.job.own_settings) {
        let layer = settings_in(file)?;
        for key in HELPERS.into_iter().chain(FORWARDED) {
            layer.get(key).inspect(|&value| settings[key] = value.clone());
        }
        for (name, value) in layer["env"].as_object().into_iter().flatten() {
            settings["env"][name] = value.clone();
        }
    }
    let setting = |name: &str| match settings["env"].get(name) {
        Some(Value::String(text)) => Some(text.clone()),
        Some(other) => Some(other.to_string()),
        None => variable(name).map(|value| value.to_string_lossy().into_owned()),
    };

    call.keep(["ANTHROPIC_*", "CLAUDE_CODE_*"]);
    call.readable.extend(Claude.private_paths());
    call.readable.push(home().join("Library/Keychains"));
    let certificates = ["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "NODE_EXTRA_CA_CERTS"];
    call.readable
        .extend(certificates.into_iter().filter_map(setting).map(|path| turn.cwd.join(path)));
    call.runs_helpers = HELPERS.iter().any(|key| settings.get(key).is_some());
    for (switch, variables, caches) in CLOUDS {
        if setting(switch)
            .is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
        {
            call.keep([variables]);
            call.writable.extend(caches.iter().map(|cache| home().join(cache)));
            call.runs_helpers = true;
        }
    }
    call.dirs.push(dir.join("projects"));
    call.writable.push(dir.join("projects"));

    // A renewal spends the old token, then saves the new one by a rename in this directory. With
    // fewer rights there it would sign the user out. With none it can't lock, and doesn't begin.
    let in_keychain = cfg!(target_os = "macos");
    let soon = turn.job.timeout + 2 * RENEWAL_LEAD;
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
    let has_key = keys.into_iter().any(|key| setting(key).is_some_and(|value| !value.is_empty()));
    if token_life().map_or(in_keychain, |life| life < soon) && !has_key {
        call.writable.push(dir);
    }
    Ok(settings)
}

/// How much longer the stored token of a subscription lasts.
pub(super) fn token_life() -> Option<Duration> {
    let stored = settings_in(&config_dir().join(".credentials.json")).ok()?;
    let expiry = Duration::from_millis(stored["claudeAiOauth"]["expiresAt"].as_u64()?);
    Some(expiry.saturating_sub(std::time::UNIX_EPOCH.elapsed().ok()?))
}
