//! `policy replay`

mod conversation;
mod tally;

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use policy_engine::{Error, Result};
use walkdir::WalkDir;

use self::conversation::Scope;
use self::tally::Tally;
use super::{Exit, current_dir};
use crate::hosts;
use crate::report::{self, Format};

/// Show what a policy would have said to past conversations
///
/// Reads the hosts' transcripts and judges each tool call against today's files. Nothing is run,
/// changed or stored. Exits 1 if any call would have been stopped.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  policy replay                          This repository's conversations, on every host
  policy replay --policy stricter.toml   Try a policy before adopting it
  policy replay session.jsonl --format json")]
pub struct Args {
    /// Transcripts, or directories of them [default: the hosts' own, for this repository]
    #[arg(value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,

    /// Judge by this file or directory instead of the repository's .policy/
    #[arg(long, value_name = "PATH")]
    policy: Option<PathBuf>,

    /// How many calls to show for each rule
    #[arg(long, value_name = "N", default_value_t = 3)]
    examples: usize,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let dir = current_dir()?;
    let mut engine = crate::engine().read_only();
    if let Some(policy) = &args.policy {
        engine =
            engine.proposing(&policy.canonicalize().map_err(|cause| Error::file(policy, cause))?);
    }
    let status = engine.status(&dir)?;
    if let Some(problem) = status.layers.into_iter().find_map(|layer| layer.problem) {
        return Err(Error::Policy(problem));
    }
    let (root, named) = (status.root, !args.transcripts.is_empty());
    let scope = if named { Scope::Anywhere } else { Scope::ThisProject };
    let files = transcripts(&if named { args.transcripts.clone() } else { hosts_folders() })?;
    let progress = progress(&files);
    let mut tally = Tally::new(args.examples);
    for file in &files {
        let read = conversation::read(file, &root, scope, &progress, |event, line| {
            tally.add(event, engine.judge(event), file, line);
        })?;
        if !read.is_transcript && read.unreadable_lines > 0 && args.transcripts.contains(file) {
            let cause = "it is not a transcript of Claude Code, Codex, Gemini CLI or Copilot CLI";
            return Err(Error::file(file, cause));
        }
        tally.close(&read);
    }
    drop(progress);
    tally.sort();
    match args.format {
        Format::Human => tally.show(&root),
        Format::Json => report::json(&tally)?,
    }
    Ok(Exit::findings_if(tally.stopped > 0))
}

fn hosts_folders() -> Vec<PathBuf> {
    let setups = hosts::ALL.iter().map(|host| host.setup());
    let folders = setups.filter_map(|setup| Some(setup.user_dir()?.join(setup.transcripts?)));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// The files that are named, and the JSON Lines files below the directories.
fn transcripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                Error::file(error.path().unwrap_or(path), cause)
            })?;
            let is_named = entry.depth() == 0 && !path.is_dir();
            let is_lines = entry.path().extension().is_some_and(|it| it == "jsonl");
            if is_named || is_lines && entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

/// A bar on standard error, drawn only on a terminal.
fn progress(files: &[PathBuf]) -> ProgressBar {
    let bytes = files.iter().map(|file| size(file)).sum();
    let style =
        ProgressStyle::with_template("Replaying {wide_bar} {bytes}/{total_bytes}, {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}
