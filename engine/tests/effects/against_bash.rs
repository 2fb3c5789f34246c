//! Generated commands, predicted and then really run in a scratch directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use policy_engine::Action;
use policy_engine::effects::{Content, Operation, predict};
use policy_engine::repo::Disk;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::Guards;

/// Every name stays inside the scratch directory.
const FILES: &[&str] =
    &["a", "b", "n", "d/c", "d/n", "'s p'", "link", "ld/c", "d/../b", "\"$v\"", "${w%x}c"];
const SEVERAL: &[&str] = &["d/*", "[ab]", "{a,b}", "a b", "$(echo a b)", "?"];
const DIRS: &[&str] = &["d", "e", "d/e", "ld"];
/// `F` and `G` stand for files, `S` for several, and `D` and `E` for directories.
const STEPS: &[&str] = &[
    "echo x > F",
    "echo y >> F",
    "printf '%s\\n' 1 2 >> F",
    ": > F",
    "touch F",
    "rm F",
    "rm -f S",
    "rm -r D",
    "cp F G",
    "cp S D",
    "cp -R D E",
    "mv F G",
    "mv F D",
    "mv D E",
    "mkdir -p D",
    "cat S > /dev/null",
    "cat F | sort -r > n2",
    "head -n 1 F > n2",
    "echo z | tee -a F G",
    "sed -i.bak 's/1/one/' F",
    "sed -i.bak -e 1d F",
    "{ echo h; cat F; } > n2 && mv n2 G",
    "for f in S; do echo l >> \"$f\"; done",
    "(cd d && echo in > c)",
    "if [ -f F ]; then rm F; else echo e > F; fi",
    "[ -d D ] || mkdir D",
    "find d -type f -name 'c*' -exec rm {} +",
    "find d -name n | xargs rm -f",
    "cat >> F <<< \"$v\"",
    "f() { cp \"$1\" \"$2\"; } && f F G",
    "sh -c 'echo s > \"$0\"' F",
    "x=$(cat F) && echo \"$x!\" > G",
];

fn step() -> impl Strategy<Value = String> {
    let parts =
        (select(STEPS), select(FILES), select(FILES), select(SEVERAL), select(DIRS), select(DIRS));
    parts.prop_map(|(step, f, g, s, d, e)| {
        let names = BTreeMap::from([('F', f), ('G', g), ('S', s), ('D', d), ('E', e)]);
        step.chars().map(|c| names.get(&c).map_or(c.to_string(), |name| (*name).into())).collect()
    })
}

fn scratch() -> (tempfile::TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    fs::create_dir(root.join("d")).unwrap();
    for (name, text) in [("a", "a1\na2\n"), ("b", "b1\n"), ("d/c", "c1\nc2\n"), ("s p", "s1\n")] {
        fs::write(root.join(name), text).unwrap();
    }
    std::os::unix::fs::symlink("a", root.join("link")).unwrap();
    std::os::unix::fs::symlink("d", root.join("ld")).unwrap();
    (dir, root)
}

fn line(steps: &[String]) -> String {
    format!("v=b; w=d/x; {}", steps.join("\n"))
}

/// Runs the steps, and says whether all went without a complaint.
fn succeeds(steps: &[String], root: &Path) -> bool {
    let mut bash = Command::new("bash");
    let output = bash
        .args(["-c", &line(steps)])
        .env("LC_ALL", "C")
        .current_dir(root)
        .stdin(Stdio::null())
        .output();
    output.is_ok_and(|output| output.status.success() && output.stderr.is_empty())
}

fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().flatten() {
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => found.extend(files(&entry.path())),
            kind if kind.is_file() => {
                _ = found.insert(entry.path(), fs::read(entry.path()).unwrap());
            }
            _ => {}
        }
    }
    found
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_prediction_is_what_bash_does(candidates in prop::collection::vec(step(), 1..6)) {
        let mut steps = Vec::new();
        for step in candidates {
            steps.push(step);
            let (_dir, root) = scratch();
            if !succeeds(&steps, &root) {
                steps.pop();
            }
        }
        let (_dir, root) = scratch();
        let before = files(&root);
        let prediction = predict(&Action::shell(line(&steps)), &root, &Disk, &Guards::default()).unwrap();
        succeeds(&steps, &root);
        let after = files(&root);

        let mut expected = before.clone();
        for change in prediction.changes.iter().filter(|c| c.operation != Operation::Read) {
            // A change is also reported under the name of a link that reached the file.
            if !before.contains_key(&change.path) && !after.contains_key(&change.path) {
                continue;
            }
            let old = before.get(&change.path).cloned().unwrap_or_default();
            let new = match &change.new {
                Content::Known(bytes) => Some(bytes.to_vec()),
                Content::Appended(Some(added)) => Some([old, added.to_vec()].concat()),
                Content::Same => Some(old),
                Content::Gone => None,
                Content::Appended(None) | Content::Unknown => after.get(&change.path).cloned(),
            };
            match new {
                Some(new) => expected.insert(change.path.clone(), new),
                None => expected.remove(&change.path),
            };
        }
        let shown = |files: BTreeMap<PathBuf, Vec<u8>>| {
            files.into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect::<Vec<_>>()
        };
        prop_assert_eq!(shown(expected), shown(after), "{}", line(&steps));
    }
}
