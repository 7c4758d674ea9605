"""The least that a program could do with a ledger's rows: read them with the driver, and hash or write them.

python -m benchmarks.bare hash|csv|jsonl URL
"""

import csv
import hashlib
import json
import sqlite3
import sys

TABLES = ("verdicts", "actions", "audits", "findings", "refusals", "workflows")


def rows(url: str, table: str):
    """The names of the columns, and then each row."""
    if url.startswith("sqlite"):
        cursor = sqlite3.connect(url.removeprefix("sqlite:///")).cursor()
    else:
        import psycopg

        cursor = psycopg.connect(url).cursor("bare")
    cursor.execute(f"SELECT * FROM {table}")
    yield [column[0] for column in cursor.description]
    yield from cursor


def main(loop: str, url: str) -> None:
    encode = json.JSONEncoder(default=str).encode
    if loop == "hash":
        for table in TABLES:
            for row in rows(url, table):
                hashlib.sha256(encode(row).encode()).hexdigest()
    elif loop == "csv":
        csv.writer(sys.stdout).writerows(rows(url, "verdicts"))
    else:
        names = next(verdicts := rows(url, "verdicts"))
        sys.stdout.writelines(f"{encode(dict(zip(names, row, strict=False)))}\n" for row in verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
