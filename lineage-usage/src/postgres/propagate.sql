-- $1 seeds, $2 depth, $3 max_edges, $4 decay, $5 cap, $6 threshold.
WITH RECURSIVE walks (node, score, hops) AS (
    SELECT seed, 1::float8, 0 FROM unnest($1::bytea[]) AS seed
    UNION ALL
    SELECT e.target, hop.score, w.hops + 1
    FROM walks w,
        LATERAL (
            SELECT target, least(weight, $5::float8) AS weight FROM lineage_usage.edges WHERE source = w.node
            ORDER BY edges.weight DESC, target DESC LIMIT $3
        ) e,
        -- The server raises an error where a product would round to 0, which is below e to the -745.
        -- None can overflow, since decay * cap < 1.
        LATERAL (
            SELECT CASE
                WHEN e.weight = 0 OR $4::float8 = 0 THEN 0
                WHEN ln(w.score) + ln(greatest($4, 5e-324)) + least(ln(e.weight), 0) < -745 THEN 0
                ELSE w.score * $4 * e.weight
            END AS score
        ) hop
    WHERE w.hops < $2 AND hop.score >= $6::float8
)
SELECT node, max(score) FROM walks GROUP BY node
