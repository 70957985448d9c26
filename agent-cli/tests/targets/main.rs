//! The real, pinned CLIs under depute, answered by a scripted model.

#![allow(missing_docs, clippy::unwrap_used)]

/// Makes three tests of a function that takes the CLI.
macro_rules! on_each_cli {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn claude() { super::$test(fixtures::Cli::Claude) }
            #[test]
            fn codex() { super::$test(fixtures::Cli::Codex) }
            #[test]
            fn gemini() { super::$test(fixtures::Cli::Gemini) }
        }
    )*};
}

mod answers;
mod boundary;
mod briefing;
#[cfg(target_os = "linux")]
mod checks;
mod codex;
mod codex_sandbox;
mod deny_rules;
mod endpoints;
mod failures;
mod fallback;
mod families;
mod follow_ups;
mod messages;
mod models;
mod named;
mod old_state;
mod panel;
mod parity;
mod prompts;
mod results;
mod rig;
mod schemas;
mod sign_in;
mod traps;
mod versions;
mod writes;
