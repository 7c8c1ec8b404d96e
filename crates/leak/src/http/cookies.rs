//! The cookies that HTTP steps have been given, kept and sent as RFC 6265 says.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cookie::Cookie;
use cookie::time::OffsetDateTime;
use ureq::http::{HeaderValue, Uri};

/// Its clones share one store.
#[derive(Clone, Default)]
pub(crate) struct Cookies(Arc<Mutex<BTreeMap<Key, Stored>>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    domain: String,
    path: String,
    name: String,
}

struct Stored {
    value: String,
    has_subdomains: bool,
    is_secure: bool,
    expiry: Option<OffsetDateTime>,
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

impl Cookies {
    /// Takes a `Set-Cookie` line that came from that address.
    pub(super) fn take(&self, address: &Uri, line: &HeaderValue) {
        let Some(cookie) = line.to_str().ok().and_then(|line| Cookie::parse(line).ok()) else { return };
        let host = address.host().unwrap_or_default().to_lowercase();
        let domain = cookie.domain().map_or(host.clone(), str::to_lowercase);
        let folder = address.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        let path = cookie.path().filter(|path| path.starts_with('/')).unwrap_or(folder).trim_end_matches('/');
        let stored = Stored {
            value: cookie.value().to_owned(),
            has_subdomains: cookie.domain().is_some(),
            is_secure: cookie.secure() == Some(true),
            expiry: cookie
                .max_age()
                .map(|age| OffsetDateTime::now_utc().saturating_add(age))
                .or(cookie.expires_datetime()),
        };
        if let (true, Ok(mut store)) = (is_within(&host, &domain), self.0.lock()) {
            store.insert(Key { domain, path: path.to_owned(), name: cookie.name().to_owned() }, stored);
        }
    }

    /// The `Cookie` line for that address, after the one that the step gives.
    pub(super) fn header_for(&self, address: &Uri, given: Option<&HeaderValue>) -> Option<HeaderValue> {
        let (host, now) = (address.host().unwrap_or_default().to_lowercase(), OffsetDateTime::now_utc());
        let is_private = address.scheme_str() == Some("https") || super::is_loopback(address);
        let mut store = self.0.lock().ok()?;
        store.retain(|_, stored| stored.expiry.is_none_or(|expiry| expiry > now));
        let applies = |(key, stored): &(&Key, &Stored)| {
            (host == key.domain || (stored.has_subdomains && is_within(&host, &key.domain)))
                && address.path().strip_prefix(&key.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                && (is_private || !stored.is_secure)
        };
        // A longer path comes first.
        let pairs = store.iter().rev().filter(applies).map(|(key, stored)| format!("{}={}", key.name, stored.value));
        let pairs: Vec<_> =
            given.and_then(|line| line.to_str().ok()).map(str::to_owned).into_iter().chain(pairs).collect();
        HeaderValue::try_from(pairs.join("; ")).ok().filter(|line| !line.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_where_it_belongs_and_until_it_is_withdrawn() {
        let cookies = Cookies::default();
        let give =
            |line| cookies.take(&Uri::from_static("https://shop.test/user/login"), &HeaderValue::from_static(line));
        let sent = |address| {
            cookies.header_for(&Uri::from_static(address), None).map(|line| line.to_str().unwrap().to_owned())
        };
        ["near=1", "wide=2; Path=/; Domain=shop.test", "safe=3; Path=/; Secure", "foreign=4; Domain=other.test"]
            .into_iter()
            .for_each(give);
        assert_eq!(sent("https://shop.test/user/cart").unwrap(), "near=1; wide=2; safe=3");
        assert_eq!(
            ["http://shop.test/username", "https://www.shop.test/"].map(sent),
            [(); 2].map(|()| Some("wide=2".into()))
        );
        assert_eq!(["https://other.test/user", "https://myshop.test/"].map(sent), [None, None]);
        ["wide=; Path=/; Max-Age=0", "safe=; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT"].into_iter().for_each(give);
        assert_eq!(sent("https://shop.test/"), None);
    }
}
