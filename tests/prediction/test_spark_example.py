"""examples/spark.py, on a stand-in for the few calls that it makes to Spark."""

import runpy
import sys
from types import SimpleNamespace

import pandas as pd
import torch
from helpers import ROOT


class StructType(list):
    @property
    def names(self):
        return [field.name for field in self]

    @classmethod
    def fromDDL(cls, ddl):
        return cls(SimpleNamespace(name=name, dataType=kind) for name, kind in map(str.split, ddl.split(",")))

    def add(self, name, kind):
        self.append(SimpleNamespace(name=name, dataType=kind))


def read_parquet(path):
    frame = pd.read_parquet(path)

    def map_in_pandas(function, schema):
        return SimpleNamespace(write=SimpleNamespace(parquet=pd.concat(function([frame])).to_parquet))

    return SimpleNamespace(schema=[SimpleNamespace(name=name) for name in frame], mapInPandas=map_in_pandas)


def test_the_input_may_have_columns_that_are_named_like_results(tagger, tmp_path, monkeypatch):
    session = SimpleNamespace(getOrCreate=lambda: SimpleNamespace(read=SimpleNamespace(parquet=read_parquet)))
    builder = SimpleNamespace(builder=SimpleNamespace(appName=lambda name: session))
    monkeypatch.setitem(sys.modules, "pyspark.sql", SimpleNamespace(SparkSession=builder))
    monkeypatch.setitem(sys.modules, "pyspark.sql.types", SimpleNamespace(StructType=StructType))
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr(sys, "argv", ["spark.py", str(tagger), str(tmp_path / "in"), str(tmp_path / "out")])
    pd.DataFrame({"text": ["Great tea."], "Score": [5], "label": ["mine"]}).to_parquet(tmp_path / "in")
    runpy.run_path(str(ROOT / "examples" / "spark.py"))
    [row] = pd.read_parquet(tmp_path / "out").to_dict("records")
    assert (row["Score"], row["label"], row["aspect"], row["predicted_label"]) == (5, "mine", "tea", "positive")
    assert 0.5 < row["predicted_score"] <= 1
