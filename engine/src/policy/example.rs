//! A rule's test as it is written.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::file::Occasion;
use crate::{Action, Call, Decision, Event, Moment, Outcome, Replacement, Verdict};

/// One call or event in a small repository, and the verdict that it must get. Give one of `run`, `write`, `edit`, `read`, `output` and `event`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Example {
    /// What the example shows.
    pub name: Option<String>,
    /// A shell command. It is predicted, never run.
    pub run: Option<String>,
    /// A file to write `content` to.
    pub write: Option<String>,
    /// What `write` puts in the file.
    #[serde(default)]
    pub content: String,
    /// A file in which to replace `old` by `new`.
    pub edit: Option<String>,
    /// The text that `edit` replaces.
    #[serde(default)]
    pub old: String,
    /// The text that `edit` puts there.
    #[serde(default)]
    pub new: String,
    /// A file to read.
    pub read: Option<String>,
    /// What a failed command printed.
    pub output: Option<String>,
    /// A point in a conversation. "after-change" goes with a `write` or an `edit` that has happened.
    pub event: Option<Occasion>,
    /// The agent's last message, for a stop.
    #[serde(default)]
    pub message: String,
    /// Untracked files and their content. Without any files, the guarded ones that the call names are taken to exist.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Files that are in the index, and in the working tree unless `files` says otherwise.
    #[serde(default)]
    pub staged: BTreeMap<String, String>,
    /// Files that are committed, and in the index and working tree unless `staged` or `files` say otherwise.
    #[serde(default)]
    pub committed: BTreeMap<String, String>,
    /// How long ago files were written, as in "45m". Others are new.
    #[serde(default)]
    pub ages: BTreeMap<String, String>,
    /// The branch that is checked out. The default is "work".
    pub branch: Option<String>,
    /// The environment variables that are set.
    #[serde(default)]
    pub env: Vec<String>,
    /// The type of the subagent that acts. The default is the main agent.
    pub agent: Option<String>,
    /// The verdict that it must get.
    pub expect: Expect,
    /// In a file's own `tests`: count only this rule's findings.
    pub rule: Option<String>,
    /// Text that the answer must contain.
    pub says: Option<String>,
}

/// What an example must get.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    /// No finding.
    Pass,
    /// A reminder, which is also what a triage label is.
    Remind,
    /// A warning.
    Warn,
    /// A question to a person.
    Ask,
    /// A refusal.
    Block,
}

impl Expect {
    /// The verdict, or `None` for a pass.
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Pass => None,
            Self::Remind => Some(Verdict::Remind),
            Self::Warn => Some(Verdict::Warn),
            Self::Ask => Some(Verdict::Ask),
            Self::Block => Some(Verdict::Block),
        }
    }
}

impl Example {
    /// The example in a repository that has committed `fixture`, under the example's own files.
    pub fn on(&self, fixture: &BTreeMap<String, String>) -> Self {
        let committed = fixture.clone().into_iter().chain(self.committed.clone()).collect();
        Self { committed, ..self.clone() }
    }

    /// What the agent does, if the example is about a call.
    pub fn action(&self) -> Option<Action> {
        let replacements =
            vec![Replacement { old: self.old.clone(), new: self.new.clone(), all: false }];
        let write = self
            .write
            .as_ref()
            .map(|path| Action::Write { path: path.into(), content: self.content.clone() });
        let edit = self.edit.as_ref().map(|path| Action::Edit { path: path.into(), replacements });
        let read = self.read.as_ref().map(|path| Action::Read { paths: vec![path.into()] });
        self.run.as_ref().map(Action::shell).or(write).or(edit).or(read)
    }

    /// The file that `write` or `edit` changes, with what it then holds. `read` gives what it held.
    pub fn written(&self, read: impl FnOnce(&str) -> String) -> Option<(&str, String)> {
        let edited =
            self.edit.as_deref().map(|path| (path, read(path).replacen(&self.old, &self.new, 1)));
        edited.or_else(|| Some((self.write.as_deref()?, self.content.clone())))
    }

    /// The event in the directory `cwd`, or what is wrong with the example.
    pub fn to_event(&self, cwd: &Path) -> Result<Event, &'static str> {
        let calls = [&self.run, &self.write, &self.edit, &self.read].into_iter().flatten().count();
        let moment = match (self.action().filter(|_| calls == 1), &self.output, self.event, calls) {
            (Some(action), None, None, _) => Moment::Before(action.into()),
            (
                Some(action @ (Action::Write { .. } | Action::Edit { .. })),
                None,
                Some(Occasion::AfterChange),
                _,
            ) => {
                Moment::After(action.into(), Outcome { failed: Some(false), output: String::new() })
            }
            (None, Some(output), None, 0) => Moment::After(
                Call::from(Action::shell("false")),
                Outcome { failed: Some(true), output: output.clone() },
            ),
            (None, None, Some(Occasion::Start), 0) => Moment::Start { forgot: false },
            (None, None, Some(Occasion::Prompt), 0) => Moment::Prompt,
            (None, None, Some(Occasion::Stop), 0) => Moment::Stop {
                held: false,
                message: self.message.clone(),
                background_running: None,
            },
            (.., Some(Occasion::AfterChange), _) => {
                return Err("\"after-change\" needs a `write` or an `edit`");
            }
            _ => {
                return Err(
                    "a test needs exactly one of `run`, `write`, `edit`, `read`, `output` and `event`",
                );
            }
        };
        Ok(Event {
            agent_id: self.agent.clone(),
            agent_type: self.agent.clone(),
            ..Event::new(cwd, moment)
        })
    }

    /// How `decision` differs from what the example expects, if it does.
    pub fn failure(&self, decision: &Decision) -> Option<String> {
        let text = decision.text(|_| true).unwrap_or_default();
        match (self.expect.verdict(), decision.verdict()) {
            (Some(expected), None) => {
                Some(format!("the rule missed: expected {expected}, but the call passes"))
            }
            (None, Some(got)) => {
                Some(format!("the rule fired needlessly: expected pass, but got {got}"))
            }
            (Some(expected), Some(got)) if expected != got => {
                Some(format!("expected {expected}, but got {got}"))
            }
            _ => self
                .says
                .as_ref()
                .filter(|says| !text.contains(*says))
                .map(|says| format!("the answer does not say `{says}`")),
        }
    }
}
