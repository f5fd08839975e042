//! The requests that show whether field selectors and namespaces apply.

use watchcheck_model::server_check::{Item, Query, Selection};

use super::{Plan, Size};
use crate::probe::halt::Halt;

impl Plan<'_> {
    /// Lists and watches parts of the collection that do and do not hold an existing object.
    pub(super) async fn narrow_around(&self, object: &Item) -> Result<(), Halt> {
        let named = |name| Selection::Named { namespace: object.namespace.clone(), name };
        let unused = self.recorder.collection.unused_name();
        let mut selections = vec![named(object.name.clone()), named(unused)];
        if self.size == Size::Small {
            selections.push(Selection::AllBut { name: object.name.clone() });
        }
        if !object.namespace.is_empty() {
            selections.extend([Selection::UnusedNamespace, Selection::UnusedNamespaceByField]);
        }
        for selection in &selections {
            self.list_and_watch(selection).await?;
        }
        Ok(())
    }

    async fn list_and_watch(&self, selection: &Selection) -> Result<(), Halt> {
        let (query, limit) = (Query::of(selection), (self.size == Size::Large).then_some(2));
        let Ok(page) = self.recorder.list(&Query { limit, ..query.clone() }).await? else {
            return Ok(());
        };
        // A server that does not narrow would start this watch with all of a large collection.
        if self.size == Size::Small || page.items.iter().all(|item| selection.holds(item)) {
            self.recorder.watch(&query).await?;
        }
        if page.version.is_empty() {
            return Ok(());
        }
        self.recorder.watch(&query.at(&page.version)).await
    }
}
