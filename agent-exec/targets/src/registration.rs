//! Registering an MCP server with a vendor's CLI, through that CLI's own command.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::environment::{matches, search_path_for};
use crate::settings_file::replace;
use crate::{Entry, Server, Targets, Vendor, vendor};
use crate::{Error, Result};

/// Forwarded even while they are unset, so that a key that is set later arrives too.
const KEYS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
];
/// Parts of the names of other variables that steer a CLI to its account, provider or proxy.
const STEERING: [&str; 21] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_DISABLE_",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    "CLOUDSDK_",
    "CODEX_ACCESS_TOKEN",
    "CODEX_HOME",
    "OPENAI_",
    "GEMINI_CLI_HOME",
    "GOOGLE_",
    "CLOUD_ML_",
    "AWS_",
    "AZURE_",
    "_PROXY",
    "SSL_CERT_",
    "NODE_EXTRA_CA_CERTS",
    "DISABLE_",
    "DBUS_SESSION_BUS_ADDRESS",
];

impl Targets {
    /// Gives the CLI `client` the server `name` for this user, in place of any of that name, with
    /// the `pinned` variables. Returns the sign-in variables that it forwards by name.
    pub fn register(
        &self,
        client: &str,
        name: &str,
        server: &Server,
        pinned: &[(&str, String)],
    ) -> Result<BTreeSet<String>> {
        let (vendor, program) = (cli(client)?, self.program(client)?.path);
        let strips = vendor.facts().strips_servers_environment;
        let forwarded = if strips { self.sign_in_names() } else { BTreeSet::new() };
        let entry = Entry { name, server, pinned, forwarded };
        all_or_nothing(&vendor.servers_file(), || {
            // Claude Code doesn't add a name twice. Any real trouble shows again below.
            let _ = call(vendor, &program, "remove", name, Vec::new());
            call(vendor, &program, "add", name, vendor.server_arguments(&entry))?;
            vendor.complete_entry(&entry)
        })?;
        Ok(entry.forwarded)
    }

    /// Takes that server away again. It is no error if there is none.
    pub fn unregister(&self, client: &str, name: &str) -> Result<()> {
        let (vendor, program) = (cli(client)?, self.program(client)?.path);
        all_or_nothing(&vendor.servers_file(), || {
            match call(vendor, &program, "remove", name, Vec::new()) {
                Err(Error::Command(said)) if said.contains("No MCP server") => Ok(()),
                other => other,
            }
        })
    }

    fn sign_in_names(&self) -> BTreeSet<String> {
        let is_wanted = |name: &String| {
            STEERING.iter().any(|part| name.to_ascii_uppercase().contains(part))
                || self.passed.iter().any(|pattern| matches(pattern, name))
        };
        let set_now = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = set_now.filter(is_wanted).chain(KEYS.map(String::from));
        let names = names.chain(self.passed.iter().cloned());
        names.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).collect()
    }
}

/// Puts `file` back as it was if `edit` fails. A CLI may replace a link with a plain file, and the
/// link is then restored, with the new text in the file that it leads to.
fn all_or_nothing(file: &Path, edit: impl FnOnce() -> Result<()>) -> Result<()> {
    let (link, before) = (fs::read_link(file).ok(), fs::read(file).ok());
    let real = fs::canonicalize(file)
        .unwrap_or_else(|_| file.with_file_name("").join(link.as_deref().unwrap_or(file)));
    let edited = edit();
    let mend = || {
        let now = fs::read(file).ok();
        let wanted = if edited.is_ok() { now } else { before.or(now) };
        if let Some(text) = wanted.filter(|text| fs::read(&real).ok().as_ref() != Some(text)) {
            replace(&real, &text)?;
        }
        Ok::<_, io::Error>(())
    };
    let mended = mend();
    let relinked = match link.filter(|_| !file.is_symlink()) {
        Some(link) => {
            let make = |draft: &Path| std::os::unix::fs::symlink(&link, draft);
            let draft = tempfile::Builder::new().make_in(file.with_file_name(""), make);
            draft.and_then(|draft| Ok(draft.persist(file)?))
        }
        None => Ok(()),
    };
    edited.and(mended.and(relinked).map_err(Error::command(&format!("write {}", real.display()))))
}

fn cli(name: &str) -> Result<&'static dyn Vendor> {
    vendor(name).ok_or_else(|| Error::NoProgram(name.into()))
}

/// Runs outside any project, and outside home, which Gemini CLI would take for one.
fn call(
    vendor: &dyn Vendor,
    program: &Path,
    verb: &str,
    name: &str,
    rest: Vec<String>,
) -> Result<()> {
    let action = format!("run `{} mcp {verb}`", program.display());
    let mut command = Command::new(program);
    command.args(["mcp", verb]).args(vendor.facts().user_scope).arg(name).args(rest);
    let output =
        command.envs(search_path_for(program)).current_dir("/").stdin(Stdio::null()).output();
    let output = output.map_err(Error::command(&action))?;
    if output.status.success() {
        return Ok(());
    }
    let said = [output.stderr, output.stdout].concat();
    Err(Error::command(&action)(String::from_utf8_lossy(&said).trim().trim_end_matches('.')))
}
