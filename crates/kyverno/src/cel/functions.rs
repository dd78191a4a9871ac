//! What Kyverno adds to Kubernetes' functions: <https://kyverno.io/docs/policy-types/cel-libraries/>.

use std::sync::LazyLock;

use porteiro_cel::Val::{Bool, Bytes, Duration, List, Map, Str, Timestamp};
use porteiro_cel::{Error, Function, KUBERNETES_1_34, Libraries, Meter, Moment, Outcome, Val, functions};
use porteiro_kubernetes::workload::parse_image;

use super::{math, regex};
use crate::formats::image::{DEFAULT_REGISTRY, Image};
use crate::formats::{certificate, text, time};
use crate::lookup::service_account;
use crate::values::{self, member};

pub static LIBRARIES: LazyLock<Libraries> = LazyLock::new(|| {
    KUBERNETES_1_34
        .extended("porteiro", FUNCTIONS)
        .extended("porteiro", math::FUNCTIONS)
        .extended("porteiro", regex::FUNCTIONS)
});

const FUNCTIONS: &[Function] = functions! {
    "resource.Get(string, string, string, string) -> dyn" => |machine, ref all| machine.call_host("resource.Get", all),
    "resource.List(string, string, string) -> dyn" => |machine, ref all| machine.call_host("resource.List", all),
    "resource.List(string, string, string, dyn) -> dyn" => |machine, ref all| machine.call_host("resource.List", all),
    "resource.Post(string, string, dyn) -> dyn" => |machine, ref all| machine.call_host("resource.Post", all),
    // Newer versions of Kyverno spell these in lower case too.
    "resource.get(string, string, string, string) -> dyn" => |machine, ref all| machine.call_host("resource.Get", all),
    "resource.list(string, string, string) -> dyn" => |machine, ref all| machine.call_host("resource.List", all),
    "resource.list(string, string, string, dyn) -> dyn" => |machine, ref all| machine.call_host("resource.List", all),
    "resource.post(string, string, dyn) -> dyn" => |machine, ref all| machine.call_host("resource.Post", all),
    "time.now() -> timestamp" => |machine, []| machine.call_host("time.now", &[]),
    "time.truncate(timestamp, duration) -> timestamp" => |_, [Timestamp(moment), Duration(step)]| truncate(moment, step),
    "time.toCron(timestamp) -> string" => |machine, [Timestamp(moment)]| machine.meter().string(&time::cron_of(moment.utc)),

    "image(string) -> dyn" => |machine, [Str(reference)]| image(machine.meter(), reference),
    "parseImageReference(string) -> dyn" => |machine, [Str(reference)]| image(machine.meter(), reference),
    "isImage(string) -> bool" => |_, [Str(reference)]| Ok(Bool(parse_image(reference).is_ok())),
    "<dyn>.registry() -> string" => |_, [image @ Map(_)]| Ok(member(image, "registry")),
    "<dyn>.repository() -> string" => |_, [image @ Map(_)]| Ok(member(image, "repository")),
    "<dyn>.identifier() -> string" => |_, [image @ Map(_)]| Ok(member(image, "identifier")),
    "<dyn>.tag() -> string" => |_, [image @ Map(_)]| Ok(member(image, "tag")),
    "<dyn>.digest() -> string" => |_, [image @ Map(_)]| Ok(member(image, "digest")),
    "<dyn>.containsDigest() -> bool" => |_, [image @ Map(_)]| Ok(Bool(!member(image, "digest").is_empty())),

    "parseServiceAccount(string) -> dyn" => |machine, [Str(user)]| {
        let (namespace, name) = service_account(user).unwrap_or_default();
        values::map(machine.meter(), [("Name", Str(name)), ("Namespace", Str(namespace))])
    },
    "listObjToMap(dyn, dyn, string, string) -> dyn" => |machine, [List(keyed), List(valued), Str(key), Str(value)]| {
        let pair = |(keyed, valued)| match member(keyed, key) {
            Str(name) => Ok((name, member(valued, value))),
            _ => Err(Error::Failed("listObjToMap() needs a string under the key of each item")),
        };
        let pairs: Result<Vec<_>, _> = keyed.iter().zip(valued.iter()).map(pair).collect();
        values::map(machine.meter(), pairs?)
    },

    "base64.encode(bytes) -> string" => |machine, [Bytes(bytes)]| text::encode_base64(machine.meter(), bytes),
    "base64.decode(string) -> bytes" => |machine, [Str(encoded)]| {
        let padded = format!("{encoded}{}", "=".repeat(encoded.len().wrapping_neg() % 4));
        machine.meter().keep_all(text::decode_base64(&padded)?).map(Bytes)
    },
    "md5(string) -> string" => |machine, [Str(plain)]| text::hash::<md5::Md5>(machine.meter(), plain),
    "sha1(string) -> string" => |machine, [Str(plain)]| text::hash::<sha1::Sha1>(machine.meter(), plain),
    "sha256(string) -> string" => |machine, [Str(plain)]| text::hash::<sha2::Sha256>(machine.meter(), plain),
    "random() -> string" => |machine, []| text::random(machine.meter(), "[0-9a-z]{8}"),
    "random(string) -> string" => |machine, [Str(pattern)]| text::random(machine.meter(), pattern),
    "json.unmarshal(string) -> dyn" => |machine, [Str(json)]| text::from_json(machine.meter(), json),
    "yaml.parse(string) -> dyn" => |machine, [Str(yaml)]| text::from_yaml(machine.meter(), yaml),
    "x509.decode(string) -> dyn" => |machine, [Str(pem)]| certificate::decode(machine.meter(), pem),
};

/// Unlike the classic variable `images`, this spells Docker Hub out as its registry's clients do.
fn image<'a>(meter: &mut Meter<'a>, reference: &'a str) -> Outcome<'a> {
    let Image { registry, path, tag, digest } = Image::parse(reference)?;
    let registry = if registry == DEFAULT_REGISTRY { "index.docker.io" } else { registry };
    let is_official = registry == "index.docker.io" && !path.contains('/');
    let repository = if is_official { meter.keep_text(&format!("library/{path}"))? } else { path };
    let (tag, identifier) = if digest.is_empty() { (tag, tag) } else { ("", digest) };
    let parts = [
        ("registry", registry),
        ("repository", repository),
        ("identifier", identifier),
        ("tag", tag),
        ("digest", digest),
    ];
    values::map(meter, parts.map(|(name, part)| (name, Str(part))))
}

fn truncate(moment: Moment, step: i64) -> Outcome<'static, Val<'static>> {
    porteiro_cel::shift(moment, -time::past_multiple(moment.utc, step))
}
