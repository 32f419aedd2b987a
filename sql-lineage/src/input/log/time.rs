//! The times in logs.

/// The seconds since 1970 of the first time in `text` that is written as `2026-01-31 09:00:00` or with a `T`.
///
/// An offset after it counts. A zone that has only a name, such as CET, is taken for UTC.
pub(super) fn find(text: &str) -> Option<i64> {
    let mut starts = text
        .match_indices('-')
        .filter_map(|(at, _)| at.checked_sub(4));
    starts.find_map(|start| at_start(text.get(start..)?))
}

/// As [`find`], and also seconds or milliseconds since 1970.
pub(super) fn of_field(text: &str) -> Option<i64> {
    match text.split('.').next()?.parse::<i64>() {
        Ok(seconds @ 100_000_000..100_000_000_000) => Some(seconds),
        Ok(milliseconds @ 100_000_000_000..100_000_000_000_000) => Some(milliseconds / 1000),
        _ => find(text),
    }
}

/// MariaDB's `260131  9:00:00`.
pub(super) fn of_mariadb(text: &str) -> Option<i64> {
    let (date, time) = text.split_once(' ')?;
    let [year, month, day] = [date.get(..2)?, date.get(2..4)?, date.get(4..)?];
    at_start(&format!("20{year}-{month}-{day} {:0>8}", time.trim()))
}

fn at_start(text: &str) -> Option<i64> {
    let (time, rest) = text.split_at_checked(19)?;
    let time = humantime::parse_rfc3339_weak(time).ok()?;
    let seconds = time.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs() as i64;
    let zone = rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    Some(seconds - offset(zone.strip_prefix(' ').unwrap_or(zone)).unwrap_or(0))
}

/// The seconds of `+02`, `+02:00` or `-0330`.
fn offset(zone: &str) -> Option<i64> {
    let sign = match zone.chars().next()? {
        '+' => 1,
        '-' => -1,
        _ => return None,
    };
    let written = zone[1..]
        .split(|c: char| c != ':' && !c.is_ascii_digit())
        .next()?;
    let digits = written.replace(':', "");
    let (hours, minutes) = digits
        .split_at_checked(2)
        .filter(|_| matches!(digits.len(), 2 | 4))?;
    let hours = hours.parse::<i64>().ok().filter(|&hours| hours <= 14)?;
    Some(sign * (hours * 3600 + minutes.parse::<i64>().unwrap_or(0) * 60))
}

#[cfg(test)]
mod tests {
    #[test]
    fn servers_times_are_read_with_their_offsets() {
        for text in [
            "2026-01-31 09:00:00.123 UTC [71] ",
            "db-1 2026-01-31T09:00:00.000001Z",
            "2026-01-31 11:00:00 +02",
            "2026-01-31T05:30:00.5-03:30",
            "1769850000",
            "1769850000123",
        ] {
            assert_eq!(super::of_field(text), Some(1_769_850_000), "{text}");
        }
        assert_eq!(super::of_mariadb("260131  9:00:00"), Some(1_769_850_000));
        assert_eq!(super::of_field("12.5"), None);
    }
}
