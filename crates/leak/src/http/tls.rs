//! Which servers an HTTPS step trusts.

use std::sync::{Arc, LazyLock};

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The system's, or those that `SSL_CERT_FILE` names.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().map(|der| Certificate::from_der(der).to_owned()).into()
});

/// A server on this machine is trusted whatever its certificate, since one for development signs its own.
pub(super) fn config_for(address: &Uri) -> Result<TlsConfig, String> {
    if !has_instructions() {
        return Err("HTTPS needs a processor with AES, AVX2 and ADX; `exec` a client instead".to_owned());
    }
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls_graviola::default_provider()));
    let config =
        if super::is_loopback(address) { config.disable_verification(true) } else { config.root_certs(ROOTS.clone()) };
    Ok(config.build())
}

/// The cryptography panics without them.
fn has_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("aes") && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("adx");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
