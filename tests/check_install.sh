#!/usr/bin/env bash
# Installs the last commit from a wheel, an sdist and a git URL, each into a new environment, and runs the demo's
# commands in a folder that has a preprocessing.py of its own. It also checks the wheel's types with mypy.
# It takes some minutes: make check-install
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$root" source
"$root/.venv/bin/python" -m build --quiet --outdir dist source
rm -rf source
"$root/tests/check_types.sh" "$work"/dist/*.whl
mkdir user
echo 'raise SystemExit("This is the preprocessing.py of the user.")' > user/preprocessing.py

for package in "$work"/dist/*.whl "$work"/dist/*.tar.gz "git+file://$root"; do
  echo "== $package"
  "${PYTHON:-python3}" -m venv --clear env
  env/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" "$package"
  (
    cd user
    ../env/bin/python -m run_absc train "$root/examples/demo.yaml" --max_steps 2 --output_dir demo \
      --overwrite_output_dir >/dev/null 2>log || { cat log; exit 1; }
    ../env/bin/absc predict demo --text "Sharp screen, mushy keys." --aspect keys --topic price 2>/dev/null
    ../env/bin/absc predict demo --input_file "$root/examples/demo_reviews.csv" --aspect ads --output_file found.csv 2>/dev/null
    ../env/bin/absc report found.csv --output_file report.html
    ../env/bin/absc train --help | grep --quiet laptop14-bert
    grep --quiet "One-pass" demo/README.md
  )
done
echo "All three installs work."
