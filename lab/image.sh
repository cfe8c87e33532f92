#!/usr/bin/env bash
# Builds the Dockerfile with no container daemon and no image registry, and runs the image's command.
# It needs root, buildah and debootstrap. The base is Debian's Python; BASE_ROOT names one that was unpacked earlier.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --storage-driver vfs --root "$work/images" --runroot "$work/run" "$@"; }

base=${BASE_ROOT:-$work/base}
[ -d "$base" ] || debootstrap --variant=minbase \
    --include=python3,python3-venv,python3-pip,python-is-python3,ca-certificates bookworm "$base"
empty=$(buildah from scratch)
buildah copy --quiet "$empty" "$base" /
buildah commit --quiet --rm "$empty" base

# pip trusts the certificates that this machine trusts.
buildah build --pull-never --build-arg BASE=localhost/base --volume /etc/ssl/certs:/etc/ssl/certs:ro --tag trimtab .

image=$(buildah from --pull-never localhost/trimtab)
read -ra entrypoint <<< "$(buildah inspect --format '{{range .OCIv1.Config.Entrypoint}}{{.}} {{end}}' "$image")"
read -ra arguments <<< "$(buildah inspect --format '{{range .OCIv1.Config.Cmd}}{{.}} {{end}}' "$image")"
test "$(buildah run "$image" id -u)" = 65532
buildah run "$image" -- "${entrypoint[@]}" "${arguments[@]}"
buildah run "$image" -- "${entrypoint[@]}" demo | tail -n 1
