"""The model families: their settings, and building, loading and running them."""

import os

# ONNX Runtime's official builds send telemetry unless this is set before they start. `import absc` runs this line, so
# it comes before every route to ONNX Runtime, and worker processes inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
