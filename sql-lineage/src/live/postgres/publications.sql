-- A row filter and a list of columns came with PostgreSQL 15. Older servers lack `prqual` and `prattrs` in
-- pg_publication_rel, and those names then mean the NULLs of `absent`.
SELECT format('publication %I', pubname) AS name, concat(
    format('CREATE PUBLICATION %I', pubname),
    CASE WHEN puballtables THEN ' FOR ALL TABLES' END,
    (SELECT ' FOR TABLE ' || string_agg(concat(
        'ONLY ', prrelid::regclass,
        (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
         FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
        ' WHERE (' || pg_get_expr(prqual, prrelid) || ')'), ', ' ORDER BY oid)
     FROM pg_publication_rel WHERE prpubid = p.oid),
    format(' WITH (publish = %L)', concat_ws(', ',
        CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
        CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END))) AS sql
FROM pg_publication p, (SELECT NULL::pg_node_tree AS prqual, NULL::int2vector AS prattrs) absent
