"""Builds one ZipNum index on Apache Spark. Spark schedules, retries and sorts; surtkit does all the rest.

    spark-submit [SPARK OPTIONS] driver.py INPUT_LIST --output DIR [--job JSON]

Exit status: 0 done, 2 error, 3 done but with damage, which is listed in DIR/damage.json.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import SparkSession

PACKAGE = "surtkit-package"
CLI = Path(__file__).with_name("cli.cjs")


def ask(node, cli, task, request, lines=None):
    """Runs one task of surtkit. The request is a file, since a location can hold credentials, and stdin holds lines."""
    if not shutil.which(node):
        raise RuntimeError(f"surtkit: '{node}' was not found; install Node.js 20.19 or later on every machine, or name it with --node")
    with tempfile.TemporaryDirectory() as folder, open(lines or os.devnull, "rb") as stdin:
        path = Path(folder, "request.json")
        path.write_text(json.dumps(request))
        done = subprocess.run([node, cli, "cluster-task", task, path], stdin=stdin, capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace").strip() or f"surtkit: ended with status {done.returncode}")
    return json.loads(done.stdout)


def ship(context, plan, work):
    """Sends the package to the executors, which then need nothing but Node."""
    archive = work / f"{PACKAGE}.zip"
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as package:
        package.write(plan["manifest"], "package.json")
        for folder, place in plan["folders"]:
            for path in Path(folder).rglob("*"):
                name = path.relative_to(folder)
                if path.is_file() and "node_modules" not in name.parts and path.suffix not in (".map", ".ts", ".md"):
                    package.write(path, place + name.as_posix())
    context.addArchive(f"{archive.as_uri()}#{PACKAGE}")


def run(spark, options, work):
    context, job, folder, node = spark.sparkContext, options.job, str(options.output), options.node

    def here(task, request):
        return ask(options.driver_node or node, str(CLI), task, request)

    def there(task, request, lines=None):
        return ask(node, os.path.join(SparkFiles.get(PACKAGE), "dist", "cli.cjs"), task, request, lines)

    def each(items, work_on):
        return context.parallelize(list(enumerate(items)), max(1, len(items))).map(lambda pair: work_on(*pair)).collect()

    plan = here("plan", {"list": options.input_list, "job": job, "cores": context.defaultParallelism})
    with tempfile.TemporaryDirectory() as local:
        ship(context, plan, Path(local))

        # Lines go to files, so that Spark need not read an archive again to sample ranges or after losing an executor.
        unsorted, ordered = work / "lines", work / "sorted"
        unsorted.mkdir()
        unsorted.chmod(0o777)
        news = each(plan["batches"], lambda number, batch: there("lines", {"batch": batch, "job": job, "path": str(unsorted / f"{number}.cdxj")}))

        # Spark compares strings by bytes. Equal lines land in one partition, so deduplicating takes no second shuffle.
        lines = spark.read.text("file:" + re.sub(r"[\\*?{}\[\]]", r"\\\g<0>", str(unsorted)), lineSep="\n")
        lines.repartitionByRange(plan["shards"], "value").distinct().sortWithinPartitions("value").write.text(f"file:{ordered}", lineSep="\n", compression="none")

        parts = sorted(ordered.glob("part-*"), key=lambda path: [int(digits) for digits in re.findall(r"(?<=^part-)\d+|(?<=-c)\d+(?=\.)", path.name)])
        shards = each(parts, lambda number, part: there("shard", {"folder": folder, "number": number, "job": job}, part))

    damage = [entry for batch in news for entry in batch["damage"]]
    report = here("publish", {"folder": folder, "shards": [shard for own in shards for shard in own], "damage": damage})
    for warning in (plan["warnings"] + [warning for batch in news for warning in batch["warnings"]])[:20]:
        print(f"surtkit: {warning}", file=sys.stderr)
    if damage:
        print(f"surtkit: damaged ranges: {len(damage)}; see {report}", file=sys.stderr)
    return 3 if damage else 0


def make_work_folder(output):
    """Executors may run as another user. So all inside this folder is open, and only who may write the output gets in."""
    work, shared = Path(tempfile.mkdtemp(prefix=".work-", dir=output)), output.stat()
    for owner in ((shared.st_uid, -1), (-1, shared.st_gid)):
        with contextlib.suppress(PermissionError):
            os.chown(work, *owner)
    for_group = stat.S_IRWXG if shared.st_mode & stat.S_IWGRP else 0
    for_others = stat.S_IRWXO if shared.st_mode & stat.S_IWOTH else 0
    work.chmod(stat.S_IRWXU | for_group | for_others)
    return work


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input_list")
    parser.add_argument("-o", "--output", required=True, type=lambda path: Path(path).absolute(), help="a folder that all machines share")
    parser.add_argument("--job", type=json.loads, default={}, help='such as {"mode": "rekey", "dialect": "pywb", "shards": 300}')
    parser.add_argument("--node", default="node", help="the Node program on the executors")
    parser.add_argument("--driver-node", help="the Node program here, if it is another")
    options = parser.parse_args()

    if not CLI.exists():
        print("surtkit: driver.py must run from within the surtkit package; submit it with --deploy-mode client", file=sys.stderr)
        return 2
    options.output.mkdir(parents=True, exist_ok=True)
    spark = SparkSession.builder.appName("surtkit").config("spark.hadoop.fs.permissions.umask-mode", "000").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    work = make_work_folder(options.output)
    try:
        return run(spark, options, work)
    except Exception as error:
        cause = re.search(r"surtkit: .*", "\n".join(line for line in str(error).splitlines() if "raise " not in line))
        print(cause[0] if cause else f"surtkit: {error}", file=sys.stderr)
        return 2
    finally:
        spark.stop()
        shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
