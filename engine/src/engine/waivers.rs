//! Granting, listing and revoking waivers.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::{Engine, named};
use crate::gates::after::Watch;
use crate::gates::in_force::all_layers;
use crate::gates::self_protection;
use crate::repo::{Disk, Repo, resolve_parent};
use crate::state::audit::{Happening, Record};
use crate::state::{name_for, now, timestamp};
use crate::{Error, Grantor, Result, Waiver, platform, text};

const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What a person asks to be allowed.
#[derive(Debug, Clone)]
pub struct WaiverRequest {
    /// The rule, with or without its pack.
    pub rule: String,
    /// The file, directory or glob that it is limited to.
    pub path: Option<PathBuf>,
    /// For how long.
    pub duration: Duration,
    /// Why.
    pub reason: String,
    /// Where the request comes from.
    pub from: Grantor,
}

/// Who git would say is committing, or else the user's name.
pub(super) fn identity(dir: &Path) -> String {
    let author = Disk.git().text(dir, &["var", "GIT_AUTHOR_IDENT"]).ok();
    let named = author.and_then(|ident| Some(format!("{}>", ident.split_once('>')?.0)));
    named
        .or_else(|| Disk.env("USER"))
        .or_else(|| Disk.env("USERNAME"))
        .unwrap_or_else(|| "unknown".into())
}

impl Engine {
    /// Grants a waiver, and closes the breaches that it covers. Gives it and how many those were.
    ///
    /// # Errors
    /// When the rule is unknown, the request is empty or too long, or it cannot be stored and logged.
    pub fn waive(&self, dir: &Path, request: WaiverRequest) -> Result<(Waiver, usize)> {
        if request.reason.trim().is_empty() {
            return Err(Error::Request("a waiver needs a reason".into()));
        }
        if request.duration.is_zero() || request.duration > LONGEST {
            return Err(Error::Request(
                "a waiver lasts from a second to 30 days; for longer, change the policy".into(),
            ));
        }
        let policies = self.policies(dir)?;
        let guards = self.guards(&policies);
        let (watch, root) = (Watch::new(&guards, "")?, &policies.project().root);
        let open = watch.open_breaches().unwrap_or_default();
        let mut rules = Vec::new();
        for mounted in all_layers(&guards, &policies.cwd)? {
            rules.extend(mounted.rules()?);
        }
        let is_known = request.rule == self_protection::RULE
            || open.iter().any(|(_, finding)| finding.rule == request.rule);
        let rule =
            if is_known { request.rule } else { named(rules, &request.rule, "rule")?.id.clone() };
        let from_top = |path: PathBuf| -> Result<String> {
            // A refusal prints the path from the top of the project, and a person may be anywhere in it.
            let (here, top) = (policies.cwd.join(&path), root.join(&path));
            let is_from_top = Disk.stat(&here).is_none()
                && here
                    .parent()
                    .and_then(|dir| Disk.stat(dir))
                    .is_none_or(|_| Disk.stat(&top).is_some())
                && path.components().next() != Some(Component::ParentDir);
            let full = resolve_parent(&Disk, if is_from_top { &top } else { &here })?;
            Ok(platform::relative_text(&full, root))
        };
        let granted = timestamp();
        let waiver = Waiver {
            // It begins with a letter, so that it is never taken for a number.
            id: format!(
                "w{}",
                name_for(format!("{}{}", now(), std::process::id())).get(..6).unwrap_or_default()
            ),
            rule,
            path: request.path.map(from_top).transpose()?,
            granted,
            expires: granted + request.duration,
            identity: identity(root),
            reason: request.reason.trim().into(),
            granted_from: request.from,
        };
        // A waiver that is not on record must not exist.
        watch.state.log(&[waiver.record(Happening::WaiverGranted)])?;
        watch.state.edit_waivers(|waivers| waivers.push(waiver.clone()))?;
        // One that the end of an open call may yet revoke leaves its breaches for a later event to close.
        let is_in_doubt =
            request.from != Grantor::Terminal && watch.open_calls().iter().any(|call| call.watched);
        let left = if is_in_doubt {
            open.len()
        } else {
            watch.open_breaches().map_or(open.len(), |left| left.len())
        };
        Ok((waiver, open.len().saturating_sub(left)))
    }

    /// The waivers in force.
    ///
    /// # Errors
    /// When their file is damaged.
    pub fn waivers(&self, dir: &Path) -> Result<Vec<Waiver>> {
        self.state(dir)?.waivers()
    }

    /// Ends the waiver with this id, or all of this rule's.
    ///
    /// # Errors
    /// When there is none.
    pub fn revoke(&self, dir: &Path, name: &str) -> Result<Vec<Waiver>> {
        let state = self.state(dir)?;
        let is_meant = |waiver: &mut Waiver| {
            waiver.id == name || waiver.rule == name || waiver.rule.rsplit('/').next() == Some(name)
        };
        let revoked =
            state.edit_waivers(|waivers| waivers.extract_if(.., is_meant).collect::<Vec<_>>())?;
        if revoked.is_empty() {
            return Err(Error::Request(format!(
                "no waiver in force has the id or rule `{}`; `policy waive --list` lists them",
                text::printable(name)
            )));
        }
        let record = |waiver: &Waiver| Record {
            identity: Some(identity(dir)),
            ..waiver.record(Happening::WaiverRevoked)
        };
        _ = state.log(&revoked.iter().map(record).collect::<Vec<_>>());
        Ok(revoked)
    }
}
