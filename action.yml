name: Ledgerpress
description: Check a ledger's history and claims, build its evidence site, and verify it against the live one.
branding:
  icon: book-open
  color: blue

inputs:
  directory:
    description: The folder that holds the project's settings.
    default: "."
  files:
    description: Other Markdown files whose claims are checked, one a line, from the project's folder.
    default: ""
  live-url:
    description: The published site. The new one must extend its newest snapshot. Only a 404 means a first deploy.
    default: ""
  accept-amendments:
    description: Let a rewrite through if an amendment declares it.
    default: "true"
  signing-key:
    description: A key from `ledgerpress keygen`, given as a secret. A pull request's build is never signed.
    default: ""
  attest:
    description: Attest the newest snapshot, except for a pull request. Needs id-token, attestations and artifact-metadata write.
    default: "false"

outputs:
  site:
    description: The folder of the built and verified site.
    value: ${{ steps.verify.outputs.site }}
  snapshot:
    description: The newest snapshot's record, a file in that folder.
    value: ${{ steps.verify.outputs.snapshot }}
  raw-file:
    description: With the setting `raw_file_url`, the file to upload there before you deploy. Otherwise empty.
    value: ${{ steps.verify.outputs.raw-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    # From this action's own checkout, so the commit in `uses:` pins the program and its dependencies.
    - name: Install Ledgerpress
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/ledgerpress.XXXXXX")
        cd "$work"
        "$PYTHON" -m venv env
        bin="$work/env/bin"
        [ -d "$bin" ] || bin="$work/env/Scripts"
        "$bin/python" -m pip install --quiet -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        echo "work=$work" >> "$GITHUB_OUTPUT"
        echo "program=$bin/ledgerpress" >> "$GITHUB_OUTPUT"

    - name: Check history, secrets, claims and gates
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        LISTED: ${{ inputs.files }}
      run: |
        files=()
        while IFS= read -r file; do
          [ -z "$file" ] || files+=("$file")
        done <<< "$LISTED"
        "$PROGRAM" check -- "${files[@]}"

    - name: Build
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        WORK: ${{ steps.install.outputs.work }}
        LEDGERPRESS_SIGNING_KEY: ${{ !startsWith(github.event_name, 'pull_request') && inputs.signing-key || '' }}
      run: |
        "$PROGRAM" build --out "$WORK/site"

    # A force-push can change what git remembers, but not what was published.
    - name: Verify, and compare with the live site
      id: verify
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        WORK: ${{ steps.install.outputs.work }}
        LIVE_URL: ${{ inputs.live-url }}
        ACCEPT_AMENDMENTS: ${{ inputs.accept-amendments }}
      run: |
        raw_file=
        [ -f "$WORK/site/data/ledger.jsonl" ] || raw_file="$PWD/ledgerpress-upload/ledger.jsonl"
        cd "$WORK"
        since=()
        if [ -z "$LIVE_URL" ]; then
          echo "There is no live-url, so history is not compared with a published site."
        else
          status=$(curl --silent --show-error --location --retry 3 --max-time 60 --output live-index.json \
            --write-out '%{http_code}' --url "${LIVE_URL%/}/snapshots/index.json") || status="no answer"
          if [ "$status" = 404 ]; then
            echo "Nothing is published yet, so this is the first deploy."
          elif [ "$status" = 200 ] && jq -en 'input | .snapshots[.latest]' live-index.json > live.json 2> /dev/null; then
            since=(--since live.json)
            [ "$ACCEPT_AMENDMENTS" != true ] || since+=(--accept-amendments)
          else
            echo "::error::Cannot read the live site's snapshots ($status), so history was not compared."
            exit 2
          fi
        fi
        if [ -n "$raw_file" ]; then
          hosted=$(jq -r .about.raw_file_url site/figures.json)
          # The file may not be uploaded yet, so only where its address leads is checked.
          reached=$(curl --silent --location --head --max-time 60 --output headers --write-out '%{url_effective}' --url "$hosted") || true
          if [ "$(cut -d/ -f1-3 <<< "${reached:-$hosted}")" != "$(cut -d/ -f1-3 <<< "$hosted")" ]; then
            echo "::error::raw_file_url redirects to another host, which readers' verify refuses. Set it to an address that serves the file itself."
            exit 2
          fi
        fi
        "$PROGRAM" verify site --no-rebuild "${since[@]}" ${raw_file:+--raw-file "$raw_file"}
        latest=$(jq -j .latest site/snapshots/index.json)
        {
          echo "raw-file=$raw_file"
          echo "site=$WORK/site"
          echo "snapshot=$WORK/site/snapshots/$latest/snapshot.json"
        } >> "$GITHUB_OUTPUT"

    - if: inputs.attest == 'true' && !startsWith(github.event_name, 'pull_request')
      uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
      with:
        subject-path: ${{ steps.verify.outputs.snapshot }}
