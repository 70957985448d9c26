use fixtures::Sandbox;

use crate::{sandbox, workspace};

/// The help of a command, then that of each command below it.
fn sections(sandbox: &Sandbox, path: &[&str]) -> String {
    let output = sandbox.depute().args(path).arg("--help").output().unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    let help: String = help.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    let mut text =
        format!("\n## {}\n\n```text\n{help}```\n", [&["depute"], path].concat().join(" "));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for line in listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   ")) {
        match line.split_whitespace().next().unwrap() {
            "help" => {}
            name => text += &sections(sandbox, &[path, &[name]].concat()),
        }
    }
    text
}

#[test]
fn the_reference_is_what_the_flags_say() {
    let page = "# Reference\n\nThis page is generated from the program's own help.\n".to_owned()
        + &sections(&sandbox(), &[]);
    let path = workspace().join("docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
}

#[test]
fn man_pages_and_completions_reach_the_flags_of_subcommands() {
    let sandbox = sandbox();
    assert!(sandbox.depute().args(["man", "man1"]).output().unwrap().status.success());
    assert!(sandbox.read("man1/depute-run.1").contains(r"\-\-fail\-on"));
    assert!(sandbox.read("man1/depute-agents-new.1").contains(r"\-\-from"));
    let script = sandbox.depute().args(["completions", "zsh"]).output().unwrap().stdout;
    assert!(String::from_utf8(script).unwrap().contains("--fail-on"));
}
