version: "2"
run:
  build-tags: [integration, slow]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, nilnesserr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # There is nowhere to report a failure to print.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports go one way. The groups of internal/ are listed from the lowest up, and each may import only the groups
      # that its rule allows, all of which come before it. Tests are exempt.
      rules:
        internal:
          list-mode: lax
          files: ["**/internal/**", "!**/sandbox/**", "!$test"]
          deny:
            - {pkg: footfall.dev/footfall/cli, desc: internal/ is below the commands}
            - {pkg: footfall.dev/footfall/controllers, desc: internal/ is below the controllers}
            - {pkg: footfall.dev/footfall/workers, desc: internal/ is below the workers}
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: &other-groups
            - {pkg: footfall.dev/footfall/internal, desc: see the order of the groups in .golangci.yml}
          allow:
            - footfall.dev/footfall/internal/base
        event:
          list-mode: lax
          files: ["**/internal/event/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
        expr:
          list-mode: lax
          files: ["**/internal/expr/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/expr
        storage:
          list-mode: lax
          files: ["**/internal/storage/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/storage
        httpapi:
          list-mode: lax
          files: ["**/internal/httpapi/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/httpapi
        spec:
          list-mode: lax
          files: ["**/internal/spec/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/spec
        identity:
          list-mode: lax
          files: ["**/internal/identity/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/identity
        deletion:
          list-mode: lax
          files: ["**/internal/deletion/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/deletion
        builds:
          list-mode: lax
          files: ["**/internal/builds/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/httpapi
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/deletion
            - footfall.dev/footfall/internal/builds
        query:
          list-mode: lax
          files: ["**/internal/query/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/httpapi
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/deletion
            - footfall.dev/footfall/internal/builds
            - footfall.dev/footfall/internal/query
        delivery:
          list-mode: lax
          files: ["**/internal/delivery/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/httpapi
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/deletion
            - footfall.dev/footfall/internal/builds
            - footfall.dev/footfall/internal/query
            - footfall.dev/footfall/internal/delivery
        realtime:
          list-mode: lax
          files: ["**/internal/realtime/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/storage
            - footfall.dev/footfall/internal/httpapi
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/deletion
            - footfall.dev/footfall/internal/builds
            - footfall.dev/footfall/internal/query
            - footfall.dev/footfall/internal/delivery
            - footfall.dev/footfall/internal/realtime
        ingest:
          list-mode: lax
          files: ["**/internal/ingest/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/event
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/builds
            - footfall.dev/footfall/internal/realtime
            - footfall.dev/footfall/internal/ingest
        fileimport:
          list-mode: lax
          files: ["**/internal/fileimport/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/identity
            - footfall.dev/footfall/internal/ingest
            - footfall.dev/footfall/internal/fileimport
        validation:
          list-mode: lax
          files: ["**/internal/validation/**", "!$test"]
          deny: *other-groups
          allow:
            - footfall.dev/footfall/internal/base
            - footfall.dev/footfall/internal/expr
            - footfall.dev/footfall/internal/spec
            - footfall.dev/footfall/internal/builds
            - footfall.dev/footfall/internal/delivery
            - footfall.dev/footfall/internal/realtime
            - footfall.dev/footfall/internal/ingest
            - footfall.dev/footfall/internal/validation
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
