<% from "install.sh" import install %>
# Add this step to the end of a job that writes results, and give that job `contents: write`:
#
#   - if: always()
#     uses: ./<< action >>
#     with:
#       files: results.xml
name: Submit results
description: Add a job's results to the ledger and rebuild the site. A pull request only gets a summary.

inputs:
  files:
    description: Files, folders or globs of results, one a line, from the repository's top. One that is missing leaves a failed row.
    required: true
  agent:
    description: The agent for results that name none. By default it is the job's values in its matrix, or else the job's id.
    default: ${{ join(matrix.*, ', ') || github.job }}
  options:
    description: More options for `ledgerpress submit`, one a line, such as --field=passed=status.
    default: ""
  token:
    description: The token that pushes the rows and starts the workflow that publishes them.
    default: ${{ github.token }}
  install-token:
    description: A token that can read your copy of Ledgerpress, if that is private.
    default: ""

runs:
  using: composite
  # Each step says always(), so that a job that timed out or was cancelled still leaves its row.
  steps:
    - id: python
      if: always()
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install Ledgerpress
      id: install
      if: always()
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INSTALL_TOKEN: ${{ inputs.install-token }}
        WORKFLOW: << workflow | quoted >>
      run: |
        source=$(sed -n 's/^ *LEDGERPRESS_SOURCE: *"\{0,1\}\([^" ]*\).*/\1/p' "$GITHUB_ACTION_PATH/../../../$WORKFLOW")
        : "${source:?set LEDGERPRESS_SOURCE at the top of $WORKFLOW}"
        environment=$(mktemp -d "$RUNNER_TEMP/ledgerpress.XXXXXX")
        "$PYTHON" -m venv "$environment"
        bin="$environment/bin"
        [ -d "$bin" ] || bin="$environment/Scripts"
        << install('"$bin/python" -m pip') | indent(8) >>
        echo "program=$bin/ledgerpress" >> "$GITHUB_OUTPUT"

    - name: Submit the results
      id: submit
      if: always()
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        PROJECT: << folder | quoted >>
        FILES: ${{ inputs.files }}
        AGENT: ${{ inputs.agent }}
        OPTIONS: ${{ inputs.options }}
        TOKEN: ${{ inputs.token }}
      run: |
        : "${PROGRAM:?Ledgerpress could not be installed, so these results were not submitted}"
        arguments=(--default-agent "$AGENT")
        while IFS= read -r option; do
          [ -z "$option" ] || arguments+=("$option")
        done << "<<<" >> "$OPTIONS"
        arguments+=(--)
        while IFS= read -r file; do
          case $file in
            "") ;;
            /* | ?:*) arguments+=("$file") ;;
            *) arguments+=("<< to_top >>$file") ;;
          esac
        done << "<<<" >> "$FILES"
        configure() {
          local count=${GIT_CONFIG_COUNT:-0}
          export "GIT_CONFIG_KEY_$count=$1" "GIT_CONFIG_VALUE_$count=$2" "GIT_CONFIG_COUNT=$((count + 1))"
        }
        # Git gets the token for this step and this server only. The empty values set aside the checkout's own
        # token, which would be sent instead, and the machine's credential helpers, which would store this one.
        configure "http.$GITHUB_SERVER_URL/.extraheader" ""
        configure "credential.$GITHUB_SERVER_URL.helper" ""
        # shellcheck disable=SC2016
        configure "credential.$GITHUB_SERVER_URL.helper" '!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f'
        "$PROGRAM" -C "$GITHUB_ACTION_PATH/../../../$PROJECT" submit "${arguments[@]}"

    # A push made with GITHUB_TOKEN starts no workflow, but this event does.
    - name: Have the site rebuilt
      if: always() && steps.submit.outputs.published == 'true'
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
      run: |
        curl --fail --silent --show-error --retry 3 --max-time 60 --url "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/dispatches" \
          --header @- --data '{"event_type": "ledgerpress"}' << "<<<" >> "Authorization: Bearer $TOKEN"

    - name: Keep the rows that could not be pushed
      if: always() && steps.submit.outputs.unsent != ''
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ steps.submit.outputs.unsent-name }}
        path: ${{ steps.submit.outputs.unsent }}
