version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - depguard
    - errorlint
    - misspell
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        # The deployed code must build without cgo and must not know that a
        # stand-in exists. Tests, internal/e2e and scripts may import both sides.
        product:
          files:
            - "!$test"
            - "!**/internal/sandbox/**"
            - "!**/internal/e2e/**"
            - "!**/scripts/**"
          deny:
            - pkg: github.com/bqflat/bqflat/internal/sandbox
              desc: the product reaches the sandbox only over HTTP
            - pkg: github.com/bqflat/bqflat/internal/e2e
              desc: test support is left out of the function's upload
            - pkg: github.com/goccy/go-googlesql
              desc: this engine belongs to the sandbox
            - pkg: github.com/duckdb
              desc: this engine belongs to the sandbox
        # The layers, from the bottom. Each may import only those before it.
        bqsql:
          list-mode: lax
          files:
            - "**/internal/bqsql/**"
            - "!$test"
          allow:
            - github.com/bqflat/bqflat/internal/bqsql
          deny:
            - {pkg: github.com/bqflat/bqflat, desc: bqsql depends on nothing of ours}
        config:
          files:
            - "**/internal/config/**"
            - "!$test"
          deny:
            - {pkg: github.com/bqflat/bqflat/internal/outcome, desc: that is a higher layer}
            - {pkg: github.com/bqflat/bqflat/internal/compile$, desc: that is a higher layer}
            - {pkg: github.com/bqflat/bqflat/internal/compile/sqlgen, desc: that is a higher layer}
            - {pkg: github.com/bqflat/bqflat/internal/manifest, desc: that is a higher layer}
        # These stages do no I/O.
        pure:
          files:
            - "**/internal/config/**"
            - "**/internal/outcome/**"
            - "**/internal/compile/**"
            - "**/internal/manifest/*.go"
            - "**/internal/migrate/plan/**"
            - "!$test"
          deny:
            - {pkg: cloud.google.com/go/bigquery, desc: a pure stage has no client}
            - {pkg: cloud.google.com/go/pubsub, desc: a pure stage has no client}
            - {pkg: github.com/bqflat/bqflat/internal/warehouse$, desc: a pure stage has no client}
            - {pkg: github.com/bqflat/bqflat/internal/manifest/discover, desc: a pure stage has no client}
        # What a run is made of knows nothing of runs.
        below-notify:
          files:
            - "**/internal/config/**"
            - "**/internal/outcome/**"
            - "**/internal/compile/**"
            - "**/internal/manifest/**"
            - "**/internal/warehouse/**"
            - "!$test"
          deny:
            - {pkg: github.com/bqflat/bqflat/internal/notify, desc: that is a higher layer}
        # Reports and alerts start no run.
        below-run:
          files:
            - "**/internal/config/**"
            - "**/internal/outcome/**"
            - "**/internal/compile/**"
            - "**/internal/manifest/**"
            - "**/internal/warehouse/**"
            - "**/internal/notify/**"
            - "**/internal/report/**"
            - "!$test"
          deny:
            - {pkg: github.com/bqflat/bqflat/internal/run, desc: only migrate and the entry points run units}
        # A run never alters a table.
        below-migrate:
          files:
            - "**/internal/config/**"
            - "**/internal/outcome/**"
            - "**/internal/compile/**"
            - "**/internal/manifest/**"
            - "**/internal/warehouse/**"
            - "**/internal/notify/**"
            - "**/internal/run/**"
            - "!$test"
          deny:
            - {pkg: github.com/bqflat/bqflat/internal/migrate, desc: that is a higher layer}
        # Nothing depends on a view of it.
        below-report:
          files:
            - "**/internal/config/**"
            - "**/internal/outcome/**"
            - "**/internal/compile/**"
            - "**/internal/manifest/**"
            - "**/internal/warehouse/**"
            - "**/internal/notify/**"
            - "**/internal/run/**"
            - "**/internal/migrate/**"
            - "!$test"
          deny:
            - {pkg: github.com/bqflat/bqflat/internal/report, desc: that is a higher layer}
            - {pkg: github.com/bqflat/bqflat/internal/cli, desc: that is a higher layer}
        sandbox:
          list-mode: lax
          files:
            - "**/internal/sandbox/**"
            - "!$test"
          allow:
            - github.com/bqflat/bqflat/internal/sandbox
          deny:
            - pkg: github.com/bqflat/bqflat
              desc: the sandbox judges the product, so it shares no code with it
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
