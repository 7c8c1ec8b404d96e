name: Release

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
          # An older system, so that the executables ask for an older C library.
          - { os: ubuntu-22.04, name: linux-x64 }
          - { os: windows-2025, name: windows-x64, suffix: .exe }
          - { os: macos-15, name: macos-arm64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      FOLDER: firsthand-${{ github.ref_name }}-${{ matrix.name }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked --package firsthand
      - name: Name the example's leak
        run: |
          status=0
          target/release/firsthand heap roots --dump examples/node/shop.heapsnapshot.gz --type CartView || status=$?
          test "$status" = 1
      - name: Pack
        run: |
          mkdir -p "$FOLDER/completions"
          cp "target/release/firsthand$SUFFIX" "target/release/firsthand-hook$SUFFIX" README.md LICENSE-* "$FOLDER"
          target/release/firsthand man > "$FOLDER/firsthand.1"
          for shell in bash zsh fish powershell; do
            target/release/firsthand completions "$shell" > "$FOLDER/completions/$shell"
          done
          tar -czf "$FOLDER.tar.gz" "$FOLDER"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
