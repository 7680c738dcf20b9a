import runpy
import sys

import pytest
from helpers import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "baseline", "onepass", "textgt-bert"])
def test_integrated_gradients_sum_to_the_change_in_the_logit(trained, monkeypatch, name):
    monkeypatch.setattr(sys, "argv", ["", str(trained(name)), "The soup was cold, and the tea was great.", "soup"])
    found = runpy.run_path(str(ROOT / "examples" / "attributions.py"))
    # The integral's error goes by the size of the shares, which may nearly cancel.
    error = 0.005 * found["shares"].abs().sum().item()
    assert found["shares"].sum().item() == pytest.approx(found["change"], rel=0.02, abs=error)
    assert found["shares"].count_nonzero() > 5
