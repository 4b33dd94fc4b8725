# A tag such as v1.2.3 makes a draft release. Set the variable IMAGE, and the secrets REGISTRY_USER and
# REGISTRY_PASSWORD, to push the guard's image there too.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci --ignore-scripts
      - run: npm run binary
      - name: The binary has the tag's version, and explains a snapshot
        run: |
          test "v$(dist/bin/unmoor --version)" = "$GITHUB_REF_NAME"
          report=$(dist/bin/unmoor why ns/kubeprod --from demo/dead-controller.json.gz || test $? = 1)
          grep controller-gone <<< "$report"
      - run: node scripts/archive.js
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: dist/release

  guard:
    needs: archive
    runs-on: ubuntu-24.04
    env:
      IMAGE: ${{ vars.IMAGE || 'unmoor' }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the image and the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          mkdir -p dist/release
          docker build --tag "$IMAGE:$version" .
          docker save "$IMAGE:$version" | gzip > dist/release/unmoor-guard-image.tar.gz
          yq --inplace '.image.repository = strenv(IMAGE)' deploy/chart/values.yaml
          helm package deploy/chart --version "$version" --app-version "$version" --destination dist/release
      - name: Push the image
        if: vars.IMAGE
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_PASSWORD"
          docker push "$IMAGE:${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: guard
          path: dist/release

  publish:
    needs: [archive, guard]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci --ignore-scripts
      - uses: actions/download-artifact@v4
        with:
          path: dist/release
          merge-multiple: true
      - name: Write the krew manifest and the checksums, and draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          node scripts/krew-manifest.js "$home/releases/download/$GITHUB_REF_NAME" "$home"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/release/*
