//! Image references, completed as Kyverno does.

use porteiro_cel::{Error, Meter, Outcome, Val};
use porteiro_kubernetes::workload::parse_image;

use crate::values;

pub const DEFAULT_REGISTRY: &str = "docker.io";

pub struct Image<'t> {
    pub registry: &'t str,
    pub path: &'t str,
    /// `latest` if there is neither a tag nor a digest.
    pub tag: &'t str,
    pub digest: &'t str,
}

impl<'t> Image<'t> {
    pub fn parse(text: &'t str) -> Outcome<'static, Image<'t>> {
        let parts = parse_image(text).map_err(|_| Error::Failed("an image reference is malformed"))?;
        Ok(Image {
            registry: parts.host.unwrap_or(DEFAULT_REGISTRY),
            path: parts.path,
            tag: parts.tag.unwrap_or(if parts.digest.is_some() { "" } else { "latest" }),
            digest: parts.digest.unwrap_or_default(),
        })
    }

    /// With the digest if there is one, and otherwise with the tag.
    pub fn reference(&self) -> String {
        match self.digest {
            "" => self.reference_with_tag(),
            digest => format!("{}/{}@{digest}", self.registry, self.path),
        }
    }

    fn reference_with_tag(&self) -> String {
        format!("{}/{}:{}", self.registry, self.path, self.tag)
    }

    /// As the variable `images` has it, where an empty part is absent.
    pub fn describe(&self, meter: &mut Meter<'t>, json_pointer: &'t str) -> Outcome<'t> {
        let parts = [
            ("jsonPointer", json_pointer),
            ("registry", self.registry),
            ("path", self.path),
            ("name", self.path.rsplit('/').next().unwrap_or_default()),
            ("tag", self.tag),
            ("digest", self.digest),
            ("reference", meter.keep_text(&self.reference())?),
            ("referenceWithTag", meter.keep_text(&self.reference_with_tag())?),
        ];
        values::map(
            meter,
            parts.into_iter().filter(|(_, part)| !part.is_empty()).map(|(name, part)| (name, Val::Str(part))),
        )
    }
}
