//! Generates deterministic PostgreSQL queries. Every table and every query has the integer columns a, b and c.

use fastrand::Rng;

pub const TABLES: [&str; 3] = ["t", "u", "w"];
pub const COLUMNS: [&str; 3] = ["a", "b", "c"];

pub struct Generator {
    rng: Rng,
    /// Aliases are this and a number.
    prefix: &'static str,
    aliases: usize,
    ctes: Vec<String>,
}

/// The query with this seed. Another `prefix` gives the same query with other aliases.
pub fn query(seed: u64, prefix: &'static str) -> String {
    Generator {
        rng: Rng::with_seed(seed),
        prefix,
        aliases: 0,
        ctes: Vec::new(),
    }
    .query(2, &[])
}

impl Generator {
    /// `outer` holds the aliases of the queries around this one.
    fn query(&mut self, depth: u32, outer: &[String]) -> String {
        let Some(deeper) = depth.checked_sub(1) else {
            return self.select(0, outer);
        };
        match self.rng.u8(..14) {
            0..=2 => {
                let operation = self.pick(&[
                    "UNION",
                    "UNION ALL",
                    "UNION ALL",
                    "INTERSECT",
                    "INTERSECT ALL",
                    "EXCEPT",
                    "EXCEPT ALL",
                ]);
                format!(
                    "({}) {operation} ({})",
                    self.query(deeper, outer),
                    self.query(deeper, outer)
                )
            }
            3 => {
                let (name, body) = (self.alias(), self.query(deeper, outer));
                self.ctes.push(name.clone());
                let reader = self.select(deeper, outer);
                self.ctes.pop();
                format!("WITH {name} AS ({body}) {reader}")
            }
            4 => {
                let (name, table, join) = (
                    self.alias(),
                    self.pick(&TABLES),
                    self.pick(&["JOIN", "LEFT JOIN"]),
                );
                let step = format!(
                    "SELECT e.a, {name}.b, e.c FROM {name} {join} {table} e ON e.b = {name}.a"
                );
                format!(
                    "WITH RECURSIVE {name} AS ({} UNION {step}) SELECT * FROM {name}",
                    self.select(0, outer)
                )
            }
            5 => format!("{} ORDER BY 1, 2, 3 LIMIT 2", self.select(depth, outer)),
            _ => self.select(depth, outer),
        }
    }

    fn select(&mut self, depth: u32, outer: &[String]) -> String {
        let (from, own) = self.tables(depth, outer);
        let visible = [outer, &own].concat();
        let filter = if self.rng.bool() {
            format!(" WHERE {}", self.condition(depth, &visible))
        } else {
            String::new()
        };
        let (items, grouping) = match self.rng.u8(..10) {
            0..=2 => self.grouped(&own),
            3 if own.len() == 1 => ("*".into(), String::new()),
            _ => (
                COLUMNS
                    .map(|name| format!("{} AS {name}", self.value(depth, &own, &visible)))
                    .join(", "),
                String::new(),
            ),
        };
        format!(
            "SELECT {}{items} FROM {from}{filter}{grouping}",
            self.pick(&["DISTINCT ", "", "", ""])
        )
    }

    fn tables(&mut self, depth: u32, outer: &[String]) -> (String, Vec<String>) {
        let mut own = vec![self.alias()];
        let mut from = format!("{} {}", self.table(depth, outer), own[0]);
        while own.len() < 3 && self.rng.u8(..3) == 0 {
            let (alias, left) = (self.alias(), self.column(&own));
            let join = self.pick(&["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]);
            let table = match self.rng.u8(..5) {
                0 if matches!(join, "JOIN" | "LEFT JOIN") => {
                    format!("LATERAL ({})", self.query(0, &own))
                }
                _ => self.table(depth, outer),
            };
            own.push(alias.clone());
            let more = if join != "FULL JOIN" && self.rng.u8(..4) == 0 {
                format!(" AND {}", self.condition(depth, &own))
            } else {
                String::new()
            };
            from += &format!(
                " {join} {table} {alias} ON {left} = {alias}.{}{more}",
                self.pick(&COLUMNS)
            );
        }
        (from, own)
    }

    fn table(&mut self, depth: u32, outer: &[String]) -> String {
        match self.rng.u8(..3) {
            0 if depth > 0 => format!("({})", self.query(depth - 1, outer)),
            1 if !self.ctes.is_empty() => self.ctes[self.rng.usize(..self.ctes.len())].clone(),
            _ => self.pick(&TABLES).into(),
        }
    }

    /// A select list with aggregates, and the clauses after WHERE.
    fn grouped(&mut self, own: &[String]) -> (String, String) {
        let keys: Vec<String> = (0..self.rng.usize(..3)).map(|_| self.column(own)).collect();
        let item = |(index, name): (usize, &&str)| match keys
            .get(index)
            .or(keys.first().filter(|_| self.rng.bool()))
        {
            Some(key) if self.rng.u8(..6) > 0 => format!("{key} AS {name}"),
            _ => format!("{} AS {name}", self.aggregate(own)),
        };
        let items = COLUMNS
            .iter()
            .enumerate()
            .map(item)
            .collect::<Vec<_>>()
            .join(", ");
        let Some(first) = keys.first() else {
            return (items, String::new());
        };
        let list = if self.rng.u8(..10) == 0 {
            format!("ROLLUP ({})", keys.join(", "))
        } else {
            keys.join(", ")
        };
        let having = match self.rng.u8(..8) {
            0 => format!(" HAVING {} > 1", self.aggregate(own)),
            1 => format!(" HAVING {first} > 0"),
            _ => String::new(),
        };
        (items, format!(" GROUP BY {list}{having}"))
    }

    fn aggregate(&mut self, own: &[String]) -> String {
        let forms = [
            "sum(@)",
            "min(@)",
            "max(@)",
            "count(*)",
            "count(@)",
            "max(DISTINCT @)",
            "sum(@) FILTER (WHERE @ > 0)",
            "count(DISTINCT @)",
            "avg(@)::int",
        ];
        self.pick(&forms).replace('@', &self.column(own))
    }

    fn value(&mut self, depth: u32, own: &[String], visible: &[String]) -> String {
        match self.rng.u8(..24) {
            0 | 1 => format!("{} + {}", self.column(own), self.column(visible)),
            2 => format!(
                "CASE WHEN {} THEN {} ELSE 1 END",
                self.condition(depth, visible),
                self.column(own)
            ),
            3 => format!("coalesce({}, 0)", self.column(own)),
            4 if depth > 0 => format!(
                "(SELECT max(a) FROM ({}) s)",
                self.query(depth - 1, visible)
            ),
            5 => format!(
                "sum({}) OVER (PARTITION BY {})",
                self.column(own),
                self.column(own)
            ),
            _ => self.column(own),
        }
    }

    fn condition(&mut self, depth: u32, visible: &[String]) -> String {
        match self.rng.u8(..10) {
            0 => format!("NOT ({})", self.condition(depth, visible)),
            1 => format!(
                "({} {} {})",
                self.condition(depth, visible),
                self.pick(&["AND", "OR"]),
                self.condition(0, visible)
            ),
            2 => format!("({}) IS NOT TRUE", self.condition(depth, visible)),
            3 | 4 if depth > 0 => {
                format!(
                    "{}EXISTS ({})",
                    self.pick(&["", "NOT "]),
                    self.query(depth - 1, visible)
                )
            }
            5 | 6 if depth > 0 => {
                let (left, test) = (
                    self.column(visible),
                    self.pick(&["IN", "NOT IN", "> ANY", ">= ALL"]),
                );
                format!(
                    "{left} {test} (SELECT b FROM ({}) s)",
                    self.query(depth - 1, visible)
                )
            }
            _ => {
                format!(
                    "{} {} {}",
                    self.column(visible),
                    self.pick(&["=", "<=", "<>"]),
                    self.column(visible)
                )
            }
        }
    }

    fn column(&mut self, aliases: &[String]) -> String {
        format!(
            "{}.{}",
            aliases[self.rng.usize(..aliases.len())],
            self.pick(&COLUMNS)
        )
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("{}{}", self.prefix, self.aliases)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}
