# Runs your operators against your regression cases on every push.
#
# Copy this file to .github/workflows/ and set the three variables. On another CI system, run the same
# commands in a Debian 12 container, and publish corpus.xml as a JUnit report.
name: operator corpus
on: [push, pull_request]

env:
  OPREPLAY_SOURCE: ./opreplay # A checkout of opreplay, such as a submodule.
  OPERATORS: operators # The folder of your operators' C files.
  CASES: operator-corpus/bugs # Where `opreplay corpus add` puts cases.

jobs:
  corpus:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update -qq && apt-get install -y -qq ca-certificates git
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Install opreplay
        run: |
          "$OPREPLAY_SOURCE"/ci/setup.sh
          python3 -m venv /opt/opreplay
          /opt/opreplay/bin/pip install -q "$OPREPLAY_SOURCE"
          echo /opt/opreplay/bin >>"$GITHUB_PATH"
      - name: Test the cases
        run: |
          opreplay build "$OPERATORS"/*.c -o current.pack
          opreplay corpus test "$CASES" --ops current.pack --junit corpus.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: corpus-junit
          path: corpus.xml
