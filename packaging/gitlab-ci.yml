# A job for .gitlab-ci.yml. Set the variable POLICY_SOURCE to the git address of policy's source.
policy:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: policy
    paths: [.policy-install]
  script:
    - cargo install --locked --git "$POLICY_SOURCE" --root .policy-install policy
    - .policy-install/bin/policy lint --strict
    - .policy-install/bin/policy check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
