//! `policy restore`.

use std::path::PathBuf;

use policy_engine::text::{count, printable};
use policy_engine::{Restored, Result};

use super::{Exit, current_dir};
use crate::report::{self, BAD, Format, GOOD, say};

/// Put back the guarded files that a call changed against a rule
///
/// Whatever is replaced is kept, and this says where. A log keeps the lines that were appended since.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  policy restore
  policy restore audit/overrides.log")]
pub struct Args {
    /// Files or directories; the default is every open breach
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(Args { paths, format }: Args) -> Result<Exit> {
    let results = crate::engine().restore(&current_dir()?, &paths)?;
    match format {
        Format::Json => report::json(&results)?,
        Format::Human if results.is_empty() => {
            say!("No breach is open, so there is nothing to restore.")
        }
        Format::Human => results.iter().for_each(print),
    }
    Ok(Exit::findings_if(results.iter().any(|result| result.error.is_some())))
}

fn print(Restored { path, removed, appended_bytes, replaced, error }: &Restored) {
    let path = printable(path);
    match (error, removed, usize::try_from(*appended_bytes).unwrap_or(usize::MAX)) {
        (Some(error), ..) => say!("{BAD}Could not restore{BAD:#} {path}: {}", printable(error)),
        (_, true, _) => say!("{GOOD}Removed{GOOD:#} {path}, which should not have been created."),
        (.., 0) => say!("{GOOD}Restored{GOOD:#} {path}."),
        (.., bytes) => {
            say!("{GOOD}Restored{GOOD:#} {path}, with the {} appended since.", count(bytes, "byte"))
        }
    }
    if let Some(kept) = replaced {
        say!("  What stood there is kept in {}", printable(kept));
    }
}
