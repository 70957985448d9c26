//! Which names of untracked files are too likely to be secrets to send to a model.

use std::path::Path;

const NAMES: [&str; 16] = [
    ".dev.vars",
    ".dockercfg",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    "_netrc",
    "auth.json",
    "kubeconfig",
    "oauth_creds.json",
];
const DIRECTORIES: [&str; 7] = [".aws", ".azure", ".docker", ".gnupg", ".kube", ".secrets", ".ssh"];
const EXTENSIONS: [&str; 14] = [
    "env", "jks", "kdbx", "key", "keystore", "ovpn", "p12", "p8", "pem", "pfx", "ppk", "tfstate",
    "tfvars", "token",
];
const KEY_PREFIXES: [&str; 4] = ["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
/// These mark data files only: `credentials.rs` is code, and wants reviewing.
const DATA_WORDS: [&str; 10] = [
    "api-key",
    "api_key",
    "apikey",
    "credential",
    "creds",
    "password",
    "secret",
    "service-account",
    "service_account",
    "serviceaccount",
];
const DATA_EXTENSIONS: [&str; 11] =
    ["cfg", "conf", "csv", "ini", "json", "properties", "toml", "txt", "xml", "yaml", "yml"];
const CODE_EXTENSIONS: [&str; 8] = ["cjs", "go", "js", "md", "mjs", "py", "rs", "ts"];
const PLACEHOLDERS: [&str; 6] = ["dist", "example", "pub", "sample", "template", "tmpl"];

/// Whether a file at this relative path is likely to hold a secret.
pub fn has_secret_name(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", &path));
    // An editor's backup is as secret as the file itself.
    let name = name.trim_end_matches('~');
    let name = [".backup", ".bak", ".old", ".orig"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name);
    let extension = name.trim_start_matches('.').rsplit_once('.').map(|(_, extension)| extension);
    if name.split(['.', '-', '_']).skip(1).any(|part| PLACEHOLDERS.contains(&part)) {
        return false;
    }
    let is_data = extension.is_none_or(|extension| DATA_EXTENSIONS.contains(&extension));
    let is_code = extension.is_some_and(|extension| CODE_EXTENSIONS.contains(&extension));
    NAMES.contains(&name)
        || name.split(['.', '-', '_']).take(2).eq(["", "env"])
        || (name.contains(".env.") && !is_code)
        || extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
        || (is_data && DATA_WORDS.iter().any(|word| name.contains(word)))
        || (!is_code && KEY_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        || directory.split('/').any(|part| DIRECTORIES.contains(&part))
}
