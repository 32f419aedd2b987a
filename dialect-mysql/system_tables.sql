-- Lists MySQL's own tables and views:
--     mysql -N < dialect-mysql/system_tables.sql > dialect-mysql/src/system_tables.txt
-- A line is a database, a relation and its columns. The names of information_schema ignore case, and are in lower case.
SET SESSION group_concat_max_len = 100000;
SELECT concat_ws(' ', table_schema, lower(table_name), group_concat(column_name ORDER BY ordinal_position SEPARATOR ' '))
FROM information_schema.columns
WHERE table_schema IN ('information_schema', 'mysql', 'performance_schema', 'sys')
GROUP BY table_schema, table_name
ORDER BY 1;
