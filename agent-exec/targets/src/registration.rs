//! Registering an MCP server with a vendor's CLI, through that CLI's own command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::inheritance::{matches, outside_projects};
use crate::settings_file::replace;
use crate::{DRIVERS, Driver, Entry, Environment, Error, Registration, Result, Server, Targets};

/// Parts of the names of the variables by which any CLI reaches the network or a keyring.
const SHARED_VARIABLES: [&str; 4] =
    ["_PROXY", "SSL_CERT_", "NODE_EXTRA_CA_CERTS", "DBUS_SESSION_BUS_ADDRESS"];

impl Targets {
    /// Gives the CLI `client` the server `name` for this user, in place of any of that name, with
    /// the `pinned` variables. Returns the sign-in variables that it forwards by name.
    pub fn register(
        &self,
        env: &Environment,
        client: &str,
        name: &str,
        server: &Server,
        pinned: &[(&str, String)],
    ) -> Result<BTreeSet<String>> {
        let client = self.client(env, client)?;
        let strips = client.registration.strips_environment;
        let forwarded = if strips { self.sign_in_names(env) } else { BTreeSet::new() };
        let entry = Entry { name, server, pinned, forwarded };
        client.edit(|| {
            // A CLI may refuse to add a name twice. Any real trouble shows again below.
            let _ = client.call("remove", name, Vec::new());
            client.call("add", name, client.driver.server_arguments(&entry))?;
            client.driver.complete_entry(env, &entry)
        })?;
        Ok(entry.forwarded)
    }

    /// Takes that server away again. It is no error if there is none.
    pub fn unregister(&self, env: &Environment, client: &str, name: &str) -> Result<()> {
        let client = self.client(env, client)?;
        let is_absent = |said: &str| {
            client.registration.not_registered.is_some_and(|words| said.contains(words))
        };
        client.edit(|| match client.call("remove", name, Vec::new()) {
            Err(Error::Command(said)) if is_absent(&said) => Ok(()),
            other => other,
        })
    }

    fn client<'a>(&self, env: &'a Environment, name: &str) -> Result<Client<'a>> {
        let driver = self.driver(name).ok_or_else(|| Error::NoProgram(name.into()))?;
        let registration =
            driver.facts().registration.as_ref().ok_or_else(|| Error::BadTarget {
                target: name.into(),
                why: "its driver registers no MCP server".into(),
            })?;
        Ok(Client { env, driver, registration, program: self.program(name)?.path })
    }

    fn sign_in_names(&self, env: &Environment) -> BTreeSet<String> {
        let facts = || DRIVERS.iter().map(|driver| driver.facts());
        let is_wanted = |name: &&str| {
            let mut parts =
                facts().flat_map(|facts| facts.account_variables).chain(&SHARED_VARIABLES);
            parts.any(|part| name.to_ascii_uppercase().contains(part))
                || self.passed.iter().any(|pattern| matches(pattern, name))
        };
        let set_now = env.iter().filter_map(|(name, _)| name.to_str()).filter(is_wanted);
        let keys = facts().flat_map(|facts| facts.keys).copied();
        let names = set_now.chain(keys).chain(self.passed.iter().map(String::as_str));
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        names.filter(is_name).map(str::to_owned).collect()
    }
}

/// An installed CLI that can be given a server.
struct Client<'a> {
    env: &'a Environment,
    driver: &'static dyn Driver,
    registration: &'static Registration,
    program: PathBuf,
}

impl Client<'_> {
    fn edit(&self, edit: impl FnOnce() -> Result<()>) -> Result<()> {
        match self.driver.servers_file(self.env) {
            Some(file) => all_or_nothing(&file, edit),
            None => edit(),
        }
    }

    fn call(&self, verb: &str, name: &str, rest: Vec<String>) -> Result<()> {
        let action = format!("run `{} mcp {verb}`", self.program.display());
        let mut command = outside_projects(self.env, &self.program);
        command.args(["mcp", verb]).args(self.registration.user_scope).arg(name).args(rest);
        let output = command.output().map_err(Error::command(&action))?;
        if output.status.success() {
            return Ok(());
        }
        let said = [output.stderr, output.stdout].concat();
        Err(Error::command(&action)(String::from_utf8_lossy(&said).trim().trim_end_matches('.')))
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
