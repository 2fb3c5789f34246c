//! Runs the real binary in a scratch git repository with a scratch home.

#![allow(dead_code, reason = "each test binary uses its own part")]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a broken fixture should stop the test"
)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_policy");

/// `path` from the top of our own repository.
pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    calls: AtomicUsize,
    _scratch: tempfile::TempDir,
}

impl Project {
    /// An empty repository on the branch `main`.
    pub fn new() -> Self {
        let project = Self::without_git();
        project.sh("git init -q -b main").ok();
        project
    }

    pub fn without_git() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("repo"), base.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        fs::write(home.join(".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n")
            .unwrap();
        Self { root, home, calls: AtomicUsize::new(0), _scratch: scratch }
    }

    /// A repository whose policy is `version = 1` and then `rules`.
    pub fn with_policy(rules: &str) -> Self {
        let project = Self::new();
        project.write(".policy/policy.toml", format!("version = 1\n{rules}"));
        project
    }

    /// `name` in the repository, or in the home when it starts with `~/`.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.root.join(name), |rest| self.home.join(rest))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Commits everything, past any git hook.
    pub fn commit(&self) -> &Self {
        self.sh("git add -A && git commit -q --no-verify --allow-empty -m change").ok();
        self
    }

    /// `program` in the repository, with our binary first on the path and no other inherited variable.
    pub fn command(&self, program: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap();
        let ours = Path::new(BINARY).parent().unwrap().to_owned();
        let path = env::join_paths([ours].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", path).env("HOME", &self.home);
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs a shell command, as a person would.
    pub fn sh(&self, script: &str) -> Run {
        Run::of(self.command("bash").args(["-c", script]), b"")
    }

    pub fn policy(&self, args: &[&str]) -> Run {
        self.policy_with(args, b"")
    }

    pub fn policy_with(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        Run::of(self.command(BINARY).args(args), input.as_ref())
    }

    /// Sends Claude Code's `event`, with `fields` beside the usual ones.
    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Reply {
        let mut payload = json!({"session_id": "s", "cwd": self.root, "hook_event_name": event});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.policy_with(&["hook"], payload.to_string()).reply()
    }

    /// Asks whether a tool may run.
    #[track_caller]
    pub fn before(&self, tool: &str, input: Value) -> Reply {
        self.hook("PreToolUse", self.call(tool, input))
    }

    /// Asks whether a command may run.
    #[track_caller]
    pub fn before_shell(&self, command: &str) -> Reply {
        self.before("Bash", json!({"command": command}))
    }

    /// Asks whether a file may be written.
    #[track_caller]
    pub fn before_write(&self, name: &str, content: &str) -> Reply {
        self.before("Write", json!({"file_path": self.path(name), "content": content}))
    }

    /// Runs a command as an agent would: the refusal, or else the reply that follows it.
    #[track_caller]
    pub fn agent_runs(&self, command: &str) -> Reply {
        let mut call = self.call("Bash", json!({"command": command}));
        let before = self.hook("PreToolUse", call.clone());
        if matches!(before.verdict(), "block" | "ask") {
            return before;
        }
        let Run { code, stdout, stderr } = self.sh(command);
        if code == 0 {
            call["tool_response"] = json!({"stdout": stdout, "stderr": stderr});
            self.hook("PostToolUse", call)
        } else {
            call["error"] = json!(format!("Exit code {code}\n{stdout}{stderr}"));
            self.hook("PostToolUseFailure", call)
        }
    }

    /// The reply after a call that nothing can predict has written this file.
    #[track_caller]
    pub fn tool_writes(&self, name: &str, content: &str) -> Reply {
        let call = self.call("mcp__files__update", json!({}));
        self.hook("PreToolUse", call.clone()).is("pass");
        self.write(name, content).hook("PostToolUse", call)
    }

    /// Writes a file as an agent would: the refusal, or else the reply that follows it.
    #[track_caller]
    pub fn agent_writes(&self, name: &str, content: &str) -> Reply {
        let call = self.call("Write", json!({"file_path": self.path(name), "content": content}));
        let before = self.hook("PreToolUse", call.clone());
        if matches!(before.verdict(), "block" | "ask") {
            return before;
        }
        self.write(name, content).hook("PostToolUse", call)
    }

    fn call(&self, tool: &str, input: Value) -> Value {
        let id = format!("call-{}", self.calls.fetch_add(1, Ordering::Relaxed));
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": id})
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().unwrap_or(-1);
        Self { code, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that either stream has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "no {text:?} in:\n{said}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The last line of a hook's output. Hooks exit 0 and keep standard error empty.
    #[track_caller]
    pub fn reply(self) -> Reply {
        assert_eq!((self.code, self.stderr.as_str()), (0, ""));
        Reply(self.stdout.lines().last().map_or(Value::Null, |line| line.parse().unwrap()))
    }
}

/// A hook's reply; `Null` when it printed nothing.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    /// "block", "ask", "warn", "remind" or "pass", in any host's form.
    pub fn verdict(&self) -> &'static str {
        let says = |key, word: &str| self.field(key).is_some_and(|value| value == word);
        let has = |key| self.field(key).is_some();
        let denies = says("permissionDecision", "deny") || says("permission", "deny");
        match () {
            () if denies || has("decision") || has("followup_message") => "block",
            () if says("permissionDecision", "ask") => "ask",
            () if has("systemMessage") => "warn",
            () if has("additionalContext") || has("additional_context") => "remind",
            () => "pass",
        }
    }

    #[track_caller]
    pub fn is(self, verdict: &str) -> Self {
        assert_eq!(self.verdict(), verdict, "{}", self.0);
        self
    }

    /// Every message in it.
    pub fn text(&self) -> String {
        let objects = [&self.0, &self.0["hookSpecificOutput"]].map(Value::as_object);
        let values = objects.into_iter().flatten().flat_map(|object| object.values());
        values.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in {}", self.0);
        self
    }

    fn field(&self, key: &str) -> Option<&Value> {
        self.0.get(key).or(self.0["hookSpecificOutput"].get(key))
    }
}
