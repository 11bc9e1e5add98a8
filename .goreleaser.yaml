version: 2
project_name: skilldriver

before:
  hooks:
    - mkdir -p completions
    - sh -c 'for shell in bash zsh fish powershell; do go run ./cmd/skilldriver completion "$shell" > "completions/skilldriver.$shell" || exit 1; done'

builds:
  - main: ./cmd/skilldriver
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*, completions/*]

nfpms:
  - description: Equips an AI agent with skills at start-up.
    maintainer: The skilldriver authors
    license: MIT
    formats: [deb, rpm, apk]
    recommends: [git]
    contents:
      - src: completions/skilldriver.bash
        dst: /usr/share/bash-completion/completions/skilldriver
      - src: completions/skilldriver.fish
        dst: /usr/share/fish/vendor_completions.d/skilldriver.fish
      - src: completions/skilldriver.zsh
        dst: /usr/share/zsh/site-functions/_skilldriver

checksum:
  name_template: checksums.txt
