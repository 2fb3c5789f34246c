//! Output for people and programs: colour on a terminal, plain text in a pipe or under `NO_COLOR`.

pub mod findings;
pub mod problem;
pub mod snippet;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use chrono::{DateTime, Local, Utc};
use policy_engine::repo::{Disk, Repo};
use policy_engine::{Error, Result, Verdict, text};

/// How a command reports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Text for people
    #[default]
    Human,
    /// JSON for programs
    Json,
}

// Use a style as `say!("{BAD}error{BAD:#}")`.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const NOTE: Style = AnsiColor::Cyan.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// The style that a verdict is shown in.
pub fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Block => BAD,
        Verdict::Ask | Verdict::Warn => CAUTION,
        Verdict::Remind => NOTE,
    }
}

/// `path` as a person would write it from `root`, safe to print.
pub fn shown(path: &Path, root: &Path) -> String {
    let in_home = || Some(Path::new("~").join(path.strip_prefix(Disk.home()?).ok()?));
    let short = path.strip_prefix(root).ok().map(Path::to_owned).or_else(in_home);
    text::printable(&short.as_deref().unwrap_or(path).to_string_lossy()).into_owned()
}

/// A time as the person's own clock shows it.
pub fn local_time(time: DateTime<Utc>) -> impl fmt::Display {
    time.with_timezone(&Local).format("%F %T")
}

/// Prints a line to standard output.
macro_rules! say {
    () => { $crate::report::write(format_args!("\n")) };
    ($($format:tt)*) => { $crate::report::write(format_args!("{}\n", format_args!($($format)*))) };
}
pub(crate) use say;

/// The first failure to write. Commands carry on, so that a closed pipe leaves no work half done.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints to standard output.
pub fn write(text: fmt::Arguments) {
    static CHOICE: OnceLock<anstream::ColorChoice> = OnceLock::new();
    let choice = *CHOICE.get_or_init(|| anstream::AutoStream::choice(&io::stdout()));
    deliver(anstream::AutoStream::new(io::stdout(), choice), &text.to_string());
}

/// Prints `value` as indented JSON.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)
        .map_err(|cause| Error::Request(format!("cannot write JSON: {cause}")))?;
    deliver(io::stdout(), &(json + "\n"));
    Ok(())
}

fn deliver(mut out: impl Write, text: &str) {
    if !is_closed()
        && let Err(cause) = out.write_all(text.as_bytes())
    {
        FAILURE.get_or_init(|| cause);
    }
}

/// Whether output goes nowhere any more, so that a long listing can stop.
pub fn is_closed() -> bool {
    FAILURE.get().is_some()
}

/// Fails if output was lost, unless its reader had simply seen enough.
pub fn finish() -> Result<()> {
    match FAILURE.get().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
        Some(cause) => Err(Error::file(Path::new("standard output"), cause)),
        None => Ok(()),
    }
}

/// Prints to standard error, where a failure has nowhere left to be reported.
pub fn aside(text: fmt::Arguments) {
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

/// Says why a command could not run.
pub fn error(error: &Error) {
    aside(format_args!("{BAD}error{BAD:#}: {}\n", text::printable_lines(&error.to_string())));
}
