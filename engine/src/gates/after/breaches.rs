//! A breach's life: recorded, told, holding a stop and commits, and closed.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Watch;
use super::survey::Difference;
use crate::effects::{Change, Content, PendingCommit};
use crate::gates::self_protection::RULE;
use crate::gates::waive_command;
use crate::policy::file::Kind;
use crate::repo::{Disk, Repo};
use crate::rules::{LEAVE_IT, Ruling};
use crate::state::audit::{Happening, Record};
use crate::state::calls::OpenCall;
use crate::state::kept::{Version, digest};
use crate::state::ledger::Breach;
use crate::state::session::agent_key;
use crate::{Error, Event, Finding, Gate, Result, Verdict, text};

impl Watch<'_> {
    /// The ledger. A damaged one is set aside with the bytes that it named, which is said once.
    pub(super) fn ledger(&self) -> Result<Vec<Breach>> {
        self.state.breaches().map_err(|error| match self.state.rescue_ledger() {
            Ok(dir) => Error::Request(format!(
                "{error}; it and the kept bytes are now in {}",
                dir.display()
            )),
            Err(_) => error,
        })
    }

    pub(super) fn record(
        &self,
        ledger: &mut Vec<Breach>,
        rulings: Vec<Ruling>,
        differences: &[Difference],
        call: &OpenCall,
        awaits: Vec<String>,
    ) {
        let mut by_path: HashMap<PathBuf, Vec<Ruling>> = HashMap::new();
        rulings
            .into_iter()
            .filter_map(|ruling| Some((ruling.path.clone()?, ruling)))
            .for_each(|(path, ruling)| by_path.entry(path).or_default().push(ruling));
        let mut found = Vec::new();
        for (difference, rulings) in differences
            .iter()
            .filter_map(|difference| Some((difference, by_path.remove(&difference.path)?)))
        {
            let kinds =
                || rulings.iter().filter_map(|ruling| Some(&ruling.rule.as_ref()?.spec.kind));
            found.push(Breach {
                path: difference.path.strip_prefix(&self.root).unwrap_or(&difference.path).into(),
                old: difference.old.clone(),
                broken: difference.new.clone(),
                timed: difference.timed,
                grows: kinds().any(|kind| matches!(kind, Kind::AppendOnly(_))),
                exact: kinds()
                    .any(|kind| matches!(kind, Kind::ProtectedPath(_) | Kind::MarkerFreshness(_))),
                findings: rulings
                    .into_iter()
                    .map(|ruling| Finding { verdict: Verdict::Block, ..ruling.finding })
                    .collect(),
                session: call.session.clone(),
                told: false,
                held: Vec::new(),
                awaits: awaits.clone(),
            });
        }
        found.sort_by_key(|breach| breach.path.to_path());
        self.enter(ledger, found);
    }

    /// Adds breaches. A file that is broken again keeps the version that it was whole in.
    fn enter(&self, ledger: &mut Vec<Breach>, found: Vec<Breach>) {
        let certain = ledger.iter().enumerate().filter(|(_, breach)| breach.is_certain());
        let open: HashMap<_, _> = certain.map(|(at, breach)| (breach.path.to_path(), at)).collect();
        let mut records = Vec::new();
        for breach in found {
            let earlier = open
                .get(&breach.path.to_path())
                .filter(|_| breach.is_certain())
                .and_then(|at| ledger.get_mut(*at));
            let mends = earlier.as_ref().is_some_and(|earlier| {
                Version::same(earlier.old.as_ref(), breach.broken.as_ref(), earlier.timed)
            });
            let logged = breach.findings.iter().filter(|_| breach.is_certain() && !mends);
            records.extend(logged.map(|finding| {
                Record::of(Happening::Breach, finding, Some(Gate::After), self.host)
            }));
            match earlier {
                Some(_) if mends => {}
                Some(earlier) => {
                    *earlier = Breach {
                        old: self
                            .with_honest_lines(earlier, breach.old.as_ref())
                            .or(earlier.old.take()),
                        ..breach
                    }
                }
                None => ledger.push(breach),
            }
        }
        _ = self.state.log(&records);
    }

    /// The whole log, and then what was added to the broken one by the time it was `later`.
    fn with_honest_lines(&self, breach: &Breach, later: Option<&Version>) -> Option<Version> {
        let (old, later, blobs) =
            (breach.old.as_ref().filter(|_| breach.grows)?, later?, self.blobs());
        let mut bytes = Vec::new();
        self.state.bytes_of(later, &blobs).ok()?.read_to_end(&mut bytes).ok()?;
        let (start, tail) = bytes.split_at_checked(
            breach.broken.as_ref().map_or(Some(0), |broken| usize::try_from(broken.size).ok())?,
        )?;
        let is_honest = !tail.is_empty()
            && breach.broken.as_ref().is_none_or(|broken| broken.digest == digest(start));
        let mut whole =
            is_honest.then(|| self.state.bytes_of(old, &blobs).ok()).flatten()?.chain(tail);
        self.state
            .keep(&mut whole, &Version { size: old.size + tail.len() as u64, ..old.clone() })
            .ok()
    }

    /// Changes the ledger under the lock, once the breaches that are over have been closed.
    fn with_ledger<T>(&self, edit: impl FnOnce(&mut Vec<Breach>) -> T) -> Result<T> {
        if !self.state.has_breaches() {
            return Ok(edit(&mut Vec::new()));
        }
        // Open breaches still hold where the state has become read-only.
        let lock = self.state.lock();
        let mut ledger = self.ledger()?;
        let before = serde_json::to_vec(&ledger).ok();
        let result = edit(&mut ledger);
        if lock.is_ok() && serde_json::to_vec(&ledger).ok() != before {
            self.state.keep_breaches(&ledger)?;
        }
        Ok(result)
    }

    /// Drops the breaches that are whole again or waived, and the suspicions that nothing awaits.
    pub(super) fn close_mended(&self, ledger: &mut Vec<Breach>) {
        let waivers = self.state.waivers().unwrap_or_default();
        let open: HashSet<_> = if ledger.iter().all(Breach::is_certain) {
            HashSet::new()
        } else {
            self.open_calls().into_iter().map(|call| call.key).collect()
        };
        let mut differences = Vec::new();
        ledger.retain(|breach| {
            if !breach.is_certain() {
                return breach.awaits.iter().any(|key| open.contains(key));
            }
            let path = breach.file(&self.root);
            let (new, extends) = Disk
                .stat(&path)
                .map(|stat| Version::observe(&path, stat, breach.old.as_ref()))
                .unzip();
            let is_whole = Version::same(breach.old.as_ref(), new.as_ref(), breach.timed);
            let is_waived = breach
                .findings
                .iter()
                .all(|finding| waivers.iter().any(|waiver| waiver.covers(finding)));
            differences.push(Difference {
                path,
                old: breach.old.clone(),
                new,
                extends: extends == Some(true),
                timed: breach.timed,
            });
            !is_whole && !is_waived
        });
        // A document or a log can be mended without becoming what it was.
        if ledger.iter().any(|breach| breach.is_certain() && !breach.exact)
            && let Ok(rulings) = self.judge(&differences, None)
        {
            let broken: HashSet<_> = rulings
                .into_iter()
                .filter(|ruling| ruling.finding.verdict.stops())
                .filter_map(|ruling| ruling.path)
                .collect();
            ledger.retain(|breach| {
                !breach.is_certain() || breach.exact || broken.contains(&breach.file(&self.root))
            });
        }
    }

    /// The open breaches, as findings.
    pub fn open_breaches(&self) -> Result<Vec<(PathBuf, Finding)>> {
        self.with_ledger(|ledger| {
            self.close_mended(ledger);
            let certain = ledger.iter().filter(|breach| breach.is_certain());
            certain
                .flat_map(|breach| {
                    self.findings(breach).map(|finding| (breach.file(&self.root), finding))
                })
                .collect()
        })
    }

    /// The open breaches whose files `commit` contains.
    pub fn holding(&self, commit: &PendingCommit) -> Result<Vec<Finding>> {
        let mut open = self.open_breaches()?;
        if !open.is_empty() {
            let breached: HashSet<_> = open.iter().map(|(path, _)| path.clone()).collect();
            let contained: HashSet<_> = commit
                .files(&Disk, &|path| breached.contains(path))?
                .into_iter()
                .map(|file| file.path)
                .collect();
            open.retain(|(path, _)| contained.contains(path));
        }
        Ok(open
            .into_iter()
            .map(|(_, finding)| Finding {
                reason: format!("the commit contains an open {}", finding.reason),
                ..finding
            })
            .collect())
    }

    /// Takes out the rulings on files that `changes` make whole again, and says of the other
    /// breached ones how that is done.
    pub fn allow_mending(&self, rulings: &mut Vec<Ruling>, changes: &[Change]) {
        let ledger =
            if rulings.is_empty() { Vec::new() } else { self.state.breaches().unwrap_or_default() };
        for breach in ledger.iter().filter(|breach| breach.is_certain() && !breach.timed) {
            let path = breach.file(&self.root);
            let mends = |change: &Change| match (&change.new, &breach.old) {
                (Content::Known(bytes), Some(old)) => digest(bytes) == old.digest,
                (new, old) => *new == Content::Gone && old.is_none() && change.other_end.is_none(),
            };
            let mut own = changes.iter().filter(|change| change.path == path).peekable();
            if own.peek().is_some() && own.all(mends) {
                rulings.retain(|ruling| ruling.path.as_ref() != Some(&path));
            }
            for ruling in rulings.iter_mut().filter(|ruling| ruling.path.as_ref() == Some(&path)) {
                let advice = ruling.finding.instead.take().unwrap_or_default();
                ruling.finding.instead = Some(
                    format!("To undo its open breach, run `policy restore`. {advice}")
                        .trim_end()
                        .into(),
                );
            }
        }
    }

    /// The breaches that this conversation has yet to hear of, now that `ended` is known to have run.
    pub fn news(&self, event: &Event, ended: Option<&str>) -> Result<Vec<Finding>> {
        self.with_ledger(|ledger| {
            let confirmed = ledger
                .extract_if(.., |breach| {
                    breach.awaits.iter().any(|key| Some(key.as_str()) == ended)
                })
                .collect::<Vec<_>>();
            for breach in confirmed {
                self.enter(
                    ledger,
                    vec![Breach { awaits: Vec::new(), session: event.session.clone(), ..breach }],
                );
            }
            let is_news = |breach: &Breach| !breach.told && breach.concerns(&event.session);
            if ledger.iter().any(is_news) {
                self.close_mended(ledger);
            }
            let mut findings = Vec::new();
            for breach in ledger.iter_mut().filter(|breach| is_news(breach)) {
                breach.told = true;
                findings.extend(self.findings(breach));
            }
            findings
        })
    }

    /// Each open breach holds an agent's stop once. When it lets go, the person is told.
    pub fn at_stop(&self, event: &Event, held: bool) -> Result<Vec<Finding>> {
        let (agent, can_remember) =
            (agent_key(event), !self.state.has_breaches() || self.state.lock().is_ok());
        self.with_ledger(|ledger| {
            self.close_mended(ledger);
            let mut findings = Vec::new();
            for breach in ledger.iter_mut().filter(|breach| breach.concerns(&event.session)) {
                let holds = !breach.held.contains(&agent) && (can_remember || !held);
                breach.held.extend(holds.then(|| agent.clone()));
                breach.told = true;
                let verdict = if holds { Verdict::Block } else { Verdict::Warn };
                findings.extend(
                    self.findings(breach)
                        .filter(|_| holds || held)
                        .map(|finding| Finding { verdict, ..finding }),
                );
            }
            findings
        })
    }

    /// What is known or suspected to be wrong with one file.
    pub fn doubts_about(&self, path: &Path) -> Result<Vec<Finding>> {
        self.with_ledger(|ledger| {
            self.close_mended(ledger);
            ledger
                .iter()
                .filter(|breach| breach.file(&self.root) == path)
                .flat_map(|breach| self.findings(breach))
                .collect()
        })
    }

    pub(super) fn findings<'b>(
        &self,
        breach: &'b Breach,
    ) -> impl Iterator<Item = Finding> + use<'b> {
        let undo = if breach.exact {
            "Run `policy restore` to undo that"
        } else {
            "Mend it, or run `policy restore` to undo that"
        };
        let restore = format!(
            "{undo}, then find a way that leaves it alone. A commit that contains it is held until then."
        );
        breach.findings.iter().map(move |finding| {
            // Generic advice is for an attempt; an author's says how such a change is made properly.
            let sanctioned = finding
                .instead
                .as_ref()
                .filter(|text| !text.starts_with(LEAVE_IT))
                .map(|text| format!(" {text}"))
                .unwrap_or_default();
            let reason = format!("breach: {}", finding.reason);
            Finding {
                reason,
                instead: Some(format!("{restore}{sanctioned}")),
                waive: Some(waive_command(finding)),
                ..finding.clone()
            }
        })
    }
}

/// A finding about our own state.
pub fn state_breach(what: &str) -> Finding {
    let reason = format!("breach: {} during this call.", text::printable(what));
    let instead = Some("Only a person may do that. Tell them what happened.".into());
    Finding { instead, ..Finding::new(RULE, Verdict::Block, reason) }
}
