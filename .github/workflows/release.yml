# On a tag such as v0.1.0, builds the binaries and drafts a release with them.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, flags: "-Ctarget-feature=+crt-static -Clink-arg=-Wl,-z,pack-relative-relocs" }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: "-Ctarget-feature=+crt-static -Clink-arg=-Wl,-z,pack-relative-relocs" }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # On Linux it is static, so that it runs on any distribution and a hook starts sooner. Packed
      # relocations leave less to read at each start.
      - run: cargo build --locked --release --package derot --target "$TARGET"
        env:
          RUSTFLAGS: ${{ matrix.flags }}
      - run: .ci/package "target/$TARGET/release/derot" "$TARGET" dist
      - run: test -f "dist/derot-${GITHUB_REF_NAME#v}-$TARGET.tar.gz"
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.target }}", path: dist }

  install:
    strategy:
      matrix:
        way: [git, crates]
    runs-on: ubuntu-24.04
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/install ${{ matrix.way }} "$RUNNER_TEMP/derot" --debug

  draft:
    needs: [build, install]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { path: dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
