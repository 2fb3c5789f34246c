//! `notice`: a message at some points of a conversation.

use std::sync::Arc;

use super::judge::About;
use super::{Judge, Problem, Ruling};
use crate::effects::Change;
use crate::policy::Bound;

pub fn judge(judge: &Judge, rule: &Bound, changed: Option<&(Change, String)>) -> Vec<Ruling> {
    let file = changed.map(|(change, added)| {
        let mut versions = judge.versions(rule, change, None);
        versions.added = Some(added.clone());
        Arc::new(versions)
    });
    judge.run(rule, &About { file, ..About::default() }, &|_| Ok(vec![Problem::default()]))
}
