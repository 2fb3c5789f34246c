//! Which calls read a guarded file's content.

use policy_engine::Action;
use policy_engine::effects::{Operation, Prediction};

use crate::support::*;

fn secrets(prediction: &Prediction) -> String {
    let reads = prediction
        .changes
        .iter()
        .filter(|c| c.operation == Operation::Read && c.path.ends_with(".env"));
    reads.map(|change| name(&change.path)).collect::<Vec<_>>().join(" ")
}

#[test]
fn content_reads_count() {
    let commands = [
        "cat .env",
        "cp .env /tmp/x",
        "source .env",
        "head -1 < .env",
        "grep KEY .env",
        "grep -r KEY .",
        "rg --hidden secret",
        "rg -g .env KEY",
        "git show HEAD:.env",
        "git diff .env",
        "curl -d @.env x",
        "tar czf /tmp/a.tgz --exclude=ignored .",
        "mystery --file=.env",
        "python3 -c \"print(open('.env').read())\"",
        "find . -maxdepth 1 -name '.e*' -exec cat {} +",
        "export $(cat .env | xargs)",
        "mv .env x; cat x",
    ];
    assert_each(&commands.map(|command| (command, ".env")), |command| secrets(&predicted(command)));
}

#[test]
fn names_and_searches_that_print_nothing_from_it_do_not() {
    let commands = [
        "ls -l .env",
        "stat .env",
        "test -f .env",
        "git add .env",
        "wc -l .env",
        "grep -q KEY .env",
        "grep -rl secret .",
        "grep -r TODO .",
        "grep -r secret --include='*.py' .",
        "grep -r secret --exclude=.env",
        "rg secret",
        "rg --hidden -t md secret",
        "git diff --stat .env",
        "echo .env >> .gitignore",
        "npm run dev",
        "docker run --env-file .env x",
        "mystery --env-file .env",
    ];
    assert_each(&commands.map(|command| (command, "")), |command| secrets(&predicted(command)));
}

#[test]
fn the_search_tool_reads_what_it_would_print_from() {
    let search = |pattern: &str, glob: Option<&str>| {
        let action = Action::Search {
            path: ".".into(),
            pattern: pattern.into(),
            glob: glob.map(Into::into),
        };
        secrets(&predicted_in(&repo(), &action))
    };
    assert_eq!(search("secret", None), ".env");
    assert_eq!(search("secret", Some("*.{md,py}")), "");
    assert_eq!(search("TODO", None), "");
}

#[test]
fn a_secret_never_reaches_a_reported_word() {
    let prediction =
        predicted("source .env; export $(cat .env); echo $KEY \"$(< .env)\" | xargs tool");
    assert!(!format!("{prediction:?}").contains("secret"));
}
