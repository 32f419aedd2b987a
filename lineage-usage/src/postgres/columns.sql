SELECT source FROM lineage_usage.edges UNION SELECT target FROM lineage_usage.edges ORDER BY 1
