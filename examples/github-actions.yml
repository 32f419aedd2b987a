# Checks the migrations of a pull request. Save it as .github/workflows/lineage.yml, in a project with a lineage.toml.
# The repository variable LINEAGE_REPOSITORY holds the git URL of sql-lineage.
name: lineage

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - name: Install lineage
        env:
          SOURCE: ${{ vars.LINEAGE_REPOSITORY }}
        run: cargo install --locked --git "$SOURCE" lineage-cli
      - name: Show how the lineage changes
        run: lineage diff --since "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY" || test $? = 1
      - name: Check the new migrations
        run: lineage check --since "$BASE" --format github
