version: 2
project_name: ratelab

builds:
  - main: ./cmd/ratelab
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs/*.md, docs/examples, docs/img]

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written for users; a list of commits is not.
changelog:
  disable: true
