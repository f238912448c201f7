#!/bin/bash
# SPDX-License-Identifier: MIT
#
# serve.sh [rate|chargeback|cost|growth|churn...]: the exporter's targets, each in a fresh guest.
set -euo pipefail

(($#)) || set -- rate chargeback cost growth churn
make -s lab-programs build/lab/serve_bench >&2
for target; do
	scripts/lab --no-build --icount --timeout 3600 build/lab/serve_bench "$target"
done
