INSERT INTO lineage_usage.edges (source, target, weight)
SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::float8[])
ON CONFLICT (source, target) DO UPDATE SET weight = excluded.weight
