//! The audit log in figures: which rules fire, which never do, and which get waived.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::{DateTime, Local, Utc};
use policy_engine::text::{count, printable};
use policy_engine::{Happening, Record, Result};
use serde::Serialize;

use crate::report::{self, FAINT, Format, NOTE, STRONG, say};

const BAR: usize = 24;

#[derive(Default, Serialize)]
pub struct Summary {
    records: usize,
    first: Option<DateTime<Utc>>,
    last: Option<DateTime<Utc>>,
    rules: BTreeMap<String, Tally>,
    never_fired: Vec<String>,
}

#[derive(Default, Serialize)]
struct Tally {
    /// Findings by verdict, and breaches.
    fired: BTreeMap<String, usize>,
    /// The waivers that were granted, and how often one let something through.
    waivers: usize,
    waived: usize,
}

impl Summary {
    pub fn of(
        records: impl Iterator<Item = Record>,
        in_force: impl Iterator<Item = String>,
    ) -> Self {
        let mut summary = Self::default();
        for record in records {
            summary.records += 1;
            summary.first = summary.first.into_iter().chain([record.time]).min();
            summary.last = summary.last.max(Some(record.time));
            let tally = summary.rules.entry(record.rule).or_default();
            match (record.event, record.verdict) {
                (Happening::Finding, Some(verdict)) => {
                    *tally.fired.entry(verdict.to_string()).or_default() += 1
                }
                (Happening::Breach, _) => {
                    *tally.fired.entry(record.event.to_string()).or_default() += 1
                }
                (Happening::WaiverGranted, _) => tally.waivers += 1,
                (Happening::Waived, _) => tally.waived += 1,
                _ => {}
            }
        }
        summary.never_fired = in_force
            .filter(|id| {
                summary
                    .rules
                    .get(id)
                    .is_none_or(|tally| tally.fired.is_empty() && tally.waived == 0)
            })
            .collect();
        summary
    }

    pub fn print(&self, format: Format) -> Result<()> {
        if format == Format::Json {
            return report::json(self);
        }
        let day = |time: DateTime<Utc>| time.with_timezone(&Local).format("%F");
        let span = self
            .first
            .zip(self.last)
            .map(|(first, last)| format!(", from {} to {}", day(first), day(last)));
        say!("{}{}", count(self.records, "record"), span.unwrap_or_default());
        self.chart("Fired", |tally| {
            let kinds: Vec<_> =
                tally.fired.iter().map(|(kind, times)| format!("{times} {kind}")).collect();
            (tally.fired.values().sum(), kinds.join(", "))
        });
        self.chart("Waived", |tally| {
            (
                tally.waivers.max(usize::from(tally.waived > 0)),
                format!("used {}", count(tally.waived, "time")),
            )
        });
        if !self.never_fired.is_empty() {
            say!("\n{STRONG}Never fired{STRONG:#}");
            self.never_fired.iter().for_each(|id| say!("  {}", printable(id)));
        }
        Ok(())
    }

    fn chart(&self, title: &str, measure: impl Fn(&Tally) -> (usize, String)) {
        let mut rows: Vec<_> = self
            .rules
            .iter()
            .map(|(id, tally)| (measure(tally), printable(id)))
            .filter(|((number, _), _)| *number > 0)
            .collect();
        rows.sort_by_key(|((number, _), _)| Reverse(*number));
        let (Some(((most, _), _)), Some(width)) =
            (rows.first(), rows.iter().map(|(_, id)| id.chars().count()).max())
        else {
            return;
        };
        say!("\n{STRONG}{title}{STRONG:#}");
        for ((number, detail), id) in &rows {
            say!(
                "  {id:<width$}  {NOTE}{:<BAR$}{NOTE:#} {number:>5}  {FAINT}{detail}{FAINT:#}",
                "█".repeat((number * BAR).div_ceil(*most))
            );
        }
    }
}
