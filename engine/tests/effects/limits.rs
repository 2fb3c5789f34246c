//! Large honest input is predicted, and hostile input ends in a limit.

use std::path::Path;

use policy_engine::effects::{Content, Prediction, predict};
use policy_engine::repo::Memory;
use policy_engine::{Action, Error, Result};

use crate::support::*;

fn attempt(command: &str) -> Result<Prediction> {
    let mut repo = repo();
    repo.link("loop", "loop");
    repo.link("ring/a", ".");
    repo.link("ring/b", ".");
    repo.write("again", "#!/bin/sh\n./again; ./again\n");
    predict(&Action::shell(command), Path::new(Memory::ROOT), &repo, &Guards::default())
}

#[test]
fn a_large_heredoc_is_ordinary() {
    let body = "a line of text, with $HOME in it\n".repeat(160_000);
    let prediction = attempt(&format!("cat >> log <<'E'\n{body}E")).unwrap();
    assert_eq!(prediction.changes[0].new, Content::Appended(Some(body.into_bytes().into())));
}

#[test]
fn long_lines_are_ordinary() {
    for separator in ["; ", "\n", " && "] {
        let command = vec!["echo x >> log"; 2000].join(separator) + separator + "rm docs/a.md";
        let expected = format!("change log +{}, delete docs/a.md", "x/".repeat(2000));
        assert!(summary(&attempt(&command).unwrap()) == expected, "{separator:?}");
    }
}

#[test]
fn many_timed_commands_are_ordinary() {
    let command = "time true; ".repeat(2000) + "! ! rm log";
    assert_eq!(summary(&attempt(&command).unwrap()), "delete log");
}

#[test]
fn wrappers_around_a_long_list_stop_before_memory_runs_out() {
    for wrapper in ["env ", "eval "] {
        let error = attempt(&(wrapper.repeat(50_000) + "true")).unwrap_err();
        assert!(error.to_string().contains("expands"), "{wrapper}: {error}");
    }
}

#[test]
fn many_possible_appends_stay_appends() {
    for step in ["make || echo x >> log; ", "sed -i '$a x' log; "] {
        let changes = attempt(&step.repeat(2000)).unwrap().changes;
        assert!(matches!(changes.last().unwrap().new, Content::Appended(_)), "{step}");
    }
}

#[test]
fn long_and_endless_loops_are_no_error() {
    let loops = [
        "while true; do sleep 1; done",
        "i=0; while :; do i=$((i+1)); echo $i; done",
        "until curl -s x; do sleep 1; done",
        "for i in {1..1000000}; do echo $i; done",
        "for i in $(seq 500); do for j in $(seq 500); do for k in 1 2 3; do :; done; done; done",
        "for ((i = 0; i < 1000000; i++)); do :; done",
        "while :; do while :; do while :; do n=$((n+1)); break; done; m=x$m; break; done; done",
        "retry() { curl -s x || retry; }; retry",
        "./again",
    ];
    for command in loops {
        let prediction =
            attempt(&format!("({command}); rm log")).unwrap_or_else(|e| panic!("{command}: {e}"));
        assert!(summary(&prediction).starts_with("delete log"), "{command}");
    }
}

#[test]
fn explosions_are_limits() {
    let commands = [
        "f() { f; }; f".into(),
        "x='eval \"$x\"'; eval \"$x\"".into(),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("x=ab; {}", "x=$x$x; ".repeat(60)),
        format!("{}rm log{}", "( ".repeat(10_000), " )".repeat(10_000)),
        format!("{}rm log", "env ".repeat(10_000)),
        format!("{}rm log", "time ".repeat(20_000)),
        format!("{}rm log", "time a|".repeat(20_000)),
        format!("{}rm log", "time\\\n coproc ".repeat(20_000)),
        vec!["cat"; 5000].join("|"),
        format!("echo {}", "$a ".repeat(900_000)),
        format!("echo {}", "$(a) ".repeat(240_000)),
        format!("a=({})", "b ".repeat(3_000_000)),
        format!("echo {}", "'a'b".repeat(1_500_000)),
        format!("cat <<E\n{}E", ("text ".repeat(500) + "$(date)\n").repeat(2000)),
        "cat loop".into(),
        format!("rm ring/{}x", "*/".repeat(30)),
        format!("echo {}", "{".repeat(100_000)),
        format!("cat <<E\n{}E", "${a:-\n".repeat(50_000)),
    ];
    for command in &commands {
        assert!(matches!(attempt(command), Err(Error::Limit(_))), "{command:.40}");
    }
}

#[test]
fn deep_or_growing_input_is_never_passed_as_harmless() {
    let nest = |open: &str, inner: &str, close: &str| {
        [&open.repeat(5000), inner, &close.repeat(5000)].concat()
    };
    let commands = [
        format!("echo {}", nest("$(echo ", "$(rm log)", ")")),
        format!("echo {}", nest("${a:-", "$(rm log)", "}")),
        format!("echo $(({}))", nest("(", "$(rm log)", ")")),
        format!("[[ {} ]]", nest("! ", "$(rm log)", "")),
        format!("find . {}", nest("\\( ", "-delete", " \\)")),
        format!("python3 -c '{}'", nest("f(", "1", ")")),
        format!("python3 -c '{}'", nest("x = ", "1", "")),
        format!("node -e '{}'", nest("if (x) ", "f()", "")),
        format!("ruby -e '{}'", nest("x.each do\n", "1", "\nend")),
        "python3 -c 'def f(x):\n f(x+x); f(x+x)\nf(\"ab\")'".into(),
        "sed -i ':a;s/.*/&&/;ba' log".into(),
        "sed -i ':a;ba' log".into(),
        format!("python3 -c 'x = 1\n{}'", "x = [x]\n".repeat(40_000)),
        format!("python3 -c 'x = \"ab\"\n{}'", "x = x + x + x + x + x + x + x + x\n".repeat(40)),
        format!("echo {} | xargs -I% rm {}", "x".repeat(100_000), "%".repeat(100_000)),
        "cat log log > a; cat a a > log; ".repeat(100),
        "cp -r docs docs/a; ".repeat(40),
        "cp -r . x; mv x docs/$RANDOM; ".repeat(40),
    ];
    for command in &commands {
        assert!(
            attempt(command).map_or(true, |prediction| prediction.may_write()),
            "{command:.40}"
        );
    }
}
