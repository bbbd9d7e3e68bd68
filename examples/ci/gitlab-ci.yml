# Add to .gitlab-ci.yml. It fails a merge request that makes the bot in bot/ worse.
# Set the variable MATCHYARD_SOURCE to what pip should install: git+URL of your copy of this repository.
gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GAME: seabed
  before_script:
    - pip install --quiet "$MATCHYARD_SOURCE"
  script:
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - matchyard gate bot --game "$GAME" --against git:FETCH_HEAD --junit gate.xml
  artifacts:
    when: always
    reports:
      junit: gate.xml
