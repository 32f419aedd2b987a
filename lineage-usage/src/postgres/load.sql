SELECT s.source, e.target, e.weight
FROM unnest($1::bytea[]) AS s (source),
    LATERAL (
        SELECT target, weight FROM lineage_usage.edges WHERE source = s.source
        ORDER BY weight DESC, target DESC LIMIT $2
    ) e
