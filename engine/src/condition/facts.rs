//! The event, the command and git, as conditions see them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::checkout::Checkout;
use super::file::FILE;
use super::value::{self, Computed, Datum, Object, Shape, Ty};
use crate::effects::Invocation;
use crate::repo::Head;
use crate::{Action, Event, Moment, Result};

pub static EVENT: Shape = Shape {
    name: "event",
    fields: &[
        ("name", Ty::Plain),
        ("cwd", Ty::Plain),
        ("host", Ty::Plain),
        ("session", Ty::Plain),
        ("agent", Ty::Plain),
        ("subagent", Ty::Plain),
        ("tool", Ty::Plain),
        ("action", Ty::Plain),
        ("message", Ty::Plain),
    ],
};
static PUSH: Shape = Shape {
    name: "push",
    fields: &[("branch", Ty::Plain), ("force", Ty::Plain), ("delete", Ty::Plain)],
};
pub static COMMAND: Shape = Shape {
    name: "command",
    fields: &[
        ("program", Ty::Plain),
        ("text", Ty::Plain),
        ("args", Ty::List(&Ty::Plain)),
        ("flags", Ty::List(&Ty::Plain)),
        ("operands", Ty::List(&Ty::Plain)),
        ("files", Ty::List(&Ty::Record(&FILE))),
        ("sets", Ty::List(&Ty::Plain)),
        ("dir", Ty::Plain),
        ("config", Ty::Any),
        ("pushes", Ty::List(&Ty::Record(&PUSH))),
    ],
};
pub static FINDING: Shape = Shape {
    name: "finding",
    fields: &[
        ("rule", Ty::Plain),
        ("verdict", Ty::Plain),
        ("tag", Ty::Plain),
        ("path", Ty::Plain),
        ("text", Ty::Plain),
    ],
};
pub static GIT: Shape = Shape {
    name: "git",
    fields: &[
        ("exists", Ty::Plain),
        ("branch", Ty::Plain),
        ("head", Ty::Plain),
        ("default_branch", Ty::Plain),
        ("merging", Ty::Plain),
        ("dirty", Ty::List(&Ty::Plain)),
    ],
};

/// What conditions know of the event.
#[derive(Debug, Clone, Default, Serialize)]
pub struct EventFacts {
    pub name: &'static str,
    pub cwd: String,
    pub host: String,
    pub session: String,
    /// "main", a subagent's type, or empty where the host does not say.
    pub agent: String,
    pub subagent: bool,
    pub tool: String,
    pub action: ActionKind,
    pub message: String,
}

impl EventFacts {
    /// The facts where no agent is at work, as in CI.
    pub fn named(name: &'static str, cwd: &Path) -> Self {
        Self { name, cwd: cwd.to_string_lossy().into_owned(), ..Self::default() }
    }

    pub fn of(event: &Event, cwd: &Path) -> Self {
        let (name, call, message) = match &event.moment {
            Moment::Start { .. } => ("start", None, ""),
            Moment::Prompt => ("prompt", None, ""),
            Moment::Before(call) => ("before", Some(call), ""),
            Moment::After(call, _) => ("after", Some(call), ""),
            Moment::Stop { message, .. } => ("stop", None, message.as_str()),
            Moment::End | Moment::SettingsChanged(_) | Moment::Other => ("other", None, ""),
        };
        let subagent = event.agent_id.is_some();
        let main = (!subagent && event.channels.names_agents).then(|| "main".to_owned());
        Self {
            host: event.host.clone(),
            session: event.session.clone(),
            agent: event.agent_type.clone().or(main).unwrap_or_default(),
            subagent,
            tool: call.map(|call| call.tool.clone()).unwrap_or_default(),
            action: call.map_or(ActionKind::None, |call| ActionKind::from(&call.action)),
            message: message.into(),
            ..Self::named(name, cwd)
        }
    }
}

/// What `event.action` says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionKind {
    #[default]
    #[serde(rename = "")]
    None,
    Shell,
    Edit,
    Read,
    Other,
}

impl From<&Action> for ActionKind {
    fn from(action: &Action) -> Self {
        match action {
            Action::Shell { .. } => Self::Shell,
            Action::Write { .. } | Action::Edit { .. } | Action::Patch { .. } => Self::Edit,
            Action::Read { .. } | Action::Search { .. } => Self::Read,
            Action::Rewrite { .. }
            | Action::Delete { .. }
            | Action::Inert
            | Action::Unknown { .. } => Self::Other,
        }
    }
}

/// A parsed command. Its variables' values are left out, as they may be secrets.
pub struct Command(pub Invocation, pub Checkout);

impl Object for Command {
    fn shape(&self) -> &'static Shape {
        &COMMAND
    }

    fn field(&self, name: &str) -> Computed {
        let Self(command, checkout) = self;
        let git = command.git.iter();
        Ok(match name {
            "text" => value::text(&*command.cause),
            "args" => value::texts(&command.args),
            "flags" => value::texts(&command.flags),
            "operands" => value::texts(&command.operands),
            "files" => {
                let operands = command.operands.iter().skip(usize::from(command.git.is_some()));
                value::list(operands.map(|word| Box::new(checkout.file(&command.dir.join(word))) as Datum))
            }
            "sets" => value::texts(command.env.iter().map(|(name, _)| name)),
            "dir" => value::text(command.dir.to_string_lossy()),
            "config" => value::from_json(git.flat_map(|git| &git.config).map(|(key, set)| (key.to_lowercase(), set.as_str())).collect()),
            "pushes" => value::from_json(
                git.flat_map(|git| &git.pushes)
                    .map(|push| json!({"branch": push.branch, "force": push.force, "delete": push.delete}))
                    .collect(),
            ),
            _ => value::text(self.label()),
        })
    }

    fn label(&self) -> String {
        self.0.program.clone()
    }
}

/// The checkout's git facts; `head` where earlier parts of a command line have moved it.
pub struct Git {
    pub checkout: Checkout,
    pub head: Option<Head>,
}

impl Git {
    fn head(&self) -> Option<Head> {
        self.head.clone().or_else(|| self.checkout.worktree()?.head(&*self.checkout.repo))
    }

    fn dirty(&self) -> Result<Datum> {
        let paths = self.checkout.repo.git().dirty(self.checkout.top())?;
        Ok(value::texts(paths.iter().map(|path| self.checkout.seen_from_root(path))))
    }
}

impl Object for Git {
    fn shape(&self) -> &'static Shape {
        &GIT
    }

    fn field(&self, name: &str) -> Computed {
        let (repo, worktree) = (&self.checkout.repo, self.checkout.worktree());
        Ok(match (name, self.head()) {
            ("exists", _) => value::truth(worktree.is_some()),
            ("merging", _) => {
                value::truth(worktree.is_some_and(|worktree| worktree.is_merging(&**repo)))
            }
            ("default_branch", _) => {
                let branch = worktree.and_then(|worktree| worktree.default_branch(&**repo));
                value::text(branch.as_deref().unwrap_or("main"))
            }
            ("dirty", _) => self.dirty().map_err(|error| error.to_string())?,
            ("branch", Some(Head::Branch(branch))) => value::text(branch),
            ("head", Some(Head::Branch(revision) | Head::Detached(revision))) => value::text(
                repo.git().commit_id(self.checkout.top(), &revision).unwrap_or_default(),
            ),
            _ => value::text(""),
        })
    }
}
