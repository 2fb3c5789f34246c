//! `policy triage`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use policy_engine::text::printable;
use policy_engine::{Error, Log, Result};
use serde_json::json;

use super::{Exit, current_dir};
use crate::report::{self, BAD, Format, GOOD, findings, say};

/// Label a failure's log by the first triage rule that matches a line
///
/// The exit status is 1 when a rule matches. With --narrow it is 1 when a pattern is not narrow.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo test 2>&1 | policy triage
  policy triage --narrow failing.log passing-1.log passing-2.log")]
pub struct Args {
    /// The log; the default, or `-`, is standard input
    #[arg(conflicts_with = "narrow")]
    log: Option<PathBuf>,

    /// Check that each pattern that matches the failing log does so on a line that looks like an
    /// error, and matches none of the passing logs
    #[arg(long, num_args = 1.., value_names = ["FAILING_LOG", "PASSING_LOG"])]
    narrow: Vec<PathBuf>,

    /// With --narrow: check this rule alone
    #[arg(long, requires = "narrow", conflicts_with = "pattern")]
    rule: Option<String>,

    /// With --narrow: check this pattern, which need not be in the policy yet
    #[arg(long, requires = "narrow", allow_hyphen_values = true)]
    pattern: Option<String>,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    if let Some((failing, passing)) = args.narrow.split_first() {
        return narrow(&args, failing, passing);
    }
    let log = match args.log.filter(|path| path.as_os_str() != "-") {
        Some(path) => Log::open(&path)?,
        None if std::io::stdin().is_terminal() => {
            return Err(Error::Request("name a log, or pipe one in".into()));
        }
        None => Log { name: "standard input".into(), text: Box::new(std::io::stdin()) },
    };
    let found = crate::engine().triage(&current_dir()?, log)?;
    let hit = found.iter().find(|finding| finding.label.is_some());
    match args.format {
        Format::Json => report::json(
            &json!({"label": hit.map(|hit| &hit.label), "rule": hit.map(|hit| &hit.rule), "line": hit.map(|hit| hit.line), "findings": found}),
        )?,
        Format::Human if found.is_empty() => say!("No triage rule matches."),
        Format::Human => findings::print(&found),
    }
    Ok(Exit::findings_if(!found.is_empty()))
}

fn narrow(args: &Args, failing: &Path, passing: &[PathBuf]) -> Result<Exit> {
    let results = crate::engine().narrowness(
        &current_dir()?,
        args.rule.as_deref(),
        args.pattern.as_deref(),
        failing,
        passing,
    )?;
    if args.format == Format::Json {
        report::json(&results)?;
    } else if results.is_empty() {
        say!(
            "{BAD}not narrow{BAD:#}: every triage rule misses the failing log {}",
            printable(&failing.to_string_lossy())
        );
    }
    for result in results.iter().filter(|_| args.format == Format::Human) {
        let name = format!(
            "{}`{}`",
            result.rule.as_ref().map(|rule| format!("{rule} ")).unwrap_or_default(),
            printable(&result.pattern)
        );
        match &result.problem {
            Some(problem) => say!("{BAD}not narrow{BAD:#}: {name}: {problem}"),
            None => say!("{GOOD}narrow{GOOD:#}: {name}"),
        }
    }
    Ok(Exit::findings_if(
        results.is_empty() || results.iter().any(|result| result.problem.is_some()),
    ))
}
