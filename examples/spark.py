"""Run a checkpoint over Parquet files on a Spark cluster. Each worker needs syntax-absc and can reach the checkpoint.

spark-submit spark.py CHECKPOINT INPUT OUTPUT [TEXT_COLUMN...]

It writes the input's columns with a row for each aspect, as `absc predict` does. A bad text stays, with its `status`.
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

RESULTS = "text_column string, aspect string, start long, end long, label string, score double, status string"

checkpoint, source, target, *text_columns = sys.argv[1:]
spark = SparkSession.builder.appName("absc").getOrCreate()
reviews = spark.read.parquet(source)
schema = StructType([*reviews.schema])
taken = {name.strip().casefold() for name in schema.names}
for field in StructType.fromDDL(RESULTS):
    name = field.name
    while name in taken:  # `absc.predict` gives this prefix to a result whose name the input has too, in any case
        name = f"predicted_{name}"
    schema.add(name, field.dataType)


def predict(frames):
    import torch

    import absc

    torch.set_num_threads(1)  # Spark runs a task on each core
    pipe = absc.load(checkpoint)
    for frame in frames:
        yield absc.predict(pipe, frame, text_column=text_columns or "text", aspect_column="none")[schema.names]


reviews.mapInPandas(predict, schema).write.parquet(target)
