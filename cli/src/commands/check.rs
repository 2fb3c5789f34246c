//! `policy check`.

use policy_engine::text::{count, printable};
use policy_engine::{Basis, Check, Direction, PolicyChange, Result};

use super::{Exit, current_dir};
use crate::report::problem::{self, CiFormat, Problem, Severity};
use crate::report::{self, BAD, CAUTION, GOOD, STRONG, findings, say};

/// Judge a commit, a branch, or every document as it stands
///
/// A diff is judged by the policy of its base, so a change cannot loosen the rules that judge it.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("basis").required(true)), after_help = "Examples:
  policy check --staged
  policy check --base origin/main --format github
  policy check --base origin/main --waive audit-logs:audit/2026.log")]
pub struct Args {
    /// What is staged, as a pre-commit hook does
    #[arg(long, group = "basis")]
    staged: bool,

    /// What HEAD has done since it left this revision
    #[arg(long, group = "basis", value_name = "REF")]
    base: Option<String>,

    /// Every document in the working tree
    #[arg(long, group = "basis")]
    all: bool,

    /// Let one rule pass for a file, directory or glob
    #[arg(long, value_name = "RULE:PATH", value_parser = waiver)]
    waive: Vec<(String, Option<String>)>,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: CiFormat,
}

fn waiver(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (rule, path) = text
        .split_once(':')
        .filter(|(rule, path)| !rule.is_empty() && !path.is_empty())
        .ok_or("name a rule and a path, as in audit-logs:audit/a.log; '**' is every path")?;
    Ok((rule.trim().into(), (path != "**").then(|| path.into())))
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let basis = args.base.map_or(if args.staged { Basis::Staged } else { Basis::All }, Basis::Base);
    let check = crate::engine().check(&current_dir()?, &basis, &args.waive)?;
    let stopping = check.findings.iter().filter(|finding| finding.verdict.stops()).count();
    match args.format {
        CiFormat::Human => print(&check, &basis, stopping),
        CiFormat::Json => report::json(&check)?,
        CiFormat::Github => problem::github(&problems(&check)),
        CiFormat::Sarif => {
            problem::sarif(&check.findings.iter().map(Problem::from).collect::<Vec<_>>())?
        }
    }
    Ok(Exit::findings_if(stopping > 0))
}

fn sentence(change: &PolicyChange) -> (&'static str, String) {
    let direction = match change.direction {
        Direction::Loosens => "loosens",
        Direction::Changes => "changes",
        Direction::Tightens => "tightens",
    };
    let rule =
        change.rule.as_ref().map(|rule| format!("{}: ", printable(rule))).unwrap_or_default();
    (direction, format!("{rule}{} (in {})", change.what, change.policy))
}

fn problems(check: &Check) -> Vec<Problem> {
    let changes = check.policy_changes.iter().map(|change| {
        let (direction, what) = sentence(change);
        let severity =
            if change.direction == Direction::Loosens { Severity::Warning } else { Severity::Note };
        Problem {
            severity,
            ..Problem::note("policy-change", format!("This {direction} the policy: {what}"))
        }
    });
    let waived = check
        .waived
        .iter()
        .map(|finding| Problem::note(&finding.rule, format!("Waived: {}", finding.reason)));
    let notes = check.notes.iter().map(|note| Problem::note("note", note.clone()));
    check.findings.iter().map(Problem::from).chain(waived).chain(changes).chain(notes).collect()
}

fn print(check: &Check, basis: &Basis, stopping: usize) {
    findings::print(&check.findings);
    findings::print_waived(&check.waived);
    if !check.policy_changes.is_empty() {
        say!("{STRONG}The change alters the policy itself:{STRONG:#}");
        for change in &check.policy_changes {
            let ((direction, what), style) = (
                sentence(change),
                if change.direction == Direction::Tightens { GOOD } else { CAUTION },
            );
            say!("  {style}{direction:<8}{style:#} {what}");
        }
        say!();
    }
    check.notes.iter().for_each(|note| say!("note: {note}"));
    let extent = if matches!(basis, Basis::All) {
        "the documents".into()
    } else {
        count(check.changed_files, "changed file")
    };
    match stopping {
        0 => say!("{GOOD}ok{GOOD:#}: no rule is broken in {extent}"),
        _ => say!("{BAD}{}{BAD:#} in {extent}", count(stopping, "violation")),
    }
}
