//! How two projects differ.

use std::borrow::Cow;

use serde::Serialize;

use super::dbt::{DbtChanges, align};
use crate::graph::Diff;
use crate::{DbtProject, Error, Project, ProjectLoader, Session, SqlFile};

/// The differences between two projects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProjectDiff {
    /// Those of their lineage.
    #[serde(flatten)]
    pub lineage: Diff,
    /// What they reach, if both are dbt projects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dbt: Option<DbtChanges>,
}

/// What it takes to load a project again with another version of its dbt project.
#[derive(Clone, Debug)]
pub(crate) struct DbtStage {
    pub project: DbtProject,
    /// The session in which its files started.
    pub session: Session,
    /// The other files of the stage.
    pub others: Vec<SqlFile>,
}

impl Project {
    /// How `new` differs from this project. Two dbt projects may be compiled for different targets.
    pub fn diff(&self, new: &Self) -> Result<ProjectDiff, Error> {
        let (old, new) = match (&self.dbt[..], &new.dbt[..]) {
            ([_], [_]) => (self.whole()?, new.whole()?),
            _ => (Cow::Borrowed(self), Cow::Borrowed(new)),
        };
        let (old_stage, new_stage) = match (&old.dbt[..], &new.dbt[..]) {
            ([old], [new]) => (old, new),
            _ => {
                let lineage = old.graph().diff(new.graph());
                return Ok(ProjectDiff { lineage, dbt: None });
            }
        };
        let aligned = align(&old_stage.project, &new_stage.project);
        let (old, new) = (old_stage.load(&aligned[0])?, new_stage.load(&aligned[1])?);
        let sessions = [old_stage, new_stage].map(|stage| stage.session.clone());
        Ok(ProjectDiff {
            lineage: old.graph().diff(new.graph()),
            dbt: Some(DbtChanges::between(aligned, sessions)?),
        })
    }
}

impl DbtStage {
    fn load(&self, project: &DbtProject) -> Result<Project, Error> {
        let mut loader = ProjectLoader::from(self.session.clone());
        loader.add(&[project.files(), self.others.clone()].concat(), |_, _| {})?;
        Ok(loader.finish())
    }
}
