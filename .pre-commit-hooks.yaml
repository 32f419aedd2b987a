- id: lineage-check
  name: lineage check
  description: Refuses a new migration that breaks something. It needs `lineage` on the PATH, and a lineage.toml.
  entry: lineage check
  args: [--since, HEAD]
  language: system
  files: (?i)(\.(sql|ddl|psql|pgsql|mysql)|(^|/)(lineage\.toml|sqitch\.plan))$
  pass_filenames: false
