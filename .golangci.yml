version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, lll, misspell, nilerr, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: superfluous-else
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
