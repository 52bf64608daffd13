version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, revive, unconvert, unparam]
  settings:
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
