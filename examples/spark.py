"""Run a checkpoint over Parquet files on a Spark cluster. Each worker needs syntax-absc and can reach the checkpoint.

spark-submit spark.py CHECKPOINT INPUT OUTPUT [TEXT_COLUMN]

It writes the input's columns with a row for each aspect, as `absc predict` does. A bad text stays, with its `status`.
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

RESULTS = "aspect string, start long, end long, label string, score double, status string"

checkpoint, source, target = sys.argv[1:4]
text_column = sys.argv[4] if len(sys.argv) > 4 else "text"
spark = SparkSession.builder.appName("absc").getOrCreate()
reviews = spark.read.parquet(source)
schema = StructType([*reviews.schema, *StructType.fromDDL(RESULTS)])
if len(set(schema.names)) < len(schema.names):
    sys.exit(f"{source} has a column of the results ({RESULTS}). Rename it.")


def predict(frames):
    import torch

    import absc

    torch.set_num_threads(1)  # Spark runs a task on each core
    pipe = absc.load(checkpoint)
    for frame in frames:
        yield absc.predict(pipe, frame, text_column=text_column, aspect_column="none")[schema.names]


reviews.mapInPandas(predict, schema).write.parquet(target)
