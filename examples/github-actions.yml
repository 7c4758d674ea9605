# Copy this to .github/workflows/prove.yml. docs/ci.md says how a reviewer accepts changed tests.
name: oddflow

on: pull_request

permissions:
  contents: read
  pull-requests: read

defaults:
  run:
    shell: bash

jobs:
  prove:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The first two steps come before the checkout, so nothing of the branch has a say in them.
      - name: Find who has accepted this commit's tests
        id: review
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          reviewers=$(gh api --paginate "repos/$GITHUB_REPOSITORY/pulls/$PULL/reviews" | jq --raw-output --slurp '
            add
            | map(select(.state | IN("APPROVED", "CHANGES_REQUESTED", "DISMISSED")))
            | group_by(.user.login)[]
            | max_by(.id)
            | select(.state == "APPROVED" and .commit_id == env.COMMIT and .user.type == "User")
            | select(.body // "" | contains("/accept-tests " + env.COMMIT))
            | .user.login')
          for reviewer in $reviewers; do
            permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$reviewer/permission" | jq --raw-output .permission)
            if [[ $permission == admin || $permission == write ]]; then
              printf 'commit=%s\nby=%s\n' "$COMMIT" "$reviewer" >>"$GITHUB_OUTPUT"
              break
            fi
          done

      - name: Install oddflow, apart from the project's packages
        env:
          PACKAGE: ${{ vars.ODDFLOW_PACKAGE }} # what pip is to install, such as a git address with a commit
        run: pipx install "$PACKAGE"

      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install the project # as your tests need it
        run: python3 -m venv --clear .venv && .venv/bin/pip install -e '.[test]'

      - name: Prove
        env:
          ACCEPTED: ${{ steps.review.outputs.commit }}
          REVIEWER: ${{ steps.review.outputs.by }}
          # Without these two, the verdict goes to a ledger that ends with the job.
          ODDFLOW_API_URL: ${{ secrets.ODDFLOW_API_KEY && vars.ODDFLOW_API_URL }}
          ODDFLOW_API_KEY: ${{ secrets.ODDFLOW_API_KEY }}
        run: |
          # The runner is not to take the output of a test for its own commands.
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          oddflow prove --base "refs/remotes/origin/$GITHUB_BASE_REF" --accept-tests "$ACCEPTED" --by "$REVIEWER"
