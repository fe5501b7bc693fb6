# Builds a release's archives. docs/internals/deploy.md says how.
version: 2
project_name: bqflat

builds:
  - main: ./function/cmd/bqflat
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [timetzdata] # Windows has no time zone database that Go can read.
    ldflags: ["-s -w -X github.com/bqflat/bqflat/internal/version.Version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, docs/*, docs/internals/*]

checksum:
  name_template: checksums.txt

release:
  github: {owner: bqflat, name: bqflat}
