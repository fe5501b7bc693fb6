# Tests, then runs `bqflat deploy`. See docs/deploy.md.
#
#   gcloud builds submit --ignore-file .cloudbuildignore \
#     --service-account projects/PROJECT/serviceAccounts/DEPLOYER
#
# No secret passes through the build: it uses those already in Secret Manager.
substitutions:
  _REGION: us-central1
  _SCHEDULE: 0 * * * *
  _CONFIG: ""
  _EMAIL_TO: ""
  _EMAIL_FROM: ""
  _FLAGS: "" # Any other flags, such as --job --timeout 2h. Split at spaces.

steps:
  # The tests that link the sandbox do not fit a default build machine.
  - id: test
    name: golang:1.26
    script: |
      #!/usr/bin/env bash
      set -euo pipefail
      # The scripts' tests need jq, which this image lacks.
      apt-get update -qq
      apt-get install -y -qq --no-install-recommends jq
      bash scripts/light-packages.sh | xargs go test
      CGO_ENABLED=0 go build -o bqflat ./function/cmd/bqflat

  # This image has no Go, so it runs the program built above.
  - id: deploy
    name: google/cloud-sdk:slim
    script: |
      #!/usr/bin/env bash
      set -euo pipefail -o noglob
      ./bqflat deploy \
        --project "$PROJECT_ID" --region "$_REGION" --schedule "$_SCHEDULE" \
        ${_CONFIG:+--config "$_CONFIG"} \
        ${_EMAIL_TO:+--email-to "$_EMAIL_TO"} \
        ${_EMAIL_FROM:+--email-from "$_EMAIL_FROM"} \
        ${_FLAGS:-}

options:
  automapSubstitutions: true
  substitutionOption: ALLOW_LOOSE # The steps read substitutions as variables.
  logging: CLOUD_LOGGING_ONLY
timeout: 2400s
