//! Certificates and signing requests, with the field names of Go's `x509.Certificate`.

use jiff::Timestamp;
use porteiro_cel::{Error, Meter, Outcome};
use porteiro_core::value::Value;
use x509_parser::num_bigint::BigUint;
use x509_parser::prelude::*;
use x509_parser::public_key::PublicKey;

use super::time::Time;
use crate::values;

pub fn decode<'a>(meter: &mut Meter<'a>, text: &str) -> Outcome<'a> {
    meter.work(text.len())?;
    let described = parse_x509_pem(text.as_bytes()).ok().and_then(|(_, pem)| match pem.label.as_str() {
        "CERTIFICATE" => pem.parse_x509().ok().map(|certificate| of_certificate(&certificate)),
        _ => X509CertificationRequest::from_der(&pem.contents).ok().map(|(_, request)| of_request(&request)),
    });
    values::adopt(meter, &described.ok_or(Error::Failed("a text is no certificate or signing request in PEM"))?)
}

fn of_certificate(certificate: &X509Certificate<'_>) -> Value<'static> {
    let time = |time: ASN1Time| {
        Timestamp::from_second(time.timestamp()).map_or(Value::Null, |instant| Time::in_utc(instant).to_text().into())
    };
    let extensions = certificate.extensions().iter().map(X509Extension::parsed_extension);
    let mut fields = shared_fields(certificate.subject(), certificate.public_key(), extensions);
    let usage = certificate.key_usage().ok().flatten().map_or(0, |usage| usage.value.flags);
    fields.set("Issuer", name(certificate.issuer()));
    fields.set("NotBefore", time(certificate.validity().not_before));
    fields.set("NotAfter", time(certificate.validity().not_after));
    fields.set("IsCA", certificate.is_ca());
    fields.set("BasicConstraintsValid", certificate.basic_constraints().is_ok_and(|found| found.is_some()));
    fields.set("KeyUsage", i64::from(usage));
    fields.set("Version", i64::from(certificate.version().0) + 1);
    fields.set("SerialNumber", certificate.serial.to_string().parse().map_or(Value::Null, Value::Float));
    fields
}

fn of_request(request: &X509CertificationRequest<'_>) -> Value<'static> {
    let info = &request.certification_request_info;
    shared_fields(&info.subject, &info.subject_pki, request.requested_extensions().into_iter().flatten())
}

fn shared_fields<'e>(
    subject: &X509Name<'_>,
    key: &SubjectPublicKeyInfo<'_>,
    extensions: impl Iterator<Item = &'e ParsedExtension<'e>>,
) -> Value<'static> {
    let (mut hosts, mut emails) = (Vec::new(), Vec::new());
    for extension in extensions {
        let ParsedExtension::SubjectAlternativeName(alternatives) = extension else { continue };
        for alternative in &alternatives.general_names {
            match alternative {
                GeneralName::DNSName(host) => hosts.push(*host),
                GeneralName::RFC822Name(email) => emails.push(*email),
                _ => {}
            }
        }
    }
    let key = match key.parsed() {
        Ok(PublicKey::RSA(rsa)) => Value::from([
            ("N", BigUint::from_bytes_be(rsa.modulus).to_string().into()),
            ("E", rsa.try_exponent().map_or(Value::Null, |exponent| Value::Float(exponent as f64))),
        ]),
        _ => Value::Null,
    };
    Value::from([
        ("Subject", name(subject)),
        ("DNSNames", list(hosts)),
        ("EmailAddresses", list(emails)),
        ("PublicKey", key),
    ])
}

fn name(name: &X509Name<'_>) -> Value<'static> {
    fn texts<'n>(parts: impl Iterator<Item = &'n AttributeTypeAndValue<'n>>) -> Vec<&'n str> {
        parts.filter_map(|part| part.as_str().ok()).collect()
    }
    Value::from([
        ("CommonName", texts(name.iter_common_name()).pop().unwrap_or_default().to_owned().into()),
        ("Country", list(texts(name.iter_country()))),
        ("Locality", list(texts(name.iter_locality()))),
        ("Province", list(texts(name.iter_state_or_province()))),
        ("Organization", list(texts(name.iter_organization()))),
        ("OrganizationalUnit", list(texts(name.iter_organizational_unit()))),
    ])
}

/// Go writes an empty list as null.
fn list(texts: Vec<&str>) -> Value<'static> {
    if texts.is_empty() { Value::Null } else { Value::from(texts).to_static() }
}
