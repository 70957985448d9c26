//! depute: hand one bounded job to another coding agent, from a shell or over MCP.
fn main() {}
