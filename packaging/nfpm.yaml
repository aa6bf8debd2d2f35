# Read by scripts/dist, in the directory that holds one architecture's files.
name: repair
arch: ${GOARCH}
version: ${VERSION}
section: admin
maintainer: The repair project <repair@example.invalid>
description: |
  Turn a hot-fix made by hand into a verified patch to the Puppet code
  repair records what an operator changes in a shell, finds the patches that make
  the Puppet code agree, and checks each with real Puppet and Z3.
contents:
  - src: bin/repair
    dst: /usr/bin/repair
  - src: share/man/man1/*
    dst: /usr/share/man/man1/
  - src: share/doc/repair
    dst: /usr/share/doc/repair
    type: tree
  - src: share/bash-completion/completions/repair
    dst: /usr/share/bash-completion/completions/repair
  - src: share/fish/vendor_completions.d/repair.fish
    dst: /usr/share/fish/vendor_completions.d/repair.fish
  - src: share/zsh/site-functions/_repair
    dst: /usr/share/zsh/vendor-completions/_repair
    packager: deb
  - src: share/zsh/site-functions/_repair
    dst: /usr/share/zsh/site-functions/_repair
    packager: rpm
# A server that only records needs neither Z3 nor git.
overrides:
  deb:
    recommends:
      - puppet-agent | openvox-agent | puppet
      - z3
      - git
  rpm:
    recommends:
      - (puppet-agent or openvox-agent or puppet)
      - z3
      - git-core
