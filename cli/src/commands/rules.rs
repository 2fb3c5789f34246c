//! `policy rules`.

use policy_engine::Result;
use policy_engine::text::{count, printable};

use super::{Exit, current_dir};
use crate::report::{self, BAD, FAINT, Format, STRONG, say};

/// List the rules in force, and where each comes from
#[derive(clap::Args)]
#[command(after_help = "Example:
  policy rules --format json")]
pub struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(Args { format }: Args) -> Result<Exit> {
    let layers = crate::engine().read_only().layers(&current_dir()?)?;
    if format == Format::Json {
        report::json(&layers)?;
    }
    for layer in layers.iter().filter(|_| format == Format::Human) {
        say!("{STRONG}{}{STRONG:#} ({})", layer.name, count(layer.rules.len(), "rule"));
        if let Some(problem) = &layer.problem {
            say!("  {BAD}invalid{BAD:#}: {}", printable(problem));
        }
        for rule in &layer.rules {
            let style = report::style(rule.verdict);
            let state = if !rule.active {
                "; off, by its file's `when`"
            } else if rule.conditional {
                "; conditional"
            } else {
                ""
            };
            say!(
                "  {style}{:<6}{style:#} {}  {FAINT}{}, {}{state}{FAINT:#}",
                rule.verdict,
                printable(&rule.id),
                rule.kind,
                rule.source
            );
            say!("         {}", rule.summary);
        }
    }
    Ok(Exit::findings_if(layers.iter().any(|layer| layer.problem.is_some())))
}
