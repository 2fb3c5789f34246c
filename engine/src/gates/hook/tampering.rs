//! What a call did to our own state: the waivers and the audit log.

use super::Hook;
use crate::gates::after::state_breach;
use crate::state::State;
use crate::state::audit::{Happening, Record};
use crate::state::calls::{OpenCall, Phase};
use crate::state::waivers::Grantor;
use crate::{Finding, Gate, Result, Waiver};

impl Hook<'_> {
    /// Ends the waivers that appeared during the call and that no person can be seen behind, and
    /// notices an audit log that was cut. `doubted` is the mildest origin that is not trusted.
    pub(super) fn check_state(
        &self,
        state: &State,
        call: &OpenCall,
        doubted: Grantor,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let is_unasked = |waiver: &Waiver| {
            call.waivers.as_ref().is_some_and(|known| !known.contains(&waiver.id))
                && waiver.granted_from >= doubted
        };
        // Another call may have asked a person about it.
        let was_asked = || {
            state
                .calls(Phase::Foreground)
                .iter()
                .any(|other| other.watched && other.waivers.is_none() && other.may_be_running())
        };
        let waivers = state.waivers();
        findings.extend(
            waivers
                .is_err()
                .then(|| state_breach("the file of waivers, now set aside, was damaged")),
        );
        if waivers.map_or(true, |waivers| waivers.iter().any(is_unasked) && !was_asked()) {
            for waiver in state.edit_waivers(|waivers| {
                waivers.extract_if(.., |waiver| is_unasked(waiver)).collect::<Vec<_>>()
            })? {
                _ = state.log(&[Record {
                    identity: None,
                    reason: Some("granted during an agent's call".into()),
                    ..waiver.record(Happening::WaiverRevoked)
                }]);
                findings.push(state_breach(&format!(
                    "a waiver of {}, now revoked, was granted without a person's yes",
                    waiver.rule
                )));
            }
        }
        if doubted == Grantor::Script
            && call.audit.is_some_and(|(inode, size)| !state.audit_survives(inode, size))
        {
            findings.push(state_breach("the audit log was cut or replaced"));
        }
        Ok(self.logged(state, findings))
    }

    pub(super) fn logged(&self, state: &State, findings: Vec<Finding>) -> Vec<Finding> {
        _ = state.log(
            &findings
                .iter()
                .map(|finding| {
                    Record::of(Happening::Breach, finding, Some(Gate::After), &self.event.host)
                })
                .collect::<Vec<_>>(),
        );
        findings
    }
}
