//! Finds the collection that the user named, and spells its URLs.

use http::Method;
use watchcheck_model::server_check::{
    ListedPage, PICKED_LABEL, Query, RUN_LABEL, Rejection, Selection,
};

use super::decode::Decoder;
use super::discovery::discover;
use super::halt::Halt;
use super::resource_name::{ResourceName, is_dns_label};
use super::template::Template;
use super::transport::{Failure, Transport};

/// What the user has said about the collection.
pub(super) struct Sought<'a> {
    pub(super) resource: &'a ResourceName,
    pub(super) namespace: Option<&'a str>,
    pub(super) template: Option<&'a Template>,
}

/// Where a probe's requests go.
pub(super) struct Collection {
    /// `/api/v1` or `/apis/GROUP/VERSION`.
    pub(super) prefix: String,
    plural: String,
    /// Empty for all namespaces, and for a cluster-scoped resource.
    pub(super) namespace: String,
    /// The name of this run, which no other run has.
    pub(super) run: String,
}

impl Collection {
    pub(super) async fn find(transport: &Transport, sought: Sought<'_>) -> Result<Self, Halt> {
        let ResourceName { plural, version, group } = sought.resource;
        let written_in = sought.template.map(|template| {
            template.namespace().unwrap_or(&transport.connection.default_namespace)
        });
        let namespace = sought.namespace.or(written_in);
        if let Some(name) = namespace.filter(|name| !is_dns_label(name)) {
            return Err(Halt::Error(format!("{name:?} is not the name of a namespace")));
        }
        let prefix = match version {
            Some(version) if group.is_empty() => format!("/api/{version}"),
            Some(version) => format!("/apis/{group}/{version}"),
            None => discover(transport, sought.resource).await?,
        };
        let mut collection = Self {
            prefix,
            plural: plural.clone(),
            namespace: namespace.unwrap_or_default().to_owned(),
            run: std::iter::repeat_with(|| fastrand::digit(36)).take(10).collect(),
        };
        if namespace.is_none() {
            return Ok(collection);
        }
        match collection.first_page(transport, &collection.namespace).await? {
            // The paths that exist tell the scope, so it needs no discovery.
            Err(Some(404)) => {
                let everywhere = collection.first_page(transport, "").await?;
                if everywhere.is_ok_and(|page| page.items.iter().all(|i| i.namespace.is_empty())) {
                    collection.namespace.clear();
                }
            }
            // A write would tell by failing, but a list in a misspelt namespace is merely empty.
            Ok(page) if page.items.is_empty() && sought.template.is_none() => {
                collection.demand_namespace(transport).await?;
            }
            _ => {}
        }
        Ok(collection)
    }

    /// The start of the collection in a namespace, or the status code that came instead.
    async fn first_page(
        &self,
        transport: &Transport,
        namespace: &str,
    ) -> Result<Result<ListedPage, Option<u16>>, Halt> {
        let url = format!("{}?limit=1", self.path(namespace));
        let fetched = transport.unless_halted(transport.fetch(Method::GET, &url, None)).await?;
        let decoder = Decoder { run: &self.run, redactor: transport.redactor() };
        Ok(fetched.map_err(|f| f.code()).and_then(|bytes| decoder.page(&bytes).map_err(|_| None)))
    }

    /// Fails only on a plain no. Many servers have no namespace objects, or do not show them.
    async fn demand_namespace(&self, transport: &Transport) -> Result<(), Halt> {
        let name = &self.namespace;
        let url = format!("/api/v1/namespaces/{name}");
        match transport.unless_halted(transport.fetch(Method::GET, &url, None)).await? {
            Err(Failure::Refused(Rejection { code: 404, message, .. }))
                if message == format!("namespaces {name:?} not found") =>
            {
                Err(Halt::Error(format!("the server has no namespace {name:?}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn path(&self, namespace: &str) -> String {
        let Self { prefix, plural, .. } = self;
        if namespace.is_empty() {
            return format!("{prefix}/{plural}");
        }
        let namespace: String = form_urlencoded::byte_serialize(namespace.as_bytes()).collect();
        format!("{prefix}/namespaces/{namespace}/{plural}")
    }

    /// The name of one of this run's objects.
    pub(super) fn own_name(&self, number: usize) -> String {
        format!("watchcheck-{}-{number}", self.run)
    }

    /// A name that no object and no namespace has.
    pub(super) fn unused_name(&self) -> String {
        format!("watchcheck-{}-unused", self.run)
    }

    pub(super) fn url(&self, query: &Query, watch: bool) -> String {
        let by_label = |key| Some(("labelSelector", format!("{key}={}", self.run)));
        let by_field = |selector| Some(("fieldSelector", selector));
        let unused = self.unused_name();
        let (namespace, selector) = match &query.selection {
            Selection::All => (&self.namespace, None),
            Selection::Own => (&self.namespace, by_label(RUN_LABEL)),
            Selection::Picked => (&self.namespace, by_label(PICKED_LABEL)),
            Selection::Named { namespace, name } => {
                (namespace, by_field(format!("metadata.name={}", field_value(name))))
            }
            Selection::AllBut { name } => {
                (&self.namespace, by_field(format!("metadata.name!={}", field_value(name))))
            }
            Selection::UnusedNamespace => (&unused, None),
            Selection::UnusedNamespaceByField => {
                (&self.namespace, by_field(format!("metadata.namespace={unused}")))
            }
        };
        let options = [
            watch.then(|| ("watch", "true".to_owned())),
            selector,
            query.version.clone().map(|version| ("resourceVersion", version)),
            query.version_match.as_ref().map(|m| ("resourceVersionMatch", m.as_str().to_owned())),
            query.initial_events.map(|on| ("sendInitialEvents", on.to_string())),
            query.bookmarks.then(|| ("allowWatchBookmarks", "true".to_owned())),
            query.limit.map(|limit| ("limit", limit.to_string())),
            query.token.clone().map(|token| ("continue", token)),
        ];
        let mut encoder = form_urlencoded::Serializer::new(String::new());
        match encoder.extend_pairs(options.into_iter().flatten()).finish() {
            options if options.is_empty() => self.path(namespace),
            options => format!("{}?{options}", self.path(namespace)),
        }
    }
}

/// The names of roles may hold the characters that a field selector is written with.
fn field_value(name: &str) -> String {
    name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=")
}
