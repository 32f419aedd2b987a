INSERT INTO lineage_usage.store_version (version) VALUES ($1)
