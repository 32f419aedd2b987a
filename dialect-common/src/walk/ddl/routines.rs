//! Gives the schema its functions, procedures, aggregates, operators, triggers, rules, policies and events.

use std::sync::Arc;

use lineage_core::data_type::DataType;
use lineage_core::influence::RowInfluences;
use lineage_core::result::EdgeKind;
use lineage_core::schema::{
    Definition, Dependency, Object, ObjectClass, ObjectId, Parameter, Routine, RoutineKind,
    RowEvent, Rule, SchemaChange, Trigger,
};
use lineage_core::scope::Binding;

use crate::syntax::{
    AggregateDef, CreateRoutine, FunctionDef, Name, ObjectName, OperatorDef, ParameterDef,
    PolicyDef, RoutineDef, RuleDef, Spanned, TriggerDef,
};
use crate::walk::Walker;
use crate::walk::routine::{Firing, RoutineBody, RoutineCode};
use crate::walk::stored::Target;

impl Walker<'_> {
    pub(crate) fn create_routine(&mut self, create: &Arc<CreateRoutine>) {
        let name = create.name;
        let object = match &create.definition {
            RoutineDef::Function(function) => self.function_object(name, function),
            RoutineDef::Aggregate(aggregate) => self.aggregate_object(name, aggregate),
            RoutineDef::Operator(operator) => self.operator_object(name, operator),
            RoutineDef::Trigger(trigger) => self.trigger_object(name, trigger),
            RoutineDef::Rule(rule) => self.rule_object(name, rule),
            RoutineDef::Policy(policy) => self.policy_object(name, policy),
            RoutineDef::Event(body) => {
                let code = self.routine_code(Some(body));
                Object {
                    code: Some(Arc::new(code)),
                    ..Object::new(self.full_name(name), Definition::Event)
                }
            }
        };
        if let Some(id) = self.create(object, create.if_exists, name.first) {
            self.describe_routine(id);
        }
    }

    /// `ALTER FUNCTION name SET search_path`, which changes what the names in its body mean.
    pub(super) fn set_routine_path(&mut self, name: &ObjectName, schemas: Option<&[String]>) {
        if let Some(id) = self.find_object(name, false)
            && let Some(mut routine) = self.session.schema[id].routine().cloned()
        {
            routine.search_path = schemas.map(<[String]>::to_vec);
            self.apply(
                SchemaChange::Redefine(id, Definition::Routine(routine.into())),
                name.name.first,
            );
        }
    }

    /// A routine with these parameters and no result yet.
    pub(super) fn routine_of(&mut self, kind: RoutineKind, parameters: &[ParameterDef]) -> Routine {
        let parameter = |written: &ParameterDef| Parameter {
            name: written.name.map(|name| self.text_of(name)),
            mode: written.mode,
            data_type: self.resolve_type(written.data_type).data_type,
            has_default: written.default.is_some(),
        };
        Routine {
            kind,
            parameters: parameters.iter().map(parameter).collect(),
            returns: None,
            returns_set: false,
            search_path: None,
        }
    }

    fn function_object(&mut self, name: Name, function: &FunctionDef) -> Object {
        let kind = if function.is_procedure {
            RoutineKind::Procedure
        } else {
            RoutineKind::Function
        };
        let object = self.routine_object(name, |walker| Routine {
            returns: function
                .returns
                .and_then(|written| walker.resolve_type(written).data_type),
            returns_set: function.returns_set,
            search_path: function.search_path.clone(),
            ..walker.routine_of(kind, &function.parameters)
        });
        let mut code = self.routine_code(function.body.as_ref());
        for parameter in &function.parameters {
            code.defaults.push(
                parameter
                    .default
                    .as_ref()
                    .map(|value| self.texts_of(&value.expr).detached())
                    .unwrap_or_default(),
            );
        }
        Object {
            code: Some(Arc::new(code)),
            ..object
        }
    }

    fn aggregate_object(&mut self, name: Name, aggregate: &AggregateDef) -> Object {
        self.routine_object(name, |walker| {
            let routine = walker.routine_of(RoutineKind::Aggregate, &aggregate.parameters);
            let state = aggregate
                .state
                .and_then(|written| walker.resolve_type(written).data_type);
            let step_types = [vec![state.clone()], routine.signature()].concat();
            if let Some(step) = aggregate.step {
                walker.use_function(step, &step_types);
            }
            let returns = match aggregate.finish {
                Some(finish) => walker
                    .use_function(finish, &[state])
                    .and_then(|id| walker.result_type(id)),
                None => state,
            };
            Routine { returns, ..routine }
        })
    }

    fn operator_object(&mut self, name: Name, operator: &OperatorDef) -> Object {
        self.routine_object(name, |walker| {
            let routine = walker.routine_of(RoutineKind::Operator, &operator.operands);
            let function = walker.use_function(operator.function, &routine.signature());
            Routine {
                returns: function.and_then(|id| walker.result_type(id)),
                ..routine
            }
        })
    }

    /// The object for the routine that `describe` gives, which holds the types and functions that it names.
    fn routine_object(
        &mut self,
        name: Name,
        describe: impl FnOnce(&mut Self) -> Routine,
    ) -> Object {
        let (routine, dependencies) = self.with_dependencies(describe);
        Object {
            dependencies,
            ..Object::new(self.full_name(name), Definition::Routine(routine.into()))
        }
    }

    /// Records the use of the function `name` that takes these types, if the schema has one.
    fn use_function(&mut self, name: Name, types: &[Option<DataType>]) -> Option<ObjectId> {
        let overloads = self.overloads(ObjectClass::Function, name);
        let arguments: Vec<_> = types.iter().cloned().map(Into::into).collect();
        let id = *self
            .session
            .schema
            .best_overloads(&overloads, &arguments)
            .first()?;
        self.note_use(id, name.first);
        Some(id)
    }

    fn trigger_object(&mut self, name: Name, trigger: &TriggerDef) -> Object {
        let table = self.target(trigger.table, None);
        let ((columns, function), dependencies) = self.with_dependencies(|walker| {
            walker.condition_on_rows(&table, trigger.condition.as_ref());
            let columns = walker.key_column_objects(&table, &trigger.columns);
            (
                columns,
                trigger
                    .function
                    .as_ref()
                    .and_then(|(function, _)| walker.use_function(*function, &[])),
            )
        });
        let owner = self.object_of(&table);
        self.validate_trigger(owner, trigger, function);
        let definition = Definition::Trigger(Trigger {
            timing: trigger.timing,
            events: trigger.events.clone(),
            columns,
            is_per_row: trigger.is_per_row,
            function,
        });
        let mut object = self.part_object(&table, name, definition, dependencies);
        object.code = Some(Arc::new(self.trigger_code(trigger, function)));
        if !self.rules.schema.triggers_named_within_table {
            object.name = self
                .analysis
                .trace
                .stored(table.id)
                .name
                .sibling(object.name.table());
        }
        object
    }

    /// `function` is the user's function that it runs, if the schema has that.
    fn trigger_code(&self, trigger: &TriggerDef, function: Option<ObjectId>) -> RoutineCode {
        let mut code = self.routine_code(trigger.body.as_ref());
        code.firing = Firing {
            condition: trigger
                .condition
                .as_ref()
                .and_then(|condition| self.condition_tree(condition)),
            arguments: Vec::new(),
            old_table: trigger.old_table.map(|name| self.text_of(name)),
            new_table: trigger.new_table.map(|name| self.text_of(name)),
            neighbour: trigger
                .neighbour
                .map(|(precedes, name)| (precedes, self.text_of(name))),
        };
        if let Some((name, arguments)) = &trigger.function {
            code.firing.arguments = arguments
                .iter()
                .map(|&argument| self.text_of(argument))
                .collect();
            let parts: Vec<String> = name.places().map(|part| self.text_of(part)).collect();
            let built_in =
                self.built_in_trigger_body(&self.text_of(name.last()), &code.firing.arguments);
            code.body = built_in
                .filter(|_| function.is_none())
                .unwrap_or(RoutineBody::OfFunction(parts));
        }
        code
    }

    fn rule_object(&mut self, name: Name, rule: &RuleDef) -> Object {
        let table = self.target(rule.table, None);
        let ((), dependencies) = self.with_dependencies(|walker| {
            walker.within_level(|walker| {
                // Where there is only NEW or only OLD, a column may be named alone.
                if matches!(rule.event, Some(RowEvent::Insert | RowEvent::Delete)) {
                    walker.scope.expose(table.relation.columns.iter().copied());
                }
                walker.condition_on_rows(&table, rule.condition.as_ref())
            })
        });
        let replaces_statement = rule.is_instead && rule.condition.is_none();
        let mut code = self.routine_code(Some(&rule.actions));
        code.firing.condition = rule
            .condition
            .as_ref()
            .and_then(|condition| self.condition_tree(condition));
        Object {
            code: Some(Arc::new(code)),
            ..self.part_object(
                &table,
                name,
                Definition::Rule(Rule {
                    event: rule.event,
                    replaces_statement,
                }),
                dependencies,
            )
        }
    }

    fn policy_object(&mut self, name: Name, policy: &PolicyDef) -> Object {
        let table = self.target(policy.table, None);
        let mut needs = self.kept_policy_needs(&table, name, policy);
        let mut rows = RowInfluences::default();
        for (condition, needed) in [&policy.using, &policy.with_check]
            .into_iter()
            .zip(&mut needs)
        {
            if let Some(condition) = condition {
                let (value, dependencies) = self.row_expression(&table, condition);
                *needed = dependencies;
                rows.decide(EdgeKind::Filter, value);
            }
        }
        let problem = match policy.command.map(|command| self.source.word(command)) {
            Some("insert") if policy.using.is_some() => Some("a policy for INSERT has no USING"),
            Some("select" | "delete") if policy.with_check.is_some() => {
                Some("only a policy for writes has WITH CHECK")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.refuse(problem.into(), name.first);
        }
        let rows = rows.node(&mut self.analysis.trace);
        self.analysis.write(table.id, [], rows);
        let using_count = needs[0].len();
        self.part_object(
            &table,
            name,
            Definition::Policy { using_count },
            needs.concat(),
        )
    }

    /// What the USING and the WITH CHECK of a policy depend on before ALTER POLICY, which may leave either alone.
    fn kept_policy_needs(
        &mut self,
        table: &Target,
        name: Name,
        policy: &PolicyDef,
    ) -> [Vec<Dependency>; 2] {
        if !policy.is_alteration {
            return Default::default();
        }
        let owner = self.object_of(table);
        self.require_part(owner, ObjectClass::Policy, name.last());
        let schema = &self.session.schema;
        let old = schema.find(
            ObjectClass::Policy,
            Some(owner),
            &[self.text_of(name.last())].into(),
        );
        match old.map(|id| (&schema[id].definition, &schema[id].dependencies)) {
            Some((&Definition::Policy { using_count }, needs)) => {
                let (using, with_check) = needs.split_at(using_count.min(needs.len()));
                [using.to_vec(), with_check.to_vec()]
            }
            _ => Default::default(),
        }
    }

    fn part_object(
        &mut self,
        table: &Target,
        name: Name,
        definition: Definition,
        dependencies: Vec<Dependency>,
    ) -> Object {
        let part = Object::part_of(
            self.object_of(table),
            [self.text_of(name.last())].into(),
            definition,
        );
        Object {
            dependencies,
            ..part
        }
    }

    /// Walks the WHEN of a trigger or the WHERE of a rule, in which OLD and NEW are rows of `table`.
    fn condition_on_rows(&mut self, table: &Target, condition: Option<&Spanned>) {
        let Some(condition) = condition else {
            return;
        };
        self.within_level(|walker| {
            for row in ["old", "new"] {
                let name = walker.analysis.trace.symbols.intern(row);
                walker.scope.bind(Binding {
                    name,
                    stored: None,
                    columns: table.relation.columns.clone(),
                });
            }
            walker.value(condition)
        });
    }
}
