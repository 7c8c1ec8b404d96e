//! HTTP and HTTPS, for steps and for WebDriver.

mod cookies;
mod tls;

use std::io::{self, Read};
use std::time::Duration;

use ureq::http::{self, Method, header};

pub(crate) use self::cookies::Cookies;
use crate::scenario::Request;

/// The rest of a body is read and dropped.
const MAX_KEPT_BYTES: u64 = 64 << 20;

pub(crate) fn build(request: &Request) -> Result<http::Request<String>, String> {
    let usual = if request.body.is_some() { "POST" } else { "GET" };
    let method = request.method.as_deref().unwrap_or(usual).to_uppercase();
    let builder = http::Request::builder().method(&*method).uri(&request.url);
    let builder = request.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
    let built = builder.body(request.body.clone().unwrap_or_default());
    let built = built.map_err(|error| format!("the request is malformed: {error}"))?;
    match built.uri().scheme_str() {
        Some("http" | "https") => Ok(built),
        _ => Err("the address has to start with http:// or https://".to_owned()),
    }
}

/// The status and the body. It has a connection of its own, and neither a proxy nor a redirect is followed.
pub(crate) fn send(request: &Request, cookies: &Cookies, timeout: Duration) -> Result<(u16, Vec<u8>), String> {
    let mut built = build(request)?;
    let address = built.uri().clone();
    let mut config = ureq::Agent::config_builder().timeout_global(Some(timeout)).proxy(None).max_redirects(0);
    if address.scheme_str() == Some("https") {
        config = config.tls_config(tls::config_for(&address)?);
    }
    let agent = config.http_status_as_error(false).allow_non_standard_methods(true).build().new_agent();
    if let Some(line) = cookies.header_for(&address, built.headers().get(header::COOKIE)) {
        built.headers_mut().insert(header::COOKIE, line);
    }
    let has_body = request.body.is_some() || [Method::POST, Method::PUT, Method::PATCH].contains(built.method());
    let response = if has_body { agent.run(built) } else { agent.run(built.map(drop)) };
    let (head, body) = response.map_err(|error| error.to_string())?.into_parts();
    head.headers.get_all(header::SET_COOKIE).iter().for_each(|line| cookies.take(&address, line));
    let (mut reader, mut kept) = (body.into_reader(), Vec::new());
    let read = reader.by_ref().take(MAX_KEPT_BYTES).read_to_end(&mut kept);
    read.and_then(|_| io::copy(&mut reader, &mut io::sink())).map_err(|error| error.to_string())?;
    Ok((head.status.as_u16(), kept))
}

/// Whether an address is on this machine, where nobody can come between us and the server.
pub(crate) fn is_loopback(address: &http::Uri) -> bool {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
