DELETE FROM lineage_usage.edges e
USING unnest($1::bytea[], $2::bytea[]) AS gone (source, target)
WHERE e.source = gone.source AND e.target = gone.target
