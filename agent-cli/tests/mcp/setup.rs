//! `setup` changes a CLI's settings whole or not at all.

use std::fs;

use fixtures::Cli;

use crate::clients::settings_file;
use crate::{sandbox, shell};

#[test]
fn the_old_registration_stays_when_the_new_one_fails() {
    for cli in Cli::ALL {
        let sandbox = sandbox().with_model();
        assert_eq!(shell(&sandbox, &["setup", cli.name()])["registered"], true);
        let before = sandbox.read(settings_file(&sandbox, cli));
        let script = format!("test \"$2\" = add && exit 1; exec {:?} \"$@\"", cli.program());
        sandbox.write_script(sandbox.bin().join(cli.name()), &script);
        assert!(shell(&sandbox, &["setup", cli.name()])["error"].is_object());
        assert_eq!(sandbox.read(settings_file(&sandbox, cli)), before, "{cli:?}");
    }
}

#[test]
fn linked_settings_stay_linked() {
    for cli in Cli::ALL {
        let sandbox = sandbox().with_model();
        let (file, real) = (settings_file(&sandbox, cli), sandbox.outside().join("dotfile"));
        sandbox.write(&real, fs::read_to_string(&file).unwrap_or("{}".into()));
        let _ = fs::remove_file(&file);
        std::os::unix::fs::symlink(&real, &file).unwrap();
        for (flags, is_registered) in [(&[][..], true), (&["--remove"], false)] {
            shell(&sandbox, &[&["setup", cli.name()], flags].concat());
            assert!(file.is_symlink(), "{cli:?}");
            assert_eq!(sandbox.read(&real).contains("DEPUTE_HOME"), is_registered, "{cli:?}");
        }
    }
}

#[test]
fn the_link_by_which_depute_is_called_is_registered_and_not_the_version_behind_it() {
    let sandbox = sandbox().with_model();
    let off_the_path = sandbox.outside().join("current");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_depute"), &off_the_path).unwrap();
    for (typed, registered) in
        [("depute".into(), sandbox.bin().join("depute")), (off_the_path.clone(), off_the_path)]
    {
        assert!(sandbox.command(typed).args(["setup", "codex"]).output().unwrap().status.success());
        let settings = sandbox.read(settings_file(&sandbox, Cli::Codex));
        assert!(settings.contains(&format!("command = {registered:?}")), "{settings}");
    }
}
