//! Follows one reference of a kustomization: to a file that is then staged, or to an address if that is allowed.

use std::path::PathBuf;

use porteiro_core::syntax::text::quote;
use porteiro_core::value::Value;
use porteiro_input::trace::Place;

use super::copy::{Copier, Current};
use super::reference::{is_plain_download, is_remote, normalize_key_case};
use crate::failure::Outcome;
use crate::programs::Network;
use crate::{Gap, secrets};

impl Copier<'_> {
    /// Stages the file that the member `key` of `holder` names, if it names one.
    pub fn file_at(
        &mut self,
        current: &Current<'_>,
        holder: &mut Value<'static>,
        key: &'static str,
        place: &Place,
    ) -> Outcome<()> {
        normalize_key_case(holder, &[key]);
        if let Some(reference) = holder.get_mut(key).filter(|reference| !reference.text().is_empty()) {
            *reference = self.file(current, std::mem::take(reference), place)?;
        }
        Ok(())
    }

    /// Stages a file that the build cannot do without, and gives the reference to the copy.
    pub fn file(&mut self, current: &Current<'_>, entry: Value<'static>, place: &Place) -> Outcome<Value<'static>> {
        let Some(reference) = entry.as_str() else { return Ok(entry) };
        if is_remote(reference) {
            return self.needed_download(reference, place);
        }
        let path = self.existing(current, reference, place)?;
        if path.is_file() {
            self.copy_file(&path);
        }
        Ok(self.reference_to(current, &self.staged(&path)))
    }

    /// The canonical path of a regular file or a folder.
    pub fn existing(&self, current: &Current<'_>, reference: &str, place: &Place) -> Outcome<PathBuf> {
        let path = self.tree.resolve(current.folder, reference, place)?;
        if path.is_file() || path.is_dir() {
            return Ok(path);
        }
        if self.record.may_lack_files {
            return Err(Gap::new(
                place.clone(),
                "File",
                reference,
                "it may come from another repository that the source includes",
            )
            .into());
        }
        Err(place
            .error(format!("there is no file or folder {}; correct the path, or remove this entry", quote(reference)))
            .into())
    }

    pub fn may_download(&mut self, reference: &str, place: &Place) -> Outcome<bool> {
        if !is_plain_download(reference) {
            let name = quote(&secrets::without_credentials(reference));
            return Err(place
                .error(format!(
                    "{name} is outside the repository and is no plain HTTP or SSH address, so it is not read"
                ))
                .into());
        }
        if self.tools.settings.allows_downloads {
            self.network = Network::Used;
        }
        Ok(self.tools.settings.allows_downloads)
    }

    pub fn needed_download(&mut self, reference: &str, place: &Place) -> Outcome<Value<'static>> {
        if !self.may_download(reference, place)? {
            let cause = "the kustomization needs it, and nothing is downloaded without --allow-downloads";
            return Err(Gap::new(place.clone(), "RemoteFile", reference, cause).into());
        }
        Ok(reference.to_owned().into())
    }
}
