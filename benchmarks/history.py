"""Grow a ledger to a million verdicts in minutes: real verdicts, copied to new workflows and chained anew."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from itertools import cycle, groupby
from operator import itemgetter
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from oddflow.dashboard.sample import fill_month
from oddflow.ledger import schema
from oddflow.ledger.chain import link
from oddflow.ledger.copy import load
from oddflow.ledger.database import Database
from oddflow.workflow.row import WorkflowRow


class History:
    """The dashboard's sample, with its audits, findings and rulings, over and over through 30 days."""

    def __init__(self, database: Database, total: int, projects: int = 1) -> None:
        self._database, self._start = database, datetime.now(UTC) - timedelta(days=29)
        self._step = timedelta(days=29) / total
        self._last = dict.fromkeys(schema.ENTRY_TABLES, 0)
        with TemporaryDirectory() as folder, fill_month(folder).ledger.database.reading() as connection:
            self._canons = [dict(row) for row in connection.execute(schema.canons.select()).mappings()]
            sample = dict(connection.execute(schema.projects.select()).mappings().first())
            entries = [
                (row["workflow"], row["seq"], table, dict(row))
                for table in schema.ENTRY_TABLES
                for row in connection.execute(table.select()).mappings()
                if row["workflow"]
            ]
        self._project_rows = [sample | {"name": f"project-{number}"} for number in range(projects)]
        self._projects = cycle([row["name"] for row in self._project_rows])
        self._workflows = cycle([list(own) for _, own in groupby(sorted(entries, key=itemgetter(0, 1)), itemgetter(0))])

    def grow_to(self, verdicts: int) -> None:
        with self._database.writing() as connection:
            if not connection.scalar(sa.select(sa.func.count()).select_from(schema.canons)):
                connection.execute(schema.canons.insert(), self._canons)
                connection.execute(schema.projects.insert(), self._project_rows)
            self._last = {table: connection.scalar(sa.select(sa.func.max(table.c.id))) or 0 for table in self._last}
            while self._last[schema.verdicts] < verdicts:
                batch = defaultdict(list)
                for _ in range(min(verdicts // 40 + 1, 2_000)):
                    self._copy(next(self._workflows), batch)
                for table, rows in batch.items():
                    load(self._database, connection, table, rows)
            connection.commit()
            if not self._database.file:  # what autovacuum would have done in those 30 days
                connection.exec_driver_sql("VACUUM ANALYZE")
                connection.exec_driver_sql("CHECKPOINT")

    def _copy(self, entries: list, batch: dict) -> None:
        head, ids = WorkflowRow(next(self._projects), f"{entries[0][0]}-{self._last[schema.verdicts]}"), {}
        for _, _, table, original in entries:
            self._last[table] += 1
            ids[table.name, original["id"]] = self._last[table]
            moment = schema.timestamp(min(self._start + self._step * self._last[schema.verdicts], datetime.now(UTC)))
            row = original | {"id": self._last[table], "recorded_at": moment}
            row |= {"project": head.project, "workflow": head.name}
            for column, target in (("verdict_id", "verdicts"), ("ask_id", "verdicts"), ("audit_id", "audits")):
                if row.get(column):
                    row[column] = ids[target, row[column]]
            if table is schema.verdicts:
                row |= {"day": moment[:10], "request": f"{row['request']} Ticket t{row['id']}."}
                row["tree"] = sha1(str(row["id"]).encode()).hexdigest()
            row["hash"] = link(head.hash, table.name, row)
            head = head.after(table.name, row)
            batch[table].append(row)
        batch[schema.workflows].append(head._asdict())
