//! The variables that an expression sees, and evaluating it among them.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use cel::ExecutionError;
use cel::common::types::CelBool;
use cel::common::value::CowVal;
use cel::context::VariableResolver;
use chrono::{DateTime, Utc};

use super::checkout::Checkout;
use super::facts::{EventFacts, Git};
use super::interpreter::interpreter;
use super::program::Piece;
use super::value::{Computed, Datum, Record};
use super::{Lets, functions, meter, program, reads, value};

type Variable = LazyLock<Computed, Box<dyn FnOnce() -> Computed + Send>>;

/// The variables that an expression sees: its own, then those of the scopes around it.
pub struct Scope {
    outer: Option<Arc<Scope>>,
    variables: Vec<(&'static str, Variable)>,
    lets: Arc<Lets>,
    /// Each `let` is kept in the outermost scope that has everything it reads.
    let_values: OnceLock<Vec<OnceLock<Computed>>>,
    active: OnceLock<Computed<bool>>,
}

impl Scope {
    /// What every rule of one policy file sees.
    pub fn root(lets: Arc<Lets>, checkout: &Checkout, event: Arc<EventFacts>) -> Self {
        let (now, here) = (DateTime::<Utc>::from(checkout.repo.now()), checkout.clone());
        let about = |make: fn(Checkout) -> Datum| {
            let checkout = checkout.clone();
            move || Ok(make(checkout))
        };
        Self {
            outer: None,
            variables: Vec::with_capacity(7),
            lets,
            let_values: OnceLock::new(),
            active: OnceLock::new(),
        }
        .with("checkout", about(Record::datum))
        .with("main_checkout", about(|checkout| Record::datum(checkout.main())))
        .with("root", about(|checkout| value::text(checkout.root.to_string_lossy())))
        .with("git", about(|checkout| Record::datum(Git { checkout, head: None })))
        .with("event", move || Ok(value::from_json(serde_json::json!(*event))))
        .with("now", move || value::plain(cel::Value::Timestamp(now.fixed_offset())))
        .with("today", move || functions::midnight(functions::today(&here)))
    }

    /// An empty scope inside this one.
    pub fn inner(self: &Arc<Self>) -> Self {
        Self {
            outer: Some(self.clone()),
            variables: Vec::new(),
            lets: self.lets.clone(),
            let_values: OnceLock::new(),
            active: OnceLock::new(),
        }
    }

    /// Adds a variable that is worked out when it is first read.
    pub fn with(
        mut self,
        name: &'static str,
        compute: impl FnOnce() -> Computed + Send + 'static,
    ) -> Self {
        self.variables.push((name, LazyLock::new(Box::new(compute))));
        self
    }

    pub fn evaluate(&self, source: &str) -> Computed {
        meter::reset();
        self.run(source)
    }

    pub fn holds(&self, source: &str) -> Computed<bool> {
        let value = self.evaluate(source)?;
        let truth = value.downcast_ref::<CelBool>().map(|truth| *truth.inner());
        truth.ok_or_else(|| format!("it gives {}, not true or false", value.get_type().name()))
    }

    /// [`Scope::holds`] for a file's `when`, which each of its rules asks about.
    pub fn holds_once(&self, source: &str) -> Computed<bool> {
        self.active.get_or_init(|| self.holds(source)).clone()
    }

    /// Whether the expression reads this variable, by itself or through a `let`.
    pub fn reads(&self, source: &str, variable: &str) -> bool {
        // Finding the word spares a parse that an empty `each` would make needless.
        let is_named = source.match_indices(variable).any(|(at, _)| {
            let (before, after) = (
                source.get(..at).unwrap_or_default(),
                source.get(at + variable.len()..).unwrap_or_default(),
            );
            after.starts_with('.')
                && !before.ends_with(|c: char| c.is_alphanumeric() || "_.'\"/".contains(c))
        });
        is_named || reads::free_variables(source, &self.lets).contains(variable)
    }

    pub fn items(&self, source: &str) -> Computed<Vec<Datum>> {
        let not_a_list = |value: Datum| format!("it gives {}, not a list", value.get_type().name());
        Vec::try_from(self.evaluate(source)?).map_err(not_a_list)
    }

    /// Fills in a template. `clean` is applied to what each expression gives.
    pub fn render(&self, template: &str, clean: fn(&str) -> String) -> Computed<String> {
        let render = |piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Expression(source) => Ok(clean(&value::show(self.evaluate(source)?.as_ref()))),
        };
        program::pieces(template)?.into_iter().map(render).collect()
    }

    fn run(&self, source: &str) -> Computed {
        let program = program::parse(source)?;
        let resolver = Resolver { scope: self, failure: Mutex::default() };
        let mut context = interpreter()?.new_inner_scope();
        context.set_variable_resolver(&resolver);
        match cel::Value::resolve_val(program.metered(), &context) {
            Ok(result) => value::detach(result.as_ref()),
            Err(ExecutionError::FunctionError { message, .. }) => Err(message),
            Err(error) => {
                let failure =
                    resolver.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
                Err(failure.unwrap_or_else(|| error.to_string()))
            }
        }
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    fn lookup(&self, name: &str) -> Option<&Computed> {
        let mut variables = self.chain().flat_map(|scope| &scope.variables);
        if let Some((_, variable)) = variables.find(|(known, _)| *known == name) {
            return Some(variable);
        }
        let source = self.lets.get(name)?;
        let at = self.lets.keys().position(|known| known == name)?;
        if let Some(known) = self.let_values.get().and_then(|values| values.get(at)?.get()) {
            return Some(known);
        }
        let reads = reads::free_variables(source, &self.lets);
        let is_home = |scope: &&Self| {
            scope.outer.is_none() || scope.variables.iter().any(|(name, _)| reads.contains(*name))
        };
        let home = self.chain().find(is_home)?;
        let values =
            home.let_values.get_or_init(|| self.lets.keys().map(|_| OnceLock::new()).collect());
        Some(values.get(at)?.get_or_init(|| home.run(source)))
    }
}

/// The library takes a variable that fails for one that is missing, so the cause is kept here.
struct Resolver<'a> {
    scope: &'a Scope,
    failure: Mutex<Option<String>>,
}

impl VariableResolver for Resolver<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match self.scope.lookup(name)? {
            Ok(value) => Some(CowVal::Borrowed(value.as_ref())),
            Err(cause) => {
                *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause.clone());
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::condition::functions::FUNCTIONS;
    use crate::condition::variables::variables;
    use crate::repo::Memory;

    fn show(source: &str) -> Computed<String> {
        let mut repo = Memory::new();
        repo.commit("runs/a/run.json", r#"{"task": "A", "tries": [{"log": "x"}]}"#);
        repo.write("runs/_b/run.json", "{");
        repo.write("../secret", "outside");
        repo.link("way-out", "../secret");
        let lets =
            [("runs", "files('runs/*/run.json')"), ("broken", "file('runs/_b/run.json').data")];
        let lets = lets.map(|(name, source)| (name.to_owned(), source.to_owned()));
        let checkout = Checkout::new(Arc::new(repo), Path::new(Memory::ROOT));
        let scope = Scope::root(Arc::new(lets.into()), &checkout, Arc::default());
        scope.evaluate(source).map(|result| value::show(result.as_ref()))
    }

    #[test]
    fn files_are_data() {
        assert_eq!(show("runs.filter(f, f.parsed).map(f, f.data.task)").unwrap(), "A");
        assert_eq!(show("runs.map(f, f.get('tries.0.log', 'none'))").unwrap(), "none, x");
        assert_eq!(show("revision('HEAD').files('**/*.json')").unwrap(), "runs/a/run.json");
        assert_eq!(
            show("git.branch + ' ' + string(now - date('2027-01-15') == duration('12h'))").unwrap(),
            "work true"
        );
    }

    #[test]
    fn loose_lookups_never_fail() {
        let cursor = "fields('- Next Step: go\\n- left: x')";
        assert_eq!(show(&format!("{cursor}.field(['next_action', 'NEXTSTEP'])")).unwrap(), "go");
        assert_eq!(show(&format!("to_int({cursor}.field('left'), -1)")).unwrap(), "-1");
        assert_eq!(
            show("['2027-01-12', 'never'].map(d, days_since(d) > 9)").unwrap(),
            "false, true"
        );
        assert_eq!(show("[1, 2].head(1) + [].head(1)").unwrap(), "1");
    }

    #[test]
    fn the_manual_names_every_variable_field_and_function() {
        fn names(ty: value::Ty, known: &mut Vec<&'static str>, entered: &mut Vec<&'static str>) {
            match ty {
                value::Ty::List(item) => names(*item, known, entered),
                value::Ty::Record(shape) if !entered.contains(&shape.name) => {
                    entered.push(shape.name);
                    known.extend(shape.names());
                    shape.fields.iter().for_each(|(_, ty)| names(*ty, known, entered));
                }
                _ => {}
            }
        }
        let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/conditions.md");
        let page = std::fs::read_to_string(page).unwrap();
        let (mut known, mut entered) = (Vec::new(), Vec::new());
        for (name, ty, _) in variables() {
            known.push(name);
            names(ty, &mut known, &mut entered);
        }
        let calls = FUNCTIONS.iter().map(|function| format!("`{}(", function.name));
        let wanted = known.iter().map(|name| format!("`{name}`")).chain(calls);
        assert_eq!(wanted.filter(|name| !page.contains(name)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn nothing_outside_the_checkout_is_read() {
        let source = "['../secret', '/secret', 'way-out', '.git/HEAD'].map(p, file(p).text).join()";
        assert_eq!(show(source).unwrap(), "");
    }

    #[test]
    fn a_failing_let_names_its_cause() {
        assert!(show("broken.task").unwrap_err().starts_with("runs/_b/run.json does not parse"));
        assert_eq!(show("false && broken.task").unwrap(), "false");
    }

    #[test]
    fn runaway_expressions_are_stopped() {
        for step in [".map(s, s + s)", ".map(s, [s, s])", ".map(s, s.replace('a', s))"] {
            assert!(
                show(&format!("['aaaaaaaa']{}", step.repeat(24))).unwrap_err().contains("MiB"),
                "{step}"
            );
        }
        assert!(show(&["1"; 100].join(" + ")).unwrap_err().contains("nested"));
        let loops = "[lists.range(500)].all(l, l.all(a, l.all(b, l.all(c, true))))";
        assert!(show(loops).is_err());
    }
}
