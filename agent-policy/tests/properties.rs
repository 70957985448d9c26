//! No combination of request, definition and parent yields more than each of them allows.

use agent_policy::*;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

/// Each name as a vendor writes it, and the tool that it stands for. Written apart from the
/// crate's own table, so that the two check each other.
const NAMES: [(&str, Option<Tool>); 19] = [
    ("Read", Some(Tool::Read)),
    ("read_file", Some(Tool::Read)),
    ("Grep", Some(Tool::Grep)),
    ("grep_search", Some(Tool::Grep)),
    ("Glob", Some(Tool::Glob)),
    ("find", Some(Tool::Glob)),
    ("Edit", Some(Tool::Edit)),
    ("replace", Some(Tool::Edit)),
    ("Write", Some(Tool::Write)),
    ("write_file", Some(Tool::Write)),
    ("WebFetch", Some(Tool::WebFetch)),
    ("google_web_search", Some(Tool::WebSearch)),
    ("Task", Some(Tool::Task)),
    ("Bash", Some(Tool::Shell)),
    ("Bash(git log:*)", None),
    ("run_shell_command", Some(Tool::Shell)),
    ("mcp__files__write", None),
    ("Edit(docs/**)", None),
    ("*", None),
];

fn names(list: &[String], tool: Tool) -> bool {
    list.iter().any(|name| name == "*" || NAMES.contains(&(name, Some(tool))))
}

fn list(most: usize) -> impl Strategy<Value = Vec<String>> {
    subsequence(NAMES.map(|(name, _)| name.to_owned()).to_vec(), 0..most)
}

fn sometimes<S: Strategy>(strategy: S) -> impl Strategy<Value = Option<S::Value>> {
    proptest::option::weighted(0.3, strategy)
}

fn rarely() -> impl Strategy<Value = bool> {
    proptest::bool::weighted(0.15)
}

prop_compose! {
    fn request()(
        role in sometimes(select(vec![Role::Worker, Role::Reviewer, Role::Advisor])),
        access in select(vec![None, Some(Access::ReadOnly), Some(Access::WorkspaceWrite)]),
        tools in sometimes(list(14)), plan in rarely(), web in any::<bool>(), shell in any::<bool>(),
    ) -> Request {
        Request { role, access, tools, plan, web, shell, target: Some("local".into()), ..Request::new("go", "/p") }
    }
}

prop_compose! {
    fn agent()(
        tools in proptest::option::of(list(14)), disallowed_tools in list(3), read_only in rarely(),
        role in sometimes(select(vec!["worker", "reviewer", "Advisor", "lead"])),
        spawns in select(vec![None, Some(Spawns::Any), Some(Spawns::from_list("b")), Some(Spawns::from_list(""))]),
    ) -> Agent {
        let role = role.map(String::from);
        let definition =
            Definition { name: "a".into(), tools, disallowed_tools, read_only, role, spawns, ..Definition::default() };
        Agent::new(definition, Source::Project)
    }
}

prop_compose! {
    fn parent()(
        depth in 0..3_u32, read_only in rarely(), plan in rarely(), gives_shell in any::<bool>(),
        tools in sometimes(subsequence(Tool::ALL.to_vec(), 0..10)),
    ) -> Parent {
        Parent { depth, read_only, plan, gives_shell, tools: tools.map(Tools::from_iter), ..Parent::default() }
    }
}

fn host(max_depth: u32) -> Host {
    Host { max_depth, ..Host::new(vec![TargetProfile::custom("local")]) }
}

fn is_worker(request: &Request, agent: &Agent) -> bool {
    request.role.is_none_or(|role| role == Role::Worker)
        && agent.definition.role.as_deref().is_none_or(|role| role == "worker")
}

/// Every reason to refuse the cases that are generated here. All others must be granted.
fn must_refuse(request: &Request, agent: &Agent, parent: &Parent, max_depth: u32) -> bool {
    let wants_to_write = request.access == Some(Access::WorkspaceWrite);
    let may_write = |name: &String| {
        let (_, tool) = NAMES.iter().find(|(known, _)| known == name).expect("it was generated");
        let is_a_shell = name.starts_with("Bash") || *tool == Some(Tool::Shell);
        if is_a_shell { !request.shell } else { name != "*" && tool.is_none_or(Tool::writes) }
    };
    let is_a_reader = !is_worker(request, agent) || agent.definition.read_only;
    parent.depth >= max_depth
        || (parent.spawns != Spawns::Any && parent.spawns != Spawns::from_list(&agent.called))
        || (is_a_reader && (wants_to_write || request.tools.iter().flatten().any(may_write)))
        || (request.shell && !parent.gives_shell)
        || (wants_to_write && (parent.read_only || parent.plan))
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_grant_holds_exactly_the_tools_that_all_three_allow(
        request in request(), agent in agent(), parent in parent(), max_depth in 1..5_u32,
    ) {
        let decided = decide(&request, &agent, &parent, &host(max_depth));
        prop_assert_eq!(decided.is_err(), must_refuse(&request, &agent, &parent, max_depth), "{:?}", decided);
        let Ok(grant) = decided else { return Ok(()) };
        let own = &agent.definition;
        let plan = request.plan || parent.plan;
        let is_worker = is_worker(&request, &agent);
        let may_write = request.access == Some(Access::WorkspaceWrite)
            && is_worker && !own.read_only && !parent.read_only && !plan;

        let has_part_of_a_shell = |list: &[String]| list.contains(&"Bash(git log:*)".into());
        for tool in Tool::ALL {
            let by_all = request.tools.as_deref().is_none_or(|list| names(list, tool))
                && parent.tools.as_ref().is_none_or(|tools| tools.contains(&tool))
                && !names(&own.disallowed_tools, tool)
                && !(tool == Tool::Edit && own.disallowed_tools.contains(&"Edit(docs/**)".into()));
            let listed = own.tools.as_deref().is_none_or(|list| names(list, tool));
            let expected = match tool {
                Tool::Read | Tool::Grep | Tool::Glob => by_all && listed,
                Tool::Edit | Tool::Write => by_all && listed && may_write,
                Tool::WebFetch | Tool::WebSearch => by_all && listed && request.web,
                Tool::Task => by_all && !plan && grant.depth() < max_depth
                    && own.spawns.as_ref().is_some_and(|spawns| *spawns != Spawns::from_list("")),
                Tool::Shell => by_all && request.shell && !plan && !has_part_of_a_shell(&own.disallowed_tools)
                    && (listed || own.tools.as_deref().is_some_and(has_part_of_a_shell)),
                Tool::SubmitResult => true,
            };
            prop_assert_eq!(grant.tools().contains(&tool), expected, "{:?}", tool);
            prop_assert!(tool != Tool::Shell || (grant.shell() == Some(&agent_policy::Shell::Any)) == (expected && listed));
        }
        let writes = grant.tools().iter().any(|tool| tool.writes());
        prop_assert_eq!(grant.access() == Access::WorkspaceWrite, writes);
        prop_assert_eq!(grant.role() == Role::Worker, is_worker);
        prop_assert_eq!(grant.system_prompt().starts_with(PLAN_MODE_PREFIX), plan);
        prop_assert_eq!(*grant.spawns() != Spawns::from_list(""), grant.tools().contains(&Tool::Task));
    }

    #[test]
    fn a_chain_of_runs_only_loses_rights_and_stops_at_the_cap(
        chain in proptest::collection::vec((request(), agent()), 6), max_depth in 1..5_u32,
    ) {
        let mut parent = Parent::default();
        for (number, (request, mut agent)) in chain.into_iter().enumerate() {
            agent.definition.name = format!("agent {number}");
            let decided = decide(&request, &agent, &parent, &host(max_depth));
            prop_assert_eq!(decided.is_err(), must_refuse(&request, &agent, &parent, max_depth), "{:?}", decided);
            let Ok(grant) = decided else { continue };
            prop_assert!(grant.depth() <= max_depth);
            prop_assert!(parent.tools.as_ref().is_none_or(|tools| grant.tools().is_subset(tools)));
            parent = grant.as_parent();
        }
    }

    #[test]
    fn a_follow_up_never_gains_a_right(first in request(), second in request(), agent in agent()) {
        if must_refuse(&first, &agent, &Parent::default(), 1) {
            return Ok(());
        }
        let before = decide(&first, &agent, &Parent::default(), &host(1))?;
        let terms = before.follow_up();
        let again = |asked| decide(&terms.request(asked, &host(3))?, &terms.agent, &Parent::default(), &host(3));

        prop_assert_eq!(again(Request::new("more", "/elsewhere"))?.tools().clone(), before.tools().clone());
        if let Ok(after) = again(second) {
            prop_assert!(after.tools().is_subset(before.tools()) && after.role() >= before.role());
            prop_assert!(after.plan() >= before.plan() && after.cwd() == before.cwd());
        }
    }
}
