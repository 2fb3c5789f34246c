name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      BINARY: target/release/policy${{ startsWith(matrix.runner, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: pipx run maturin==1.16.0 build --release --out dist
      - run: cargo build --release --locked
      - name: Refuse a call
        run: |
          echo '{"tool_name": "Write", "tool_input": {"file_path": ".policy/x.toml", "content": ""}}' |
            "$BINARY" hook --host codex | grep '"deny"'
      - run: packaging/pack "$BINARY" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- policy* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes --verify-tag -- *
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
