//! Where a host keeps its settings, and what in them makes it call us or stop calling.

use std::path::{Path, PathBuf};

use policy_engine::platform;
use policy_engine::repo::{Disk, Repo};
use serde_json::Value;

use super::Stage;
use crate::settings::Settings;
use crate::settings::entry::entries;

/// How long a host waits for the hook: far longer than any call takes, so only a hang meets it.
pub const TIMEOUT_SECONDS: u32 = 30;

/// The facts about one host that `init`, `doctor` and self-protection work from.
pub struct Setup {
    /// Its program.
    pub program: &'static str,
    /// Files or directories whose presence shows that a project uses it.
    pub signs: &'static [&'static str],
    /// The user's directory for it, under the home.
    pub user_dir: &'static str,
    /// The variable that moves that directory, and what is then added to its value.
    pub user_dir_variable: Option<(&'static str, &'static str)>,
    /// The file that `init` wires, in the project.
    pub project_file: &'static str,
    /// The file that `init --user` wires, in the user's directory.
    pub user_file: &'static str,
    /// Every file that can wire or disable hooks, the one that takes precedence first.
    pub files: &'static [Place],
    /// The settings that disable hooks.
    pub switches: &'static [Switch],
    /// Whether a switch in the user's files stops the project's hooks too.
    pub user_switch_stops_project: bool,
    /// Whether it still reads a file that has comments.
    pub reads_comments: bool,
    /// Whether it still reads a file that starts with a byte-order mark.
    pub reads_byte_order_mark: bool,
    /// Whether it still reads a file that has an entry of the type `http`.
    pub reads_http_entries: bool,
    /// How an event's entries are arranged.
    pub layout: Layout,
    /// The entry that runs a command.
    pub entry: fn(&Entry) -> Value,
    /// Whether it refuses a call by itself when the hook dies.
    pub fails_closed: bool,
    /// Whether its payloads name their event.
    pub names_events: bool,
    /// Its shell tool.
    pub shell_tool: &'static str,
    /// What a person must do before new wiring runs.
    pub next_step: &'static str,
    /// The known ways in which it skips hooks that are wired.
    pub gaps: &'static [&'static str],
    /// Where its transcripts are, in the user's directory.
    pub transcripts: Option<&'static str>,
}

impl Setup {
    /// The user's directory for this host.
    pub fn user_dir(&self) -> Option<PathBuf> {
        let moved = self.user_dir_variable.and_then(|(variable, below)| {
            Some(PathBuf::from(Disk.env(variable)?).join(below)).filter(|dir| dir.has_root())
        });
        moved.or_else(|| Some(Disk.home()?.join(self.user_dir)))
    }

    /// Whether the project at `root` shows signs of this host.
    pub fn is_used_in(&self, root: &Path) -> bool {
        self.signs.iter().any(|sign| root.join(sign).exists())
    }

    /// Whether this machine has the host.
    pub fn is_installed(&self) -> bool {
        self.user_dir().is_some_and(|dir| dir.is_dir()) || which::which(self.program).is_ok()
    }

    /// What in the file makes this host ignore all of it.
    pub fn flaw_in(&self, file: &Settings) -> Option<&'static str> {
        let has_http_entry = || entries(&file.data).any(|entry| entry.value["type"] == "http");
        if file.has_trailing_commas {
            Some("a trailing comma")
        } else if file.has_comments && !self.reads_comments {
            Some("a comment")
        } else if file.has_byte_order_mark && !self.reads_byte_order_mark {
            Some("a byte-order mark")
        } else if !self.reads_http_entries && has_http_entry() {
            Some("a hook of the type `http`")
        } else {
            None
        }
    }

    /// Where `place` is for the project at `root`.
    pub fn locate(&self, place: Place, root: &Path) -> Option<PathBuf> {
        match place {
            Place::Machine(path) => Some(path.into()),
            Place::Project(path) => Some(root.join(path)),
            Place::User(path) => Some(self.user_dir()?.join(path)),
        }
    }
}

/// A settings file. A last part of `*.json` stands for every such file in the directory.
#[derive(Debug, Clone, Copy)]
pub enum Place {
    /// An administrator's, by its absolute path.
    Machine(&'static str),
    /// In the project.
    Project(&'static str),
    /// In the user's directory for the host.
    User(&'static str),
}

/// A setting that disables hooks.
pub struct Switch {
    /// The setting, as a JSON pointer.
    pub key: &'static str,
    /// Whether this value disables ours.
    pub disables: fn(&Value) -> bool,
}

impl Switch {
    /// The setting's name, as its host's documentation writes it.
    pub fn name(&self) -> String {
        self.key.trim_start_matches('/').replace('/', ".")
    }

    /// Whether `settings` disable our hooks this way; `None` when they do not have the key.
    pub fn is_thrown(&self, settings: &Value) -> Option<bool> {
        settings.pointer(self.key).map(self.disables)
    }
}

/// How a file arranges the entries of one event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// In groups that share a matcher: `[{"hooks": [entry]}]`.
    Grouped,
    /// In one list, in a file that has `"version": 1`.
    Flat,
}

/// What a host's entry is made from.
pub struct Entry {
    /// The kind of event.
    pub stage: Stage,
    /// The POSIX shell command, which copes with a missing binary.
    pub command: String,
    /// The same call with no shell syntax, for Windows.
    pub plain: String,
}

impl Entry {
    /// The command for a host that takes only one, which Windows would hand to PowerShell.
    pub fn for_this_system(&self) -> &str {
        if platform::HOOKS_RUN_IN_SH { &self.command } else { &self.plain }
    }
}
