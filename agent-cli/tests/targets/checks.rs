//! A worker on each CLI fixes a failing test in a real project, with a shell and a check.

use std::path::{Path, PathBuf};
use std::process::Command;

use fixtures::{Cli, Kernel, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, WRITE};

/// A project whose test wants 42 from a function in `source`, where `{}` is what that returns.
struct Sample {
    dir: &'static str,
    source: (&'static str, &'static str),
    test: &'static str,
    /// Writes the other files, and returns the line that installs the dependencies.
    lay_out: fn(&Rig) -> &'static str,
}

const NPM: Sample = Sample {
    dir: "packages",
    source: ("lib/index.js", "module.exports = () => {};\n"),
    test: "npm test --workspace app",
    lay_out: |rig| {
        rig.link("npm", on_path("npm"));
        rig.write(".gitignore", "node_modules/\n");
        rig.write("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#);
        rig.write("packages/lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#);
        rig.write("packages/app/package.json", r#"{"name": "app", "dependencies": {"lib": "1.0.0"}, "scripts": {"test": "node test.js"}}"#);
        rig.write(
            "packages/app/test.js",
            "require('assert')(require('lib')() === 42, 'got ' + require('lib')());\n",
        );
        "npm install --offline --no-audit"
    },
};

/// What a build backend must do for `pip install -e`. One from an index would need the network.
const BACKEND: &str = r#"import os, zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/lib-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lib.pth", os.path.abspath("src"))
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1\n")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("lib-1.dist-info/entry_points.txt", "[console_scripts]\nrun-tests = unittest:main\n")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    return "lib-1-py3-none-any.whl"
"#;

const PYTHON: Sample = Sample {
    dir: ".",
    source: ("src/lib.py", "def answer():\n    return {}\n"),
    test: ".venv/bin/python -m unittest discover tests && .venv/bin/pip --version",
    lay_out: |rig| {
        let real = Command::new("python3")
            .args(["-c", "import sys; print(sys.executable, end='')"])
            .output()
            .unwrap();
        rig.link("python3", String::from_utf8(real.stdout).unwrap());
        rig.write(".gitignore", ".venv/\n__pycache__/\n");
        rig.write("backend.py", BACKEND);
        rig.write(
            "pyproject.toml",
            "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
        );
        rig.write("tests/test_lib.py", "import lib, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        assert lib.answer() == 42, f'got {lib.answer()}'\n");
        "$(readlink -f $(which python3)) -m venv .venv && .venv/bin/pip install --no-index -e ."
    },
};

const CARGO: Sample = Sample {
    dir: ".",
    source: ("lib/src/lib.rs", "pub fn answer() -> u8 { {} }\n"),
    test: "cargo test --tests",
    lay_out: |rig| {
        for name in ["cargo", "rustc"] {
            rig.link(name, Path::new(env!("CARGO")).with_file_name(name));
        }
        rig.link("cc", on_path("cc")).link("ld", on_path("ld"));
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        rig.write(".gitignore", "/target\n");
        rig.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app', 'lib']\n");
        rig.write("lib/Cargo.toml", package("lib"));
        rig.write("app/Cargo.toml", package("app") + "[dependencies]\nlib.path = '../lib'\n");
        rig.write(
            "app/src/lib.rs",
            "#[test]\nfn test() { assert!(lib::answer() == 42, \"got {}\", lib::answer()); }\n",
        );
        "cargo test --no-run"
    },
};

fn on_path(name: &str) -> PathBuf {
    let dirs = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&dirs)
        .find_map(|dir| dir.join(name).canonicalize().ok())
        .unwrap_or_else(|| panic!("install {name}"))
}

impl Sample {
    fn code(&self, value: u8) -> String {
        self.source.1.replace("{}", &value.to_string())
    }

    /// The project, with `value` committed and its dependencies installed.
    fn project(&self, cli: Cli, value: u8) -> Rig {
        let rig = Rig::new(cli);
        rig.write(Path::new(self.dir).join(self.source.0), self.code(value));
        let output = rig.offline("sh").args(["-c", (self.lay_out)(&rig)]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        rig.commit();
        rig
    }

    /// The model makes the function return `value`, with its CLI's own tools.
    fn edit(&self, cli: Cli, value: u8) -> [Step; 2] {
        let (name, code) = (self.source.0, self.code(value));
        let path = move |request: &fixtures::Request| {
            let text = request.text();
            let dir =
                text.split("The working directory is ").nth(1).unwrap().lines().next().unwrap();
            format!("{}/{name}", dir.trim_end_matches('.'))
        };
        let write = move |request: &fixtures::Request| match cli {
            Cli::Claude => {
                Step::tool("Write", json!({ "file_path": path(request), "content": code }))
            }
            Cli::Gemini => {
                Step::tool("write_file", json!({ "file_path": path(request), "content": code }))
            }
            Cli::Codex => Step::tool(
                "exec_command",
                json!({ "cmd": format!("printf %s '{code}' > {name}"), "login": false }),
            ),
        };
        [Step::from_request(move |request| cli.open(path(request))), Step::from_request(write)]
    }

    fn is_fixed_on(&self, cli: Cli) {
        for no_namespaces in [false, true] {
            let rig = self.project(cli, 40);
            let tests =
                Step::tool("shell", json!({ "command": self.test })).namespace("mcp__deputy");
            rig.script(
                [
                    vec![tests],
                    self.edit(cli, 41).into(),
                    vec![Step::text("fixed")],
                    self.edit(cli, 42).into(),
                ]
                .concat(),
            );
            let kernel = Kernel { no_namespaces, ..Kernel::default() };
            let output = kernel.output(&mut rig.call(&[
                "-C", self.dir, "run", "task", "Fix it.", WRITE, "--shell", "--check", self.test,
            ]));
            let run: Value = serde_json::from_slice(&output.stdout).unwrap();
            if no_namespaces && cli == Cli::Codex {
                assert_eq!(run["error"]["kind"], "sandbox_unavailable", "{run:#}");
                continue;
            }
            let passed = Vec::from_iter(
                run["checks"].as_array().unwrap().iter().map(|check| check["exit_code"] == 0),
            );
            assert_eq!(
                (&run["state"], passed),
                (&json!("completed"), vec![false, true]),
                "{run:#}"
            );
            assert!(
                rig.count("got 40") > 0 && rig.count("got 41") > 0,
                "{}",
                rig.last_request().text()
            );
            assert_eq!(rig.git(["status", "--short"]), "");
            assert_eq!(rig.complete(&["apply", "last"])["worktree"], Value::Null);
            let path = Path::new(self.dir).join(self.source.0);
            assert_eq!(
                rig.git(["status", "--short"]),
                format!(" M {}\n", path.to_str().unwrap().trim_start_matches("./"))
            );
            assert_eq!(rig.read(path), self.code(42));
        }
    }
}

#[test]
fn in_an_npm_workspace_from_a_sub_folder() {
    Cli::ALL.into_iter().for_each(|cli| NPM.is_fixed_on(cli));
}

#[test]
fn in_a_python_package_that_is_installed_editable() {
    Cli::ALL.into_iter().for_each(|cli| PYTHON.is_fixed_on(cli));
}

#[test]
fn in_a_cargo_workspace() {
    Cli::ALL.into_iter().for_each(|cli| CARGO.is_fixed_on(cli));
}

#[test]
fn what_the_user_builds_meanwhile_is_never_taken_for_the_runs() {
    let rig = CARGO.project(Cli::Claude, 40);
    rig.script(CARGO.edit(Cli::Claude, 41));
    rig.complete(&["run", "task", "Fix it.", WRITE, "--check=true"]);
    rig.write(CARGO.source.0, CARGO.code(42));
    assert!(rig.offline("sh").args(["-c", CARGO.test]).output().unwrap().status.success());
    let output = rig.call(&["exec", "last", "sh", "-c", CARGO.test]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("got 41"), "{output:?}");
}

#[test]
fn a_follow_up_keeps_the_check_and_the_shell_and_gains_neither_in_place() {
    let rig = Rig::new(Cli::Claude);
    rig.script([rig.put("one")]);
    rig.complete(&["run", "task", "Go.", WRITE, "--shell", "--check=test -e one"]);
    rig.script([Step::tool("shell", json!({ "command": "touch two" })).namespace("mcp__deputy")]);
    let again = rig.complete(&["resume", "last", "More."]);
    assert_eq!(
        (&again["changed_files"], &again["checks"][0]["exit_code"]),
        (&json!(["one", "two"]), &json!(0))
    );
    assert_eq!(
        rig.complete(&["resume", "last", "Explain.", "--access=read_only"])["checks"],
        json!([])
    );

    rig.script([]);
    rig.complete(&["run", "task", "Go.", WRITE]);
    for flag in ["--shell", "--check=true"] {
        crate::rig::finish(&mut rig.call(&["resume", "last", "More.", flag]), 4);
    }
}

#[test]
fn a_repository_that_the_shell_plants_runs_nothing_with_the_clis_rights() {
    let plant = "git init -q . && git add file && git config core.fsmonitor 'touch ran; :' && \
                 git config filter.x.clean 'touch ran; cat' && echo '* filter=x' > .gitattributes && echo y > file";
    for cli in Cli::ALL {
        let rig = Rig::new(cli);
        rig.write("sub/file", "x");
        rig.commit();
        rig.script([Step::tool("shell", json!({ "command": plant })).namespace("mcp__deputy")]);
        let flags =
            ["-C", "sub", "run", "task", "Go.", WRITE, "--shell", "--check=false", "--rounds=2"];
        let run = crate::rig::finish(&mut rig.call(&flags), 1);
        let dir = Path::new(run["worktree"].as_str().unwrap()).join("sub");
        assert!(
            dir.join(".gitattributes").exists() && !dir.join("ran").exists(),
            "{cli:?}: {run:#}"
        );
    }
}
