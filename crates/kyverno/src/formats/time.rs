//! Times and durations in Go's forms.

use jiff::civil::{DateTime, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use porteiro_cel::{Error, Outcome};
use porteiro_core::syntax::duration::{self, SECOND};
use porteiro_core::syntax::time::Rfc3339;

const NO_TIME: Error<'static> = Error::Failed("a time does not have the expected form");
const OUT_OF_RANGE: Error<'static> = Error::Failed("a time is out of range");

/// The parts of a layout (<https://pkg.go.dev/time#Layout>) as `strptime` writes them, each before its prefixes.
const LAYOUT_PARTS: [(&str, &str); 30] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Q"),
    ("2006", "%Y"),
    ("Z07:00", "%:z"),
    ("Z0700", "%z"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    (".999999999", ""),
    (".000000000", ""),
    (".999999", ""),
    (".000000", ""),
    (".999", ""),
    (".000", ""),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    // Go takes a fraction after any seconds.
    ("05", "%S%.f"),
    ("06", "%y"),
    ("15", "%H"),
    ("_2", "%e"),
    ("PM", "%p"),
    ("1", "%m"),
    ("2", "%d"),
    ("3", "%I"),
    ("4", "%M"),
    ("%", "%%"),
];

/// A moment, with the offset in which it was written.
#[derive(Clone, Copy)]
pub struct Time {
    pub instant: Timestamp,
    offset: Offset,
}

impl Time {
    pub fn in_utc(instant: Timestamp) -> Time {
        Time { instant, offset: Offset::UTC }
    }

    pub fn parse(text: &str) -> Outcome<'static, Time> {
        let written = Rfc3339::parse(text).ok_or(NO_TIME)?;
        Time::at(written.local, Offset::from_seconds(written.offset_seconds()).map_err(|_| NO_TIME)?)
    }

    /// An empty layout is RFC 3339, and a number stands for seconds since 1970.
    pub fn parse_as(layout: &str, text: &str) -> Outcome<'static, Time> {
        if layout.is_empty() {
            return Time::parse(text);
        }
        if layout.parse::<i64>().is_ok()
            && let Ok(seconds) = text.parse()
        {
            return Timestamp::from_second(seconds).map(Time::in_utc).map_err(|_| OUT_OF_RANGE);
        }
        let text = match text.strip_suffix('Z').filter(|_| layout.contains("Z07")) {
            Some(before) => format!("{before}{}", if layout.contains("Z07:00") { "+00:00" } else { "+0000" }),
            None => text.to_owned(),
        };
        let mut parts = BrokenDownTime::parse(strptime_format(layout), text).map_err(|_| NO_TIME)?;
        // Go does not hold the day of the week against the date.
        parts.set_weekday(None);
        Time::at(parts.to_datetime().map_err(|_| NO_TIME)?, parts.offset().unwrap_or(Offset::UTC))
    }

    fn at(local: DateTime, offset: Offset) -> Outcome<'static, Time> {
        Ok(Time { instant: offset.to_timestamp(local).map_err(|_| OUT_OF_RANGE)?, offset })
    }

    pub fn plus(self, nanoseconds: i64) -> Outcome<'static, Time> {
        let instant = self.instant.checked_add(SignedDuration::from_nanos(nanoseconds)).map_err(|_| OUT_OF_RANGE)?;
        Ok(Time { instant, ..self })
    }

    /// In nanoseconds, as far as they fit.
    pub fn since(self, earlier: Time) -> i64 {
        self.instant.duration_since(earlier.instant).as_nanos().clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub fn truncated(self, step: i64) -> Outcome<'static, Time> {
        self.plus(-past_multiple(Offset::UTC.to_datetime(self.instant), step))
    }

    pub fn to_cron(self) -> String {
        cron_of(self.offset.to_datetime(self.instant))
    }

    /// RFC 3339, with no fraction of a second.
    pub fn to_text(self) -> String {
        let local = self.offset.to_datetime(self.instant).strftime("%Y-%m-%dT%H:%M:%S");
        let minutes = self.offset.seconds() / 60;
        match minutes {
            0 => format!("{local}Z"),
            _ => format!(
                "{local}{}{:02}:{:02}",
                if minutes < 0 { '-' } else { '+' },
                minutes.abs() / 60,
                minutes.abs() % 60
            ),
        }
    }
}

/// How many nanoseconds have passed since a multiple of `step`. Go counts those from the year 1.
pub fn past_multiple(utc: DateTime, step: i64) -> i64 {
    let elapsed = utc.duration_since(date(1, 1, 1).at(0, 0, 0, 0)).as_nanos();
    if step > 0 { elapsed.rem_euclid(step.into()) as i64 } else { 0 }
}

pub fn cron_of(time: DateTime) -> String {
    let weekday = time.weekday().to_sunday_zero_offset();
    format!("{} {} {} {} {weekday}", time.minute(), time.hour(), time.day(), time.month())
}

fn strptime_format(mut layout: &str) -> String {
    let mut format = String::new();
    while let Some(letter) = layout.chars().next() {
        let plain = &layout[..letter.len_utf8()];
        let (part, directive) =
            LAYOUT_PARTS.into_iter().find(|(part, _)| layout.starts_with(part)).unwrap_or((plain, plain));
        format += directive;
        layout = &layout[part.len()..];
    }
    format
}

pub fn parse_duration(text: &str) -> Outcome<'static, i64> {
    duration::parse(text).ok_or(Error::Failed("a duration does not have a form such as 1h30m"))
}

/// As in `1h0m30s` or `1.5ms`.
pub fn duration_text(nanoseconds: i64) -> String {
    let (sign, length) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let decimal = |amount: u64, digits: u32| {
        let unit = 10_u64.pow(digits);
        let text = format!("{}.{:0width$}", amount / unit, amount % unit, width = digits as usize);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let minute = 60 * SECOND.unsigned_abs();
    let (minutes, seconds) = (length / minute, decimal(length % minute, 9));
    match length {
        0 => "0s".to_owned(),
        1..1_000 => format!("{sign}{length}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(length, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(length, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
