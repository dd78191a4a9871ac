//! Dates, and times in RFC 3339.

use jiff::civil::{Date, DateTime, Time};

use super::formats::has_shape;

/// A time such as `2025-01-31T12:00:00.5+01:00`, in its parts.
pub struct Rfc3339 {
    /// The date and the clock as they are written, not moved to UTC.
    pub local: DateTime,
    /// How many digits the fraction of a second has.
    pub decimals: usize,
    is_behind_utc: bool,
    offset_hours: i32,
    offset_minutes: i32,
}

impl Rfc3339 {
    /// As Go reads it: `T` and `Z` are upper case, the hour may have one digit, and an offset is at most 24:60.
    pub fn parse(text: &str) -> Option<Rfc3339> {
        Rfc3339::with_any_offset(text).filter(|time| time.offset_hours <= 24 && time.offset_minutes <= 60)
    }

    pub fn offset_seconds(&self) -> i32 {
        let seconds = self.offset_hours * 3600 + self.offset_minutes * 60;
        if self.is_behind_utc { -seconds } else { seconds }
    }

    pub fn with_any_offset(text: &str) -> Option<Rfc3339> {
        let (date, rest) = text.split_once('T')?;
        let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let (clock, fraction) = match clock.split_once(['.', ',']) {
            Some((_, "")) => return None,
            Some(parts) => parts,
            None => (clock, ""),
        };
        let is_clock = has_shape(clock, "99:99:99") || has_shape(clock, "9:99:99");
        if !is_clock || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let (offset_hours, offset_minutes) = match zone {
            "Z" => (0, 0),
            _ if has_shape(zone, "+99:99") || has_shape(zone, "-99:99") => {
                (zone[1..3].parse().ok()?, zone[4..].parse().ok()?)
            }
            _ => return None,
        };
        let mut parts = clock.split(':').filter_map(|part| part.parse().ok());
        let nanoseconds = if fraction.is_empty() { 0 } else { format!("{fraction:0<9.9}").parse().ok()? };
        let time = Time::new(parts.next()?, parts.next()?, parts.next()?, nanoseconds).ok()?;
        Some(Rfc3339 {
            local: parse_date(date)?.to_datetime(time),
            decimals: fraction.len(),
            is_behind_utc: zone.starts_with('-'),
            offset_hours,
            offset_minutes,
        })
    }
}

/// A date such as `2025-01-31`.
pub fn parse_date(text: &str) -> Option<Date> {
    if has_shape(text, "9999-99-99") { text.parse().ok() } else { None }
}

/// OpenAPI's `date-time`, in which letter case does not count, the hour has two digits and any offset passes.
pub fn is_date_time(text: &str) -> bool {
    text.find(':') == Some("2025-01-31T12".len()) && Rfc3339::with_any_offset(&text.to_ascii_uppercase()).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    #[test]
    fn go_and_openapi_differ_in_case_hours_and_offsets() {
        for (text, in_go, in_openapi) in [
            ("2025-01-31T12:00:00Z", true, true),
            ("9999-12-31T23:59:59,1234567891-24:00", true, true),
            ("2025-01-31T2:00:00Z", true, false),
            ("2025-01-31t12:00:00z", false, true),
            ("2025-01-31T12:00:00+25:00", false, true),
            ("2025-01-31T12:00:60Z", false, false),
            ("2025-01-31T12:00:00.Z", false, false),
            ("2025-02-30T12:00:00Z", false, false),
            ("2025-01-31T12:00:00", false, false),
        ] {
            assert_eq!((Rfc3339::parse(text).is_some(), is_date_time(text)), (in_go, in_openapi), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn what_is_read_is_the_instant_that_jiff_reads(text in damaged(Just("2025-01-31T12:34:56.78-03:30".to_owned()))) {
            if let (Some(ours), Ok(instant)) = (Rfc3339::parse(&text), text.parse::<jiff::Timestamp>()) {
                let offset = jiff::tz::Offset::from_seconds(ours.offset_seconds()).unwrap();
                prop_assert_eq!(offset.to_timestamp(ours.local).unwrap(), instant);
            }
        }
    }
}
