//! Which untracked files are too likely to be secrets to send to a model.

use std::path::Path;

use crate::holds_credential;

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
const DIRECTORIES: [&str; 7] = [".aws", ".azure", ".gnupg", ".kube", ".secrets", ".ssh", "secrets"];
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
const CODE_EXTENSIONS: [&str; 20] = [
    "bash", "c", "cjs", "cpp", "cs", "go", "h", "java", "js", "jsx", "kt", "md", "mjs", "php",
    "py", "rb", "rs", "sh", "ts", "tsx",
];
const PLACEHOLDERS: [&str; 6] = ["dist", "example", "pub", "sample", "template", "tmpl"];

/// Whether a file that git doesn't track looks like a secret, by its relative path or its content.
pub fn is_secret_file(path: &Path, content: &[u8]) -> bool {
    // A certificate is public, and programs need theirs.
    let is_certificate = path.extension().is_some_and(|own| own == "pem")
        && memchr::memmem::find(content, b"-----BEGIN CERTIFICATE-----").is_some();
    holds_credential(content) || (has_secret_name(path) && !is_certificate)
}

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
        || (name.contains(".env.") && (!is_code || extension == Some("sh")))
        || extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
        || (is_data && DATA_WORDS.iter().any(|word| name.contains(word)))
        || (!is_code && KEY_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        || directory.split('/').any(|part| DIRECTORIES.contains(&part) && (part != "secrets" || !is_code))
        // The rest of a project's `.docker` is its container's code.
        || (name == "config.json" && directory.ends_with(".docker"))
}
