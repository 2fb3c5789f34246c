//! What a command would do, and what the rules say to it.

use std::path::{Path, PathBuf};

use super::Engine;
use crate::condition::facts::EventFacts;
use crate::effects::Prediction;
use crate::gates::{before, decide_on};
use crate::repo::Disk;
use crate::rules::Ruling;
use crate::state::State;
use crate::{Action, Decision, Event, Finding, Moment, Result};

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

impl Engine {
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
        let is_waived = |ruling: &Ruling| {
            ruling.is_waivable && waivers.iter().any(|waiver| waiver.covers(&ruling.finding))
        };
        let (waived, rulings): (Vec<_>, Vec<_>) =
            assessment.rulings.into_iter().partition(is_waived);
        Ok(Explanation {
            root: policies.project().root.to_path_buf(),
            prediction: assessment.prediction,
            decision: decide_on(rulings),
            waived: decide_on(waived).findings,
        })
    }
}
