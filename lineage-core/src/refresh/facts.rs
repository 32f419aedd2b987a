//! What is known of each term: which others it equals, and whether it can read the clock as a date.

use std::mem::{Discriminant, discriminant};
use std::ops::Index;

use hashbrown::{HashMap, HashSet};

use super::{OperatorLog, TermId, TermKind};
use crate::symbol::Symbol;

/// What is known of one term.
#[derive(Clone, Copy, Debug)]
pub(super) struct TermFacts {
    /// The first term with the same operators, functions, literals and columns. Two terms are equal if this is.
    pub canonical: TermId,
    /// The first term that it is made of. If that stands before a subquery, a name in the subquery is correlated.
    pub oldest: TermId,
    /// It is the same in every row.
    pub is_constant: bool,
    /// A string with a time word that may be, or be in, its value.
    time_word: Option<TermId>,
    /// It is a bare string, and so takes the type that is wanted of it.
    is_untyped: bool,
    may_be_date: bool,
}

/// The facts of each term of a log.
pub(super) struct FactTable<'a> {
    log: &'a OperatorLog,
    facts: Vec<TermFacts>,
}

/// What two terms have in common if they are equal.
#[derive(PartialEq, Eq, Hash)]
struct Fingerprint {
    kind: Discriminant<TermKind>,
    spelling: Vec<Symbol>,
    /// For CASE, the number of conditions and whether it has ELSE.
    layout: Option<(usize, bool)>,
    operands: Vec<TermId>,
}

impl<'a> FactTable<'a> {
    pub fn new(log: &'a OperatorLog) -> Self {
        let evidence = ColumnEvidence::new(log);
        let mut table = Self {
            log,
            facts: Vec::with_capacity(log.terms.len()),
        };
        let mut seen: HashMap<Fingerprint, TermId> = HashMap::new();
        for id in (0..log.terms.len()).map(TermId::at) {
            let mut facts = table.derive(id);
            if let Some(meaning) = evidence.meaning_of(id) {
                facts.canonical = table[meaning].canonical;
            } else if let Some(fingerprint) = table.fingerprint(id) {
                facts.canonical = *seen.entry(fingerprint).or_insert(id);
            }
            table.facts.push(facts);
        }
        table
    }

    /// The strings with a time word that the term `id` itself may turn into dates.
    ///
    /// ```sql
    /// day IN ('today', 'yesterday')                     -- both: an operand takes the type that is wanted
    /// CASE WHEN a THEN 'today' ELSE day END             -- it takes the type of the other result
    /// CASE WHEN a THEN 'today' ELSE 'older' END         -- none: all the results are text
    /// 'now'::text                                       -- none
    /// ('now'::text)::date                               -- the outer cast reads the text as a date
    /// ```
    pub fn time_words_read_by(&self, id: TermId) -> Vec<TermId> {
        let term = &self.log[id];
        let converted = match term.kind {
            TermKind::Cast {
                may_be_date: true, ..
            } => return Vec::from_iter(self.first_time_word(&term.operands)),
            TermKind::Call(ref call) if call.is_date_cast => {
                return Vec::from_iter(self.first_time_word(&term.operands));
            }
            TermKind::Case { conditions, .. } if !self[id].may_be_date => {
                &term.operands[..conditions]
            }
            TermKind::OneOf if self[id].may_be_date => &term.operands[..],
            TermKind::Case { .. }
            | TermKind::Operation(_)
            | TermKind::Quantified
            | TermKind::Call(_) => &term.operands[..],
            _ => &[],
        };
        self.untyped_time_words(converted)
    }

    /// The bare strings with a time word among `terms`.
    pub fn untyped_time_words(&self, terms: &[TermId]) -> Vec<TermId> {
        let untyped = terms.iter().filter(|&&term| self[term].is_untyped);
        untyped.filter_map(|&term| self[term].time_word).collect()
    }

    fn first_time_word(&self, terms: &[TermId]) -> Option<TermId> {
        terms.iter().find_map(|&term| self[term].time_word)
    }

    /// The facts of `id` from those of its operands, as if no other term were equal to it.
    fn derive(&self, id: TermId) -> TermFacts {
        let term = &self.log[id];
        let operands = || term.operands.iter().map(|&operand| self[operand]);
        let any_may_be_date = |terms: &[TermId]| terms.iter().any(|&term| self[term].may_be_date);
        let mut facts = TermFacts {
            canonical: id,
            oldest: operands().map(|facts| facts.oldest).min().unwrap_or(id),
            is_constant: operands().all(|facts| facts.is_constant),
            time_word: self.first_time_word(&term.operands),
            is_untyped: false,
            may_be_date: true,
        };
        match &term.kind {
            TermKind::Constant(_) | TermKind::TextOperation(_) => facts.may_be_date = false,
            TermKind::String { time_word, .. } => {
                facts.time_word = time_word.map(|_| id);
                facts.is_untyped = true;
                facts.may_be_date = false;
            }
            TermKind::Column => {
                facts.oldest = id;
                facts.is_constant = false;
                facts.may_be_date = term.operands.is_empty() || any_may_be_date(&term.operands);
            }
            TermKind::Reference | TermKind::OneOf => {
                facts.may_be_date = any_may_be_date(&term.operands);
            }
            TermKind::Case { conditions, .. } => {
                let results = &term.operands[*conditions..];
                facts.time_word = self.first_time_word(results);
                facts.may_be_date = any_may_be_date(results);
            }
            TermKind::Cast { may_be_date, .. } => facts.may_be_date = *may_be_date,
            TermKind::Subquery(subquery) => {
                facts.is_constant = false;
                facts.time_word = subquery.value.and_then(|value| self[value].time_word);
            }
            TermKind::LaterAlias | TermKind::Variable(_) | TermKind::Call(_) => {
                facts.is_constant = false;
            }
            _ => {}
        }
        facts
    }

    /// `None` for a term that equals only itself.
    fn fingerprint(&self, id: TermId) -> Option<Fingerprint> {
        let term = &self.log[id];
        let mut fingerprint = Fingerprint {
            kind: discriminant(&term.kind),
            spelling: Vec::new(),
            layout: None,
            operands: Vec::from_iter(term.operands.iter().map(|&term| self[term].canonical)),
        };
        match &term.kind {
            TermKind::Constant(text)
            | TermKind::String { text, .. }
            | TermKind::ColumnNamed(text)
            | TermKind::Operation(text)
            | TermKind::TextOperation(text)
            | TermKind::Cast {
                data_type: text, ..
            } => fingerprint.spelling.push(*text),
            TermKind::Call(call) => {
                fingerprint.spelling.push(call.name);
                fingerprint.spelling.extend(&call.words);
            }
            TermKind::Case {
                conditions,
                has_else,
            } => fingerprint.layout = Some((*conditions, *has_else)),
            TermKind::Ambiguous | TermKind::And | TermKind::Or | TermKind::Not => {}
            _ => return None,
        }
        Some(fingerprint)
    }
}

impl Index<TermId> for FactTable<'_> {
    type Output = TermFacts;

    fn index(&self, term: TermId) -> &TermFacts {
        &self.facts[term.index()]
    }
}

/// What a statement itself shows of the tables whose columns are unknown.
///
/// ```sql
/// SELECT t.a + 1 FROM t, u GROUP BY a + 1     -- t has an a, so the bare a is t.a
/// SELECT abs(a) AS a FROM t, u GROUP BY a     -- t or u has an a, so the key is not the alias
/// SELECT abs(b) AS a FROM t, u GROUP BY a     -- nothing shows that, so the key is taken for the alias
/// ```
struct ColumnEvidence<'a> {
    log: &'a OperatorLog,
    /// The run of unknown columns and the name of each column that must exist.
    certain: HashSet<(TermId, Symbol)>,
    /// The same for each candidate of an ambiguous name.
    possible: HashSet<(TermId, Symbol)>,
}

impl<'a> ColumnEvidence<'a> {
    fn new(log: &'a OperatorLog) -> Self {
        let mut certain = HashSet::new();
        let mut possible = HashSet::new();
        for term in &log.terms {
            let columns = term.operands.iter().filter_map(|&id| named_column(log, id));
            match term.kind {
                TermKind::Reference => certain.extend(columns),
                TermKind::Ambiguous => possible.extend(columns),
                _ => {}
            }
        }
        Self {
            log,
            certain,
            possible,
        }
    }

    /// The one operand that the term `id` stands for, if it is a name and that can be told.
    fn meaning_of(&self, id: TermId) -> Option<TermId> {
        let term = &self.log[id];
        match (&term.kind, &term.operands[..]) {
            (TermKind::Reference, &[meaning]) => Some(meaning),
            (TermKind::Ambiguous, columns) => self.first_in(&self.certain, columns),
            (TermKind::AliasOrColumn, [alias, columns @ ..]) => {
                let may_be_column = self.first_in(&self.possible, columns).is_some();
                self.first_in(&self.certain, columns)
                    .or((!may_be_column).then_some(*alias))
            }
            _ => None,
        }
    }

    fn first_in(&self, set: &HashSet<(TermId, Symbol)>, columns: &[TermId]) -> Option<TermId> {
        columns
            .iter()
            .copied()
            .find(|&id| named_column(self.log, id).is_some_and(|column| set.contains(&column)))
    }
}

/// The run of unknown columns and the name of the term `id`, if it is a [`TermKind::ColumnNamed`].
fn named_column(log: &OperatorLog, id: TermId) -> Option<(TermId, Symbol)> {
    match (&log[id].kind, &log[id].operands[..]) {
        (&TermKind::ColumnNamed(name), &[run]) => Some((run, name)),
        _ => None,
    }
}
