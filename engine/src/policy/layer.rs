//! One layer of policy: compiled, or taken from the cache when that is certainly current.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::image::{ArchivedGlob, ArchivedImage, FORMAT, Image, Key, NO_RULE};
use super::loaded::{Loaded, Settings};
use super::rule::{Rule, Stored};
use super::{Purpose, Site, load};
use crate::effects::Program;
use crate::glob::{self, Subject};
use crate::repo::{Repo, Sealed};
use crate::{Error, Result};

/// A compiled layer. Its rules are decoded one by one as they are met.
pub struct Layer {
    pub site: Site,
    sealed: Sealed<Image>,
    rules: RefCell<HashMap<u32, Rc<Rule>>>,
    settings: RefCell<HashMap<usize, Rc<Settings>>>,
}

impl Layer {
    /// The layer at `site`. A cache in `cache_dir` is used if it is whole and current, and is
    /// renewed if `may_write`; no failure of it is an error.
    pub fn open(
        repo: &dyn Repo,
        site: Site,
        cache_dir: Option<&Path>,
        may_write: bool,
    ) -> Result<Self> {
        let identity = format!("{:?}{:?}{:?}", site.origin, site.path, site.home);
        let cache = cache_dir.map(|dir| dir.join(format!("{:016x}", xxh3_64(identity.as_bytes()))));
        let cached = cache.as_deref().and_then(|cache| Sealed::<Image>::open(cache, FORMAT));
        if let Some(sealed) = cached.filter(|sealed| sealed.get().is_current(repo)) {
            return Ok(Self::from_sealed(
                Site { fold_case: sealed.get().fold_case, ..site },
                sealed,
            ));
        }
        let (started, site) = (repo.now(), site.probe_case(repo));
        let loaded = load::load(repo, &site);
        let layer = Self::compile(&loaded, site)?;
        // A file that was written a moment ago could be written again without its times changing.
        let settled =
            loaded.inputs.iter().all(|(_, stat)| stat.is_none_or(|stat| stat.is_settled(started)));
        if let Some(cache) = cache.filter(|_| may_write && settled) {
            _ = layer.sealed.save(&cache);
        }
        Ok(layer)
    }

    pub fn compile(loaded: &Loaded, site: Site) -> Result<Self> {
        Ok(Self::from_sealed(site.clone(), Sealed::new(&Image::build(loaded, &site), FORMAT)?))
    }

    fn from_sealed(site: Site, sealed: Sealed<Image>) -> Self {
        Self { site, sealed, rules: RefCell::default(), settings: RefCell::default() }
    }

    pub(super) fn image(&self) -> &ArchivedImage {
        self.sealed.get()
    }

    /// Differs whenever the layer does.
    pub fn fingerprint(&self) -> u64 {
        self.sealed.checksum()
    }

    /// Whether no file stands in its directory.
    pub fn is_empty(&self) -> bool {
        self.image().settings(0).is_empty() && self.problem().is_none()
    }

    /// Why the layer is invalid, if it is.
    pub fn problem(&self) -> Option<Error> {
        self.image().problem.as_ref().map(|problem| Error::Policy(problem.to_string()))
    }

    /// Whether any glob has one of these purposes.
    pub fn has(&self, purposes: Purpose) -> bool {
        purposes.meets(self.image().purposes)
    }

    /// Whether a glob with one of these purposes matches at any depth.
    pub fn floats(&self, purposes: Purpose) -> bool {
        purposes.meets(self.image().floating)
    }

    pub fn has_key(&self, key: Key) -> bool {
        self.image().find(key).next().is_some()
    }

    pub fn all_rules(&self) -> Result<Vec<Rc<Rule>>> {
        (0..self.image().rule_count()).map(|at| self.rule(at)).collect()
    }

    /// The rules that any of these keys leads to, in the order in which they are written.
    pub fn rules_for<'a>(&self, keys: impl IntoIterator<Item = Key<'a>>) -> Result<Vec<Rc<Rule>>> {
        self.rules_at(keys.into_iter().flat_map(|key| self.image().find(key)).collect())
    }

    /// The rules with a glob for one of these purposes that covers `subject`, before exclusions.
    pub fn rules_near(&self, subject: &Subject, purposes: Purpose) -> Result<Vec<Rc<Rule>>> {
        let globs = self.image().globs_covering(subject, purposes);
        self.rules_at(
            globs.iter().map(|glob| glob.rule.to_native()).filter(|at| *at != NO_RULE).collect(),
        )
    }

    fn rules_at(&self, mut places: Vec<u32>) -> Result<Vec<Rc<Rule>>> {
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|at| self.rule(at)).collect()
    }

    /// Those of `purposes` for which a glob covers `subject` and its rule does not exclude it.
    pub fn purposes_of(&self, subject: &Subject, purposes: Purpose) -> Purpose {
        let holds = |glob: &&ArchivedGlob| {
            let own = |rule: Rc<Rule>| {
                rule.paths.contains(subject)
                    || !rule.paths.included().any(|own| own == self.image().pattern(glob))
            };
            glob.rule == NO_RULE || self.rule(glob.rule.to_native()).map_or(true, own)
        };
        let covering = self.image().globs_covering(subject, purposes).into_iter().filter(holds);
        purposes & covering.map(|glob| Purpose::from_bits_retain(glob.purpose.into())).collect()
    }

    /// The files and directories at which the absolute globs with one of these purposes start.
    pub fn absolute_starts(&self, purposes: Purpose) -> impl Iterator<Item = PathBuf> {
        self.image().patterns_from("/", purposes).map(glob::literal_start)
    }

    /// The patterns that cover `subject`.
    pub fn patterns_covering(&self, subject: &Subject) -> Vec<&str> {
        self.image()
            .globs_covering(subject, Purpose::all())
            .into_iter()
            .map(|glob| self.image().pattern(glob))
            .collect()
    }

    /// A path below the relative directory `dir` that a rule names.
    pub fn sample_below(&self, dir: &str) -> Option<String> {
        let start = format!("{dir}/");
        glob::sample(self.image().patterns_from(&start, Purpose::all()).next()?).relative
    }

    pub fn program(&self, name: &str) -> Option<Program> {
        let rows = self
            .image()
            .find(Key::Program(name))
            .flat_map(|at| serde_json::from_slice::<Program>(self.image().program(at)));
        rows.filter(|row| row.names.iter().any(|own| own == name)).last()
    }

    fn rule(&self, at: u32) -> Result<Rc<Rule>> {
        if let Some(rule) = self.rules.borrow().get(&at) {
            return Ok(rule.clone());
        }
        let unreadable = |error: serde_json::Error| {
            Error::Policy(format!("a compiled rule cannot be read: {error}"))
        };
        let stored: Stored<_> =
            serde_json::from_slice(self.image().rule(at)).map_err(unreadable)?;
        let known = self.settings.borrow().get(&stored.file).cloned();
        let decode = || {
            serde_json::from_slice(self.image().settings(stored.file))
                .map(Rc::new)
                .map_err(unreadable)
        };
        let settings = known.map_or_else(decode, Ok)?;
        self.settings.borrow_mut().insert(stored.file, settings.clone());
        let rule = Rc::new(Rule::new(stored, settings, self.site.rule_anchors()));
        self.rules.borrow_mut().insert(at, rule.clone());
        Ok(rule)
    }
}
