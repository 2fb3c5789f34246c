//! Questions that change nothing: what is in force, and what the rules say to a command, a diff
//! or a log.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Engine;
use crate::condition::facts::EventFacts;
use crate::effects::Prediction;
use crate::gates::after::Watch;
use crate::gates::before::{self, all_layers};
use crate::gates::{decide, diff, is_waivable, speak, waive_command};
use crate::policy::{Mounted, Origin, PolicyChange, summary};
use crate::repo::{Disk, store};
use crate::rules::Judge;
use crate::state::audit::{Happening, Record};
use crate::state::{State, waivers};
use crate::triage::{self, Log};
use crate::{Action, Decision, Error, Event, Finding, Gate, Moment, Result, Verdict, Waiver, text};

/// What is in force in one directory.
#[derive(Debug, Default, Serialize)]
pub struct Status {
    /// The top of the worktree, or of the project where there is no git.
    pub root: PathBuf,
    /// The layers, from the machine's to the nearest, then those nested elsewhere in the project.
    pub layers: Vec<LayerStatus>,
    /// The breaches that are still open.
    pub breaches: Vec<Finding>,
    /// The waivers that have not expired.
    pub waivers: Vec<Waiver>,
    /// When each host last called, to the minute.
    pub last_calls: Vec<(String, DateTime<Utc>)>,
    /// Why the state cannot be used, if it cannot.
    pub state_problem: Option<String>,
}

/// One layer of policy.
#[derive(Debug, Serialize)]
pub struct LayerStatus {
    /// "machine", "user", "built-in", or the `.policy` directory.
    pub name: String,
    /// Why it cannot be loaded, if it cannot.
    pub problem: Option<String>,
    /// Its rules.
    pub rules: Vec<RuleStatus>,
}

/// One rule in force.
#[derive(Debug, Serialize)]
pub struct RuleStatus {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: &'static str,
    /// Its verdict.
    pub verdict: Verdict,
    /// What it holds, in one line.
    pub summary: String,
    /// It holds only while its own condition does.
    pub conditional: bool,
    /// The condition of its file holds now.
    pub active: bool,
    /// The file and line that define it.
    pub source: String,
}

/// What a command would do, and what the rules say to that.
#[derive(Debug)]
pub struct Explanation {
    /// The top of the project.
    pub root: PathBuf,
    /// The effects.
    pub prediction: Prediction,
    /// The rules' findings, apart from those that are waived.
    pub decision: Decision,
    /// The findings that a waiver covers.
    pub waived: Vec<Finding>,
}

/// What `check` judges.
#[derive(Debug, Clone)]
pub enum Basis {
    /// The index against `HEAD`.
    Staged,
    /// `HEAD` against where it left this revision.
    Base(String),
    /// Every document as it stands.
    All,
}

/// What `check` found.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The findings, strictest first.
    pub findings: Vec<Finding>,
    /// The findings that a waiver covers.
    pub waived: Vec<Finding>,
    /// How many files differ.
    pub changed_files: usize,
    /// What the reader should know besides.
    pub notes: Vec<String>,
    /// How the change alters the policy itself.
    pub policy_changes: Vec<PolicyChange>,
}

/// Whether one triage pattern is narrow.
#[derive(Debug, Serialize)]
pub struct Narrowness {
    /// Its rule, unless it was given directly.
    pub rule: Option<String>,
    /// The pattern.
    pub pattern: String,
    /// Why it is not narrow, if it is not.
    pub problem: Option<String>,
}

impl Engine {
    /// The layers and rules in force in `dir`.
    ///
    /// # Errors
    /// When `dir` cannot be resolved.
    pub fn layers(&self, dir: &Path) -> Result<Vec<LayerStatus>> {
        let policies = self.policies(dir)?;
        let judge = speak::judge(&policies, EventFacts::named("before", &policies.cwd));
        all_layers(&self.guards(&policies), &policies.cwd)?
            .iter()
            .map(|mounted| describe(&judge, mounted))
            .collect()
    }

    /// What is in force in `dir`, and what the state holds.
    ///
    /// # Errors
    /// When `dir` cannot be resolved.
    pub fn status(&self, dir: &Path) -> Result<Status> {
        let policies = self.policies(dir)?;
        let mut status = Status {
            root: policies.project().root.to_path_buf(),
            layers: self.layers(dir)?,
            ..Status::default()
        };
        let mut read_state = || -> Result<()> {
            let guards = self.guards(&policies);
            let watch = Watch::new(&guards, "")?;
            status.last_calls = watch.state.last_calls();
            status.waivers = watch.state.waivers()?;
            status.breaches =
                watch.open_breaches()?.into_iter().map(|(_, finding)| finding).collect();
            let probe = watch.state.own.join("probe");
            if self.read_only {
                Ok(())
            } else {
                store::overwrite(&probe, b"\n").and_then(|()| store::remove(&probe))
            }
        };
        status.state_problem = read_state().err().map(|error| error.to_string());
        Ok(status)
    }

    /// What `action` would do in `dir`, and what the rules say to that. Nothing is run or logged.
    ///
    /// # Errors
    /// When the policy is invalid or the call is past a limit.
    pub fn explain(&self, dir: &Path, action: &Action, agent: Option<&str>) -> Result<Explanation> {
        let policies = self.policies(dir)?;
        policies.problem_in(&policies.cwd)?;
        let agent = agent.filter(|name| *name != "main").map(str::to_owned);
        let event = Event {
            agent_id: agent.clone(),
            agent_type: agent,
            ..Event::new(dir, Moment::Before(action.clone().into()))
        };
        let assessment =
            before::assess(&self.guards(&policies), EventFacts::of(&event, &policies.cwd), action)?;
        let waivers = State::of(&Disk, policies.project())
            .and_then(|state| state.waivers())
            .unwrap_or_default();
        let is_waived = |finding: &Finding| {
            is_waivable(finding) && waivers.iter().any(|waiver| waiver.covers(finding))
        };
        let (waived, findings) =
            decide(assessment.rulings.into_iter().map(|ruling| ruling.finding))
                .findings
                .into_iter()
                .partition(is_waived);
        Ok(Explanation {
            root: policies.project().root.to_path_buf(),
            prediction: assessment.prediction,
            decision: Decision { findings },
            waived,
        })
    }

    /// The `diff` gate. `waive` holds rules, each with the path that it is waived for.
    ///
    /// # Errors
    /// When the base cannot be reached, or its policy is invalid.
    pub fn check(
        &self,
        dir: &Path,
        basis: &Basis,
        waive: &[(String, Option<String>)],
    ) -> Result<Check> {
        let policies = self.policies(dir)?;
        let guards = self.guards(&policies);
        let mut outcome = match basis {
            Basis::Staged => diff::staged(&guards)?,
            Basis::Base(base) => diff::against_base(&policies, base)?,
            Basis::All => diff::everything(&guards)?,
        };
        // A person's own waivers and log have their place at a commit, and none in CI.
        let state =
            State::of(&Disk, policies.project()).ok().filter(|_| matches!(basis, Basis::Staged));
        let granted = state.as_ref().and_then(|state| state.waivers().ok()).unwrap_or_default();
        let given = |(rule, path): &(String, Option<String>), finding: &Finding| {
            waivers::covers(rule, path.as_deref(), finding)
        };
        let is_waived = |finding: &Finding| {
            waive.iter().any(|one| given(one, finding))
                || granted.iter().any(|waiver| waiver.covers(finding))
        };
        let (waived, mut findings): (Vec<_>, Vec<_>) =
            decide(outcome.rulings.into_iter().map(|ruling| ruling.finding))
                .findings
                .into_iter()
                .partition(is_waived);
        for (rule, path) in
            waive.iter().filter(|one| !waived.iter().any(|finding| given(one, finding)))
        {
            outcome.notes.push(
                text::printable(&format!(
                    "the waiver {rule}:{} covered nothing.",
                    path.as_deref().unwrap_or_default()
                ))
                .into(),
            );
        }
        for finding in findings.iter_mut().filter(|finding| finding.verdict.stops()) {
            let target = finding.path.as_ref().map_or_else(
                || finding.rule.clone(),
                |path| format!("{}:{}", finding.rule, text::printable(path)),
            );
            finding.waive = Some(if state.is_some() {
                waive_command(finding)
            } else {
                format!("--waive {}", text::shell_quote(&target))
            });
        }
        let happenings = findings
            .iter()
            .map(|finding| (Happening::Finding, finding))
            .chain(waived.iter().map(|finding| (Happening::Waived, finding)));
        let records: Vec<_> = happenings
            .map(|(happening, finding)| Record::of(happening, finding, Some(Gate::Diff), ""))
            .collect();
        state.filter(|_| !self.read_only).inspect(|state| _ = state.log(&records));
        Ok(Check {
            findings,
            waived,
            changed_files: outcome.files,
            notes: outcome.notes,
            policy_changes: outcome.policy_changes,
        })
    }

    /// The label of `log`, after a finding for each triage rule that could not be judged.
    ///
    /// # Errors
    /// When the policy is invalid, or the log cannot be read.
    pub fn triage(&self, dir: &Path, log: Log) -> Result<Vec<Finding>> {
        let policies = self.policies(dir)?;
        policies.problem_in(&policies.cwd)?;
        let judge = speak::judge(&policies, EventFacts::named("after", &policies.cwd));
        Ok(judge
            .triage(&speak::triage_rules(&policies)?, log)?
            .into_iter()
            .map(|ruling| ruling.finding)
            .collect())
    }

    /// Whether triage patterns are narrow: `pattern`, or those of `rule`, or else each that
    /// matches the failing log.
    ///
    /// # Errors
    /// When the policy or the pattern is invalid, the rule is unknown, or a log cannot be read.
    pub fn narrowness(
        &self,
        dir: &Path,
        rule: Option<&str>,
        pattern: Option<&str>,
        failing: &Path,
        passing: &[PathBuf],
    ) -> Result<Vec<Narrowness>> {
        let policies = self.policies(dir)?;
        let assess = |rule: Option<&str>,
                      pattern: &str,
                      placeholders: &[(String, &'static str)]| {
            let passing: Vec<_> =
                passing.iter().map(|path| Log::open(path)).collect::<Result<_>>()?;
            let problem = triage::not_narrow(pattern, placeholders, Log::open(failing)?, passing)?;
            Ok(Narrowness { rule: rule.map(Into::into), pattern: pattern.into(), problem })
        };
        if let Some(pattern) = pattern {
            return Ok(vec![assess(None, pattern, &[])?]);
        }
        policies.problem_in(&policies.cwd)?;
        let mut rules = speak::triage_rules(&policies)?;
        if let Some(name) = rule {
            rules = vec![super::markers::named(rules, name, "triage rule")?];
        }
        let (labels, failures) =
            speak::judge(&policies, EventFacts::named("after", &policies.cwd)).labels(&rules);
        failures
            .into_iter()
            .next()
            .map_or(Ok(()), |failure| Err(Error::Request(failure.finding.reason)))?;
        passing
            .iter()
            .map(PathBuf::as_path)
            .chain([failing])
            .try_for_each(|path| Log::open(path).map(drop))?;
        let mut found = Vec::new();
        for label in labels {
            if rule.is_some()
                || triage::first_hit(&[label.probe()], Log::open(failing)?, |_| true)?.is_some()
            {
                found.push(assess(
                    Some(&label.rule.id),
                    label.pattern.source(),
                    &label.placeholders,
                )?);
            }
        }
        Ok(found)
    }
}

fn describe(judge: &Judge, mounted: &Mounted) -> Result<LayerStatus> {
    let name = match (mounted.layer.site.origin, &mounted.layer.site.path) {
        (Origin::Machine, _) => "machine".into(),
        (Origin::User, _) => "user".into(),
        (_, None) => "built-in".into(),
        (_, Some(path)) => judge.show(path),
    };
    let rules = mounted.rules()?.map(|rule| RuleStatus {
        id: rule.id.clone(),
        kind: rule.spec.kind.name(),
        verdict: rule.spec.verdict(),
        summary: summary(&rule.spec),
        conditional: rule.spec.common.when.is_some() || rule.spec.common.agents.is_some(),
        active: judge.is_active(&rule) != Ok(false),
        source: format!("{}:{}", judge.show(&rule.source.0), rule.source.1),
    });
    Ok(LayerStatus {
        name,
        problem: mounted.layer.problem().map(|problem| problem.to_string()),
        rules: rules.collect(),
    })
}
