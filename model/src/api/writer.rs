//! From one request's replies to the head and the bytes of its response, in the form that it asked for.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, VARY};
use http::{HeaderValue, Response};

use super::answer::response_head;
use super::json::Encoder;
use super::protobuf;
use crate::{BodyFormat, Carrier, Marker, Reply, Request, Server, WatchEvent};

/// A smaller list is sent as it is.
const GZIP_BYTES_MIN: usize = 128 * 1024;
/// The checksum and length that end a gzip member.
const GZIP_TRAILER: usize = 8;
const PROTOBUF_STREAM: &str = "application/vnd.kubernetes.protobuf;stream=watch";

/// Writes one response. Two that are equal give the same bytes for the same event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Writer {
    metadata_only: bool,
    protobuf: bool,
    layout: Layout,
    gzip: Gzip,
    has_begun: bool,
    /// Whether the last reply was cut short.
    is_torn: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Layout {
    /// One list.
    #[default]
    Document,
    /// Events, one after the other.
    Stream,
    /// Events, each in a message of its own.
    Messages,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Gzip {
    #[default]
    Never,
    IfLarge,
    /// One member for each flush, as from Kubernetes 1.37.
    EachFlush,
}

impl Writer {
    /// For the replies of `server` to `request`.
    pub fn new(request: &Request, server: Server) -> Self {
        let layout = match request.wire.carrier {
            _ if !request.watch => Layout::Document,
            Carrier::WebSocket => Layout::Messages,
            Carrier::Http1 | Carrier::Http2(_) => Layout::Stream,
        };
        let gzip = match layout {
            Layout::Document if request.gzip => Gzip::IfLarge,
            Layout::Stream if request.gzip && server.owes_marker(request) => Gzip::EachFlush,
            _ => Gzip::Never,
        };
        let (metadata_only, protobuf) = (request.metadata_only, request.wire.protobuf);
        Self { metadata_only, protobuf, layout, gzip, has_begun: false, is_torn: false }
    }

    /// Appends a reply's bytes to `unflushed`, and gives the head if the reply begins the response.
    pub fn write(
        &mut self,
        reply: &Reply,
        encoder: Encoder,
        unflushed: &mut Vec<u8>,
    ) -> Option<Response<()>> {
        let start = unflushed.len();
        self.write_body(reply, encoder.metadata_only(self.metadata_only), unflushed);
        self.is_torn |= matches!(reply, Reply::Fragment(..));
        let mut head = response_head(reply).filter(|_| !self.has_begun)?;
        self.has_begun = true;
        self.gzip = match (self.gzip, reply) {
            (Gzip::IfLarge, Reply::Page(_)) if unflushed.len() - start >= GZIP_BYTES_MIN => {
                Gzip::EachFlush
            }
            (Gzip::EachFlush, Reply::Headers) => Gzip::EachFlush,
            _ => Gzip::Never,
        };
        let mut set =
            |name, value| head.headers_mut().insert(name, HeaderValue::from_static(value));
        if self.gzip == Gzip::EachFlush {
            set(CONTENT_ENCODING, "gzip");
            set(VARY, "Accept-Encoding");
        }
        if self.translates(reply) {
            let is_stream = *reply == Reply::Headers && self.layout != Layout::Document;
            set(CONTENT_TYPE, if is_stream { PROTOBUF_STREAM } else { protobuf::MEDIA_TYPE });
        }
        Some(head)
    }

    /// Whether a flush must follow this reply, even if more are sent with it.
    pub fn flushes_after(&self, reply: &Reply) -> bool {
        let is_marker =
            matches!(reply, Reply::Event(WatchEvent::Bookmark { marker: Marker::End, .. }));
        self.layout == Layout::Messages || (is_marker && self.gzip == Gzip::EachFlush)
    }

    /// Turns what has been written since the last flush into the bytes to send.
    pub fn flush(&self, unflushed: &mut Vec<u8>) {
        if self.gzip == Gzip::EachFlush && !unflushed.is_empty() {
            let mut member = GzEncoder::new(Vec::new(), Compression::fast());
            // Go's reader holds the last block of a member back until the next member begins. So a
            // real server flushes first, which leaves that block empty.
            let written = member.write_all(unflushed).and_then(|()| member.flush());
            *unflushed = written.and_then(|()| member.finish()).expect("memory takes every write");
            unflushed.truncate(unflushed.len() - if self.is_torn { GZIP_TRAILER } else { 0 });
        }
    }

    /// An error in another form than a `Status` on one line does not come from the API's handlers.
    fn translates(&self, reply: &Reply) -> bool {
        self.protobuf && !matches!(reply, Reply::Failure(_, format) if *format != BodyFormat::Json)
    }

    fn write_body(&self, reply: &Reply, encoder: Encoder, out: &mut Vec<u8>) {
        if !self.translates(reply) {
            return encoder.write_body(reply, out);
        }
        let start = out.len();
        if let Reply::Fragment(whole, bytes) = reply {
            self.write_body(whole, encoder, out);
            let longest = (out.len() - start).saturating_sub(1);
            return out.truncate(start + longest.min(*bytes as usize));
        }
        encoder.write_body(reply, out);
        if out.len() == start {
            return;
        }
        let json = serde_json::from_slice(&out.split_off(start)).expect("the encoder writes JSON");
        let is_event = matches!(reply, Reply::Event(_));
        let translate = if is_event { protobuf::event_from_json } else { protobuf::from_json };
        let message = translate(&json).expect("only ConfigMaps are served as protobuf");
        if is_event && self.layout == Layout::Stream {
            out.extend((message.len() as u32).to_be_bytes());
        }
        out.extend(message);
    }
}
