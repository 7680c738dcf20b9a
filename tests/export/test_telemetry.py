import os
import subprocess
import sys

import pytest

SCRIPT = "import absc, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"


@pytest.mark.parametrize(("users_setting", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_before_onnx_runtime_is_imported_unless_the_user_chose(monkeypatch, users_setting, expected):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | users_setting, text=True)
    assert printed.split() == [expected, "False"]
