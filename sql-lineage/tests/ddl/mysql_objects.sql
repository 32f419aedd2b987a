-- The objects of the current database: kind, owner, name and detail.
SELECT IF(table_type = 'VIEW', 'view', 'table'), '', concat(table_schema, '.', table_name), ''
FROM information_schema.tables WHERE table_schema = database()
UNION ALL
SELECT 'column', concat(table_schema, '.', table_name), column_name,
       concat_ws(' ', ordinal_position, column_type, IF(is_nullable = 'NO', 'required', NULL),
                 IF(column_default IS NOT NULL OR extra LIKE '%auto_increment%', 'default', NULL),
                 IF(generation_expression <> '', 'generated', NULL),
                 IF(extra LIKE '%INVISIBLE%', 'invisible', NULL))
FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_schema = database() AND table_type <> 'VIEW'
UNION ALL
SELECT 'index', concat(table_schema, '.', table_name), index_name,
       concat(CASE WHEN index_name = 'PRIMARY' THEN 'primary ' WHEN min(non_unique) THEN 'plain ' ELSE 'unique ' END,
              coalesce(group_concat(column_name ORDER BY seq_in_index), ''))
FROM information_schema.statistics WHERE table_schema = database() GROUP BY table_schema, table_name, index_name
UNION ALL
SELECT 'check', concat(table_schema, '.', table_name), constraint_name, ''
FROM information_schema.table_constraints WHERE table_schema = database() AND constraint_type = 'CHECK'
UNION ALL
SELECT 'foreign', concat(table_schema, '.', table_name), constraint_name,
       concat(group_concat(column_name ORDER BY ordinal_position), ' ', table_schema, '.', min(referenced_table_name))
FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_name IS NOT NULL
GROUP BY table_schema, table_name, constraint_name
UNION ALL
SELECT lower(routine_type), '', concat(routine_schema, '.', routine_name),
       coalesce((SELECT group_concat(dtd_identifier ORDER BY ordinal_position SEPARATOR ', ')
                 FROM information_schema.parameters p
                 WHERE specific_schema = database() AND p.specific_name = r.routine_name
                   AND p.routine_type = r.routine_type AND ordinal_position > 0), '')
FROM information_schema.routines r WHERE routine_schema = database()
UNION ALL
SELECT 'trigger', concat(trigger_schema, '.', event_object_table), trigger_name, ''
FROM information_schema.triggers WHERE trigger_schema = database()
UNION ALL
SELECT 'event', '', concat(event_schema, '.', event_name), ''
FROM information_schema.events WHERE event_schema = database()
