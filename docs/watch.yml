# Watches other people's evidence sites. Save it as .github/workflows/watch.yml in a repository of your own.
# A run fails when a site does, and commits what it remembers of each site, with the proof of any conflict.
name: Watch evidence sites

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

env:
  # One site to a line. Options may follow its address, such as --exact, --accept-amendments or --raw-file URL.
  SITES: |
    https://example.org/evidence/
  # A copy of Ledgerpress that you trust. It is on no registry: its bare name would install a stranger's code.
  LEDGERPRESS_URL: https://github.com/OWNER/ledgerpress
  LEDGERPRESS_COMMIT: COMMIT

defaults:
  run:
    shell: bash

jobs:
  watch:
    name: Watch
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # to commit the folder kept/
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.ref }} # its newest commit, which has what the last run kept
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - name: Install Ledgerpress
        run: |
          git clone --quiet "$LEDGERPRESS_URL" "$RUNNER_TEMP/ledgerpress"
          git -C "$RUNNER_TEMP/ledgerpress" checkout --quiet "$LEDGERPRESS_COMMIT" --
          pip install --quiet --constraint "$RUNNER_TEMP/ledgerpress/constraints.txt" "$RUNNER_TEMP/ledgerpress"
      - name: Verify each site
        run: |
          # A report quotes the site, whose text the runner must not take for commands.
          echo "::stop-commands::$RANDOM$RANDOM$RANDOM$RANDOM"
          failed=0
          while read -ra site; do
            [ "${#site[@]}" -gt 0 ] || continue
            echo "${site[0]}"
            ledgerpress verify --keep kept "${site[@]}" < /dev/null || failed=1
          done <<< "$SITES"
          exit "$failed"
      - name: Commit what was kept
        if: ${{ !cancelled() }}
        env:
          PUSH_TOKEN: ${{ github.token }}
        run: |
          [ -d kept ] || exit 0
          git add --force kept
          git diff --cached --quiet && exit 0
          git -c user.name=Watch -c user.email=watch@users.noreply.github.com commit --quiet --message "Keep what the sites show"
          # shellcheck disable=SC2016
          git -c 'credential.helper=!f() { echo username=x-access-token; echo "password=$PUSH_TOKEN"; }; f' push --quiet origin HEAD
