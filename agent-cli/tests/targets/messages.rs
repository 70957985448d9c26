//! `send`, on each real CLI.

use fixtures::{Cli, Hold, Step};

use crate::rig::{Rig, finish};

on_each_cli!(messages_follow_the_turn_in_the_same_conversation);

fn messages_follow_the_turn_in_the_same_conversation(cli: Cli) {
    let (rig, hold) = (Rig::new(cli), Hold::new());
    rig.model().script([Step::text("FIRST-ANSWER").held_by(&hold), Step::text("redirected")]);
    rig.complete(&["start", "task", "THE-TASK"]);
    hold.wait_until_reached();
    rig.complete(&["send", "last", "MESSAGE-ONE @README.md"]);
    rig.complete(&["send", "last", "/clear MESSAGE-TWO"]);
    hold.release();

    rig.complete(&["wait", "last"]);
    assert_eq!(rig.complete(&["result", "last"])["result"], "redirected");
    let counts =
        ["THE-TASK", "FIRST-ANSWER", "MESSAGE-ONE", "MESSAGE-TWO"].map(|words| rig.count(words));
    assert_eq!((counts, rig.model().requests().len()), ([1; 4], 2));
    let late = finish(&mut rig.call(&["send", "last", "late"]), 4);
    assert!(late["error"]["message"].as_str().unwrap().contains("`resume`"), "{late}");
}
