//! What Gemini CLI takes from the user's own folder to reach their account.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Environment;
use crate::settings_file::{self, dotenv, keychains};
use crate::{Error, Invocation, Result, Turn};

/// Files that sign-in reads and rewrites.
pub(super) const SIGN_IN_FILES: [&str; 3] =
    ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];
const ACCOUNT_VARIABLES: [&str; 6] = [
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_PROJECT_ID",
    "GOOGLE_GENAI_USE_VERTEXAI",
];
const KEY_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

pub(super) fn user_dir(env: &Environment) -> PathBuf {
    env.get("GEMINI_CLI_HOME").map_or_else(|| env.home(), PathBuf::from).join(".gemini")
}

pub(super) fn user_settings(env: &Environment) -> Result<Value> {
    settings_in(&user_dir(env).join("settings.json"))
}

/// Its settings are JSON with comments.
pub(super) fn settings_in(path: &Path) -> Result<Value> {
    let mut text = settings_file::text(path)?;
    json_strip_comments::strip(&mut text)
        .map_err(|error| settings_file::unreadable(path, error))?;
    settings_file::json(path, &text)
}

/// The way to sign in that the user's settings name, or nothing.
pub(super) fn chosen_way(user: &Value) -> &str {
    user["security"]["auth"]["selectedType"].as_str().unwrap_or_default()
}

/// The files in the project's directory `dir` that it would sign in from, the stronger last.
pub(super) fn project_files(dir: &Path) -> Vec<PathBuf> {
    let mut files = vec![dir.join(".env"), dir.join(".gemini/.env")];
    let has_account = |file: &Path| project_variables(file).is_ok_and(|found| !found.is_empty());
    files.retain(|file| file.is_file() && (is_geminis_own(file) || has_account(file)));
    files
}

pub(super) fn is_geminis_own(file: &Path) -> bool {
    file.ends_with(".gemini/.env")
}

/// A plain `.env` belongs to the project's own program, and a writer can make one. So it may name an
/// account, and never where requests go.
fn project_variables(file: &Path) -> Result<Vec<(String, String)>> {
    let mut variables = dotenv(file)?;
    variables
        .retain(|(name, _)| is_geminis_own(file) || ACCOUNT_VARIABLES.contains(&name.as_str()));
    Ok(variables)
}

/// The variables of the user's own `.env`, and then those of the `projects` files.
pub(super) fn saved_variables(
    env: &Environment,
    projects: &[PathBuf],
) -> Result<Vec<(String, String)>> {
    let own = [user_dir(env).join(".env"), user_dir(env).with_file_name(".env")];
    let own = own.iter().find(|file| file.is_file()).map(|file| dotenv(file));
    let all = own.into_iter().chain(projects.iter().map(|file| project_variables(file)));
    Ok(all.collect::<Result<Vec<_>>>()?.concat())
}

/// Gives the CLI, whose own folder is `private`, the user's sign-in.
pub(super) fn forward(
    turn: &Turn,
    user: &Value,
    private: &Path,
    call: &mut Invocation,
) -> Result<()> {
    let env = &turn.job.env;
    call.saved_env = saved_variables(env, &turn.job.own_settings)?;
    call.keep(["GEMINI_*", "GOOGLE_*"]);
    // A renewal replaces a link with a copy of the credentials.
    call.to_remove.extend(SIGN_IN_FILES.map(|name| private.join(name)));
    let mut secrets: Vec<_> = SIGN_IN_FILES.map(|name| user_dir(env).join(name)).into();
    secrets.retain(|file| file.is_file());
    for file in &secrets {
        call.links.push((private.join(file.file_name().unwrap_or_default()), file.clone()));
        call.writable.push(file.clone());
    }

    // The key may lie in the project, where it is hidden, so the CLI gets a copy.
    let key = call
        .offered(env)
        .filter(|(name, _)| name == KEY_FILE)
        .last()
        .map(|(_, path)| turn.cwd.join(path));
    if let Some(key) = key.filter(|key| key.is_file()) {
        let copy = turn.input("google-credentials.json");
        call.write(copy.clone(), settings_file::text(&key)?);
        call.set_env(KEY_FILE, copy.clone());
        secrets.push(copy);
    } else if chosen_way(user) != "gemini-api-key" {
        let gcloud = env
            .get("CLOUDSDK_CONFIG")
            .map_or_else(|| env.home().join(".config/gcloud"), PathBuf::from);
        secrets.extend(
            Some(gcloud.join("application_default_credentials.json")).filter(|file| file.is_file()),
        );
    }

    // What the CLI can read in its workspace, its search gives to the model.
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    if let Some(secret) = secrets.iter().map(real).find(|secret| turn.boundary.in_workspace(secret))
    {
        let message = format!(
            "Gemini CLI's search would find its own sign-in, {}. Work in a project's folder",
            secret.display()
        );
        return Err(Error::Unenforceable(message));
    }
    call.readable.extend(secrets);
    call.writable.extend(Some(keychains(env)).filter(|dir| dir.is_dir()));
    Ok(())
}
