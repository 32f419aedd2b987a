-- CREATE SCHEMA IF NOT EXISTS would need CREATE on the database even if the schema is there.
DO $$ BEGIN
    IF to_regnamespace('lineage_usage') IS NULL THEN
        CREATE SCHEMA lineage_usage;
    END IF;
END $$;

CREATE TABLE lineage_usage.store_version (version int NOT NULL);

-- With room on its page, a row can take a new weight and leave the index alone.
CREATE TABLE lineage_usage.edges (
    source bytea NOT NULL,
    target bytea NOT NULL,
    weight float8 NOT NULL,
    PRIMARY KEY (source, target)
) WITH (fillfactor = 50);
