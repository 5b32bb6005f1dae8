#!/usr/bin/env bash
# Makes everything that docs/results.md quotes, from the top of the checkout: make.sh [DIR].
# It takes about a quarter of an hour on two cores, and resumes.
set -euo pipefail
out=${1:-results}
here=docs/results
mkdir -p "$out"

# variant NAME SED_SCRIPT [MORE_LINES]: the paper's job with a change.
variant() {
    { sed "$2" jobs/paper.toml; printf '%b\n' "${3:-}"; } >"$out/$1.toml"
    infosurf grid "$out/$1.toml" --out "$out/$1"
}
sampled='[information]\nmethod = "monte_carlo"'

infosurf grid jobs/paper.toml --out "$out/paper"
cp "$out/paper/surface.csv" $here/paper_surface.csv
cp "$out/paper/surface.png" $here/paper_surface.png
variant one_pair 's/^pairs = 5/pairs = 1/'
variant two_pairs 's/^pairs = 5/pairs = 2/'
variant bayes_rule 's/"fictitious_play"/"fictitious_play_bayes"/' "$sampled"
variant finer_delta '' "$sampled\n[parameters]\ndelta = { from = 0, to = 0.18, points = 19 }"
near='s/^A = .*/A = [2, 2.001]/; s/^pi = .*/pi = [0.5, 0.51]/'
variant near_edge "$near" "$sampled\nsamples = 200000"
variant near_edge_finer_delta "$near" "$sampled\nsamples = 200000\n[parameters]\ndelta = { from = 0, to = 0.18, points = 19 }"
infosurf search jobs/four_models.toml --out "$out/four_models"

for name in one_pair two_pairs paper; do
    infosurf compare "$out/$name" --out "$out/compare_$name"
done

python - "$here" "$out/compare_paper/report.html" <<'PYTHON'
import base64, pathlib, re, sys

here = pathlib.Path(sys.argv[1])
pictures = re.findall(r'base64,([^"]+)"', pathlib.Path(sys.argv[2]).read_text())
for name, picture in zip(("reconstruction", "regret", "samples", "estimators"), pictures):
    (here / f"{name}.png").write_bytes(base64.b64decode(picture))
PYTHON

infosurf adapt jobs/offers.toml --out "$out/offers"
