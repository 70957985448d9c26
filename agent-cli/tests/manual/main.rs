//! The manual says what the product does.

#![allow(clippy::unwrap_used)]

mod examples;
mod imports;
mod layering;
mod reference;

use std::path::{Path, PathBuf};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn sandbox() -> fixtures::Sandbox {
    fixtures::Sandbox::new(env!("CARGO_BIN_EXE_depute"))
}
