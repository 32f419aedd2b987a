SELECT version FROM lineage_usage.store_version
