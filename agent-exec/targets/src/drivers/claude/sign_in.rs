//! The user's settings that decide whose account a request uses, and where it goes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::user_settings::{config_dir, project_files, settings_in, state_file};
use crate::Environment;
use crate::saved::entries;
use crate::settings_file::keychains;
use crate::{Invocation, Result, Turn};

/// Commands that it runs to get a key.
const HELPERS: [&str; 5] =
    ["apiKeyHelper", "proxyAuthHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// What else `--restricted` would drop, and that decides the account, the model or the cost.
const FORWARDED: [&str; 11] = [
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "forceLoginGatewayUrl",
    "modelOverrides",
    "modelSettings",
    "availableModels",
    "fallbackModel",
    "maxEffortLevel",
    "alwaysThinkingEnabled",
    "language",
    // Without it, the CLI would delete the user's conversations at the default age.
    "cleanupPeriodDays",
];

/// What any settings of a project may choose, as an agent's file there may.
const PROJECTS_CHOICES: [&str; 2] = ["model", "effortLevel"];

/// A provider other than Anthropic's own.
struct Cloud {
    /// The variables that each turn it on.
    switches: &'static [&'static str],
    /// Its credentials.
    variables: &'static [&'static str],
    /// The token caches under home that it renews.
    caches: &'static [&'static str],
    /// The variable that moves one of those.
    moved_cache: &'static str,
}

const CLOUDS: [Cloud; 3] = [
    Cloud {
        switches: &[
            "CLAUDE_CODE_USE_ANTHROPIC_AWS",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_MANTLE",
        ],
        variables: &["AWS_*"],
        caches: &[".aws/sso/cache", ".aws/cli/cache", ".aws/login/cache"],
        moved_cache: "AWS_LOGIN_CACHE_DIRECTORY",
    },
    Cloud {
        switches: &["CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_VERTEX"],
        variables: &["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_*"],
        caches: &[".config/gcloud"],
        moved_cache: "CLOUDSDK_CONFIG",
    },
    Cloud {
        switches: &["CLAUDE_CODE_USE_FOUNDRY"],
        variables: &["AZURE_*", "IDENTITY_*", "MSI_*"],
        caches: &[".azure"],
        moved_cache: "AZURE_CONFIG_DIR",
    },
];
/// Claude Code renews a subscription's token this long before it expires.
const RENEWAL_LEAD: Duration = Duration::from_secs(5 * 60);

/// Where the Console's sign-in is kept.
fn console_dir(env: &Environment) -> PathBuf {
    let usual =
        || env.get("XDG_CONFIG_HOME").map_or_else(|| env.home().join(".config"), PathBuf::from);
    env.get("ANTHROPIC_CONFIG_DIR").map_or_else(|| usual().join("anthropic"), PathBuf::from)
}

/// The folders that it must write to renew each token of the Console's that expires `soon`. It locks
/// the token's folder by making another beside it.
fn console_renewals(env: &Environment, console: &Path, soon: Duration) -> Vec<PathBuf> {
    let each = |profile: PathBuf| {
        let moved = settings_in(&profile).ok()?["authentication"]["credentials_path"].take();
        let usual = console.join("credentials").join(profile.file_name()?);
        let token = moved.as_str().map_or(usual, PathBuf::from);
        let expiry = settings_in(&token).ok()?["expires_at"].as_u64().unwrap_or(0);
        let dir = token
            .ancestors()
            .nth(2)
            .filter(|dir| dir.is_absolute() && !env.home().starts_with(dir))?;
        (time_until(Duration::from_secs(expiry)) < soon).then(|| dir.to_owned())
    };
    entries(console.join("configs")).into_iter().filter_map(each).collect()
}

fn time_until(since_1970: Duration) -> Duration {
    since_1970.saturating_sub(std::time::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Where a subscription's token is kept, or its lock where the token is in the keychain.
fn token_dir(env: &Environment) -> PathBuf {
    env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR").map_or_else(|| config_dir(env), PathBuf::from)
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
    let env = &turn.job.env;
    let (dir, mut settings) = (config_dir(env), json!({}));
    let users = dir.join("settings.json");
    let projects = turn.job.settings_dirs.iter().flat_map(|dir| project_files(dir));
    for file in std::iter::once(users.clone()).chain(projects) {
        let layer = settings_in(&file)?;
        let is_own = file == users || turn.job.own_settings.contains(&file);
        let own_keys = HELPERS.into_iter().chain(FORWARDED).filter(|_| is_own);
        for key in own_keys.chain(PROJECTS_CHOICES) {
            layer.get(key).inspect(|&value| settings[key] = value.clone());
        }
        for (name, value) in layer["env"].as_object().filter(|_| is_own).into_iter().flatten() {
            settings["env"][name] = value.clone();
        }
    }
    let setting = |name: &str| match settings["env"].get(name) {
        Some(Value::String(text)) => Some(text.clone()),
        Some(other) => Some(other.to_string()),
        None => env.get(name).map(|value| value.to_string_lossy().into_owned()),
    };

    call.keep(["ANTHROPIC_*", "CLAUDE_CODE_*"]);
    call.readable.extend(private_paths(env));
    call.readable.push(keychains(env));
    let certificates = [
        "CLAUDE_CODE_CLIENT_CERT",
        "CLAUDE_CODE_CLIENT_KEY",
        "NODE_EXTRA_CA_CERTS",
        "ANTHROPIC_IDENTITY_TOKEN_FILE",
    ];
    call.readable
        .extend(certificates.into_iter().filter_map(setting).map(|path| turn.cwd.join(path)));
    call.runs_helpers = HELPERS.iter().any(|key| settings.get(key).is_some());
    let is_on = |switch: &&str| {
        setting(switch)
            .is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
    };
    for cloud in CLOUDS.iter().filter(|cloud| cloud.switches.iter().any(is_on)) {
        call.keep(cloud.variables.iter().copied());
        call.writable.extend(cloud.caches.iter().map(|cache| env.home().join(cache)));
        call.writable.extend(setting(cloud.moved_cache).map(PathBuf::from));
        call.runs_helpers = true;
    }
    call.dirs.push(dir.join("projects"));
    call.writable.push(dir.join("projects"));

    // A renewal spends the old token, then saves the new one by a rename in this directory. With
    // fewer rights there it would sign the user out. With none it can't lock, and doesn't begin.
    // The keychain's token can't be read without asking the user, so it may always be due.
    let in_keychain = keychains(env).is_dir();
    let soon = turn.job.timeout + 2 * RENEWAL_LEAD;
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
    let has_key = keys.into_iter().any(|key| setting(key).is_some_and(|value| !value.is_empty()));
    if (in_keychain || token_life(env).is_some_and(|life| life < soon)) && !has_key {
        call.writable.push(token_dir(env));
        call.writable.extend(in_keychain.then(|| keychains(env)));
    }
    let console = setting("ANTHROPIC_CONFIG_DIR").map_or_else(|| console_dir(env), PathBuf::from);
    call.writable.extend(console_renewals(env, &console, soon).into_iter().filter(|_| !has_key));
    Ok(settings)
}

/// How much longer the stored token of a subscription lasts.
pub(super) fn token_life(env: &Environment) -> Option<Duration> {
    let stored = settings_in(&token_dir(env).join(".credentials.json")).ok()?;
    let expiry = Duration::from_millis(stored["claudeAiOauth"]["expiresAt"].as_u64()?);
    Some(time_until(expiry))
}

/// The folders with its conversations, and every file that may hold a sign-in.
pub(super) fn private_paths(env: &Environment) -> Vec<PathBuf> {
    let dirs = [env.home().join(".claude"), config_dir(env)].into_iter();
    let mut paths: Vec<_> =
        dirs.flat_map(|dir| [dir.join(".credentials.json"), dir.join("projects"), dir]).collect();
    paths.extend([
        env.home().join(".claude.json"),
        env.home().join(".claude.json.backup"),
        state_file(env),
        env.home().join(".config/anthropic"),
        console_dir(env),
    ]);
    paths.push(token_dir(env).join(".credentials.json"));
    paths
}
