# Both run the `policy` on PATH, the same one that the agents' hooks run.

- id: policy-check
  name: policy check
  description: Check the staged changes against the repository's policy.
  entry: policy check --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: policy-lint
  name: policy lint
  description: Check the policy files and run their rules' tests.
  entry: policy lint --strict
  language: system
  pass_filenames: false
  files: (^|/)\.policy/
