//! Which function or operator of a name a call means, by the types of its arguments.

use super::signatures::TypeCategory;
use super::{Conversion, ValueType};
use crate::data_type::DataType;
use crate::schema::{Argument, Mode, ObjectId, Schema};

/// Whether a name is called as a function or written as an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callable {
    /// `f(a)`.
    Function,
    /// `a + b`.
    Operator,
}

/// One routine that a call could mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overload {
    /// The type that it wants of each argument of the call.
    pub takes: Vec<DataType>,
    /// The type of its result, if that is known.
    pub returns: Option<DataType>,
    /// Its object, unless it is built in.
    pub routine: Option<ObjectId>,
}

/// What the server makes of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// It means this overload, in which the types of the arguments have taken the place of `anyelement` and its like.
    Found(Overload),
    /// Some type is unknown, so it may mean one of several. The result is this, if they agree on it.
    Open(ValueType),
    /// No overload takes the arguments.
    NoneFits,
    /// Several take them equally well.
    Ambiguous,
}

/// All that the meaning of a call depends on, besides the overloads of its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Question {
    callable: Callable,
    /// The types of its arguments.
    given: Vec<ValueType>,
    /// An extension may have overloads for them that are not known.
    may_be_foreign: bool,
}

impl Schema {
    /// What a call of `name` means, among the built-in overloads and the user's `routines`.
    pub fn resolve_call(
        &self,
        callable: Callable,
        built_in: Option<&str>,
        routines: &[ObjectId],
        arguments: &[Argument],
    ) -> Resolution {
        let given = self.argument_types(arguments);
        // An extension brings overloads for its types, so `hstore -> text` fits though nothing listed does.
        let has_foreign_type = (arguments.iter().zip(&given)).any(|(argument, given)| {
            argument.data_type.known().is_some() && *given == ValueType::Unknown
        });
        let may_be_foreign = has_foreign_type
            || (given.contains(&ValueType::Unknown) && built_in.is_some() && self.has_extensions());
        let question = Question {
            callable,
            given,
            may_be_foreign,
        };
        let own = self.overloads_of(routines, arguments);
        let (Some(signatures), Some(name)) = (self.rules().signatures, built_in) else {
            return self.choose(Vec::new(), own, &question);
        };
        let Some(line) = signatures.routines(callable, name) else {
            return self.choose(Vec::new(), own, &question);
        };
        // The list has no names of parameters.
        if line.is_unlisted() || arguments.iter().any(|argument| argument.name.is_some()) {
            return Resolution::Open(ValueType::Unknown);
        }
        let is_built_in = |given: &ValueType| {
            (given.known()).is_none_or(|known| signatures.has_type(known.as_str()))
        };
        if own.is_empty() && question.given.iter().all(is_built_in) {
            return line.answer(&question, || {
                self.choose(line.overloads(arguments.len()), Vec::new(), &question)
            });
        }
        self.choose(line.overloads(arguments.len()), own, &question)
    }

    /// Chooses among the `built_in` overloads and the user's `own`.
    fn choose(
        &self,
        built_in: Vec<Overload>,
        own: Vec<Overload>,
        question: &Question,
    ) -> Resolution {
        let mut overloads = built_in;
        for own in own {
            // The server's own come first in the search path.
            if overloads
                .iter()
                .all(|other| other.routine.is_some() || other.takes != own.takes)
            {
                overloads.push(own);
            }
        }
        let (given, may_be_foreign) = (&question.given, question.may_be_foreign);
        let is_open = given.contains(&ValueType::Unknown);
        let best = self.narrow(overloads, given, question.callable);
        let mut bound = best
            .iter()
            .filter_map(|overload| self.bind(overload, given));
        match (bound.next(), best.len()) {
            (None, _) if !is_open || !may_be_foreign => Resolution::NoneFits,
            (Some(only), 1) if !is_open => Resolution::Found(only),
            (Some(_), _) if !is_open => Resolution::Ambiguous,
            (Some(first), _)
                if !may_be_foreign && bound.all(|other| other.returns == first.returns) =>
            {
                Resolution::Open(first.returns.into())
            }
            _ => Resolution::Open(ValueType::Unknown),
        }
    }

    /// Those of the user's `routines` that fit a call best. There are several if the types that would tell are unknown.
    pub fn best_overloads(&self, routines: &[ObjectId], arguments: &[Argument]) -> Vec<ObjectId> {
        let mut overloads = self.overloads_of(routines, arguments);
        if overloads.len() > 1 {
            // Where the schema does not understand a type, its name still tells.
            let is_exact = |overload: &Overload| {
                let mut pairs = overload.takes.iter().zip(arguments);
                pairs.all(|(wanted, argument)| {
                    argument
                        .data_type
                        .known()
                        .is_some_and(|given| given.without_modifier() == *wanted)
                })
            };
            let mut best: Vec<Overload> = overloads
                .iter()
                .filter(|overload| is_exact(overload))
                .cloned()
                .collect();
            if best.is_empty() {
                best = self.narrow(
                    overloads.clone(),
                    &self.argument_types(arguments),
                    Callable::Function,
                );
            }
            // A call that the server would refuse is still followed, since a cast of the user's may make it work.
            if !best.is_empty() {
                overloads = best;
            }
        }
        overloads
            .into_iter()
            .filter_map(|overload| overload.routine)
            .collect()
    }

    /// Those of `routines` that have a parameter for each argument.
    fn overloads_of(&self, routines: &[ObjectId], arguments: &[Argument]) -> Vec<Overload> {
        let mut overloads = Vec::new();
        for &id in routines {
            let Some((routine, slots)) = self[id]
                .routine()
                .and_then(|routine| Some((routine, routine.match_arguments(arguments)?)))
            else {
                continue;
            };
            let mut takes = Vec::with_capacity(slots.len());
            for (argument, slot) in arguments.iter().zip(slots) {
                let parameter = &routine.parameters[slot];
                let declared = parameter
                    .data_type
                    .as_ref()
                    .map_or("any".into(), DataType::without_modifier);
                let is_array = argument
                    .data_type
                    .known()
                    .is_some_and(|given| given.element().is_some());
                takes.push(match parameter.mode {
                    Mode::Variadic if !is_array => declared
                        .element()
                        .filter(|_| argument.data_type != ValueType::Unknown)
                        .unwrap_or("any".into()),
                    _ => declared,
                });
            }
            overloads.push(Overload {
                takes,
                returns: routine
                    .value_type()
                    .map(|returns| returns.without_modifier()),
                routine: Some(id),
            });
        }
        overloads
    }

    /// The types of `arguments` with no length or precision. One that the schema does not understand is unknown.
    fn argument_types(&self, arguments: &[Argument]) -> Vec<ValueType> {
        let plain = |argument: &Argument| match &argument.data_type {
            ValueType::Untyped => ValueType::Untyped,
            given => self
                .understood(given)
                .map(DataType::without_modifier)
                .into(),
        };
        arguments.iter().map(plain).collect()
    }

    /// Keeps the overloads that fit best, in the steps of PostgreSQL's chapter "Type Conversion".
    fn narrow(
        &self,
        mut overloads: Vec<Overload>,
        given: &[ValueType],
        callable: Callable,
    ) -> Vec<Overload> {
        // In `price = '1'`, the string is first taken to be of the other operand's type.
        let assumed = match (callable, given) {
            (
                Callable::Operator,
                [ValueType::Known(other), ValueType::Untyped]
                | [ValueType::Untyped, ValueType::Known(other)],
            ) => Some(self.base_type(other)),
            _ => None,
        };
        let is_exact = |overload: &&Overload| match &assumed {
            Some(assumed) => overload.takes.iter().all(|wanted| wanted == assumed),
            None => overload
                .takes
                .iter()
                .zip(given)
                .all(|(wanted, given)| given.known() == Some(wanted)),
        };
        if overloads.iter().any(|overload| is_exact(&overload)) {
            return overloads.iter().filter(is_exact).cloned().collect();
        }
        overloads.retain(|overload| self.bind(overload, given).is_some());
        if given.contains(&ValueType::Unknown) {
            return overloads;
        }
        let bases: Vec<Option<DataType>> = given
            .iter()
            .map(|given| Some(self.base_type(given.known()?)))
            .collect();
        let count = |overload: &Overload, fits: &dyn Fn(&DataType, &DataType) -> bool| {
            let pairs = bases.iter().zip(&overload.takes);
            pairs
                .filter(|(given, wanted)| given.as_ref().is_some_and(|given| fits(given, wanted)))
                .count()
        };
        keep_greatest(&mut overloads, |overload| {
            count(overload, &|given, wanted| given == wanted)
        });
        keep_greatest(&mut overloads, |overload| {
            count(overload, &|given, wanted| {
                given == wanted
                    || (self.is_preferred(wanted) && self.category(given) == self.category(wanted))
            })
        });
        if overloads.len() > 1 && bases.contains(&None) {
            self.narrow_for_strings(&mut overloads, &bases);
        }
        overloads
    }

    /// Narrows by the arguments that have no type, for which `bases` has `None`.
    fn narrow_for_strings(&self, overloads: &mut Vec<Overload>, bases: &[Option<DataType>]) {
        let mut kept = overloads.clone();
        for position in (0..bases.len()).filter(|&position| bases[position].is_none()) {
            let category =
                |overload: &Overload| self.category(&self.base_type(&overload.takes[position]));
            let takes_strings = overloads
                .iter()
                .any(|overload| category(overload) == Some(TypeCategory::STRING));
            let chosen = if takes_strings {
                Some(TypeCategory::STRING)
            } else {
                category(&overloads[0])
            };
            if !takes_strings
                && overloads
                    .iter()
                    .any(|overload| category(overload) != chosen)
            {
                kept.clear();
                break;
            }
            let is_preferred = |overload: &Overload| {
                category(overload) == chosen && self.is_preferred(&overload.takes[position])
            };
            let has_preferred = overloads.iter().any(is_preferred);
            kept.retain(|overload| {
                category(overload) == chosen && (!has_preferred || is_preferred(overload))
            });
        }
        if !kept.is_empty() {
            *overloads = kept;
        }
        // At last, the strings are taken to be of the one type that all other arguments have.
        let mut typed = bases.iter().flatten();
        if let Some(only) = typed
            .next()
            .filter(|&first| typed.all(|other| other == first))
        {
            let assumed = vec![ValueType::Known(only.clone()); bases.len()];
            let fitting: Vec<Overload> = overloads
                .iter()
                .filter(|overload| self.bind(overload, &assumed).is_some())
                .cloned()
                .collect();
            if fitting.len() == 1 {
                *overloads = fitting;
            }
        }
    }

    /// `overload` with its polymorphic types filled in as far as they are known, unless it cannot take `given`.
    fn bind(&self, overload: &Overload, given: &[ValueType]) -> Option<Overload> {
        // All of `anyelement`, `anyarray` and `anyenum` mean one type. The `anycompatible` ones mean a common type.
        let mut element: Option<DataType> = None;
        let mut compatible = Vec::new();
        let mut needs_enum = false;
        for (wanted, given) in overload.takes.iter().zip(given) {
            let is_compatible = wanted.as_str().starts_with("anycompatible");
            needs_enum |= wanted.as_str() == "anyenum";
            let Some(given) = given.known() else {
                compatible.extend(is_compatible.then(|| given.clone()));
                continue;
            };
            let base = self.base_type(given);
            let category = self.category(&base)?;
            let implied = match wanted.as_str() {
                "anyelement" | "anycompatible" | "anyenum" => given.clone(),
                "anynonarray" | "anycompatiblenonarray" if category != TypeCategory::ARRAY => {
                    given.clone()
                }
                "anyarray" | "anycompatiblearray" if category == TypeCategory::ARRAY => {
                    base.element().unwrap_or("oid".into())
                }
                "anyrange" | "anycompatiblerange"
                    if category == TypeCategory::RANGE && !base.as_str().contains("multi") =>
                {
                    range_element(&base)
                }
                "anymultirange" | "anycompatiblemultirange"
                    if category == TypeCategory::RANGE && base.as_str().contains("multi") =>
                {
                    range_element(&base)
                }
                "any" => continue,
                "record" if category == TypeCategory::COMPOSITE => continue,
                _ if self.category(wanted) == Some(TypeCategory::PSEUDO) => return None,
                _ if self.converts(given, wanted, Conversion::Implicit) => continue,
                _ => return None,
            };
            if is_compatible {
                compatible.push(ValueType::Known(implied));
            } else if *element.get_or_insert_with(|| implied.clone()) != implied {
                return None;
            }
        }
        let is_enum = element
            .as_ref()
            .map(|element| self.category(element) == Some(TypeCategory::ENUM));
        if needs_enum && !is_enum.unwrap_or(given.contains(&ValueType::Unknown)) {
            return None;
        }
        let common = self.common_type(&compatible).ok()?;
        let filled = |data_type: &DataType| match data_type.as_str() {
            "anyelement" | "anynonarray" | "anyenum" => element.clone(),
            "anyarray" => element.as_ref().map(DataType::array),
            "anycompatible" | "anycompatiblenonarray" => common.known().cloned(),
            "anycompatiblearray" => common.known().map(DataType::array),
            _ if self.category(data_type) == Some(TypeCategory::PSEUDO) => None,
            _ => Some(data_type.clone()),
        };
        Some(Overload {
            takes: overload
                .takes
                .iter()
                .map(|wanted| filled(wanted).unwrap_or(wanted.clone()))
                .collect(),
            returns: overload.returns.as_ref().and_then(filled),
            routine: overload.routine,
        })
    }
}

fn keep_greatest(overloads: &mut Vec<Overload>, score: impl Fn(&Overload) -> usize) {
    let best = overloads.iter().map(&score).max();
    overloads.retain(|overload| Some(score(overload)) == best);
}

/// The type of the bounds of a built-in range or multirange.
fn range_element(range: &DataType) -> DataType {
    match range
        .as_str()
        .trim_end_matches("range")
        .trim_end_matches("multi")
    {
        "int4" => "integer",
        "int8" => "bigint",
        "num" => "numeric",
        "ts" => "timestamp without time zone",
        "tstz" => "timestamp with time zone",
        _ => "date",
    }
    .into()
}
