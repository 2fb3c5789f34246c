//! The shell command that a hook entry runs. It stays the same from one release to the next,
//! because Codex asks for a new review whenever it changes.

use std::path::PathBuf;

use policy_engine::text;
use serde_json::json;

use crate::hosts::{self, Host, Stage};
use crate::settings::entry::words;

const IS_INSTALLED: &str = "command -v policy >/dev/null";
const ALSO_LOOK_IN: &str = r#"PATH="$PATH":"#;
const HOW_TO_INSTALL: &str = "Install it on PATH from a release archive or with cargo install";
const REQUIRED: &str = "policy is required here, and is not installed.";
const MISSING: &str = "policy is not installed, so the rules in .policy/ are not enforced.";

/// How the wiring finds the binary, and what it does without it.
#[derive(Debug, Clone, Default)]
pub struct Style {
    /// Refuse tool calls and commits while it is missing.
    pub require: bool,
    /// A directory to look in after those on the path.
    pub fallback: Option<PathBuf>,
}

impl Style {
    /// This style, still requiring the binary if the `wiring` that it replaces did.
    pub fn after(&self, wiring: &str) -> Self {
        Self { require: self.require || wiring.contains(REQUIRED), ..self.clone() }
    }

    /// What `host` runs at `event`.
    pub fn hook(&self, host: &dyn Host, event: &str, stage: Stage) -> hosts::Entry {
        let mut plain = format!("policy hook --host {}", host.name());
        if !host.setup().names_events {
            plain += &format!(" --event {event}");
        }
        let call = if stage == Stage::Before && !host.setup().fails_closed {
            format!("{plain} || {{ echo 'policy hook did not finish' >&2; exit 2; }}")
        } else {
            format!("exec {plain}")
        };
        let missing = match stage {
            Stage::Before if self.require => format!("{{ {} >&2; exit 2; }}", self.complaint()),
            // Told at every tool call, the person would soon stop reading.
            _ if event == Stage::Start.name_in(host) || stage == Stage::Prompt => {
                match self.warning(host, event, stage) {
                    Some(reply) => format!("{{ {reply}; exit 0; }}"),
                    None => "exit 0".into(),
                }
            }
            _ => "exit 0".into(),
        };
        let command = format!("{}{IS_INSTALLED} || {missing}; {call}", self.lookup());
        hosts::Entry { stage, command, plain }
    }

    /// The line that a git pre-commit hook runs.
    pub fn pre_commit(&self) -> String {
        let (lookup, complaint) = (self.lookup(), self.complaint());
        let missing = if self.require { "; exit 1" } else { "" };
        format!(
            "{lookup}if {IS_INSTALLED}; then policy check --staged || exit; \
             else {complaint} >&2{missing}; fi"
        )
    }

    fn lookup(&self) -> String {
        let extend = |dir: &PathBuf| {
            format!("{ALSO_LOOK_IN}{}; ", text::shell_quote(&dir.to_string_lossy()))
        };
        self.fallback.as_ref().map(extend).unwrap_or_default()
    }

    fn advice(&self) -> String {
        let state = if self.require { REQUIRED } else { MISSING };
        format!("{state} {HOW_TO_INSTALL}, then run: policy doctor")
    }

    fn complaint(&self) -> String {
        format!("echo {}", text::shell_quote(&self.advice()))
    }

    /// The command that prints the host's own form of a warning.
    fn warning(&self, host: &dyn Host, event: &str, stage: Stage) -> Option<String> {
        let text = self.advice();
        let reply = if host.runs_claude_hooks() {
            // These hosts may show a person nothing, so the model hears it too.
            let (verdict, alarms) = (policy_engine::Verdict::Warn, Some(text.clone()));
            let answer = hosts::Answer { verdict, text, warnings: alarms.clone(), alarms };
            host.reply(event, stage, &answer)?
        } else {
            json!({"systemMessage": text}).to_string()
        };
        let echoes: Vec<_> =
            reply.lines().map(|l| format!("echo {}", text::shell_quote(l))).collect();
        Some(echoes.join("; "))
    }
}

/// Whether `command` does nothing of its own that would be lost if `init` wrote it anew.
pub fn is_only_ours(command: &str) -> bool {
    let is_simple = command.starts_with("policy hook") && !command.contains([';', '&', '|']);
    is_simple || command.starts_with(IS_INSTALLED) || command.starts_with(ALSO_LOOK_IN)
}

/// The host that `command` names.
pub fn host_of(command: &str) -> &'static dyn Host {
    let mut after_flag = words(command).skip_while(|word| *word != "--host").skip(1);
    after_flag.next().and_then(hosts::named).unwrap_or(hosts::DEFAULT)
}
