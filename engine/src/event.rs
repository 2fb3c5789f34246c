//! What a host tells us, in words that belong to no host.

use std::path::PathBuf;

use crate::Verdict;

/// One hook event.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// The host's name, for logs and conditions.
    pub host: String,
    /// The conversation.
    pub session: String,
    /// The subagent's id; `None` for the main agent, or where the host does not say.
    pub agent_id: Option<String>,
    /// The subagent's type, which a rule's `agents` is matched against.
    pub agent_type: Option<String>,
    /// The absolute directory that relative paths start from.
    pub cwd: PathBuf,
    /// What the host can do with an answer.
    pub channels: Channels,
    /// What is happening.
    pub moment: Moment,
}

impl Event {
    /// The session of a trial call, which is judged as any other and leaves no trace.
    pub const PROBE_SESSION: &str = "policy-doctor";

    /// An event of a main agent on a host that has every channel.
    pub fn new(cwd: impl Into<PathBuf>, moment: Moment) -> Self {
        Self {
            host: String::new(),
            session: String::new(),
            agent_id: None,
            agent_type: None,
            cwd: cwd.into(),
            channels: Channels::default(),
            moment,
        }
    }
}

/// What a host can do with an answer. The engine uses the nearest channel to a missing one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Channels {
    /// It can put a question to a person. Otherwise `ask` becomes `block`.
    pub ask: bool,
    /// It can give the model a note before a call. Otherwise the note waits until after it.
    pub note_before: bool,
    /// It marks subagents' calls, so a call without a mark is the main agent's.
    pub names_agents: bool,
}

impl Channels {
    /// What `verdict` comes to on this host.
    pub(crate) fn nearest(&self, verdict: Verdict) -> Verdict {
        if verdict == Verdict::Ask && !self.ask { Verdict::Block } else { verdict }
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self { ask: true, note_before: true, names_agents: true }
    }
}

/// The point in a conversation that an event marks.
#[derive(Debug, Clone, PartialEq)]
pub enum Moment {
    /// A conversation or a subagent starts, resumes or was compacted.
    Start {
        /// The model no longer has what it was told earlier, so reminders are given again.
        forgot: bool,
    },
    /// A prompt was submitted, not always by a person.
    Prompt,
    /// A tool is about to run.
    Before(Call),
    /// A tool has run, or was launched in the background.
    After(Call, Outcome),
    /// The agent wants to end its turn.
    Stop {
        /// A hook has already held this stop.
        held: bool,
        /// The agent's last message.
        message: String,
        /// Whether background calls are still running, where the host says.
        background_running: Option<bool>,
    },
    /// The conversation is over.
    End,
    /// The host is about to reload this settings file. A block keeps the old settings.
    SettingsChanged(PathBuf),
    /// An event that no rule speaks of.
    Other,
}

/// One tool call.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// The host's id for the call. Without one, events are paired by their action.
    pub id: Option<String>,
    /// The host's name for the tool.
    pub tool: String,
    /// What the tool does.
    pub action: Action,
}

impl From<Action> for Call {
    fn from(action: Action) -> Self {
        Self { id: None, tool: String::new(), action }
    }
}

/// What a tool does. Paths may be relative to the event's directory.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Action {
    /// Runs a bash command.
    Shell {
        /// The command's text.
        command: String,
        /// The host does not wait for it.
        background: bool,
    },
    /// Writes a whole file.
    Write {
        /// The file.
        path: PathBuf,
        /// Its new content.
        content: String,
    },
    /// Replaces text in a file, one replacement after another.
    Edit {
        /// The file.
        path: PathBuf,
        /// The replacements.
        replacements: Vec<Replacement>,
    },
    /// Changes a file in a way whose result is not known, as a notebook edit does.
    Rewrite {
        /// The file.
        path: PathBuf,
    },
    /// Applies a patch in the `*** Begin Patch` format.
    Patch {
        /// The patch.
        text: String,
    },
    /// Deletes a file or a directory.
    Delete {
        /// What is deleted.
        path: PathBuf,
    },
    /// Reads files.
    Read {
        /// The files.
        paths: Vec<PathBuf>,
    },
    /// Searches the content of a file or a tree, as ripgrep does.
    Search {
        /// The file or directory.
        path: PathBuf,
        /// The regular expression.
        pattern: String,
        /// A glob that narrows the files.
        glob: Option<String>,
    },
    /// Is known to touch no file's content: listing names, fetching a page, starting a subagent.
    Inert,
    /// May do anything: an MCP tool, PowerShell, a tool that we do not know.
    Unknown {
        /// The host does not wait for it.
        background: bool,
    },
}

impl Action {
    /// A command that the host waits for.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into(), background: false }
    }
}

/// One text replacement of an edit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Replacement {
    /// The text to find. Empty text creates the file.
    pub old: String,
    /// The text to put there.
    pub new: String,
    /// Replace every occurrence, not the only one.
    pub all: bool,
}

/// How a call ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Whether it failed; `None` where the host does not say.
    pub failed: Option<bool>,
    /// What it printed.
    pub output: String,
}
