name: Matchyard gate
description: Play a game bot until it is known to be no worse than before, and fail the job if it is.

inputs:
  bot:
    description: The bot's file or folder.
    required: true
  game:
    description: The game, to play on a temporary server on the runner.
    default: ""
  league:
    description: The league, to play on the server at `url`.
    default: ""
  against:
    description: An entrant, a path, git:REF, champion, best or pool.
    default: ""
  url:
    description: The address of your Matchyard server.
    default: ""
  token:
    description: A token for that server. Keep it in a secret.
    default: ""
  args:
    description: Further flags for `matchyard gate`, such as `--promote --max-fault-rate 0.01`.
    default: ""

outputs:
  state:
    description: passed, failed or undecided.
    value: ${{ steps.gate.outputs.state }}
  json:
    description: The path of the gate as JSON.
    value: ${{ steps.gate.outputs.json }}
  junit:
    description: The path of the gate as JUnit XML.
    value: ${{ steps.gate.outputs.junit }}

runs:
  using: composite
  steps:
    # The job's own Python is left alone. So each step that runs this one says where its libpython is,
    # which in a container job is not where it was built to look.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - id: sources
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find . -type f -not -path './.git/*' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "hash=${hash%% *}" >> "$GITHUB_OUTPUT"

    # The installation is cached too, because compiled rules belong to one version of numba.
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: |
          ${{ runner.temp }}/matchyard/venv
          ${{ runner.temp }}/matchyard/cache/kernels
        key: >-
          matchyard-${{ runner.os }}-${{ runner.arch }}-${{ steps.python.outputs.python-version
          }}-${{ inputs.game }}-${{ steps.sources.outputs.hash }}

    - id: install
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/matchyard/venv"
        "$RUNNER_TEMP/matchyard/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - id: gate
      shell: bash
      env:
        BOT: ${{ inputs.bot }}
        GAME: ${{ inputs.game }}
        LEAGUE: ${{ inputs.league }}
        AGAINST: ${{ inputs.against }}
        ARGS: ${{ inputs.args }}
        MATCHYARD_URL: ${{ inputs.url }}
        MATCHYARD_TOKEN: ${{ inputs.token }}
        MATCHYARD_CACHE: ${{ runner.temp }}/matchyard/cache
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        results=$(mktemp -d "$RUNNER_TEMP/gate.XXXXXX")
        # xargs splits words as a shell would, and runs none of them.
        xargs -r printf '%s\0' <<< "$ARGS" > "$results/flags"
        readarray -d '' flags < "$results/flags"
        code=0
        "$RUNNER_TEMP/matchyard/venv/bin/matchyard" gate "${flags[@]}" \
          ${GAME:+"--game=$GAME"} ${LEAGUE:+"--league=$LEAGUE"} ${AGAINST:+"--against=$AGAINST"} \
          --json --junit "$results/gate.xml" --markdown "$GITHUB_STEP_SUMMARY" \
          -- "$BOT" > "$results/gate.json" || code=$?
        states=(passed failed)
        {
          echo "state=${states[code]:-undecided}"
          echo "json=$results/gate.json"
          echo "junit=$results/gate.xml"
        } >> "$GITHUB_OUTPUT"
        exit "$code"

    # Also after a gate that failed: its next try should not compile again.
    - if: always() && steps.install.outcome == 'success' && steps.gate.outputs.state != 'undecided'
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ runner.temp }}/matchyard/venv
          ${{ runner.temp }}/matchyard/cache/kernels
        key: ${{ steps.cache.outputs.cache-primary-key }}
