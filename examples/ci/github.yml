# Save as .github/workflows/gate.yml. It fails a pull request that makes the bot in bot/ worse.
# Set the repository variable MATCHYARD_GIT_URL to the address that you cloned Matchyard from.
name: Gate
on: pull_request

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The baseline comes from the history.
      - run: git clone --depth 1 "${URL:?Set the variable MATCHYARD_GIT_URL}" .matchyard
        env:
          URL: ${{ vars.MATCHYARD_GIT_URL }}
      - uses: ./.matchyard
        with:
          bot: bot
          game: seabed
          against: git:HEAD^ # The job runs on a merge commit, whose first parent is the target.
