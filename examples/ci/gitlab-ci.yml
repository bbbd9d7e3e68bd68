# Add to .gitlab-ci.yml. It fails a merge request that makes the bot in bot/ worse.
# Set the variable MATCHYARD_GIT_URL to the https address that you cloned Matchyard from.
gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GAME: seabed
    GIT_DEPTH: "0" # The baseline comes from the history.
  before_script:
    - pip install --quiet "git+${MATCHYARD_GIT_URL:?Set this variable}"
  script:
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    # The pipeline lacks what the target has gained since the branch left it, so the baseline must too.
    - base=$(git merge-base FETCH_HEAD HEAD)
    - matchyard gate bot --game "$GAME" --against "git:$base" --junit gate.xml
  artifacts:
    when: always
    reports:
      junit: gate.xml
