//! `extends` and `[override]`.

use std::path::Path;

use serde::Deserialize;
use serde_json::Map;

use super::{Loader, Overrides, is_policy_name};
use crate::policy::diagnostic::{Code, Diagnostic};
use crate::policy::loaded::Written;
use crate::policy::packs;
use crate::policy::source::Place;
use crate::repo::normalize;

const MAX_EXTENDS_DEPTH: usize = 32;

impl Loader<'_> {
    pub(super) fn extend(&mut self, name: &str, place: &Place) -> Vec<usize> {
        let pack = packs().iter().find(|pack| pack.name == name);
        if pack.is_none() && name.contains('/') && !is_policy_name(name.as_ref()) {
            let problem = place.problem(Code::InvalidValue, format!("`{name}` is no policy file"));
            self.report(problem.help("name one file, whose name ends in .toml"));
            return Vec::new();
        }
        if pack.is_none() && !is_policy_name(name.as_ref()) {
            let known = packs().iter().map(|pack| pack.name);
            self.report(
                place
                    .problem(Code::UnknownPack, format!("unknown pack `{name}`"))
                    .suggest(name, known),
            );
            return Vec::new();
        }
        let beside = || normalize(&place.source.path.parent().unwrap_or(Path::new("")).join(name));
        let path = pack.map_or_else(beside, |pack| pack.name.into());
        if self.open.contains(&path) || self.open.len() > MAX_EXTENDS_DEPTH {
            self.report(cycle(place));
            return Vec::new();
        }
        if let Some(reach) = self.seen.get(&path) {
            if let Some(own) = self.open.first().filter(|_| reach.is_empty()) {
                self.neighbours.push((own.clone(), path, place.clone()));
            }
            return reach.clone();
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = stem.split('@').next();
        let parsed = match pack {
            Some(pack) => self.parse(&path, pack.text.into(), prefix, true),
            None => self.read_policy(&path, prefix, place),
        };
        let mut reach = Vec::new();
        if let Some((files, overrides)) = parsed {
            self.apply(overrides, &files);
            reach = files;
        }
        self.seen.insert(path, reach.clone());
        reach
    }

    /// Applies overrides to the extended rules of the files in `reach`.
    pub(super) fn apply(&mut self, (place, overrides): Overrides, reach: &[usize]) {
        let open_to = |rule: &Written| rule.id.contains('/') && reach.contains(&rule.file);
        for (id, change) in overrides {
            let place = place.key(&id);
            let Some(rule) =
                self.loaded.rules.iter_mut().find(|rule| rule.id == id && open_to(rule))
            else {
                let known = self
                    .loaded
                    .rules
                    .iter()
                    .filter(|rule| open_to(rule))
                    .map(|rule| rule.id.as_str());
                let unknown = place.key_problem(
                    Code::UnknownOverride,
                    format!("`{id}` is no rule that this file extends"),
                );
                self.report(
                    unknown
                        .help(
                            "add its pack to `extends`; another layer's rules cannot be overridden",
                        )
                        .suggest(&id, known),
                );
                continue;
            };
            for (key, value) in Map::deserialize(change).unwrap_or_default() {
                rule.overridden.insert(key.clone(), place.clone());
                rule.keys.insert(key, value);
            }
        }
    }

    /// Neighbours are loaded side by side, so a cycle among them does not show in `open`.
    pub(super) fn report_cycles_among_own_files(&mut self) {
        let edges = std::mem::take(&mut self.neighbours);
        for (from, to, place) in &edges {
            let (mut reached, mut next) = (vec![to], 0);
            while let Some(file) = reached.get(next).copied() {
                let onward: Vec<_> = edges
                    .iter()
                    .filter(|edge| edge.0 == *file && !reached.contains(&&edge.1))
                    .collect();
                reached.extend(onward.into_iter().map(|edge| &edge.1));
                next += 1;
            }
            if reached.contains(&from) {
                self.report(cycle(place));
            }
        }
    }
}

fn cycle(place: &Place) -> Diagnostic {
    place
        .problem(
            Code::CyclicExtends,
            "this is a cycle: that file extends this one, directly or through others",
        )
        .help("remove one `extends` of the cycle")
}
