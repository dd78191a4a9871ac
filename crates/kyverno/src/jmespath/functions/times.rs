//! Functions on times, which are RFC 3339 text.

use porteiro_cel::Val::{Bool, Str};

use super::Function;
use crate::formats::time::{Time, duration_text, parse_duration};

pub const FUNCTIONS: &[Function] = functions! {
    "time_now" => |meter, now, []| meter.string(&Time::in_utc(now).to_text()),
    "time_now_utc" => |meter, now, []| meter.string(&Time::in_utc(now).to_text()),
    "time_utc" => |meter, _, [Str(time)]| meter.string(&Time::in_utc(Time::parse(time)?.instant).to_text()),
    "time_parse" => |meter, _, [Str(layout), Str(time)]| meter.string(&Time::parse_as(layout, time)?.to_text()),
    "time_to_cron" => |meter, _, [Str(time)]| meter.string(&Time::parse(time)?.to_cron()),
    "time_add" => |meter, _, [Str(time), Str(length)]| {
        meter.string(&Time::parse(time)?.plus(parse_duration(length)?)?.to_text())
    },
    "time_truncate" => |meter, _, [Str(time), Str(step)]| {
        meter.string(&Time::parse(time)?.truncated(parse_duration(step)?)?.to_text())
    },
    "time_diff" => |meter, _, [Str(start), Str(end)]| {
        meter.string(&duration_text(Time::parse(end)?.since(Time::parse(start)?)))
    },
    "time_since" => |meter, now, [Str(layout), Str(start), Str(end)]| {
        let end = if end.is_empty() { Time::in_utc(now) } else { Time::parse_as(layout, end)? };
        meter.string(&duration_text(end.since(Time::parse_as(layout, start)?)))
    },
    "time_before" => |_, _, [Str(time), Str(other)]| Ok(Bool(Time::parse(time)?.instant < Time::parse(other)?.instant)),
    "time_after" => |_, _, [Str(time), Str(other)]| Ok(Bool(Time::parse(time)?.instant > Time::parse(other)?.instant)),
    "time_between" => |_, _, [Str(time), Str(start), Str(end)]| {
        let [time, start, end] = [Time::parse(time)?, Time::parse(start)?, Time::parse(end)?].map(|time| time.instant);
        Ok(Bool(start < time && time < end))
    },
};
