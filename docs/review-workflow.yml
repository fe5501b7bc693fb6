# Copy this to .github/workflows/ in the repository of your bqflat.yaml. docs/changing.md sets up the sign-in.
name: Review the numbers
on: pull_request

permissions:
  contents: read
  id-token: write # lets the job sign in to Google Cloud without a key

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      - name: Install
        # Name the release that production runs, or the diff will also show what a newer store package moves.
        run: go install github.com/bqflat/bqflat/function/cmd/bqflat@${{ vars.BQFLAT_RELEASE }}
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.GOOGLE_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GOOGLE_REVIEW_ACCOUNT }}
      - name: Test the definitions
        run: bqflat test
      - name: Check the plan
        run: bqflat plan --check
      - name: Show what would move
        run: bqflat diff --format markdown >> "$GITHUB_STEP_SUMMARY"
