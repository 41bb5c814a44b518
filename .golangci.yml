version: "2"
linters:
  enable: [depguard, errorlint, gocritic, nolintlint, revive, thelper, unconvert, unparam]
  settings:
    errorlint: { comparison: false } # readers return a bare io.EOF
    depguard:
      # Imports point down: launcher, bench, rm, node, net, core.
      rules:
        core:
          files: ["${base-path}/core/**", "!$test"]
          deny:
            - { pkg: net$, desc: the core opens no sockets }
            - { pkg: github.com/ringmr/ringmr/net }
        net:
          files: ["${base-path}/{core,net}/**", "!$test"]
          deny: [{ pkg: github.com/ringmr/ringmr/node }]
        node:
          files: ["${base-path}/{core,net,node}/**", "!$test"]
          deny: [{ pkg: github.com/ringmr/ringmr/rm }]
        rm:
          files: ["${base-path}/rm/**", "!$test"]
          deny: [{ pkg: github.com/ringmr/ringmr/node, desc: rm and node share only the messages in net }]
        below-bench:
          files: ["${base-path}/{core,net,node,rm}/**", "!$test"]
          deny: [{ pkg: github.com/ringmr/ringmr/bench }]
        below-launcher:
          files: ["${base-path}/{core,net,node,rm,bench}/**", "!$test", "!${base-path}/bench/programs/**"] # those stand for users'
          deny: [{ pkg: github.com/ringmr/ringmr/launcher }]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports: { local-prefixes: [github.com/ringmr] }
