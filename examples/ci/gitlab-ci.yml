# Add to .gitlab-ci.yml. It fails a merge request that makes the bot in bot/ worse.
# Set the variable MATCHYARD_GIT_URL to the https address that you cloned Matchyard from.
gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GAME: seabed
  before_script:
    - pip install --quiet "git+${MATCHYARD_GIT_URL:?Set this variable}"
  script:
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - matchyard gate bot --game "$GAME" --against git:FETCH_HEAD --junit gate.xml
  artifacts:
    when: always
    reports:
      junit: gate.xml
