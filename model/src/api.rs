//! What the API server does with an HTTP request. Every transport asks here, and only carries the
//! bytes.

mod answer;
mod bystanders;
mod call;
mod discovery;
mod fields;
mod head;
mod json;
mod negotiate;
mod objects;
mod path;
mod protobuf;
mod query;
mod resource;
mod token;
mod writer;

use std::sync::Arc;

pub use answer::{Answer, Outcome, response_head};
pub use bystanders::Bystanders;
pub use call::{BODY_BYTES_MAX, Call, too_large};
pub use head::Head;
pub use json::Encoder;
pub use negotiate::wants_websocket;
use negotiate::{Choice, Form};
pub use protobuf::{
    event_from_json as protobuf_event_from_json, from_json as protobuf_from_json,
    to_json as protobuf_to_json,
};
pub use resource::Resource;
pub use writer::Writer;

pub(crate) use {
    call::method_not_allowed,
    discovery::{AGGREGATED as AGGREGATED_DISCOVERY, open_api, version as server_version},
    fields::value as field_value,
    negotiate::{wants_aggregated_discovery, wants_metadata_only},
    path::ApiPath,
    protobuf::MEDIA_TYPE as PROTOBUF,
    query::decode_with as decode_query,
    token::encode as encode_token,
};

use crate::{Carrier, CollectionId, Numerals, Request, Server, Status, Store};

/// An API server for one played resource.
#[derive(Clone, Debug)]
pub struct Api {
    resource: Arc<Resource>,
    audience: Audience,
    numerals: Numerals,
}

/// Whom it serves. That decides what there is beside lists and watches of the played resource.
#[derive(Clone, Debug)]
pub enum Audience {
    /// A whole client in this process. There is nothing else, so that its trace shows every request.
    Client,
    /// A pipeline. Other resources have stand-ins, and writes change nothing.
    Pipeline(Bystanders),
    /// A client on a socket that is being judged. It gets discovery, and may not write.
    Process,
    /// Whoever connects to a socket. They get discovery, and their writes are real.
    Anyone,
}

/// Who answers a request.
#[derive(Debug)]
pub enum Route {
    /// A lane does, as the scenario says.
    Lane(Request),
    /// [`Api::carry_out`] does, from the store.
    Call(Call),
    /// The answer depends on nothing that changes.
    Fixed(Outcome),
}

impl Api {
    /// Serves `resource` to this audience, with versions in these numerals.
    pub fn new(resource: Arc<Resource>, audience: Audience, numerals: Numerals) -> Self {
        Self { resource, audience, numerals }
    }

    /// Writes replies about the played resource.
    pub fn encoder<'a>(&'a self, server: Server<'a>) -> Encoder<'a> {
        Encoder::new(&self.resource).with_numerals(self.numerals).for_server(server)
    }

    /// Decides who answers.
    pub fn route(&self, head: Head) -> Route {
        let path = ApiPath::parse(head.uri.path());
        let played = path.filter(|path| self.resource.is_at(path));
        match (&self.audience, played) {
            (Audience::Client, _) => Route::Lane(self.decode_in_process(played, head)),
            (Audience::Pipeline(_), Some(path)) if head.is_get() && path.is_collection() => {
                Route::Lane(self.decode_in_process(played, head))
            }
            (Audience::Pipeline(_), Some(path)) => Route::Call(Call::new(path, head)),
            (Audience::Pipeline(bystanders), None) => Route::Fixed(bystanders.answer(path, head)),
            (Audience::Process | Audience::Anyone, _) => {
                self.route_from_socket(played, head).unwrap_or_else(|no| Route::Fixed(Err(no)))
            }
        }
    }

    /// Answers a get or a write of one object of the played `collection`.
    pub fn carry_out(
        &self,
        store: &mut Store,
        collection: CollectionId,
        call: &Call,
        body: &[u8],
    ) -> Outcome {
        match self.audience {
            Audience::Anyone => {
                objects::carry_out(store, collection, self.numerals, call.decode(body)?)
            }
            Audience::Pipeline(_) => {
                let server = Server::new(store, collection, &[]);
                bystanders::pretend(call, server, self.encoder(server))
            }
            Audience::Client | Audience::Process => Err(call::method_not_allowed()),
        }
    }

    /// Answers a list with all that it selects now, whatever its limit and version.
    pub(crate) fn whole_list(&self, server: Server, request: &Request) -> Answer {
        let items = server.objects(&request.scope).cloned().collect();
        let encoder = self.encoder(server).metadata_only(request.metadata_only);
        bystanders::whole_list(items, server.version(), encoder)
    }

    fn route_from_socket(&self, played: Option<ApiPath>, head: Head) -> Result<Route, Box<Status>> {
        if let Some(outcome) = discovery::answer(head) {
            return Ok(Route::Fixed(outcome));
        }
        match played.filter(|path| self.resource.serves(path)) {
            None => Err(Status::typical(404)),
            Some(path) if head.is_get() && path.is_collection() => {
                self.decode_from_socket(path, head).map(Route::Lane)
            }
            Some(path @ ApiPath { namespace: Some(_), watch: false, .. })
                if matches!(self.audience, Audience::Anyone) =>
            {
                let form = choose_form(head, Form::Metadata)?.form;
                Ok(Route::Call(Call::new(path, head).metadata_only(form != Form::Whole)))
            }
            Some(_) => Err(call::method_not_allowed()),
        }
    }

    /// The transport adds what only it knows of the wire.
    fn decode_from_socket(&self, path: ApiPath, head: Head) -> Result<Request, Box<Status>> {
        let mut request = query::decode(&self.resource, self.numerals, path, head.query());
        let partial = if request.watch { Form::Metadata } else { Form::MetadataList };
        let Choice { protobuf, form } = choose_form(head, partial)?;
        request.metadata_only = form == partial;
        request.gzip = negotiate::accepts_gzip(head.headers);
        request.wire.protobuf = protobuf;
        if request.watch && negotiate::wants_websocket(head.headers)? {
            request.wire.carrier = Carrier::WebSocket;
        }
        Ok(request)
    }

    /// Decodes a request of any method, with the headers that shape the answer.
    fn decode_in_process(&self, path: Option<ApiPath>, head: Head) -> Request {
        let mut request = decode_any(&self.resource, self.numerals, path, head.query());
        if !head.is_get() {
            request.malformed = Some(Status::new(405, "MethodNotAllowed", "only GET is served"));
        }
        request.metadata_only = negotiate::wants_metadata_only(head.headers);
        request.gzip = negotiate::accepts_gzip(head.headers);
        request
    }
}

/// Objects are offered whole or in the `partial` form, and in either encoding.
fn choose_form(head: Head, partial: Form) -> Result<Choice, Box<Status>> {
    negotiate::choose(head.headers, |choice| [Form::Whole, partial].contains(&choice.form))
}

/// Decodes a GET on ConfigMaps. What cannot be decoded is kept in [`Request::malformed`] or
/// [`Request::unusable`], for the server to refuse.
pub fn decode_request(path: &str, query: &str) -> Request {
    let resource = Resource::config_maps();
    decode_any(
        resource,
        Numerals::Plain,
        ApiPath::parse(path).filter(|path| resource.is_at(path)),
        query,
    )
}

/// A path that names no collection of the resource is not found.
fn decode_any(
    resource: &Resource,
    numerals: Numerals,
    path: Option<ApiPath>,
    query: &str,
) -> Request {
    match path.filter(ApiPath::is_collection) {
        Some(path) => query::decode(resource, numerals, path, query),
        None => Request {
            malformed: Some(Status::typical(404)),
            ..query::decode(resource, numerals, ApiPath::default(), query)
        },
    }
}
