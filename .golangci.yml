version: "2"
run:
  timeout: 15m
  build-tags: [dist, fleet, manual, modules, system]
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    lll:
      line-length: 140
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: synth/internal/propose/
        linters: [lll]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
