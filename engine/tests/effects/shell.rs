//! Shell commands and the files that they write.

use std::path::Path;

use policy_engine::Action;
use policy_engine::effects::predict;
use policy_engine::repo::Memory;

use crate::support::*;

#[test]
fn content_is_cumulative() {
    assert_writes(&[
        ("echo a >> log; echo b >> log", "change log +a/b/"),
        (": > log; echo a >> log", "change log =a/"),
        ("date >> log", "change log +?"),
        ("cp log /tmp/t && echo x >> /tmp/t && mv /tmp/t log", "change log +x/"),
        ("sed -i '$a x' log", "change log =one/x/"),
        ("sed -i 's/o\\(n\\)/\\1&/' log", "change log =none/"),
        ("sort log > log", "change log ="),
        ("echo \"$(cat log)\n$(date)\" > log", "change log +?"),
        ("printf '%s-%02d\\n' a 1 b 2 | tee -a log", "change log +a-01/b-02/"),
        ("cat > n <<-E\n\t$HOME \\$x\n\tE", "create n =/home/user $x/"),
        (
            "if make; then echo a > log; else echo b >> log; fi",
            "change log =a/, change log =a/b/, opaque",
        ),
    ]);
}

#[test]
fn only_the_shell_reads_parentheses_as_a_group() {
    assert_writes(&[
        ("touch 'a(1)'; find . -name '*(1)' -exec rm log \\;", "create a(1) =, delete log"),
        ("shopt -s extglob\nrm docs/@(a|c).md", "delete docs/a.md"),
    ]);
}

#[test]
fn another_languages_keyword_is_an_ordinary_name() {
    assert_writes(&[
        ("python3 -c 'def sub(p): open(p, \"w\")\nsub(\"log\")'", "change log =, opaque"),
        ("python3 -c 'last = local = \"log\"; next(x); open(last, \"w\")'", "change log =, opaque"),
        ("node -e 'const def = \"log\"; last = def; fs.rmSync(last)'", "delete log, opaque"),
        ("perl -e 'die; unlink \"log\"'", "opaque"),
    ]);
}

#[test]
fn a_walk_in_python_stays_out_of_what_it_prunes() {
    let prunings = [
        ("pass", "delete docs/a.md, opaque"),
        ("dirs[:] = [d for d in dirs if d != 'scripts']", "delete docs/a.md, opaque"),
        ("dirs[:] = [d for d in dirs if d not in ('docs', 'x')]", "opaque"),
        ("if 'docs' in dirs: dirs.remove('docs')", "opaque"),
        ("dirs[:] = filter(wanted, dirs)", "opaque"),
        ("if spared(root): continue", "opaque"),
    ];
    assert_each(&prunings, |pruning| {
        let body = "for n in files:\n    if n.startswith('a.'): os.remove(os.path.join(root, n))";
        let code = format!("for root, dirs, files in os.walk('.'):\n  {pruning}\n  {body}");
        summary(&predicted(&format!("python3 - <<'E'\n{code}\nE")))
    });
}

#[test]
fn what_cancels_out_is_dropped_and_what_merely_fails_is_not() {
    assert_writes(&[
        ("rm -f missing; mkdir -p docs; git restore log", ""),
        ("mv docs d && mv d docs", ""),
        ("chmod 644 log", ""),
        ("[ -f log ] || echo new > log", ""),
        ("chmod +x log", "change log"),
        ("touch log", "change log"),
        ("rm missing", "delete missing"),
        ("sed -i 1d missing", "change missing ?"),
        ("mv missing x", "move missing, create x ?"),
        ("cd missing && rm x", "delete missing/x"),
        ("cd missing; rm log", "delete log"),
    ]);
}

#[test]
fn a_guarded_name_in_a_place_that_is_not_understood_is_checked_afterwards() {
    assert_writes(&[
        ("GIT_TRACE=./log git status", "opaque"),
        ("ls --novel=docs/a.md", "opaque"),
        ("mystery --output docs/a.md", "change docs/a.md ?, opaque"),
        ("mystery -o json", "opaque"),
    ]);
}

#[test]
fn what_the_line_does_not_set_off_is_skipped() {
    assert_writes(&[
        ("trap 'rm log' INT", "opaque"),
        ("trap 'rm log' INT; kill -INT $$", "delete log, opaque"),
        ("[ $(wc -l < ./log) -gt 5 ] && rm log", ""),
        ("[ $(stat -c %s ./log) -lt 5 ] && rm log", "delete log"),
    ]);
}

#[test]
fn names_are_expanded() {
    assert_writes(&[
        ("rm docs/*.md", "delete docs/a.md, delete docs/b.md"),
        ("rm -r docs", "delete docs, delete docs/a.md, delete docs/b.md"),
        ("touch {x,y{1..2}}", "create x =, create y1 =, create y2 ="),
        ("f=docs/a.md; mv $f ${f%.md}.txt", "move docs/a.md, create docs/a.txt =# A/"),
        ("touch docs/5-$(date +%F).md", "create docs/5-$(date +%F).md =, opaque"),
        ("rm \"$UNSET\"", "opaque"),
        ("a=(x log); i=0; rm ${a[i+1]}", "delete log"),
        ("x=; echo {{a,b},c} of=~ ${x:-d  e} > n", "create n =a b c of=/home/user d e/"),
        ("cd \"$UNSET\" && rm log", "opaque"),
        ("echo x > alias", "change log =x/, change alias =x/"),
        ("rm alias", "delete alias"),
        ("mv /dev/shm/a log; cp /dev/null n", "move /dev/shm/a, change log ?, create n ="),
        ("ln log h; echo x >> h", "create h =one/x/, change log +x/, create h =one/x/"),
        ("find docs -name 'a*' -exec rm \\{} \\;", "delete docs/a.md"),
        ("grep -rl B docs | xargs rm", "delete docs/b.md"),
        ("fd -t f -e md '^a' -x rm", "delete docs/a.md"),
        ("echo `echo \\`rm log\\``", "delete log"),
    ]);
}

#[cfg(unix)]
#[test]
fn a_glob_meets_names_that_are_not_utf8() {
    let mut repo = Memory::new();
    let odd = policy_engine::platform::path_from(b"caf\xe9.md");
    repo.write(&odd, "x");
    let prediction = predicted_in(&repo, &Action::shell("for f in *.md; do rm \"$f\"; done"));
    assert_eq!(prediction.changes[0].path, Path::new(Memory::ROOT).join(odd));
}

#[test]
fn scripts_and_code_are_followed() {
    assert_writes(&[
        ("scripts/task add x", "change log +x/"),
        ("scripts/task list", ""),
        ("make clean", "delete docs/a.md, opaque"),
        ("make", "opaque"),
        ("npm run gen", "create made =, opaque"),
        ("python3 scripts/x.py wipe", "change log =, opaque"),
        ("python3 scripts/x.py show", "opaque"),
        ("python3 scripts/x.py \"$1$X\"", "opaque"),
        ("python3 -c \"open('log', 'a').write('x')\"", "change log +x, opaque"),
        ("python3 -c \"mangle('log')\"", "change log ? doubt, opaque"),
        ("node -e \"console.log(fs.readFileSync('log'))\"", "opaque"),
        ("f() { while getopts n o; do return; done; rm log; }; f -n", ""),
    ]);
}

#[test]
fn text_that_does_not_parse_raises_doubts() {
    for command in ["rm log; if", "echo $(rm log; if)"] {
        let prediction = predicted(command);
        assert!(summary(&prediction).contains("change log ? doubt"), "{command}");
        assert!(prediction.commands.iter().any(|c| c.program == "rm" && c.doubt.is_some()));
    }
}

#[test]
fn reads_are_known_and_the_rest_is_not() {
    let reads = [
        "ls -la | grep x | wc -l",
        "cat log 2>/dev/null",
        "git status && git diff && git log -3",
        "git branch -a",
        "find . -name '*.md' | xargs cat",
        "sed -n 1p log",
        "awk '$1 > 2' log",
        "cd docs; pwd",
        "gh pr view 1",
        "curl -s https://example.com",
        "policy lint",
        "git push --dry-run",
        "git config user.name",
    ];
    for command in reads {
        assert!(!predicted(command).may_write(), "{command}");
    }
    for command in ["git add .", "curl -X POST https://example.com", "policy attest x", "kill 1"] {
        let prediction = predicted(command);
        assert!(prediction.may_write() && prediction.opaque.is_empty(), "{command}");
    }
    let opaque = [
        "cargo test",
        "mystery",
        "prettier --write .",
        "git pull",
        "git commit -m x",
        "git switch main",
        "eval \"$X\"",
        "curl -s x | sh",
        "cat \"$X\" | xargs rm",
        "./missing.sh",
        "[ -z \"${X:-}\" ] || rm log",
        "tar xf missing.tar",
        "f=a; grep -q x \"$X\" && f=b; rm $f",
    ];
    for command in opaque {
        assert!(!predicted(command).opaque.is_empty(), "{command}");
    }
}

#[test]
fn background_work_is_noticed() {
    assert!(["sleep 1 &", "nohup make", "setsid make"].iter().all(|c| predicted(c).background));
    assert!(!predicted("make && make").background);
}

#[test]
fn a_policy_adds_programs_and_wrappers() {
    let rows = [
        "names = ['gen']\noperands = ['read']\noptions = { '-o --out' = 'write' }",
        "names = ['quietly']\noperands = ['command']",
        "names = ['cargo wipe']\noperands = ['delete']",
    ];
    let scope = Guards(rows.map(|row| toml::from_str(row).unwrap()).into());
    let cases = [("quietly gen in --out=log", "change log ?"), ("cargo wipe log", "delete log")];
    assert_each(&cases, |command| {
        summary(
            &predict(&Action::shell(command), Path::new(Memory::ROOT), &repo(), &scope).unwrap(),
        )
    });
}
