//! Running rules' tests through the hook's own evaluator, in a repository in memory.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::effects::Operation;
use crate::gates::failure;
use crate::gates::guards::Guards;
use crate::gates::hook::Hook;
use crate::platform::HOME_VARIABLE;
use crate::policy::example::Example;
use crate::policy::file::Kind;
use crate::policy::loaded::Loaded;
use crate::policy::source::Place;
use crate::policy::{Bound, Code, Diagnostic, Layer, Policies, Purpose, rule};
use crate::repo::{Memory, Repo, normalize};
use crate::{Action, Decision, Error, Moment, Result, text};

/// Runs every test of the layer's own files, and says how many there were.
pub fn run(loaded: &Loaded, layer: &Rc<Layer>, found: &mut Vec<Diagnostic>) -> usize {
    let flawed: Vec<_> =
        found.iter().map(|diagnostic| (diagnostic.source.clone(), diagnostic.span.start)).collect();
    let mut tests: Vec<(Example, Option<&str>, Place)> = Vec::new();
    for (at, written) in loaded.rules.iter().enumerate() {
        // A rule that is itself invalid would only fail its tests for that.
        let (start, next) =
            (written.at(""), loaded.rules.get(at + 1).filter(|next| next.file == written.file));
        let extent = || start.offset()..next.map_or(usize::MAX, |next| next.at("").offset());
        if !flawed
            .iter()
            .any(|(source, offset)| Arc::ptr_eq(source, &start.source) && extent().contains(offset))
        {
            let own = written.spec.iter().flat_map(|spec| spec.common.tests.iter().enumerate());
            let file = loaded.files.get(written.file);
            tests.extend(own.zip(file.into_iter().cycle()).map(|((at, example), file)| {
                (example.on(&file.fixture), Some(&*written.id), written.at(&format!("/tests/{at}")))
            }));
        }
    }
    for file in loaded.files.iter().filter(|_| flawed.is_empty()) {
        tests.extend(file.tests.iter().enumerate().map(|(at, example)| {
            (example.on(&file.fixture), example.rule.as_deref(), file.top.key("tests").key(at))
        }));
    }
    for (example, rule, place) in &tests {
        if let Some(unknown) = example
            .rule
            .as_deref()
            .filter(|id| loaded.rules.iter().all(|written| written.id != *id))
        {
            let known = loaded.rules.iter().map(|written| written.id.as_str());
            found.push(
                place
                    .key("rule")
                    .problem(Code::InvalidTest, format!("unknown rule `{unknown}`"))
                    .suggest(unknown, known),
            );
            continue;
        }
        let answer = judge(layer, example).map(|mut decision| {
            decision.findings.retain(|finding| {
                rule.map_or(finding.rule != failure::RULE, |rule| finding.rule == rule)
            });
            decision
        });
        let (failure, said) = match answer {
            Ok(decision) => (
                example.failure(&decision),
                decision.findings.first().map(|first| format!("{}: {}", first.rule, first.reason)),
            ),
            Err(error) => (Some(format!("it could not be judged: {error}")), None),
        };
        if let Some(failure) = failure {
            let name = example.name.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
            let help = said.map_or_else(
                || {
                    "mend the rule or the test; `files` gives the test the files that it needs"
                        .into()
                },
                |said| format!("the answer was {}", text::excerpt(&said, 400)),
            );
            found.push(
                place
                    .problem(Code::FailingTest, format!("the test{name} fails: {failure}"))
                    .help(help),
            );
        }
    }
    tests.len()
}

fn policies(layer: &Rc<Layer>, repo: Memory) -> Policies {
    Policies::new(Arc::new(repo), Path::new(Memory::ROOT)).substituting(Some(layer.clone()))
}

/// The layer's answer to one example.
pub fn judge(layer: &Rc<Layer>, example: &Example) -> Result<Decision> {
    let event =
        example.to_event(Path::new(Memory::ROOT)).map_err(|cause| Error::Request(cause.into()))?;
    let mut repo = Memory::new();
    if let Some(home) = &layer.site.home {
        repo.set_env(HOME_VARIABLE, home);
    }
    example.committed.iter().for_each(|(path, content)| repo.commit(path, &**content));
    example.staged.iter().for_each(|(path, content)| drop(repo.stage(path, &**content)));
    example.files.iter().for_each(|(path, content)| drop(repo.write(path, &**content)));
    if let Some(branch) = &example.branch {
        repo.switch(branch);
    }
    example.env.iter().for_each(|name| repo.set_env(name, "1"));
    match &event.moment {
        Moment::Before(call)
            if example.files.is_empty()
                && example.staged.is_empty()
                && example.committed.is_empty() =>
        {
            assume_named_files(layer, example, &call.action, &mut repo)?;
        }
        Moment::After(..) => {
            let read = |path: &str| {
                text::decode(&repo.read(&Path::new(Memory::ROOT).join(path)).unwrap_or_default())
                    .into_owned()
            };
            if let Some((path, content)) = example.written(read) {
                repo.write(path, content);
            }
        }
        _ => {}
    }
    example
        .ages
        .iter()
        .for_each(|(path, age)| repo.set_age(path, text::parse_duration(age).unwrap_or_default()));
    Hook::new(&Guards::new(&policies(layer, repo), None, false), &event).answer()
}

/// A test without files speaks of guarded ones as if they were there, so they are put there.
fn assume_named_files(
    layer: &Rc<Layer>,
    example: &Example,
    action: &Action,
    repo: &mut Memory,
) -> Result<()> {
    let root = Path::new(Memory::ROOT);
    if let Some(path) = &example.edit {
        repo.write(path, &*example.old);
        return Ok(());
    }
    let empty = policies(layer, repo.clone());
    let prediction = Guards::new(&empty, None, false).predict(action)?;
    let operands = prediction
        .commands
        .iter()
        .flat_map(|command| command.operands.iter().map(|word| command.dir.join(word)));
    let mut named: Vec<_> = prediction
        .changes
        .iter()
        .map(|change| change.path.clone())
        .chain(operands)
        .map(|path| normalize(&path))
        .collect();
    let wants_it_there = |rule: &Bound| match &rule.spec.kind {
        Kind::ProtectedPath(_) => {
            rule::operations(&rule.spec, &rule.settings) != [Operation::Create]
        }
        kind => matches!(kind, Kind::AppendOnly(_)),
    };
    // A directory that is named stands for the guarded files that the patterns put in it.
    let samples = |dir: &PathBuf| {
        layer.sample_below(dir.strip_prefix(root).ok()?.to_str()?).map(|sample| root.join(sample))
    };
    named.splice(..0, named.iter().filter_map(samples).collect::<Vec<_>>());
    for path in named {
        let rules = empty.rules_near(&path, false, Purpose::READ | Purpose::WRITE)?;
        let is_guarded = rules
            .iter()
            .any(|rule| wants_it_there(rule) && rule.paths.contains(&rule.subject(&path, false)));
        if is_guarded && repo.stat(&path).is_none() {
            repo.write(path, "the first line\nthe second line\n");
        }
    }
    Ok(())
}
