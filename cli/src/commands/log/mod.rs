//! `policy log`.

mod gate_events;
mod summary;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Local, NaiveDate, NaiveTime, Utc};
use policy_engine::text::{self, count, printable};
use policy_engine::{Happening, Log, Record, Result};

use super::{Exit, current_dir};
use crate::report::{self, FAINT, Format, NOTE, say};

/// List or sum up the audit log
#[derive(clap::Args)]
#[command(after_help = "Examples:
  policy log --since 2d --verdict block
  policy log --summary
  policy log .codearbiter/gate-events.log --rule H-05")]
pub struct Args {
    /// Read this file instead: a copy of an audit log, or a codeArbiter gate-events.log
    file: Option<PathBuf>,

    /// From this time on: a duration such as 2h, a date, or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, NaiveTime::MIN))]
    since: Option<DateTime<Utc>>,

    /// Up to this time; a date counts whole
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, NaiveTime::MIN - chrono::TimeDelta::nanoseconds(1)))]
    until: Option<DateTime<Utc>>,

    /// Only this rule, or all of a pack's
    #[arg(long)]
    rule: Vec<String>,

    /// Only this verdict
    #[arg(long, value_parser = ["block", "ask", "warn", "remind"], ignore_case = true)]
    verdict: Vec<String>,

    /// Only this host
    #[arg(long)]
    host: Vec<String>,

    /// Only this file, directory or glob, from the top of the project
    #[arg(long)]
    path: Vec<String>,

    /// Show which rules fire, which never do, and which get waived
    #[arg(long)]
    summary: bool,

    /// How to report; JSON is one record a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn time(text: &str, of_day: NaiveTime) -> Result<DateTime<Utc>, &'static str> {
    let ago = || {
        Utc::now()
            .checked_sub_signed(chrono::TimeDelta::from_std(text::parse_duration(text).ok()?).ok()?)
    };
    let day = || {
        text.parse::<NaiveDate>()
            .ok()?
            .and_time(of_day)
            .and_local_timezone(Local)
            .earliest()
            .map(Into::into)
    };
    text.parse()
        .ok()
        .or_else(day)
        .or_else(ago)
        .ok_or("write it like 2h, 7d, 2027-01-02 or 2027-01-02T09:00:00Z")
}

impl Args {
    fn admits(&self, record: &Record) -> bool {
        let any = |wanted: &[String], fits: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|one| fits(one))
        };
        self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time <= until)
            && any(&self.rule, &|rule| {
                record.rule == rule || record.rule.split('/').any(|part| part == rule)
            })
            && any(&self.verdict, &|verdict| {
                record.verdict.is_some_and(|own| own.to_string().eq_ignore_ascii_case(verdict))
            })
            && any(&self.host, &|host| {
                record
                    .host
                    .as_ref()
                    .is_some_and(|own| own.split('-').next() == host.split('-').next())
            })
            && any(&self.path, &|path| record.is_about(path))
    }
}

fn read(file: &Path) -> Result<impl Iterator<Item = Option<Record>> + use<>> {
    let lines = text::log_lines(Log::open(file)?.text).filter(|line| !line.starts_with('#'));
    Ok(lines.map(|line| {
        if line.starts_with('{') {
            serde_json::from_str(&line).ok()
        } else {
            gate_events::parse(&line)
        }
    }))
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let (engine, dir) = (crate::engine().read_only(), current_dir()?);
    let lines: Box<dyn Iterator<Item = _>> = match &args.file {
        Some(file) => Box::new(read(file)?),
        None => Box::new(engine.records(&dir)?),
    };
    let (mut unreadable, mut shown) = (0, 0);
    let records = lines
        .inspect(|record| unreadable += usize::from(record.is_none()))
        .flatten()
        .filter(|record| args.admits(record));
    if args.summary {
        let layers = if args.file.is_some() { Vec::new() } else { engine.layers(&dir)? };
        let rules = layers.into_iter().flat_map(|layer| layer.rules).map(|rule| rule.id);
        summary::Summary::of(records, rules.filter(|_| args.rule.is_empty())).print(args.format)?;
    } else {
        let mut batch = String::new();
        for record in records.take_while(|_| !report::is_closed()) {
            shown += 1;
            batch += &if args.format == Format::Json {
                serde_json::to_string(&record).unwrap_or_default()
            } else {
                line(&record)
            };
            batch.push('\n');
            if batch.len() > 32 << 10 {
                report::write(format_args!("{}", std::mem::take(&mut batch)));
            }
        }
        report::write(format_args!("{batch}"));
        if shown == 0 && args.format == Format::Human {
            say!("No records.");
        }
    }
    if unreadable > 0 {
        report::aside(format_args!(
            "note: skipped {} that held no record\n",
            count(unreadable, "line")
        ));
    }
    Ok(Exit::Clean)
}

fn line(record: &Record) -> String {
    let (word, style) = match (record.event, record.verdict) {
        (Happening::Finding, Some(verdict)) => (verdict.to_string(), report::style(verdict)),
        (Happening::Breach, _) => (record.event.to_string(), report::BAD),
        (event, _) => (event.to_string(), NOTE),
    };
    let until = record
        .expires
        .filter(|_| record.event == Happening::WaiverGranted)
        .map(|end| report::local_time(end).to_string());
    let gate = record.gate.map(|gate| gate.to_string());
    let parts = [
        ("", &record.path),
        ("by ", &record.program),
        ("on ", &record.host),
        ("at ", &gate),
        ("waiver ", &record.waiver),
        ("until ", &until),
        ("by ", &record.identity),
        ("reason: ", &record.reason),
    ];
    let details: Vec<_> = parts
        .into_iter()
        .filter_map(|(label, part)| Some(format!("{label}{}", printable(part.as_ref()?))))
        .collect();
    let time = report::local_time(record.time);
    format!(
        "{FAINT}{time}{FAINT:#} {style}{word:<6}{style:#} {}  {}",
        printable(&record.rule),
        details.join(", ")
    )
    .trim_end()
    .into()
}
