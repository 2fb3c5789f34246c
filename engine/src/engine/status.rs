//! What is in force, and what the state holds.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Engine;
use crate::condition::facts::EventFacts;
use crate::gates::after::Watch;
use crate::gates::in_force::all_layers;
use crate::gates::speak;
use crate::policy::{Mounted, Origin, summary};
use crate::repo::store;
use crate::rules::Judge;
use crate::{Finding, Result, Verdict, Waiver};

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
