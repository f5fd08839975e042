//! A loopback server that answers with whatever bytes a test gives it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

pub(crate) const OK: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
pub(crate) const EMPTY_LIST: &str =
    r#"{"kind":"ConfigMapList","metadata":{"resourceVersion":"5"},"items":[]}"#;

/// Serves until the test process ends, and returns the URL. `answer` gets the whole request.
pub(crate) fn serve(
    answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || answer(&read_request(&stream)?, &mut stream));
        }
    });
    url
}

fn read_request(stream: &TcpStream) -> io::Result<String> {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") {
        if reader.read_line(&mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}

pub(crate) fn refuse(stream: &mut TcpStream, code: u16, message: &str) -> io::Result<()> {
    let status = serde_json::json!({"kind": "Status", "code": code, "message": message});
    write!(stream, "HTTP/1.1 {code} No\r\nConnection: close\r\n\r\n{status}")
}

/// Says no more until the client leaves.
pub(crate) fn hold(stream: &mut TcpStream) -> io::Result<()> {
    stream.read(&mut [0]).map(drop)
}

/// Hands one request on to the server at `url`, and its answer back.
pub(crate) fn forward(url: &str, request: &str, stream: &mut impl Write) -> io::Result<()> {
    let mut server = TcpStream::connect(url.trim_start_matches("http://"))?;
    server.write_all(request.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes())?;
    io::copy(&mut server, stream).map(drop)
}

/// Like [`forward`], with a further header, and each line of the body rewritten and sent at once.
pub(crate) fn relay(
    url: &str,
    request: &str,
    stream: &mut TcpStream,
    header: &str,
    rewrite: impl Fn(&str) -> Vec<u8>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(url.trim_start_matches("http://"))?;
    // HTTP/1.0 has no chunks to take apart, and gzip would have no lines.
    let request = request.replacen("accept-encoding: gzip\r\n", "", 1);
    server.write_all(request.replacen(" HTTP/1.1\r\n", " HTTP/1.0\r\n", 1).as_bytes())?;
    let mut lines = BufReader::new(server).lines().map_while(Result::ok);
    let status = lines.next().unwrap_or_default();
    write!(stream, "{status}\r\nConnection: close\r\n{header}\r\n")?;
    let mut body = lines.skip_while(|line| !line.is_empty()).skip(1);
    body.try_for_each(|line| stream.write_all(&rewrite(&format!("{line}\n"))))
}

pub(crate) fn redirect(stream: &mut TcpStream, code: u16, location: &str) -> io::Result<()> {
    write!(stream, "HTTP/1.1 {code} Moved\r\nLocation: {location}\r\nConnection: close\r\n\r\n")
}
