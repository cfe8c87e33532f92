# A tag such as v0.1.0 publishes the image and the chart under this repository's name, and the wheel in a release.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run
      - name: The tag is the version
        run: test "$(.venv/bin/trimtab --version)" = "trimtab ${GITHUB_REF_NAME#v}"
      - run: .venv/bin/python -m lab.installation

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v5
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - name: Name the artifacts
        run: |
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
      - name: Log in
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
      - name: Try the image as the chart runs it
        run: |
          docker buildx build --load --tag trimtab:trial .
          docker run --rm --read-only --cap-drop ALL --network none trimtab:trial demo
      - name: Build the wheel, and the chart with this image as its default
        run: |
          pip wheel --no-deps --wheel-dir dist .
          sed -i "s|^  repository: trimtab .*|  repository: $IMAGE|" charts/trimtab/values.yaml
          helm package charts/trimtab --destination dist
      - name: Publish
        run: |
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$IMAGE:$VERSION" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          helm push "dist/trimtab-$VERSION.tgz" "oci://$IMAGE/charts"
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
