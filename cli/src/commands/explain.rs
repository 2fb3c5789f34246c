//! `policy explain`.

use policy_engine::text::{excerpt, printable};
use policy_engine::{Action, Change, Content, Explanation, Operation, Result};
use serde::Serialize;
use serde_json::json;

use super::{Exit, current_dir};
use crate::report::{self, FAINT, Format, GOOD, STRONG, findings, say};

/// Show what a shell command would do, and what the rules say to it
///
/// The command is never run. The exit status is 1 if it would be refused or asked about.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  policy explain 'cd logs && : > audit.log'
  policy explain --agent reviewer 'git commit -am wip'")]
pub struct Args {
    /// The command, in quotes
    #[arg(allow_hyphen_values = true)]
    command: String,

    /// Judge it as a subagent of this type
    #[arg(long, value_name = "TYPE")]
    agent: Option<String>,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Effect<'a> {
    operation: String,
    path: String,
    /// False where the command only may do it.
    certain: bool,
    cause: &'a str,
}

fn effect<'a>(change: &'a Change, explanation: &Explanation) -> Effect<'a> {
    let appends =
        change.operation == Operation::Change && matches!(change.new, Content::Appended(_));
    let path =
        change.path.strip_prefix(&explanation.root).unwrap_or(&change.path).to_string_lossy();
    Effect {
        operation: if appends { "append".into() } else { change.operation.to_string() },
        path: format!("{path}{}", if change.is_dir { "/" } else { "" }),
        certain: change.doubt.is_none(),
        cause: &change.cause,
    }
}

pub(super) fn run(Args { command, agent, format }: Args) -> Result<Exit> {
    let explanation = crate::engine().read_only().explain(
        &current_dir()?,
        &Action::shell(command),
        agent.as_deref(),
    )?;
    let Explanation { prediction, decision, waived, .. } = &explanation;
    let effects: Vec<_> =
        prediction.changes.iter().map(|change| effect(change, &explanation)).collect();
    let verdict = decision.verdict().map_or_else(|| "pass".into(), |verdict| verdict.to_string());
    if format == Format::Json {
        let opaque: Vec<_> = prediction
            .opaque
            .iter()
            .map(|part| json!({"cause": part.cause, "why": part.why}))
            .collect();
        let programs: Vec<_> = prediction
            .commands
            .iter()
            .map(|command| json!({"program": command.program, "args": command.args}))
            .collect();
        report::json(
            &json!({"verdict": verdict, "effects": effects, "opaque": opaque, "commands": programs, "findings": decision.findings, "waived": waived}),
        )?;
    } else {
        print(&explanation, &effects);
        let style = decision.verdict().map_or(GOOD, report::style);
        say!("Verdict: {style}{verdict}{style:#}");
    }
    Ok(Exit::findings_if(decision.verdict().is_some_and(|verdict| verdict.stops())))
}

fn print(explanation: &Explanation, effects: &[Effect]) {
    let (opaque, width) = (
        &explanation.prediction.opaque,
        effects.iter().map(|effect| effect.path.chars().count()).max().unwrap_or(0).min(48),
    );
    say!("{STRONG}Effects{STRONG:#}");
    for Effect { operation, path, certain, cause } in effects {
        let operation = format!("{operation}{}", if *certain { "" } else { "?" });
        say!(
            "  {operation:<7} {:<width$}  {FAINT}by {}{FAINT:#}",
            printable(path),
            excerpt(cause, 80)
        );
    }
    if effects.is_empty() {
        say!(
            "  none on files{}",
            if opaque.is_empty() { "" } else { " that can be told beforehand" }
        );
    }
    if !opaque.is_empty() {
        say!("\n{STRONG}Opaque{STRONG:#}, so guarded files are compared after the call");
        opaque.iter().for_each(|part| {
            say!("  {}  {FAINT}{}{FAINT:#}", excerpt(&part.cause, 80), printable(&part.why))
        });
    }
    say!();
    findings::print(&explanation.decision.findings);
    findings::print_waived(&explanation.waived);
}
