use crate::support::Project;

fn subcommands(project: &Project) -> Vec<String> {
    let help = project.policy(&["--help"]).ok().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = listed.filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn every_command_has_an_example_a_manual_page_and_a_completion() {
    let project = Project::without_git();
    let names = subcommands(&project);
    assert!(names.contains(&"hook".into()), "{names:?}");
    project.policy(&["man", "man1"]).ok();
    let completions = project.policy(&["completions", "bash"]).ok().stdout;
    for name in names {
        project.policy(&[&name, "--help"]).ok().says("Example");
        assert!(project.read(&format!("man1/policy-{name}.1")).contains("Example"));
        assert!(completions.contains(&format!("policy,{name})")), "{name}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let project = Project::without_git();
    let closed = project.sh("set -o pipefail; policy completions zsh | true").ok();
    assert_eq!(closed.stderr, "");
    if std::path::Path::new("/dev/full").exists() {
        project.sh("policy completions zsh > /dev/full").exits(2).says("standard output");
    }
}
