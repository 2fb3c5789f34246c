//! Timing commands side by side.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Options;
use crate::support::{Project, Run};

const BUDGET: Duration = Duration::from_secs(4);
const ROUNDS: std::ops::Range<usize> = 7..600;

/// One command to time.
pub struct Case<'a> {
    name: String,
    project: &'a Project,
    command: Vec<String>,
    input: Vec<u8>,
    /// Text that the output must hold, so that a failure is never what gets timed.
    says: Option<&'a str>,
    prepare: Option<Box<dyn Fn() + 'a>>,
    path: Option<PathBuf>,
}

impl<'a> Case<'a> {
    pub fn new(name: impl Into<String>, project: &'a Project, command: &[&str]) -> Self {
        let command = command.iter().map(std::string::ToString::to_string).collect();
        Self {
            name: name.into(),
            project,
            command,
            input: Vec::new(),
            says: None,
            prepare: None,
            path: None,
        }
    }

    pub fn input(self, payload: &Value) -> Self {
        Self { input: payload.to_string().into(), ..self }
    }

    /// The empty text asks for no output at all.
    pub fn says(self, text: &'a str) -> Self {
        Self { says: Some(text), ..self }
    }

    pub fn with_path(self, dir: &std::path::Path) -> Self {
        Self { path: Some(dir.into()), ..self }
    }

    /// Runs before each timing, untimed.
    pub fn after(self, prepare: impl Fn() + 'a) -> Self {
        Self { prepare: Some(Box::new(prepare)), ..self }
    }

    fn command(&self, wrapper: &[&str]) -> Command {
        self.prepare.iter().for_each(|prepare| prepare());
        let mut words = wrapper.iter().copied().chain(self.command.iter().map(String::as_str));
        let mut command = self.project.command(words.next().unwrap());
        command.args(words).envs(self.path.iter().map(|dir| ("PATH", dir)));
        command
    }

    /// Checks the answer, and gives the peak memory where GNU time is there to measure it.
    fn rehearse(&self) -> String {
        let run = Run::of(&mut self.command(&[]), &self.input);
        let fits = |text: &str| {
            if text.is_empty() { run.stdout.is_empty() } else { run.stdout.contains(text) }
        };
        assert!(self.says.is_none_or(fits), "{}: {run:?}", self.name);
        let timed = fs::exists("/usr/bin/time")
            .unwrap()
            .then(|| Run::of(&mut self.command(&["/usr/bin/time", "-f", "%M"]), &self.input));
        let kilobytes = timed.and_then(|run| run.stderr.lines().last()?.parse::<f64>().ok());
        kilobytes.map(|kilobytes| format!("{:.1}", kilobytes / 1024.0)).unwrap_or_default()
    }
}

pub struct Bench {
    pub options: Options,
    scratch: tempfile::TempDir,
    floor: PathBuf,
}

impl Bench {
    pub fn new(options: Options) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (source, floor) = (scratch.path().join("floor.rs"), scratch.path().join("floor"));
        fs::write(&source, "fn main() {}").unwrap();
        let flags = [
            "-O",
            "-Cstrip=symbols",
            "-Ctarget-feature=+crt-static",
            "-Crelocation-model=static",
            "-o",
        ];
        Run::of(Command::new("rustc").args(flags).arg(&floor).arg(source), b"").ok();
        Self { options, scratch, floor }
    }

    /// One of our own commands.
    pub fn policy<'a>(
        &self,
        name: impl Into<String>,
        project: &'a Project,
        args: &[&str],
    ) -> Case<'a> {
        Case::new(name, project, &[&[self.options.binary.as_str()], args].concat())
    }

    /// Sends a hook event, untimed.
    pub fn send(&self, project: &Project, payload: &Value) {
        Run::of(project.command(&self.options.binary).arg("hook"), payload.to_string().as_bytes())
            .ok();
    }

    pub fn run(&self, mut cases: Vec<Case>) {
        cases.insert(0, Case::new("floor", cases[0].project, &[self.floor.to_str().unwrap()]));
        // Files that were written a moment ago are not cached yet, and those of users mostly are.
        std::thread::sleep(Duration::from_millis(50));
        let memory: Vec<_> = cases.iter().map(Case::rehearse).collect();
        let input = |at: usize| self.scratch.path().join(at.to_string());
        cases.iter().enumerate().for_each(|(at, case)| fs::write(input(at), &case.input).unwrap());
        let (mut times, began) = (vec![Vec::new(); cases.len()], Instant::now());
        let mut order: Vec<_> = (0..cases.len()).collect();
        for round in
            (0..ROUNDS.end).take_while(|round| *round < ROUNDS.start || began.elapsed() < BUDGET)
        {
            fastrand::Rng::with_seed(round as u64).shuffle(&mut order);
            for &at in &order {
                let mut command = cases[at].command(&[]);
                command
                    .stdin(File::open(input(at)).unwrap())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null());
                let start = Instant::now();
                command.status().unwrap();
                times[at].push(start.elapsed().as_secs_f64() * 1000.0);
            }
        }
        let medians: Vec<_> = times
            .iter_mut()
            .map(|times| (times.sort_by(f64::total_cmp), times[times.len() / 2]).1)
            .collect();
        for ((case, median), memory) in cases.iter().zip(&medians).zip(memory) {
            println!("  {:<60} {median:>9.2} {:>8.2} {memory:>7}", case.name, median / medians[0]);
        }
    }
}
