//! Seeded scripts of routines and triggers, in PL/pgSQL or as MySQL's stored programs.
//!
//! Values come from the table `source`. Each INSERT into `sink` has a column of its own, so that no edge can stand in
//! for another. `main` calls the procedure `p` and the function `f`, and writes `watched`, which has two triggers.

use fastrand::Rng;
use sql_lineage::Dialect;

/// The columns of `source` are `c0` and so on, and each holds one of these.
pub const MARKERS: [char; 12] = ['α', 'β', 'γ', 'δ', 'ε', 'ζ', 'η', 'θ', 'κ', 'λ', 'μ', 'π'];

/// The columns of `sink` are `w0` and so on.
pub const SINKS: usize = 60;

/// The statements that define the routines and triggers.
pub fn definitions(seed: u64, dialect: Dialect) -> Vec<String> {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        is_mysql: dialect == Dialect::MySql,
        routine: Routine::Function,
        loops: Vec::new(),
        names: 0,
        sinks: 0,
    };
    let event = writer.pick(&["INSERT", "INSERT", "UPDATE"]);
    let function = writer.body(Routine::Function);
    let procedure = writer.body(Routine::Procedure);
    let before = writer.body(Routine::Before);
    let after = writer.body(Routine::After);
    let main = writer.body(Routine::Main);
    let parameters = "(a text, INOUT b text, OUT c text)";
    if writer.is_mysql {
        return vec![
            format!("CREATE FUNCTION f(a text, b text) RETURNS text READS SQL DATA {function}"),
            format!("CREATE PROCEDURE p{parameters} {procedure}"),
            format!("CREATE TRIGGER early BEFORE {event} ON watched FOR EACH ROW {before}"),
            format!("CREATE TRIGGER late AFTER {event} ON watched FOR EACH ROW {after}"),
            format!("CREATE PROCEDURE main() {main}"),
        ];
    }
    vec![
        format!(
            "CREATE FUNCTION f(a text, b text) RETURNS text LANGUAGE plpgsql AS $$ {function} $$"
        ),
        format!("CREATE PROCEDURE p{parameters} LANGUAGE plpgsql AS $$ {procedure} $$"),
        format!("CREATE FUNCTION early() RETURNS trigger LANGUAGE plpgsql AS $$ {before} $$"),
        format!("CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ {after} $$"),
        format!(
            "CREATE TRIGGER early BEFORE {event} ON watched FOR EACH ROW EXECUTE FUNCTION early()"
        ),
        format!(
            "CREATE TRIGGER late AFTER {event} ON watched FOR EACH ROW EXECUTE FUNCTION late()"
        ),
        format!("CREATE PROCEDURE main() LANGUAGE plpgsql AS $$ {main} $$"),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Routine {
    Function,
    Procedure,
    Before,
    After,
    Main,
}

struct Writer {
    rng: Rng,
    is_mysql: bool,
    routine: Routine,
    /// The labels of the loops around the point at hand.
    loops: Vec<String>,
    /// How many labels and the like have been made up.
    names: usize,
    sinks: usize,
}

impl Writer {
    fn body(&mut self, routine: Routine) -> String {
        self.routine = routine;
        let [first, second] = [self.lookup(), self.lookup()];
        let mut commands = self.commands(2) + &self.commands(usize::from(routine == Routine::Main));
        // An error that no handler takes would leave nothing to look at.
        if routine == Routine::Main || self.rng.bool() {
            commands = self.with_handler(&commands);
        }
        commands += &self.commands(0);
        for variable in self.variables() {
            if routine == Routine::Main || (routine != Routine::Function && self.rng.u8(..4) == 0) {
                commands += &self.keep(variable);
            }
        }
        if !self.is_mysql || routine == Routine::Function {
            commands += &self.leave();
        }
        if self.is_mysql {
            format!(
                "whole: BEGIN DECLARE n int DEFAULT 0; DECLARE v0 text DEFAULT {first}; \
                 DECLARE v1 text DEFAULT {second}; DECLARE v2 text;\n{commands} END"
            )
        } else {
            format!(
                "DECLARE n int := 0; v0 text := {first}; v1 text := {second}; v2 text; r watched; q watched%ROWTYPE; \
                 BEGIN\n{commands} END"
            )
        }
    }

    fn commands(&mut self, depth: usize) -> String {
        let count = self.rng.usize(1..4);
        (0..count).map(|_| self.command(depth) + "\n").collect()
    }

    fn command(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.u8(..5) < 3 {
            return self.simple_command();
        }
        let depth = depth - 1;
        match self.rng.u8(..9) {
            0 => format!(
                "IF {} THEN {} END IF;",
                self.condition(),
                self.commands(depth)
            ),
            1 => {
                let [first, second] = [self.commands(depth), self.commands(depth)];
                format!("IF {} THEN {first} ELSE {second} END IF;", self.condition())
            }
            2 => {
                let [first, second] = [self.commands(depth), self.commands(depth)];
                format!("CASE n % 2 WHEN 0 THEN {first} ELSE {second} END CASE;")
            }
            3 => self.counted_loop(depth),
            4 | 5 => self.cursor_loop(depth),
            6 => {
                let (value, commands) = (self.lookup(), self.commands(depth));
                self.block(&format!("v1 text DEFAULT {value};"), &commands)
            }
            _ => {
                let commands = self.commands(depth) + &self.failure() + &self.commands(0);
                self.with_handler(&commands)
            }
        }
    }

    fn simple_command(&mut self) -> String {
        let (target, other) = self.two_variables();
        let [value, second] = [self.value(), self.value()];
        let is_main = self.routine == Routine::Main;
        let is_procedure = is_main || self.routine == Routine::Procedure;
        match self.rng.u8(..16) {
            0 | 1 if self.routine != Routine::Function => self.keep(&value),
            2 | 3 => {
                let [first, second] = [self.column_or_value(), self.column_or_value()];
                let (first_target, second_target) = self.two_plain_variables();
                let key = self.rng.u8(..3);
                format!(
                    "SELECT {first}, {second} INTO {first_target}, {second_target} FROM source WHERE k = {key};"
                )
            }
            4 if self.is_mysql => format!("SET {target} = {value}, {other} = {second};"),
            4 => match self.rng.u8(..3) {
                0 => format!("r := ROW({value}, {second});"),
                1 => format!("SELECT {value}, {second} INTO q;"),
                _ => self.pick(&["r := q;", "q := r;"]).into(),
            },
            5 | 6 if is_main => {
                let (inout, out) = self.two_plain_variables();
                format!("CALL p({value}, {inout}, {out});")
            }
            7 | 8 if is_main => format!(
                "INSERT INTO watched VALUES ({value}, {second}); UPDATE watched SET y = {};",
                self.value()
            ),
            9 if is_procedure => self.dynamic(&value),
            10 if is_procedure => self.through_temporary_table(target, &value),
            11 if !self.loops.is_empty() => {
                let label = self.loops[self.rng.usize(..self.loops.len())].clone();
                let verbs = if self.is_mysql {
                    ["LEAVE", "ITERATE"]
                } else {
                    ["EXIT", "CONTINUE"]
                };
                format!(
                    "IF {} THEN {} {label}; END IF;",
                    self.condition(),
                    self.pick(&verbs)
                )
            }
            12 if !is_main => format!("IF {} THEN {} END IF;", self.condition(), self.leave()),
            13 if !is_main && self.rng.bool() => self.failure(),
            _ => self.assign(target, &value),
        }
    }

    fn counted_loop(&mut self, depth: usize) -> String {
        let (label, commands) = self.loop_body(depth);
        let count = self.assign(&format!("i{label}"), &format!("i{label} + 1"));
        let (last, commands) = (self.rng.u8(..4), format!("{count} {commands}"));
        let repeated = match (self.is_mysql, self.rng.bool()) {
            (true, true) => format!("{label}: WHILE i{label} < {last} DO {commands} END WHILE;"),
            (true, false) => format!(
                "{label}: REPEAT IF i{label} > 3 THEN LEAVE {label}; END IF; {commands} UNTIL i{label} > {last} END REPEAT;"
            ),
            (false, true) => {
                format!("<<{label}>> WHILE i{label} < {last} LOOP {commands} END LOOP;")
            }
            (false, false) => format!("<<{label}>> FOR j IN 1..{last} LOOP {commands} END LOOP;"),
        };
        self.block(&format!("i{label} int DEFAULT 0;"), &repeated)
    }

    fn cursor_loop(&mut self, depth: usize) -> String {
        let [first, second] = [self.column_or_value(), self.column_or_value()];
        let query = format!(
            "SELECT {first}, {second} FROM source WHERE k <= {}",
            self.rng.u8(..3)
        );
        let (label, commands) = self.loop_body(depth);
        let targets = if self.is_mysql {
            self.pick(&["v0, v1", "v2, v0", "v1, v2"])
        } else {
            self.pick(&["v0, v1", "v2, r.x", "r", "q"])
        };
        let fetch = format!("FETCH each_row INTO {targets};");
        if self.is_mysql {
            let rounds = match self.rng.bool() {
                true => {
                    format!("LOOP {fetch} IF done THEN LEAVE {label}; END IF; {commands} END LOOP;")
                }
                // The last round has the values of the one before, or those from before the loop.
                false => format!("WHILE NOT done DO {fetch} {commands} END WHILE;"),
            };
            return format!(
                "BEGIN DECLARE done int DEFAULT 0; DECLARE each_row CURSOR FOR {query}; \
                 DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1; OPEN each_row; {label}: {rounds} END;"
            );
        }
        if self.rng.bool() {
            return format!("<<{label}>> FOR {targets} IN {query} LOOP {commands} END LOOP;");
        }
        format!(
            "DECLARE each_row refcursor; BEGIN OPEN each_row FOR {query}; \
             <<{label}>> LOOP {fetch} EXIT WHEN NOT FOUND; {commands} END LOOP; END;"
        )
    }

    fn loop_body(&mut self, depth: usize) -> (String, String) {
        let label = self.new_name("l");
        self.loops.push(label.clone());
        let commands = self.commands(depth) + &self.assign("n", "n + 1");
        self.loops.pop();
        (label, commands)
    }

    fn with_handler(&mut self, commands: &str) -> String {
        let (target, _) = self.two_plain_variables();
        let mut handler = match (self.rng.bool(), self.is_mysql) {
            (true, true) => format!("GET STACKED DIAGNOSTICS CONDITION 1 {target} = MESSAGE_TEXT;"),
            (true, false) => format!("{target} := SQLERRM;"),
            (false, _) => String::new(),
        };
        let ((variable, _), value) = (self.two_variables(), self.value());
        handler += &self.assign(variable, &value);
        if self.routine != Routine::Function {
            let (kept, _) = self.two_variables();
            handler += &self.keep(kept);
        }
        if !self.is_mysql {
            return format!("BEGIN {commands} EXCEPTION WHEN OTHERS THEN {handler} END;");
        }
        let action = self.pick(&["EXIT", "CONTINUE"]);
        format!(
            "BEGIN DECLARE {action} HANDLER FOR SQLEXCEPTION BEGIN {handler} END; {commands} END;"
        )
    }

    /// A statement that may fail: an error of the body's own, or a subquery with two rows.
    fn failure(&mut self) -> String {
        let (target, _) = self.two_variables();
        let message = self.pick(&["v0", "v1"]);
        let fails = match (self.rng.bool(), self.is_mysql) {
            (true, true) => format!("SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = {message};"),
            (true, false) => format!("RAISE EXCEPTION 'bad %', {message};"),
            (false, _) => {
                let column = self.column();
                self.assign(target, &format!("(SELECT {column} FROM source)"))
            }
        };
        match self.rng.bool() {
            true => fails,
            false => format!("IF {} THEN {fails} END IF;", self.condition()),
        }
    }

    fn dynamic(&mut self, value: &str) -> String {
        let (column, sink) = (self.column(), self.sink());
        let (target, _) = self.two_plain_variables();
        let run = "PREPARE s FROM @text; EXECUTE s";
        match (self.is_mysql, self.rng.u8(..3)) {
            (true, 0) => format!(
                "SET @text = concat('INSERT INTO sink ({sink}) SELECT ', '{column}', ' FROM source'); {run};"
            ),
            (true, 1) => format!(
                "SET @u1 = {value}, @text = 'INSERT INTO sink ({sink}) VALUES (?)'; {run} USING @u1;"
            ),
            (true, _) => {
                format!("SET @text = concat('SELECT ', quote({target}), ' INTO @u0'); {run};")
            }
            (false, 0) => {
                format!("EXECUTE format('SELECT %I FROM source', '{column}') INTO {target};")
            }
            (false, 1) => format!("EXECUTE 'INSERT INTO sink ({sink}) VALUES ($1)' USING {value};"),
            (false, _) => format!("EXECUTE 'SELECT ' || quote_nullable({value}) INTO {target};"),
        }
    }

    fn through_temporary_table(&mut self, target: &str, value: &str) -> String {
        let (table, column) = (self.new_name("scratch"), self.column());
        let read = self.assign(target, &format!("(SELECT max(x) FROM {table})"));
        let (keyword, engine) = if self.is_mysql {
            ("TEMPORARY", "ENGINE = MEMORY")
        } else {
            ("", "")
        };
        let fill = match self.rng.bool() {
            true => format!("INSERT INTO {table} VALUES ({value});"),
            false => format!("INSERT INTO {table} SELECT {column} FROM source;"),
        };
        let drop = match self.rng.bool() {
            true => format!("DROP {keyword} TABLE {table};"),
            false => String::new(),
        };
        format!(
            "CREATE TEMPORARY TABLE IF NOT EXISTS {table} (x varchar(99)) {engine}; {fill} {read} {drop}"
        )
    }

    fn block(&self, declaration: &str, commands: &str) -> String {
        match self.is_mysql {
            true => format!("BEGIN DECLARE {declaration} {commands} END;"),
            false => format!("DECLARE {declaration} BEGIN {commands} END;"),
        }
    }

    fn leave(&mut self) -> String {
        match (self.routine, self.is_mysql) {
            (Routine::Function, _) => format!("RETURN {};", self.value()),
            (_, true) => "LEAVE whole;".into(),
            (Routine::Before, false) => format!("RETURN {};", self.pick(&["NEW", "NEW", "r"])),
            (Routine::After, false) => "RETURN NULL;".into(),
            _ => "RETURN;".into(),
        }
    }

    fn assign(&self, target: &str, value: &str) -> String {
        match self.is_mysql {
            true => format!("SET {target} = {value};"),
            false => format!("{target} := {value};"),
        }
    }

    fn keep(&mut self, value: &str) -> String {
        format!("INSERT INTO sink ({}) VALUES ({value});", self.sink())
    }

    fn sink(&mut self) -> String {
        self.sinks += 1;
        format!("w{}", self.sinks % SINKS)
    }

    fn condition(&mut self) -> &'static str {
        self.pick(&["n % 2 = 0", "n % 2 = 1", "n > 1", "v2 IS NULL", "v0 < v1"])
    }

    fn value(&mut self) -> String {
        let (first, second) = self.two_variables();
        match self.rng.u8(..9) {
            0 | 1 => self.lookup(),
            2 => format!("left(concat_ws('', {first}, {second}), 20)"),
            3 if self.routine != Routine::Function => format!("f({first}, {second})"),
            4 | 5 if matches!(self.routine, Routine::Before | Routine::After) => {
                self.pick(&["NEW.x", "NEW.y"]).into()
            }
            _ => first.into(),
        }
    }

    fn column_or_value(&mut self) -> String {
        match self.rng.bool() {
            true => self.column(),
            false => self.two_variables().0.into(),
        }
    }

    fn lookup(&mut self) -> String {
        format!("(SELECT {} FROM source WHERE k = 1)", self.column())
    }

    fn column(&mut self) -> String {
        format!("c{}", self.rng.usize(..MARKERS.len()))
    }

    /// All that can be assigned.
    fn variables(&self) -> Vec<&'static str> {
        let mut variables = vec!["v0", "v1", "v2"];
        variables.extend(if self.is_mysql {
            &["@u0", "@u1"][..]
        } else {
            &["r.x", "r.y", "q.x"]
        });
        variables.extend(match self.routine {
            Routine::Function => &["a", "b"][..],
            Routine::Procedure => &["a", "b", "c"],
            Routine::Before => &["NEW.x", "NEW.y"],
            Routine::After | Routine::Main => &[],
        });
        variables
    }

    fn two_variables(&mut self) -> (&'static str, &'static str) {
        let mut variables = self.variables();
        self.rng.shuffle(&mut variables);
        (variables[0], variables[1])
    }

    /// Two that are no fields, which not every statement can assign.
    fn two_plain_variables(&mut self) -> (&'static str, &'static str) {
        let mut variables = self.variables();
        variables.retain(|name| !name.contains('.'));
        self.rng.shuffle(&mut variables);
        (variables[0], variables[1])
    }

    fn new_name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}
