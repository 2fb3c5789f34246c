//! The doctor's report, for people.

use std::path::Path;

use anstyle::Style;
use policy_engine::text::{count, printable, printable_lines};
use policy_engine::{LayerStatus, Status};

use super::{Health, HostHealth, Problem};
use crate::report::{BAD, CAUTION, FAINT, GOOD, STRONG, local_time, say, shown};

/// `policy rules` has the whole list.
const MOST_RULES: usize = 12;

pub fn health(health: &Health) {
    let root = &health.status.root;
    say!("{STRONG}Policy{STRONG:#}");
    health.status.layers.iter().for_each(|it| layer(it, root));
    state(&health.status);
    health.hosts.iter().for_each(|it| host(it, root));
    say!("\n{STRONG}Git{STRONG:#}");
    match &health.git_hook {
        Some(hook) => line(GOOD, "wired", &shown(hook, root)),
        None => {
            line(FAINT, "note", "Commits are not checked. To check them: policy init --git-hook")
        }
    }
    say!();
    health.problems.iter().for_each(problem);
    let mut wired = health.hosts.iter().filter(|host| !host.wired_in.is_empty());
    if !health.protected {
        let of_hosts: usize = health.hosts.iter().map(|host| host.problems.len()).sum();
        let problems = count(health.problems.len() + of_hosts, "problem");
        say!("{BAD}Protection is off{BAD:#}: {problems} above.");
    } else if wired.any(|host| host.last_call.is_some()) {
        say!("{GOOD}Protection is on.{GOOD:#}");
    } else {
        say!("{CAUTION}The wiring works, but no host has called yet.{CAUTION:#}");
    }
}

fn layer(layer: &LayerStatus, root: &Path) {
    let name = shown(Path::new(&layer.name), root);
    if layer.problem.is_some() {
        return line(BAD, "broken", &name);
    }
    line(GOOD, "layer", &format!("{name}: {}", count(layer.rules.len(), "rule")));
    for rule in layer.rules.iter().take(MOST_RULES) {
        line(FAINT, "", &format!("  {} ({})", printable(&rule.id), rule.kind));
    }
    if layer.rules.len() > MOST_RULES {
        line(FAINT, "", "  and more; see: policy rules");
    }
}

fn state(status: &Status) {
    for breach in &status.breaches {
        line(CAUTION, "breach", &printable(&format!("{}: {}", breach.rule, breach.reason)));
        line(STRONG, "fix", "policy restore");
    }
    for waiver in &status.waivers {
        let path = waiver.path.as_ref().map(|path| format!(" on {path}")).unwrap_or_default();
        let (rule, until) = (&waiver.rule, local_time(waiver.expires));
        let text = format!("{rule}{path} until {until}, by {}: {}", waiver.identity, waiver.reason);
        line(CAUTION, "waiver", &printable(&text));
    }
}

fn host(host: &HostHealth, root: &Path) {
    say!("\n{STRONG}{}{STRONG:#}", host.title);
    host.wired_in.iter().for_each(|file| line(GOOD, "wired", &shown(file, root)));
    if host.probe_refused == Some(true) {
        line(GOOD, "probe", "The wired command refuses what it must.");
    }
    match host.last_call {
        Some(time) => line(GOOD, "seen", &format!("It last called at {}.", local_time(time))),
        None if host.wired_in.is_empty() => {}
        None => line(CAUTION, "unseen", &format!("It has never called here. {}", host.next_step)),
    }
    host.problems.iter().for_each(problem);
    if !host.wired_in.is_empty() {
        host.gaps.iter().for_each(|gap| line(FAINT, "note", gap));
    } else if host.problems.is_empty() {
        let text =
            format!("Installed, but not wired. To wire it: policy init --host {}", host.host);
        line(CAUTION, "unwired", &text);
    }
}

fn problem(Problem { problem, fix }: &Problem) {
    line(BAD, "problem", &printable_lines(problem));
    line(STRONG, "fix", &printable(fix));
}

fn line(style: Style, label: &str, text: &str) {
    say!("  {style}{label:7}{style:#}  {}", text.replace('\n', "\n           "));
}
