//! `policy lint`.

use std::path::{Path, PathBuf};

use policy_engine::text::count;
use policy_engine::{Diagnostic, Lint, Result};
use serde_json::json;

use super::{Exit, current_dir};
use crate::report::problem::{self, CiFormat, Problem, Severity};
use crate::report::{self, BAD, CAUTION, GOOD, say, snippet};

/// Find every mistake in the policy, and run its tests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  policy lint
  policy lint --strict --format github
  policy lint team/base.toml")]
pub struct Args {
    /// Policy files or directories; the default is every layer of this project
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: CiFormat,
}

pub(super) fn run(Args { paths, strict, format }: Args) -> Result<Exit> {
    let dir = current_dir()?;
    let lint = crate::engine().read_only().lint(&dir, &paths)?;
    // CI systems want paths from the top of the checkout, and a person wants them from here.
    let base = if matches!(format, CiFormat::Github | CiFormat::Sarif) { &lint.root } else { &dir };
    let problems: Vec<_> =
        lint.diagnostics.iter().map(|diagnostic| describe(diagnostic, base, strict)).collect();
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    match format {
        CiFormat::Human => {
            lint.diagnostics
                .iter()
                .zip(&problems)
                .for_each(|(diagnostic, problem)| snippet::print(diagnostic, problem));
            summarize(&lint, errors, problems.len() - errors);
        }
        CiFormat::Json => report::json(
            &json!({"diagnostics": problems, "files": lint.files, "rules": lint.rules, "tests": lint.tests}),
        )?,
        CiFormat::Github => problem::github(&problems),
        CiFormat::Sarif => problem::sarif(&problems)?,
    }
    Ok(Exit::findings_if(errors > 0))
}

fn describe(diagnostic: &Diagnostic, base: &Path, strict: bool) -> Problem {
    let path = &diagnostic.source.path;
    let place = |offset| {
        Some(diagnostic.position(offset)).filter(|_| !diagnostic.source.text.is_empty()).unzip()
    };
    let ((line, column), (end_line, end_column)) =
        (place(diagnostic.span.start), place(diagnostic.span.end));
    Problem {
        code: diagnostic.code.to_string(),
        severity: if diagnostic.code.is_warning() && !strict {
            Severity::Warning
        } else {
            Severity::Error
        },
        message: diagnostic.message.clone(),
        help: diagnostic.help.clone(),
        file: Some(policy_engine::platform::relative_text(path, base)),
        line,
        column,
        end_line,
        end_column,
    }
}

fn summarize(lint: &Lint, errors: usize, warnings: usize) {
    let extent = format!(
        "{} in {}, {}",
        count(lint.rules, "rule"),
        count(lint.files, "file"),
        count(lint.tests, "test")
    );
    match (errors, warnings) {
        (0, 0) if lint.files == 0 => say!(
            "There is no policy file here, so the built-in rules apply. `policy init` writes one."
        ),
        (0, 0) => say!("{GOOD}ok{GOOD:#}: {extent}"),
        (0, _) => say!("{CAUTION}{}{CAUTION:#}: {extent}", count(warnings, "warning")),
        _ => {
            say!("{BAD}{}{BAD:#}, {}: {extent}", count(errors, "error"), count(warnings, "warning"))
        }
    }
}
