//! Makes statements from the lines of `postgres.txt` and `mysql.txt`.
//!
//! - `[a|b|]` is one of its choices.
//! - `<name>` is one of the lines that start with `name:`. Each statement is a `<statement>`, after a few `<start>`s.
//! - `{table view}` is an object of one of these kinds that the server has, and now and then one that it lacks.
//!   A part, such as `{column}`, is one of the table or type that was chosen last. `{same}` is that table again.
//! - A `<saved>` is a query or a write, for a migration to break.
//! - A `<routine>` or a `<trigger>` is definitions and then a statement that runs their body, with ` ;; ` between them.
//! - A line that starts with `unknown:` has words of a server's error that the analysis does not foresee.

use std::collections::HashMap;

use fastrand::Rng;

use crate::objects::{Item, Objects};

const FIRST_STEPS: usize = 4;

pub struct Templates<'t>(HashMap<&'t str, Vec<&'t str>>);

/// One statement in the making.
struct Expansion<'a> {
    templates: &'a Templates<'a>,
    objects: &'a Objects,
    rng: &'a mut Rng,
    owner: String,
    /// It names a kind of object of which the server has none.
    is_idle: bool,
}

impl<'t> Templates<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut lines: HashMap<&str, Vec<&str>> = HashMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some((name, template)) = line.split_once(": ") {
                lines.entry(name).or_default().push(template);
            }
        }
        Self(lines)
    }

    pub fn statement(&self, step: usize, objects: &Objects, rng: &mut Rng) -> String {
        let template = if step < FIRST_STEPS {
            "<start>"
        } else {
            "<statement>"
        };
        self.expand(template, objects, rng)
    }

    pub fn expand(&self, template: &str, objects: &Objects, rng: &mut Rng) -> String {
        loop {
            let mut expansion = Expansion {
                templates: self,
                objects,
                rng,
                owner: String::new(),
                is_idle: false,
            };
            let sql = expansion.expand(template);
            if !expansion.is_idle || !sql.contains("  ") && !sql.ends_with(' ') && rng.u8(..20) == 0
            {
                return sql;
            }
        }
    }

    pub fn is_out_of_scope(&self, error: &str) -> bool {
        self.0["unknown"].iter().any(|words| error.contains(words))
    }
}

impl Expansion<'_> {
    fn expand(&mut self, mut template: &str) -> String {
        let mut sql = String::new();
        while let Some(start) = template.find(['[', '<', '{']) {
            sql += &template[..start];
            let rest = &template[start + 1..];
            let end;
            sql += &match &template[start..=start] {
                "[" => {
                    end = rest.find(']').unwrap();
                    let choices: Vec<&str> = rest[..end].split('|').collect();
                    let choice = self.rng.choice(choices).unwrap();
                    self.expand(choice)
                }
                "<" => {
                    end = rest.find('>').unwrap();
                    let choice = self.rng.choice(&self.templates.0[&rest[..end]]).unwrap();
                    self.expand(choice)
                }
                _ => {
                    end = rest.find('}').unwrap();
                    self.object(&rest[..end])
                }
            };
            template = &rest[end + 1..];
        }
        sql + template
    }

    fn object(&mut self, kinds: &str) -> String {
        if kinds == "same" {
            return self.owner.clone();
        }
        let fits = |item: &&Item| {
            kinds.split(' ').any(|kind| kind == item.kind)
                && (item.owner.is_empty() || item.owner == self.owner || self.owner.is_empty())
        };
        let candidates: Vec<&Item> = self.objects.iter().filter(fits).collect();
        let Some(item) = self.rng.choice(candidates) else {
            self.is_idle = true;
            return "absent".into();
        };
        if !item.owner.is_empty() {
            self.owner.clone_from(&item.owner);
        } else if matches!(
            &*item.kind,
            "table" | "view" | "matview" | "composite" | "domain"
        ) {
            self.owner.clone_from(&item.name);
        }
        item.name.clone()
    }
}
