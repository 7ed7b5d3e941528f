"""One statement that writes the cells of many running jobs, each under its claim."""

from collections.abc import Sequence

from queuety_core import Cell, Claim
from queuety_postgres.round_trips import as_json

# An item of `asked` is [token, old options, new options, cells]. Jobs are looked up by id, and
# appending '' hides the index of running jobs, since stale statistics would have it scanned.
# The statement holds other jobs' rows while it waits for a cell, so it soon gives up.
STATEMENT = """
WITH asked AS MATERIALIZED (
  SELECT CAST(%(rows)s AS jsonb) AS items, set_config('lock_timeout', '100', true)
), held AS MATERIALIZED (
  SELECT job.id, given.value AS item FROM asked, jsonb_each(asked.items) AS given, LATERAL (
    SELECT id FROM {jobs}
    WHERE id = given.key::bigint AND claim_token = (given.value->>0)::bigint
      AND status || '' = 'processing'
      AND (given.value->>2 IS NULL OR options_json IS NOT DISTINCT FROM given.value->>1)
    FOR UPDATE SKIP LOCKED
  ) AS job
), amended AS (
  UPDATE {jobs} SET options_json = (SELECT items FROM asked)->(id::text)->>2
  WHERE id = ANY(ARRAY(SELECT id FROM held WHERE item->>2 IS NOT NULL))
), written AS (
  INSERT INTO {cells} (cell_key, content, expires_at)
  SELECT (cell->>0) COLLATE "C", cell->>1, (cell->>2)::float8
  FROM held, jsonb_array_elements(item->3) AS cell ORDER BY 1
  ON CONFLICT (cell_key) DO UPDATE SET content = excluded.content, expires_at = excluded.expires_at
)
SELECT id FROM held
"""


def parameters(writes: Sequence[tuple[Claim, Sequence[Cell], str | None]]) -> dict[str, str]:
    rows = {
        claim.id: (claim.token, options and claim.options_json, options, cells)
        for claim, cells, options in writes
    }
    return {"rows": as_json(rows)}
