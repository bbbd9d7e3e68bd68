# Save as .github/workflows/gate.yml. It fails a pull request that makes the bot in bot/ worse.
name: Gate
on: pull_request

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The baseline comes from the history.
      - uses: OWNER/matchyard@main # Your copy of this repository
        with:
          bot: bot
          game: seabed
          against: git:origin/${{ github.base_ref }}
