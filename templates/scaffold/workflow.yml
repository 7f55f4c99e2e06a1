<% from "install.sh" import install %>
<% macro prepare(is_newest=false) %>
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
<% if is_newest %>
          ref: ${{ github.ref }} # its newest commit, since runs need not start in order
<% endif %>
          fetch-depth: 0 # snapshots come from the whole history
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - name: Install Ledgerpress
        env:
          # Optional. A token that can read your copy of Ledgerpress, if that is private.
          INSTALL_TOKEN: ${{ secrets.LEDGERPRESS_INSTALL_TOKEN }}
        run: |
          source=${LEDGERPRESS_SOURCE:?set it at the top of this workflow}
          << install("pip") | indent(10) >>
      - name: Check history, secrets, claims and gates
        run: ledgerpress check
<%- endmacro %>
<% set on_default_branch = "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)" %>
# A GitHub Pages site is public even when its repository is private.
name: << ("Evidence" if folder == "." else "Evidence in " ~ folder) | quoted >>

on:
  push:
    branches: [<< branches | map("quoted") | join(", ") >>]
  pull_request:
  workflow_dispatch:
  # A job sends this when it has submitted its results.
  repository_dispatch:
    types: [ledgerpress]

permissions: {}

# One run at a time, so that each deploy is compared with the one before it. A newer run replaces one that is
# waiting, which loses nothing: the rows are already in git, and every run publishes all of them.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # A git URL, such as << source_example >>
  # Ledgerpress is on no registry: its bare name would install nothing, or a stranger's code.
  LEDGERPRESS_SOURCE: << (source or "") | quoted >>

defaults:
  run:
    shell: bash
<% if folder != "." %>
    working-directory: << folder | quoted >>
<% endif %>

jobs:
  # This job can only read, and is never given the signing key.
  check:
    name: Check
<% if not other_deployment %>
    if: << on_default_branch | replace("==", "!=") >>
<% endif %>
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
<< prepare() >>
      - name: Build
        run: ledgerpress build --out "$RUNNER_TEMP/site"
      - name: Verify
        run: |
          raw_file=()
          [ -f "$RUNNER_TEMP/site/data/ledger.jsonl" ] || raw_file=(--raw-file ledgerpress-upload/ledger.jsonl)
          ledgerpress verify "$RUNNER_TEMP/site" --no-rebuild "${raw_file[@]}"
<% if not other_deployment %>

  build:
    name: Build
    if: << on_default_branch >>
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: read # to learn the live site's address
    outputs:
      snapshot: ${{ steps.newest.outputs.snapshot }}
      digest: ${{ steps.newest.outputs.digest }}
    steps:
<< prepare(is_newest=true) >>
      - name: Build
        env:
          # Optional. `ledgerpress keygen` makes one.
          LEDGERPRESS_SIGNING_KEY: ${{ secrets.LEDGERPRESS_SIGNING_KEY }}
        run: ledgerpress build --out "$RUNNER_TEMP/site"
      # With the setting raw_file_url, add a step here that uploads ledgerpress-upload/ledger.jsonl.
      - id: pages
        uses: actions/configure-pages@45bfe0192ca1faeb007ade9deae92b16b8254a0d # v6.0.0
      - name: Verify, and compare with the live site
        env:
          LIVE_URL: ${{ steps.pages.outputs.base_url }}
        # A force-push can change what git remembers, but not what was published.
        run: |
          cd "$RUNNER_TEMP"
          options=()
          status=$(curl --silent --show-error --location --retry 3 --max-time 60 --output live-index.json \
            --write-out '%{http_code}' --url "${LIVE_URL%/}/snapshots/index.json") || status="no answer"
          if [ "$status" = 404 ]; then
            echo "Nothing is published yet, so this is the first deploy."
          elif [ "$status" = 200 ] && jq -en 'input | .snapshots[.latest]' live-index.json > live.json 2> /dev/null; then
            options=(--since live.json --accept-amendments)
          else
            echo "::error::Cannot read the live site's snapshots ($status), so history was not compared."
            exit 2
          fi
          hosted=$(jq -r '.about.raw_file_url // empty' site/figures.json)
          # Fetched as readers will fetch it: it must be uploaded, and must not redirect to another host.
          [ -z "$hosted" ] || options+=(--raw-file "$hosted")
          ledgerpress verify site --no-rebuild "${options[@]}"
      - name: Name the newest snapshot
        id: newest
        run: |
          cd "$RUNNER_TEMP/site"
          file="snapshots/$(jq -r .latest snapshots/index.json)/snapshot.json"
          echo "snapshot=$file" >> "$GITHUB_OUTPUT"
          echo "digest=sha256:$(sha256sum "$file" | cut -c 1-64)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site

  deploy:
    name: Deploy
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write # to deploy
      id-token: write # to show Pages which run is deploying
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0

  # Optional: set the repository variable LEDGERPRESS_ATTEST to true.
  attest:
    name: Attest
    needs: [build, deploy]
    if: vars.LEDGERPRESS_ATTEST == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      id-token: write # to sign as this workflow
      attestations: write # to store the attestation
      artifact-metadata: write # to record what it is about
    steps:
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: ${{ needs.build.outputs.snapshot }}
          subject-digest: ${{ needs.build.outputs.digest }}
<% endif %>
