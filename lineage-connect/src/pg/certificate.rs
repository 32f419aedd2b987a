//! What libpq accepts in a certificate and rustls does not. The recipes of PostgreSQL's manual make certificates that
//! have the host only as their common name, and that either are their own authority or are of X.509's version 1.

use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, Error};
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{self, Decode, Encode};
use x509_cert::{TbsCertificate, Version};

pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(bytes: &CertificateDer) -> Result<Self, Error> {
        x509_cert::Certificate::from_der(bytes)
            .map(Self)
            .map_err(bad_encoding)
    }

    fn fields(&self) -> &TbsCertificate {
        &self.0.tbs_certificate
    }

    pub fn is_version_1(&self) -> bool {
        self.fields().version == Version::V1
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
        let key = self.fields().subject_public_key_info.to_der();
        key.map(Into::into).map_err(bad_encoding)
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), Error> {
        let validity = self.fields().validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        Ok(())
    }

    /// Whether this is an authority with no limits on names, and has itself signed `other`.
    pub fn has_issued(&self, other: &Self, algorithms: &WebPkiSupportedAlgorithms) -> bool {
        let Ok(signed) = other.fields().to_der() else {
            return false;
        };
        let is_authority = match self
            .fields()
            .get::<x509_cert::ext::pkix::BasicConstraints>()
        {
            Ok(Some((_, constraints))) => constraints.ca,
            _ => self.is_version_1(),
        };
        is_authority
            && self.fields().subject == other.fields().issuer
            && !self.has_extension(rfc5280::ID_CE_NAME_CONSTRAINTS)
            && self.has_signed(&signed, other.0.signature.raw_bytes(), algorithms.all)
    }

    /// Whether `signature` is that of this certificate's key, by one of `algorithms`.
    pub fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> bool {
        let key = &self.fields().subject_public_key_info;
        let Ok(key_kind) = key.algorithm.to_der() else {
            return false;
        };
        let bytes = key.subject_public_key.raw_bytes();
        algorithms.iter().any(|algorithm| {
            key_kind.ends_with(&algorithm.public_key_alg_id())
                && algorithm
                    .verify_signature(bytes, message, signature)
                    .is_ok()
        })
    }

    /// Whether the common name stands for `host`. It counts only where there are no alternative names.
    pub fn is_named(&self, host: &ServerName) -> bool {
        let mut attributes = self
            .fields()
            .subject
            .0
            .iter()
            .flat_map(|part| part.0.iter());
        let Some(name) = attributes.find(|attribute| attribute.oid == rfc4519::CN) else {
            return false;
        };
        let (name, host) = (name.value.value(), host.to_str());
        let matches = match (name.strip_prefix(b"*."), host.split_once('.')) {
            (Some(domain), Some((_, own_domain))) => {
                domain.eq_ignore_ascii_case(own_domain.as_bytes())
            }
            _ => name.eq_ignore_ascii_case(host.as_bytes()),
        };
        matches && !self.has_extension(rfc5280::ID_CE_SUBJECT_ALT_NAME)
    }

    fn has_extension(&self, id: der::oid::ObjectIdentifier) -> bool {
        let mut extensions = self.fields().extensions.iter().flatten();
        extensions.any(|extension| extension.extn_id == id)
    }
}

fn bad_encoding(_: der::Error) -> Error {
    CertificateError::BadEncoding.into()
}
