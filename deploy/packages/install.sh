#!/bin/sh
# For images: installs the packages of the list NAME.txt beside this script, and leaves no cache.
set -eu
export DEBIAN_FRONTEND=noninteractive
list=$(dirname "$0")/${1:?usage: install.sh NAME}.txt
apt-get update -qq
grep -v '^#' "$list" | xargs apt-get install -qq -y --no-install-recommends
rm -rf /var/lib/apt/lists/*
