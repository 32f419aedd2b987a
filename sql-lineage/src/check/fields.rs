//! What a migration does to those who read fields, where no server refuses it and no new walk shows it.

use lineage_core::fields::FieldPath;
use lineage_core::schema::Schema;
use lineage_graph::Node;

use super::events::Verb;
use super::findings::Dependant;
use super::{Checker, Severity, permanent};

impl Checker<'_> {
    pub(super) fn check_fields(&mut self) {
        for event in self.events.all() {
            let column = &event.cause;
            match event.verb {
                // `doc ->> 'email'` is NULL from now on, if doc is `to_jsonb(t)`.
                Verb::Renamed => {
                    for key in self.graph.keys_named_after(column) {
                        self.findings.taint_node(key, column, &event.site);
                    }
                }
                Verb::Retyped => {
                    let mut lost = declared_fields(column, &mut self.before.schema);
                    let kept = declared_fields(column, &mut self.after.schema);
                    lost.retain(|path| !kept.contains(path));
                    for path in lost {
                        let field = column.field(path);
                        for (view, site) in self.graph.views_naming(&field) {
                            if self.events.is_retired(site) {
                                continue;
                            }
                            let dependant = Dependant {
                                name: view.name.clone(),
                                site: site.clone(),
                            };
                            let message = format!("fails once {event}: it names the field {field}");
                            self.findings.blame(
                                Severity::Breaks,
                                event,
                                &dependant,
                                site.span,
                                message,
                            );
                            self.findings.taint(&view.name, column, &event.site);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

/// The fields that the type of `column` has in `schema`.
fn declared_fields(column: &Node, schema: &mut Schema) -> Vec<FieldPath> {
    let columns = schema
        .relation(&permanent(&column.relation.name))
        .columns
        .unwrap_or_default();
    let own = columns
        .iter()
        .find(|own| Some(&*own.name) == column.column.as_deref());
    let data_type = own.and_then(|own| own.data_type.as_ref());
    data_type.map_or(Vec::new(), |data_type| schema.field_paths(data_type))
}
