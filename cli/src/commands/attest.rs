//! `policy attest`.

use policy_engine::Result;
use policy_engine::text::{count, printable};

use super::{Exit, current_dir};
use crate::report::{self, CAUTION, Format, GOOD, say};

/// Write a rule's marker for what is about to be committed
///
/// That is what is staged or, if nothing is, every change in the working tree.
#[derive(clap::Args)]
#[command(after_help = "Example:
  git add src/login.py && policy attest security-review && git commit")]
pub struct Args {
    /// The id of a marker-freshness rule
    rule: String,

    /// Also approve what is not staged, as `git commit -a` needs
    #[arg(long, short)]
    all: bool,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(Args { rule, all, format }: Args) -> Result<Exit> {
    let attested = crate::engine().attest(&current_dir()?, &rule, all)?;
    if format == Format::Json {
        return report::json(&attested).map(|()| Exit::Clean);
    }
    let (marker, fresh) = (
        printable(&attested.marker),
        attested.max_age.as_ref().map(|age| format!(", fresh for {}", printable(age))),
    );
    say!("{GOOD}Attested{GOOD:#} {}: wrote {marker}{}.", attested.rule, fresh.unwrap_or_default());
    let place = if attested.working_tree { "in the working tree" } else { "that is staged" };
    match attested.covered.as_deref() {
        None => {}
        Some([]) => say!("Nothing {place} needs its approval."),
        Some(covered) => {
            say!("It approves {} of the change {place}:", count(covered.len(), "part"));
            covered.iter().for_each(|item| say!("  {item}"));
        }
    }
    if !attested.ignored {
        say!(
            "{CAUTION}note{CAUTION:#}: add {marker} to .gitignore; a marker that git tracks is never fresh."
        );
    }
    Ok(Exit::Clean)
}
