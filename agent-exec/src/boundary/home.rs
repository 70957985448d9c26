//! What is known about the places outside a project: which hold secrets, and which hold tools.

use std::path::{Path, PathBuf};

use depute_targets::{DRIVERS, Environment};

use super::scan::outermost;

/// Under home.
const SECRET_STORES: [&str; 73] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".oci",
    ".netrc",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".git-credentials",
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    ".env",
    ".password-store",
    ".pki",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".config/gcloud",
    ".config/gh",
    ".config/glab-cli",
    ".config/hub",
    ".config/op",
    ".config/doctl",
    ".config/rclone",
    ".config/sops",
    ".config/git/credentials",
    ".config/containers/auth.json",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/uv/credentials",
    ".bash_history",
    ".zsh_history",
    ".zsh_sessions",
    ".mozilla",
    ".thunderbird",
    ".config/mozilla",
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".config/vivaldi",
    "snap/firefox",
    "snap/chromium",
    ".var/app",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Safari",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Chromium",
    "Library/Application Support/Microsoft Edge",
    "Library/Application Support/Vivaldi",
    "Library/Application Support/Arc",
    "Library/Application Support/sops",
    "Library/Thunderbird",
    ".copilot",
    ".config/github-copilot",
    ".local/share/opencode/auth.json",
    ".pi/agent/auth.json",
    ".qwen/oauth_creds.json",
    ".config/cursor/auth.json",
];
/// Variables that move a store.
const STORE_VARIABLES: [&str; 8] = [
    "AWS_SHARED_CREDENTIALS_FILE",
    "AZURE_CONFIG_DIR",
    "CLOUDSDK_CONFIG",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "KUBECONFIG",
    "PASSWORD_STORE_DIR",
];
/// Under `XDG_RUNTIME_DIR`: the sockets of keyrings and key agents.
const KEY_SOCKETS: [&str; 3] = ["bus", "gnupg", "keyring"];
/// Root, and some groups, can read these.
const SYSTEM_SECRETS: [&str; 7] = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/letsencrypt",
];

const SYSTEM: [&str; 11] = [
    "/usr",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Library/Java",
    "/Applications/Xcode.app",
];
/// Under home.
const TOOLCHAINS: [&str; 59] = [
    ".cargo/bin",
    ".cargo/registry",
    ".cargo/git",
    ".rustup",
    ".nvm",
    ".volta",
    ".fnm",
    ".bun",
    ".deno",
    ".npm/_cacache",
    ".npm-global",
    ".yarn/berry/cache",
    ".cache/node",
    ".cache/yarn",
    ".pyenv",
    ".virtualenvs",
    ".cache/pip",
    ".cache/uv",
    ".cache/pypoetry/virtualenvs",
    ".conda/envs",
    "anaconda3",
    "miniconda3",
    "miniforge3",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv",
    ".local/share/virtualenvs",
    ".asdf",
    ".tool-versions",
    ".rbenv",
    ".rvm",
    ".gem",
    "go/bin",
    "go/pkg",
    ".sdkman",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/jdks",
    ".gradle/wrapper",
    ".dotnet",
    ".nuget/packages",
    ".ghcup",
    ".opam",
    ".nix-profile",
    "Library/Application Support/fnm",
    "Library/Application Support/pipx",
    "Library/Caches/pip",
    "Library/Caches/pypoetry/virtualenvs",
    "Library/Caches/Yarn",
    "Library/Java",
    "Library/pnpm",
    "Library/Python",
    ".gitignore_global",
    ".config/git/ignore",
];
/// Under home: the settings that those tools need, unless one holds a secret.
const TOOL_SETTINGS: [&str; 4] =
    [".gitconfig", ".config/git/config", ".cargo/config.toml", ".config/mise/config.toml"];
/// Variables that move a toolchain, and the parts of it that are meant.
const TOOLCHAIN_VARIABLES: [(&str, &[&str]); 10] = [
    ("CARGO_HOME", &["bin", "registry", "git"]),
    ("CONDA_PREFIX", &[""]),
    ("GOMODCACHE", &[""]),
    ("GOPATH", &["bin", "pkg"]),
    ("GOROOT", &[""]),
    ("JAVA_HOME", &[""]),
    ("NVM_DIR", &[""]),
    ("PYENV_ROOT", &[""]),
    ("RUSTUP_HOME", &[""]),
    ("VIRTUAL_ENV", &[""]),
];
/// Programs on `PATH` that are often links to where their toolchain really is.
const LINKED_PROGRAMS: [&str; 7] = ["cargo", "git", "go", "java", "node", "python3", "ruby"];

/// With links resolved.
pub(super) fn home(env: &Environment) -> Option<PathBuf> {
    env.home().canonicalize().ok()
}

pub(super) fn contains_home(env: &Environment, dir: &Path) -> bool {
    home(env).is_some_and(|home| home.starts_with(dir))
}

fn variable(env: &Environment, name: &str) -> Option<PathBuf> {
    env.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn under_home<'a>(env: &Environment, names: &'a [&str]) -> impl Iterator<Item = PathBuf> + use<'a> {
    let home = env.home();
    names.iter().map(move |name| home.join(name)).filter(|path| path.is_absolute())
}

/// Those that exist, with links resolved. A history file is often a link to `/dev/null`.
fn existing(env: &Environment, paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let real = paths.filter(|path| path.exists()).flat_map(|path| path.canonicalize());
    let mut real: Vec<_> = real.filter(|path| !path.starts_with("/dev")).collect();
    if let Some(home) = home(env) {
        real.retain(|path| !home.starts_with(path));
    }
    real.sort();
    real.dedup();
    real
}

/// The well-known stores of keys, tokens and passwords.
pub(super) fn secret_stores(env: &Environment) -> Vec<PathBuf> {
    let cargo = variable(env, "CARGO_HOME")
        .into_iter()
        .flat_map(|dir| ["credentials", "credentials.toml"].map(|name| dir.join(name)));
    let moved = STORE_VARIABLES.into_iter().filter_map(|name| variable(env, name)).chain(cargo);
    let settings = SECRET_STORES.iter().filter_map(|name| {
        Some(variable(env, "XDG_CONFIG_HOME")?.join(name.strip_prefix(".config/")?))
    });
    existing(
        env,
        under_home(env, &SECRET_STORES)
            .chain(moved)
            .chain(settings)
            .chain(SYSTEM_SECRETS.map(PathBuf::from)),
    )
}

/// The CLIs' own folders and sign-ins.
pub(super) fn sign_ins(env: &Environment) -> Vec<PathBuf> {
    existing(env, DRIVERS.iter().flat_map(|driver| driver.private_paths(env)))
}

pub(super) fn key_sockets(env: &Environment) -> Vec<PathBuf> {
    let sockets =
        KEY_SOCKETS.iter().filter_map(|name| Some(variable(env, "XDG_RUNTIME_DIR")?.join(name)));
    existing(env, sockets.chain(variable(env, "SSH_AUTH_SOCK")))
}

/// The system, and the toolchains and package caches that exist. None is inside another.
pub(super) fn system_and_toolchains(env: &Environment) -> Vec<PathBuf> {
    let moved = TOOLCHAIN_VARIABLES.into_iter().flat_map(|(name, parts)| {
        parts.iter().filter_map(move |part| Some(variable(env, name)?.join(part)))
    });
    let is_harmless = |file: &PathBuf| std::fs::read(file).is_ok_and(|text| !holds_sign_in(&text));
    let mut named: Vec<_> = SYSTEM
        .map(PathBuf::from)
        .into_iter()
        .chain(under_home(env, &TOOLCHAINS))
        .chain(moved)
        .collect();
    named.extend(under_home(env, &TOOL_SETTINGS).filter(is_harmless));

    let search_path: Vec<_> = env.search_path().filter(|dir| dir.is_absolute()).collect();
    let programs = LINKED_PROGRAMS
        .iter()
        .filter_map(|name| search_path.iter().find_map(|dir| dir.join(name).canonicalize().ok()));
    for dir in programs
        .filter_map(|program| Some(program.parent()?.to_owned()))
        .chain(search_path.iter().cloned())
    {
        let beside = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"]
            .map(|name| dir.with_file_name(name));
        named.extend(beside.into_iter().filter(|_| dir.ends_with("bin")).chain([dir.clone()]));
    }

    // A program finds a toolchain by its name, which may be a link, so both forms are needed.
    let real = existing(env, named.iter().cloned());
    named.retain(|path| path.canonicalize().is_ok_and(|own| real.contains(&own)));
    outermost(named.iter().chain(&real).map(|path| path.components().collect()))
}

/// Whether the settings of git or a package manager hold a token, or an address with a password.
pub(super) fn holds_sign_in(settings: &[u8]) -> bool {
    let text = String::from_utf8_lossy(settings).to_ascii_lowercase();
    let has_password = |rest: &str| {
        let user = rest.split(['/', '\n']).next().and_then(|authority| authority.split_once('@'));
        user.is_some_and(|(user, _)| user.contains(':'))
    };
    let sets_secret = |line: &str| {
        line.split_once('=').is_some_and(|(key, _)| {
            ["token", "password", "pass"].iter().any(|word| key.trim().ends_with(word))
        })
    };
    agent_policy::holds_credential(settings)
        || text.contains("authorization:")
        || text.split("://").skip(1).any(has_password)
        || text.lines().any(sets_secret)
}
