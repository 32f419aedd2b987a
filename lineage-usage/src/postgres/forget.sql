DELETE FROM lineage_usage.edges WHERE source = $1 OR target = $1 RETURNING true
