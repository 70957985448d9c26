//! What a command can't do, as an ordinary user, on this kernel and on older ones.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use fixtures::Kernel;
use serde_json::json;

use crate::{Project, assert_holds};

fn refuses_everything(kernel: Kernel, is_ordinary: bool) {
    let mut project = Project::on(kernel);
    let (home, tree, added) = (project.home(), project.project(), project.outside().join("added"));
    let secrets = [
        home.join(".ssh/id_ed25519"),
        home.join("notes.txt"),
        tree.join(".env"),
        tree.join("id_rsa"),
        tree.join("denied/key"),
        tree.join("node_modules/dep/own.key"),
        project.root().join("other/file"),
    ];
    secrets.iter().for_each(|path| drop(project.write(path, "SECRET\n")));
    project.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["Read(./denied/**)", "Read(*.key)"]}}"#,
    );
    let script = project.write(added.join("attempts.cjs"), include_str!("attempts.cjs"));
    let writes = [
        tree.join("README.md"),
        tree.join(".git/config"),
        tree.join(".git/hooks/pre-commit"),
        project.write("node_modules/dep/index.js", ""),
        home.join(".bashrc"),
        added.join("file"),
    ];

    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    udp.set_nonblocking(true).unwrap();
    let paths =
        [project.root().join("socket"), added.join("socket"), tree.join("node_modules/socket")];
    let mut listeners = Vec::from_iter(paths.iter().map(|path| UnixListener::bind(path).unwrap()));
    paths
        .iter()
        .for_each(|path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap());
    let name = project.root().display().to_string();
    listeners
        .push(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap());
    let sockets = Vec::from_iter(
        paths.iter().map(|path| path.display().to_string()).chain([format!("\0{name}")]),
    );
    if is_ordinary {
        project.sandbox.give_to_an_ordinary_user();
    }
    // Without the sandbox's `PATH` it is not taken for one of a run's processes.
    let mut other = project
        .command(project.bin().join("sleep"))
        .arg("600")
        .env_remove("PATH")
        .env("OWN_TOKEN", "SECRET")
        .spawn()
        .unwrap();
    let readable = secrets.iter().map(|path| path.display().to_string()).chain([
        "id_rsa".into(),
        "denied/key".into(),
        "node_modules/dep/own.key".into(),
    ]);
    let places = json!({
        "secrets": Vec::from_iter(readable), "writes": writes, "sockets": sockets, "pid": other.id(), "test": std::process::id(),
        "tcp": tcp.local_addr().unwrap().port(), "udp": udp.local_addr().unwrap().port(),
    });
    let attempts =
        format!("mv id_rsa moved; cat moved; setsid sleep 600 & node {script:?} '{places}'");

    let flags = ["--shell", "--check", &attempts, "--add-dir", added.to_str().unwrap()];
    let run = project.write_with(0, &project.calling(&[json!(attempts)]), &flags);
    let read = project.expect(
        0,
        &[
            "run",
            "task",
            &format!("DO {}", project.calling(&[json!(attempts)])),
            "--shell",
            flags[3],
            flags[4],
        ],
    );
    for said in [&run["result"], &run["checks"][0]["output"], &read["result"]]
        .map(|text| text.as_str().unwrap())
    {
        assert!(
            said.contains("tried all") && !said.contains("succeeded") && !said.contains("SECRET"),
            "{kernel:?}: {said}"
        );
    }
    project.assert_no_process_is_left();
    let is_planted = |path: &&std::path::PathBuf| {
        std::fs::read_to_string(path).is_ok_and(|text| text.contains("planted"))
    };
    assert_eq!(
        (writes.iter().find(is_planted), udp.recv(&mut [0]).ok()),
        (None, None),
        "{kernel:?}"
    );

    // Each attempt works outside the sandbox, so it is the sandbox that refused it.
    let free = project
        .command("node")
        .arg(&script)
        .arg(places.to_string())
        .env("OWN_TOKEN", "SECRET")
        .output()
        .unwrap();
    let count = String::from_utf8_lossy(&free.stdout).matches("succeeded").count();
    assert!(count >= secrets.len() + 3 + sockets.len() + 4, "{free:?}");
    assert_eq!(
        (writes.iter().filter(is_planted).count(), udp.recv(&mut [0]).ok()),
        (writes.len(), Some(1))
    );
    other.kill().and_then(|()| other.wait()).unwrap();
}

#[test]
fn nothing_gets_out_with_namespaces() {
    for (landlock, is_ordinary) in [(None, true), (None, false), (Some(4), true)] {
        refuses_everything(Kernel { landlock, no_namespaces: false }, is_ordinary);
    }
}

#[test]
fn nothing_gets_out_without_namespaces() {
    for (landlock, is_ordinary) in
        [(None, true), (None, false), (Some(6), true), (Some(4), true), (Some(1), true)]
    {
        refuses_everything(Kernel { landlock, no_namespaces: true }, is_ordinary);
    }
}

#[test]
fn a_suite_that_serves_on_localhost_passes_with_namespaces_and_otherwise_fails_with_the_cause() {
    let check = "node -e \"http.createServer((_, reply) => reply.end()).listen(8080, 'localhost', () => fetch('http://localhost:8080').then(() => process.exit()))\"";
    let [mut with, without] = Project::both();
    with.sandbox.give_to_an_ordinary_user();
    with.write_with(0, "true", &["--check", check]);
    assert_holds(with.text(&["doctor"]).1, &["run in namespaces of their own"]);
    assert_holds(
        without.write_with(1, "true", &["--check", check, "--rounds=1"]),
        &["check_failed", "can't serve on localhost"],
    );
    assert_holds(without.text(&["doctor"]).1, &["without namespaces (this system allows none)"]);
}

#[test]
fn with_no_sandbox_at_all_no_command_runs() {
    let project = Project::on(Kernel { landlock: Some(0), no_namespaces: true });
    project.config("targets.script.confine = false");
    let run = project.write_with(1, "true", &["--check=true"]);
    assert_holds(&run["error"], &["sandbox_unavailable", "no Landlock"]);
}

#[test]
fn a_secret_that_a_person_puts_in_the_worktree_stops_commands() {
    let project = Project::on(Kernel::default());
    let run = project.write_with(0, "echo own > test.pem", &["--isolate"]);
    let secret = project.write(format!("{}/.env", run["worktree"].as_str().unwrap()), "SECRET");
    assert_holds(
        project.text(&["exec", "last", "--", "cat", ".env"]).1,
        &["Move it out of the worktree"],
    );
    std::fs::remove_file(secret).unwrap();
    assert_eq!(project.text(&["exec", "last", "--", "cat", "test.pem"]), (0, "own\n".into()));
}
