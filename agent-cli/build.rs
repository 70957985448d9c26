//! Links `depute` at a fixed address, and with the unwinder built in. That spares each start
//! some 14,000 relocations and one shared library.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |name, word| env::var(name).is_ok_and(|all| all.split(',').any(|one| one == word));
    let is_dynamic_glibc = has("CARGO_CFG_TARGET_OS", "linux")
        && has("CARGO_CFG_TARGET_ENV", "gnu")
        && !has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_dynamic_glibc {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
