//! TLS as libpq sets it up: the three degrees to which it checks a server, and the client's own certificate.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature,
    verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::Settings;
use super::certificate::Certificate;
use crate::AnyError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    /// The connection is encrypted, and no more.
    Anyone,
    Issuer,
    IssuerAndName,
}

pub(super) fn config(settings: &Settings) -> Result<ClientConfig, AnyError> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with nothing more than a C compiler"
    )]
    let provider = Arc::new(ring::default_provider());
    let mut versions = Vec::new();
    if settings.get("ssl_max_protocol_version") != Some("TLSv1.2") {
        versions.push(&TLS13);
    }
    if settings.get("ssl_min_protocol_version") != Some("TLSv1.3") {
        versions.push(&TLS12);
    }
    let verifier = Verifier::new(settings, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&versions)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match client_certificate(settings, &provider)? {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = settings.get("sslsni") != Some("0");
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok(config)
}

fn client_certificate(
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>, AnyError> {
    if settings.get("sslcert").is_none() || settings.get("sslcertmode") == Some("disable") {
        return Ok(None);
    }
    let chain = certificates(settings, "sslcert")?;
    let file = settings.get("sslkey").ok_or("sslcert needs sslkey")?;
    let key = PrivateKeyDer::from_pem_file(file).map_err(|reason| {
        format!("cannot read sslkey, which must be PEM with no passphrase: {reason}")
    })?;
    Ok(Some(CertifiedKey::new(
        chain,
        provider.key_provider.load_private_key(key)?,
    )))
}

/// Those in the file that the parameter `keyword` names.
fn certificates(
    settings: &Settings,
    keyword: &str,
) -> Result<Vec<CertificateDer<'static>>, AnyError> {
    let file = settings.get(keyword).unwrap_or_default();
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => {
            Err(format!("{keyword} {file} has no certificate in PEM").into())
        }
        Ok(all) => Ok(all),
        Err(reason) => Err(format!("cannot read {keyword} {file}: {reason}").into()),
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    trust: Trust,
    store: RootCertStore,
    /// The certificates of `sslrootcert`, or none if the system's are trusted. Only with these does a server get the
    /// allowances of [`Certificate`].
    own_roots: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(
        settings: &Settings,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Result<Self, AnyError> {
        let has_own_roots = settings
            .get("sslrootcert")
            .is_some_and(|roots| roots != "system");
        let trust = match settings.ssl_mode() {
            "require" | "verify-ca" if has_own_roots => Trust::Issuer,
            // Anyone can have a certificate from one of the system's authorities, so only the name proves anything.
            "verify-ca" | "verify-full" => Trust::IssuerAndName,
            _ => Trust::Anyone,
        };
        let mut store = RootCertStore::empty();
        let mut own_roots = Vec::new();
        if trust > Trust::Anyone {
            if let Some(file) = settings.get("sslcrl") {
                return Err(format!("sslcrl is not supported, and {file} exists").into());
            }
            if has_own_roots {
                own_roots = certificates(settings, "sslrootcert")?;
                store.add_parsable_certificates(own_roots.clone());
            } else {
                store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            }
        }
        Ok(Self {
            trust,
            store,
            own_roots,
            algorithms,
        })
    }

    fn check_issuer(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.own_roots.contains(own) {
            return Certificate::parse(own)?.check_dates(now);
        }
        let Some(old) = version_1(own) else {
            let own = ParsedCertificate::try_from(own)?;
            return verify_server_cert_signed_by_trust_anchor(
                &own,
                &self.store,
                chain,
                now,
                self.algorithms.all,
            );
        };
        let mut roots = self.own_roots.iter().flat_map(Certificate::parse);
        match roots.any(|root| root.has_issued(&old, &self.algorithms) && root.check_dates(now).is_ok()) {
            true => old.check_dates(now),
            false => Err(Error::General(
                "the server's certificate is of X.509 version 1, so its own issuer must be in sslrootcert".into(),
            )),
        }
    }

    fn check_name(&self, own: &CertificateDer, name: &ServerName) -> Result<(), Error> {
        if !self.own_roots.is_empty() && Certificate::parse(own).is_ok_and(|own| own.is_named(name))
        {
            return Ok(());
        }
        if version_1(own).is_some() {
            return Err(CertificateError::NotValidForName.into());
        }
        verify_server_name(&ParsedCertificate::try_from(own)?, name)
    }
}

fn version_1(bytes: &CertificateDer) -> Option<Certificate> {
    Certificate::parse(bytes)
        .ok()
        .filter(Certificate::is_version_1)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.trust >= Trust::Issuer {
            self.check_issuer(own, chain, now)?;
        }
        if self.trust == Trust::IssuerAndName {
            self.check_name(own, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = version_1(own) else {
            return verify_tls12_signature(message, own, signature, &self.algorithms);
        };
        let mut schemes = self.algorithms.mapping.iter();
        let scheme = schemes.find(|(scheme, _)| *scheme == signature.scheme);
        match scheme.is_some_and(|(_, algorithms)| {
            old.has_signed(message, signature.signature(), algorithms)
        }) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match version_1(own) {
            Some(old) => verify_tls13_signature_with_raw_key(
                message,
                &old.public_key()?,
                signature,
                &self.algorithms,
            ),
            None => verify_tls13_signature(message, own, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
